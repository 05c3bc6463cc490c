package io.firth.spark.view;

import static java.util.Objects.requireNonNull;

import io.firth.spark.connect.SparkReleases;
import io.firth.spark.types.Catalyst;
import io.firth.spark.types.Scala;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.plans.FullOuter$;
import org.apache.spark.sql.catalyst.plans.InnerLike;
import org.apache.spark.sql.catalyst.plans.LeftAnti$;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.RightOuter$;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.catalyst.plans.logical.Window;

/**
 * Derives an operator's changes from those of its inputs. Changes are a plan with the operator's columns and then a weight, 1 for a row
 * that comes and -1 for one that goes, or nothing if no input has changed. Three rules cover every operator:
 *
 * <ul>
 *   <li>one that treats each row by itself is applied to the changes;
 *   <li>a join's changes are the left changes with the new right rows, and what the right changes do to the old left rows;
 *   <li>one that works on groups is computed for the changed groups, as they are and as they were.
 * </ul>
 */
final class Deltas {
    private final SourceCuts cuts;
    private final Evaluator evaluator;
    private final IdentityHashMap<LogicalPlan, Optional<ComputedRows>> computed = new IdentityHashMap<>();

    Deltas(SourceCuts cuts, Evaluator evaluator) {
        this.cuts = cuts;
        this.evaluator = evaluator;
    }

    Optional<LogicalPlan> of(LogicalPlan node) {
        if (node.children().isEmpty()) {
            return Obstacles.isConstant(node) ? Optional.empty() : cuts.changes(node);
        }
        if (node instanceof Join join) {
            return ofJoin(join);
        }
        if (node instanceof Aggregate aggregate) {
            return ofGroups(node, Scala.list(aggregate.groupingExpressions()));
        }
        if (node instanceof Window window) {
            return ofGroups(node, Scala.list(window.partitionSpec()));
        }
        if (node instanceof Union) {
            return all(
                    node,
                    Scala.list(node.children()).stream()
                            .flatMap(child -> of(child).stream())
                            .toList());
        }
        return of(node.children().head()).map(changes -> ofEachRow(node, changes));
    }

    static Attribute weight(LogicalPlan changes) {
        return changes.output().last();
    }

    private Optional<ComputedRows> held(LogicalPlan node) {
        if (!computed.containsKey(node)) {
            computed.put(node, of(node).map(evaluator::holdChanges).filter(rows -> !rows.isEmpty()));
        }
        return requireNonNull(computed.get(node));
    }

    private static LogicalPlan ofEachRow(LogicalPlan node, LogicalPlan changes) {
        Attribute weight = weight(changes);
        if (node instanceof Project project) {
            return Catalyst.project(Scala.concat(Scala.list(project.projectList()), List.of(weight)), changes);
        }
        if (node instanceof Expand expand) {
            List<Object> projections = Scala.list(expand.projections()).stream()
                    .<Object>map(projection -> Scala.seq(Scala.concat(Scala.list(projection), List.of(weight))))
                    .toList();
            return SparkReleases.copy(
                    expand,
                    Map.of(
                            "projections",
                            Scala.seq(projections),
                            "output",
                            Scala.seq(withWeight(node, weight)),
                            "child",
                            changes));
        }
        return Catalyst.project(withWeight(node, weight), Plans.withChild(node, changes));
    }

    private static List<Attribute> withWeight(LogicalPlan node, Attribute weight) {
        return Scala.concat(Plans.output(node), List.of(weight));
    }

    private static Attribute newWeight() {
        return Catalyst.alias(Plans.number(1), "weight").toAttribute();
    }

    /** Each part has the node's columns, in their order, and a weight. */
    private static Optional<LogicalPlan> all(LogicalPlan node, List<LogicalPlan> parts) {
        List<LogicalPlan> apart = parts.stream()
                .map(part -> Catalyst.project(Plans.numbered("c", Plans.output(part)), part))
                .toList();
        return parts.isEmpty()
                ? Optional.empty()
                : Optional.of(Plans.renamed(Plans.union(apart), withWeight(node, newWeight())));
    }

