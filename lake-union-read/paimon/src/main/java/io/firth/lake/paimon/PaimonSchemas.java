package io.firth.lake.paimon;

import static io.firth.ErrorCode.LAKE_CONFLICT;

import com.google.common.base.Strings;
import io.firth.FirthException;
import io.firth.lake.format.LakeColumns;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.types.DataField;

/** The Paimon schema that a table's lake has. */
final class PaimonSchemas {
    /** The number of buckets that Firth has last changed the lake's option to. */
    private static final String OWN_BUCKETS = "firth.bucket";

    private static final String VECTORS = "deletion-vectors.enabled";

    private PaimonSchemas() {}

    /** The options that the lake's rows depend on. */
    private static Map<String, String> options(TableSpec table, boolean hasPrimaryKey) {
        Map<String, String> options = new TreeMap<>(Map.of(
                "file.format", "parquet", "bucket", hasPrimaryKey ? Integer.toString(table.bucketCount()) : "-1"));
        if (hasPrimaryKey) {
            options.put("bucket-key", String.join(",", table.names(table.bucketKey())));
        }
        if (table.keyed()) {
            options.put(VECTORS, "true");
        }
        return options;
    }

    /**
     * Gives an adopted table the options that Firth's files need. Paimon refuses to alter them, since other files may
     * not suit them. These do by now: they are merged, and in the table's buckets.
     */
    static void takeOver(PaimonFolder folder) {
        TableSchema found = folder.schema();
        Map<String, String> options = new TreeMap<>(found.options());
        options.putAll(options(folder.table(), folder.hasPrimaryKey()));
        if (!options.equals(found.options())) {
            replace(folder, found, options);
        }
    }

    /** The table with the columns that a schema has. */
    static TableSpec versionOf(TableSpec table, TableSchema schema) {
        return LakeColumns.of(table, schema.options().get(LakeColumns.PROPERTY));
    }

    /** A log table's lake gets them when its first row is deleted. Its readers would pass over them otherwise. */
    static void enableDeletionVectors(PaimonFolder folder) {
        if (!Boolean.parseBoolean(folder.schema().options().get(VECTORS))) {
            Map<String, String> options = new TreeMap<>(folder.schema().options());
            options.put(VECTORS, "true");
            replace(folder, folder.schema(), options);
        }
    }

    /** It sets the whole schema, since Paimon's own changes cannot swap two names, or change the fields of a key. */
    private static void evolve(PaimonFolder folder) {
        TableSpec table = folder.table();
        TableSchema found = folder.schema();
        AtomicInteger nextId = new AtomicInteger(found.highestFieldId() + 1);
        TableSpec stored = versionOf(table, found);
        List<DataField> fields = PaimonTypes.evolved(
                found.fields(), table.conversionFrom(stored.schemaId()).columns(), nextId);
        Map<String, String> options = new TreeMap<>(found.options());
        if (folder.hasPrimaryKey() && found.numBuckets() > 0 && found.numBuckets() != table.bucketCount()) {
            List.of("bucket", OWN_BUCKETS).forEach(name -> options.put(name, Integer.toString(table.bucketCount())));
        }
        if (!table.hasVersion(stored.schemaId())) {
            options.putAll(options(table, folder.hasPrimaryKey()));
            options.put(LakeColumns.PROPERTY, LakeColumns.property(table).orElseThrow());
        }
        if (!fields.equals(found.fields()) || !options.equals(found.options())) {
            replace(
                    folder,
                    new TableSchema(
                            0,
                            fields,
                            nextId.get() - 1,
                            found.partitionKeys(),
                            folder.hasPrimaryKey() ? table.names(table.primaryKey()) : List.of(),
                            options,
                            found.comment()),
                    options);
        }
    }

