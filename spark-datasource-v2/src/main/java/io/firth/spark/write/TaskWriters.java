package io.firth.spark.write;

import io.firth.spark.connect.Endpoint;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.write.DeltaWriter;
import org.apache.spark.sql.connector.write.DeltaWriterFactory;
import org.jspecify.annotations.Nullable;

/**
 * What executors need to stage into one commit.
 *
 * @param keys what a row-level operation names a row by, whose rows replace instead of merging; otherwise empty
 * @param inserting null if new rows need no rules
 * @param updating the same for the rows of an update
 */
record TaskWriters(
        Endpoint endpoint,
        long tableId,
        int revision,
        long commitId,
        WriteColumns rows,
        WriteColumns keys,
        @Nullable RowRules inserting,
        @Nullable RowRules updating)
        implements DeltaWriterFactory {
    @Override
    public DeltaWriter<InternalRow> createWriter(int partitionId, long taskId) {
        return new TaskWriter(this, partitionId, taskId);
    }
}
