package io.firth.lake.read;

import com.google.common.primitives.Ints;
import io.firth.batch.ColumnCursor;
import io.firth.batch.ColumnData;
import io.firth.batch.RowBatch;
import io.firth.client.read.LoggedBatch;
import io.firth.client.read.RangeReader;
import io.firth.filter.Filters;
import io.firth.key.KeyEncoder;
import io.firth.lake.format.Batches;
import io.firth.proto.BucketRange;
import io.firth.proto.Filter;
import io.firth.row.ByteSink;
import io.firth.row.Shape;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import java.io.Closeable;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * The keys that a stretch of changelog touches, each with the offset of the one record that counts. A base row with such
 * a key is masked, and that record takes its place if it is a row. Spills past a memory cap. Not thread-safe.
 */
public final class Overlay implements Closeable {
    /** Which way the reader goes from its base. */
    enum Direction {
        /** From an older base: a key's last after-image counts. */
        FORWARD,
        /** From a newer base: a key's first before-image counts. */
        BACKWARD
    }

    private final ReadContext context;
    private final Direction direction;
    private final KeyOffsets offsets;
    /** Null unless the key starts with a number. */
    private @Nullable KeyHints hints;

    Overlay(ReadContext context, Direction direction) {
        this.context = context;
        this.direction = direction;
        offsets = new KeyOffsets(context.overlayBytes());
    }

    /** Takes in the keys of a range that pass a test. No filter may be used here: a row that stopped matching must still mask. */
    void add(BucketRange range, java.util.function.Predicate<ByteSink> wanted) throws IOException {
        int[] keyColumns = context.table().storedKey();
        KeyEncoder encoder = KeyEncoder.of(context.table(), keyColumns);
        RangeReader reader = context.log(range, keyColumns, Filters.ALL);
        long spilledBefore = offsets.spilledKeys();
        if (hints == null
                && Shape.of(context.table().schema().column(keyColumns[0]).type()) == Shape.NUMBER) {
            hints = new KeyHints(range.getTo() - range.getFrom());
        }
        for (LoggedBatch batch = reader.next(); batch != null; batch = reader.next()) {
            ColumnCursor cursor = batch.rows().cursor();
            for (int row = 0; row < batch.rows().rows(); row++) {
                // The other half of an update has the same key, and is the one that can count.
                if (batch.rows().change(row)
                        == (direction == Direction.FORWARD ? ChangeType.UPDATE_BEFORE : ChangeType.UPDATE_AFTER)) {
                    continue;
                }
                ByteSink key = encoder.encode(cursor.at(row));
                if (wanted.test(key) && (direction == Direction.FORWARD || !contains(key))) {
                    offsets.put(key, batch.baseOffset() + row);
                    if (hints != null) {
                        hints.add(cursor.getLong(0));
                    }
                }
            }
        }
        context.counters().spilledKeys += offsets.spilledKeys() - spilledBefore;
    }

    public boolean isEmpty() {
        return offsets.isEmpty();
    }

    public boolean contains(ByteSink key) {
        return offsets.get(key) >= 0;
    }

    /** For a stored key that starts with a number: false if no changed key starts with this one. Far faster than {@link #contains}. */
    public boolean mayContain(long firstColumn) {
        return hints != null && hints.mayHave(firstColumn);
    }

    /** Drops a batch's masked rows. It has {@code columns}, which include the key, and keeps the first {@code kept}. */
    RowBatch mask(RowBatch base, int[] columns, int kept) {
        if (isEmpty()) {
            return base.firstColumns(kept);
        }
        KeyEncoder encoder = KeyEncoder.of(context.table(), columns);
        ColumnCursor cursor = base.cursor();
        ColumnData first =
                base.columns().get(Ints.indexOf(columns, context.table().storedKey()[0]));
        return base.filter(
                row -> (hints != null && !mayContain(first.getLong(row))) || !contains(encoder.encode(cursor.at(row))),
                kept);
    }

    /** Reads a range that was added again, and returns the rows that count. The filter only skips batches. */
    Batches rows(BucketRange range, int[] columns, Filter filter) {
        int[] withKey = TableSpec.union(columns, context.table().storedKey());
        KeyEncoder encoder = KeyEncoder.of(context.table(), withKey);
        RangeReader reader =
                context.log(range, ReadContext.fetching(withKey, filter).setRewinds(direction == Direction.BACKWARD));
        return () -> {
            LoggedBatch batch = reader.next();
            if (batch == null) {
                return null;
            }
            RowBatch records = batch.rows();
            ColumnCursor cursor = records.cursor();
            RowBatch rows = records.filter(
                    row -> records.change(row).isAfterImage() == (direction == Direction.FORWARD)
                            && offsets.get(encoder.encode(cursor.at(row))) == batch.baseOffset() + row,
                    columns.length);
            context.counters().logRows += rows.rows();
            return new RowBatch(rows.rows(), rows.columns());
        };
    }

    @Override
    public void close() throws IOException {
        offsets.close();
    }
}
