package io.firth.spark.table;

import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.base.Strings;
import com.google.common.collect.Maps;
import io.firth.FirthException;
import io.firth.proto.AlterTable;
import io.firth.spark.types.SparkTypes;
import io.firth.spec.DeclaredOptions;
import io.firth.spec.FieldMetas;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Schema;
import io.firth.table.TableDefinition;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.catalog.TableChange;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.internal.SQLConf;
import org.jspecify.annotations.Nullable;

/** Reads what CREATE TABLE and ALTER TABLE say. */
public final class Definitions {
    /** Spark passes these among the options. */
    private static final Set<String> NOT_OPTIONS =
            Set.of(TableCatalog.PROP_OWNER, TableCatalog.PROP_PROVIDER, TableCatalog.PROP_COMMENT);

    /** The properties that stand for a clause which Firth lacks, and what to say of it. */
    private static final Map<String, String> MISSING_CLAUSES = Map.ofEntries(
            Map.entry(TableCatalog.PROP_LOCATION, "has no LOCATION. To place its lake, set table.datalake.location."),
            Map.entry(
                    TableCatalog.PROP_EXTERNAL,
                    "cannot be EXTERNAL. For a lake that outlasts it, set table.datalake.location."),
            Map.entry(
                    TableCatalog.PROP_COLLATION, "has no DEFAULT COLLATION. Give each string column its own COLLATE."),
            Map.entry("hive.serde", "has no ROW FORMAT. Choose its lake's format with USING."),
            Map.entry("hive.stored-as", "has no STORED AS. Choose its lake's format with USING."));

    private Definitions() {}

    static void checkClauses(Set<String> properties) {
        properties.stream()
                .filter(MISSING_CLAUSES::containsKey)
                .sorted()
                .findFirst()
                .ifPresent(name -> {
                    throw UNSUPPORTED.error("A Firth table %s", MISSING_CLAUSES.get(name));
                });
    }

    public static TableDefinition of(Column[] columns, Transform[] partitioning, Map<String, String> properties) {
        checkClauses(properties.keySet());
        // Spark lists each entry of an OPTIONS clause twice, once with a prefix.
        Map<String, String> options = Maps.filterKeys(
                properties,
                name -> !NOT_OPTIONS.contains(name)
                        && !(name.startsWith(TableCatalog.OPTION_PREFIX)
                                && properties.containsKey(name.substring(TableCatalog.OPTION_PREFIX.length()))));
        List<Field> fields = Arrays.stream(columns)
                .map(column -> field(column.name(), column.dataType(), column.nullable(), column.comment()))
                .toList();
        return new TableDefinition(
                new Schema(fields),
                partitionColumns(partitioning),
                Providers.withLake(options, properties),
                properties.getOrDefault(TableCatalog.PROP_COMMENT, ""));
    }

    private static Field field(
            String name, org.apache.spark.sql.types.DataType type, boolean nullable, @Nullable String comment) {
        DataType stored = SparkTypes.fromSpark(
                name, SQLConf.get().charVarcharAsString() ? CharVarcharUtils.replaceCharVarcharWithString(type) : type);
        return new Field(name, stored, nullable, Strings.nullToEmpty(comment));
    }

    static List<String> partitionColumns(Transform[] partitioning) {
        return Arrays.stream(partitioning).map(Definitions::partitionColumn).toList();
    }

    private static String partitionColumn(Transform transform) {
        if (!transform.name().equals("identity") || transform.references()[0].fieldNames().length != 1) {
            throw UNSUPPORTED.error(
                    "Firth partitions by plain columns, not by %s. For buckets, set bucket.key and bucket.num.",
                    transform.describe());
        }
        return transform.references()[0].fieldNames()[0];
    }

    static AlterTable.Builder alteration(TableSpec table, List<TableChange> changes) {
        Map<String, String> set = new HashMap<>();
        List<String> unset = new ArrayList<>();
        List<Field> added = new ArrayList<>();
        for (TableChange change : changes) {
            if (change instanceof TableChange.SetProperty property) {
                set.put(property.property(), property.value());
            } else if (change instanceof TableChange.RemoveProperty property) {
                unset.add(property.property());
            } else if (change instanceof TableChange.AddColumn add
                    && add.fieldNames().length == 1
                    && add.position() == null) {
                added.add(addedField(table, add));
            } else {
                throw unsupported(table, change);
            }
        }
        checkClauses(set.keySet());
        String comment = unset.remove(TableCatalog.PROP_COMMENT) ? "" : set.remove(TableCatalog.PROP_COMMENT);
        AlterTable.Builder alter =
                DeclaredOptions.alteration(table, set, unset).addAllAddColumns(FieldMetas.encode(added));
        return comment == null ? alter : alter.setComment(comment);
    }

    private static Field addedField(TableSpec table, TableChange.AddColumn add) {
        String name = add.fieldNames()[0];
        // Spark checks that the catalog has defaults in CREATE TABLE, but not here.
        if (add.defaultValue() != null) {
            throw UNSUPPORTED.error(
                    "Column '%s' cannot be added to %s with a DEFAULT, because Firth has no default values. Add it without one, and give the value in each write.",
                    name, table);
        }
        return field(name, add.dataType(), add.isNullable(), add.comment());
    }

    private static FirthException unsupported(TableSpec table, TableChange change) {
        String column =
                change instanceof TableChange.ColumnChange of ? " of '" + String.join(".", of.fieldNames()) + "'" : "";
        return UNSUPPORTED.error(
                "%s does not support %s%s. The one change to columns is ADD COLUMNS, at the top level and at the end. For any other, create a new table from a query.",
                table, change.getClass().getSimpleName(), column);
    }
}
