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
import io.firth.row.RowView;
import io.firth.row.Shape;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.io.Closeable;
import java.io.IOException;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The keys that a stretch of changelog touches, each with the offset of the one record that counts. A base row with
 * such a key is masked, and that record takes its place if it is a row. Spills past a memory cap. Not thread-safe.
 */
public final class Overlay implements Closeable {
    /** Which way the reader goes from its base. */
    enum Direction {
        /** From an older base: a key's last after-image counts. */
        FORWARD,
        /** From a newer base: a key's first before-image counts. */
        BACKWARD
    }

    private static final Set<DataType.Kind> WHOLE_NUMBERS = EnumSet.of(
            DataType.Kind.TINYINT,
            DataType.Kind.SMALLINT,
            DataType.Kind.INT,
            DataType.Kind.BIGINT,
            DataType.Kind.DATE,
            DataType.Kind.TIMESTAMP,
            DataType.Kind.TIMESTAMP_NTZ);

    private final ReadContext context;
    private final Direction direction;
    private final boolean keyIsNumber;

    /**
     * Of a key that is one whole number, going forward. One that is only here has one record, and so needs no offset.
     */
    private final NumberSet numbers;

    /** All other keys. */
    private final KeyOffsets offsets;

    /** Null unless the key starts with a number. */
    private @Nullable KeyHints hints;

    Overlay(ReadContext context, Direction direction) {
        this.context = context;
        this.direction = direction;
        List<Field> key = context.table().fields(context.table().storedKey());
        keyIsNumber = direction == Direction.FORWARD
                && key.size() == 1
                && WHOLE_NUMBERS.contains(key.get(0).type().kind());
        long numberBytes = keyIsNumber ? context.overlayBytes() / 2 : 0;
        numbers = new NumberSet(numberBytes);
        offsets = new KeyOffsets(context.overlayBytes() - numberBytes);
    }

    /**
     * Takes in the keys of a range. No filter may be used here: a row that stopped matching must still mask. Going
     * backward, only those that pass the test are needed.
     */
    void add(BucketRange range, java.util.function.Predicate<ByteSink> needed) throws IOException {
        int[] keyColumns = context.table().storedKey();
        KeyEncoder encoder = KeyEncoder.of(context.table(), keyColumns);
        RangeReader reader = context.log(range, keyColumns, Filters.ALL);
        long spilledBefore = offsets.spilledKeys();
        if (hints == null
                && Shape.of(context.table().schema().column(keyColumns[0]).type()) == Shape.NUMBER) {
            hints = new KeyHints(range.getTo() - range.getFrom());
        }
        for (LoggedBatch batch = reader.next(); batch != null; batch = reader.next()) {
            add(batch, encoder, needed);
        }
        context.counters().spilledKeys += offsets.spilledKeys() - spilledBefore;
    }

    private void add(LoggedBatch batch, KeyEncoder encoder, java.util.function.Predicate<ByteSink> needed)
            throws IOException {
        RowBatch records = batch.rows();
        ColumnCursor cursor = records.cursor();
        ColumnData first = records.columns().get(0);

        // The other half of an update has the same key, and is the one that can count.

        ChangeType skipped = direction == Direction.FORWARD ? ChangeType.UPDATE_BEFORE : ChangeType.UPDATE_AFTER;
        for (int row = 0; row < records.rows(); row++) {
            if (records.change(row) == skipped) {
                continue;
            }
            if (!(keyIsNumber && numbers.add(first.getLong(row)))) {
                ByteSink key = encoder.encode(cursor.at(row));
                if (direction == Direction.BACKWARD && (!needed.test(key) || offsets.get(key) >= 0)) {
                    continue;
                }
                offsets.put(key, batch.baseOffset() + row);
            }
            if (hints != null) {
                hints.add(first.getLong(row));
            }
        }
    }

    public boolean isEmpty() {
        return numbers.isEmpty() && offsets.isEmpty();
    }

    /**
     * For a stored key that starts with a number: false if no changed key starts with this one. Far faster than {@link
     * #contains}.
     */
    public boolean mayContain(long firstColumn) {
        return hints != null && hints.mayHave(firstColumn) && (!isExact() || numbers.contains(firstColumn));
    }

    /** Whether {@link #mayContain} is the whole answer. */
    public boolean isExact() {
        return keyIsNumber && !numbers.isFull();
    }

    /** The encoder is for the stored key of such rows. */
    public boolean contains(RowView row, KeyEncoder keys) {
        return (keyIsNumber && numbers.contains(row.getLong(keys.firstPosition())))
                || offsets.get(keys.encode(row)) >= 0;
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
        boolean exact = isExact();
        return base.filter(
                row -> (hints != null && !mayContain(first.getLong(row)))
                        || !(exact || contains(cursor.at(row), encoder)),
                kept);
    }

    /** Reads a range that was added again, and returns the rows that count. The filter only skips batches. */
    Batches rows(BucketRange range, int[] columns, Filter filter) {

        // If no key has two records, all of them count.

        boolean allCount = keyIsNumber && offsets.isEmpty();
        int[] withKey = TableSpec.union(columns, context.table().storedKey());
        KeyEncoder encoder = KeyEncoder.of(context.table(), withKey);
        RangeReader reader = context.log(
                range,
                ReadContext.fetching(allCount ? columns : withKey, filter).setRewinds(direction == Direction.BACKWARD));

        return () -> {
            LoggedBatch batch = reader.next();
            if (batch == null) {
                return null;
            }
            RowBatch records = batch.rows();
            ColumnCursor cursor = records.cursor();
            RowBatch rows = records.filter(
                    row -> records.change(row).isAfterImage() == (direction == Direction.FORWARD)
                            && (allCount || counts(encoder.encode(cursor.at(row)), batch.baseOffset() + row)),
                    columns.length);
            context.counters().logRows += rows.rows();
            return new RowBatch(rows.rows(), rows.columns());
        };
    }

    private boolean counts(ByteSink key, long offset) {
        long counting = offsets.get(key);
        return counting == offset || (keyIsNumber && counting < 0);
    }

    @Override
    public void close() throws IOException {
        offsets.close();
    }
}
