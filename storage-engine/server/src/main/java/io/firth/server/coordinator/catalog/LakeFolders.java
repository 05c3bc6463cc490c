package io.firth.server.coordinator.catalog;

import static io.firth.ErrorCode.INVALID_OPTION;
import static io.firth.ErrorCode.IN_USE;
import static io.firth.ErrorCode.UNAVAILABLE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import com.google.common.collect.TreeMultimap;
import com.google.common.hash.Hashing;
import io.firth.proto.CoordinatorState;
import io.firth.proto.InstallTable;
import io.firth.proto.LakeMeta;
import io.firth.proto.MoveLakes;
import io.firth.proto.TableMeta;
import io.firth.proto.Topology;
import io.firth.spec.LakeRules;
import io.firth.spec.Lakes;
import io.firth.spec.LanceRules;
import io.firth.spec.Locations;
import io.firth.spec.Option;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.wire.Protocol;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Where the tables' lakes are. None may be inside another, since dropping a table and removing orphan files both delete
 * whatever is below a lake's folder.
 */
public final class LakeFolders implements TableListener, TableGuard {
    /** A log that was written in an earlier protocol may have nested lakes, or databases that share a folder, and must replay as it ran. */
    private static final int PROTOCOL_OF_SEPARATE_LAKES = 2;

    private static final int DIGEST_CHARS = 16;

    /** The first release refuses them, and its replicas must agree with today's during an upgrade. */
    private static final ImmutableList<Option<?>> LATER_OPTIONS = ImmutableList.of(
            TableOptions.ICEBERG_VERSION, TableOptions.DELTA_VECTORS, TableOptions.LAKE_SORT, TableOptions.ROW_TTL);

    /** Below the warehouse: the warehouse itself, a database's folder, or a default folder and all that is in it. */
    private static final Pattern KEPT_FOR_DEFAULTS = Pattern.compile("(?s)([^/]+\\.db/([^/]*-\\d+/.*)?)?");

    private static final Pattern DEFAULT_FOLDER = Pattern.compile("(?s)[^/]+\\.db/[^/]*-\\d+/");

    private final Catalog catalog;
    private final Supplier<Topology> topology;
    private final TreeMultimap<String, Long> tablesByFolder = TreeMultimap.create();

    /** By id: the tables that have or had a lake, as they were when their folders were noted. */
    private final Map<Long, TableMeta> noted = new HashMap<>();
    /** By location: the table that was dropped, or an empty one if that is not known. */
    private final SortedMap<String, TableMeta> abandoned = new TreeMap<>();

    public LakeFolders(Catalog catalog, Supplier<Topology> topology, CoordinatorState saved) {
        this.catalog = catalog;
        this.topology = topology;
        Iterables.concat(catalog.tables(), catalog.keptTables()).forEach(this::add);
        saved.getAbandonedLakesList()
                .forEach(lake ->
                        abandoned.put(lake, saved.getAbandonedTablesOrDefault(lake, TableMeta.getDefaultInstance())));
        catalog.addListener(this);
    }

    public void saveTo(CoordinatorState.Builder state) {
        state.addAllAbandonedLakes(abandoned.keySet()).putAllAbandonedTables(abandonedTables());
    }

    /** The lakes of dropped tables, for a tiering worker to delete. */
    public List<String> abandoned() {
        return List.copyOf(abandoned.keySet());
    }

    /** By location: the tables that had them, as far as those are known. */
    public SortedMap<String, TableMeta> abandonedTables() {
        return new TreeMap<>(Maps.filterValues(abandoned, table -> table != null && table.getId() != 0));
    }

    /** Whether a cluster of several servers would lose the table's lake with the data folder of one, or may have lost it so. */
    public boolean isOnOneServer(TableSpec table) {
        Topology cluster = topology.get();
        // The first release let such a log go, and its replicas must agree with today's during an upgrade.
        boolean shared = cluster.getServersCount() > 1 && cluster.getProtocol() > Protocol.FIRST;
        Stream<String> own = shared ? Stream.of(cluster.getOwnWarehouse()) : Stream.empty();
        return table.hasLake()
                && Stream.concat(own, cluster.getLostWarehousesList().stream())
                        .anyMatch(warehouse -> !warehouse.isEmpty()
                                && Locations.isWithin(table.meta().getLakeLocation(), warehouse));
    }

    /** The data folder that has the table's lake, if that is of one server among several. */
    public Optional<String> hostOf(TableSpec table) {
        Topology cluster = topology.get();
        return Optional.of(cluster.getOwnWarehouse())
                .filter(warehouse -> cluster.getServersCount() > 1
                        && table.hasLake()
                        && !warehouse.isEmpty()
                        && Locations.isWithin(table.meta().getLakeLocation(), warehouse))
                .map(warehouse -> warehouse.substring(0, warehouse.lastIndexOf('/')));
    }

