package io.firth.client.arrow;

import io.firth.row.Shape;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.List;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.FieldType;

/** Firth's types as Arrow's. */
public final class ArrowTypes {
    private ArrowTypes() {}

    public static org.apache.arrow.vector.types.pojo.Schema schema(List<Field> fields) {
        return new org.apache.arrow.vector.types.pojo.Schema(fields(fields));
    }

    private static List<org.apache.arrow.vector.types.pojo.Field> fields(List<Field> fields) {
        return fields.stream()
                .map(field -> new org.apache.arrow.vector.types.pojo.Field(
                        field.name(),
                        new FieldType(field.nullable(), type(field.type()), null),
                        fields(field.type().children())))
                .toList();
    }

    static ArrowType type(DataType type) {
        return switch (type.kind()) {
            case BOOLEAN -> ArrowType.Bool.INSTANCE;
            case TINYINT, SMALLINT, INT, BIGINT -> new ArrowType.Int(8 * Shape.width(type), true);
            case FLOAT -> new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE);
            case DOUBLE -> new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE);
            case DECIMAL -> new ArrowType.Decimal(type.precision(), type.scale(), 128);
            case STRING -> ArrowType.Utf8.INSTANCE;
            case BINARY -> ArrowType.Binary.INSTANCE;
            case DATE -> new ArrowType.Date(DateUnit.DAY);
            case TIMESTAMP -> new ArrowType.Timestamp(TimeUnit.MICROSECOND, "UTC");
            case TIMESTAMP_NTZ -> new ArrowType.Timestamp(TimeUnit.MICROSECOND, null);
            case ARRAY -> ArrowType.List.INSTANCE;
            case MAP -> new ArrowType.Map(false);
            case STRUCT, VARIANT -> ArrowType.Struct.INSTANCE;
        };
    }

    /**
     * Whether a vector of the given type holds the same values. A time zone, sorted map keys, wide offsets and a fixed
     * list size make no difference to them.
     */
    static boolean fits(ArrowType given, DataType type) {
        if (given instanceof ArrowType.Timestamp time && time.getTimezone() != null) {
            return new ArrowType.Timestamp(time.getUnit(), "UTC").equals(type(type));
        }
        if (given instanceof ArrowType.LargeUtf8 || given instanceof ArrowType.LargeBinary) {
            return type.kind() == (given instanceof ArrowType.LargeUtf8 ? DataType.Kind.STRING : DataType.Kind.BINARY);
        }
        if (given instanceof ArrowType.FixedSizeList || given instanceof ArrowType.LargeList) {
            return type.kind() == DataType.Kind.ARRAY;
        }
        return given instanceof ArrowType.Map ? type.kind() == DataType.Kind.MAP : given.equals(type(type));
    }

    static boolean isLarge(ArrowType type) {
        return type instanceof ArrowType.LargeUtf8
                || type instanceof ArrowType.LargeBinary
                || type instanceof ArrowType.LargeList;
    }
}
