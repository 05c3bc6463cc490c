package io.firth.spark.table;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.TABLE_NOT_FOUND;
import static io.firth.ErrorCode.UNSUPPORTED;

import io.firth.Spelling;
import io.firth.client.rpc.Cluster;
import io.firth.lake.format.LakeFormat;
import io.firth.lake.plan.ScanRequest;
import io.firth.lake.plan.Version;
import io.firth.lake.plan.Versions;
import io.firth.proto.AlterTable;
import io.firth.proto.BucketRange;
import io.firth.proto.Change;
import io.firth.proto.CreateTable;
import io.firth.proto.TableMeta;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.connect.SparkOptions;
import io.firth.spark.feed.Feed;
import io.firth.spark.sys.ListedTable;
import io.firth.spark.types.Catalyst;
import io.firth.spark.types.SparkTypes;
import io.firth.spark.write.SaveAsTable;
import io.firth.spark.write.WriteTarget;
import io.firth.spec.SavedQueries;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.spec.ViewColumns;
import io.firth.table.TablePath;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.StagedTable;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableChange;
import org.apache.spark.sql.connector.expressions.Transform;

/** Loads and creates the tables of one cluster. */
public final class Tables {
    private static final List<String> SUFFIXES =
            List.of("lake", "buckets", "changelog", "binlog", "changes", "history", "salvage");

    private final Endpoint endpoint;

    private final boolean inCatalog;

    /** {@code inCatalog} is false for {@code format("firth")}. */
    public Tables(Endpoint endpoint, boolean inCatalog) {
        this.endpoint = endpoint;
        this.inCatalog = inCatalog;
    }

    WritableTable writable(TableSpec table) {
        return new WritableTable(
                endpoint, ScanRequest.everything(table), inCatalog ? WriteTarget.CATALOG : WriteTarget.FORMAT);
    }

    /** As it is now, whatever the session reads in its place. */
    public Table stored(TableSpec table) {
        return at(ScanRequest.everything(table));
    }

    public Table at(ScanRequest version) {
        return new ReadableTable(endpoint, version);
    }

    /** {@code version} is the name of a lease, or the number of a commit. */
    public Table loadVersion(TablePath path, String version) {
        return at(Versions.named(endpoint.cluster(), withVersions(path), version));
    }

    public Table loadAtTime(TablePath path, long micros) {
        return at(Versions.atTime(withVersions(path), Math.floorDiv(micros, 1000)));
    }

    private TableSpec withVersions(TablePath path) {
        if (path.name().contains("$")) {
            throw UNSUPPORTED.error(
                    "%s is a virtual table, which has no versions. Use time travel on its table.", path);
        }
        return endpoint.cluster().table(path);
    }

    /** The name may end in a suffix such as {@code $lake}. */
    public Table load(TablePath path) {
        if (path.database().equals(ListedTable.SYSTEM_DATABASE)) {
            return systemTables()
                    .filter(table -> table.name().equals(ListedTable.SYSTEM_DATABASE + "." + path.name()))
                    .findFirst()
                    .orElseThrow(() -> TABLE_NOT_FOUND.error("There is no table sys.%s.", path.name()));
        }
        String[] parts = path.name().split("\\$", 2);
        TableSpec table = endpoint.cluster().tableOrView(new TablePath(path.database(), parts[0]));
        if (parts.length == 1 && table.meta().hasSavedQuery()) {
            return new PlainView(endpoint, table);
        }
        SavedQueries.checkHasRows(table);
        if (parts.length == 1) {
            return SparkFeature.ALL.get().stream()
                    .flatMap(feature -> feature.standIn(endpoint, table).stream())
                    .findFirst()
                    .orElseGet(() -> writable(table));
        }
        return switch (parts[1]) {
            case "lake" ->
                new ReadableTable(endpoint, ScanRequest.everything(table).from(ScanRequest.Base.LAKE_ONLY));
            case "salvage" ->
                new ReadableTable(endpoint, ScanRequest.everything(table).from(ScanRequest.Base.SALVAGE));
            case "changelog" -> new FeedTable(endpoint, table, Feed.CHANGELOG);
            case "binlog" -> new FeedTable(endpoint, table, Feed.BINLOG);
            case "changes" -> new FeedTable(endpoint, table, Feed.CHANGES);
            case "history" -> HistoryTable.of(endpoint.cluster(), table);
            case "buckets" -> BucketsTable.of(endpoint.cluster(), table);
            default ->
                throw INVALID_ARGUMENT.error(
                        "%s has no virtual table $%s.%s",
                        table, parts[1], Spelling.hint(parts[1], SUFFIXES, guess -> "$" + guess));
        };
    }

    public Stream<ListedTable> systemTables() {
        return SparkFeature.ALL.get().stream().flatMap(feature -> feature.systemTables(endpoint).stream());
    }

