package io.firth.batch;

import io.firth.row.ByteSink;
import io.firth.row.LittleEndian;
import io.firth.table.Schema;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Encodes batches as {@link Payload}s. Not thread-safe. */
public final class PayloadWriter {
    /** What a table says about its payloads. */
    public interface Format {
        Schema schema();

        int schemaId();

        Codec codec();

        /** Whether its log stores packed rows instead of columns. */
        boolean hasCompactedLog();
    }

    private static final ColumnStats NO_STATS = new ColumnStats(0, null, null);

    private final Codec codec;
    private final Format table;
    private final boolean compacted;
    private final int[] columnIds;
    private final boolean withStats;
    private final ByteSink body = new ByteSink();

    private PayloadWriter(Codec codec, Format table, int[] columnIds, boolean withStats) {
        this.codec = codec;
        this.table = table;
        compacted = withStats && table.hasCompactedLog();
        this.columnIds = columnIds;
        this.withStats = withStats;
    }

    /** For batches that go into the table's log. */
    public static PayloadWriter forLog(Format table, int[] columnIds) {
        return new PayloadWriter(table.codec(), table, columnIds, true);
    }

    /** For batches that are decoded once and not kept: a keyed table's writes, and pages of its rows. */
    public static PayloadWriter forTransfer(Format table, int[] columnIds) {
        return new PayloadWriter(table.codec() == Codec.NONE ? Codec.NONE : Codec.LZ4_FRAME, table, columnIds, false);
    }

    public byte[] encode(RowBatch batch) {
        return encode(batch, null);
    }

    /** With a {@linkplain Payload#FORMER block of former rows}, unless that is null. */
    public byte[] encode(RowBatch batch, @Nullable ColumnData former) {
        Buffers writer = new Buffers(codec, 0);
        List<Payload.Block> blocks = new ArrayList<>();
        body.resize(0);
        if (batch.changes().length > 0) {
            writer.write(batch.changes(), batch.rows(), body);
            blocks.add(finish(Payload.CHANGES, 0, NO_STATS));
        }
        if (former != null) {
            int start = body.size();
            new ColumnBlocks(writer).write(former, body);
            blocks.add(finish(Payload.FORMER, start, NO_STATS));
        }
        if (compacted) {
            int start = body.size();
            RowBlocks.write(table.schema(), columnIds, batch, writer, body);
            blocks.add(finish(Payload.ROWS, start, NO_STATS));
        }
        for (int i = 0; i < columnIds.length; i++) {
            ColumnData column = batch.columns().get(i);
            int start = body.size();
            ColumnData bounded = compacted ? column : new ColumnBlocks(writer).write(column, body);
            blocks.add(finish(
                    columnIds[i],
                    start,
                    withStats ? ColumnStats.of(bounded) : new ColumnStats(column.nullCount(), null, null)));
        }
        ByteSink header = header(
                compacted ? Payload.KIND_COMPACTED : Payload.KIND_ARROW, codec, table.schemaId(), batch.rows(), blocks);
        byte[] payload = Arrays.copyOf(header.array(), header.size() + body.size());
        System.arraycopy(body.array(), 0, payload, header.size(), body.size());
        return payload;
    }

    private Payload.Block finish(int id, int start, ColumnStats stats) {
        int length = body.size() - start;
        return new Payload.Block(id, start, length, Checksums.of(body.array(), start, length), stats);
    }

    static ByteSink header(byte kind, Codec codec, int schemaId, int rows, List<Payload.Block> blocks) {
        ByteSink out = new ByteSink(32 + 40 * blocks.size());
        out.putLong(0);
        out.put(new byte[] {Payload.VERSION, kind, codec.code(), 0});
        out.putInt(schemaId);
        out.putInt(rows);
        for (Payload.Block block : blocks) {
            out.putInt(block.id());
            out.putVarint(block.length());
            out.putInt(block.checksum());
            block.stats().write(out);
        }
        LittleEndian.setInt(out.array(), 4, out.size());
        LittleEndian.setInt(out.array(), 0, Checksums.of(out.array(), 4, out.size() - 4));
        return out;
    }
}
