package io.firth.spark.view;

import io.firth.spark.types.Scala;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.expressions.RowOrdering;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Generate;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.OneRowRelation;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Range;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.catalyst.plans.logical.Window;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;
import org.apache.spark.sql.types.StringType;

/** Says what keeps a query from being refreshed incrementally. */
final class Obstacles {
    private static final List<Class<?>> WITH_RULES = List.of(
            DataSourceV2ScanRelation.class,
            Project.class,
            Filter.class,
            Expand.class,
            Generate.class,
            Union.class,
            Join.class,
            Aggregate.class,
            Window.class);

    /** The aggregates that give the same for the same rows in any order, once {@link ExactSum} has replaced the sums that round. */
    private static final Pattern ORDERLESS = Pattern.compile(
            "(?i)count|count_if|(try_)?(sum|avg)|mean|min|max|bool_and|bool_or|every|any|some"
                    + "|bit_and|bit_or|bit_xor|median|percentile|percentile_cont|percentile_disc|approx_count_distinct");

    private Obstacles() {}

    static boolean isConstant(LogicalPlan leaf) {
        return leaf instanceof LocalRelation || leaf instanceof Range || leaf instanceof OneRowRelation;
    }

    /** The optimizer adds aggregates of its own, which are safe. */
    static Optional<String> inQuery(LogicalPlan analyzed) {
        return Plans.nodes(analyzed).stream()
                .flatMap(node -> Plans.expressions(node).flatMap(part -> inExpression(node, part).stream()))
                .findFirst();
    }

    private static Optional<String> inExpression(LogicalPlan node, Expression part) {
        if (part instanceof AggregateExpression call && !isOrderless(call, node instanceof Window)) {
            return Optional.of("the result of " + call.sql() + " may depend on the order of its rows");
        }
        if (part instanceof org.apache.spark.sql.catalyst.expressions.NthValue) {
            return Optional.of("the result of nth_value may depend on the order of its rows");
        }
        if (part instanceof Attribute column && column.metadata().contains("spark.sessionWindow")) {
            return Optional.of("a session window can join any groups");
        }
        boolean typed = part instanceof Attribute || part instanceof org.apache.spark.sql.catalyst.expressions.Collate;
        boolean collated = typed
                && part.dataType()
                        .existsRecursively(type -> type instanceof StringType text && text.collationId() != 0);
        return collated
                ? Optional.of(part.sql() + " has a collation, under which different strings are equal")
                : Optional.empty();
    }

    private static boolean isOrderless(AggregateExpression call, boolean inWindow) {
        String name = call.aggregateFunction().prettyName();
        return (ORDERLESS.matcher(name).matches() || name.matches("rbm\\d+_or_agg"))
                && !(inWindow && ExactSum.rounds(call));
    }

    static Optional<String> inPlan(LogicalPlan rewritten) {
        return Plans.nodes(rewritten).stream()
                .flatMap(node -> inNode(node).stream())
                .findFirst();
    }

    private static Optional<String> inNode(LogicalPlan node) {
        if (!isConstant(node) && WITH_RULES.stream().noneMatch(type -> type.isInstance(node))) {
            return Optional.of("there is no rule for the changes of "
                    + (node.nodeName().endsWith("Limit") ? "LIMIT" : node.nodeName()));
        }
        if (Plans.expressions(node).anyMatch(PlanExpression.class::isInstance)) {
            return Optional.of("one of its subqueries cannot be made a join");
        }
        List<Expression> compared = node instanceof Aggregate aggregate
                ? Scala.list(aggregate.groupingExpressions())
                : node instanceof Window window
                        ? Scala.concat(Scala.list(window.partitionSpec()), Scala.list(window.orderSpec()))
                        : List.of();
        return compared.stream()
                .filter(key -> !RowOrdering.isOrderable(key.dataType()))
                .findFirst()
                .map(key ->
                        "its groups or its ties depend on a " + key.dataType().typeName() + ", which has no order");
    }
}
