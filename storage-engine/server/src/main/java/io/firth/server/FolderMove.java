package io.firth.server;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.Multimap;
import io.firth.FirthException;
import io.firth.disk.Disk;
import io.firth.proto.Change;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.Identity;
import io.firth.proto.ListTablesRequest;
import io.firth.proto.MoveLakes;
import io.firth.proto.TableList;
import io.firth.proto.TableMeta;
import io.firth.proto.TieringStatus;
import io.firth.server.cluster.IdentityFile;
import io.firth.server.cluster.Peers;
import io.firth.server.coordinator.Coordinator;
import io.firth.server.security.Caller;
import io.firth.server.security.Rights;
import io.firth.spec.Locations;
import io.firth.spec.TableOptions;
import io.firth.wire.Router;
import io.firth.wire.Threads;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Notices that a data folder is not where it last ran, and has the catalog name its lakes where they are now. The folder is a copy
 * if its original is still there, and must then share nothing with it. One thread at a time.
 */
public final class FolderMove {
    private static final Logger log = LoggerFactory.getLogger(FolderMove.class);

    /** A data folder's path, and a table's default folder below it. */
    private static final Pattern DEFAULT_LAKE = Pattern.compile("(?s)(/.*)/(lake/[^/]+\\.db/[^/]*-\\d+)");

    private final Path root;
    private final Identity identity;
    private final Map<String, String> options;
    /** Where it last ran, after the places of the folders that it is a copy of. */
    private final List<Path> recorded = new ArrayList<>();

    private final Set<Path> originals = new LinkedHashSet<>();

    public FolderMove(Path root, Identity identity, Map<String, String> options) throws IOException {
        this.root = root;
        this.identity = identity;
        this.options = options;
        if (Files.exists(record())) {
            Files.readAllLines(record()).forEach(line -> recorded.add(Path.of(URI.create(line))));
        }
        recorded.stream().filter(this::isOriginal).forEach(originals::add);
    }

    static Path defaultWarehouse(Path root) {
        return root.resolve("lake");
    }

    private Path record() {
        return root.resolve("paths");
    }

    /** Also true for a new folder. The first release recorded a new place even if it then refused to run there. */
    private boolean mayHaveMoved() {
        return !recorded.equals(List.of(root));
    }

    private boolean isAlone() {
        return identity.getTopology().getServersCount() == 1;
    }

    private boolean isOriginal(Path place) {
        try {
            return !Files.isSameFile(place, root)
                    && IdentityFile.read(place.resolve("identity")).getUid().equals(identity.getUid());
        } catch (IOException | FirthException notThisServer) {
            return false;
        }
    }

    /** Before any replica is opened. A member cannot ask the catalog yet, and once it votes, any other may change the lakes. */
    void checkMayOpen() {
        checkRemoteLog();
        if (!isAlone()) {
            Stream<Path> withWarehouse = Stream.of(identity.getTopology().getWarehouse())
                    .filter(warehouse -> !Locations.isUri(warehouse))
                    .flatMap(warehouse -> Stream.ofNullable(Path.of(warehouse).getParent()));
            checkNotShared(
                    Stream.concat(lastPlace().stream(), withWarehouse)
                            .filter(this::isOriginal)
                            .toList(),
                    "the lakes of their cluster");
        }
    }

    /** A copy has its original's folder in the remote log, and would delete the segments there that it does not know. */
    private void checkRemoteLog() {
        ServerOptions.REMOTE_LOG
                .find(options)
                .ifPresent(location -> checkNotShared(originals, "the remote log " + location));
    }

    /** Fails if the folder is a copy, and has a lake or a remote log in common with its original. */
    public void checkSharesNothing(TableList catalog) {
        List<Path> copied = Stream.concat(lastPlace().stream(), placesInLakes(catalog).stream())
                .filter(this::isOriginal)
                .toList();
        originals.addAll(copied);
        checkRemoteLog();
        if (!copied.isEmpty()) {
            sharedLakes(catalog, lakes(catalog)).findFirst().ifPresent(lake -> checkNotShared(copied, lake));
        }
    }

    private void checkNotShared(Collection<Path> copied, String shared) {
        if (!copied.isEmpty()) {
            throw INVALID_ARGUMENT.error(
                    "%s is a copy of %s, and both would change %s. If it takes that folder's place, first rename or delete that one. For a second cluster, restore a backup into it.",
                    root, copied.iterator().next(), shared);
        }
    }

    /** Which folders of lakes have moved with this one. */
    public MoveLakes lakes(TableList catalog) {
        MoveLakes.Builder move = MoveLakes.newBuilder();
        if (mayHaveMoved()) {
            lastPlace()
                    .filter(place -> !place.equals(root))
                    .ifPresent(place -> move.putFolders(place.toString(), root.toString()));
            placesInLakes(catalog)
                    .forEach(place -> move.putFolders(
                            defaultWarehouse(place).toString(),
                            defaultWarehouse(root).toString()));
        }
        // The folder may have moved into the one that it was, and its lakes must not move twice.
        return (move.getFoldersCount() == 0 ? move : move.putFolders(root.toString(), root.toString())).build();
    }

    private Optional<Path> lastPlace() {
        return Optional.ofNullable(Iterables.getLast(recorded, null));
    }