    /** Commits a schema as the next one. */
    static void replace(PaimonFolder folder, TableSchema schema, Map<String, String> options) {
        TableSchema latest = folder.schema();
        try {
            if (!folder.schemas()
                    .commit(new TableSchema(
                            latest.id() + 1,
                            schema.fields(),
                            Math.max(latest.highestFieldId(), schema.highestFieldId()),
                            schema.partitionKeys(),
                            schema.primaryKeys(),
                            options,
                            schema.comment()))) {
                throw folder.parquet().conflict();
            }
        } catch (Exception e) {
            throw FirthException.of(e);
        }
    }

    /** Makes the lake's table, or checks that the one there is still the table's own and adds what it lacks. */
    static void ensure(PaimonFolder folder, Optional<TableSchema> ofLastRound) throws IOException {
        TableSpec table = folder.table();
        Optional<TableSchema> existing = folder.latestSchema();
        try {
            if (existing.isEmpty()) {
                folder.parquet().checkUnused();
                folder.schemas().createTable(schema(table));
            } else {
                Optional<String> difference = difference(folder, ofLastRound);
                if (difference.isPresent()) {
                    throw folder.parquet().overwritten("another tool has altered the lake's " + difference.get());
                }
                evolve(folder);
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
                .forEach(column ->
                        schema.column(column.name(), PaimonTypes.of(column), Strings.emptyToNull(column.comment())));
        return schema.primaryKey(table.names(table.primaryKey()))
                .partitionKeys(table.names(table.partitionColumns()))
                .options(options(table, table.keyed()))
                .options(LakeColumns.property(table)
                        .map(version -> Map.of(LakeColumns.PROPERTY, version))
                        .orElse(Map.of()))
                .option(PartitionFolders.LEGACY_NAMING, Boolean.toString(PartitionFolders.needLegacyNaming(table)))
                .comment(Strings.emptyToNull(table.meta().getComment()))
                .build();
    }

    /** Empty if the latest schema is one that rounds can go on with. */
    static Optional<String> difference(PaimonFolder folder, Optional<TableSchema> ofLastRound) {
        TableSchema found = folder.schema();
        TableSpec table = versionOf(folder.table(), found);
        List<DataField> fields = found.fields();
        List<DataField> earlier = ofLastRound
                .filter(schema -> table.hasVersion(versionOf(table, schema).schemaId()))
                .map(TableSchema::fields)
                .orElse(List.of());
        boolean same = fields.size() <= table.schema().size()
                && earlier.size() <= fields.size()
                && IntStream.range(0, fields.size())
                        .allMatch(i -> PaimonTypes.matches(
                                        fields.get(i), table.schema().column(i))
                                && (i >= earlier.size()
                                        || earlier.get(i).id() == fields.get(i).id()));
        if (!same
                || !found.primaryKeys().equals(folder.hasPrimaryKey() ? table.names(table.primaryKey()) : List.of())
                || !found.partitionKeys().equals(table.names(table.partitionColumns()))) {
            return Optional.of("schema to " + found.logicalRowType().asSQLString());
        }
        if (table.meta().hasAdoption() && ofLastRound.isEmpty()) {
            return Optional.empty();
        }

        // Each file says how many buckets its partition has, and the option follows a rescale.
        return options(table, folder.hasPrimaryKey()).entrySet().stream()
                .filter(option ->
                        !(option.getKey().equals("bucket") && folder.hasPrimaryKey() && isOwnCount(found, ofLastRound)))
                .filter(option -> !option.getValue().equals(found.options().get(option.getKey())))
                .map(option -> "option '" + option.getKey() + "', which must be '" + option.getValue() + "'")
                .findFirst();
    }

    /** Whether Firth has set the option, for a bucket.num that the table had or has. */
    private static boolean isOwnCount(TableSchema found, Optional<TableSchema> ofLastRound) {
        String count = String.valueOf(found.options().get("bucket"));
        return count.equals(found.options()
                .getOrDefault(OWN_BUCKETS, ofLastRound.orElse(found).options().get("bucket")));
    }
}
