package io.firth.spec;

import java.time.DateTimeException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.Locale;

/** Where a reader of a log begins. {@code time} only counts for {@link Kind#TIME}. */
public record StartPoint(Kind kind, long time) {
    public enum Kind {
        EARLIEST,
        LATEST,
        TIME
    }

    /** Throws as the parser of an {@link Option} does. */
    public static StartPoint parse(String text) {
        if (text.equalsIgnoreCase("earliest") || text.equalsIgnoreCase("latest")) {
            return new StartPoint(Kind.valueOf(text.toUpperCase(Locale.ROOT)), 0);
        }
        try {
            // Fewer digits would be a year, a date or seconds.
            return new StartPoint(
                    Kind.TIME,
                    text.matches("0|\\d{12,15}")
                            ? Long.parseLong(text)
                            : instant(text).toEpochMilli());
        } catch (DateTimeException | ArithmeticException e) {
            throw new IllegalArgumentException(
                    "earliest, latest, a time such as 2026-01-31T12:00:00Z, or milliseconds since the epoch", e);
        }
    }

    /** An ISO date and time with an offset, and with a T or a space between them. */
    public static Instant instant(String text) {
        return OffsetDateTime.parse(text.replaceFirst("(?<=\\d) (?=\\d)", "T")
                        .replaceFirst("(?<=:\\d\\d(?:\\.\\d{1,9})?) ?([+-]\\d\\d):?(\\d\\d)$", "$1:$2"))
                .toInstant();
    }
}
