package io.firth.spark.write;

import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.util.ArrayBasedMapBuilder;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.catalyst.util.GenericArrayData;
import org.apache.spark.sql.catalyst.util.MapData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructType;

/**
 * Applies {@code spark.sql.mapKeyDedupPolicy} to every map in a row. Spark applies it only where a function builds a map, so
 * casts, {@code from_json} and files still give maps with a repeated key.
 */
final class MapKeys {
    private MapKeys() {}

    /** Not thread-safe. Its result is valid for as long as the row that it was given. */
    static UnaryOperator<InternalRow> deduplicating(StructType schema) {
        if (!hasMap(schema)) {
            return UnaryOperator.identity();
        }
        List<UnaryOperator<Object>> fields = Arrays.stream(schema.fields())
                .map(field -> of(field.dataType()))
                .toList();
        return row -> {
            Object[] values = new Object[fields.size()];
            for (int i = 0; i < values.length; i++) {
                if (!row.isNullAt(i)) {
                    values[i] = fields.get(i).apply(row.get(i, schema.apply(i).dataType()));
                }
            }
            return new GenericInternalRow(values);
        };
    }

    private static boolean hasMap(DataType type) {
        return type.existsRecursively(part -> part instanceof MapType);
    }

    private static UnaryOperator<Object> of(DataType type) {
        if (type instanceof MapType map) {
            // Spark cannot compare maps, so those that are keys are left to the writer's own check.
            if (hasMap(map.keyType())) {
                return UnaryOperator.identity();
            }
            ArrayBasedMapBuilder builder = new ArrayBasedMapBuilder(map.keyType(), map.valueType());
            UnaryOperator<ArrayData> values = ofElements(map.valueType());
            return value -> builder.from(((MapData) value).keyArray(), values.apply(((MapData) value).valueArray()));
        }
        if (type instanceof ArrayType array) {
            UnaryOperator<ArrayData> elements = ofElements(array.elementType());
            return value -> elements.apply((ArrayData) value);
        }
        if (type instanceof StructType struct) {
            UnaryOperator<InternalRow> fields = deduplicating(struct);
            return value -> fields.apply((InternalRow) value);
        }
        return UnaryOperator.identity();
    }

    private static UnaryOperator<ArrayData> ofElements(DataType type) {
        if (!hasMap(type)) {
            return UnaryOperator.identity();
        }
        UnaryOperator<Object> element = of(type);
        return array -> {
            Object[] values = new Object[array.numElements()];
            for (int i = 0; i < values.length; i++) {
                if (!array.isNullAt(i)) {
                    values[i] = element.apply(array.get(i, type));
                }
            }
            return new GenericArrayData(values);
        };
    }
}
