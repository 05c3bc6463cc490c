package io.firth.spark.view;

import static io.firth.spec.ViewColumns.COPY;
import static io.firth.spec.ViewColumns.KEY;
import static io.firth.spec.ViewColumns.STATE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.apache.spark.sql.functions.expr;

import com.google.common.hash.Hashing;
import io.firth.spark.function.Packing;
import io.firth.spark.types.Catalyst;
import io.firth.spark.types.Scala;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.types.DataTypes;

/**
 * For a query that ends in a grouping: keys each row by its group, and keeps a {@link GroupState} with it. A changed group goes on from its
 * stored state where it can, and is otherwise computed from its rows.
 */
final class GroupLayout implements Layout {
    private final Aggregate aggregate;

    /** The filters and projections after the grouping, in the order that they apply. */
    private final List<LogicalPlan> later;

    private final LogicalPlan input;
    private final List<Expression> keys;
    private final List<String> keyNames;
    private final List<AggregateExpression> calls;
    private final boolean merges;
    private final GroupState state;

    private GroupLayout(Aggregate aggregate, List<LogicalPlan> later) {
        this.aggregate = aggregate;
        this.later = later;
        input = ExactSum.inPlaceOfRoundingSums(aggregate.child());
        keys = Scala.list(aggregate.groupingExpressions());
        keyNames = Plans.names("k", keys.size());
        calls = Plans.expressions(aggregate)
                .filter(AggregateExpression.class::isInstance)
                .map(AggregateExpression.class::cast)
                .distinct()
                .toList();
        Optional<GroupState> possible = GroupState.of(calls);
        merges = possible.isPresent();
        state = possible.orElseGet(GroupState::none);
    }

    static Optional<Layout> of(LogicalPlan plan) {
        List<LogicalPlan> later = new ArrayList<>();
        LogicalPlan node = plan;
        for (;
                node instanceof Project || node instanceof Filter;
                node = node.children().head()) {
            later.add(0, node);
        }
        return node instanceof Aggregate aggregate
                        && Scala.list(aggregate.groupingExpressions()).stream()
                                .allMatch(key -> Packing.takes(key.dataType()))
                ? Optional.of(new GroupLayout(aggregate, later))
                : Optional.empty();
    }

    @Override
    public String name() {
        String parts = Stream.concat(keys.stream(), state.inputs().stream())
                .map(part -> part.sql() + " " + part.dataType().catalogString())
                .collect(joining(", "));
        // Generated names have numbers that differ from one analysis to the next.
        return "groups 1 "
                + Hashing.sha256()
                        .hashString(
                                parts.replaceAll("#\\d+|_common_expr_\\d+", "") + merges + state.ofRows(true), UTF_8);
    }

    private static Dataset<Row> grouped(Dataset<Row> rows, List<String> by, List<String> aggregates) {
        Column[] columns =
                aggregates.stream().map(org.apache.spark.sql.functions::expr).toArray(Column[]::new);
        return rows.groupBy(by.stream().map(org.apache.spark.sql.functions::col).toArray(Column[]::new))
                .agg(columns[0], Arrays.copyOfRange(columns, 1, columns.length));
    }

    private static Dataset<Row> select(Dataset<Row> rows, List<List<String>> columns) {
        return rows.selectExpr(columns.stream().flatMap(List::stream).toArray(String[]::new));
    }

    /** Each group's keys, and its state. */
    private Dataset<Row> states(Evaluator evaluator, LogicalPlan rows, Expression weight, boolean changes) {
        List<Alias> columns = Scala.concat(
                Scala.concat(Plans.numbered("k", keys), Plans.numbered("x", state.inputs())),
                List.of(Catalyst.alias(weight, "weight")));
        return grouped(evaluator.dataset(Catalyst.project(columns, rows)), keyNames, state.ofRows(changes));
    }

    @Override
    public Dataset<Row> rows(SourceCuts cuts, Evaluator evaluator) {
        return computed(evaluator, cuts.now(input));
    }

    private Dataset<Row> computed(Evaluator evaluator, LogicalPlan rows) {
        if (merges) {
            return fromStates(evaluator, states(evaluator, rows, Plans.number(1), false));
        }
        LogicalPlan groups =
                Plans.aggregate(keys, Scala.concat(Plans.numbered("k", keys), Plans.numbered("v", calls)), rows);
        return finish(evaluator, groups, List.copyOf(afterKeys(groups)), new Literal(null, DataTypes.BinaryType));
    }

    private List<Attribute> afterKeys(LogicalPlan groups) {
        return Plans.output(groups).subList(keys.size(), groups.output().size());
    }

    private Dataset<Row> fromStates(Evaluator evaluator, Dataset<Row> states) {
        LogicalPlan groups = select(states, List.of(keyNames, state.names()))
                .queryExecution()
                .analyzed();
        return finish(evaluator, groups, state.values(afterKeys(groups)), Packing.pack(List.copyOf(afterKeys(groups))));
    }

