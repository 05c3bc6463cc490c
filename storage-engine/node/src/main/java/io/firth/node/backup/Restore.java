package io.firth.node.backup;

import static io.firth.ErrorCode.CONNECTOR_EXISTS;
import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.SUBSCRIPTION_EXISTS;
import static io.firth.ErrorCode.TABLE_EXISTS;
import static io.firth.node.backup.StagedTable.step;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import io.firth.ErrorCode;
import io.firth.client.read.Moment;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.StagedCommit;
import io.firth.lake.format.FileSystems;
import io.firth.lake.format.LakeFormat;
import io.firth.proto.BackupManifest;
import io.firth.proto.BucketBackup;
import io.firth.proto.CatalogExport;
import io.firth.proto.Change;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.DatabaseMeta;
import io.firth.proto.DropDatabase;
import io.firth.proto.Installation;
import io.firth.proto.RestoreStep;
import io.firth.proto.TableBackup;
import io.firth.proto.TableExtras;
import io.firth.proto.TableId;
import io.firth.proto.TableMeta;
import io.firth.proto.TierResult;
import io.firth.spec.Locations;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;

/** Brings a backup into a running cluster. Its tables are filled without their names, and then all of it appears at once. */
public final class Restore {
    /** A lake's default folder has its table's id. The gap keeps apart those of clusters that share a warehouse. */
    private static final long LARGEST_ID_GAP = 1 << 24;

    private final BackupFolder folder;
    private final BackupManifest manifest;
    private boolean checked;
    private Optional<String> lakes = Optional.empty();

    /** Reads the manifest. */
    public Restore(BackupFolder folder, int number, TableChoice choice) throws IOException {
        this.folder = folder;
        BackupManifest whole = folder.manifest(number);
        SortedMap<Long, TableMeta> chosen = choice.among(
                Lists.transform(whole.getTablesList(), TableBackup::getTable),
                "Backup %d at %s".formatted(number, folder));
        manifest = whole.toBuilder()
                .setCatalog(choice.narrow(whole.getCatalog(), chosen.values()))
                .clearTables()
                .addAllTables(Iterables.filter(
                        whole.getTablesList(),
                        table -> chosen.containsKey(table.getTable().getId())))
                .build();
    }

    /** Gives each new lake a folder below this one, instead of one in the warehouse. */
    public void putLakesIn(String location, Configuration hadoop) throws IOException {
        if (Locations.isWithin(location, folder.toString())) {
            throw INVALID_ARGUMENT.error("%s is among the backups. Choose another place for the lakes.", location);
        }
        LocalPlaces.checkCanBeFolder(location);
        // Fails now if there is no such file system, and not once the logs are loaded.
        FileSystem unused = FileSystems.of(hadoop, location);
        lakes = Optional.of(location);
    }

    /** Of what is chosen. */
    public BackupManifest manifest() {
        return manifest;
    }

    /** Reads every file once, and fails if one is missing or damaged. */
    public void checkFiles() {
        if (checked) {
            return;
        }
        try (Copiers copiers = new Copiers()) {
            copiers.forEach(BackupFolder.filesOf(manifest), file -> {
                try (BatchFileReader reader = new BatchFileReader(folder, file)) {
                    reader.checkRest();
                }
            });
        }
        checked = true;
    }

    /** {@code progress} is given each table's name before it is filled. */
    public void into(Cluster cluster, Supplier<Configuration> hadoop, Consumer<String> progress) throws IOException {
        CatalogExport present = Moment.withCatalog(cluster, List.of()).catalog();
        checkNamesAreFree(cluster, present);
        if (lakes.isEmpty() && present.getWarehouseOnOneServer()) {
            checkLogsHaveAllRows();
        }
        checkFiles();

        List<String> madeDatabases = new ArrayList<>();
        SortedMap<Long, StagedTable> staged = new TreeMap<>();
        // The coordinator drops a staged table after a day, unless a commit to it is open.
        try (StagedCommit keeping = new StagedCommit(cluster)) {
            long gap = ThreadLocalRandom.current().nextLong(LARGEST_ID_GAP);
            step(
                    cluster,
                    RestoreStep.newBuilder().setSkipIds(manifest.getCatalog().getLastId() + gap));
            Set<String> databases = names(present.getDatabasesList(), DatabaseMeta::getName);
            for (DatabaseMeta database : manifest.getCatalog().getDatabasesList()) {
                if (!databases.contains(database.getName())) {
                    cluster.changeOnce(Change.newBuilder().setCreateDatabase(database));
                    madeDatabases.add(database.getName());
                }
            }
            Map<Long, TableExtras> extras =
                    Maps.uniqueIndex(manifest.getCatalog().getTablesList(), TableExtras::getTableId);
            for (TableBackup saved : manifest.getTablesList()) {
                StagedTable table = new StagedTable(
                        cluster, saved, id -> requireNonNull(staged.get(id)).table(), lakes);
                staged.put(saved.getTable().getId(), table);
                if (!saved.getTable().hasSavedQuery()) {
                    keeping.begin(table.table());
                }
                table.makePartitions(
                        cluster,
                        Set.copyOf(requireNonNull(extras.get(saved.getTable().getId()))
                                .getDroppedPartitionsList()));
                if (table.table().hasLake()) {
                    LakeFormat.of(table.table());
                }
            }
            install(cluster, fill(cluster, staged, hadoop, progress));
        } catch (IOException | RuntimeException e) {
            // Neither has an effect if the last step was made after all.
            staged.values()
                    .forEach(table -> cluster.changeIfReachable(
                            Change.newBuilder().setAbandonTable(idOf(table)).build()));
            madeDatabases.forEach(name -> cluster.changeIfReachable(Change.newBuilder()
                    .setDropDatabase(DropDatabase.newBuilder().setName(name))
                    .build()));
            throw e;
        }
    }

