package io.firth.lake.parquet;

import io.firth.key.KeyEncoder;
import io.firth.row.RowView;
import io.firth.spec.TableSpec;
import java.util.Arrays;
import java.util.NavigableSet;
import java.util.TreeSet;

/** The first key column of the rows that a round updates or deletes, which is enough to skip pages. Not thread-safe. */
final class ReplacedKeys {
    /** Past this, only the lowest and the highest are kept. */
    private static final long MAX_BYTES = 4 << 20;

    private static final int ENTRY_BYTES = 64;

    private final KeyEncoder ofRow;
    private final KeyEncoder ofValue;
    private final NavigableSet<byte[]> values = new TreeSet<>(Arrays::compareUnsigned);
    private long bytes;

    ReplacedKeys(TableSpec table) {
        int[] column = {table.storedKey()[0]};
        ofRow = new KeyEncoder(table.fields(column), column);
        ofValue = new KeyEncoder(table.fields(column), new int[] {0});
    }

    /** The row has all columns. */
    void add(RowView row) {
        byte[] value = ofRow.encode(row).copy();
        bytes += values.add(value) ? ENTRY_BYTES + value.length : 0;
        if (bytes > MAX_BYTES && values.size() > 2) {
            values.subSet(values.first(), false, values.last(), false).clear();
        }
    }

    boolean isEmpty() {
        return values.isEmpty();
    }

    /** Both bounds count, and are rows of that one column. */
    boolean mayBeBetween(RowView min, RowView max) {
        byte[] low = ofValue.encode(min).copy();
        byte[] next = values.ceiling(low);
        return next != null
                && Arrays.compareUnsigned(
                                bytes > MAX_BYTES ? values.first() : next,
                                ofValue.encode(max).copy())
                        <= 0;
    }
}
