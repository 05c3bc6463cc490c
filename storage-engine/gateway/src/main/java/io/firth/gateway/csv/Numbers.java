package io.firth.gateway.csv;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Numbers as they are written with a decimal point, which is spelling 0, or with a decimal comma. */
final class Numbers {
    static final int POINT = 0;
    static final int COMMA = 1;
    private static final String SPACES = " '’\u00A0\u202F";
    private static final int MAX_CHARS = 400;
    private static final List<Pattern> SPELLINGS = List.of(pattern("\\.", ","), pattern(",", "."));
    private static final List<CharMatcher> GROUPING =
            List.of(CharMatcher.anyOf(SPACES + ","), CharMatcher.anyOf(SPACES + "."));
    private static final CharMatcher DIGITS = CharMatcher.inRange('0', '9');
    private static final Map<String, Double> NOT_FINITE = Map.of(
            "nan",
            Double.NaN,
            "inf",
            Double.POSITIVE_INFINITY,
            "infinity",
            Double.POSITIVE_INFINITY,
            "-inf",
            Double.NEGATIVE_INFINITY,
            "-infinity",
            Double.NEGATIVE_INFINITY);

    private Numbers() {}

    private static Pattern pattern(String mark, String group) {
        return Pattern.compile(
                "[-+−]?(?:(?:\\d+|[1-9]\\d{0,2}([%2$s])\\d{3}(?:\\1\\d{3})*)(?:%1$s\\d*)?|%1$s\\d+)(?:[eE][-+]?\\d{1,3})?"
                        .formatted(mark, group + SPACES));
    }
    /** As Java writes it, or null if it is no number in that spelling. */
    static @Nullable String plain(String text, int spelling) {
        if (text.isEmpty() || text.length() > MAX_CHARS) {
            return null;
        }
        if (DIGITS.matchesAllOf(text)) {
            return text;
        }
        return SPELLINGS.get(spelling).matcher(text).matches()
                ? GROUPING.get(spelling).removeFrom(text).replace(',', '.').replace('−', '-')
                : null;
    }

    static @Nullable Double notFinite(String text) {
        return text.length() > 9 ? null : NOT_FINITE.get(Ascii.toLowerCase(text));
    }

    static boolean isOne(String text) {
        return plain(text, POINT) != null || plain(text, COMMA) != null;
    }
    /** An exponent does not count, since spreadsheets write one when they have dropped digits. */
    static boolean isWhole(String plain) {
        int mark = plain.indexOf('.');
        return CharMatcher.anyOf("eE").matchesNoneOf(plain)
                && (mark < 0 || CharMatcher.is('0').matchesAllOf(plain.substring(mark + 1)));
    }
}
