package io.firth.server.coordinator;

import static io.firth.ErrorCode.INVALID_OPTION;

import com.google.common.collect.TreeMultimap;
import io.firth.spec.Locations;
import io.firth.spec.TableSpec;
import java.util.Collection;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Where the tables' lakes are. None may be inside another, since dropping a table and removing orphan files both delete
 * whatever is below a lake's folder.
 */
final class LakeFolders {
    /** Below the warehouse: the warehouse itself, a database's folder, or a default folder and all that is in it. */
    private static final Pattern KEPT_FOR_DEFAULTS = Pattern.compile("(?s)([^/]+\\.db/([^/]*-\\d+/.*)?)?");

    private final TreeMultimap<String, Long> tablesByFolder = TreeMultimap.create();

    static String defaultLocation(String warehouse, TableSpec table) {
        String folder = (table.meta().getDatabase() + ".db/" + table.meta().getName()).replaceAll("[^a-z0-9_./-]", "_");
        return warehouse + "/" + folder + "-" + table.id();
    }

    /** Refuses a location that the default folder of a later table could be around or inside. */
    static void checkClearOfDefaults(String location, String warehouse) {
        String folder = Locations.folder(location);
        String root = Locations.folder(warehouse);
        if (root.startsWith(folder)
                || (folder.startsWith(root)
                        && KEPT_FOR_DEFAULTS
                                .matcher(folder.substring(root.length()))
                                .matches())) {
            throw INVALID_OPTION.error(
                    "table.datalake.location '%s' overlaps the folders that the warehouse '%s' gives to other tables. Choose a folder outside the warehouse, or leave the option out.",
                    location, warehouse);
        }
    }

    /** Refuses a location that would be deleted with the lake of a dropped table. */
    static void checkClearOfAbandoned(String location, Collection<String> abandoned) {
        String folder = Locations.folder(location);
        if (abandoned.stream()
                .map(Locations::folder)
                .anyMatch(other -> other.startsWith(folder) || folder.startsWith(other))) {
            throw INVALID_OPTION.error(
                    "table.datalake.location '%s' overlaps the lake of a dropped table, which is being deleted. Choose another folder.",
                    location);
        }
    }

    void add(TableSpec table) {
        if (table.hasLake()) {
            tablesByFolder.put(Locations.folder(table.meta().getLakeLocation()), table.id());
        }
    }

    void remove(TableSpec table) {
        tablesByFolder.remove(Locations.folder(table.meta().getLakeLocation()), table.id());
    }

    /** A table whose lake is at the location or below it. */
    Optional<Long> within(String location) {
        String folder = Locations.folder(location);
        return Optional.ofNullable(tablesByFolder.keySet().ceiling(folder))
                .filter(next -> next.startsWith(folder))
                .map(next -> tablesByFolder.get(next).first());
    }

    /** A table whose lake is at the location, below it or above it. */
    Optional<Long> overlapping(String location) {
        String folder = Locations.folder(location);
        Stream<String> ancestors = IntStream.range(0, folder.length())
                .filter(i -> folder.charAt(i) == '/')
                .mapToObj(i -> folder.substring(0, i + 1));
        return within(location)
                .or(() -> ancestors
                        .flatMap(above -> tablesByFolder.get(above).stream())
                        .findFirst());
    }
}
