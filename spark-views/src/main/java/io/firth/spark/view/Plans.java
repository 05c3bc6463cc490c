package io.firth.spark.view;

import static io.firth.spark.types.Catalyst.alias;
import static io.firth.spark.types.Catalyst.project;
import static io.firth.spark.types.Catalyst.replace;

import io.firth.spark.connect.SparkReleases;
import io.firth.spark.types.Scala;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.types.DataTypes;

/** Builds and rewrites Spark's logical plans from Java. */
final class Plans {
    private Plans() {}

    static List<Attribute> output(LogicalPlan plan) {
        return Scala.list(plan.output());
    }

    /** Named by a prefix and their positions. */
    static List<Alias> numbered(String prefix, List<? extends Expression> values) {
        return IntStream.range(0, values.size())
                .mapToObj(i -> alias(values.get(i), prefix + i))
                .toList();
    }

    static List<String> names(String prefix, int count) {
        return IntStream.range(0, count).mapToObj(i -> prefix + i).toList();
    }

    static Literal number(int value) {
        return new Literal(value, DataTypes.IntegerType);
    }

    /** The plan's leading columns under other attributes' names and ids. */
    static LogicalPlan renamed(LogicalPlan plan, List<Attribute> wanted) {
        List<Attribute> given = output(plan);
        return project(
                IntStream.range(0, wanted.size())
                        .mapToObj(i -> alias(
                                given.get(i),
                                wanted.get(i).name(),
                                wanted.get(i).exprId()))
                        .toList(),
                plan);
    }

    static LogicalPlan filter(List<Expression> conditions, LogicalPlan child) {
        return and(conditions).<LogicalPlan>map(all -> new Filter(all, child)).orElse(child);
    }

    static Optional<Expression> and(List<Expression> conditions) {
        return conditions.stream().reduce(And::new);
    }

    static Join join(LogicalPlan left, LogicalPlan right, JoinType type, Optional<Expression> condition) {
        return SparkReleases.create(
                Join.class, left, right, type, scala.Option.apply(condition.orElse(null)), JoinHint.NONE());
    }

    static LogicalPlan union(List<LogicalPlan> parts) {
        return parts.size() == 1 ? parts.get(0) : SparkReleases.create(Union.class, Scala.seq(parts));
    }

    static LogicalPlan aggregate(List<Expression> keys, List<? extends NamedExpression> columns, LogicalPlan child) {
        return SparkReleases.create(Aggregate.class, Scala.seq(keys), Scala.seq(columns), child);
    }

    static LogicalPlan withChild(LogicalPlan node, LogicalPlan child) {
        return node.withNewChildren(Scala.seq(List.of(child)));
    }

    /** Puts the values in place of the attributes at the same positions. */
    static Expression substitute(Expression expression, List<Attribute> attributes, List<? extends Expression> values) {
        return replace(
                expression,
                part -> IntStream.range(0, attributes.size())
                        .filter(i -> part instanceof Attribute found
                                && found.exprId().equals(attributes.get(i).exprId()))
                        .<Expression>mapToObj(values::get)
                        .findFirst());
    }

    /** From the bottom up, subqueries included. */
    static LogicalPlan rewrite(LogicalPlan plan, UnaryOperator<LogicalPlan> rule) {
        return rule.apply(plan.mapChildren(child -> rewrite(child, rule))
                .mapExpressions(expression -> replace(
                        expression,
                        part -> part instanceof SubqueryExpression query
                                ? Optional.of(query.withNewPlan(rewrite(query.plan(), rule)))
                                : Optional.empty())));
    }

    /** Every node, those of subqueries too. */
    static List<LogicalPlan> nodes(LogicalPlan plan) {
        Stream<LogicalPlan> subqueries = expressions(plan)
                .filter(SubqueryExpression.class::isInstance)
                .map(query -> ((SubqueryExpression) query).plan());
        return Scala.concat(
                List.of(plan),
                Stream.concat(Scala.list(plan.children()).stream(), subqueries)
                        .flatMap(inner -> nodes(inner).stream())
                        .toList());
    }

    /** A node's own, with all of their parts. */
    static Stream<Expression> expressions(LogicalPlan node) {
        return Scala.list(node.expressions()).stream().flatMap(Plans::parts);
    }

    static Stream<Expression> parts(Expression expression) {
        return Stream.concat(
                Stream.of(expression),
                Scala.list(expression.children()).stream().flatMap(Plans::parts));
    }
}
