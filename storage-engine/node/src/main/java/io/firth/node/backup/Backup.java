package io.firth.node.backup;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.TABLE_BUSY;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.read.Cut;
import io.firth.client.read.Lease;
import io.firth.client.read.Moment;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Renewals;
import io.firth.proto.BackupFile;
import io.firth.proto.BackupManifest;
import io.firth.proto.CatalogExport;
import io.firth.proto.TableBackup;
import io.firth.proto.TableExtras;
import io.firth.proto.TableMeta;
import io.firth.spec.Locations;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.SortedMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Copies a running cluster's tables as of one moment, with what the coordinator keeps for them. */
public final class Backup {
    private static final Logger log = LoggerFactory.getLogger(Backup.class);

    private static final Duration LEASE_DURATION = Duration.ofMinutes(10);
    private static final int MAX_ATTEMPTS = 10;

    /** How many earlier backups are searched for a table's files. */
    private static final int MAX_EARLIER = 100;

    /** {@code removed} counts the older backups that went. */
    public record Result(int number, BackupManifest manifest, long copiedBytes, long totalBytes, int removed) {}

    private record Held(Lease lease, Renewals.Hold hold) {}

    private final Cluster cluster;
    private final BackupFolder folder;
    private final Supplier<Configuration> hadoop;
    private final Consumer<String> progress;

    /** By table id. */
    private final Map<Long, Held> held = new HashMap<>();

    /** By table uid: the latest copy. */
    private final Map<String, TableBackup> earlier = new HashMap<>();

    /** {@code progress} is given each table's name before it is copied. */
    public Backup(Cluster cluster, BackupFolder folder, Supplier<Configuration> hadoop, Consumer<String> progress) {
        this.cluster = cluster;
        this.folder = folder;
        this.hadoop = hadoop;
        this.progress = progress;
    }

    /**
     * Leaves nothing that a restore would take, unless it succeeds.
     *
     * @param full copies everything, and uses no file of an earlier backup
     * @param keep how many backups stay, this one among them. All do if it is empty
     */
    public Result take(TableChoice choice, boolean full, OptionalInt keep) throws IOException {
        // Refuses a caller who is no administrator, before anything is written.
        Moment unused = Moment.withCatalog(cluster, List.of());
        Collection<TableMeta> tables = chosen(choice).values();
        checkOutsideLakes();
        LocalPlaces.checkOutsideDataFolders(folder.toString());
        if (!full) {
            findEarlier(tables);
        }
        Set<String> before = folder.lengths().keySet();
        int number = folder.begin();
        BackupManifest manifest;
        try {
            manifest = copyUntilWhole(choice, number);
            folder.finish(number, manifest);
        } catch (IOException | RuntimeException e) {
            try {
                folder.discard(number);
            } catch (IOException | RuntimeException also) {
                e.addSuppressed(also);
            }
            throw e;
        }
        List<BackupFile> files = BackupFolder.filesOf(manifest);
        return new Result(
                number,
                manifest,
                files.stream()
                        .filter(file -> !before.contains(file.getName()))
                        .mapToLong(BackupFile::getLength)
                        .sum(),
                files.stream().mapToLong(BackupFile::getLength).sum(),
                keep.isPresent() ? folder.keepNewest(keep.getAsInt(), number) : 0);
    }

    private SortedMap<Long, TableMeta> chosen(TableChoice choice) {
        return choice.among(cluster.tables("").getTablesList(), "The cluster");
    }

    /** Removing a lake's orphan files, or dropping its table, would delete the backup. */
    private void checkOutsideLakes() {
        String place = Locations.folder(folder.toString());
        for (TableMeta table : cluster.tables("").getTablesList()) {
            if (!table.getLakeLocation().isEmpty() && place.startsWith(Locations.folder(table.getLakeLocation()))) {
                throw INVALID_ARGUMENT.error(
                        "%s is inside the lake of %s. Choose another place.", folder, TableChoice.pathOf(table));
            }
        }
    }

