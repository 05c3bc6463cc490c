package io.firth.lake.format;

import io.firth.batch.BatchBuilder;
import io.firth.batch.ColumnCursor;
import io.firth.batch.Limits;
import io.firth.batch.RowBatch;
import io.firth.row.RowView;
import io.firth.table.ChangeType;
import io.firth.table.Field;
import java.io.IOException;
import java.util.List;

/**
 * Gathers rows and small batches, and divides large ones, into batches that are worth a page of a file. Not
 * thread-safe.
 */
public final class BatchJoiner {
    /** A page is the least that a reader can skip. */
    private static final int MAX_ROWS = 20_000;

    /** Takes a batch, which is valid until it returns. */
    public interface Target {
        void write(RowBatch batch) throws IOException;
    }

    private final List<Field> columns;
    private final Target target;
    private BatchBuilder pending;

    public BatchJoiner(List<Field> columns, Target target) {
        this.columns = columns;
        this.pending = BatchBuilder.lenient(columns);
        this.target = target;
    }

    /**
     * A builder without rows. Each column would keep the room that its largest value took, so one that had a large row
     * is not used again.
     */
    private static BatchBuilder emptied(BatchBuilder builder, List<Field> columns) {
        if (builder.bytes() > 2 * Limits.BATCH_BYTES) {
            return BatchBuilder.lenient(columns);
        }
        builder.clear();
        return builder;
    }

    public void write(RowView row) throws IOException {
        write(row, ChangeType.INSERT);
    }

    public void write(RowView row, ChangeType change) throws IOException {
        pending.append(row, change);
        if (pending.bytes() >= Limits.BATCH_BYTES || pending.rows() >= MAX_ROWS) {
            flush();
        }
    }

    public void write(RowBatch batch) throws IOException {
        long bytes = batch.bytesOf(0, batch.rows());
        if (bytes >= Limits.BATCH_BYTES / 8 && (bytes <= 4 * Limits.BATCH_BYTES || batch.rows() == 1)) {
            flush();
            target.write(batch);
            return;
        }
        ColumnCursor cursor = batch.cursor();
        for (int row = 0; row < batch.rows(); row++) {
            write(cursor.at(row));
        }
    }

    public void flush() throws IOException {
        if (pending.rows() > 0) {
            target.write(pending.view());
            pending = emptied(pending, columns);
        }
    }
}
