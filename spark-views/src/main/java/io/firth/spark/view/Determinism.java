package io.firth.spark.view;

import static io.firth.ErrorCode.UNSUPPORTED;

import io.firth.FirthException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Sample;
import org.apache.spark.sql.catalyst.trees.TreePattern;

/** Refuses a query that could give other rows for the same tables. */
final class Determinism {
    private static final String MOVING = "\\s*(now|today|yesterday|tomorrow)\\b[^']*";

    /** The parser has made these constants before any plan is seen. */
    private static final Pattern MOVING_LITERAL =
            Pattern.compile("(?i)\\b(date|timestamp\\w*)\\s*['\"]" + MOVING + "['\"]");

    private Determinism() {}

    static void check(String query, LogicalPlan analyzed) {
        Matcher literal = MOVING_LITERAL.matcher(query);
        if (literal.find()) {
            throw refusal(literal.group());
        }
        for (LogicalPlan node : Plans.nodes(analyzed)) {
            if (node instanceof Sample) {
                throw refusal("TABLESAMPLE");
            }
            // The last is the innermost.
            Plans.expressions(node)
                    .filter(Determinism::varies)
                    .reduce((outer, inner) -> inner)
                    .ifPresent(part -> {
                        throw refusal(part.sql());
                    });
        }
    }

    private static boolean varies(Expression part) {
        boolean castsToday = part instanceof Cast cast
                && cast.dataType() instanceof org.apache.spark.sql.types.DatetimeType
                && cast.child() instanceof Literal text
                && String.valueOf(text.value()).matches("(?i)" + MOVING);
        return castsToday || !part.deterministic() || part.containsPattern(TreePattern.CURRENT_LIKE());
    }

    private static FirthException refusal(String part) {
        return UNSUPPORTED.error(
                "A materialized view must be deterministic, and %s is not. Use it in a query on the view instead.",
                part);
    }
}
