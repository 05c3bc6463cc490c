package io.firth.lake.iceberg;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import io.firth.lake.format.LakeColumns;
import io.firth.lake.format.Layouts;
import io.firth.lake.parquet.LakeFolder;
import io.firth.proto.PartitionTransform;
import io.firth.proto.StoredField;
import io.firth.spec.LakeRules;
import io.firth.spec.SortFields;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.ReplaceSortOrder;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.TableUtil;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.UpdateProperties;
import org.apache.iceberg.UpdateSchema;
import org.apache.iceberg.avro.AvroSchemaUtil;
import org.apache.iceberg.mapping.NameMapping;
import org.apache.iceberg.mapping.NameMappingParser;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.SnapshotUtil;

/** Keeps an Iceberg table's definition that of its Firth table, and says how its files have the columns. */
final class IcebergSchemas {
    /** Every version of the metadata lists all snapshots, and a plan reads every manifest, so few of both are kept. */
    private static final ImmutableMap<String, String> PROPERTIES = ImmutableMap.of(
            TableProperties.METADATA_DELETE_AFTER_COMMIT_ENABLED,
            "true",
            TableProperties.METADATA_PREVIOUS_VERSIONS_MAX,
            "5",
            TableProperties.MANIFEST_MIN_MERGE_COUNT,
            "16",
            TableProperties.MANIFEST_TARGET_SIZE_BYTES,
            Integer.toString(2 << 20));

    private IcebergSchemas() {}

    private static int formatVersion(TableSpec table) {
        return table.get(TableOptions.ICEBERG_VERSION).intValue();
    }

    static void create(TableSpec table, IcebergHome home) throws IOException {
        LakeRules.checkNames(table);
        Schema schema = new Schema(IcebergTypes.fields(table.schema().columns(), formatVersion(table)));
        PartitionSpec.Builder partitioning = PartitionSpec.builderFor(schema);
        Set<String> taken = new HashSet<>();
        for (int place = 0; place < table.partitionColumns().length; place++) {
            String source =
                    table.schema().column(table.partitionColumns()[place]).name();
            PartitionTransform period = table.transform(place);
            String name = period.getName().isEmpty() ? source : period.getName();
            // The manifests have them under the names that Avro takes.
            String unique = uniqueName(name, taken);
            String field = unique.equals(AvroSchemaUtil.makeCompatibleName(name)) ? name : unique;
            switch (period.getUnit()) {
                case YEAR -> partitioning.year(source, field);
                case MONTH -> partitioning.month(source, field);
                case DAY -> partitioning.day(source, field);
                case HOUR -> partitioning.hour(source, field);
                default -> partitioning.identity(source, field);
            }
        }
        home.create(
                schema,
                partitioning.build(),
                ImmutableMap.<String, String>builder()
                        .putAll(PROPERTIES)
                        .putAll(versionProperty(table))
                        .put(TableProperties.FORMAT_VERSION, Integer.toString(formatVersion(table)))
                        .buildOrThrow());
    }

    /** As Iceberg's own writers would name a field, unless that gives two the same name. */
    private static String uniqueName(String name, Set<String> taken) {
        String unique = AvroSchemaUtil.makeCompatibleName(name);
        while (!taken.add(unique.toLowerCase(Locale.ROOT))) {
            unique += "_";
        }
        return unique;
    }

    static Map<String, String> versionProperty(TableSpec table) {
        return LakeColumns.property(table)
                .map(version -> Map.of(LakeColumns.PROPERTY, version))
                .orElse(Map.of());
    }

    /** The table with the columns that the lake has, or a snapshot of Firth's had. */
    static TableSpec versionOf(TableSpec table, Map<String, String> properties) {
        return LakeColumns.of(table, properties.get(LakeColumns.PROPERTY));
    }

    /** Whether the lake has the table's first columns and no others, and its default partitioning keeps the table's partitions apart. */
    static boolean fits(TableSpec present, Table lake) {
        TableSpec table = versionOf(present, lake.properties());
        List<Types.NestedField> found = lake.schema().columns();
        return found.size() <= table.schema().size()
                && IntStream.range(0, found.size())
                        .allMatch(i -> IcebergTypes.matches(
                                        found.get(i), table.schema().column(i))
                                && (found.get(i).isOptional()
                                        || !table.schema().column(i).nullable()))
                && IcebergPartitions.keepsApart(table, lake.schema(), lake.spec());
    }

    /** Whether a later schema has all the fields of an earlier one, and not others that took their names. */
    static boolean continues(Schema before, Schema after) {
        return after.idToName().entrySet().containsAll(before.idToName().entrySet());
    }

    static void check(LakeFolder folder, Table lake) {
        Snapshot last = Iterables.tryFind(
                        SnapshotUtil.currentAncestors(lake),
                        snapshot -> snapshot != null
                                && IcebergSeams.numberOf(snapshot) >= 0
                                && snapshot.sequenceNumber() > folder.adoptedVersion())
                .orNull();
        if (!fits(folder.table(), lake)
                || (last != null
                        && Objects.equals(
                                last.summary().get(LakeColumns.PROPERTY),
                                lake.properties().get(LakeColumns.PROPERTY))
                        && !continues(SnapshotUtil.schemaFor(lake, last.snapshotId()), lake.schema()))) {
            throw folder.overwritten("another tool has altered the lake's schema or partitioning to "
                    + lake.schema().asStruct() + " by " + lake.spec().fields());
        }
    }