    /** Whether a cluster of several servers puts new lakes into the data folder of one. */
    public boolean isWarehouseOnOneServer() {
        Topology cluster = topology.get();
        return cluster.getServersCount() > 1 && cluster.getWarehouse().equals(cluster.getOwnWarehouse());
    }

    /** Only notes where the lakes are now, since their files have moved with their folders. */
    public void move(MoveLakes move) {
        SortedMap<String, TableMeta> dropped = new TreeMap<>(abandoned);
        abandoned.clear();
        dropped.forEach((lake, table) -> abandoned.put(Locations.moved(lake, move.getFoldersMap()), table));
        for (TableSpec table : ImmutableList.copyOf(Iterables.concat(catalog.tables(), catalog.keptTables()))) {
            TableMeta before = table.meta();
            TableMeta.Builder meta =
                    Lakes.using(before, moved(Lakes.of(before), move)).clearFormerLakes();
            before.getFormerLakesList().forEach(former -> meta.addFormerLakes(moved(former, move)));
            if (before.hasNextLake()) {
                meta.setNextLake(moved(before.getNextLake(), move));
            }
            if (!meta.build().equals(before)) {
                remove(before);
                catalog.apply(new Catalog.Altered(
                        new TableSpec(meta.setRevision(before.getRevision() + 1).build())));
            }
        }
    }

    private static LakeMeta moved(LakeMeta lake, MoveLakes move) {
        String after = lake.getLocation().isEmpty() ? "" : Locations.moved(lake.getLocation(), move.getFoldersMap());
        LakeMeta.Builder moved = lake.toBuilder().setLocation(after);
        if (!after.equals(lake.getLocation()) && lake.containsOptions(TableOptions.LAKE_LOCATION.name())) {
            moved.putOptions(TableOptions.LAKE_LOCATION.name(), after);
        }
        return moved.build();
    }

    /** Decides the lake's location, if the table's options have just turned the lake on. */
    TableSpec located(TableMeta meta, boolean hasNewColumns) {
        TableSpec table = new TableSpec(meta);
        if (!isOfLaterProtocol()
                && (meta.hasAdoption() || LATER_OPTIONS.stream().anyMatch(table::has))) {
            throw UNAVAILABLE.error("That has to wait until every server is upgraded.");
        }
        if (isOfLaterProtocol() && table.get(TableOptions.LAKE_ENABLED) && (hasNewColumns || !table.hasLake())) {
            LakeRules.checkNames(table);
        }
        if (table.hasLake() || !table.get(TableOptions.LAKE_ENABLED)) {
            return table;
        }
        String warehouse = topology.get().getWarehouse();
        String location = table.find(TableOptions.LAKE_LOCATION).orElse(defaultLocation(warehouse, table));
        if (table.get(TableOptions.LAKE_FORMAT) == TableOptions.Lake.LANCE) {
            LanceRules.checkLocation(location);
        }
        Optional<TableSpec> other = isOfLaterProtocol()
                ? overlapping(location)
                        .filter(id -> !(meta.hasAdoption() && isBeingAdopted(id)) && !isKeptAt(id, location))
                        .map(id -> catalog.findKept(id).orElseGet(() -> catalog.table(id)))
                        .findFirst()
                : catalog.tables().stream()
                        .filter(spec -> spec.meta().getLakeLocation().equals(location))
                        .findFirst();
        if (other.isPresent()) {
            throw INVALID_OPTION.error(
                    "The folder '%s' overlaps the lake of %s. Each table needs a folder of its own, so set table.datalake.location to another.",
                    location, other.get());
        }
        if (isOfLaterProtocol() && table.find(TableOptions.LAKE_LOCATION).isPresent()) {
            checkClearOfDefaults(location, warehouse, meta.hasAdoption());
            checkClearOfAbandoned(location);
        }
        return new TableSpec(meta.toBuilder().setLakeLocation(location).build());
    }

    /** Whether a dropped table had its lake at this very location. The location must be empty or adopted, so that table cannot come back. */
    private boolean isKeptAt(long tableId, String location) {
        return catalog.findKept(tableId)
                .filter(table -> table.has(TableOptions.LAKE_LOCATION)
                        && Locations.folder(table.meta().getLakeLocation()).equals(Locations.folder(location)))
                .isPresent();
    }

    /** Refuses to bring back a table whose lake another has taken since. */
    void checkStillItsOwn(TableSpec kept) {
        for (LakeMeta lake : Lakes.all(kept.meta())) {
            if (overlapping(lake.getLocation())
                    .anyMatch(id -> id > kept.id() || (id != kept.id() && catalog.exists(id)))) {
                throw IN_USE.error(
                        "%s cannot come back, since another table has had its lake at %s since it was dropped.",
                        kept, lake.getLocation());
            }
        }
    }

    boolean isOfLaterProtocol() {
        return topology.get().getProtocol() >= PROTOCOL_OF_SEPARATE_LAKES;
    }

