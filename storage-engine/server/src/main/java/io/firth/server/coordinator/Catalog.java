package io.firth.server.coordinator;

import static io.firth.ErrorCode.DATABASE_EXISTS;
import static io.firth.ErrorCode.DATABASE_NOT_EMPTY;
import static io.firth.ErrorCode.DATABASE_NOT_FOUND;
import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.INVALID_OPTION;
import static io.firth.ErrorCode.IN_USE;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static io.firth.ErrorCode.TABLE_EXISTS;
import static io.firth.ErrorCode.TABLE_NOT_FOUND;
import static io.firth.ErrorCode.UNAVAILABLE;
import static io.firth.ErrorCode.UNSUPPORTED;

import io.firth.proto.AlterDatabase;
import io.firth.proto.AlterTable;
import io.firth.proto.CoordinatorState;
import io.firth.proto.DatabaseMeta;
import io.firth.proto.DropDatabase;
import io.firth.proto.RenameTable;
import io.firth.proto.StoredTable;
import io.firth.proto.TableMeta;
import io.firth.proto.Topology;
import io.firth.spec.LanceRules;
import io.firth.spec.Partitions;
import io.firth.spec.TableOptions;
import io.firth.spec.TableRules;
import io.firth.spec.TableSpec;
import io.firth.table.TablePath;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;

/** Databases and tables. Each change checks first, so that a refusal leaves nothing behind. */
final class Catalog {
    static final String DEFAULT_DATABASE = "default";
    private static final int MAX_TABLES = 100_000;
    /** A log that was written in an earlier protocol may have nested lakes, and must replay as it ran. */
    private static final int PROTOCOL_OF_SEPARATE_LAKES = 2;

    private final SortedMap<String, DatabaseMeta> databases = new TreeMap<>();
    private final SortedMap<Long, TableState> tables = new TreeMap<>();
    private final SortedMap<Long, TableState> views = new TreeMap<>();
    private final Map<TablePath, TableState> named = new HashMap<>();
    /** Dropped tables whose buckets the groups may still hold. */
    private final SortedSet<Long> unpurged = new TreeSet<>();

    private final SortedSet<String> abandonedLakes = new TreeSet<>();
    private final LakeFolders lakes = new LakeFolders();
    private Topology topology;
    private long lastId;

    Catalog(CoordinatorState saved) {
        databases.put(
                DEFAULT_DATABASE,
                DatabaseMeta.newBuilder().setName(DEFAULT_DATABASE).build());
        saved.getDatabasesList().forEach(database -> databases.put(database.getName(), database));
        saved.getTablesList().forEach(table -> add(new TableState(table)));
        unpurged.addAll(saved.getUnpurgedTablesList());
        abandonedLakes.addAll(saved.getAbandonedLakesList());
        topology = saved.getTopology();
        lastId = saved.getLastId();
    }

    void saveTo(CoordinatorState.Builder state) {
        state.addAllDatabases(databases.values())
                .addAllUnpurgedTables(unpurged)
                .addAllAbandonedLakes(abandonedLakes)
                .setTopology(topology)
                .setLastId(lastId);
        tables.values().forEach(table -> state.addTables(table.save()));
    }

    /** Returns the first of some consecutive ids. Tables, partitions, buckets and commits share one sequence. */
    long allocateIds(int count) {
        lastId += count;
        return lastId - count + 1;
    }

    Topology topology() {
        return topology;
    }

    void setTopology(Topology next) {
        // Version 1 is what the founders start from, and is never stored.
        if (next.getVersion() != Math.max(1, topology.getVersion()) + 1) {
            throw UNAVAILABLE.error("The topology has changed meanwhile.");
        }
        topology = next;
    }

    Collection<DatabaseMeta> databases() {
        return databases.values();
    }

    Collection<TableState> tables() {
        return tables.values();
    }

    Collection<TableState> views() {
        return views.values();
    }

