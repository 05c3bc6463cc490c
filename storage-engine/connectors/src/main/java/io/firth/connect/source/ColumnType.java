package io.firth.connect.source;

import static com.google.common.base.Preconditions.checkArgument;
import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.base.CharMatcher;
import com.google.common.base.Strings;
import com.google.protobuf.ByteString;
import io.debezium.connector.postgresql.PostgisGeometry;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.jspecify.annotations.Nullable;

/**
 * The type that a column of the engine's records gets, and how its values are converted.
 *
 * @param converter fails with any runtime exception on a value that it cannot keep whole
 */
record ColumnType(DataType type, UnaryOperator<Object> converter) {
    /** What a converter inside the engine gives for a value that has to be refused, once its row is known. */
    static final String UNFIT = UUID.randomUUID().toString();

    private static final String TEXT_OF = "firth.";
    private static final String DECLARED = "__debezium.source.column.";
    static final int MAX_DIGITS = 38;
    private static final long MICROS_PER_SECOND = 1_000_000;

    /** For values of a kind that come as text. */
    static SchemaBuilder textOf(DataType.Kind kind) {
        return SchemaBuilder.string().optional().name(TEXT_OF + kind);
    }

    /** For PostGIS's extended well-known binary, in hexadecimal. */
    static SchemaBuilder geometryText() {
        return textOf(DataType.Kind.STRUCT);
    }

    @Nullable
    Object convert(@Nullable Object value) {
        checkArgument(!UNFIT.equals(value), "it has several dimensions, or does not start at 1");
        return value == null ? null : converter.apply(value);
    }

    static ColumnType of(Schema schema) {
        return of(schema, Objects.requireNonNullElse(schema.parameters(), Map.of()));
    }

    private static ColumnType of(Schema schema, Map<String, String> column) {
        String name = Strings.nullToEmpty(schema.name());
        String declared = column.getOrDefault(DECLARED + "type", "");
        int scale = Integer.parseInt(column.getOrDefault(DECLARED + "scale", "0"));
        if (name.startsWith(TEXT_OF)) {
            return fromText(DataType.Kind.valueOf(name.substring(TEXT_OF.length())), column);
        }
        if (schema.type() == Schema.Type.STRING && declared.matches("(NUMERIC|DECIMAL|DEC|FIXED)\\b.*")) {
            return fromText(DataType.Kind.DECIMAL, column);
        }
        // SQL Server's times can have a seventh digit, and an offset that is part of the value.
        if (declared.equals("DATETIMEOFFSET") || (declared.equals("DATETIME2") && scale > 6)) {
            return new ColumnType(DataType.STRING, value -> declared.equals("DATETIME2") ? unzoned(value) : value);
        }
        return switch (name.substring(name.lastIndexOf('.') + 1)) {
            case "Decimal" -> asIs(DataType.decimal(20, 0));
            case "Date" -> new ColumnType(DataType.DATE, days -> checked(LocalDate.ofEpochDay((Integer) days)));
            case "Timestamp" ->
                new ColumnType(DataType.TIMESTAMP_NTZ, millis -> local(Instant.ofEpochMilli((Long) millis)));
            case "MicroTimestamp" ->
                new ColumnType(
                        DataType.TIMESTAMP_NTZ, micros -> local(Instant.EPOCH.plus((Long) micros, ChronoUnit.MICROS)));
            case "MicroTime" -> new ColumnType(DataType.STRING, micros -> clock((Long) micros));
            // Out of MySQL's log, a label's commas come escaped.
            case "Enum" ->
                parsed(DataType.STRING, label -> declared.equals("ENUM") ? label.replace("\\,", ",") : label);
            case "ZonedTimestamp" -> fromText(DataType.Kind.TIMESTAMP, column);
            case "IsoDate" -> new ColumnType(DataType.DATE, text -> checked(LocalDate.parse(unzoned(text))));
            case "IsoTimestamp" -> new ColumnType(DataType.TIMESTAMP_NTZ, text -> local(Instant.parse((String) text)));
            case "IsoTime" -> new ColumnType(DataType.STRING, ColumnType::unzoned);
            default -> declared.matches("(SMALL)?MONEY") ? decimal(21, 4) : plain(schema, column);
        };
    }

    private static ColumnType plain(Schema schema, Map<String, String> column) {
        return switch (schema.type()) {
            case BOOLEAN -> asIs(DataType.BOOLEAN);
            case INT8, INT16 -> asIs(DataType.SMALLINT);
            case INT32 -> asIs(DataType.INT);
            case INT64 -> asIs(DataType.BIGINT);
            case FLOAT32 -> asIs(DataType.FLOAT);
            case FLOAT64 -> asIs(DataType.DOUBLE);
            case STRING -> asIs(DataType.STRING);
            case BYTES -> new ColumnType(DataType.BINARY, ColumnType::bytes);
            case ARRAY -> {
                ColumnType element = of(schema.valueSchema(), column);
                yield new ColumnType(
                        DataType.array(element.type),
                        list -> ((List<?>) list).stream().map(element::convert).toList());
            }
            case MAP ->
                throw UNSUPPORTED.error(
                        "The column '%s' is a map, which cannot be mirrored.", column.get(DECLARED + "name"));
            case STRUCT -> struct(schema);
        };
    }