    /** The stored table or view that a change is meant for. */
    public TableSpec toChange(TablePath path) {
        if (path.name().contains("$") || path.database().equals(ListedTable.SYSTEM_DATABASE)) {
            throw UNSUPPORTED.error("%s is a virtual table, which is read-only. Write to an ordinary table.", path);
        }
        return endpoint.cluster().tableOrView(path);
    }

    public Table loadForWriting(TablePath path) {
        SaveAsTable.noteLoad();
        TableSpec table = checkWritable(toChange(path));
        SchemaEvolution.checkStatement(table);
        return writable(table);
    }

    public static TableSpec checkWritable(TableSpec table) {
        SavedQueries.checkHasRows(table);
        if (table.isView()) {
            throw ViewColumns.notWritable(table);
        }
        return table;
    }

    /** With every column, a view's hidden ones too. */
    public Table whole(TableSpec table, Version version) {
        return new ReadableTable(
                endpoint,
                ScanRequest.everything(table).select(table.allColumns()).at(version));
    }

    /** Some ranges of the table's changelog, which the caller holds. */
    public Table changes(TableSpec table, List<BucketRange> ranges) {
        return new FeedTable(endpoint, table, Feed.CHANGELOG, Feed.CHANGELOG.schema(table), ranges);
    }

    public Table create(TableMeta table) {
        return writable(create(table, false));
    }

    public StagedTable stage(TableMeta table, boolean replaces) {
        return new UnnamedTable(endpoint, create(table, true), replaces);
    }

    /** What CREATE OR REPLACE fills. Spark asks the same for an overwrite by {@code saveAsTable}, which keeps the table. */
    public StagedTable stageReplacement(
            TablePath path, Column[] columns, Transform[] partitioning, Map<String, String> properties) {
        boolean saving = SaveAsTable.isRunning();
        Optional<TableSpec> kept = saving ? endpoint.cluster().findTable(path) : Optional.empty();
        if (kept.isEmpty()) {
            return stage(Definitions.of(path, columns, partitioning, properties), !saving);
        }
        TableSpec table = checkWritable(kept.get());
        if (SparkOptions.isOn(SparkOptions.OVERWRITE_SCHEMA, SaveAsTable.options())) {
            if (table.has(TableOptions.LAKE_LOCATION) || table.has(TableOptions.ICEBERG_IDENTIFIER)) {
                throw UNSUPPORTED.error(
                        "overwriteSchema makes a new table, which cannot have the lake that you named for %s. Change its columns with ALTER TABLE, then overwrite its rows.",
                        table);
            }
            return stage(
                    Definitions.of(path, columns, partitioning, writable(table).propertiesUnder(properties)), true);
        }
        if (SparkOptions.mergesSchema(SaveAsTable.options())) {
            table = SchemaEvolution.merge(
                    endpoint,
                    table,
                    SparkTypes.declared(
                            Arrays.stream(columns).map(Columns::field).toList()));
        }
        return OverwrittenTable.of(endpoint, table, columns, partitioning, properties);
    }

    public TableSpec create(TableMeta table, boolean staged) {
        checkLakeJar(new TablePath(table.getDatabase(), table.getName()), table.getOptionsMap());
        Cluster cluster = endpoint.cluster();
        return cluster.spec(cluster.changeOnce(Change.newBuilder()
                        .setCreateTable(CreateTable.newBuilder().setTable(table).setStaged(staged)))
                .getTable());
    }

    public Table alter(TablePath path, List<TableChange> changes) {
        TableSpec table = toChange(path);
        Alteration read = new Alteration(table, changes);
        AlterTable.Builder alteration = read.toRequest();
        read.addedWithDefault()
                .filter(any ->
                        !Catalyst.dataset(Catalyst.relation(stored(table))).isEmpty())
                .ifPresent(column -> {
                    throw UNSUPPORTED.error(
                            "Column '%s' cannot be added to %s with a DEFAULT, because the rows so far would not have it. Add it without one, then run ALTER COLUMN ... SET DEFAULT for new rows.",
                            column, table);
                });
        Map<String, String> options = TableOptions.ALL.check(table.meta().getOptionsMap());
        options.putAll(TableOptions.ALL.check(alteration.getSetMap()));
        alteration.getUnsetList().forEach(options::remove);
        if (!table.hasLake() || TableOptions.LAKE_FORMAT.get(options) != table.get(TableOptions.LAKE_FORMAT)) {
            checkLakeJar(path, options);
        }
        return writable(Constraints.alter(endpoint, table, alteration));
    }

    /** This session must not give a table a lake that it could not read. */
    private static void checkLakeJar(TablePath path, Map<String, String> given) {
        Map<String, String> options = TableOptions.ALL.check(given);
        if (TableOptions.LAKE_ENABLED.get(options)) {
            LakeFormat.of(TableOptions.LAKE_FORMAT.get(options), path);
        }
    }
}
