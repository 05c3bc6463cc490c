package io.firth.lake.iceberg;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Strings;
import com.google.common.collect.ImmutableBiMap;
import io.firth.lake.format.Bounds;
import io.firth.lake.format.ExistingLake;
import io.firth.lake.format.Layouts;
import io.firth.proto.Literal;
import io.firth.row.JavaValues;
import io.firth.row.RowView;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.ByteBuffers;

/** Firth's types as Iceberg's, and back. Iceberg has no integers narrower than INT, and a variant is a struct before format version 3. */
final class IcebergTypes {
    static final int VERSION_WITH_VARIANT = 3;

    private static final ImmutableBiMap<DataType.Kind, Type> PLAIN = ImmutableBiMap.<DataType.Kind, Type>builder()
            .put(DataType.Kind.BOOLEAN, Types.BooleanType.get())
            .put(DataType.Kind.INT, Types.IntegerType.get())
            .put(DataType.Kind.BIGINT, Types.LongType.get())
            .put(DataType.Kind.FLOAT, Types.FloatType.get())
            .put(DataType.Kind.DOUBLE, Types.DoubleType.get())
            .put(DataType.Kind.STRING, Types.StringType.get())
            .put(DataType.Kind.BINARY, Types.BinaryType.get())
            .put(DataType.Kind.DATE, Types.DateType.get())
            .put(DataType.Kind.TIMESTAMP, Types.TimestampType.withZone())
            .put(DataType.Kind.TIMESTAMP_NTZ, Types.TimestampType.withoutZone())
            .buildOrThrow();

    private IcebergTypes() {}

    /** Iceberg gives them ids of its own when it takes them. */
    static List<Types.NestedField> fields(List<Field> fields, int formatVersion) {
        return fields(fields, formatVersion, new AtomicInteger(1));
    }

    static List<Types.NestedField> fields(List<Field> fields, int version, AtomicInteger ids) {
        return fields.stream()
                .map(field -> Types.NestedField.builder()
                        .withId(ids.getAndIncrement())
                        .withName(field.name())
                        .ofType(type(field.type(), version, ids))
                        .isOptional(field.nullable())
                        .withDoc(Strings.emptyToNull(field.comment()))
                        .build())
                .toList();
    }

    static Type type(DataType type, int version, AtomicInteger ids) {
        return switch (type.kind()) {
            case TINYINT, SMALLINT -> Types.IntegerType.get();
            case DECIMAL -> Types.DecimalType.of(type.precision(), type.scale());
            case ARRAY -> Types.ListType.ofOptional(ids.getAndIncrement(), type(type.child(0), version, ids));
            case MAP ->
                Types.MapType.ofOptional(
                        ids.getAndIncrement(),
                        ids.getAndIncrement(),
                        type(type.child(0).child(0), version, ids),
                        type(type.child(0).child(1), version, ids));
            case STRUCT, VARIANT ->
                type.kind() == DataType.Kind.VARIANT && version >= VERSION_WITH_VARIANT
                        ? Types.VariantType.get()
                        : Types.StructType.of(fields(type.children(), version, ids));
            default -> requireNonNull(PLAIN.get(type.kind()));
        };
    }

    /** Whether a field of the lake is one of the table's, whatever its ids and its comment. */
    static boolean matches(Types.NestedField stored, Field field) {
        if (!stored.name().equals(field.name())) {
            return false;
        }
        if (stored.type().isVariantType()) {
            return field.type().kind() == DataType.Kind.VARIANT;
        }
        Type wanted = type(field.type(), 2, new AtomicInteger());
        if (!stored.type().isNestedType()) {
            return stored.type().equals(wanted);
        }
        List<Types.NestedField> found = stored.type().asNestedType().fields();
        List<Field> parts = Layouts.partsOf(field.type());
        return stored.type().typeId() == wanted.typeId()
                && found.size() == parts.size()
                && IntStream.range(0, parts.size()).allMatch(i -> matches(found.get(i), parts.get(i)));
    }

    /** A column of another tool's table. What is nested in it may be null. */
    static Field column(Types.NestedField stored, String location) {
        return new Field(
                stored.name(),
                toFirth(stored, stored.name(), location),
                stored.isOptional(),
                Strings.nullToEmpty(stored.doc()));
    }

    private static DataType toFirth(Types.NestedField field, String column, String location) {
        if (field.initialDefaultLiteral() != null || field.writeDefaultLiteral() != null) {
            throw ExistingLake.refusal(
                    location, "its column '%s' has a default, which Firth would not apply".formatted(column));
        }
        Type type = field.type();
        List<Field> parts = !type.isNestedType()
                ? List.of()
                : type.asNestedType().fields().stream()
                        .map(part -> Field.of(part.name(), toFirth(part, column, location)))
                        .toList();
        return switch (type.typeId()) {
            case DECIMAL ->
                DataType.decimal(((Types.DecimalType) type).precision(), ((Types.DecimalType) type).scale());
            case LIST -> DataType.array(parts.get(0).type());
            case MAP -> DataType.map(parts.get(0).type(), parts.get(1).type());
            case STRUCT -> DataType.struct(parts.toArray(Field[]::new));
            case VARIANT -> DataType.VARIANT;
            default ->
                new DataType(
                        Optional.ofNullable(PLAIN.inverse().get(type))
                                .orElseThrow(() -> ExistingLake.unknownType(location, column, type)),
                        0,
                        0,
                        "",
                        List.of());
        };
    }

    /** As Iceberg has a partition's value or a bound. */
    static Object value(DataType type, RowView row, int index) {
        return switch (type.kind()) {
            case TINYINT, SMALLINT, INT, DATE -> (int) row.getLong(index);
            case TIMESTAMP, TIMESTAMP_NTZ -> row.getLong(index);
            case BINARY -> ByteBuffer.wrap(row.getBytes(index).copy());
            default -> requireNonNull(JavaValues.get(type, row, index));
        };
    }

    /** The reverse of {@link #value}. A column that was widened has values of its narrower type too. */
    static Literal literal(DataType type, Object value) {
        return switch (type.kind()) {
            case BOOLEAN -> Bounds.number((Boolean) value ? 1 : 0);
            case FLOAT -> Bounds.number(Float.floatToRawIntBits((Float) value));
            case DOUBLE -> Bounds.number(Double.doubleToRawLongBits(((Number) value).doubleValue()));
            case DECIMAL -> Bounds.decimal(type, ((BigDecimal) value).unscaledValue());
            case STRING -> Bounds.bytes(value.toString().getBytes(UTF_8));
            case BINARY -> Bounds.bytes(ByteBuffers.toByteArray((ByteBuffer) value));
            default -> Bounds.number(((Number) value).longValue());
        };
    }
}
