package io.firth.row;

import static com.google.common.base.Preconditions.checkArgument;
import static io.firth.ErrorCode.INVALID_ROW;

import com.google.common.collect.Iterables;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.temporal.ChronoField;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Gives a value of a {@link Row} another type, where that loses nothing. */
public final class ExactValues {
    private ExactValues() {}
    /** The fields of structs match by name, in any letter case. */
    public static @Nullable Object cast(String column, DataType from, DataType to, @Nullable Object value) {
        if (value == null || from.equals(to)) {
            return value;
        }
        if (from.children().isEmpty() && to.children().isEmpty()) {
            return from.kind() == to.kind() && !(value instanceof Number) ? value : scalar(column, to, value);
        }
        if (from.kind() != to.kind()) {
            throw INVALID_ROW.error("Column '%s' is %s and cannot take %s.", column, to, from);
        }
        if (value instanceof List<?> elements) {
            return elements.stream()
                    .<@Nullable Object>map(element -> cast(column, from.child(0), to.child(0), element))
                    .toList();
        }
        if (value instanceof Map<?, ?> entries) {
            Map<@Nullable Object, @Nullable Object> map = new LinkedHashMap<>();
            entries.forEach((key, one) -> map.put(
                    cast(column, from.child(0).child(0), to.child(0).child(0), key),
                    cast(column, from.child(0).child(1), to.child(0).child(1), one)));
            return map;
        }
        return struct(column, from.children(), to.children(), (Row) value);
    }

    private static Row struct(String column, List<Field> from, List<Field> to, Row row) {
        @Nullable Object[] values = new Object[to.size()];
        for (int i = 0; i < from.size(); i++) {
            String name = from.get(i).name();
            int place =
                    Iterables.indexOf(to, field -> field != null && field.name().equalsIgnoreCase(name));
            if (place < 0) {
                throw INVALID_ROW.error("Column '%s' has no field '%s'.", column, name);
            }
            values[place] =
                    cast(column + "." + name, from.get(i).type(), to.get(place).type(), row.get(i));
        }
        return Row.of(values);
    }
    /** A value of another family, such as a string for a number, is refused. */
    public static Object scalar(String column, DataType type, Object value) {
        try {
            return value instanceof Number number ? number(type, number) : time(type, value);
        } catch (ArithmeticException | IllegalArgumentException e) {
            throw INVALID_ROW.error(
                    "Column '%s' is %s and cannot take %s without loss.%s",
                    column,
                    type,
                    value instanceof String ? "text" : value instanceof byte[] ? "bytes" : value,
                    type.kind() == DataType.Kind.TIMESTAMP && value instanceof LocalDateTime
                            ? " Give it a time zone."
                            : "");
        }
    }

    private static Object number(DataType type, Number number) {
        boolean floating = number instanceof Double || number instanceof Float;
        if (floating && type.kind() == DataType.Kind.DOUBLE) {
            return number.doubleValue();
        }

        // A double that Python shows as 0.1 is meant as that, and a FLOAT shows the same.

        if (floating && type.kind() == DataType.Kind.FLOAT) {
            float single = number.floatValue();
            checkArgument(Double.compare(single, number.doubleValue()) == 0
                    || Double.parseDouble(Float.toString(single)) == number.doubleValue());
            return single;
        }
        BigDecimal exact = number instanceof BigDecimal decimal
                ? decimal
                : !floating
                        ? BigDecimal.valueOf(number.longValue())
                        : type.kind() == DataType.Kind.DECIMAL
                                ? new BigDecimal(number.toString())
                                : new BigDecimal(number.doubleValue());
        return switch (type.kind()) {
            case TINYINT -> exact.byteValueExact();
            case SMALLINT -> exact.shortValueExact();
            case INT -> exact.intValueExact();
            case BIGINT -> exact.longValueExact();
            case FLOAT -> same(exact, exact.floatValue());
            case DOUBLE -> same(exact, exact.doubleValue());
            case DECIMAL -> exact;
            default -> throw new IllegalArgumentException();
        };
    }

    private static Number same(BigDecimal exact, Number floating) {
        checkArgument(exact.compareTo(new BigDecimal(floating.doubleValue())) == 0
                || exact.compareTo(new BigDecimal(floating.toString())) == 0);
        return floating;
    }

    private static Object time(DataType type, Object value) {
        if (type.kind() == DataType.Kind.TIMESTAMP && value instanceof Instant instant) {
            checkArgument(instant.get(ChronoField.NANO_OF_SECOND) % 1000 == 0);
            return instant;
        }
        LocalDateTime time = value instanceof LocalDate date
                ? date.atStartOfDay()
                : value instanceof LocalDateTime given ? given : null;
        if (time == null || time.get(ChronoField.NANO_OF_SECOND) % 1000 != 0) {
            throw new IllegalArgumentException();
        }
        checkArgument(type.kind() == DataType.Kind.TIMESTAMP_NTZ
                || (type.kind() == DataType.Kind.DATE && time.toLocalTime().equals(LocalTime.MIDNIGHT)));
        return type.kind() == DataType.Kind.DATE ? time.toLocalDate() : time;
    }
}
