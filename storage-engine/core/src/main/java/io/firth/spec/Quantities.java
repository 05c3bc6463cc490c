package io.firth.spec;

import static com.google.common.base.Preconditions.checkArgument;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.time.Duration;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads durations and sizes as people write them. */
public final class Quantities {
    private static final Pattern QUANTITY = Pattern.compile("(\\d{1,18}(?:\\.\\d{1,9})?)\\s*([a-z]*)");
    private static final Pattern MINUTES_OR_MONTHS = Pattern.compile("[\\d.]+\\s*M");
    private static final Duration LONGEST = Duration.ofDays(365_000);

    private Quantities() {}

    /** Reads {@code 30s}, {@code 3 min}, {@code 7d} or {@code 0}. */
    public static Duration duration(String text) {
        checkArgument(
                !MINUTES_OR_MONTHS.matcher(text.strip()).matches(),
                "in a unit other than M, which could mean months or minutes: write 30d or 1min");
        return storedDuration(text);
    }

    /** Like {@link #duration}, but {@code M} is minutes, as it was when the first release stored it. */
    static Duration storedDuration(String text) {
        Matcher parts = QUANTITY.matcher(text.strip().toLowerCase(Locale.ROOT));
        checkArgument(parts.matches(), "a duration such as 30s, 3 min or 7d");
        BigDecimal amount = new BigDecimal(parts.group(1));
        long unit = switch (parts.group(2)) {
            case "ms", "milli", "millis", "millisecond", "milliseconds" -> 1;
            case "s", "sec", "secs", "second", "seconds" -> 1000;
            case "m", "min", "mins", "minute", "minutes" -> 60_000;
            case "h", "hr", "hrs", "hour", "hours" -> 3_600_000;
            case "d", "day", "days" -> 86_400_000;
            case "w", "week", "weeks" -> 7 * 86_400_000;
            default -> 0;
        };
        checkArgument(
                unit > 0 || (amount.signum() == 0 && parts.group(2).isEmpty()),
                "a duration with a unit: ms, s, min, h or d");
        BigDecimal millis = amount.multiply(BigDecimal.valueOf(unit)).setScale(0, RoundingMode.CEILING);
        checkArgument(
                millis.compareTo(BigDecimal.valueOf(LONGEST.toMillis())) <= 0, "a duration of at most 1,000 years");
        return Duration.ofMillis(millis.longValue());
    }

    /** Reads {@code 4096}, {@code 64mb} or {@code 1 GiB}. Every unit is a power of 1,024. */
    public static long bytes(String text) {
        Matcher parts = QUANTITY.matcher(text.strip().toLowerCase(Locale.ROOT));
        checkArgument(parts.matches(), "a size such as 4096, 64mb or 1gb");
        int shift = switch (parts.group(2)) {
            case "", "b", "bytes" -> 0;
            case "k", "kb", "kib" -> 10;
            case "m", "mb", "mib" -> 20;
            case "g", "gb", "gib" -> 30;
            case "t", "tb", "tib" -> 40;
            default -> throw new IllegalArgumentException("a size in b, kb, mb, gb or tb");
        };
        BigInteger bytes = new BigDecimal(parts.group(1))
                .multiply(BigDecimal.valueOf(1L << shift))
                .toBigInteger();
        checkArgument(bytes.signum() > 0 && bytes.bitLength() < 63, "a size above 0 and below 4 EiB");
        return bytes.longValue();
    }
}
