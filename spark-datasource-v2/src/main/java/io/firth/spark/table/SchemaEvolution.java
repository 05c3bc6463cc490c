package io.firth.spark.table;

import static io.firth.ErrorCode.UNSUPPORTED;

import io.firth.FirthException;
import io.firth.spec.TableSpec;
import java.util.regex.Pattern;
import org.apache.spark.sql.catalyst.trees.CurrentOrigin;
import org.apache.spark.sql.catalyst.trees.Origin;

/** Refuses a MERGE with schema evolution, which Spark would run without it, dropping the source's new columns. */
public final class SchemaEvolution {
    private static final Pattern BEFORE_TARGET = Pattern.compile("(?i)\\bSCHEMA\\s+EVOLUTION\\s+INTO\\s*$");

    private SchemaEvolution() {}

    /** For a session without the extensions, where the statement's text is all that shows the clause. */
    static void checkStatement(TableSpec target) {
        Origin name = CurrentOrigin.get();
        if (name.sqlText().isDefined() && name.startIndex().isDefined()) {
            String text = name.sqlText().get();
            int start = Math.min((Integer) name.startIndex().get(), text.length());
            if (BEFORE_TARGET.matcher(text).region(0, start).find()) {
                throw refusal(target);
            }
        }
    }

    public static FirthException refusal(TableSpec table) {
        return UNSUPPORTED.error(
                "%s does not support WITH SCHEMA EVOLUTION. Add the new columns with ALTER TABLE ADD COLUMNS, then MERGE without the clause.",
                table);
    }
}
