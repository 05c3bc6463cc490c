package io.firth.spark.write;

import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.collect.Iterables;
import io.firth.spark.connect.Sessions;
import io.firth.spark.errors.SparkErrors;
import io.firth.spark.scan.FirthScan;
import io.firth.spark.scan.FrozenRead;
import io.firth.spark.types.Catalyst;
import io.firth.spark.types.Scala;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.OverwriteByExpression;
import org.apache.spark.sql.catalyst.plans.logical.RowLevelWrite;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.catalyst.plans.logical.V2WriteCommand;
import org.apache.spark.sql.execution.CommandExecutionMode;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.columnar.InMemoryRelation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;

/** A batch write inside the query that this thread is running: what that reads, and how to run it again. */
final class RunningWrite {
    private final QueryExecution query;
    private final List<LogicalPlan> writes;
    private final int position;

    RunningWrite(WriteSpec write) {
        query = Sessions.runningQuery()
                .orElseThrow(() -> UNSUPPORTED.error(
                        "A write to %s must be run as one of Spark's commands, or what it has read cannot be checked.",
                        write.table()));
        writes = writesOf(query.optimizedPlan());
        position = Iterables.indexOf(
                writes,
                node -> TableWrite.of(node)
                        .filter(found -> found.spec().equals(write))
                        .isPresent());
    }

    /** There are several in {@code FROM t INSERT ... INSERT ...}. */
    private static List<LogicalPlan> writesOf(LogicalPlan plan) {
        return plan instanceof V2WriteCommand
                ? List.of(plan)
                : Scala.list(plan.children()).stream()
                        .flatMap(child -> writesOf(child).stream())
                        .toList();
    }

    /** The scans that its rows come from, those behind Spark's cache too. */
    List<FrozenRead> reads() {
        return reads(nodes());
    }

    static List<FrozenRead> readsOf(QueryExecution query) {
        return reads(nodes(query.optimizedPlan(), any -> true));
    }

    private static List<FrozenRead> reads(Stream<LogicalPlan> nodes) {
        return nodes.flatMap(node ->
                        node instanceof DataSourceV2ScanRelation relation && relation.scan() instanceof FirthScan scan
                                ? Stream.of(scan.read())
                                : Stream.empty())
                .distinct()
                .toList();
    }

    private Stream<LogicalPlan> nodes() {
        return nodes(query.optimizedPlan(), write -> position < 0 || write == writes.get(position));
    }

    /** Whether it may treat equal rows differently. The number by which a MERGE counts a row's matches does not. */
    boolean isUneven() {
        return nodes().flatMap(node -> Scala.<Expression>list(node.expressions()).stream())
                .anyMatch(value -> !value.deterministic()
                        && !(value instanceof Alias number && number.name().equals("__row_id")));
    }

    /** That of an overwrite, for any plan with the table's columns. */
    Expression condition() {
        return Catalyst.byName(
                ((OverwriteByExpression) writesOf(query.analyzed()).get(position)).deleteExpr());
    }

    private static Stream<LogicalPlan> nodes(LogicalPlan plan, java.util.function.Predicate<LogicalPlan> isOwnWrite) {
        if (plan instanceof V2WriteCommand && !isOwnWrite.test(plan)) {
            return Stream.empty();
        }
        Stream<LogicalPlan> below = plan instanceof InMemoryRelation cached
                ? logical(cached.cachedPlan())
                : Scala.concat(Scala.list(plan.children()), Scala.list(plan.subqueries())).stream();
        return Stream.concat(below.flatMap(child -> nodes(child, isOwnWrite)), Stream.of(plan));
    }

    private static Stream<LogicalPlan> logical(SparkPlan plan) {
        if (plan instanceof AdaptiveSparkPlanExec adaptive) {
            return Stream.of(adaptive.context().qe().optimizedPlan());
        }
        return Stream.concat(
                plan.logicalLink().isDefined() ? Stream.of(plan.logicalLink().get()) : Stream.empty(),
                Scala.list(plan.children()).stream().flatMap(RunningWrite::logical));
    }

    /** For people. */
    String operation(WriteSpec write) {
        if (position >= 0 && writes.get(position) instanceof RowLevelWrite rows) {
            return rows.operation().command().name();
        }
        return write.overwritesRows() || write.overwrite().isPresent() || write.overwritesWritten()
                ? "INSERT OVERWRITE"
                : "INSERT";
    }

    /** It takes the extensions, since a query's functions may have effects that its author does not expect twice. */
    boolean mayRunAgain() {
        return position >= 0
                && Scala.list(query.sparkSession().sessionState().analyzer().extendedCheckRules()).stream()
                        .anyMatch(Statement.Reruns.class::isInstance);
    }

    /** After a conflict, since a cached query would give the same stale rows to whoever runs the write again. */
    void refreshCaches() {
        nodes().filter(node -> node instanceof InMemoryRelation
                        && !reads(nodes(node, any -> true)).isEmpty())
                .forEach(cached -> query.sparkSession()
                        .sharedState()
                        .cacheManager()
                        .recacheByPlan(
                                query.sparkSession(),
                                ((InMemoryRelation) cached).cacheBuilder().logicalPlan()));
    }

    /** From its analyzed plan, so that every scan is made anew. */
    void runAgain() {
        LogicalPlan own = writesOf(query.analyzed()).get(position);
        try {
            query.sparkSession()
                    .sessionState()
                    .executePlan(alone(query.analyzed(), own), CommandExecutionMode.ALL())
                    .assertCommandExecuted();
        } catch (Exception e) {
            SparkErrors.throwIfTranslated(e);
            throw e;
        }
    }

    private static LogicalPlan alone(LogicalPlan plan, LogicalPlan write) {
        if (plan instanceof Union commands
                && Scala.list(commands.children()).stream().anyMatch(child -> child == write)) {
            return write;
        }
        return plan == write || writesOf(plan).isEmpty() ? plan : plan.mapChildren(child -> alone(child, write));
    }
}