    private static TableId idOf(StagedTable table) {
        return TableId.newBuilder().setId(table.table().id()).build();
    }

    private static <T> Set<String> names(List<T> things, Function<T, String> name) {
        return things.stream().map(name).collect(Collectors.toSet());
    }

    /** The last step checks this again. Here it saves the copying. */
    private void checkNamesAreFree(Cluster cluster, CatalogExport present) {
        CatalogExport saved = manifest.getCatalog();
        checkFree(
                TABLE_EXISTS,
                "table",
                cluster.tables("").getTablesList(),
                Lists.transform(manifest.getTablesList(), TableBackup::getTable),
                table -> TableChoice.pathOf(table).toString());
        checkFree(
                SUBSCRIPTION_EXISTS,
                "subscription",
                present.getSubscriptionsList(),
                saved.getSubscriptionsList(),
                one -> one.getSubscription().getName());
        checkFree(
                CONNECTOR_EXISTS,
                "connector",
                present.getConnectorsList(),
                saved.getConnectorsList(),
                one -> one.getMeta().getName());
    }

    /** The servers replicate a log and a keyed table's rows, but no lake. */
    private void checkLogsHaveAllRows() {
        for (TableBackup table : manifest.getTablesList()) {
            boolean trimmed = table.getPartitionsList().stream()
                    .flatMap(partition -> partition.getBucketsList().stream())
                    .map(BucketBackup::getOffsets)
                    .anyMatch(offsets -> offsets.getStart() > offsets.getVisibleStart());
            if (table.hasSeam() && trimmed) {
                throw INVALID_ARGUMENT.error(
                        "%s has rows that are only in its lake. The cluster has no warehouse, so they would be on one server's disk, and lost with it. Give --lakes a folder that every server reaches, or give the servers a warehouse.",
                        TableChoice.pathOf(table.getTable()));
            }
        }
    }

    private static <T> void checkFree(
            ErrorCode code, String kind, List<T> present, List<T> saved, Function<T, String> name) {
        Set<String> taken = names(present, name);
        List<String> clashes =
                saved.stream().map(name).filter(taken::contains).limit(10).toList();
        if (!clashes.isEmpty()) {
            throw code.error(
                    "A restore replaces nothing, and the cluster has a %s of the same name: %s. Move it out of the way, or choose other tables with --tables.",
                    kind, String.join(", ", clashes));
        }
    }

    private SavedPositions fill(
            Cluster cluster,
            SortedMap<Long, StagedTable> staged,
            Supplier<Configuration> hadoop,
            Consumer<String> progress)
            throws IOException {
        Map<Long, Long> lakeSnapshots = new HashMap<>();
        try (Copiers copiers = new Copiers()) {
            for (StagedTable table : staged.values()) {
                progress.accept(table.table().toString());
                TableLoad load = new TableLoad(cluster, folder, table, copiers);
                load.loadBuckets(manifest.getTakenAt());
                if (table.saved().hasSeam()) {
                    lakeSnapshots.put(table.saved().getTable().getId(), load.loadLake(hadoop));
                }
            }
        }
        SavedPositions positions = new SavedPositions(cluster, staged, lakeSnapshots);
        for (TableExtras extras : manifest.getCatalog().getTablesList()) {
            step(cluster, RestoreStep.newBuilder().setExtras(positions.extras(extras)));
        }
        // A round makes a keyed table's lake. It also proves that the servers reach a lake that was written from here.
        for (StagedTable table :
                Iterables.filter(staged.values(), one -> one.table().hasLake())) {
            TierResult unused = cluster.askWithoutDeadline(CoordinatorServiceGrpc.getTierMethod(), idOf(table));
        }
        return positions;
    }

    private void install(Cluster cluster, SavedPositions positions) {
        CatalogExport saved = manifest.getCatalog();
        Installation.Builder installation = Installation.newBuilder()
                .addAllSubscriptions(Lists.transform(saved.getSubscriptionsList(), positions::subscription))
                .addAllGrants(saved.getGrantsList());
        positions
                .tables()
                .values()
                .forEach(table -> installation.addTables(table.table().id()));
        saved.getConnectorsList().forEach(connector -> positions.addConnector(connector, installation));
        step(cluster, RestoreStep.newBuilder().setInstall(installation));
    }
}
