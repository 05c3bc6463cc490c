package io.firth.spark.write;

import io.firth.client.rpc.Cluster;
import io.firth.client.write.StagedCommit;
import io.firth.client.write.StatementTurn;
import io.firth.proto.CommitRequest;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.scan.FrozenRead;
import io.firth.spark.types.SparkTypes;
import io.firth.spec.TableSpec;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.types.StructType;

/** The Spark job that stages new rows, replacements and deletes, outside of Spark's own write commands. */
public final class ChangeStaging {
    private ChangeStaging() {}

    /** Each row has the schema's columns, then in a log table its bucket, and last one that is true for a delete. */
    public static void run(
            Endpoint endpoint, StagedCommit commit, TableSpec table, JavaRDD<InternalRow> rows, StructType schema) {
        WriteColumns columns = WriteColumns.match(table, schema);
        TaskWriters writers = new TaskWriters(
                endpoint,
                table.id(),
                table.meta().getRevision(),
                commit.begin(table),
                columns,
                WriteColumns.ofRowIds(table, schema),
                RowRules.of(table, columns, RowRules.Origin.RESTORED, Optional.empty())
                        .orElse(null),
                null);
        int flag = schema.size() + (table.keyed() ? 0 : 1);
        List<StagedTask> tasks = rows.mapPartitions(
                        part -> List.of(stage(writers, part, flag)).iterator())
                .collect();
        StagedTask.acceptAll(tasks, commit, table);
    }

    /** Runs a query of such rows, and returns its scans. */
    static List<FrozenRead> run(
            Endpoint endpoint, StagedCommit commit, TableSpec table, Dataset<Row> rows, int[] columns) {
        QueryExecution query = rows.queryExecution();
        return SQLExecution.withNewExecutionId(query, scala.Option.apply("stage"), () -> {
            run(endpoint, commit, table, query.toRdd().toJavaRDD(), SparkTypes.struct(table.fields(columns)));
            return RunningWrite.readsOf(query);
        });
    }

    /** Commits such rows, of all columns, while the table's other writers wait. {@code changes} may add to the commit. */
    public static void commitAlone(
            Endpoint endpoint, TableSpec table, String operation, Function<StagedCommit, Dataset<Row>> changes) {
        Cluster cluster = endpoint.cluster();
        try (StatementTurn turn = new StatementTurn(cluster, table.id(), Set.of(table.id()));
                StagedCommit commit = new StagedCommit(cluster)) {
            turn.hold();
            commit.begin(table);
            CommitRequest.Builder request =
                    CommitRequest.newBuilder().setOperation(operation).setUneven(!table.keyed());
            for (FrozenRead read : run(endpoint, commit, table, changes.apply(commit), table.allColumns())) {
                read.moment()
                        .ifPresent(moment -> request.addReads(
                                moment.cut(table.id()).in(table).read(read.selections())));
            }
            turn.addTo(request, false);
            commit.commit(request);
        }
    }

    private static StagedTask stage(TaskWriters writers, Iterator<InternalRow> rows, int flag) {
        TaskWriter writer = new TaskWriter(
                writers, TaskContext.getPartitionId(), TaskContext.get().taskAttemptId());
        try {
            rows.forEachRemaining(row -> {
                if (row.getBoolean(flag)) {
                    writer.remove(row);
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