    private void findEarlier(Collection<TableMeta> tables) throws IOException {
        Set<String> wanted = tables.stream().map(TableMeta::getUid).collect(Collectors.toSet());
        for (int number : Iterables.limit(folder.finished().descendingSet(), MAX_EARLIER)) {
            if (earlier.keySet().containsAll(wanted)) {
                return;
            }
            try {
                folder.manifest(number).getTablesList().stream()
                        .filter(table -> wanted.contains(table.getTable().getUid()))
                        .forEach(table -> earlier.putIfAbsent(table.getTable().getUid(), table));
            } catch (FirthException damaged) {
                log.warn("The new backup does not build on backup {}. {}", number, damaged.getMessage());
            }
        }
    }

    /** A table that is made or dropped meanwhile takes a new moment. What was copied for the last one is used again. */
    private BackupManifest copyUntilWhole(TableChoice choice, int number) throws IOException {
        try {
            for (int attempt = 1; ; attempt++) {
                SortedMap<Long, TableMeta> tables = chosen(choice);
                try {
                    return copy(choice, tables, number);
                } catch (IOException | RuntimeException e) {
                    boolean changed = FirthException.of(e).code() == ErrorCode.TABLE_BUSY
                            || !chosen(choice).keySet().equals(tables.keySet());
                    if (!changed || attempt == MAX_ATTEMPTS) {
                        throw e;
                    }
                }
            }
        } finally {
            held.values().forEach(table -> table.hold().close());
            held.clear();
        }
    }

    private BackupManifest copy(TableChoice choice, SortedMap<Long, TableMeta> tables, int number) throws IOException {
        for (long id : tables.keySet()) {
            held.computeIfAbsent(id, absent -> {
                Lease lease = Lease.named(cluster, id, "backup", LEASE_DURATION);
                return new Held(lease, lease.holdAllForNow());
            });
        }
        BackupManifest.Builder manifest = BackupManifest.newBuilder()
                .setClusterUid(cluster.view().getUid())
                .setTakenAt(System.currentTimeMillis());
        Moment moment = Moment.withCatalog(cluster, tables.keySet());
        CatalogExport catalog = choice.narrow(moment.catalog(), tables.values());
        if (!Set.copyOf(Lists.transform(catalog.getTablesList(), TableExtras::getTableId))
                .equals(tables.keySet())) {
            throw TABLE_BUSY.error("Tables were made or dropped each time that the backup began. Try it again.");
        }
        manifest.setCatalog(withLaterIds(catalog));
        Map<String, Long> lengths = folder.lengths();
        try (Copiers copiers = new Copiers()) {
            for (long id : tables.keySet()) {
                Cut cut = moment.cut(id);
                TableMeta table = cut.view().getTable();
                progress.accept(TableChoice.pathOf(table).toString());
                TableCopy copy = new TableCopy(
                        new TableCopy.Target(folder, number, copiers),
                        requireNonNull(held.get(id)).lease(),
                        cut,
                        hadoop);
                TableBackup copied = copy.after(new EarlierCopy(
                        cluster, cut, earlier.getOrDefault(table.getUid(), TableBackup.getDefaultInstance()), lengths));
                earlier.put(table.getUid(), copied);
                manifest.addTables(copied);
                requireNonNull(held.remove(id)).hold().close();
            }
        }
        return manifest.build();
    }

    /** A direct write takes its auto-increment ids on the way, so those in the cut may be above what was given out before it. */
    private CatalogExport withLaterIds(CatalogExport catalog) {
        Map<Long, TableExtras> later = Maps.uniqueIndex(
                Moment.withCatalog(cluster, List.of()).catalog().getTablesList(), TableExtras::getTableId);
        CatalogExport.Builder raised = catalog.toBuilder();
        raised.getTablesBuilderList()
                .forEach(table -> table.setLastAutoId(
                        later.getOrDefault(table.getTableId(), table.build()).getLastAutoId()));
        return raised.build();
    }
}
