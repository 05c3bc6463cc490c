package io.firth.spark.view;

import static java.util.Objects.requireNonNull;

import io.firth.spark.connect.SparkReleases;
import io.firth.spark.types.Catalyst;
import io.firth.spark.types.Scala;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Ascending$;
import org.apache.spark.sql.catalyst.expressions.Exists;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.NullsFirst$;
import org.apache.spark.sql.catalyst.expressions.RowFrame$;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.SpecifiedWindowFrame;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.RebalancePartitions;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionOperation;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.Window;

/** Brings a query into the few operators that {@link Deltas} has rules for, with one result for given rows. */
final class Rewrites {
    private Rewrites() {}

    /** Before the optimizer, which would use a LIMIT for an EXISTS that is not correlated. */
    static LogicalPlan beforeOptimizing(LogicalPlan plan) {
        return Plans.rewrite(
                plan,
                node -> node.mapExpressions(expression -> Catalyst.replace(expression, part -> {
                    if (!(part instanceof Exists exists) || exists.children().nonEmpty()) {
                        return Optional.empty();
                    }
                    LogicalPlan any = Plans.aggregate(
                            List.of(),
                            List.of(Catalyst.alias(new Max(Plans.number(1)).toAggregateExpression(), "any")),
                            exists.plan());
                    return Optional.of(new IsNotNull(SparkReleases.create(ScalarSubquery.class, any)));
                })));
    }

    static LogicalPlan afterOptimizing(LogicalPlan plan) {
        return Plans.rewrite(plan, node -> {
            // A table has no order.
            if (node instanceof Sort || node instanceof RepartitionOperation || node instanceof RebalancePartitions) {
                return node.children().head();
            }
            if (node instanceof Filter || node instanceof Project) {
                return joinSubqueries(node);
            }
            return node instanceof Window window ? breakTies(window) : node;
        });
    }

    private static LogicalPlan joinSubqueries(LogicalPlan node) {
        List<LogicalPlan> joined = new ArrayList<>();
        LogicalPlan replaced = node.mapExpressions(expression -> Catalyst.replace(expression, part -> {
            if (!(part instanceof ScalarSubquery query)
                    || !query.plan().maxRows().exists(rows -> (Long) rows <= 1)) {
                return Optional.empty();
            }
            Alias value = Catalyst.alias(query.plan().output().head(), "value");
            joined.add(Catalyst.project(List.of(value), query.plan()));
            return Optional.of(value.toAttribute().withNullability(true));
        }));
        if (joined.isEmpty()) {
            return node;
        }
        LogicalPlan child = joined.stream()
                .reduce(
                        node.children().head(),
                        (left, right) -> Plans.join(left, right, LeftOuter$.MODULE$, Optional.empty()));
        return Catalyst.project(Plans.output(node), Plans.withChild(replaced, child));
    }

    /** Otherwise a second look at the same rows could number them differently. Ranks must keep their ties, and stay in a window of their own. */
    private static LogicalPlan breakTies(Window window) {
        Map<Boolean, List<NamedExpression>> byNeed = Scala.list(window.windowExpressions()).stream()
                .collect(Collectors.partitioningBy(
                        column -> Plans.parts((Expression) column).anyMatch(Rewrites::countsRows)));
        List<NamedExpression> counting = requireNonNull(byNeed.get(true));
        List<NamedExpression> others = requireNonNull(byNeed.get(false));
        if (counting.isEmpty()) {
            return window;
        }
        List<SortOrder> order = Scala.concat(
                Scala.list(window.orderSpec()),
                Plans.output(window.child()).stream()
                        .map(column ->
                                new SortOrder(column, Ascending$.MODULE$, NullsFirst$.MODULE$, Scala.seq(List.of())))
                        .toList());
        LogicalPlan below = others.isEmpty()
                ? window.child()
                : SparkReleases.copy(window, Map.of("windowExpressions", Scala.seq(others)));
        return Catalyst.project(
                Plans.output(window),
                SparkReleases.copy(
                        window,
                        Map.of(
                                "windowExpressions",
                                Scala.seq(counting),
                                "orderSpec",
                                Scala.seq(order),
                                "child",
                                below)));
    }

    private static boolean countsRows(Expression part) {
        if (!(part instanceof WindowExpression call)
                || call.windowFunction().prettyName().matches("rank|dense_rank|percent_rank|cume_dist")) {
            return false;
        }
        return !(call.windowFunction() instanceof AggregateExpression)
                || (call.windowSpec().frameSpecification() instanceof SpecifiedWindowFrame frame
                        && frame.frameType().equals(RowFrame$.MODULE$)
                        && !frame.isUnbounded());
    }
}
