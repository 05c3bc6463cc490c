package io.firth.server.coordinator.catalog;

import static com.google.common.base.Preconditions.checkState;

import io.firth.proto.CoordinatorState;
import io.firth.proto.StoredTable;
import io.firth.spec.TableSpec;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.Function;

/** What one feature keeps for each table. A value begins and ends with its table, and is stored with it. */
public final class PerTable<T> implements TableListener {
    private final Function<StoredTable, T> load;
    private final SortedMap<Long, T> values = new TreeMap<>();

    /** {@code load} also makes a new table's value, from an empty message. */
    public PerTable(Catalog catalog, CoordinatorState saved, Function<StoredTable, T> load) {
        this.load = load;
        saved.getTablesList().forEach(table -> values.put(table.getMeta().getId(), load.apply(table)));
        catalog.addListener(this);
    }

    /** After the catalog, which adds the tables. */
    public void saveTo(CoordinatorState.Builder state, BiConsumer<StoredTable.Builder, T> save) {
        state.getTablesBuilderList()
                .forEach(table -> save.accept(table, get(table.getMeta().getId())));
    }

    /** Refuses a table that does not exist. */
    public T get(long tableId) {
        return find(tableId).orElseThrow(() -> Catalog.notFound(tableId));
    }

    public Optional<T> find(long tableId) {
        return Optional.ofNullable(values.get(tableId));
    }

    public void set(long tableId, T value) {
        checkState(values.replace(tableId, value) != null, "There is no table %s.", tableId);
    }

    @Override
    public void created(TableSpec table) {
        values.put(table.id(), load.apply(StoredTable.getDefaultInstance()));
    }

    @Override
    public void deleted(List<TableSpec> tables) {
        tables.forEach(table -> values.remove(table.id()));
    }
}