    SortedSet<Long> unpurged() {
        return unpurged;
    }

    SortedSet<String> abandonedLakes() {
        return abandonedLakes;
    }

    DatabaseMeta database(String name) {
        DatabaseMeta database = databases.get(name.toLowerCase(Locale.ROOT));
        if (database == null) {
            throw DATABASE_NOT_FOUND.error("There is no database '%s'.", name);
        }
        return database;
    }

    void createDatabase(DatabaseMeta database) {
        String name = database.getName().toLowerCase(Locale.ROOT);
        TableRules.checkName("database", name);
        if (name.equals("sys")) {
            throw INVALID_ARGUMENT.error("The database name 'sys' is reserved.");
        }
        if (databases.putIfAbsent(name, database.toBuilder().setName(name).build()) != null) {
            throw DATABASE_EXISTS.error("Database '%s' exists already.", name);
        }
    }

    void alterDatabase(AlterDatabase change) {
        DatabaseMeta.Builder database = database(change.getName()).toBuilder().putAllProperties(change.getSetMap());
        change.getUnsetList().forEach(database::removeProperties);
        databases.put(database.getName(), database.build());
    }

    void dropDatabase(DropDatabase change) {
        String name = database(change.getName()).getName();
        if (name.equals(DEFAULT_DATABASE)) {
            throw UNSUPPORTED.error("The database 'default' cannot be dropped.");
        }
        List<TableState> contents = tables.values().stream()
                .filter(table -> table.spec.path().database().equals(name))
                .toList();
        if (!change.getCascade() && !contents.stream().allMatch(TableState::isStaged)) {
            throw DATABASE_NOT_EMPTY.error("Database '%s' has tables. Drop them first, or use CASCADE.", name);
        }
        ViewRules.checkUnread(this, contents);
        contents.forEach(this::drop);
        databases.remove(name);
    }

    boolean exists(long tableId) {
        return tables.containsKey(tableId);
    }

    TableState table(long id) {
        TableState table = tables.get(id);
        if (table == null) {
            throw TABLE_NOT_FOUND.error("The table with id %d was dropped or replaced.", id);
        }
        return table;
    }

    Optional<TableState> find(TablePath path) {
        return Optional.ofNullable(named.get(path));
    }

    TableState table(TablePath path) {
        return find(path).orElseThrow(() -> TABLE_NOT_FOUND.error("There is no table %s.", path));
    }

    /** {@code abandonedAt} is 0 for a table that gets its name at once. */
    TableState create(TableMeta given, long now, long abandonedAt) {
        TableMeta checked = TableRules.check(given);
        database(checked.getDatabase());
        ViewRules.checkSourcesExist(this, checked);
        if (abandonedAt == 0) {
            checkFree(new TablePath(checked.getDatabase(), checked.getName()));
        }
        if (tables.size() >= MAX_TABLES) {
            throw LIMIT_EXCEEDED.error("The cluster has its limit of %,d tables.", MAX_TABLES);
        }
        TableMeta meta = withLake(checked.toBuilder()
                .setId(allocateIds(1))
                .setRevision(1)
                .setSchemaId(1)
                .setCreatedAt(now)
                .clearLakeLocation()
                .build());
        TableState table = new TableState(StoredTable.newBuilder()
                .setMeta(meta)
                .setAbandonedAt(abandonedAt)
                .build());
        add(table);
        return table;
    }

    private void add(TableState table) {
        tables.put(table.id(), table);
        lakes.add(table.spec);
        if (table.spec.isView()) {
            views.put(table.id(), table);
        }
        if (!table.isStaged()) {
            named.put(table.spec.path(), table);
        }
    }

    private void checkFree(TablePath path) {
        if (named.containsKey(path)) {
            throw TABLE_EXISTS.error("Table %s exists already.", path);
        }
    }

