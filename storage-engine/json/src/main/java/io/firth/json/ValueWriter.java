package io.firth.json;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.google.common.base.Ascii;
import com.google.common.primitives.Ints;
import io.firth.FirthException;
import io.firth.client.Delivery;
import io.firth.spec.JsonText;
import io.firth.spec.Schemaless;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import java.io.IOException;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Writes rows and records as JSON, in the form that {@link JsonRows} reads. */
public record ValueWriter(JsonGenerator out) {
    /** As an object. */
    public void row(TableSpec table, Row row) throws IOException {
        struct(table.visibleColumns(), row, Schemaless.jsonColumn(table));
    }

    public static String toText(TableSpec table, Row row) {
        return toText(writer -> writer.row(table, row));
    }

    /** For a row with some of the columns. */
    public static String toText(TableSpec table, int[] columns, Row row) {
        return toText(writer ->
                writer.struct(table.fields(columns), row, Ints.indexOf(columns, Schemaless.jsonColumn(table))));
    }

    /** A record of a subscription or a tail. */
    public static String toText(Delivery record) {
        return toText(writer -> writer.record(record));
    }

    public static String toText(DataType type, Object value) {
        return toText(writer -> writer.value(type, value));
    }

    private interface Content {
        void writeWith(ValueWriter writer) throws IOException;
    }

    private static String toText(Content content) {
        StringWriter text = new StringWriter();
        try (JsonGenerator generator = JsonText.FACTORY.createGenerator(text)) {
            content.writeWith(new ValueWriter(generator));
        } catch (IOException e) {
            throw FirthException.of(e);
        }
        return text.toString();
    }

    public void record(Delivery record) throws IOException {
        out.writeStartObject();
        out.writeStringField("id", record.id().toString());
        out.writeStringField("change", Ascii.toLowerCase(record.changeType().name()));
        out.writeStringField("commit_time", record.commitTime().toString());
        if (record.attempt() > 0) {
            out.writeNumberField("attempt", record.attempt());
        }
        out.writeFieldName("row");
        row(record.table(), record.row());
        Optional<Row> before = record.before();
        if (before.isPresent()) {
            out.writeFieldName("before");
            row(record.table(), before.get());
        }
        out.writeEndObject();
    }

    private void struct(List<Field> fields, Row row, int jsonField) throws IOException {
        out.writeStartObject();
        for (int i = 0; i < fields.size(); i++) {
            out.writeFieldName(fields.get(i).name());
            if (i == jsonField && row.get(i) instanceof String json) {
                // The server has checked it, so line ends can only be between its tokens.
                out.writeRawValue(json.replace('\n', ' ').replace('\r', ' '));
            } else {
                value(fields.get(i).type(), row.get(i));
            }
        }
        out.writeEndObject();
    }

    private void value(DataType type, @Nullable Object value) throws IOException {
        if (value == null) {
            out.writeNull();
            return;
        }
        switch (type.kind()) {
            case BOOLEAN -> out.writeBoolean((Boolean) value);
            case TINYINT, SMALLINT, INT, BIGINT -> out.writeNumber(((Number) value).longValue());
            case FLOAT -> out.writeNumber((Float) value);
            case DOUBLE -> out.writeNumber((Double) value);
            case VARIANT -> out.writeRawValue(Variants.toJson((Row) value));
            case STRUCT -> struct(type.children(), (Row) value, -1);
            case ARRAY -> list(type.child(0), (List<?>) value);
            case MAP -> map(type.child(0), (Map<?, ?>) value);
            default -> out.writeString(text(value));
        }
    }

    private void list(DataType element, List<?> elements) throws IOException {
        out.writeStartArray();
        for (Object one : elements) {
            value(element, one);
        }
        out.writeEndArray();
    }

    private void map(DataType entry, Map<?, ?> map) throws IOException {
        if (!entry.child(0).children().isEmpty()) {
            list(
                    entry,
                    map.entrySet().stream()
                            .map(pair -> Row.of(pair.getKey(), pair.getValue()))
                            .toList());
            return;
        }
        out.writeStartObject();
        for (Map.Entry<?, ?> pair : map.entrySet()) {
            out.writeFieldName(text(pair.getKey()));
            value(entry.child(1), pair.getValue());
        }
        out.writeEndObject();
    }

    /** As JSON has it in quotes. A decimal is among those, since most readers would round a number. */
    public static String text(Object scalar) {
        if (scalar instanceof byte[] bytes) {
            return Base64.getEncoder().encodeToString(bytes);
        }
        if (scalar instanceof LocalDateTime time) {
            return DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(time);
        }
        return scalar instanceof BigDecimal decimal ? decimal.toPlainString() : scalar.toString();
    }

    /** Copies the value that the parser stands on, and tells the length of each token. */
    static void copy(JsonParser from, JsonGenerator to, LongConsumer chars) throws IOException {
        int depth = 0;
        do {
            JsonToken token = from.currentToken();
            chars.accept(from.getTextLength() + 1L);
            if (token.isNumeric()) {
                to.writeNumber(from.getText());
            } else {
                to.copyCurrentEvent(from);
            }
            depth += token.isStructStart() ? 1 : token.isStructEnd() ? -1 : 0;
        } while (depth > 0 && from.nextToken() != null);
    }
}
