package io.firth.spark.view;

import static io.firth.spec.ViewColumns.COPY;
import static io.firth.spec.ViewColumns.KEY;
import static io.firth.spec.ViewColumns.STATE;

import io.firth.spark.types.Scala;
import io.firth.spec.TableSpec;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** The rows that a view has, with the column names of a {@link Layout}. */
record StoredRows(TableSpec view, SourceCuts cuts, Evaluator evaluator) {
    static List<String> columns(int visible) {
        return Scala.concat(Plans.names("c", visible), List.of(KEY, COPY, STATE));
    }

    private List<String> columns() {
        return columns(view.visibleColumns().size());
    }

    Dataset<Row> all() {
        return named(cuts.stored(view));
    }

    /** Those whose key is in the first column of the held rows. */
    Dataset<Row> withKeys(ComputedRows keys) {
        LogicalPlan table = cuts.stored(view);
        return named(Restrictions.toKeys(
                table,
                List.<Expression>of(
                        Plans.output(table).get(view.visibleColumns().size())),
                keys));
    }

    private Dataset<Row> named(LogicalPlan plan) {
        return evaluator.dataset(plan).toDF(columns().toArray(String[]::new));
    }

    /** The writes that turn some stored rows into others. A row that stays as it is, with its state, is not written. */
    Dataset<Row> difference(Dataset<Row> wanted, Dataset<Row> stored) {
        String digest = "firth_digest(" + String.join(", ", columns()) + ")";
        List<String> key =
                Arrays.stream(view.primaryKey()).mapToObj(columns()::get).toList();
        return wanted.selectExpr("*", digest + " AS wanted")
                .join(
                        stored.selectExpr(Scala.concat(key, List.of(digest + " AS stored"))
                                .toArray(String[]::new)),
                        key.toArray(String[]::new),
                        "full")
                .where("NOT (wanted <=> stored)")
                .selectExpr(Scala.concat(columns(), List.of("wanted IS NULL")).toArray(String[]::new));
    }
}
