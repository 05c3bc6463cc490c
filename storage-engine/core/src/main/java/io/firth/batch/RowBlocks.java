package io.firth.batch;

import com.google.common.primitives.Ints;
import io.firth.row.ByteSink;
import io.firth.row.ByteSource;
import io.firth.row.PackedRow;
import io.firth.row.Projection;
import io.firth.row.RowPacker;
import io.firth.row.RowView;
import io.firth.table.Schema;
import java.util.List;
import java.util.stream.IntStream;

/** The body of a compacted payload: packed rows, each after its length, in one buffer. A row's fields are by column id. */
final class RowBlocks {
    private RowBlocks() {}

    static void write(Schema schema, int[] columnIds, RowBatch batch, Buffers buffers, ByteSink out) {
        RowPacker packer = new RowPacker(schema.columns());
        ColumnCursor cursor = batch.cursor();
        RowView byId = new Projection(IntStream.range(0, schema.size())
                        .map(id -> Ints.indexOf(columnIds, id))
                        .toArray())
                .of(cursor);
        ByteSink rows = new ByteSink(1 << 12);
        for (int row = 0; row < batch.rows(); row++) {
            cursor.at(row);
            ByteSink packed = packer.packInScratch(byId);
            rows.putVarint(packed.size());
            rows.put(packed.array(), 0, packed.size());
        }
        out.putVarint(rows.size());
        buffers.write(rows.array(), rows.size(), out);
    }

    static List<ColumnData> read(Schema schema, int[] columnIds, int rows, Buffers buffers, ByteSource block) {
        byte[] bytes = buffers.read(block.getCount(), block);
        ByteSource in = new ByteSource().pointTo(bytes, 0, bytes.length);
        PackedRow packed = new PackedRow(schema.columns().subList(0, Ints.max(columnIds) + 1));
        RowView wanted = new Projection(columnIds).of(packed);
        BatchBuilder batch = BatchBuilder.lenient(schema.select(columnIds));
        for (int row = 0; row < rows; row++) {
            int length = in.getCount();
            packed.pointTo(bytes, in.take(length), length);
            batch.append(wanted);
        }
        return batch.view().columns();
    }
}
