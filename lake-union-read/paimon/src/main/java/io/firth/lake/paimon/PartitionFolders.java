package io.firth.lake.paimon;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import io.firth.FirthException;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import java.io.IOException;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.Snapshot;
import org.apache.paimon.fs.FileStatus;
import org.apache.paimon.fs.Path;
import org.apache.paimon.manifest.ManifestEntry;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.ScanMode;
import org.apache.paimon.utils.FileStorePathFactory;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the names of partition folders free of time zones. Paimon stores no file's folder: each process works it out from the
 * partition's values. Its newer naming prints a TIMESTAMP in that process's zone, and its legacy naming in UTC.
 *
 * <p>The first release used the newer naming for every lake. The files of such a lake are found by their names, which are unique,
 * until a round has given them their legacy folders. Not thread-safe.
 */
final class PartitionFolders {
    static final String LEGACY_NAMING = "partition.legacy-name";

    private final PaimonFolder folder;
    private @Nullable ListMultimap<String, Path> pathsByName;

    PartitionFolders(PaimonFolder folder) {
        this.folder = folder;
    }

    /** Other tables keep the newer naming, in which a date's folder has the date and not its day number. */
    static boolean needLegacyNaming(TableSpec table) {
        return table.fields(table.partitionColumns()).stream()
                .anyMatch(column -> column.type().kind() == DataType.Kind.TIMESTAMP);
    }

    /** Whether the lake's folders are still named in the zones of its writers. */
    boolean areZoned() {
        return needLegacyNaming(folder.table())
                && folder.latestSchema().filter(PartitionFolders::isZoned).isPresent();
    }

    private static boolean isZoned(TableSchema schema) {
        return !new CoreOptions(schema.options()).legacyPartitionName();
    }

    /** Where the file is that this process would look for at this path. The same path if it is nowhere. */
    Path find(Path expected) throws IOException {
        return folder.files().exists(expected)
                ? expected
                : pathsOf(expected.getName()).stream().findFirst().orElse(expected);
    }

    private List<Path> pathsOf(String name) throws IOException {
        if (pathsByName == null) {
            ListMultimap<String, Path> listed = ArrayListMultimap.create();
            for (FileStatus top : folder.files().listStatus(folder.path())) {
                if (top.isDir() && top.getPath().getName().contains("=")) {
                    for (FileStatus file : folder.files().listFiles(top.getPath(), true)) {
                        listed.put(file.getPath().getName(), file.getPath());
                    }
                }
            }
            pathsByName = listed;
        }
        return pathsByName.get(name);
    }

    /**
     * Gives the files of every snapshot their legacy folders, and only then switches the naming, so it can be repeated after a
     * crash. The old paths stay, since plans and stream checkpoints have them.
     */
    void migrate() throws IOException {
        if (!areZoned()) {
            return;
        }
        FileStoreTable lake = folder.open(Map.of(LEGACY_NAMING, "true"));
        ScanMode mode = ScanMode.ALL;
        for (Iterator<Snapshot> snapshots = folder.snapshots().snapshots();
                snapshots.hasNext();
                mode = ScanMode.DELTA) {
            addPaths(lake, snapshots.next(), mode);
        }
        for (Snapshot tagged : lake.tagManager().taggedSnapshots()) {
            addPaths(lake, tagged, ScanMode.ALL);
        }
        try {
            folder.schemas().commitChanges(SchemaChange.setOption(LEGACY_NAMING, "true"));
        } catch (Exception e) {
            throw FirthException.of(e);
        }
    }

    private void addPaths(FileStoreTable lake, Snapshot snapshot, ScanMode mode) throws IOException {
        FileStorePathFactory paths = lake.store().pathFactory();
        Iterator<ManifestEntry> entries =
                lake.newSnapshotReader().withSnapshot(snapshot).withMode(mode).readFileIterator();
        while (entries.hasNext()) {
            for (Path file : filesOf(entries.next(), paths)) {
                Path old = find(file);
                if (!old.equals(file)) {
                    folder.duplicate(old, file);
                }
            }
        }
    }

    private static List<Path> filesOf(ManifestEntry entry, FileStorePathFactory paths) {
        return entry.file().collectFiles(paths.createDataFilePathFactory(entry.partition(), entry.bucket()));
    }

    /**
     * Deletes the old paths of live files, once the last snapshot from before the migration has expired and no plan can have them.
     * Those of other files are orphans like any other.
     */
    void removeOldPaths() throws IOException {
        Optional<Snapshot> earliest = Optional.ofNullable(folder.snapshots().earliestSnapshot());
        if (!needLegacyNaming(folder.table())
                || folder.table().meta().hasAdoption()
                || earliest.isEmpty()
                || !isZoned(folder.schema(0))
                || isZoned(folder.schema(earliest.get().schemaId()))) {
            return;
        }
        FileStoreTable lake = folder.open(Map.of());
        FileStorePathFactory paths = lake.store().pathFactory();
        for (Iterator<ManifestEntry> live = lake.newSnapshotReader().readFileIterator(); live.hasNext(); ) {
            for (Path file : filesOf(live.next(), paths)) {
                List<Path> all = pathsOf(file.getName());
                List<Path> old = all.stream()
                        .filter(path ->
                                !path.toUri().getPath().equals(file.toUri().getPath()))
                        .toList();
                if (old.size() < all.size()) {
                    old.forEach(folder.files()::deleteQuietly);
                }
            }
        }
    }
}
