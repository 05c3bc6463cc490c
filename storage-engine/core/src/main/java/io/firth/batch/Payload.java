package io.firth.batch;

import static io.firth.ErrorCode.CORRUPT_DATA;
import static io.firth.ErrorCode.UNKNOWN_VERSION;

import com.google.protobuf.ByteString;
import io.firth.row.ByteSink;
import io.firth.row.ByteSource;
import io.firth.row.LittleEndian;
import io.firth.row.Slice;
import io.firth.table.ChangeType;
import io.firth.table.DataType;
import io.firth.table.Schema;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntUnaryOperator;

/**
 * An encoded batch: a header that lists the blocks with their checksums and statistics, then one block for each column.
 * Columns can be dropped, and statistics read, without decoding any block. See docs/internals/formats.md.
 */
public final class Payload {
    /** This much of a payload tells the length of its header. */
    public static final int PREFIX_BYTES = 20;

    static final byte VERSION = 1;
    static final byte KIND_ARROW = 0;
    static final byte KIND_COMPACTED = 1;
    /** The id of the block of change types. */
    static final int CHANGES = -1;
    /** The id of a compacted payload's one block of rows. Its columns' blocks are empty, and only carry statistics. */
    static final int ROWS = -2;

    /** The id of the block that has a changelog's before-images as they were stored, where that was under former columns. */
    public static final int FORMER = -3;

    /** A block, with its position from the start of the payload. */
    public record Block(int id, int position, int length, int checksum, ColumnStats stats) {}

    private final byte[] bytes;
    private final int start;
    private final int size;
    private final byte kind;
    private final Codec codec;
    private final int schemaId;
    private final int rows;
    private final Map<Integer, Block> blocks = new LinkedHashMap<>();
    private final int length;

    /** Reads and checks the header. The array need hold no more than that, unless blocks are read later. */
    public Payload(byte[] bytes) {
        this(new Slice().set(bytes));
    }

    private Payload(Slice source) {
        bytes = source.array();
        start = source.offset();
        size = source.length();
        int headerLength = headerLength(bytes, start, size);
        if (headerLength > size
                || LittleEndian.getInt(bytes, start) != Checksums.of(bytes, start + 4, headerLength - 4)) {
            throw CORRUPT_DATA.error("A batch's header fails its checksum.");
        }
        ByteSource in = new ByteSource().pointTo(bytes, start + 8, headerLength - 8);
        byte version = in.getByte();
        kind = in.getByte();
        if (version != VERSION || (kind != KIND_ARROW && kind != KIND_COMPACTED)) {
            throw UNKNOWN_VERSION.error(
                    "A batch has version %d and kind %d, which are from a newer Firth.", version, kind);
        }
        codec = Codec.ofCode(in.getByte());
        in.take(1);
        schemaId = in.getInt();
        rows = in.getInt();
        long position = headerLength;
        while (in.remaining() > 0) {
            Block block = new Block(in.getInt(), (int) position, in.getCount(), in.getInt(), ColumnStats.read(in));
            position += block.length();
            if (blocks.put(block.id(), block) != null || position > Integer.MAX_VALUE) {
                throw CORRUPT_DATA.error("A batch's list of blocks is broken.");
            }
        }
        if (rows < 0) {
            throw CORRUPT_DATA.error("A batch claims %d rows.", rows);
        }
        length = (int) position;
    }

    public static Payload of(ByteString bytes) {
        return new Payload(SharedBytes.of(bytes));
    }

    public static int headerLength(byte[] prefix) {
        return headerLength(prefix, 0, prefix.length);
    }

    private static int headerLength(byte[] bytes, int start, int size) {
        int headerLength = size < PREFIX_BYTES ? -1 : LittleEndian.getInt(bytes, start + 4);
        if (headerLength < PREFIX_BYTES) {
            throw CORRUPT_DATA.error("A batch's header is cut short.");
        }
        return headerLength;
    }

    public int schemaId() {
        return schemaId;
    }

    public int rows() {
        return rows;
    }

    /** The columns that the batch sets. */
    public int[] columnIds() {
        return blocks.keySet().stream()
                .mapToInt(Integer::intValue)
                .filter(id -> id >= 0)
                .toArray();
    }

    public boolean hasChangeTypes() {
        return blocks.containsKey(CHANGES);
    }

