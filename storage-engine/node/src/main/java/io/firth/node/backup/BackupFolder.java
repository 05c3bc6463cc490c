package io.firth.node.backup;

import static io.firth.ErrorCode.CORRUPT_DATA;
import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.IN_USE;

import com.google.common.collect.Iterables;
import io.firth.FirthException;
import io.firth.lake.format.AtomicFiles;
import io.firth.lake.format.FileSystems;
import io.firth.lake.parquet.DurableFileSystem;
import io.firth.proto.BackupFile;
import io.firth.proto.BackupManifest;
import io.firth.proto.BucketBackup;
import io.firth.proto.PartitionBackup;
import io.firth.wire.Framing;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.NavigableSet;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;

/**
 * A place with numbered backups, each in a folder of its own. A backup is finished once it has its manifest, which may also name the
 * files of earlier ones. Thread-safe.
 */
public final class BackupFolder {
    private static final Framing MANIFEST = new Framing("FBAK", 1);
    private static final Pattern NUMBERED = Pattern.compile("backup-[0-9]{6,9}");
    private static final Pattern DATA_FILE = Pattern.compile(NUMBERED + "/[0-9a-f-]{36}\\.rows");

    /** It has every row, whatever the grants. */
    private static final FsPermission PRIVATE = new FsPermission("700");

    private final String location;
    private final Path root;
    private final FileSystem files;

    /** The location is an absolute path, or a URI of any Hadoop file system. */
    public BackupFolder(String location, Configuration hadoop) throws IOException {
        LocalPlaces.checkCanBeFolder(location);
        this.location = location;
        root = FileSystems.path(location);
        if (root.toUri().getScheme().equals("file")) {
            files = new DurableFileSystem();
            files.initialize(root.toUri(), hadoop);
        } else {
            files = FileSystems.of(hadoop, location);
        }
    }

    @Override
    public String toString() {
        return location;
    }

    private static String name(int number) {
        return String.format(Locale.ROOT, "backup-%06d", number);
    }

    private Path folder(int number) {
        return new Path(root, name(number));
    }

    private Path manifestOf(int number) {
        return new Path(folder(number), "manifest");
    }

    private List<FileStatus> list(Path folder) throws IOException {
        try {
            return List.of(files.listStatus(folder));
        } catch (FileNotFoundException absent) {
            return List.of();
        }
    }

    /** Also of those that were never finished, and of removed ones whose files later ones use. */
    private NavigableSet<Integer> begun() throws IOException {
        return list(root).stream()
                .map(entry -> entry.getPath().getName())
                .filter(NUMBERED.asMatchPredicate())
                .map(name -> Integer.parseInt(name.substring(name.indexOf('-') + 1)))
                .collect(Collectors.toCollection(TreeSet::new));
    }

    public NavigableSet<Integer> finished() throws IOException {
        NavigableSet<Integer> finished = new TreeSet<>();
        for (int number : begun()) {
            if (files.exists(manifestOf(number))) {
                finished.add(number);
            }
        }
        return finished;
    }

    /** The newest unless one is named. An older one is never taken in silence for a newest that is not whole. */
    public int choose(OptionalInt wanted) throws IOException {
        NavigableSet<Integer> begun = begun();
        if (begun.isEmpty()) {
            throw INVALID_ARGUMENT.error(
                    "There is no backup at %s. Give the location that 'firth backup --to' had.", this);
        }
        int number = wanted.orElse(begun.last());
        NavigableSet<Integer> finished = finished();
        if (finished.contains(number)) {
            return number;
        }
        String others = finished.isEmpty()
                ? "No backup there is finished."
                : "The newest finished one is %d: choose it with '--backup %<d'.".formatted(finished.last());
        throw wanted.isPresent()
                ? INVALID_ARGUMENT.error("%s has no finished backup %d. %s", this, number, others)
                : CORRUPT_DATA.error(
                        "Backup %d at %s is incomplete: it has no manifest, so it was interrupted or is still running. %s",
                        number, this, others);
    }

    public BackupManifest manifest(int number) throws IOException {
        try (InputStream in = files.open(manifestOf(number))) {
            return MANIFEST.unwrap(
                    in.readAllBytes(),
                    BackupManifest.parser(),
                    "The manifest of backup %d at %s".formatted(number, this));
        }
    }

