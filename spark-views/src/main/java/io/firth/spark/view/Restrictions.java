package io.firth.spark.view;

import com.google.common.collect.Lists;
import io.firth.spark.join.JoinConditions;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.InSet;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.AtomicType;
import org.apache.spark.sql.types.VariantType;
import scala.jdk.javaapi.CollectionConverters;

/** Cuts a plan down to the rows that some changes can affect. Lists of keys reach Firth's scans, which look them up or prune by them. */
final class Restrictions {
    /** The most that a scan looks up. */
    private static final int MAX_KEYS = 10_000;

    /** An expression on the plan that must equal one on the held rows. */
    record Match(Expression own, Expression other, boolean nullsMatch) {}

    private Restrictions() {}

    static Expression among(Expression value, Set<Object> values) {
        return values.isEmpty()
                ? Literal.FalseLiteral()
                : new InSet(value, CollectionConverters.asScala(values).toSet());
    }

    /** The equalities in a join's condition, seen from one of its sides. */
    static List<Match> matches(Join join, LogicalPlan own) {
        List<Match> found = new ArrayList<>();
        for (Expression part : join.condition().isEmpty()
                ? List.<Expression>of()
                : JoinConditions.conjuncts(join.condition().get())) {
            if (part instanceof EqualTo || part instanceof EqualNullSafe) {
                BinaryComparison equal = (BinaryComparison) part;
                for (List<Expression> sides :
                        List.of(List.of(equal.left(), equal.right()), List.of(equal.right(), equal.left()))) {
                    if (sides.get(0).references().subsetOf(own.outputSet())
                            && sides.get(1)
                                    .references()
                                    .intersect(own.outputSet())
                                    .isEmpty()) {
                        found.add(new Match(sides.get(0), sides.get(1), part instanceof EqualNullSafe));
                    }
                }
            }
        }
        return found;
    }

    /** Keeps at least the rows that match one of the held ones, whose columns are the given attributes. */
    static LogicalPlan roughly(LogicalPlan plan, List<Match> matches, ComputedRows held, List<Attribute> columns) {
        List<Expression> bound = IntStream.range(0, columns.size())
                .<Expression>mapToObj(i -> new BoundReference(i, columns.get(i).dataType(), true))
                .toList();
        List<Expression> conditions = new ArrayList<>();
        for (Match match : matches) {
            // A list compares floating-point numbers otherwise than a join does.
            boolean listable = match.own().dataType() instanceof AtomicType
                    && !(match.own().dataType() instanceof VariantType)
                    && !ExactSum.isFloating(match.own().dataType());
            held.local()
                    .filter(rows -> listable)
                    .flatMap(rows -> listed(match, Plans.substitute(match.other(), columns, bound), rows))
                    .ifPresent(conditions::add);
        }
        return Plans.filter(conditions, plan);
    }

    private static Optional<Expression> listed(Match match, Expression key, List<InternalRow> rows) {
        Set<Object> values = new HashSet<>();
        rows.forEach(row -> values.add(key.eval(row)));
        boolean hasNull = values.remove(null);
        if (values.size() > MAX_KEYS) {
            return Optional.empty();
        }
        return Optional.of(
                hasNull && match.nullsMatch()
                        ? new Or(among(match.own(), values), new IsNull(match.own()))
                        : among(match.own(), values));
    }

    /** Keeps exactly the rows whose keys are the leading columns of a held row. A null is a key like any other. */
    static LogicalPlan toKeys(LogicalPlan plan, List<Expression> keys, ComputedRows held) {
        if (keys.isEmpty()) {
            return plan;
        }
        LogicalPlan wanted = held.fresh();
        List<Attribute> columns = Plans.output(wanted);
        List<Match> matches = IntStream.range(0, keys.size())
                .mapToObj(i -> new Match(keys.get(i), columns.get(i), true))
                .toList();
        return Plans.join(
                roughly(plan, matches, held, columns),
                wanted,
                LeftSemi$.MODULE$,
                Plans.and(Lists.transform(matches, match -> new EqualNullSafe(match.own(), match.other()))));
    }
}
