package io.firth.kafka.record;

import static com.google.common.base.Preconditions.checkArgument;
import static io.firth.ErrorCode.INVALID_ROW;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonGenerator;
import com.google.common.base.Utf8;
import io.firth.FirthException;
import io.firth.batch.Limits;
import io.firth.spec.JsonText;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.Base64;
import org.apache.avro.LogicalTypes;
import org.apache.avro.Schema;
import org.apache.avro.io.Decoder;
import org.apache.avro.io.DecoderFactory;

/**
 * Writes an Avro value in a schema registry's wire format as the JSON that tables take. Avro's own readers would
 * allocate whatever a length claims. Not thread-safe.
 */
final class AvroJson {
    private static final int HEADER_BYTES = 5;
    private static final int MAX_DEPTH = 64;

    /** An element may take no bytes at all. */
    private static final int MAX_VALUES = 2_000_000;

    private static final int MAX_CHARS = 2 * Limits.MAX_ROW_BYTES;
    private static final int MAX_DECIMAL_BYTES = 64;

    private final ByteArrayInputStream bytes;
    private final Decoder in;
    private final StringWriter text = new StringWriter();
    private final JsonGenerator out;
    private int values;

    private AvroJson(byte[] record) throws IOException {
        bytes = new ByteArrayInputStream(record, HEADER_BYTES, record.length - HEADER_BYTES);
        in = DecoderFactory.get().directBinaryDecoder(bytes, null);
        out = JsonText.FACTORY.createGenerator(text);
    }

    /** No JSON begins with a zero. */
    static boolean isOne(byte[] record) {
        return record.length >= HEADER_BYTES && record[0] == 0;
    }

    static String of(byte[] record, SchemaRegistry registry) {
        int id = ByteBuffer.wrap(record).getInt(1);
        Schema schema = registry.get(id);
        try {
            return new AvroJson(record).whole(schema);
        } catch (FirthException e) {
            throw e;
        } catch (IOException | RuntimeException e) {
            throw INVALID_ROW.causedBy(e, "It is not Avro of the schema %d.", id);
        }
    }

    private String whole(Schema schema) throws IOException {
        value(schema, 0);
        checkArgument(bytes.available() == 0);
        out.close();
        return text.toString();
    }

    private void value(Schema schema, int depth) throws IOException {
        if (depth > MAX_DEPTH || ++values > MAX_VALUES || text.getBuffer().length() > MAX_CHARS) {
            throw INVALID_ROW.error("Its Avro value is too large, or nested too deeply.");
        }
        switch (schema.getType()) {
            case NULL -> out.writeNull();
            case BOOLEAN -> out.writeBoolean(in.readBoolean());
            case INT -> number(schema, in.readInt());
            case LONG -> number(schema, in.readLong());
            case FLOAT -> out.writeNumber(in.readFloat());
            case DOUBLE -> out.writeNumber(in.readDouble());
            case STRING -> out.writeString(string());
            case BYTES -> binary(schema, take(in.readLong()));
            case FIXED -> binary(schema, take(schema.getFixedSize()));
            case ENUM -> out.writeString(schema.getEnumSymbols().get(in.readEnum()));
            case UNION -> value(schema.getTypes().get(in.readIndex()), depth);
            case RECORD -> {
                out.writeStartObject();
                for (Schema.Field field : schema.getFields()) {
                    out.writeFieldName(field.name());
                    value(field.schema(), depth + 1);
                }
                out.writeEndObject();
            }
            case ARRAY -> {
                out.writeStartArray();
                for (long left = in.readArrayStart(); left > 0; left = left > 1 ? left - 1 : in.arrayNext()) {
                    value(schema.getElementType(), depth + 1);
                }
                out.writeEndArray();
            }
            case MAP -> {
                out.writeStartObject();
                for (long left = in.readMapStart(); left > 0; left = left > 1 ? left - 1 : in.mapNext()) {
                    out.writeFieldName(string());
                    value(schema.getValueType(), depth + 1);
                }
                out.writeEndObject();
            }
        }
    }

    private byte[] take(long length) throws IOException {
        checkArgument(length >= 0 && length <= bytes.available());
        return bytes.readNBytes((int) length);
    }

    private String string() throws IOException {
        byte[] utf8 = take(in.readLong());
        checkArgument(Utf8.isWellFormed(utf8));
        return new String(utf8, UTF_8);
    }

    private void binary(Schema schema, byte[] value) throws IOException {
        if (schema.getLogicalType() instanceof LogicalTypes.Decimal decimal) {
            checkArgument(value.length <= MAX_DECIMAL_BYTES);
            out.writeString(new BigDecimal(new BigInteger(value), decimal.getScale()).toString());
        } else {
            out.writeString(Base64.getEncoder().encodeToString(value));
        }
    }

    private void number(Schema schema, long value) throws IOException {
        String type =
                schema.getLogicalType() == null ? "" : schema.getLogicalType().getName();
        ChronoUnit unit = type.endsWith("millis")
                ? ChronoUnit.MILLIS
                : type.endsWith("micros") ? ChronoUnit.MICROS : ChronoUnit.NANOS;
        if (type.equals("date")) {
            out.writeString(LocalDate.ofEpochDay(value).toString());
        } else if (type.startsWith("timestamp-")) {
            out.writeString(Instant.EPOCH.plus(value, unit).toString());
        } else if (type.startsWith("local-timestamp-")) {
            out.writeString(DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(
                    Instant.EPOCH.plus(value, unit).atOffset(ZoneOffset.UTC)));
        } else {
            out.writeNumber(value);
        }
    }
}
