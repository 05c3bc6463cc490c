package io.firth.spark.write;

import io.firth.client.write.StagedCommit;
import io.firth.commit.Conditions;
import io.firth.proto.CommitRequest;
import io.firth.proto.ViewState;
import io.firth.spark.connect.Endpoint;
import io.firth.spec.TableSpec;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructType;

/** One commit of replacements and deletes in a keyed table, outside of Spark's own write commands. */
public final class ChangeWrite implements AutoCloseable {
    private final Endpoint endpoint;
    private final TableSpec table;
    private final StagedCommit commit;
    private List<StagedTask> tasks = List.of();
    private boolean committed;

    public ChangeWrite(Endpoint endpoint, TableSpec table) {
        this.endpoint = endpoint;
        this.table = table;
        commit = new StagedCommit(endpoint.cluster(), table);
    }

    /** Each row has the schema's columns, and after them one that is true for a delete. */
    public void stage(JavaRDD<InternalRow> rows, StructType schema) {
        WriteColumns columns = WriteColumns.match(table, schema);
        TaskWriters writers = new TaskWriters(
                endpoint,
                table.id(),
                table.meta().getRevision(),
                commit.id(),
                columns,
                columns.only(table, table.primaryKey()));
        int flag = schema.size();
        tasks = rows.mapPartitions(part -> List.of(stage(writers, part, flag)).iterator())
                .collect();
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

    public void commit(ViewState state) {
        CommitRequest.Builder request = CommitJob.request(tasks).setOperation("REFRESH");
        Conditions.refresh(table, state, request);
        commit.commit(request);
        committed = true;
    }

    @Override
    public void close() {
        if (!committed) {
            commit.abort();
        }
    }
}
