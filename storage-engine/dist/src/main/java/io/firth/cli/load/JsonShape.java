package io.firth.cli.load;

import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import io.firth.gateway.csv.NumberSurvey;
import io.firth.spec.StartPoint;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.io.IOException;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** The type that holds all the values that one place in some JSON documents has had. Not thread-safe. */
final class JsonShape {
    private static final int MAX_FIELDS = 10_000;

    private enum Seen {
        FLAG,
        NUMBER,
        TEXT,
        DATE,
        INSTANT,
        LOCAL_TIME,
        LIST,
        OBJECT
    }

    private final Set<Seen> seen = EnumSet.noneOf(Seen.class);
    /** By the name in lower case, since names match in any. */
    private final Map<String, Map.Entry<String, JsonShape>> fields = new LinkedHashMap<>();
    /** Of the whole document. */
    private final AtomicInteger allFields;

    private @Nullable JsonShape element;
    private final NumberSurvey numbers = new NumberSurvey();

    JsonShape() {
        this(new AtomicInteger());
    }

    private JsonShape(AtomicInteger allFields) {
        this.allFields = allFields;
    }
    /** The parser stands on the value's first token, and is left on its last. */
    void add(JsonParser parser) throws IOException {
        switch (parser.currentToken()) {
            case START_OBJECT -> {
                seen.add(Seen.OBJECT);
                while (parser.nextToken() == JsonToken.FIELD_NAME) {
                    JsonShape field = field(parser.currentName());
                    parser.nextToken();
                    field.add(parser);
                }
            }
            case START_ARRAY -> {
                seen.add(Seen.LIST);
                element = element != null ? element : new JsonShape(allFields);
                while (parser.nextToken() != JsonToken.END_ARRAY) {
                    element.add(parser);
                }
            }
            case VALUE_TRUE, VALUE_FALSE -> seen.add(Seen.FLAG);
            case VALUE_NUMBER_INT, VALUE_NUMBER_FLOAT -> {
                seen.add(Seen.NUMBER);
                numbers.add(parser.getText());
            }
            case VALUE_STRING -> seen.add(seen.contains(Seen.TEXT) ? Seen.TEXT : kindOf(parser.getText()));
            default -> {}
        }
    }

    private JsonShape field(String name) {
        return fields.computeIfAbsent(name.toLowerCase(Locale.ROOT), first -> {
                    if (allFields.incrementAndGet() > MAX_FIELDS) {
                        throw LIMIT_EXCEEDED.error(
                                "The objects have more than %,d different fields. Create the table first, with a MAP or a VARIANT for them.",
                                MAX_FIELDS);
                    }
                    return Map.entry(name, new JsonShape(allFields));
                })
                .getValue();
    }

    private static Seen kindOf(String text) {
        if (!text.matches("\\d{4}-\\d\\d-\\d\\d.*")) {
            return Seen.TEXT;
        }
        try {
            if (text.length() == 10) {
                LocalDate unused = LocalDate.parse(text);
                return Seen.DATE;
            }
            if (text.matches(".{11}[\\d:.]+")) {
                LocalDateTime unused = LocalDateTime.parse(text.replace(' ', 'T'));
                return Seen.LOCAL_TIME;
            }
            Instant unused = StartPoint.instant(text);
            return Seen.INSTANT;
        } catch (DateTimeException e) {
            return Seen.TEXT;
        }
    }

    List<Field> fields() {
        return fields.values().stream()
                .map(field -> Field.of(field.getKey(), field.getValue().type()))
                .toList();
    }
    /** Values of several kinds make a VARIANT. */
    private DataType type() {
        if (seen.size() != 1) {
            return EnumSet.of(Seen.TEXT, Seen.DATE, Seen.INSTANT, Seen.LOCAL_TIME)
                            .containsAll(seen)
                    ? DataType.STRING
                    : DataType.VARIANT;
        }
        return switch (seen.iterator().next()) {
            case FLAG -> DataType.BOOLEAN;
            case TEXT -> DataType.STRING;
            case DATE -> DataType.DATE;
            case INSTANT -> DataType.TIMESTAMP;
            case LOCAL_TIME -> DataType.TIMESTAMP_NTZ;
            case NUMBER ->
                numbers.fitLongs()
                        ? DataType.BIGINT
                        : numbers.fitDoubles()
                                ? DataType.DOUBLE
                                : numbers.decimal().orElse(DataType.DOUBLE);
            case LIST -> DataType.array(requireNonNull(element).type());
            case OBJECT -> fields.isEmpty() ? DataType.VARIANT : DataType.struct(fields().toArray(Field[]::new));
        };
    }
}
