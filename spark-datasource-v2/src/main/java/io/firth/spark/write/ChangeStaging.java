package io.firth.spark.write;

import io.firth.client.write.StagedCommit;
import io.firth.spark.connect.Endpoint;
import io.firth.spec.TableSpec;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructType;

/** The Spark job that stages replacements and deletes of a keyed table, outside of Spark's own write commands. */
public final class ChangeStaging {
    private ChangeStaging() {}

    /** Each row has the schema's columns, and after them one that is true for a delete.  */
    public static void run(
            Endpoint endpoint, StagedCommit commit, TableSpec table, JavaRDD<InternalRow> rows, StructType schema) {
        WriteColumns columns = WriteColumns.match(table, schema);
        TaskWriters writers = new TaskWriters(
                endpoint,
                table.id(),
                table.meta().getRevision(),
                commit.begin(table),
                columns,
                columns.only(table, table.primaryKey()));
        int flag = schema.size();
        List<StagedTask> tasks = rows.mapPartitions(
                        part -> List.of(stage(writers, part, flag)).iterator())
                .collect();
        StagedTask.acceptAll(tasks, commit, table);
    }

    private static StagedTask stage(TaskWriters writers, Iterator<InternalRow> rows, int flag) {
        TaskWriter writer = new TaskWriter(
                writers, TaskContext.getPartitionId(), TaskContext.get().taskAttemptId());
        try {
            rows.forEachRemaining(row -> {
                if (row.getBoolean(flag)) {
                    writer.delete(row, row);
                } else {
                    writer.insert(row);
                }
            });
            return (StagedTask) writer.commit();
        } finally {
            writer.abort();
        }
    }
}
