package io.firth.spec;

import static io.firth.ErrorCode.UNSUPPORTED;

/** A plain view is a table's name and columns with a query in place of rows. */
public final class SavedQueries {
    private SavedQueries() {}

    public static void checkHasRows(TableSpec table) {
        if (table.meta().hasSavedQuery()) {
            throw UNSUPPORTED.error(
                    "%s is a view, which has no rows of its own. Query it in Spark, with io.firth.spark.FirthExtensions in spark.sql.extensions.",
                    table);
        }
    }
}
