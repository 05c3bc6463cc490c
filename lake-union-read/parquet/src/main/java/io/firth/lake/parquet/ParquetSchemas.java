package io.firth.lake.parquet;

import io.firth.lake.format.Layouts;
import io.firth.proto.StoredField;
import io.firth.row.Shape;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.math.BigInteger;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.parquet.schema.GroupType;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.parquet.schema.Type;
import org.apache.parquet.schema.Types;
import org.jspecify.annotations.Nullable;

/** Firth's types as Parquet's. A variant is a group of its two byte strings. */
public final class ParquetSchemas {
    private ParquetSchemas() {}

    public static MessageType of(List<Field> columns, StoredField layout) {
        return new MessageType("table", fields(columns, layout));
    }

    private static List<Type> fields(List<Field> fields, StoredField parent) {
        return IntStream.range(0, fields.size())
                .mapToObj(i -> {
                    StoredField stored = parent.getChildren(i);
                    Type type = type(fields.get(i), stored);
                    return stored.hasId() ? type.withId(stored.getId()) : type;
                })
                .toList();
    }

    private static Type type(Field field, StoredField stored) {
        DataType type = field.type();
        String name = stored.getName();
        Type.Repetition repetition = field.nullable() ? Type.Repetition.OPTIONAL : Type.Repetition.REQUIRED;
        if (Shape.of(type) == Shape.STRUCT) {
            return new GroupType(repetition, name, fields(type.children(), stored));
        }
        if (Shape.of(type) == Shape.LIST) {
            boolean map = type.kind() == DataType.Kind.MAP;
            GroupType repeated = new GroupType(
                    Type.Repetition.REPEATED, map ? "key_value" : "list", fields(Layouts.partsOf(type), stored));
            return Types.buildGroup(repetition)
                    .as(map ? LogicalTypeAnnotation.mapType() : LogicalTypeAnnotation.listType())
                    .addField(repeated)
                    .named(name);
        }
        return Types.primitive(physical(type), repetition)
                .length(Shape.of(type) == Shape.BYTES && type.precision() > 0 ? decimalBytes(type) : 0)
                .as(logical(type, stored))
                .named(name);
    }

    /** The fewest that hold the precision, as Iceberg requires. */
    static int decimalBytes(DataType type) {
        return BigInteger.TEN.pow(type.precision()).bitLength() / 8 + 1;
    }

    static PrimitiveTypeName physical(DataType type) {
        return switch (type.kind()) {
            case BOOLEAN -> PrimitiveTypeName.BOOLEAN;
            case TINYINT, SMALLINT, INT, DATE -> PrimitiveTypeName.INT32;
            case FLOAT -> PrimitiveTypeName.FLOAT;
            case DOUBLE -> PrimitiveTypeName.DOUBLE;
            case STRING, BINARY -> PrimitiveTypeName.BINARY;
            case DECIMAL ->
                type.precision() <= 9
                        ? PrimitiveTypeName.INT32
                        : Shape.of(type) == Shape.NUMBER
                                ? PrimitiveTypeName.INT64
                                : PrimitiveTypeName.FIXED_LEN_BYTE_ARRAY;
            default -> PrimitiveTypeName.INT64;
        };
    }

    private static @Nullable LogicalTypeAnnotation logical(DataType type, StoredField stored) {
        return switch (type.kind()) {
            case TINYINT, SMALLINT -> LogicalTypeAnnotation.intType(8 * Shape.width(type), true);
            case STRING -> LogicalTypeAnnotation.stringType();
            case DATE -> LogicalTypeAnnotation.dateType();
            case DECIMAL -> LogicalTypeAnnotation.decimalType(type.scale(), type.precision());
            case TIMESTAMP, TIMESTAMP_NTZ ->
                LogicalTypeAnnotation.timestampType(
                        type.kind() == DataType.Kind.TIMESTAMP || stored.getAsInstant(),
                        LogicalTypeAnnotation.TimeUnit.MICROS);
            default -> null;
        };
    }
}
