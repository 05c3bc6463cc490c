package io.firth.gateway.csv;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.base.Ascii;
import com.google.common.base.Strings;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.Month;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Dates and times as they are written with the day first, which is spelling 0, or with the month first. Most forms are
 * the same in both.
 */
final class Times {
    static final int DAY_FIRST = 0;
    static final int MONTH_FIRST = 1;
    private static final int MAX_CHARS = 64;
    private static final Pattern FORM = Pattern.compile(
            "(?i)(?:[a-z]{3,9}, )?(?<a>\\d{1,4}|[a-z]{3,9})(?<parting>[-/. ])\\s?(?<b>\\d{1,2}|[a-z]{3,9})[-/., ]\\s?(?<c>\\d{1,4})"
                    + "(?:(?:T|,? +)(?<hour>\\d{1,2}):(?<minute>\\d\\d)(?::(?<second>\\d\\d)(?:[.,](?<fraction>\\d{1,9}))?)?(?:[ \u202F]?(?<half>[ap])m)? ?(?<offset>Z|UTC|GMT|[+-]\\d\\d(?::?\\d\\d)?)?)?");

    record Time(
            LocalDateTime local, boolean hasClock, @Nullable ZoneOffset offset) {}

    private Times() {}

    static boolean isOne(String text) {
        return read(text, DAY_FIRST) != null || read(text, MONTH_FIRST) != null;
    }
    /** Null if it is no time in that spelling. A year has four digits. */
    static @Nullable Time read(String text, int spelling) {
        Matcher form = FORM.matcher(text);
        if (text.length() > MAX_CHARS || !form.matches()) {
            return null;
        }
        try {
            String offset = form.group("offset");
            return new Time(
                    date(form, spelling).atTime(form.group("hour") == null ? LocalTime.MIDNIGHT : clock(form)),
                    form.group("hour") != null,
                    offset == null
                            ? null
                            : Character.isLetter(offset.charAt(0)) ? ZoneOffset.UTC : ZoneOffset.of(offset));
        } catch (DateTimeException | IllegalArgumentException e) {
            return null;
        }
    }

    private static LocalDate date(Matcher form, int spelling) {
        String first = form.group("a");
        String second = form.group("b");
        String third = form.group("c");
        if (first.length() == 4 && !isWord(first)) {
            return LocalDate.of(Integer.parseInt(first), month(second), Integer.parseInt(third));
        }
        checkArgument(third.length() == 4);

        // Where dots part the numbers, the day comes first.
        boolean monthFirst = isWord(first)
                || (!isWord(second)
                        && spelling == MONTH_FIRST
                        && !form.group("parting").equals("."));
        return LocalDate.of(
                Integer.parseInt(third),
                month(monthFirst ? first : second),
                Integer.parseInt(monthFirst ? second : first));
    }

    private static boolean isWord(String text) {
        return Character.isLetter(text.charAt(0));
    }

    private static Month month(String text) {
        return !isWord(text)
                ? Month.of(Integer.parseInt(text))
                : Arrays.stream(Month.values())
                        .filter(month -> month.name().startsWith(Ascii.toUpperCase(text)))
                        .findAny()
                        .orElseThrow(IllegalArgumentException::new);
    }

    private static LocalTime clock(Matcher form) {
        int hour = Integer.parseInt(form.group("hour"));
        String half = form.group("half");
        checkArgument(half == null || (hour >= 1 && hour <= 12));
        return LocalTime.of(
                half == null ? hour : hour % 12 + (half.equalsIgnoreCase("p") ? 12 : 0),
                Integer.parseInt(form.group("minute")),
                Integer.parseInt(Objects.requireNonNullElse(form.group("second"), "0")),
                Integer.parseInt(Strings.padEnd(Strings.nullToEmpty(form.group("fraction")), 9, '0')));
    }
}
