package io.firth.batch;

import io.firth.table.ChangeType;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntPredicate;

/**
 * Some rows, column by column.
 *
 * @param changes the code of each row's change type, or empty when all are inserts
 */
public record RowBatch(int rows, List<ColumnData> columns, byte[] changes) {
    public RowBatch(int rows, List<ColumnData> columns) {
        this(rows, columns, ColumnData.NO_BYTES);
    }

    public ChangeType change(int row) {
        return changes.length == 0 ? ChangeType.INSERT : ChangeType.ofCode(changes[row]);
    }

    public ColumnCursor cursor() {
        return new ColumnCursor(columns);
    }

    /** The memory that the rows in [from, to) take. */
    public long bytesOf(int from, int to) {
        long bytes = 0;
        for (ColumnData column : columns) {
            bytes += column.bytesOf(from, to);
        }
        return bytes;
    }

    public RowBatch firstColumns(int count) {
        return count == columns.size() ? this : new RowBatch(rows, columns.subList(0, count), changes);
    }

    /** Copies the rows that pass a test, which is asked once for each row, in order. */
    public RowBatch filter(IntPredicate keep) {
        return filter(keep, columns.size());
    }

    /** Like {@link #filter(IntPredicate)}, keeping only some leading columns. */
    public RowBatch filter(IntPredicate keep, int columnCount) {
        int[] kept = new int[rows];
        int count = 0;
        for (int row = 0; row < rows; row++) {
            kept[count] = row;
            count += keep.test(row) ? 1 : 0;
        }
        return count == rows
                ? firstColumns(columnCount)
                : firstColumns(columnCount).gather(Arrays.copyOf(kept, count));
    }

    /** Copies the rows at these positions. The position -1 gives a row of nulls. */
    public RowBatch gather(int[] positions) {
        List<ColumnData> copies =
                columns.stream().map(column -> Gathering.of(column, positions)).toList();
        byte[] keptChanges = new byte[changes.length == 0 ? 0 : positions.length];
        for (int i = 0; i < keptChanges.length; i++) {
            keptChanges[i] = changes[Math.max(0, positions[i])];
        }
        return new RowBatch(positions.length, copies, keptChanges);
    }
}