    /** Gives the lake what it lacks, in one commit. */
    static void evolve(LakeFolder folder, Table lake) {
        check(folder, lake);
        TableSpec table = folder.table();
        IcebergEvolution.reshape(table, lake);
        Transaction all = lake.newTransaction();
        Map<String, String> properties = new TreeMap<>(
                Maps.filterKeys(PROPERTIES, name -> !lake.properties().containsKey(name)));
        if (table.meta().hasAdoption()) {
            // They would delete the owner's earlier versions.
            properties.remove(TableProperties.METADATA_DELETE_AFTER_COMMIT_ENABLED);
            properties.remove(TableProperties.METADATA_PREVIOUS_VERSIONS_MAX);
        }
        int version = Math.max(TableUtil.formatVersion(lake), formatVersion(table));
        if (version > TableUtil.formatVersion(lake)) {
            properties.put(TableProperties.FORMAT_VERSION, Integer.toString(version));
        }
        if (!properties.isEmpty()) {
            UpdateProperties update = all.updateProperties();
            properties.forEach(update::set);
            update.commit();
        }
        addColumns(all, table, version);
        IcebergPartitions.ensureOwnSpec(all, table);
        declareOrder(all, Lists.transform(SortFields.of(table), path -> String.join(".", path.names())));
        all.commitTransaction();
    }

    private static void addColumns(Transaction all, TableSpec table, int version) {
        Schema stored = all.table().schema();
        List<Field> added = table.schema()
                .columns()
                .subList(stored.columns().size(), table.schema().size());
        List<String> relaxed = new ArrayList<>();
        IntStream.range(0, stored.columns().size())
                .forEach(i -> findRequired(
                        stored, stored.columns().get(i), table.schema().column(i), relaxed));
        int[] commented = IntStream.range(0, stored.columns().size())
                .filter(i -> !table.schema().column(i).comment().isEmpty()
                        && !table.schema()
                                .column(i)
                                .comment()
                                .equals(stored.columns().get(i).doc()))
                .toArray();
        if (!added.isEmpty() || !relaxed.isEmpty() || commented.length > 0) {
            UpdateSchema update = all.updateSchema();
            table.fields(commented).forEach(column -> update.updateColumnDoc(column.name(), column.comment()));
            IcebergTypes.fields(added, version)
                    .forEach(column -> update.addColumn(null, column.name(), column.type(), column.doc()));
            relaxed.forEach(update::makeColumnOptional);
            update.commit();
        }
    }

    /** Firth does not keep nulls out of what is nested in an adopted column. */
    private static void findRequired(Schema schema, Types.NestedField stored, Field field, List<String> found) {
        if (stored.isRequired() && field.nullable()) {
            found.add(schema.findColumnName(stored.fieldId()));
        }
        for (int i = 0;
                stored.type().isNestedType()
                        && i < stored.type().asNestedType().fields().size();
                i++) {
            findRequired(
                    schema,
                    stored.type().asNestedType().fields().get(i),
                    Layouts.partsOf(field.type()).get(i),
                    found);
        }
    }

    /** So that other tools' compactions keep it. */
    private static void declareOrder(Transaction all, List<String> columns) {
        Table lake = all.table();
        if (!columns.isEmpty()
                && !columns.equals(Lists.transform(
                        lake.sortOrder().fields(), field -> lake.schema().findColumnName(field.sourceId())))) {
            ReplaceSortOrder order = all.replaceSortOrder();
            columns.forEach(order::asc);
            order.commit();
        }
    }

    /** Of the columns that one of the lake's schemas and the table both have. */
    static StoredField layout(TableSpec table, Table lake, Schema schema) {
        Optional<NameMapping> names = Optional.ofNullable(lake.properties().get(TableProperties.DEFAULT_NAME_MAPPING))
                .map(NameMappingParser::fromJson);
        return layout(schema.columns(), table.schema().columns(), names).build();
    }

    /** The mapping has the names in files that have no ids, such as those of a table that was migrated from Hive. */
    private static StoredField.Builder layout(
            List<Types.NestedField> stored, List<Field> fields, Optional<NameMapping> names) {
        StoredField.Builder layout = StoredField.newBuilder();
        Set<String> taken = new HashSet<>();
        for (int i = 0; i < Math.min(stored.size(), fields.size()); i++) {
            Types.NestedField field = stored.get(i);
            List<Field> parts = Layouts.partsOf(fields.get(i).type());
            StoredField.Builder child = field.type().isNestedType()
                    ? layout(field.type().asNestedType().fields(), parts, names)
                    : Layouts.named(parts).toBuilder();
            child.setName(uniqueName(field.name(), taken))
                    .setId(field.fieldId())
                    .setById(true);
            names.map(mapping -> mapping.find(field.fieldId()))
                    .ifPresent(mapped -> child.addAllAliases(new TreeSet<>(mapped.names())));
            layout.addChildren(IcebergTypes.matches(field, fields.get(i)) ? child.build() : Layouts.ABSENT);
        }
        return layout;
    }
}