    static LogicalPlan weighted(LogicalPlan plan, List<Attribute> columns, Expression weight) {
        return Catalyst.project(Scala.concat(columns, List.of(Catalyst.alias(weight, "weight"))), plan);
    }

    /** What is there now, less what was there before. */
    static Optional<LogicalPlan> difference(LogicalPlan node, LogicalPlan now, LogicalPlan before) {
        return all(
                node,
                List.of(
                        weighted(now, Plans.output(node), Plans.number(1)),
                        weighted(before, Plans.output(node), Plans.number(-1))));
    }

    private Optional<LogicalPlan> ofGroups(LogicalPlan node, List<Expression> keys) {
        LogicalPlan child = node.children().head();
        return held(child).flatMap(changes -> {
            ComputedRows changed = keys.isEmpty()
                    ? changes
                    : evaluator.hold(evaluator.dataset(
                            Catalyst.project(Plans.numbered("k", keys), changes.as(Plans.output(child)))));
            return difference(
                    node,
                    Plans.withChild(node, Restrictions.toKeys(cuts.now(child), keys, changed)),
                    Plans.withChild(node, Restrictions.toKeys(cuts.before(child), keys, changed)));
        });
    }

    private static Optional<Expression> condition(Join join) {
        return Optional.ofNullable(join.condition().getOrElse(() -> null));
    }

    private Optional<LogicalPlan> ofJoin(Join join) {
        if (join.joinType().equals(RightOuter$.MODULE$)) {
            return of(Catalyst.project(
                    Plans.output(join), Plans.join(join.right(), join.left(), LeftOuter$.MODULE$, condition(join))));
        }
        if (join.joinType().equals(FullOuter$.MODULE$)) {
            List<Alias> nulls = Plans.output(join.left()).stream()
                    .map(column -> Catalyst.alias(new Literal(null, column.dataType()), column.name()))
                    .toList();
            LogicalPlan unmatched = Catalyst.project(
                    Scala.<NamedExpression>concat(nulls, Plans.output(join.right())),
                    Plans.join(join.right(), join.left(), LeftAnti$.MODULE$, condition(join)));
            LogicalPlan kept = Plans.join(join.left(), join.right(), LeftOuter$.MODULE$, condition(join));
            return all(
                    join,
                    Stream.of(kept, unmatched)
                            .flatMap(part -> of(part).stream())
                            .toList());
        }
        List<LogicalPlan> parts = new ArrayList<>();
        held(join.left()).ifPresent(changes -> {
            Attribute weight = newWeight();
            parts.add(weighted(
                    withRight(join, changes, withWeight(join.left(), weight), cuts.now(join.right())),
                    Plans.output(join),
                    weight));
        });
        held(join.right()).flatMap(changes -> ofRightChanges(join, changes)).ifPresent(parts::add);
        return all(join, parts);
    }

    /** Joins some left rows. */
    private static LogicalPlan withRight(Join join, ComputedRows left, List<Attribute> columns, LogicalPlan right) {
        return Plans.join(
                left.as(columns),
                Restrictions.roughly(right, Restrictions.matches(join, join.right()), left, columns),
                join.joinType(),
                condition(join));
    }

    private Optional<LogicalPlan> ofRightChanges(Join join, ComputedRows changes) {
        Attribute weight = newWeight();
        List<Attribute> columns = withWeight(join.right(), weight);
        LogicalPlan left = Restrictions.roughly(
                cuts.before(join.left()), Restrictions.matches(join, join.left()), changes, columns);
        LogicalPlan joined = Plans.join(
                left,
                changes.as(columns),
                join.joinType() instanceof InnerLike ? join.joinType() : LeftSemi$.MODULE$,
                condition(join));
        if (join.joinType() instanceof InnerLike) {
            return Optional.of(weighted(joined, Plans.output(join), weight));
        }
        // Whether a left row has any match depends on all of the right rows.
        ComputedRows touched = evaluator.hold(evaluator.dataset(joined));
        return touched.isEmpty()
                ? Optional.empty()
                : difference(
                        join,
                        withRight(join, touched, Plans.output(join.left()), cuts.now(join.right())),
                        withRight(join, touched, Plans.output(join.left()), cuts.before(join.right())));
    }
}
