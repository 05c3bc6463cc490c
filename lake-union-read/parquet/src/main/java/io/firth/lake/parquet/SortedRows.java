package io.firth.lake.parquet;

import io.firth.key.KeyEncoder;
import io.firth.lake.format.Batches;
import io.firth.row.PackedRow;
import io.firth.row.RowPacker;
import io.firth.row.RowView;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.Field;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;

/** What a keyed bucket's changelog comes to: the last change of each key, in key order. Spills past a memory cap. Not thread-safe. */
public final class SortedRows implements Closeable {
    private final List<Field> columns;
    private final KeyEncoder keys;
    private final RowPacker packer;
    private final ReplacedKeys replaced;
    private final ExternalSort sort = new ExternalSort();

    public SortedRows(TableSpec table) {
        this(table, table.storedKey());
    }

    /** {@code key} has the key's columns in the order to sort by. */
    public SortedRows(TableSpec table, int[] key) {
        columns = table.schema().columns();
        keys = new KeyEncoder(table.fields(key), key);
        replaced = new ReplacedKeys(table, key);
        packer = new RowPacker(columns);
    }

    /** The row has all columns. */
    public void put(RowView row, ChangeType change) throws IOException {
        if (!change.isAfterImage()) {
            replaced.add(row);
        }
        if (change != ChangeType.UPDATE_BEFORE) {
            sort.add(new SortedRuns.Entry(keys.encode(row).copy(), change == ChangeType.DELETE, packer.pack(row)));
        }
    }

    public ReplacedKeys replaced() {
        return replaced;
    }

    /** Each change is an insert or a delete. */
    public void forEach(Batches.Visitor visitor) throws IOException {
        PackedRow row = new PackedRow(columns);
        sort.forEach(entry ->
                visitor.visit(row.pointTo(entry.row()), entry.deleted() ? ChangeType.DELETE : ChangeType.INSERT));
    }

    /** Leaves out the deleted keys. */
    public void forEachLive(Batches.Visitor visitor) throws IOException {
        forEach((row, change) -> {
            if (change != ChangeType.DELETE) {
                visitor.visit(row, change);
            }
        });
    }

    @Override
    public void close() throws IOException {
        try (replaced) {
            sort.close();
        }
    }
}
