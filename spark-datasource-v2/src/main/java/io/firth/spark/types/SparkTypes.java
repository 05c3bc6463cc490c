package io.firth.spark.types;

import static io.firth.ErrorCode.INVALID_SCHEMA;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.BiMap;
import com.google.common.collect.ImmutableBiMap;
import io.firth.row.Shape;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.NullType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Converts types. What Spark knows of a string beyond its bytes is kept in Firth's annotation. */
public final class SparkTypes {
    private static final BiMap<DataType, org.apache.spark.sql.types.DataType> PLAIN =
            ImmutableBiMap.<DataType, org.apache.spark.sql.types.DataType>builder()
                    .put(DataType.BOOLEAN, DataTypes.BooleanType)
                    .put(DataType.TINYINT, DataTypes.ByteType)
                    .put(DataType.SMALLINT, DataTypes.ShortType)
                    .put(DataType.INT, DataTypes.IntegerType)
                    .put(DataType.BIGINT, DataTypes.LongType)
                    .put(DataType.FLOAT, DataTypes.FloatType)
                    .put(DataType.DOUBLE, DataTypes.DoubleType)
                    .put(DataType.STRING, DataTypes.StringType)
                    .put(DataType.BINARY, DataTypes.BinaryType)
                    .put(DataType.DATE, DataTypes.DateType)
                    .put(DataType.TIMESTAMP, DataTypes.TimestampType)
                    .put(DataType.TIMESTAMP_NTZ, DataTypes.TimestampNTZType)
                    .put(DataType.VARIANT, DataTypes.VariantType)
                    .buildOrThrow();

    private SparkTypes() {}

    /** As the table declares them, with CHAR and VARCHAR. */
    public static StructType declared(List<Field> fields) {
        return new StructType(fields.stream()
                .map(field -> {
                    StructField converted = new StructField(
                            field.name(),
                            toSpark(field.type()),
                            field.nullable(),
                            org.apache.spark.sql.types.Metadata.empty());
                    return field.comment().isEmpty() ? converted : converted.withComment(field.comment());
                })
                .toArray(StructField[]::new));
    }

    /** As rows have them, where CHAR and VARCHAR are strings. */
    public static StructType struct(List<Field> fields) {
        return CharVarcharUtils.replaceCharVarcharWithStringInSchema(declared(fields));
    }

    private static org.apache.spark.sql.types.DataType toSpark(DataType type) {
        if (!type.annotation().isEmpty()) {
            return org.apache.spark.sql.types.DataType.fromDDL(type.annotation());
        }
        return switch (type.kind()) {
            case DECIMAL -> new DecimalType(type.precision(), type.scale());
            case ARRAY -> new ArrayType(toSpark(type.child(0)), true);
            case MAP ->
                new MapType(
                        toSpark(type.child(0).child(0)), toSpark(type.child(0).child(1)), true);
            case STRUCT -> declared(type.children());
            default -> requireNonNull(PLAIN.get(type));
        };
    }

    /** {@code column} is what errors call it. */
    public static DataType fromSpark(String column, org.apache.spark.sql.types.DataType type) {
        if (type instanceof StringType string && !string.catalogString().equals("string")) {
            return new DataType(DataType.Kind.STRING, 0, 0, string.catalogString(), List.of());
        }
        if (type instanceof StringType) {
            return DataType.STRING;
        }
        if (type instanceof DecimalType decimal) {
            return DataType.decimal(decimal.precision(), decimal.scale());
        }
        if (type instanceof ArrayType array) {
            return DataType.array(fromSpark(column, array.elementType()));
        }
        if (type instanceof MapType map) {
            return DataType.map(fromSpark(column, map.keyType()), fromSpark(column, map.valueType()));
        }
        if (type instanceof StructType struct && struct.size() > 0) {
            return DataType.struct(Arrays.stream(struct.fields())
                    .map(field -> new Field(
                            field.name(),
                            fromSpark(column, field.dataType()),
                            field.nullable(),
                            field.getComment().getOrElse(() -> "")))
                    .toArray(Field[]::new));
        }
        DataType plain = PLAIN.inverse().get(type);
        if (plain == null) {
            throw INVALID_SCHEMA.error(
                    "Column '%s' has the type %s, which Firth does not store. Cast it to another.", column, type.sql());
        }
        return plain;
    }

    /** Whether every value of a Spark type is a value of a column's type just as it is. */
    public static boolean fits(org.apache.spark.sql.types.DataType given, DataType wanted) {
        if (given instanceof NullType) {
            return true;
        }
        return switch (wanted.kind()) {
            case TINYINT, SMALLINT, INT, BIGINT ->
                given instanceof IntegralType && given.defaultSize() <= Shape.width(wanted);
            case DECIMAL ->
                given instanceof DecimalType decimal
                        && decimal.scale() == wanted.scale()
                        && decimal.precision() <= wanted.precision();
            case STRING -> given instanceof StringType;
            case ARRAY -> given instanceof ArrayType array && fits(array.elementType(), wanted.child(0));
            case MAP ->
                given instanceof MapType map
                        && fits(map.keyType(), wanted.child(0).child(0))
                        && fits(map.valueType(), wanted.child(0).child(1));
            case STRUCT ->
                given instanceof StructType struct
                        && struct.size() == wanted.children().size()
                        && IntStream.range(0, struct.size())
                                .allMatch(i -> struct.apply(i)
                                                .name()
                                                .equalsIgnoreCase(
                                                        wanted.children().get(i).name())
                                        && fits(struct.apply(i).dataType(), wanted.child(i)));
            default -> given.equals(PLAIN.get(wanted));
        };
    }

    /** Whether Spark's cast by position keeps each value, or fails. Others round, cut or move values without a word. */
    public static boolean castsFaithfully(
            org.apache.spark.sql.types.DataType from, org.apache.spark.sql.types.DataType to) {
        if (from instanceof StructType given && to instanceof StructType wanted) {
            return given.size() == wanted.size()
                    && IntStream.range(0, given.size())
                            .allMatch(i -> given.apply(i)
                                            .name()
                                            .equalsIgnoreCase(wanted.apply(i).name())
                                    && castsFaithfully(
                                            given.apply(i).dataType(),
                                            wanted.apply(i).dataType()));
        }
        if (from instanceof ArrayType given && to instanceof ArrayType wanted) {
            return castsFaithfully(given.elementType(), wanted.elementType());
        }
        if (from instanceof MapType given && to instanceof MapType wanted) {
            return castsFaithfully(given.keyType(), wanted.keyType())
                    && castsFaithfully(given.valueType(), wanted.valueType());
        }
        if (from instanceof DecimalType given && to instanceof DecimalType wanted) {
            return given.scale() <= wanted.scale();
        }
        if (to instanceof StringType) {
            return from instanceof StringType || from instanceof NullType;
        }
        // A literal such as 1.5 is a decimal to Spark.
        return (from instanceof IntegralType && (to instanceof IntegralType || to instanceof DecimalType))
                || (from instanceof DecimalType && to.equals(DataTypes.DoubleType))
                || Cast.canUpCast(from, to);
    }

    /** A column's name as Spark's expression parser wants it. */
    public static String quoted(String name) {
        return "`" + name.replace("`", "``") + "`";
    }

    public static NamedReference reference(String name) {
        return Expressions.column(quoted(name));
    }
}
