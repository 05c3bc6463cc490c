package io.firth.spark.view;

import java.util.Optional;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** How a query's rows are keyed in its view's table. Rows have the query's columns as c0, c1 and so on, and then the hidden ones. */
interface Layout {
    static Layout of(ViewQuery query) {
        if (query.fullReason().isPresent()) {
            return new RowLayout(query.plan());
        }
        return GroupLayout.of(query.plan())
                .orElseGet(() -> new RowLayout(ExactSum.inPlaceOfRoundingSums(query.plan())));
    }

    /** A view whose rows were stored under another is refreshed in full. */
    String name();

    /** Every row, as of the present cuts. */
    Dataset<Row> rows(SourceCuts cuts, Evaluator evaluator);

    /** What to write, with a last column that is true for a delete. Empty for nothing. */
    Optional<Dataset<Row>> changes(SourceCuts cuts, Evaluator evaluator, StoredRows stored);
}
