package io.firth.json;

import static com.google.common.base.Preconditions.checkArgument;
import static io.firth.ErrorCode.INVALID_ROW;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.google.common.base.Ascii;
import com.google.common.base.Throwables;
import com.google.common.collect.Lists;
import io.firth.FirthException;
import io.firth.Spelling;
import io.firth.spec.JsonText;
import io.firth.spec.StartPoint;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import java.io.IOException;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads JSON as the Java values of a {@link Row}. A refusal names the field and shows the value. Not thread-safe. */
public final class ValueReader {
    private static final Pattern NUMBER = Pattern.compile("-?\\d{1,400}(\\.\\d{1,400})?([eE][+-]?\\d{1,4})?");
    private static final Set<String> NOT_FINITE = Set.of("NaN", "Infinity", "-Infinity");
    private static final int SHOWN_CHARS = 60;

    /** Bounds a row's objects before the writer can measure it: about a million values, or the largest row in Base64. */
    private static final long ROW_BUDGET = 16 << 20;

    private static final int VALUE_COST = 16;

    private final JsonParser parser;
    private long budget = ROW_BUDGET;

    public ValueReader(JsonParser parser) {
        this.parser = parser;
    }

    /** The parser stands on the row's first token. {@code absent} gives a field that is left out, by its position. {@code jsonField} takes any JSON as its text. */
    Row row(List<Field> fields, int jsonField, IntFunction<@Nullable Object> absent) throws IOException {
        budget = ROW_BUDGET;
        if (parser.currentToken() != JsonToken.START_OBJECT) {
            throw INVALID_ROW.error("A row must be a JSON object, not %s.", shown());
        }
        return struct(fields, "", jsonField, absent);
    }

    private Row struct(List<Field> fields, String prefix, int jsonField, IntFunction<@Nullable Object> absent)
            throws IOException {
        @Nullable Object[] values = new Object[fields.size()];
        boolean[] given = new boolean[values.length];
        spend(prefix, values.length / 2);
        int index = -1;
        while (parser.nextToken() == JsonToken.FIELD_NAME) {
            index = find(fields, prefix, index + 1);
            String path = prefix + fields.get(index).name();
            if (given[index]) {
                throw INVALID_ROW.error("Field '%s' is there twice.", path);
            }
            given[index] = true;
            parser.nextToken();
            values[index] =
                    index == jsonField ? text(path) : value(fields.get(index).type(), path);
        }
        for (int i = 0; i < values.length; i++) {
            values[i] = given[i] ? values[i] : absent.apply(i);
        }
        return Row.of(values);
    }

    private int find(List<Field> fields, String prefix, int likely) throws IOException {
        String name = parser.currentName();
        for (int i = 0; i < fields.size(); i++) {
            int index = (likely + i) % fields.size();
            if (fields.get(index).name().equalsIgnoreCase(name)) {
                return index;
            }
        }
        throw INVALID_ROW.error(
                "Field '%s%s' is not one of the columns.%s",
                prefix,
                Ascii.truncate(name, SHOWN_CHARS, "..."),
                Spelling.hint(name, Lists.transform(fields, Field::name)));
    }

    /** The parser stands on the value's first token, and is left on its last. */
    public @Nullable Object value(DataType type, String path) throws IOException {
        spend(path, VALUE_COST);
        JsonToken token = parser.currentToken();
        if (token == JsonToken.VALUE_NULL) {
            return null;
        }
        return switch (type.kind()) {
            case VARIANT -> variant(path);
            case ARRAY -> list(type, type.child(0), path);
            case MAP -> map(type, path);
            case STRUCT -> {
                require(token == JsonToken.START_OBJECT, type, path);
                yield struct(type.children(), path + ".", -1, position -> null);
            }
            default -> scalar(type, path);
        };
    }

    private List<@Nullable Object> list(DataType type, DataType element, String path) throws IOException {
        require(parser.currentToken() == JsonToken.START_ARRAY, type, path);
        List<@Nullable Object> elements = new ArrayList<>();
        while (parser.nextToken() != JsonToken.END_ARRAY) {
            elements.add(value(element, path));
        }
        return elements;
    }

    /** An object, or an array of objects with a key and a value. */
    private Map<@Nullable Object, @Nullable Object> map(DataType type, String path) throws IOException {
        DataType entry = type.child(0);
        List<Row> entries = new ArrayList<>();
        if (parser.currentToken() == JsonToken.START_OBJECT
                && entry.child(0).children().isEmpty()) {
            while (parser.nextToken() == JsonToken.FIELD_NAME) {
                Object key = scalar(entry.child(0), path);
                parser.nextToken();
                spend(path, 4 * VALUE_COST);
                entries.add(Row.of(key, value(entry.child(1), path)));
            }
        } else {
            list(type, entry, path).forEach(pair -> entries.add(pair == null ? Row.of(null, null) : (Row) pair));
        }
        Map<@Nullable Object, @Nullable Object> map = new LinkedHashMap<>();
        Set<Row> keys = new HashSet<>();
        for (Row pair : entries) {
            if (!keys.add(Row.of(new Object[] {pair.get(0)}))) {
                throw INVALID_ROW.error("Field '%s' has a key twice.", path);
            }
            map.put(pair.get(0), pair.get(1));
        }
        return map;
    }

