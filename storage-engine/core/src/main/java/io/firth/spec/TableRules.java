package io.firth.spec;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.INVALID_OPTION;
import static io.firth.ErrorCode.INVALID_SCHEMA;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import com.google.common.primitives.Ints;
import io.firth.proto.TableMeta;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.util.EnumSet;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.regex.Pattern;

/** What a table's definition must satisfy. Stored tables are never checked again, so the rules can tighten. */
public final class TableRules {
    private static final Pattern NAME = Pattern.compile("[\\p{L}\\p{N}_-]{1,128}");
    private static final Pattern RESERVED = Pattern.compile(
            "(?i)_bucket|_change_type|_log_offset|_commit_timestamp|_firth_row|_tmp_metadata_row_index");
    private static final Set<DataType.Kind> PARTITION_KINDS = EnumSet.of(
            DataType.Kind.BOOLEAN,
            DataType.Kind.TINYINT,
            DataType.Kind.SMALLINT,
            DataType.Kind.INT,
            DataType.Kind.BIGINT,
            DataType.Kind.STRING,
            DataType.Kind.DATE,
            DataType.Kind.TIMESTAMP,
            DataType.Kind.TIMESTAMP_NTZ);
    private static final Set<DataType.Kind> KEY_KINDS =
            Sets.union(PARTITION_KINDS, EnumSet.of(DataType.Kind.DECIMAL, DataType.Kind.BINARY));

    private TableRules() {}

    public static void checkName(String what, String name) {
        if (!NAME.matcher(name).matches()) {
            throw INVALID_ARGUMENT.error(
                    "'%s' cannot be the name of a %s. Use 1 to 128 letters, digits, '_' and '-'.", name, what);
        }
    }

    /** For a name that is kept in lower case. */
    public static String checkedName(String what, String name) {
        checkName(what, name);
        return name.toLowerCase(Locale.ROOT);
    }

    public static TableMeta toMeta(TablePath path, TableDefinition definition) {
        TableMeta.Builder meta = TableMeta.newBuilder()
                .setDatabase(path.database())
                .setName(path.name())
                .setUid(UUID.randomUUID().toString())
                .addAllColumns(FieldMetas.encode(definition.schema().columns()))
                .putAllOptions(DeclaredOptions.toStore(
                        Maps.filterKeys(definition.options(), name -> !UserProperties.isOne(name))))
                .putAllProperties(Maps.filterKeys(definition.options(), UserProperties::isOne))
                .setComment(definition.comment());
        Partitions.declare(definition, meta);
        return meta.build();
    }

    /** Checks a definition, and returns it with option names as declared and key columns not nullable. */
    public static TableMeta check(TableMeta given) {
        checkName("table", given.getName());
        if (given.getColumnsCount() == 0) {
            throw INVALID_SCHEMA.error("Table '%s' needs at least one column.", given.getName());
        }
        TableMeta.Builder meta =
                given.toBuilder().clearOptions().putAllOptions(TableOptions.ALL.check(given.getOptionsMap()));
        TableSpec table = new TableSpec(meta.build());
        for (String name : table.schema().names()) {
            if (RESERVED.matcher(name).matches()) {
                throw INVALID_SCHEMA.error("The column name '%s' is reserved. Choose another.", name);
            }
        }
        checkKinds(table, table.primaryKey(), KEY_KINDS, "in primary.key");
        checkKinds(table, table.bucketKey(), KEY_KINDS, "in bucket.key");
        checkKinds(table, table.partitionColumns(), PARTITION_KINDS, "a partition column");
        checkKeys(table);
        Periods.check(table);
        UserProperties.check(table);
        ValueRules.check(table);
        RowExpiries.check(table);
        LakeRules.check(table);
        MergeRules.check(table);
        Schemaless.check(table);
        Topics.check(table);
        ViewColumns.check(table);
        int[] unusedSizes = Vectors.declaredSizes(table);
        Optional<TimePartitions> unused = TimePartitions.of(table);
        // An insert leaves it null, and Spark would not let it.
        if (table.merging().autoIncrement() >= 0) {
            meta.getColumnsBuilder(table.merging().autoIncrement()).setNullable(true);
        }
        for (int id : table.primaryKey()) {
            meta.getColumnsBuilder(id).setNullable(false);
        }
        return meta.setDatabase(table.path().database())
                .setName(table.path().name())
                .clearPartitionColumns()
                .addAllPartitionColumns(table.names(table.partitionColumns()))
                .build();
    }

    private static void checkKinds(TableSpec table, int[] columns, Set<DataType.Kind> allowed, String role) {
        for (Field column : table.fields(columns)) {
            if (!allowed.contains(column.type().kind())) {
                throw INVALID_SCHEMA.error(
                        "Column '%s' is %s and cannot be %s. These types can: %s.",
                        column.name(), column.type(), role, allowed);
            }
            if (column.type().collated()) {
                throw INVALID_SCHEMA.error(
                        "Column '%s' has a collation and cannot be %s, where strings compare by their bytes.",
                        column.name(), role);
            }
        }
    }

    private static void checkKeys(TableSpec table) {
        for (int id : table.bucketKey()) {
            String name = table.schema().column(id).name();
            if (Ints.contains(table.constantColumns(), id)) {
                throw INVALID_OPTION.error("bucket.key cannot include the partition column '%s'.", name);
            }
            if (table.keyed() && !Ints.contains(table.primaryKey(), id)) {
                throw INVALID_OPTION.error("bucket.key names '%s', which is not in primary.key.", name);
            }
        }
        if (!table.keyed()) {
            return;
        }
        for (int id : table.partitionColumns()) {
            if (!Ints.contains(table.primaryKey(), id)) {
                throw INVALID_OPTION.error(
                        "primary.key must include the partition column '%s'.",
                        table.schema().column(id).name());
            }
        }
        if (table.storedKey().length == 0) {
            throw INVALID_OPTION.error("primary.key needs a column that is not a partition column.");
        }
    }
}
