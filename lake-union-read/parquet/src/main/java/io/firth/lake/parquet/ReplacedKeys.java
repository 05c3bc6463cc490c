package io.firth.lake.parquet;

import io.firth.key.KeyEncoder;
import io.firth.lake.read.KeyOffsets;
import io.firth.row.RowView;
import io.firth.spec.TableSpec;
import java.io.Closeable;
import java.io.IOException;
import java.util.Arrays;
import java.util.NavigableSet;
import java.util.TreeSet;
import org.roaringbitmap.IntIterator;
import org.roaringbitmap.RoaringBitmap;

/** The keys of the rows that a round updates or deletes. No other key can have a row from before it. Spills past a memory cap. Not thread-safe. */
public final class ReplacedKeys implements Closeable {
    private static final long MAX_KEY_BYTES = 16 << 20;

    /** Past this, only the lowest and the highest of the first column's values are kept. */
    private static final long MAX_BYTES = 4 << 20;

    private static final int ENTRY_BYTES = 64;

    private final KeyEncoder keyOfRow;
    private final KeyEncoder ofKey;
    private final KeyOffsets keys = new KeyOffsets(MAX_KEY_BYTES);

    private final KeyEncoder ofRow;
    private final KeyEncoder ofValue;

    /** Of the key's first column, which is enough to skip pages. */
    private final NavigableSet<byte[]> values = new TreeSet<>(Arrays::compareUnsigned);

    private long bytes;

    /** {@code key} has the key's columns in the order by which the files are sorted. */
    public ReplacedKeys(TableSpec table, int[] key) {
        keyOfRow = new KeyEncoder(table.fields(key), key);
        ofKey = new KeyEncoder(table.fields(key), TableSpec.positions(key, key));
        // A log table has no key, and replaces nothing.
        int[] column = Arrays.copyOf(key, Math.min(1, key.length));
        ofRow = new KeyEncoder(table.fields(column), column);
        ofValue = new KeyEncoder(table.fields(column), new int[] {0});
    }

    /** The row has all columns. */
    public void add(RowView row) throws IOException {
        keys.put(keyOfRow.encode(row), 0);
        byte[] value = ofRow.encode(row).copy();
        bytes += values.add(value) ? ENTRY_BYTES + value.length : 0;
        if (bytes > MAX_BYTES && values.size() > 2) {
            values.subSet(values.first(), false, values.last(), false).clear();
        }
    }

    public boolean isEmpty() {
        return values.isEmpty();
    }

    /** The row has just the key's columns. */
    public boolean contains(RowView key) {
        return keys.get(ofKey.encode(key)) >= 0;
    }

    /** The positions of these keys in a file, which is open for the key's columns. Only the pages that may hold one are read. */
    public RoaringBitmap positionsIn(ParquetRows file) throws IOException {
        RoaringBitmap found = new RoaringBitmap();
        IntIterator positions = file.confineTo(this::mayBeBetween).getIntIterator();
        file.forEachRow((key, change) -> {
            int position = positions.next();
            if (contains(key)) {
                found.add(position);
            }
        });
        return found;
    }

    /** Both bounds count, and are rows that start with the key's first column. */
    public boolean mayBeBetween(RowView min, RowView max) {
        byte[] low = ofValue.encode(min).copy();
        byte[] next = values.ceiling(low);
        return next != null
                && Arrays.compareUnsigned(
                                bytes > MAX_BYTES ? values.first() : next,
                                ofValue.encode(max).copy())
                        <= 0;
    }

    @Override
    public void close() throws IOException {
        keys.close();
    }
}