    /** Where the folder has been without recording it, going by the default locations of its tables. */
    private List<Path> placesInLakes(TableList catalog) {
        Multimap<Path, TableMeta> byPlace = LinkedHashMultimap.create();
        Set<Path> proven = new LinkedHashSet<>();
        for (TableMeta table : catalog.getTablesList()) {
            Matcher lake = DEFAULT_LAKE.matcher(table.getLakeLocation());
            if (lake.matches()
                    && TableOptions.LAKE_LOCATION.find(table.getOptionsMap()).isEmpty()) {
                byPlace.put(Path.of(lake.group(1)), table);
                if (Files.isDirectory(root.resolve(lake.group(2)))) {
                    proven.add(Path.of(lake.group(1)));
                }
            }
        }
        // Lakes that were never written leave no proof, but lose nothing by going to this folder.
        boolean takesUnwritten = recorded.isEmpty()
                && isAlone()
                && ServerOptions.WAREHOUSE.find(options).isEmpty();
        return byPlace.keySet().stream()
                .filter(place -> !place.equals(root))
                .filter(place -> proven.contains(place)
                        || recorded.contains(place)
                        || (takesUnwritten
                                && byPlace.get(place).stream().noneMatch(table -> wasTiered(catalog, table))))
                .toList();
    }

    private static boolean wasTiered(TableList catalog, TableMeta table) {
        return catalog.getTieringOrDefault(table.getId(), TieringStatus.getDefaultInstance())
                        .hasResult()
                || Files.exists(Path.of(table.getLakeLocation()));
    }

    /** For a server that leads the coordinator. Returns the tables whose lakes may still name their old folders. */
    List<TableMeta> follow(Coordinator coordinator) {
        Caller self = Rights.OPEN.of("");
        return follow(
                () -> coordinator.queries().tables(self, ListTablesRequest.getDefaultInstance()),
                change -> coordinator.apply(self, change));
    }

    /** The same, for any member of a cluster. */
    List<TableMeta> follow(Peers peers) {
        return follow(
                () -> Threads.join(peers.askLeader(
                        Router.COORDINATOR,
                        CoordinatorServiceGrpc.getListTablesMethod(),
                        ListTablesRequest.getDefaultInstance())),
                change -> Threads.join(
                        peers.askLeader(Router.COORDINATOR, CoordinatorServiceGrpc.getApplyMethod(), change)));
    }

    private List<TableMeta> follow(Supplier<TableList> catalog, Consumer<Change> coordinator) {
        if (!mayHaveMoved()) {
            return List.of();
        }
        TableList before = catalog.get();
        checkSharesNothing(before);
        MoveLakes move = lakes(before);
        if (move.getFoldersCount() > 0) {
            log.info("The data folder has moved to {}, and its lakes with it.", root);
            coordinator.accept(Change.newBuilder().setMoveLakes(move).build());
            noteMoved();
        }
        return catalog.get().getTablesList().stream()
                .filter(table -> !table.getLakeLocation().isEmpty()
                        && Locations.isWithin(table.getLakeLocation(), root.toString()))
                .toList();
    }

    /** The original's warehouse counts too, since both would give their next table the same folder in it. */
    private Stream<String> sharedLakes(TableList catalog, MoveLakes move) {
        Stream<String> lakes = Stream.concat(
                        catalog.getTablesList().stream().map(TableMeta::getLakeLocation),
                        catalog.getAbandonedLakesList().stream())
                .filter(location -> !location.isEmpty())
                .map(location -> Locations.moved(location, move.getFoldersMap()));
        String warehouse = ServerOptions.WAREHOUSE
                .find(options)
                .filter(identity.getTopology().getWarehouse()::equals)
                .orElse(defaultWarehouse(root).toString());
        return Stream.concat(lakes, Stream.of(warehouse)).filter(location -> !isOwn(location));
    }

    /** A link in the folder may lead out of it. */
    private boolean isOwn(String location) {
        if (!Locations.isWithin(location, root.toString())) {
            return false;
        }
        Path path = Path.of(Locations.folder(location).substring("file://".length()));
        while (!Files.exists(path)) {
            path = requireNonNull(path.getParent());
        }
        try {
            return path.toRealPath().startsWith(root);
        } catch (IOException e) {
            throw FirthException.of(e);
        }
    }

    /** Once the catalog names this place, so that the lakes also follow if the folder goes back before the move is finished. */
    public void noteMoved() {
        // A folder without a record goes by its lakes. With only this place, it would seem never to have moved.
        if (lastPlace().filter(place -> !place.equals(root)).isPresent()) {
            save(recorded);
        }
    }

    /** Forgets the places that the folder has left. Until then each start takes the move up again. */
    void finish() {
        if (mayHaveMoved()) {
            save(originals);
        }
    }

    private void save(Collection<Path> earlier) {
        // A URI is one line, whatever the path has in it.
        String places = Stream.concat(earlier.stream(), Stream.of(root))
                .map(place -> place.toUri() + "\n")
                .collect(Collectors.joining());
        try {
            Disk.replace(record(), places.getBytes(UTF_8));
        } catch (IOException e) {
            log.warn("Cannot save {}: {}", record(), e.getMessage());
        }
    }
}
