package io.firth.gateway.csv;

import static com.google.common.base.Preconditions.checkArgument;
import static io.firth.ErrorCode.INVALID_ROW;

import com.fasterxml.jackson.core.JsonParser;
import com.google.common.base.Ascii;
import com.google.common.primitives.Ints;
import io.firth.json.ValueReader;
import io.firth.row.Shape;
import io.firth.spec.JsonText;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads cells as the Java values of a {@link Row}, in one spelling of numbers and one of dates. */
record CsvValues(int mark, int order, CsvOptions options, Optional<ZoneId> zone) {
    private static final Set<String> MISSING = Set.of("", "null", "na", "n/a", "#n/a", "none", "\\n");
    private static final Set<String> YES = Set.of("true", "t", "yes", "y", "1");
    private static final Set<String> NO = Set.of("false", "f", "no", "n", "0");

    static boolean isMissing(String text) {
        return text.length() <= 4 && MISSING.contains(Ascii.toLowerCase(text));
    }

    static boolean isInteger(DataType type) {
        return switch (type.kind()) {
            case TINYINT, SMALLINT, INT, BIGINT -> true;
            default -> false;
        };
    }

    static boolean isTime(DataType type) {
        return switch (type.kind()) {
            case DATE, TIMESTAMP, TIMESTAMP_NTZ -> true;
            default -> false;
        };
    }

    @Nullable
    Object read(Field column, String cell) {
        DataType type = column.type();
        String text = cell.strip();
        if (type.kind() == DataType.Kind.STRING) {
            return cell;
        }
        if (type.kind() == DataType.Kind.BINARY ? text.equalsIgnoreCase("\\n") : isMissing(text)) {
            return null;
        }
        try {
            return Shape.isNumeric(type) ? number(type, text) : isTime(type) ? time(type, text) : other(column, text);
        } catch (IllegalArgumentException | ArithmeticException | DateTimeException | IOException e) {
            throw INVALID_ROW.causedBy(
                    e,
                    "Column '%s' is %s and cannot take \"%s\".%s",
                    column.name(),
                    type,
                    Ascii.truncate(text, 60, "..."),
                    e instanceof Unfit ? " " + e.getMessage() : "");
        }
    }
    /** Its message is advice. */
    private static final class Unfit extends IllegalArgumentException {
        private static final long serialVersionUID = 1L;

        Unfit(String advice) {
            super(advice);
        }
    }

    private Object number(DataType type, String text) {
        boolean single = type.kind() == DataType.Kind.FLOAT;
        Double special = Numbers.notFinite(text);
        String plain = Numbers.plain(text, mark);
        if (special != null && (single || type.kind() == DataType.Kind.DOUBLE)) {
            return single ? (Object) special.floatValue() : special;
        }
        if (plain == null || (isInteger(type) && !Numbers.isWhole(plain))) {
            throw new IllegalArgumentException();
        }
        return switch (type.kind()) {
            case TINYINT -> new BigDecimal(plain).byteValueExact();
            case SMALLINT -> new BigDecimal(plain).shortValueExact();
            case INT -> new BigDecimal(plain).intValueExact();
            case BIGINT -> new BigDecimal(plain).longValueExact();
            case DECIMAL -> new BigDecimal(plain);
            default -> {
                Number number = single ? (Number) Float.parseFloat(plain) : (Number) Double.parseDouble(plain);
                checkArgument(Double.isFinite(number.doubleValue()));
                yield number;
            }
        };
    }

    private Object time(DataType type, String text) {
        Times.Time time = Times.read(
                text.length() == 8 && Ints.tryParse(text) != null
                        ? text.replaceFirst("(....)(..)(..)", "$1-$2-$3")
                        : text,
                order);
        if (time == null) {
            throw new Unfit("Write it as 2026-01-31 or 2026-01-31 12:00:00, with four digits for the year.");
        }
        if (type.kind() == DataType.Kind.TIMESTAMP) {
            return time.local().toInstant(time.offset() != null ? time.offset() : offsetAt(time.local()));
        }
        if (time.offset() != null
                || (type.kind() == DataType.Kind.DATE
                        && !time.local().toLocalTime().equals(LocalTime.MIDNIGHT))) {
            throw new Unfit("Its offset or its time of day would be lost.");
        }
        return type.kind() == DataType.Kind.DATE ? time.local().toLocalDate() : time.local();
    }

    private ZoneOffset offsetAt(LocalDateTime time) {
        List<ZoneOffset> offsets = zone.orElseThrow(() -> new Unfit(
                        "It has no offset, so give its zone with " + options.nameOf(CsvOptions.TIME_ZONE) + "."))
                .getRules()
                .getValidOffsets(time);
        if (offsets.size() != 1) {
            throw new Unfit("The clocks change then, so write its offset.");
        }
        return offsets.get(0);
    }
    /** Bytes are in Base64, and nested values in JSON. */
    private static @Nullable Object other(Field column, String text) throws IOException {
        if (column.type().kind() == DataType.Kind.BOOLEAN) {
            String word = Ascii.toLowerCase(text);
            checkArgument(YES.contains(word) || NO.contains(word));
            return YES.contains(word);
        }
        if (column.type().kind() == DataType.Kind.BINARY) {
            return Base64.getDecoder().decode(text);
        }
        try (JsonParser parser = JsonText.FACTORY.createParser(text)) {
            parser.nextToken();
            Object value = new ValueReader(parser).value(column.type(), column.name());
            checkArgument(parser.nextToken() == null);
            return value;
        }
    }
}
