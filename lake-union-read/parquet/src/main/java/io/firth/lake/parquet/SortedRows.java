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
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What a keyed bucket's changelog comes to: the last change of each key, in key order. Spills past a memory cap. Not thread-safe. */
public final class SortedRows implements Closeable {
    private static final long MAX_ROW_BYTES = 32 << 20;
    private static final int ENTRY_BYTES = 72;

    private final List<Field> columns;
    private final KeyEncoder keys;
    private final RowPacker packer;
    private final ReplacedKeys replaced;
    private final List<SortedRuns.Entry> heap = new ArrayList<>();
    private long heapBytes;
    private @Nullable SortedRuns spilled;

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
            SortedRuns.Entry entry =
                    new SortedRuns.Entry(keys.encode(row).copy(), change == ChangeType.DELETE, packer.pack(row));
            heap.add(entry);
            heapBytes += ENTRY_BYTES + entry.key().length + entry.row().length;
            if (heapBytes > MAX_ROW_BYTES) {
                spill();
            }
        }
    }

    private void spill() throws IOException {
        spilled = spilled == null ? new SortedRuns() : spilled;
        spilled.add(sortedHeap());
        heap.clear();
        heapBytes = 0;
    }

    /** The sort is stable, so a key's last change ends its stretch. */
    private List<SortedRuns.Entry> sortedHeap() {
        heap.sort((a, b) -> Arrays.compareUnsigned(a.key(), b.key()));
        return IntStream.range(0, heap.size())
                .filter(i -> i + 1 == heap.size()
                        || !Arrays.equals(heap.get(i).key(), heap.get(i + 1).key()))
                .mapToObj(heap::get)
                .toList();
    }

    public ReplacedKeys replaced() {
        return replaced;
    }

    /** Each change is an insert or a delete. */
    public void forEach(Batches.Visitor visitor) throws IOException {
        PackedRow row = new PackedRow(columns);
        SortedRuns.Visitor unpacking = entry ->
                visitor.visit(row.pointTo(entry.row()), entry.deleted() ? ChangeType.DELETE : ChangeType.INSERT);
        if (spilled == null) {
            for (SortedRuns.Entry entry : sortedHeap()) {
                unpacking.visit(entry);
            }
        } else {
            spill();
            spilled.merge(unpacking);
        }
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
        try (replaced;
                SortedRuns runs = spilled) {
            spilled = null;
        }
    }
}
