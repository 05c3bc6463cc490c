package io.firth.spec;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.INVALID_SCHEMA;

import com.google.common.base.Ascii;
import com.google.common.math.LongMath;
import com.google.common.primitives.Ints;
import io.firth.proto.PartitionTransform;
import io.firth.proto.PartitionTransform.Unit;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.temporal.ChronoUnit;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Partitions by the year, month, day or hour of a column. A partition's value is the start of its period, in the column's type. */
public final class Periods {
    private static final long MICROS_AN_HOUR = 3_600_000_000L;
    private static final long MICROS_A_DAY = 24 * MICROS_AN_HOUR;
    private static final LocalDate EPOCH = LocalDate.ofEpochDay(0);
    private static final Pattern TEXT = Pattern.compile("([-+]?\\d{4,9})(?:-(\\d\\d))?(?:-(\\d\\d))?(?:-(\\d\\d))?");

    private Periods() {}

    public static PartitionTransform of(Unit unit, String column) {
        return PartitionTransform.newBuilder()
                .setUnit(unit)
                .setName(unit == Unit.IDENTITY ? "" : column + "_" + Ascii.toLowerCase(unit.name()))
                .build();
    }

    /** How many periods a value is from 1970, as Iceberg counts them. */
    public static long ordinal(Unit unit, DataType type, long value) {
        long day = type.kind() == DataType.Kind.DATE ? value : Math.floorDiv(value, MICROS_A_DAY);
        return switch (unit) {
            case HOUR -> Math.floorDiv(value, MICROS_AN_HOUR);
            case MONTH ->
                ChronoUnit.MONTHS.between(EPOCH, LocalDate.ofEpochDay(day).withDayOfMonth(1));
            case YEAR -> LocalDate.ofEpochDay(day).getYear() - 1970L;
            default -> day;
        };
    }

    /** The first value of a period. */
    public static long start(Unit unit, DataType type, long ordinal) {
        long day = switch (unit) {
            case MONTH -> EPOCH.plusMonths(ordinal).toEpochDay();
            case YEAR -> EPOCH.plusYears(ordinal).toEpochDay();
            default -> ordinal;
        };
        return type.kind() == DataType.Kind.DATE
                ? Ints.saturatedCast(day)
                : LongMath.saturatedMultiply(day, unit == Unit.HOUR ? MICROS_AN_HOUR : MICROS_A_DAY);
    }

    static long last(Unit unit, DataType type, long value) {
        return start(unit, type, ordinal(unit, type, value) + 1) - 1;
    }

    /** Such as {@code 2026-01} or {@code 2026-01-31-08}. */
    public static String text(Unit unit, DataType type, long value) {
        String day = LocalDate.ofEpochDay(ordinal(Unit.DAY, type, value)).toString();
        return switch (unit) {
            case YEAR -> day.substring(0, day.length() - 6);
            case MONTH -> day.substring(0, day.length() - 3);
            case HOUR -> day + String.format(Locale.ROOT, "-%02d", Math.floorMod(ordinal(unit, type, value), 24));
            default -> day;
        };
    }

    /** The reverse of {@link #text}. */
    public static long parse(PartitionTransform period, DataType type, String text) {
        Matcher parts = TEXT.matcher(text.strip());
        try {
            if (parts.matches()) {
                long day = LocalDate.of(
                                Integer.parseInt(parts.group(1)), number(parts.group(2), 1), number(parts.group(3), 1))
                        .toEpochDay();
                long value = start(Unit.DAY, type, day) + number(parts.group(4), 0) * MICROS_AN_HOUR;
                if (text(period.getUnit(), type, value).equals(text.strip())) {
                    return value;
                }
            }
        } catch (DateTimeException noSuchDay) {
            // The error below shows the form.
        }
        throw INVALID_ARGUMENT.error(
                "'%s' is no value of the partition field '%s'. Write it like '%s'.",
                text, period.getName(), text(period.getUnit(), type, 0));
    }

    private static int number(@Nullable String digits, int absent) {
        return digits == null ? absent : Integer.parseInt(digits);
    }

    static void check(TableSpec table) {
        int count = table.meta().getPartitionTransformsCount();
        if (count > 0 && count != table.partitionColumns().length) {
            throw INVALID_SCHEMA.error("Each partition column needs one transform.");
        }
        for (int i = 0; i < count; i++) {
            PartitionTransform period = table.transform(i);
            Field column = table.schema().column(table.partitionColumns()[i]);
            DataType.Kind kind = column.type().kind();
            if (period.getUnit() == Unit.IDENTITY) {
                continue;
            }
            if (kind != DataType.Kind.TIMESTAMP
                    && kind != DataType.Kind.TIMESTAMP_NTZ
                    && (kind != DataType.Kind.DATE || period.getUnit() == Unit.HOUR)) {
                throw INVALID_SCHEMA.error(
                        "Column '%s' is %s, which has no %s to partition by.",
                        column.name(),
                        column.type(),
                        Ascii.toLowerCase(period.getUnit().name()));
            }
            if (table.schema().find(period.getName()) >= 0) {
                throw INVALID_SCHEMA.error(
                        "The column name '%s' is that of the table's partitions. Choose another.", period.getName());
            }
        }
    }
}