    private String defaultLocation(String warehouse, TableSpec table) {
        return warehouse + "/" + folderOf(table.meta().getDatabase()) + "/"
                + plain(table.meta().getName())
                + (table.meta().getLakeGeneration() == 0
                        ? ""
                        : "." + table.meta().getLakeGeneration()) + "-" + table.id();
    }

    /** Its permissions guard a team's lakes, so no two databases share one. No name has the dot that comes before the digest. */
    private String folderOf(String database) {
        String plain = plain(database);
        if (plain.equals(database) || !isOfLaterProtocol()) {
            return plain + ".db";
        }
        return plain + "."
                + Hashing.sha256().hashString(database, UTF_8).toString().substring(0, DIGEST_CHARS) + ".db";
    }

    /** What every file system and locale spells alike. */
    private static String plain(String name) {
        return name.replaceAll("[^a-z0-9_./-]", "_");
    }

    /** Refuses a location that the default folder of a later table could be around or inside. */
    private static void checkClearOfDefaults(String location, String warehouse, boolean adopted) {
        String folder = Locations.folder(location);
        String root = Locations.folder(warehouse);
        // The lake of a table that was detached.
        if (adopted
                && folder.startsWith(root)
                && DEFAULT_FOLDER.matcher(folder.substring(root.length())).matches()) {
            return;
        }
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
    private void checkClearOfAbandoned(String location) {
        String folder = Locations.folder(location);
        if (abandoned.keySet().stream()
                .map(Locations::folder)
                .anyMatch(other -> other.startsWith(folder) || folder.startsWith(other))) {
            throw INVALID_OPTION.error(
                    "table.datalake.location '%s' overlaps the lake of a dropped table, which is being deleted. Choose another folder.",
                    location);
        }
    }

    @Override
    public void created(TableSpec table) {
        add(table);
    }

    @Override
    public void altered(TableSpec table) {
        TableMeta before = noted.getOrDefault(table.id(), TableMeta.getDefaultInstance());
        remove(before);
        add(table);
        Set<String> kept =
                Lakes.all(table.meta()).stream().map(LakeMeta::getLocation).collect(toSet());
        Lakes.all(before).stream()
                .filter(lake -> !kept.contains(lake.getLocation()))
                .forEach(lake -> abandon(before, lake));
    }

    private void add(TableSpec table) {
        for (LakeMeta lake : Lakes.all(table.meta())) {
            tablesByFolder.put(Locations.folder(lake.getLocation()), table.id());
            noted.put(table.id(), table.meta());
        }
    }

    private void remove(TableMeta table) {
        Lakes.all(table).forEach(lake -> tablesByFolder.remove(Locations.folder(lake.getLocation()), table.getId()));
        noted.remove(table.getId());
    }

    @Override
    public void deleted(List<TableSpec> tables) {
        for (TableSpec table : tables) {
            remove(table.meta());
            Lakes.all(table.meta()).forEach(lake -> abandon(table.meta(), lake));
        }
    }

    /** A lake in the user's own location or catalog is the user's to delete, and so is one with another lake in it. */
    private void abandon(TableMeta table, LakeMeta lake) {
        TableSpec owner = Lakes.alone(table, lake);
        if (owner.find(TableOptions.LAKE_LOCATION).isEmpty()
                && owner.find(TableOptions.ICEBERG_IDENTIFIER).isEmpty()
                && !(isOfLaterProtocol() && within(lake.getLocation()).findAny().isPresent())) {
            abandoned.put(lake.getLocation(), owner.meta());
        }
    }

    /** An adoption that was cut off leaves a staged table for a day, which must not keep the next attempt out. */
    private boolean isBeingAdopted(long tableId) {
        return catalog.isStaged(tableId) && catalog.table(tableId).meta().hasAdoption();
    }

    @Override
    public void checkInstall(TableSpec staged, Optional<TableSpec> replaced, InstallTable request) {
        if (staged.meta().hasAdoption()
                && overlapping(staged.meta().getLakeLocation()).anyMatch(id -> id > staged.id())) {
            throw IN_USE.error(
                    "A later call is adopting the table at %s.", staged.meta().getLakeLocation());
        }
    }

    /** It has been deleted. */
    public void forgetAbandoned(String lake) {
        abandoned.remove(lake);
    }

    /** The tables that have a lake at the location or below it. */
    private Stream<Long> within(String location) {
        String folder = Locations.folder(location);
        return tablesByFolder.asMap().tailMap(folder).entrySet().stream()
                .takeWhile(next -> next.getKey().startsWith(folder))
                .flatMap(next -> next.getValue().stream());
    }

    /** Those that have one at the location, below it or above it. */
    private Stream<Long> overlapping(String location) {
        String folder = Locations.folder(location);
        Stream<String> ancestors = IntStream.range(0, folder.length())
                .filter(i -> folder.charAt(i) == '/')
                .mapToObj(i -> folder.substring(0, i + 1));
        return Stream.concat(within(location), ancestors.flatMap(above -> tablesByFolder.get(above).stream()));
    }
}
