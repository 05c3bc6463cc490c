package io.firth.lake.paimon;

import static io.firth.ErrorCode.LAKE_CONFLICT;

import com.google.common.base.Strings;
import io.firth.FirthException;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.types.RowType;

/** The Paimon schema that a table's lake has. */
final class PaimonSchemas {
    private PaimonSchemas() {}

    static org.apache.paimon.types.DataType type(Field field) {
        return type(field.type(), new AtomicInteger()).copy(field.nullable());
    }

    private static org.apache.paimon.types.DataType type(DataType type, AtomicInteger ids) {
        return switch (type.kind()) {
            case BOOLEAN -> DataTypes.BOOLEAN();
            case TINYINT -> DataTypes.TINYINT();
            case SMALLINT -> DataTypes.SMALLINT();
            case INT -> DataTypes.INT();
            case BIGINT -> DataTypes.BIGINT();
            case FLOAT -> DataTypes.FLOAT();
            case DOUBLE -> DataTypes.DOUBLE();
            case DECIMAL -> DataTypes.DECIMAL(type.precision(), type.scale());
            case STRING -> DataTypes.STRING();
            case BINARY -> DataTypes.BYTES();
            case DATE -> DataTypes.DATE();
            case TIMESTAMP -> DataTypes.TIMESTAMP_WITH_LOCAL_TIME_ZONE(PaimonValues.TIME_PRECISION);
            case TIMESTAMP_NTZ -> DataTypes.TIMESTAMP(PaimonValues.TIME_PRECISION);
            case VARIANT -> DataTypes.VARIANT();
            case ARRAY -> DataTypes.ARRAY(type(type.child(0), ids));
            case MAP ->
                DataTypes.MAP(
                        type(type.child(0).child(0), ids).notNull(),
                        type(type.child(0).child(1), ids));
            case STRUCT ->
                new RowType(type.children().stream()
                        .map(field -> new DataField(ids.getAndIncrement(), field.name(), type(field.type(), ids)))
                        .toList());
        };
    }

    /** The options that the lake's rows depend on. */
    private static Map<String, String> options(TableSpec table) {
        if (!table.keyed()) {
            return Map.of("file.format", "parquet", "bucket", "-1");
        }
        return Map.of(
                "file.format",
                "parquet",
                "bucket",
                Integer.toString(table.bucketCount()),
                "bucket-key",
                String.join(",", table.names(table.bucketKey())),
                "deletion-vectors.enabled",
                "true");
    }

    /** Makes the lake's table, or checks that the one there is still the table's own and adds what it lacks. */
    static void ensure(PaimonFolder folder) throws IOException {
        TableSpec table = folder.table();
        Optional<TableSchema> existing = folder.schemas().latest();
        try {
            if (existing.isEmpty()) {
                folder.schemas().createTable(schema(table));
            } else {
                check(folder, existing.get());
                List<Field> added = table.schema()
                        .columns()
                        .subList(existing.get().fields().size(), table.schema().size());
                if (!added.isEmpty()) {
                    folder.schemas()
                            .commitChanges(added.stream()
                                    .map(column -> SchemaChange.addColumn(
                                            column.name(), type(column), Strings.emptyToNull(column.comment())))
                                    .toList());
                }
            }
        } catch (FirthException e) {
            throw e;
        } catch (Exception e) {
            if (!folder.schemas().latest().equals(existing)) {
                throw LAKE_CONFLICT.causedBy(e, "Another worker has changed the lake's schema of %s meanwhile.", table);
            }
            throw FirthException.of(e);
        }
    }

    private static org.apache.paimon.schema.Schema schema(TableSpec table) {
        org.apache.paimon.schema.Schema.Builder schema = org.apache.paimon.schema.Schema.newBuilder();
        table.schema()
                .columns()
                .forEach(column -> schema.column(column.name(), type(column), Strings.emptyToNull(column.comment())));
        return schema.primaryKey(table.names(table.primaryKey()))
                .partitionKeys(table.names(table.partitionColumns()))
                .options(options(table))
                .option(PartitionFolders.LEGACY_NAMING, Boolean.toString(PartitionFolders.needLegacyNaming(table)))
                .comment(Strings.emptyToNull(table.meta().getComment()))
                .build();
    }

    private static void check(PaimonFolder folder, TableSchema found) {
        TableSpec table = folder.table();
        List<DataField> fields = found.fields();
        boolean same = fields.size() <= table.schema().size();
        for (int i = 0; same && i < fields.size(); i++) {
            Field column = table.schema().column(i);
            same = fields.get(i).name().equals(column.name())
                    && fields.get(i).type().equalsIgnoreFieldId(type(column));
        }
        if (!same
                || !found.primaryKeys().equals(table.names(table.primaryKey()))
                || !found.partitionKeys().equals(table.names(table.partitionColumns()))) {
            throw folder.diverged("another tool has altered the lake's schema to "
                    + found.logicalRowType().asSQLString());
        }
        options(table).forEach((name, value) -> {
            if (!value.equals(found.options().get(name))) {
                throw folder.diverged(
                        "another tool has altered the lake's option '" + name + "', which must be '" + value + "'");
            }
        });
    }
}
