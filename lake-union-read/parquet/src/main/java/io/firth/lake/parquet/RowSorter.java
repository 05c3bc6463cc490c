package io.firth.lake.parquet;

import io.firth.key.KeyEncoder;
import io.firth.lake.format.Batches;
import io.firth.row.ByteSink;
import io.firth.row.PackedRow;
import io.firth.row.RowPacker;
import io.firth.row.RowView;
import io.firth.table.ChangeType;
import io.firth.table.Field;
import java.io.Closeable;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;

/** Puts rows in the order of some columns: ascending, with nulls first, and equal ones as they came. Not thread-safe. */
final class RowSorter implements Closeable {
    private final List<Field> columns;
    private final int[] order;
    private final List<KeyEncoder> encoders;
    private final RowPacker packer;
    private final ExternalSort sort = new ExternalSort();
    private final ByteSink key = new ByteSink();
    private long count;

    RowSorter(List<Field> columns, int[] order) {
        this.columns = columns;
        this.order = order;
        encoders = Arrays.stream(order)
                .mapToObj(id -> new KeyEncoder(List.of(columns.get(id)), new int[] {id}))
                .toList();
        packer = new RowPacker(columns);
    }

    void add(RowView row) throws IOException {
        key.resize(0);
        for (int i = 0; i < order.length; i++) {
            key.putByte(row.isNull(order[i]) ? 0 : 1);
            if (!row.isNull(order[i])) {
                encoders.get(i).encode(row, key);
            }
        }
        key.putLong(Long.reverseBytes(count++));
        sort.add(new SortedRuns.Entry(key.copy(), false, packer.pack(row)));
    }

    void forEach(Batches.Visitor visitor) throws IOException {
        PackedRow row = new PackedRow(columns);
        sort.forEach(entry -> visitor.visit(row.pointTo(entry.row()), ChangeType.INSERT));
    }

    @Override
    public void close() throws IOException {
        sort.close();
    }
}
