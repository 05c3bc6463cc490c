package io.firth.batch;

import io.firth.row.ByteSink;
import io.firth.row.RowView;
import io.firth.table.ChangeType;
import io.firth.table.Field;
import java.util.Arrays;
import java.util.List;

/** Collects rows into a batch. A row that fails to append leaves no trace. Not thread-safe. */
public final class BatchBuilder {
    private final ColumnBuilder[] columns;
    private final ByteSink changes = new ByteSink();
    private boolean onlyInserts = true;
    private int rows;
    private long bytes;

    private BatchBuilder(List<Field> fields, boolean checked) {
        columns = fields.stream()
                .map(field -> new ColumnBuilder(field, field.name(), checked))
                .toArray(ColumnBuilder[]::new);
    }

    /** Refuses a null in a field that is not nullable, and a map with a repeated key. */
    public static BatchBuilder strict(List<Field> fields) {
        return new BatchBuilder(fields, true);
    }

    /** For rows that are stored already, and so need no check. */
    public static BatchBuilder lenient(List<Field> fields) {
        return new BatchBuilder(fields, false);
    }

    public void append(RowView row) {
        append(row, ChangeType.INSERT);
    }

    public void append(RowView row, ChangeType change) {
        append(row, change, Long.MAX_VALUE);
    }

    /** Appends a user's row, which must keep to {@link Limits#MAX_ROW_BYTES}. A delete may have nulls anywhere. */
    public void appendWrite(RowView row, ChangeType change) {
        append(row, change, Limits.MAX_ROW_BYTES);
    }

    private void append(RowView row, ChangeType change, long maxBytes) {
        long rowBytes = 0;
        try {
            for (int i = 0; i < columns.length; i++) {
                rowBytes += change == ChangeType.DELETE && row.isNull(i)
                        ? columns[i].appendNull()
                        : columns[i].append(row, i);
                if (rowBytes > maxBytes) {
                    throw Limits.rowTooLarge(columns[i].name());
                }
            }
        } catch (RuntimeException e) {
            for (ColumnBuilder column : columns) {
                column.truncate(rows);
            }
            throw e;
        }
        changes.putByte(change.code());
        onlyInserts &= change == ChangeType.INSERT;
        rows++;
        bytes += rowBytes + 1;
    }

    /** Makes room for so many more bytes of a column's values. */
    public void reserve(int column, int bytes) {
        columns[column].reserve(bytes);
    }

    public int rows() {
        return rows;
    }

    /** About how much memory the rows take. */
    public long bytes() {
        return bytes;
    }

    /** The rows so far, valid until {@link #clear}. */
    public RowBatch view() {
        return new RowBatch(
                rows,
                Arrays.stream(columns).map(ColumnBuilder::view).toList(),
                onlyInserts ? ColumnData.NO_BYTES : changes.copy());
    }

    /** Empties the builder and keeps its memory. */
    public void clear() {
        for (ColumnBuilder column : columns) {
            column.truncate(0);
        }
        changes.resize(0);
        onlyInserts = true;
        rows = 0;
        bytes = 0;
    }
}