    private Row variant(String path) throws IOException {
        try {
            return Variants.parse(text(path));
        } catch (IllegalArgumentException e) {
            throw INVALID_ROW.causedBy(
                    e,
                    "Field '%s' does not fit a VARIANT: %s",
                    path,
                    Throwables.getRootCause(e).getMessage());
        }
    }

    /** Any value, without its spaces and with its numbers as they were written. */
    private String text(String path) throws IOException {
        StringWriter text = new StringWriter();
        try (JsonGenerator copy = JsonText.FACTORY.createGenerator(text)) {
            ValueWriter.copy(parser, copy, chars -> spend(path, chars));
        }
        return text.toString();
    }

    private Object scalar(DataType type, String path) throws IOException {
        JsonToken token = parser.currentToken();
        boolean quoted = token == JsonToken.VALUE_STRING || token == JsonToken.FIELD_NAME;
        boolean numeric = switch (type.kind()) {
            case TINYINT, SMALLINT, INT, BIGINT, FLOAT, DOUBLE, DECIMAL -> true;
            default -> false;
        };
        require(
                quoted || (numeric && token.isNumeric()) || (token.isBoolean() && type.kind() == DataType.Kind.BOOLEAN),
                type,
                path);
        String text = parser.getText();
        spend(path, numeric ? 0 : text.length());
        try {
            checkArgument(!numeric || !quoted || NUMBER.matcher(text).matches() || NOT_FINITE.contains(text));
            return convert(type, text);
        } catch (IllegalArgumentException | ArithmeticException | DateTimeException e) {
            throw unfit(type, path);
        }
    }

    private Object convert(DataType type, String text) {
        return switch (type.kind()) {
            case STRING -> text;
            case BOOLEAN -> {
                checkArgument(text.equals("true") || text.equals("false"));
                yield Boolean.parseBoolean(text);
            }
            case TINYINT -> new BigDecimal(text).byteValueExact();
            case SMALLINT -> new BigDecimal(text).shortValueExact();
            case INT -> new BigDecimal(text).intValueExact();
            case BIGINT -> new BigDecimal(text).longValueExact();
            case FLOAT -> finite(Float.parseFloat(text), text);
            case DOUBLE -> finite(Double.parseDouble(text), text);
            case DECIMAL -> new BigDecimal(text);
            case BINARY -> Base64.getDecoder().decode(text.replace('-', '+').replace('_', '/'));
            case DATE -> LocalDate.parse(text);
            case TIMESTAMP -> StartPoint.instant(text);
            case TIMESTAMP_NTZ -> LocalDateTime.parse(text.replace(' ', 'T'));
            default -> throw new IllegalArgumentException();
        };
    }

    /** A number that is too large must not become infinity. */
    private static Number finite(Number number, String text) {
        checkArgument(Double.isFinite(number.doubleValue()) || NOT_FINITE.contains(text));
        return number;
    }

    private void require(boolean fits, DataType type, String path) throws IOException {
        if (!fits) {
            throw unfit(type, path);
        }
    }

    private FirthException unfit(DataType type, String path) throws IOException {
        String advice = switch (type.kind()) {
            case STRING -> " Put it in quotes.";
            case BINARY -> " Write it in Base64.";
            case DATE -> " Write it as \"2026-01-31\".";
            case TIMESTAMP -> " Write it with its offset, as \"2026-01-31T12:00:00Z\".";
            case TIMESTAMP_NTZ -> " Write it as \"2026-01-31T12:00:00\".";
            default -> "";
        };
        return INVALID_ROW.error("Field '%s' is %s and cannot take %s.%s", path, type, shown(), advice);
    }

    private String shown() throws IOException {
        JsonToken token = parser.currentToken();
        if (token.isStructStart()) {
            // If it is nested past the limit, that is the better thing to say.
            parser.skipChildren();
            return token == JsonToken.START_ARRAY ? "an array" : "an object";
        }
        String text = Ascii.truncate(parser.getText(), SHOWN_CHARS, "...");
        return token == JsonToken.VALUE_STRING || token == JsonToken.FIELD_NAME ? '"' + text + '"' : text;
    }

    private void spend(String path, long cost) {
        budget -= cost;
        if (budget < 0) {
            throw LIMIT_EXCEEDED.error("A row passes the limit of 8 MiB, or of a million values, at field '%s'.", path);
        }
    }
}
