package io.firth.spark.join;

import com.google.common.collect.Iterables;
import com.google.common.primitives.Ints;
import io.firth.filter.Filters;
import io.firth.spark.scan.TableScan;
import io.firth.spark.types.ArrowLayoutVector;
import io.firth.spark.types.Scala;
import io.firth.spark.types.SparkTypes;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.BloomFilterMightContain;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.DynamicPruning;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.MonotonicallyIncreasingID;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.MergeRows;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.IntegralType;

/**
 * One side of a join that is just a keyed table under some filters and projections.
 *
 * @param scanned what the scan gives
 * @param filters on {@code scanned}
 * @param projections from {@code scanned} to {@code output}
 * @param numbered whether it is a MERGE's target, whose rows are numbered to find one that two source rows match
 */
record LookupSide(
        TableScan scan,
        List<Attribute> scanned,
        List<Expression> filters,
        List<Expression> projections,
        List<Attribute> output,
        boolean numbered) {
    static Optional<LookupSide> of(LogicalPlan plan) {
        if (plan instanceof DataSourceV2ScanRelation relation && relation.scan() instanceof TableScan scan) {
            List<Attribute> columns = Scala.list(relation.output());
            boolean usable =
                    scan.spec().table().keyed() && scan.spec().request().isOfTable();
            return usable
                    ? Optional.of(new LookupSide(scan, columns, List.of(), List.copyOf(columns), columns, false))
                    : Optional.empty();
        }
        if (plan instanceof org.apache.spark.sql.catalyst.plans.logical.Filter filter) {
            // Spark adds these only to read less, which a lookup does anyway.
            List<Expression> conditions = JoinConditions.conjuncts(filter.condition()).stream()
                    .filter(part -> !(part instanceof DynamicPruning || part instanceof BloomFilterMightContain))
                    .toList();
            return of(filter.child())
                    .filter(side -> isPlain(conditions))
                    .map(side -> new LookupSide(
                            side.scan,
                            side.scanned,
                            Scala.concat(side.filters, side.inline(conditions)),
                            side.projections,
                            side.output,
                            side.numbered));
        }
        if (plan instanceof Project project) {
            return of(project.child()).flatMap(side -> side.project(project));
        }
        return Optional.empty();
    }

    private Optional<LookupSide> project(Project project) {
        List<Expression> columns = new ArrayList<>();
        boolean numbers = numbered;
        for (Object column : Scala.list(project.projectList())) {
            if (column instanceof Alias alias
                    && alias.name().equals(MergeRows.ROW_ID())
                    && alias.child() instanceof MonotonicallyIncreasingID) {
                numbers = true;
                columns.add(keyAsNumber().orElse(alias.child()));
            } else {
                columns.add(inline(column instanceof Alias alias ? alias.child() : (Expression) column));
            }
        }
        return isPlain(columns)
                ? Optional.of(new LookupSide(scan, scanned, filters, columns, Scala.list(project.output()), numbers))
                : Optional.empty();
    }

    /** A row that is fetched twice must get the same number, which a key of one integer can be. */
    private Optional<Expression> keyAsNumber() {
        int[] key = scan.spec().table().primaryKey();
        int position = key.length == 1 ? Ints.indexOf(scan.spec().output().columns(), key[0]) : -1;
        return position >= 0 && scanned.get(position).dataType() instanceof IntegralType
                ? Optional.of(new Cast(scanned.get(position), DataTypes.LongType, scala.Option.empty()))
                : Optional.empty();
    }

    /** Whether a task can evaluate them by itself, as often as it likes. */
    static boolean isPlain(List<Expression> expressions) {
        return expressions.stream()
                .allMatch(each -> each.deterministic() && !each.exists(part -> part instanceof PlanExpression<?>));
    }

    /** Rewrites expressions on the output as ones on what is scanned. */
    private List<Expression> inline(List<Expression> expressions) {
        return expressions.stream().map(this::inline).toList();
    }

    private Expression inline(Expression expression) {
        int position = position(expression, output);
        return position >= 0 ? projections.get(position) : expression.mapChildren(this::inline);
    }

    private static int position(Expression expression, List<Attribute> attributes) {
        return expression instanceof Attribute wanted
                ? Iterables.indexOf(
                        attributes,
                        attribute -> attribute != null && attribute.exprId().equals(wanted.exprId()))
                : -1;
    }

    /** By column id: what a column must equal, from the join's condition or from a constant in the table's own filter. */
    Map<Integer, Expression> keys(Expression condition, AttributeSet probe) {
        TableSpec table = scan.spec().table();
        Map<Integer, Expression> keys = new TreeMap<>();
        for (Expression part : JoinConditions.conjuncts(condition)) {
            if (part instanceof EqualTo equal) {
                addKey(equal.left(), equal.right(), probe, keys);
                addKey(equal.right(), equal.left(), probe, keys);
            }
        }
        for (int id : keys.isEmpty() ? new int[0] : table.primaryKey()) {
            List<Field> field = table.fields(new int[] {id});
            org.apache.spark.sql.types.DataType type =
                    SparkTypes.struct(field).apply(0).dataType();
            Filters.combinations(scan.spec().request().filter(), table.schema(), new int[] {id}, 1).stream()
                    .flatMap(List::stream)
                    .forEach(value -> keys.putIfAbsent(
                            id,
                            new org.apache.spark.sql.catalyst.expressions.Literal(
                                    ArrowLayoutVector.row(field, value).get(0, type), type)));
        }
        return keys;
    }

    private void addKey(Expression own, Expression other, AttributeSet probe, Map<Integer, Expression> keys) {
        Expression column = inline(own);
        // A wider integer is looked up as it is, if it fits.
        if (column instanceof Cast cast
                && cast.child().dataType() instanceof IntegralType narrow
                && cast.dataType() instanceof IntegralType wide
                && narrow.defaultSize() <= wide.defaultSize()) {
            column = cast.child();
        }
        int position = position(column, scanned);
        int[] ids = scan.spec().output().columns();
        if (position >= 0
                && position < ids.length
                && other.references().subsetOf(probe)
                && Ints.contains(scan.spec().table().primaryKey(), ids[position])) {
            keys.putIfAbsent(ids[position], other);
        }
    }
}
