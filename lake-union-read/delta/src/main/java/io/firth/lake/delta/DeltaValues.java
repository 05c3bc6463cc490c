package io.firth.lake.delta;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.DecimalNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.CharMatcher;
import com.google.common.math.LongMath;
import com.google.common.primitives.Bytes;
import com.google.common.primitives.Ints;
import com.google.protobuf.ByteString;
import io.firth.lake.format.Bounds;
import io.firth.lake.format.Layouts;
import io.firth.proto.ColumnBounds;
import io.firth.proto.LakeFile;
import io.firth.proto.Literal;
import io.firth.proto.StoredField;
import io.firth.row.Cells;
import io.firth.row.JavaValues;
import io.firth.row.RowView;
import io.firth.spec.Partitions;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.TemporalAccessor;
import java.util.Locale;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Partition values and statistics, as Delta's log has them. The layout gives their columns' names. */
record DeltaValues(TableSpec table, StoredField layout) {
    private static final DateTimeFormatter WALL_CLOCK =
            DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSSSS", Locale.ROOT);
    private static final DateTimeFormatter MILLIS =
            DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSS", Locale.ROOT);

    /** Some writers take a decimal through a double. */
    private static final int EXACT_DIGITS = 15;

    private String name(int column) {
        return Layouts.child(layout, column).getName();
    }

    private DataType type(int column) {
        return table.schema().column(column).type();
    }

    private boolean isInstant(int column) {
        return type(column).kind() == DataType.Kind.TIMESTAMP
                || Layouts.child(layout, column).getAsInstant();
    }

    private static LocalDateTime clock(long micros) {
        return LocalDateTime.ofEpochSecond(
                Math.floorDiv(micros, 1_000_000), 1000 * Math.floorMod(micros, 1_000_000), ZoneOffset.UTC);
    }

    /** A time without a zone counts as UTC. */
    private static long micros(String text) {
        TemporalAccessor time = DateTimeFormatter.ISO_DATE_TIME.parseBest(
                text.replace(' ', 'T'), OffsetDateTime::from, LocalDateTime::from);
        Instant instant = time instanceof OffsetDateTime zoned
                ? zoned.toInstant()
                : ((LocalDateTime) time).toInstant(ZoneOffset.UTC);
        return instant.getEpochSecond() * 1_000_000 + instant.getNano() / 1000;
    }

    ObjectNode partition(ByteString key) {
        RowView values = Partitions.values(table, key);
        ObjectNode json = Json.object();
        for (int i = 0; i < values.size(); i++) {
            int column = table.partitionColumns()[i];
            if (values.isNull(i)) {
                json.putNull(name(column));
            } else if (isInstant(column)) {
                // With its zone, or a reader would take it to be in the session's.
                json.put(
                        name(column),
                        clock(values.getLong(i)).toInstant(ZoneOffset.UTC).toString());
            } else {
                Object value = JavaValues.get(type(column), values, i);
                json.put(
                        name(column),
                        value instanceof LocalDateTime time ? WALL_CLOCK.format(time) : String.valueOf(value));
            }
        }
        return json;
    }

    /** An empty value is null, but in the files that the first release wrote. */
    ByteString partitionKey(JsonNode partition, boolean own) {
        Cells values = new Cells(table.partitionColumns().length);
        for (int i = 0; i < values.size(); i++) {
            int column = table.partitionColumns()[i];
            String text = partition.path(name(column)).textValue();
            if (text != null && (own || !text.isEmpty())) {
                values.set(i, type(column), parse(type(column), text));
            }
        }
        return Partitions.key(table, values);
    }

    private static Literal parse(DataType type, String text) {
        return switch (type.kind()) {
            case STRING -> Bounds.bytes(text.getBytes(UTF_8));
            case BOOLEAN -> Bounds.number(Boolean.parseBoolean(text) ? 1 : 0);
            case DATE -> Bounds.number(LocalDate.parse(text).toEpochDay());
            case TIMESTAMP, TIMESTAMP_NTZ -> Bounds.number(micros(text));
            case FLOAT -> Bounds.number(Float.floatToRawIntBits(Float.parseFloat(text)));
            case DOUBLE -> Bounds.number(Double.doubleToRawLongBits(Double.parseDouble(text)));
            case DECIMAL ->
                Bounds.decimal(
                        type,
                        new BigDecimal(text)
                                .setScale(type.scale(), RoundingMode.UNNECESSARY)
                                .unscaledValue());
            default -> Bounds.number(Long.parseLong(text));
        };
    }

