package io.firth.spark.view;

import com.google.common.base.Suppliers;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.spark.connect.Sessions;
import io.firth.spark.connect.SparkReleases;
import io.firth.spark.types.Scala;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.LogicalRDD;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.types.StructType;

/** Runs the plans of one refresh, and counts the rows that they read. */
final class Evaluator implements AutoCloseable {
    private static final long LOCAL_BYTES = 8 << 20;
    private static final int ROW_OVERHEAD = 32;

    private final SparkSession session;
    private final List<LogicalRDD> checkpoints = new ArrayList<>();
    private long rowsRead;

    Evaluator(SparkSession session) {
        this.session = session;
    }

    static Dataset<Row> dataset(SparkSession session, LogicalPlan plan) {
        return org.apache.spark.sql.classic.Dataset.ofRows((org.apache.spark.sql.classic.SparkSession) session, plan);
    }

    /** For a plan that is whole as it is. The analyzer would misread some of what the optimizer makes. */
    static Dataset<Row> resolved(SparkSession session, LogicalPlan plan) {
        plan.setAnalyzed();
        return dataset(session, plan);
    }

    Dataset<Row> dataset(LogicalPlan plan) {
        return resolved(session, plan);
    }

    Dataset<Row> dataset(ComputedRows rows) {
        return dataset(rows.fresh());
    }

    /** Few changes run fastest as they are planned, on a task for each core. Without {@code few}, the user's settings hold. */
    void tune(SparkSession user, boolean few) {
        String adaptive = "spark.sql.adaptive.enabled";
        String partitions = "spark.sql.shuffle.partitions";
        session.conf().set(adaptive, few ? "false" : user.conf().get(adaptive));
        session.conf()
                .set(
                        partitions,
                        few
                                ? Integer.toString(Sessions.parallelism())
                                : user.conf().get(partitions));
    }

    ComputedRows hold(Dataset<Row> rows) {
        if (rows.queryExecution().optimizedPlan() instanceof LocalRelation known) {
            return new ComputedRows(known);
        }
        StructType schema = rows.schema();
        List<byte[][]> parts = run(rows, rdd -> {
            long budget = LOCAL_BYTES / Math.max(1, rdd.getNumPartitions());
            return rdd.mapPartitions(part -> collect(part, schema, budget)).collect();
        });
        if (parts.stream().anyMatch(part -> part.length == 1 && part[0] == null)) {
            LogicalRDD checkpoint =
                    (LogicalRDD) rows.localCheckpoint().queryExecution().analyzed();
            checkpoints.add(checkpoint);
            return new ComputedRows(checkpoint);
        }
        return local(
                rows.queryExecution().analyzed(),
                parts.stream()
                        .flatMap(Arrays::stream)
                        .<InternalRow>map(bytes -> row(bytes, schema.size()))
                        .toList());
    }

    private static ComputedRows local(LogicalPlan like, List<InternalRow> rows) {
        return new ComputedRows(SparkReleases.create(LocalRelation.class, like.output(), Scala.seq(rows)));
    }

    private static UnsafeRow row(byte[] bytes, int fields) {
        UnsafeRow row = new UnsafeRow(fields);
        row.pointTo(bytes, bytes.length);
        return row;
    }

    /** One array of the rows' bytes, or of a single null if they pass the budget. */
    private static Iterator<byte[][]> collect(Iterator<InternalRow> rows, StructType schema, long budget) {
        Supplier<UnsafeProjection> converter = Suppliers.memoize(() -> UnsafeProjection.create(schema));
        List<byte[]> kept = new ArrayList<>();
        for (long left = budget; rows.hasNext(); ) {
            InternalRow row = rows.next();
            byte[] bytes = (row instanceof UnsafeRow unsafe
                            ? unsafe
                            : converter.get().apply(row))
                    .copy()
                    .getBytes();
            left -= bytes.length + ROW_OVERHEAD;
            if (left < 0) {
                return Collections.singleton(new byte[1][]).iterator();
            }
            kept.add(bytes);
        }
        return Collections.singleton(kept.toArray(byte[][]::new)).iterator();
    }

    /** For rows that end in a weight. Few rows are also netted, which drops the updates of columns that the view does not read. */
    ComputedRows holdChanges(LogicalPlan changes) {
        ComputedRows held = hold(dataset(changes));
        int weight = changes.output().size() - 1;
        List<InternalRow> rows = held.local().orElse(List.of());
        if (rows.isEmpty() || !(rows.get(0) instanceof UnsafeRow)) {
            return held;
        }
        Map<InternalRow, Integer> net = new LinkedHashMap<>();
        rows.forEach(row -> net.merge(weighted(row, weight, 0), row.getInt(weight), Integer::sum));
        List<InternalRow> left = new ArrayList<>();
        net.forEach((row, count) ->
                left.addAll(Collections.nCopies(Math.abs(count), weighted(row, weight, Integer.signum(count)))));
        return local(changes, left);
    }

    private static InternalRow weighted(InternalRow row, int position, int weight) {
        InternalRow copy = row.copy();
        copy.setLong(position, 0);
        copy.setInt(position, weight);
        return copy;
    }

    /** The rows are valid one at a time. */
    @CanIgnoreReturnValue
    <T> T run(Dataset<Row> rows, Function<JavaRDD<InternalRow>, T> job) {
        T result = SQLExecution.withNewExecutionId(
                rows.queryExecution(),
                scala.Option.apply("refresh"),
                () -> job.apply(rows.queryExecution().toRdd().toJavaRDD()));
        rowsRead += rowsReadBy(rows.queryExecution().executedPlan());
        return result;
    }

    private static long rowsReadBy(SparkPlan node) {
        if (node instanceof AdaptiveSparkPlanExec adaptive) {
            return rowsReadBy(adaptive.executedPlan());
        }
        if (node instanceof QueryStageExec stage) {
            return rowsReadBy(stage.plan());
        }
        String metric =
                node.nodeName().matches("(BatchScan|Scan (?!ExistingRDD|OneRow)).*") ? "numOutputRows" : "fetchedRows";
        return (node.metrics().contains(metric) ? node.metrics().apply(metric).value() : 0)
                + Scala.concat(Scala.list(node.children()), Scala.<SparkPlan>list(node.subqueries())).stream()
                        .mapToLong(Evaluator::rowsReadBy)
                        .sum();
    }

    long rowsRead() {
        return rowsRead;
    }

    @Override
    public void close() {
        checkpoints.forEach(checkpoint -> checkpoint.rdd().unpersist(false));
    }
}