    /** A column that the batch does not set has only nulls. */
    public ColumnStats stats(int columnId) {
        Block block = blocks.get(columnId);
        return block == null ? new ColumnStats(rows, null, null) : block.stats();
    }

    /** The blocks that a reader of these columns needs, in stored order. */
    public List<Block> blocksFor(Set<Integer> columnIds) {
        return blocks.values().stream()
                .filter(block -> block.id() == CHANGES
                        || (block.id() == ROWS ? !columnIds.isEmpty() : columnIds.contains(block.id())))
                .toList();
    }

    /** The header of a payload that has only these blocks, which must follow it in order. */
    public ByteSink headerFor(List<Block> kept) {
        return PayloadWriter.header(kind, codec, schemaId, rows, kept);
    }

    /** Checks that all blocks are there, undamaged, and followed by nothing. */
    public void verify() {
        if (length != size) {
            throw CORRUPT_DATA.error("A batch has %d bytes instead of %d.", size, length);
        }
        blocks.values().forEach(this::verify);
    }

    private void verify(Block block) {
        verify(block, bytes, start + block.position(), size - block.position());
    }

    public static void verify(Block block, byte[] bytes, int at) {
        verify(block, bytes, at, bytes.length - at);
    }

    private static void verify(Block block, byte[] bytes, int at, int available) {
        if (block.length() > available || Checksums.of(bytes, at, block.length()) != block.checksum()) {
            throw CORRUPT_DATA.error("The block of column %d fails its checksum.", block.id());
        }
    }

    /** Empty unless it has that {@linkplain #FORMER block}. */
    public Optional<ColumnData> formerRows() {
        return Optional.ofNullable(blocks.get(FORMER))
                .map(block -> new ColumnBlocks(new Buffers(codec, Limits.MAX_DECODED_BYTES))
                        .read(DataType.BINARY, rows, open(block)));
    }

    public boolean hasFormerRows() {
        return blocks.containsKey(FORMER);
    }

    public boolean isCompacted() {
        return kind == KIND_COMPACTED;
    }

    /** The same columns' blocks under the positions that another version has for them. It must have no other blocks of columns. */
    public byte[] moved(int otherSchemaId, IntUnaryOperator positions) {
        List<Block> renamed = blocks.values().stream()
                .map(block -> block.id() < 0
                        ? block
                        : new Block(
                                positions.applyAsInt(block.id()),
                                block.position(),
                                block.length(),
                                block.checksum(),
                                block.stats()))
                .toList();
        ByteSink moved = PayloadWriter.header(kind, codec, otherSchemaId, rows, renamed);
        int header = headerLength(bytes, start, size);
        moved.put(bytes, start + header, length - header);
        return moved.copy();
    }

    /** Decodes some columns. One that the batch does not set comes back as nulls. */
    public RowBatch decode(Schema schema, int[] columnIds) {
        return decode(schema, columnIds, Limits.MAX_DECODED_BYTES);
    }

    public RowBatch decode(Schema schema, int[] columnIds, long maxBytes) {
        Buffers reader = new Buffers(codec, maxBytes);
        List<ColumnData> columns = kind == KIND_COMPACTED && columnIds.length > 0
                ? RowBlocks.read(schema, columnIds, rows, reader, open(rowBlock()))
                : columns(schema, columnIds, new ColumnBlocks(reader));
        Block changeBlock = blocks.get(CHANGES);
        byte[] changes = changeBlock == null ? ColumnData.NO_BYTES : reader.read(rows, open(changeBlock));
        for (byte code : changes) {
            if (code < 0 || code > ChangeType.DELETE.code()) {
                throw CORRUPT_DATA.error("%d is not a change type.", code);
            }
        }
        return new RowBatch(rows, columns, changes);
    }

    private List<ColumnData> columns(Schema schema, int[] columnIds, ColumnBlocks reader) {
        List<ColumnData> columns = new ArrayList<>(columnIds.length);
        for (int id : columnIds) {
            DataType type = schema.column(id).type();
            Block block = blocks.get(id);
            columns.add(block == null ? ColumnData.nulls(type, rows) : reader.read(type, rows, open(block)));
        }
        return columns;
    }

    private Block rowBlock() {
        return Optional.ofNullable(blocks.get(ROWS))
                .orElseThrow(() -> CORRUPT_DATA.error("A compacted batch has no rows."));
    }

    private ByteSource open(Block block) {
        verify(block);
        return new ByteSource().pointTo(bytes, start + block.position(), block.length());
    }
}
