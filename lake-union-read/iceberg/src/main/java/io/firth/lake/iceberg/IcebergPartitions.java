package io.firth.lake.iceberg;

import com.google.common.collect.Iterables;
import com.google.common.primitives.Ints;
import com.google.protobuf.ByteString;
import io.firth.lake.parquet.LakeFolder;
import io.firth.proto.PartitionTransform;
import io.firth.row.Cells;
import io.firth.row.RowView;
import io.firth.spec.Partitions;
import io.firth.spec.Periods;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.PartitionData;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.UpdatePartitionSpec;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.expressions.UnboundTerm;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * A Firth table is partitioned by the columns that its Iceberg table has as they are. If that also has transforms of
 * columns, Firth writes under a spec without those, which is not the default, so other tools' compactions put its rows
 * where the owner wants them.
 */
final class IcebergPartitions {
    private IcebergPartitions() {}

    /** The columns, nested fields aside, by whose values a spec partitions. */
    static List<String> identityColumns(PartitionSpec spec) {
        return spec.fields().stream()
                .filter(field -> field.transform().isIdentity())
                .map(field -> spec.schema().asStruct().field(field.sourceId()))
                .filter(Objects::nonNull)
                .map(Types.NestedField::name)
                .toList();
    }

    private static Optional<PartitionSpec> findOwnSpec(Table lake, TableSpec table) {
        return Stream.concat(Stream.of(lake.spec()), lake.specs().values().stream())
                .filter(spec -> spec.fields().size() == table.partitionColumns().length
                        && keepsApart(table, lake.schema(), spec))
                .findFirst();
    }

    /**
     * Whether no partition of the spec has rows of two of the table's. The table has the schema's version of the
     * columns.
     */
    static boolean keepsApart(TableSpec table, org.apache.iceberg.Schema schema, PartitionSpec spec) {
        return !Ints.contains(positions(table, schema, spec), -1);
    }

    static PartitionSpec ownSpec(Table lake, TableSpec table) {
        return findOwnSpec(lake, table).orElseThrow();
    }

    static void ensureOwnSpec(Transaction all, TableSpec table) {
        Table lake = all.table();
        if (findOwnSpec(lake, table).isEmpty()) {
            List<String> wanted = table.names(table.partitionColumns());
            UpdatePartitionSpec update = all.updateSpec().addNonDefaultSpec();
            lake.spec().fields().stream()
                    .filter(field -> !field.transform().isIdentity()
                            || !wanted.contains(lake.schema().findColumnName(field.sourceId())))
                    .forEach(field -> update.removeField(field.name()));
            update.commit();
        }
    }

    /** For each of the table's partition columns: its place in a spec's partitions, or -1. */
    private static int[] positions(TableSpec table, org.apache.iceberg.Schema schema, PartitionSpec spec) {
        return IntStream.range(0, table.partitionColumns().length)
                .map(place -> Iterables.indexOf(
                        spec.fields(),
                        field -> field != null
                                && field.transform()
                                        .toString()
                                        .equalsIgnoreCase(
                                                table.transform(place).getUnit().name())
                                && table.partitionColumns()[place]
                                        < schema.columns().size()
                                && field.sourceId()
                                        == schema.columns()
                                                .get(table.partitionColumns()[place])
                                                .fieldId()))
                .toArray();
    }

    static StructLike partition(TableSpec table, org.apache.iceberg.Schema schema, PartitionSpec own, ByteString key) {
        RowView values = Partitions.values(table, key);
        PartitionData partition = new PartitionData(own.partitionType());
        int[] positions = positions(table, schema, own);
        for (int i = 0; i < positions.length; i++) {
            partition.set(positions[i], value(table, values, i));
        }
        return partition;
    }

    private static @Nullable Object value(TableSpec table, RowView values, int place) {
        DataType type = table.schema().column(table.partitionColumns()[place]).type();
        PartitionTransform.Unit unit = table.transform(place).getUnit();
        if (values.isNull(place)) {
            return null;
        }
        return unit == PartitionTransform.Unit.IDENTITY
                ? IcebergTypes.value(type, values, place)
                : Integer.valueOf((int) Periods.ordinal(unit, type, values.getLong(place)));
    }

    /**
     * Lets through at least these partitions, so that Iceberg does not open the manifests of others. {@code scanned}
     * has the names that the scan knows.
     */
    static Expression filter(
            TableSpec table,
            org.apache.iceberg.Schema schema,
            org.apache.iceberg.Schema scanned,
            Set<ByteString> keys) {
        Expression filter = Expressions.alwaysTrue();
        for (int place = 0; place < table.partitionColumns().length; place++) {
            int column = table.partitionColumns()[place];
            String name = column < schema.columns().size()
                    ? scanned.findColumnName(schema.columns().get(column).fieldId())
                    : null;
            Set<@Nullable Object> values = new HashSet<>();
            for (ByteString key : keys) {
                values.add(value(table, Partitions.values(table, key), place));
            }
            boolean hasNull = values.remove(null);
            if (name != null
                    && values.stream()
                            .allMatch(value ->
                                    value instanceof Integer || value instanceof Long || value instanceof String)) {
                Expression listed = values.isEmpty()
                        ? Expressions.alwaysFalse()
                        : Expressions.in(term(name, table.transform(place).getUnit()), values);
                filter = Expressions.and(filter, hasNull ? Expressions.or(listed, Expressions.isNull(name)) : listed);
            }
        }
        return filter;
    }

    private static UnboundTerm<Object> term(String column, PartitionTransform.Unit unit) {
        return switch (unit) {
            case YEAR -> Expressions.year(column);
            case MONTH -> Expressions.month(column);
            case DAY -> Expressions.day(column);
            case HOUR -> Expressions.hour(column);
            default -> Expressions.ref(column);
        };
    }

    static ByteString key(LakeFolder folder, TableSpec table, org.apache.iceberg.Schema schema, FileScanTask task) {
        int[] positions = positions(table, schema, task.spec());
        Cells values = new Cells(positions.length);
        for (int i = 0; i < positions.length; i++) {
            Field column = table.schema().column(table.partitionColumns()[i]);
            if (positions[i] < 0) {
                throw folder.unreadable("the file %s is from before it was partitioned by '%s'"
                        .formatted(task.file().location(), column.name()));
            }
            Object value = task.file().partition().get(positions[i], Object.class);
            if (value instanceof Integer ordinal && table.transform(i).getUnit() != PartitionTransform.Unit.IDENTITY) {
                values.setLong(i, Periods.start(table.transform(i).getUnit(), column.type(), ordinal));
            } else if (value != null) {
                values.set(i, column.type(), IcebergTypes.literal(column.type(), value));
            }
        }
        return Partitions.key(table, values);
    }
}