    void install(TableState table, boolean replace) {
        TableState old = named.get(table.spec.path());
        if (!table.isStaged()) {
            return;
        }
        ViewRules.checkSourcesExist(this, table.spec.meta());
        if (replace && old != null) {
            ViewRules.checkUnread(this, List.of(old));
            if (table.spec.meta().getView().getSourcesList().stream()
                    .anyMatch(source -> source.getTableId() == old.id())) {
                throw IN_USE.error("%s cannot be replaced by a view of itself.", old.spec);
            }
            drop(old);
        }
        checkFree(table.spec.path());
        table.abandonedAt = 0;
        add(table);
    }

    void abandon(TableState table) {
        if (table.isStaged()) {
            drop(table);
        }
    }

    /** The lake stays where it is. */
    void rename(TableState table, RenameTable change) {
        TablePath path = new TablePath(database(change.getDatabase()).getName(), change.getName());
        TableRules.checkName("table", path.name());
        ViewRules.checkUnread(this, List.of(table));
        checkFree(path);
        named.remove(table.spec.path(), table);
        TableMeta meta = table.spec.meta();
        table.spec = new TableSpec(meta.toBuilder()
                .setDatabase(path.database())
                .setName(path.name())
                .setRevision(meta.getRevision() + 1)
                .build());
        add(table);
    }

    void alter(TableState table, AlterTable change) {
        TableSpec altered = new TableSpec(withLake(Alterations.apply(table.spec, change)));
        if (altered.hasLake() && !table.spec.hasLake()) {
            table.partitions.values().forEach(partition -> Partitions.checkFitsLake(altered, partition.getKey()));
        }
        table.spec = altered;
        lakes.add(altered);
    }

    /** Fixes the lake's location when the lake is turned on. */
    private TableMeta withLake(TableMeta meta) {
        TableSpec table = new TableSpec(meta);
        if (table.hasLake() || !table.get(TableOptions.LAKE_ENABLED)) {
            return meta;
        }
        String location = table.find(TableOptions.LAKE_LOCATION)
                .orElse(LakeFolders.defaultLocation(topology.getWarehouse(), table));
        if (table.get(TableOptions.LAKE_FORMAT) == TableOptions.Lake.LANCE) {
            LanceRules.checkLocation(location);
        }
        Optional<TableSpec> other = keepsLakesSeparate()
                ? lakes.overlapping(location).map(id -> table(id).spec)
                : tables.values().stream()
                        .map(state -> state.spec)
                        .filter(spec -> spec.meta().getLakeLocation().equals(location))
                        .findFirst();
        if (other.isPresent()) {
            throw INVALID_OPTION.error(
                    "The folder '%s' overlaps the lake of %s. Each table needs a folder of its own, so set table.datalake.location to another.",
                    location, other.get());
        }
        if (keepsLakesSeparate() && table.find(TableOptions.LAKE_LOCATION).isPresent()) {
            LakeFolders.checkClearOfDefaults(location, topology.getWarehouse());
            LakeFolders.checkClearOfAbandoned(location, abandonedLakes);
        }
        return meta.toBuilder().setLakeLocation(location).build();
    }

    private boolean keepsLakesSeparate() {
        return topology.getProtocol() >= PROTOCOL_OF_SEPARATE_LAKES;
    }

    void drop(TableState table) {
        tables.remove(table.id());
        views.remove(table.id());
        named.remove(table.spec.path(), table);
        unpurged.add(table.id());
        lakes.remove(table.spec);
        String lake = table.spec.meta().getLakeLocation();
        // A lake in the user's own location or catalog is the user's to delete, and so is one with another lake in it.
        if (table.spec.hasLake()
                && table.spec.find(TableOptions.LAKE_LOCATION).isEmpty()
                && table.spec.find(TableOptions.ICEBERG_IDENTIFIER).isEmpty()
                && !(keepsLakesSeparate() && lakes.within(lake).isPresent())) {
            abandonedLakes.add(lake);
        }
    }
}