    static List<BackupFile> filesOf(PartitionBackup partition) {
        List<BackupFile> named = new ArrayList<>(partition.getRowsList());
        partition.getBucketsList().stream().map(BucketBackup::getLogList).forEach(named::addAll);
        return named;
    }

    static List<BackupFile> filesOf(BackupManifest manifest) {
        return manifest.getTablesList().stream()
                .flatMap(table -> table.getPartitionsList().stream())
                .flatMap(partition -> filesOf(partition).stream())
                .toList();
    }

    /** By name, of every file in the backups' folders. */
    Map<String, Long> lengths() throws IOException {
        Map<String, Long> lengths = new HashMap<>();
        for (int number : begun()) {
            list(folder(number))
                    .forEach(file ->
                            lengths.put(name(number) + "/" + file.getPath().getName(), file.getLen()));
        }
        return lengths;
    }

    /** Returns the new backup's number. */
    int begin() throws IOException {
        NavigableSet<Integer> begun = begun();
        boolean occupied = list(root).stream()
                .map(entry -> entry.getPath().getName())
                .anyMatch(name -> !name.startsWith(".") && !name.equals("lost+found"));
        if (begun.isEmpty() && occupied) {
            throw INVALID_ARGUMENT.error("%s has other files than backups. Choose a new or empty folder.", this);
        }
        int number = begun.isEmpty() ? 1 : begun.last() + 1;
        files.mkdirs(folder(number));
        files.setPermission(folder(number), PRIVATE);
        return number;
    }

    static String newFileName(int number) {
        return name(number) + "/" + UUID.randomUUID() + ".rows";
    }

    OutputStream create(String name) throws IOException {
        return files.create(new Path(root, name), false);
    }

    InputStream open(BackupFile file) throws IOException {
        if (!DATA_FILE.matcher(file.getName()).matches()) {
            throw damaged(file, "is not a name that a backup gives");
        }
        try {
            return files.open(new Path(root, file.getName()));
        } catch (FileNotFoundException e) {
            throw damaged(file, "is missing");
        }
    }

    FirthException damaged(BackupFile file, String how) {
        return CORRUPT_DATA.error("The backup at %s is damaged: %s %s.", this, file.getName(), how);
    }

    void finish(int number, BackupManifest manifest) throws IOException {
        Map<String, Long> lengths = lengths();
        for (BackupFile file : filesOf(manifest)) {
            if (lengths.getOrDefault(file.getName(), -1L) != file.getLength()) {
                throw damaged(file, "was removed while the backup ran. Take it again");
            }
        }
        if (!AtomicFiles.create(files, manifestOf(number), MANIFEST.wrap(manifest))) {
            throw IN_USE.error("Another backup to %s has taken the number %d. Run one at a time.", this, number);
        }
    }

    /** Of a backup that failed. */
    void discard(int number) throws IOException {
        if (!files.exists(manifestOf(number))) {
            files.delete(folder(number), true);
        }
    }

    /**
     * Removes all but the newest backups of one cluster, and every file that no backup needs. Those of other clusters stay, since a
     * new, empty cluster must not push out what is left of a lost one. Returns how many backups went.
     */
    int keepNewest(int count, int newest) throws IOException {
        if (begun().last() != newest) {
            // That one may count on any file.
            return 0;
        }
        long cluster = manifest(newest).getClusterUid();
        List<Integer> removed = new ArrayList<>();
        Set<String> needed = new TreeSet<>();
        int own = 0;
        for (int number : finished().descendingSet()) {
            BackupManifest manifest = manifest(number);
            if (manifest.getClusterUid() == cluster && ++own > count) {
                removed.add(number);
            } else {
                needed.add(name(number) + "/manifest");
                filesOf(manifest).forEach(file -> needed.add(file.getName()));
            }
        }
        // Manifests go first, so that an interruption leaves no backup that lacks files.
        for (int number : removed) {
            files.delete(manifestOf(number), false);
        }
        for (int number : begun().headSet(newest, true)) {
            for (FileStatus file : Iterables.filter(
                    list(folder(number)),
                    entry -> !needed.contains(
                            name(number) + "/" + entry.getPath().getName()))) {
                files.delete(file.getPath(), false);
            }
            if (list(folder(number)).isEmpty()) {
                files.delete(folder(number), false);
            }
        }
        return removed.size();
    }
}
