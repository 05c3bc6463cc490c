package io.firth.lake.iceberg;

import io.firth.lake.format.Bounds;
import io.firth.proto.ColumnBounds;
import io.firth.proto.LakeFile;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Metrics;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** A file's bounds as Iceberg's metrics, and back. Iceberg leaves NaN out of its bounds, and counts it apart. */
final class IcebergMetrics {
    private IcebergMetrics() {}

    static Metrics of(LakeFile file, TableSpec table, org.apache.iceberg.Schema schema) {
        Map<Integer, Long> values = new TreeMap<>();
        Map<Integer, Long> nulls = new TreeMap<>();
        Map<Integer, Long> nans = new TreeMap<>();
        Map<Integer, ByteBuffer> lower = new TreeMap<>();
        Map<Integer, ByteBuffer> upper = new TreeMap<>();
        file.getBoundsMap().forEach((column, found) -> {
            DataType type = table.schema().column(column).type();
            Types.NestedField field = schema.columns().get(column);
            ColumnBounds bounds = Bounds.withBothZeros(type, found);
            values.put(field.fieldId(), file.getRows());
            nulls.put(field.fieldId(), bounds.getNulls());
            if (Bounds.isKnown(bounds)) {
                lower.put(
                        field.fieldId(),
                        Conversions.toByteBuffer(
                                field.type(), IcebergTypes.value(type, Bounds.row(type, bounds.getMin()), 0)));
                upper.put(
                        field.fieldId(),
                        Conversions.toByteBuffer(
                                field.type(), IcebergTypes.value(type, Bounds.row(type, bounds.getMax()), 0)));
                if (Bounds.isFloating(type)) {
                    nans.put(field.fieldId(), 0L);
                }
            }
        });
        return new Metrics(file.getRows(), null, values, nulls, nans, lower, upper);
    }

    static ColumnBounds bounds(DataFile file, Types.NestedField field, DataType type) {
        ColumnBounds.Builder bounds = ColumnBounds.newBuilder();
        find(file.nullValueCounts(), field).ifPresent(bounds::setNulls);
        Optional<ByteBuffer> lower = find(file.lowerBounds(), field);
        Optional<ByteBuffer> upper = find(file.upperBounds(), field);
        if (lower.isPresent()
                && upper.isPresent()
                && (!Bounds.isFloating(type)
                        || find(file.nanValueCounts(), field).equals(Optional.of(0L)))) {
            bounds.setMin(IcebergTypes.literal(type, Conversions.fromByteBuffer(field.type(), lower.get())))
                    .setMax(IcebergTypes.literal(type, Conversions.fromByteBuffer(field.type(), upper.get())));
        }
        return bounds.build();
    }

    private static <T> Optional<T> find(@Nullable Map<Integer, T> byId, Types.NestedField field) {
        return Optional.ofNullable(byId).map(all -> all.get(field.fieldId()));
    }
}
