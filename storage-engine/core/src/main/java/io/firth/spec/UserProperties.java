package io.firth.spec;

import static io.firth.ErrorCode.INVALID_OPTION;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;

import com.google.common.base.Ascii;
import com.google.common.base.Utf8;
import io.firth.Spelling;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/** The properties that a user keeps on a table, as opposed to Firth's options. */
public final class UserProperties {
    /** Delta's name for a table whose rows must never change. */
    public static final String APPEND_ONLY = "delta.appendOnly";
    /** Spark shows and takes each constraint as a property, under Delta's name. */
    public static final String CONSTRAINTS = "delta.constraints.";

    private static final Pattern OWN_PREFIX =
            Pattern.compile("(?is)(table|bucket|primary|fields|auto-increment|firth)\\..*|.*\\.arrow\\..*");
    private static final int MAX_BYTES = 1 << 20;

    private UserProperties() {}

    /** False for an option, and for what was probably meant as one. */
    public static boolean isOne(String name) {
        String letters = letters(name);
        return !OWN_PREFIX.matcher(name.strip()).matches()
                && TableOptions.ALL.options().stream()
                        .map(option -> letters(option.name()))
                        .noneMatch(option ->
                                Spelling.isNear(letters, option) || Spelling.isNear("table" + letters, option));
    }

    private static String letters(String name) {
        return name.toLowerCase(Locale.ROOT).replaceAll("[-_. ]", "");
    }

    public static boolean isAppendOnly(TableSpec table) {
        return table.meta().getPropertiesMap().entrySet().stream()
                .anyMatch(property -> property.getKey().equalsIgnoreCase(APPEND_ONLY)
                        && Boolean.parseBoolean(property.getValue().strip()));
    }

    static void check(TableSpec table) {
        Map<String, String> properties = table.meta().getPropertiesMap();
        if (properties.entrySet().stream()
                        .mapToLong(property ->
                                (long) Utf8.encodedLength(property.getKey()) + Utf8.encodedLength(property.getValue()))
                        .sum()
                > MAX_BYTES) {
            throw LIMIT_EXCEEDED.error("The properties of %s would pass their limit of 1 MiB.", table);
        }
        if (table.keyed() && isAppendOnly(table)) {
            throw INVALID_OPTION.error("%s is for log tables, since a write to a key replaces its row.", APPEND_ONLY);
        }
        if (properties.keySet().stream()
                .anyMatch(name -> Ascii.toLowerCase(name).startsWith(CONSTRAINTS))) {
            throw INVALID_OPTION.error("A constraint of %s must be added through Spark, which reads its SQL.", table);
        }
    }
}
