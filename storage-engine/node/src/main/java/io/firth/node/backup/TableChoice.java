package io.firth.node.backup;

import static io.firth.ErrorCode.TABLE_NOT_FOUND;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import io.firth.Spelling;
import io.firth.proto.CatalogExport;
import io.firth.proto.TableMeta;
import io.firth.proto.ViewSource;
import io.firth.table.TablePath;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** The tables that a backup or a restore is for, or all of them if none is named. */
public record TableChoice(List<TablePath> named) {
    public static final TableChoice ALL = new TableChoice(List.of());

    static TablePath pathOf(TableMeta table) {
        return new TablePath(table.getDatabase(), table.getName());
    }

    /** By id. A view brings its sources, which come before it. {@code place} is what errors call the tables. */
    SortedMap<Long, TableMeta> among(List<TableMeta> tables, String place) {
        Map<Long, TableMeta> byId = Maps.uniqueIndex(tables, TableMeta::getId);
        if (named.isEmpty()) {
            return new TreeMap<>(byId);
        }
        Map<TablePath, TableMeta> byPath = Maps.uniqueIndex(tables, TableChoice::pathOf);
        SortedMap<Long, TableMeta> chosen = new TreeMap<>();
        for (TablePath path : named) {
            TableMeta table = byPath.get(path);
            if (table == null) {
                throw TABLE_NOT_FOUND.error(
                        "%s has no table %s.%s",
                        place,
                        path,
                        Spelling.hint(
                                path.toString(),
                                Lists.transform(tables, one -> pathOf(one).toString())));
            }
            addWithSources(table, byId, chosen);
        }
        return chosen;
    }

    private static void addWithSources(TableMeta table, Map<Long, TableMeta> all, Map<Long, TableMeta> chosen) {
        if (chosen.put(table.getId(), table) == null) {
            for (ViewSource source : table.getView().getSourcesList()) {
                addWithSources(requireNonNull(all.get(source.getTableId())), all, chosen);
            }
        }
    }

    /** What belongs to the chosen tables. A connector's position holds for all of its tables or none, so it belongs to no choice. */
    CatalogExport narrow(CatalogExport catalog, Collection<TableMeta> chosen) {
        if (named.isEmpty()) {
            return catalog;
        }
        Set<Long> ids = chosen.stream().map(TableMeta::getId).collect(Collectors.toSet());
        Set<String> databases = chosen.stream().map(TableMeta::getDatabase).collect(Collectors.toSet());
        Set<TablePath> paths = chosen.stream().map(TableChoice::pathOf).collect(Collectors.toSet());
        return CatalogExport.newBuilder()
                .setLastId(catalog.getLastId())
                .addAllDatabases(Iterables.filter(catalog.getDatabasesList(), one -> databases.contains(one.getName())))
                .addAllTables(Iterables.filter(catalog.getTablesList(), one -> ids.contains(one.getTableId())))
                .addAllSubscriptions(Iterables.filter(
                        catalog.getSubscriptionsList(),
                        one -> ids.contains(one.getSubscription().getTableId())))
                .addAllGrants(Iterables.filter(
                        catalog.getGrantsList(),
                        one -> !one.getTable().isEmpty()
                                && paths.contains(new TablePath(one.getDatabase(), one.getTable()))))
                .build();
    }
}