    /** Makes the query's rows of groups that begin with their keys. */
    private Dataset<Row> finish(Evaluator evaluator, LogicalPlan groups, List<Expression> values, Expression packed) {
        List<Attribute> keyColumns = Plans.output(groups).subList(0, keys.size());
        List<NamedExpression> results = new ArrayList<>();
        for (NamedExpression column : Scala.list(aggregate.aggregateExpressions())) {
            Expression value = Catalyst.replace(
                    column instanceof Alias alias ? alias.child() : (Expression) column,
                    part -> part instanceof AggregateExpression call
                            ? Optional.of(values.get(calls.indexOf(call)))
                            : IntStream.range(0, keys.size())
                                    .filter(i -> keys.get(i).semanticEquals(part))
                                    .<Expression>mapToObj(keyColumns::get)
                                    .findFirst());
            results.add(Catalyst.alias(value, column.name(), column.exprId()));
        }
        List<Alias> hidden = List.of(
                Catalyst.alias(digest(keyColumns), KEY),
                Catalyst.alias(new Literal(0L, DataTypes.LongType), COPY),
                Catalyst.alias(packed, STATE));
        List<Attribute> carried = hidden.stream().map(Alias::toAttribute).toList();
        LogicalPlan plan = Catalyst.project(Scala.concat(results, hidden), groups);
        for (LogicalPlan node : later) {
            plan = node instanceof Project project
                    ? Catalyst.project(Scala.concat(Scala.list(project.projectList()), carried), plan)
                    : Plans.withChild(node, plan);
        }
        return evaluator
                .dataset(plan)
                .toDF(StoredRows.columns(plan.output().size() - hidden.size()).toArray(String[]::new));
    }

    /** With a constant, since there may be no keys. */
    private static Expression digest(List<Attribute> keyColumns) {
        return Packing.digest(Scala.concat(List.of(Plans.number(0)), keyColumns));
    }

    @Override
    public Optional<Dataset<Row>> changes(SourceCuts cuts, Evaluator evaluator, StoredRows stored) {
        return new Deltas(cuts, evaluator)
                .of(input)
                .map(changes ->
                        evaluator.hold(keyed(evaluator, states(evaluator, changes, Deltas.weight(changes), true))))
                .filter(changed -> !changed.isEmpty())
                .map(changed -> apply(changed, cuts, evaluator, stored));
    }

    private Dataset<Row> keyed(Evaluator evaluator, Dataset<Row> states) {
        LogicalPlan plan = states.queryExecution().analyzed();
        List<Attribute> columns = Plans.output(plan);
        return evaluator.dataset(Catalyst.project(
                Scala.concat(List.of(Catalyst.alias(digest(columns.subList(0, keys.size())), KEY)), columns), plan));
    }

    private Dataset<Row> apply(ComputedRows changed, SourceCuts cuts, Evaluator evaluator, StoredRows stored) {
        // Rows in one partition need no shuffle.
        UnaryOperator<Dataset<Row>> gather = rows -> changed.local().isPresent() ? rows.coalesce(1) : rows;
        ComputedRows before = evaluator.hold(stored.withKeys(changed));
        Dataset<Row> merged =
                evaluator.dataset(merges ? evaluator.hold(merge(evaluator, changed, before, gather)) : changed);
        ComputedRows unknown =
                evaluator.hold(select(merges ? merged.where("unknown") : merged, List.of(keyNames, List.of(KEY))));

        List<Dataset<Row>> wanted = new ArrayList<>();
        if (merges) {
            // A query without GROUP BY has its row even for no input.
            wanted.add(fromStates(evaluator, merged.where("NOT unknown" + (keys.isEmpty() ? "" : " AND p0 > 0"))));
        }
        if (!unknown.isEmpty()) {
            wanted.add(computed(evaluator, Restrictions.toKeys(cuts.now(input), keys, unknown)));
        }
        Dataset<Row> after = wanted.stream().reduce(Dataset::union).orElseThrow();
        return stored.difference(keys.isEmpty() ? after : gather.apply(after), gather.apply(evaluator.dataset(before)));
    }

    /** Adds the changes to the stored states, and marks the groups that are {@code unknown} after that. */
    private Dataset<Row> merge(
            Evaluator evaluator, ComputedRows changed, ComputedRows before, UnaryOperator<Dataset<Row>> gather) {
        Dataset<Row> changes = evaluator.dataset(changed);
        LogicalPlan rows = before.fresh();
        List<Attribute> columns = Plans.output(rows);
        List<Expression> examples = List.copyOf(Plans.output(changed.leaf())
                .subList(1 + keys.size(), 1 + keys.size() + state.names().size()));
        Dataset<Row> states = evaluator
                .dataset(Catalyst.project(
                        List.<NamedExpression>of(
                                columns.get(columns.size() - 3),
                                Catalyst.alias(Packing.unpack(columns.get(columns.size() - 1), examples), "state")),
                        rows))
                .selectExpr(KEY, "state.*", "true AS stored");
        List<String> aggregates = new ArrayList<>(state.merging());
        keyNames.forEach(key -> aggregates.add("first(%s, true) AS %<s".formatted(key)));
        aggregates.add("count(stored) AS stored");
        // A group that HAVING has left out has no row to keep its state in.
        String unstored = later.stream().anyMatch(Filter.class::isInstance) ? " OR stored = 0" : "";
        return grouped(gather.apply(changes.unionByName(states, true)), List.of(KEY), aggregates)
                .withColumn("unknown", expr(state.lostAnExtreme() + " OR p0 < 0" + unstored));
    }
}
