package io.firth.spark.view;

import static io.firth.spec.ViewColumns.COPY;
import static io.firth.spec.ViewColumns.KEY;
import static io.firth.spec.ViewColumns.STATE;
import static org.apache.spark.sql.functions.expr;

import com.google.common.collect.Lists;
import io.firth.spark.types.Catalyst;
import io.firth.spark.types.Scala;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** Keys each row by its own digest, and by a number among the rows that are equal to it. */
record RowLayout(LogicalPlan plan) implements Layout {
    @Override
    public String name() {
        return "rows 1";
    }

    private List<String> names() {
        return Plans.names("c", plan.output().size());
    }

    private Dataset<Row> withHidden(Dataset<Row> keyed, String copy, String... more) {
        return keyed.selectExpr(
                Stream.of(names(), List.of(KEY, copy + " AS " + COPY, "binary(NULL) AS " + STATE), List.of(more))
                        .flatMap(List::stream)
                        .toArray(String[]::new));
    }

    private Dataset<Row> keyed(Evaluator evaluator, LogicalPlan rows) {
        return evaluator
                .dataset(Catalyst.project(Plans.numbered("c", Plans.output(rows)), rows))
                .withColumn(KEY, expr("firth_digest(" + String.join(", ", names()) + ")"));
    }

    @Override
    public Dataset<Row> rows(SourceCuts cuts, Evaluator evaluator) {
        return withHidden(
                keyed(evaluator, cuts.now(plan)),
                "bigint(row_number() OVER (PARTITION BY %s ORDER BY %<s)) - 1".formatted(KEY));
    }

    /** Each distinct row that changes: its key, its columns, and how many more of it there are as {@code net}. */
    Dataset<Row> net(Evaluator evaluator, LogicalPlan changes) {
        Column[] columns = Scala.concat(
                        Lists.transform(names(), name -> "first(%s) AS %<s".formatted(name)),
                        List.of("sum(c" + names().size() + ") AS net"))
                .stream()
                .map(org.apache.spark.sql.functions::expr)
                .toArray(Column[]::new);
        return keyed(evaluator, changes)
                .groupBy(KEY)
                .agg(columns[0], Arrays.copyOfRange(columns, 1, columns.length))
                .where("net != 0");
    }

    @Override
    public Optional<Dataset<Row>> changes(SourceCuts cuts, Evaluator evaluator, StoredRows stored) {
        return new Deltas(cuts, evaluator)
                .of(plan)
                .map(changes -> evaluator.hold(net(evaluator, changes)))
                .filter(net -> !net.isEmpty())
                .map(net -> {
                    Dataset<Row> counts = stored.withKeys(net).groupBy(KEY).agg(expr("count(*) AS had"));
                    Dataset<Row> copies = evaluator
                            .dataset(net)
                            .join(counts, new String[] {KEY}, "left")
                            .withColumn("had", expr("coalesce(had, 0)"))
                            .withColumn(
                                    "has",
                                    expr(
                                            "if(had + net < 0, raise_error('The view lacks a row that its changes take away.'), had + net)"))
                            .withColumn("number", expr("explode(sequence(least(had, has), greatest(had, has) - 1))"));
                    return withHidden(copies, "number", "net < 0");
                });
    }
}
