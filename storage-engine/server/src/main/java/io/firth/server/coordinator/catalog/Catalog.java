package io.firth.server.coordinator.catalog;

import static io.firth.ErrorCode.DATABASE_NOT_FOUND;
import static io.firth.ErrorCode.TABLE_NOT_FOUND;

import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import io.firth.FirthException;
import io.firth.proto.CoordinatorState;
import io.firth.proto.DatabaseMeta;
import io.firth.server.metalog.IdSequence;
import io.firth.spec.TableSpec;
import io.firth.table.TablePath;
import io.firth.wire.UnnamedTables;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;

/** The databases and tables. {@link CatalogDecisions} decides what is applied here. */
public final class Catalog {
    public static final String DEFAULT_DATABASE = "default";

    /** {@code abandonedAt} is when a staged table is given up, or 0 for one that has its name at once. */
    public record Created(TableSpec table, long abandonedAt) {}

    /** Or renamed, or brought back after a drop. */
    public record Altered(TableSpec table) {}

    /** A staged table gets its name. */
    public record Installed(TableSpec table, Dropped replaced) {}

    /** {@code kept} are those of them that stay for UNDROP, as they are then. */
    public record Dropped(List<TableSpec> tables, List<TableSpec> kept) {
        public Dropped(List<TableSpec> tables) {
            this(tables, List.of());
        }
    }

    public record DatabaseDropped(String name, Dropped contents) {}

    private final IdSequence ids;
    private final ChangedTables changes = new ChangedTables();
    private final List<TableListener> listeners = new ArrayList<>();
    private final SortedMap<String, DatabaseMeta> databases = new TreeMap<>();
    private final SortedMap<Long, TableSpec> tables = new TreeMap<>();
    private final SortedMap<Long, TableSpec> kept = new TreeMap<>();
    private final Map<TablePath, Long> named = new HashMap<>();

    /** By table id: when it is given up. */
    private final SortedMap<Long, Long> staged = new TreeMap<>();

    /** Dropped tables whose buckets the groups may still hold. */
    private final SortedSet<Long> unpurged = new TreeSet<>();

    public Catalog(IdSequence ids, CoordinatorState saved) {
        this.ids = ids;
        apply(DatabaseMeta.newBuilder().setName(DEFAULT_DATABASE).build());
        saved.getDatabasesList().forEach(this::apply);
        saved.getTablesList().forEach(table -> add(new TableSpec(table.getMeta()), table.getAbandonedAt()));
        unpurged.addAll(saved.getUnpurgedTablesList());
    }

    public void saveTo(CoordinatorState.Builder state) {
        state.addAllDatabases(databases.values()).addAllUnpurgedTables(unpurged);
        Iterables.concat(tables.values(), kept.values())
                .forEach(table -> state.addTablesBuilder()
                        .setMeta(table.meta())
                        .setAbandonedAt(staged.getOrDefault(table.id(), 0L)));
    }

    /** Listeners hear of a change in the order that they were added. */
    public void addListener(TableListener listener) {
        listeners.add(listener);
    }

    public ChangedTables changes() {
        return changes;
    }

    /** By name. */
    public Collection<DatabaseMeta> databases() {
        return Collections.unmodifiableCollection(databases.values());
    }

    boolean hasDatabase(String lowerCaseName) {
        return databases.containsKey(lowerCaseName);
    }

    public DatabaseMeta database(String name) {
        DatabaseMeta database = databases.get(name.toLowerCase(Locale.ROOT));
        if (database == null) {
            throw DATABASE_NOT_FOUND.error("There is no database '%s'.", name);
        }
        return database;
    }

    /** By id, the staged ones too. */
    public Collection<TableSpec> tables() {
        return Collections.unmodifiableCollection(tables.values());
    }

    /** By id: those that are neither staged nor dropped. */
    public List<TableSpec> namedTables() {
        return tables.values().stream().filter(table -> !isStaged(table.id())).toList();
    }

    /**
     * By id: the dropped tables that are kept for UNDROP. They keep what the features know of them, and are otherwise
     * gone.
     */
    public Collection<TableSpec> keptTables() {
        return Collections.unmodifiableCollection(kept.values());
    }

    public Optional<TableSpec> findKept(long id) {
        return Optional.ofNullable(kept.get(id));
    }

    public boolean exists(long tableId) {
        return tables.containsKey(tableId);
    }

    /** A staged table takes commits, but has no name until it is installed. */
    public boolean isStaged(long tableId) {
        return staged.containsKey(tableId);
    }

    public Optional<TableSpec> find(long id) {
        return Optional.ofNullable(tables.get(id));
    }

    public TableSpec table(long id) {
        return find(id).orElseThrow(() -> notFound(id));
    }

    static FirthException notFound(long id) {
        return TABLE_NOT_FOUND.error("The %s was dropped or replaced.", UnnamedTables.of(id));
    }

    public Optional<TableSpec> find(TablePath path) {
        return Optional.ofNullable(named.get(path)).map(this::table);
    }

    public TableSpec table(TablePath path) {
        return find(path).orElseThrow(() -> TABLE_NOT_FOUND.error("There is no table %s.", path));
    }

    /** The staged tables that were not installed in time. */
    public List<TableSpec> overdue(long now) {
        return Maps.filterValues(staged, abandonedAt -> abandonedAt <= now).keySet().stream()
                .map(this::table)
                .toList();
    }

    List<Long> unpurged() {
        return List.copyOf(unpurged);
    }

    public void apply(DatabaseMeta database) {
        databases.put(database.getName(), database);
    }

    public void apply(DatabaseDropped dropped) {
        databases.remove(dropped.name());
        apply(dropped.contents());
    }

    public void apply(Created created) {
        ids.useUpTo(created.table().id());
        add(created.table(), created.abandonedAt());
        listeners.forEach(listener -> listener.created(created.table()));
    }

    public void apply(Altered altered) {
        long id = altered.table().id();
        find(id).ifPresent(before -> named.remove(before.path(), id));
        kept.remove(id);
        add(altered.table(), staged.getOrDefault(id, 0L));
        listeners.forEach(listener -> listener.altered(altered.table()));
    }

    public void apply(Installed installed) {
        apply(installed.replaced());
        staged.remove(installed.table().id());
        add(installed.table(), 0);
    }

    public void apply(Dropped dropped) {
        for (TableSpec table : dropped.tables()) {
            changes.noteWritten(table.id());
            tables.remove(table.id());
            staged.remove(table.id());
            kept.remove(table.id());
            named.remove(table.path(), table.id());
        }
        dropped.kept().forEach(table -> add(table, 0));
        List<TableSpec> gone = dropped.tables().stream()
                .filter(table -> !kept.containsKey(table.id()))
                .toList();
        gone.forEach(table -> unpurged.add(table.id()));
        if (!dropped.tables().isEmpty()) {
            listeners.forEach(listener -> listener.dropped(dropped.tables()));
        }
        if (!gone.isEmpty()) {
            listeners.forEach(listener -> listener.deleted(gone));
        }
    }

    /** No group has the dropped table any more. */
    public void markPurged(long tableId) {
        unpurged.remove(tableId);
    }

    private void add(TableSpec table, long abandonedAt) {
        changes.noteWritten(table.id());
        if (table.meta().getDroppedAt() > 0) {
            kept.put(table.id(), table);
            return;
        }
        tables.put(table.id(), table);
        if (abandonedAt == 0) {
            named.put(table.path(), table.id());
        } else {
            staged.put(table.id(), abandonedAt);
        }
    }
}
