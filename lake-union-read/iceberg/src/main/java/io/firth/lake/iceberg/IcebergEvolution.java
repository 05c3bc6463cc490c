package io.firth.lake.iceberg;

import com.google.common.base.Strings;
import com.google.common.collect.Sets;
import io.firth.spec.FieldOrigin;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SortOrder;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/**
 * Gives an Iceberg table a later version of its Firth table's columns. It sets the whole schema, since Iceberg's own
 * changes cannot swap two names, or reuse one, in a single commit.
 */
final class IcebergEvolution {
    private final AtomicInteger nextId;
    private final int formatVersion;

    private IcebergEvolution(TableMetadata base) {
        nextId = new AtomicInteger(base.lastColumnId() + 1);
        formatVersion = base.formatVersion();
    }

    static void reshape(TableSpec table, Table lake) {
        TableOperations operations = ((HasTableOperations) lake).operations();
        TableMetadata base = operations.current();
        TableSpec stored = IcebergSchemas.versionOf(table, base.properties());
        if (table.hasVersion(stored.schemaId())) {
            return;
        }
        IcebergEvolution evolution = new IcebergEvolution(base);
        List<Types.NestedField> columns = evolution.fields(
                base.schema().columns(), table.conversionFrom(stored.schemaId()).columns());
        Schema schema = new Schema(
                columns,
                Sets.filter(
                        base.schema().identifierFieldIds(),
                        id -> columns.stream().anyMatch(column -> column.fieldId() == id && column.isRequired())));
        TableMetadata.Builder next = TableMetadata.buildFrom(base);
        // Firth declares its order again afterwards.
        if (base.sortOrder().fields().stream().anyMatch(field -> schema.findField(field.sourceId()) == null)) {
            next.setDefaultSortOrder(SortOrder.unsorted());
        }
        operations.commit(
                base,
                next.setCurrentSchema(schema, evolution.nextId.get() - 1)
                        .setProperties(IcebergSchemas.versionProperty(table))
                        .build());
        lake.refresh();
    }

    private List<Types.NestedField> fields(List<Types.NestedField> stored, List<FieldOrigin> fields) {
        return fields.stream()
                .map(field -> {
                    if (!field.exists() || field.position() >= stored.size()) {
                        return IcebergTypes.fields(List.of(field.target()), formatVersion, nextId)
                                .get(0);
                    }
                    Types.NestedField before = stored.get(field.position());
                    Field wanted = field.target();
                    return Types.NestedField.from(before)
                            .withName(wanted.name())
                            .ofType(type(before.type(), field))
                            .isOptional(before.isOptional() || wanted.nullable())
                            .withDoc(
                                    wanted.comment().isEmpty()
                                                    && field.source().comment().isEmpty()
                                            ? before.doc()
                                            : Strings.emptyToNull(wanted.comment()))
                            .build();
                })
                .toList();
    }

    private Type type(Type stored, FieldOrigin field) {
        if (!stored.isNestedType()) {
            return field.isRetyped() ? IcebergTypes.type(field.target().type(), formatVersion, nextId) : stored;
        }
        List<Types.NestedField> parts = fields(stored.asNestedType().fields(), field.parts());
        return switch (stored.typeId()) {
            case LIST ->
                Types.ListType.ofOptional(parts.get(0).fieldId(), parts.get(0).type());
            case MAP ->
                Types.MapType.ofOptional(
                        parts.get(0).fieldId(),
                        parts.get(1).fieldId(),
                        parts.get(0).type(),
                        parts.get(1).type());
            default -> Types.StructType.of(parts);
        };
    }
}