    String statistics(LakeFile file) {
        ObjectNode json = Json.object().put("numRecords", file.getRows());
        ObjectNode least = json.putObject("minValues");
        ObjectNode greatest = json.putObject("maxValues");
        ObjectNode nulls = json.putObject("nullCount");
        new TreeMap<>(file.getBoundsMap()).forEach((column, bounds) -> {
            if (!Ints.contains(table.partitionColumns(), column)) {
                nulls.put(name(column), bounds.getNulls());
                Optional<JsonNode> min = Bounds.isKnown(bounds) ? bound(column, bounds.getMin(), 0) : Optional.empty();
                Optional<JsonNode> max =
                        Bounds.isKnown(bounds) ? bound(column, bounds.getMax(), 999) : Optional.empty();
                if (min.isPresent() && max.isPresent()) {
                    least.set(name(column), min.get());
                    greatest.set(name(column), max.get());
                }
            }
        });
        return Json.text(json);
    }

    /** Empty for a value that JSON, or some reader of it, cannot take. Times have milliseconds, and are rounded after adding {@code micros}. */
    private Optional<JsonNode> bound(int column, Literal bound, int micros) {
        DataType type = type(column);
        Object value = JavaValues.get(type, Bounds.row(type, bound), 0);
        JsonNodeFactory nodes = JsonNodeFactory.instance;
        return switch (type.kind()) {
            case TINYINT, SMALLINT, INT, BIGINT -> Optional.of(nodes.numberNode(bound.getNumber()));
            // A float with all its digits, for the readers that compare it as a double.
            case FLOAT, DOUBLE ->
                Optional.of(((Number) requireNonNull(value)).doubleValue())
                        .filter(Double::isFinite)
                        .map(nodes::numberNode);
            case DECIMAL -> Optional.of(new DecimalNode((BigDecimal) requireNonNull(value)));
            case STRING -> Optional.of(nodes.textNode((String) value));
            case DATE ->
                Optional.of(LocalDate.ofEpochDay(bound.getNumber()))
                        .filter(day -> hasFourDigits(day.getYear()))
                        .map(day -> nodes.textNode(day.toString()));
            case TIMESTAMP, TIMESTAMP_NTZ ->
                Optional.of(clock(LongMath.saturatedAdd(bound.getNumber(), micros)))
                        .filter(time -> hasFourDigits(time.getYear()))
                        .map(time -> nodes.textNode(MILLIS.format(time) + (isInstant(column) ? "Z" : "")));
            default -> Optional.empty();
        };
    }

    private static boolean hasFourDigits(int year) {
        return year >= 1 && year <= 9999;
    }

    /** As far as they can be trusted. Other writers may leave NaN out of a column's bounds, and cut its strings and times short. */
    ColumnBounds bounds(JsonNode statistics, int column, boolean own) {
        DataType type = type(column);
        ColumnBounds.Builder bounds = ColumnBounds.newBuilder();
        JsonNode nulls = statistics.path("nullCount").path(name(column));
        if (nulls.isIntegralNumber()) {
            bounds.setNulls(nulls.asLong());
        }
        JsonNode min = statistics.path("minValues").path(name(column));
        JsonNode max = statistics.path("maxValues").path(name(column));
        boolean doubtful = type.kind() == DataType.Kind.BINARY
                || (!own && (Bounds.isFloating(type) || type.precision() > EXACT_DIGITS));
        if (doubtful || !Stream.of(min, max).allMatch(value -> value.isValueNode() && !value.isNull())) {
            return bounds.build();
        }
        try {
            Literal least = parse(type, min.asText());
            Literal greatest = parse(type, max.asText());
            return bounds.setMin(least)
                    .setMax(own ? greatest : widened(type, greatest))
                    .build();
        } catch (DateTimeException | IllegalArgumentException | ArithmeticException unusual) {
            return bounds.build();
        }
    }

    private static Literal widened(DataType type, Literal max) {
        return switch (type.kind()) {
            case TIMESTAMP, TIMESTAMP_NTZ -> Bounds.number(max.getNumber() + 1000);
            // Without what a writer may have put after the cut, and with a byte above all of UTF-8's.
            case STRING ->
                Bounds.bytes(Bytes.concat(
                        CharMatcher.inRange('\u007f', '\uffff')
                                .trimTrailingFrom(max.getBytes().toStringUtf8())
                                .getBytes(UTF_8),
                        new byte[] {(byte) 0xFF}));
            default -> max;
        };
    }
}