    private static ColumnType struct(Schema schema) {
        List<ColumnType> parts =
                schema.fields().stream().map(field -> of(field.schema())).toList();
        Field[] fields = schema.fields().stream()
                .map(field -> Field.of(field.name(), parts.get(field.index()).type))
                .toArray(Field[]::new);
        return new ColumnType(
                DataType.struct(fields),
                struct -> Row.of(schema.fields().stream()
                        .map(field ->
                                parts.get(field.index()).convert(((Struct) struct).getWithoutDefault(field.name())))
                        .toArray()));
    }

    private static ColumnType asIs(DataType type) {
        return new ColumnType(type, value -> value);
    }

    private static ColumnType parsed(DataType type, Function<String, Object> parser) {
        return new ColumnType(type, text -> parser.apply((String) text));
    }

    private static ColumnType fromText(DataType.Kind kind, Map<String, String> column) {
        return switch (kind) {
            case BOOLEAN -> parsed(DataType.BOOLEAN, text -> text.startsWith("t"));
            case SMALLINT -> parsed(DataType.SMALLINT, Short::valueOf);
            case INT -> parsed(DataType.INT, Integer::valueOf);
            case BIGINT -> parsed(DataType.BIGINT, Long::valueOf);
            case FLOAT -> parsed(DataType.FLOAT, Float::valueOf);
            case DOUBLE -> parsed(DataType.DOUBLE, Double::valueOf);
            case DECIMAL ->
                decimal(
                        Integer.parseInt(column.getOrDefault(DECLARED + "length", "0")),
                        Integer.parseInt(column.getOrDefault(DECLARED + "scale", "0")));
            case BINARY -> parsed(DataType.BINARY, text -> HexFormat.of().parseHex(text.replace("\\x", "")));
            case DATE -> parsed(DataType.DATE, text -> checked(LocalDate.parse(text)));
            case TIMESTAMP_NTZ ->
                parsed(
                        DataType.TIMESTAMP_NTZ,
                        text -> local(
                                LocalDateTime.parse(text.replace(' ', 'T')).toInstant(ZoneOffset.UTC)));
            case TIMESTAMP ->
                parsed(
                        DataType.TIMESTAMP,
                        text -> local(OffsetDateTime.parse(text.replace(' ', 'T'))
                                        .toInstant())
                                .toInstant(ZoneOffset.UTC));
            case STRUCT ->
                parsed(DataType.struct(Field.of("wkb", DataType.BINARY), Field.of("srid", DataType.INT)), text -> {
                    PostgisGeometry geometry = PostgisGeometry.fromHexEwkb(text);
                    return Row.of(geometry.getWkb(), geometry.getSrid());
                });
            default -> asIs(DataType.STRING);
        };
    }

    private static ColumnType decimal(int precision, int scale) {
        boolean fits = precision >= 1 && precision <= MAX_DIGITS && scale >= 0 && scale <= precision;
        return fits ? parsed(DataType.decimal(precision, scale), BigDecimal::new) : asIs(DataType.STRING);
    }

    /** Infinities come as dates that are far out. */
    private static LocalDate checked(LocalDate date) {
        checkArgument(date.getYear() >= 1 && date.getYear() <= 9999, "it is not in the years 1 to 9999");
        return date;
    }

    private static LocalDateTime local(Instant instant) {
        LocalDateTime time = LocalDateTime.ofInstant(instant, ZoneOffset.UTC);
        return checked(time.toLocalDate()).atTime(time.toLocalTime());
    }

    private static String unzoned(Object text) {
        return CharMatcher.is('Z').trimTrailingFrom((String) text);
    }

    /** MySQL's times can be negative, and longer than a day. */
    private static String clock(long micros) {
        long seconds = Math.abs(micros) / MICROS_PER_SECOND;
        return String.format(
                        Locale.ROOT,
                        "%s%02d:%02d:%02d.%06d",
                        micros < 0 ? "-" : "",
                        seconds / 3600,
                        seconds / 60 % 60,
                        seconds % 60,
                        Math.abs(micros) % MICROS_PER_SECOND)
                .replace(".000000", "");
    }

    static byte[] bytes(Object value) {
        return value instanceof ByteBuffer buffer
                ? ByteString.copyFrom(buffer.duplicate()).toByteArray()
                : (byte[]) value;
    }
}
