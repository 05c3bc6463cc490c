package io.firth.lake.parquet;

import io.firth.key.KeyEncoder;
import io.firth.lake.format.Batches;
import io.firth.row.ByteSink;
import io.firth.row.PackedRow;
import io.firth.row.RowPacker;
import io.firth.row.RowView;
import io.firth.spec.SortFields;
import io.firth.table.ChangeType;
import io.firth.table.Field;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Puts rows in the order of some fields: ascending, with nulls first, and equal ones as they came. Not thread-safe. */
final class RowSorter implements Closeable {
    private final List<Field> columns;
    private final List<SortFields.Path> order;
    private final List<KeyEncoder> encoders;
    private final RowPacker packer;
    private final ExternalSort sort = new ExternalSort();
    private final ByteSink key = new ByteSink();
    private long count;

    RowSorter(List<Field> columns, List<SortFields.Path> order) {
        this.columns = columns;
        this.order = order;
        encoders = order.stream()
                .map(path -> new KeyEncoder(
                        List.of(path.field()),
                        new int[] {path.positions().get(path.positions().size() - 1)}))
                .toList();
        packer = new RowPacker(columns);
    }

    void add(RowView row) throws IOException {
        key.resize(0);
        for (int i = 0; i < order.size(); i++) {
            RowView holder = holder(row, order.get(i).positions());
            key.putByte(holder == null ? 0 : 1);
            if (holder != null) {
                encoders.get(i).encode(holder, key);
            }
        }
        key.putLong(Long.reverseBytes(count++));
        sort.add(new SortedRuns.Entry(key.copy(), false, packer.pack(row)));
    }

    /** The row or the struct that has a field. Null if the field is. */
    private static @Nullable RowView holder(RowView row, List<Integer> positions) {
        if (row.isNull(positions.get(0))) {
            return null;
        }
        return positions.size() == 1
                ? row
                : holder(row.getNested(positions.get(0)), positions.subList(1, positions.size()));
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
