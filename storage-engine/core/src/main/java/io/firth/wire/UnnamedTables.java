package io.firth.wire;

import io.firth.FirthException;
import io.firth.spec.TableSpec;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A server's refusal gives only a table's id if the table is gone, or if the caller may not see it. The client then puts in the name
 * by which it has opened the table.
 */
public final class UnnamedTables {
    private static final String PHRASE = "table with id ";
    private static final Pattern MENTION = Pattern.compile(PHRASE + "(\\d{1,18})\\b");

    private UnnamedTables() {}

    /** To follow the word "the". */
    public static String of(long id) {
        return PHRASE + id;
    }

    public static FirthException named(FirthException failure, LongFunction<Optional<TableSpec>> known) {
        String message = String.valueOf(failure.getMessage());
        String named = MENTION.matcher(message)
                .replaceAll(mention -> Matcher.quoteReplacement(known.apply(Long.parseLong(mention.group(1)))
                        .map(table -> "table " + table)
                        .orElse(mention.group())));
        return named.equals(message) ? failure : new FirthException(failure.code(), named, failure.getCause());
    }
}
