package io.firth.lake.paimon;

import static io.firth.ErrorCode.IN_USE;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Comparators;
import com.google.common.collect.Lists;
import com.google.common.primitives.Longs;
import io.firth.lake.format.LakeSnapshot;
import io.firth.proto.Seam;
import io.firth.spec.TableOptions;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.Snapshot;
import org.apache.paimon.consumer.Consumer;
import org.apache.paimon.consumer.ConsumerManager;
import org.apache.paimon.fs.FileStatus;
import org.apache.paimon.fs.Path;
import org.apache.paimon.manifest.ManifestEntry;
import org.apache.paimon.options.ExpireConfig;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.utils.SnapshotManager;
import org.jspecify.annotations.Nullable;

/** Finds Firth's snapshots, and their seams, among a Paimon table's. */
final class PaimonHistory {
    /** The snapshot property that tells one seam from another. In the first release it named a file that has the seam. */
    private static final String SEAM = "firth.seam";

    private static final String SEAM_CONTENT = "firth.seam.content";

    /** Paimon expires no snapshot that a consumer has yet to read, whoever asks it to. */
    private static final String CONSUMER = "firth";

    private final PaimonFolder folder;
    private volatile long overlooked;

    PaimonHistory(PaimonFolder folder) {
        this.folder = folder;
    }

    /** Other tools' snapshots up to this one no longer count as writes. */
    void overlookUpTo(long snapshotId) {
        overlooked = snapshotId;
    }

    static String newSeamName(Seam seam) {
        return "seam-" + seam.getRound() + "-" + UUID.randomUUID();
    }

    static Map<String, String> properties(String seamName, Seam seam) {
        return Map.of(
                SEAM, seamName, SEAM_CONTENT, Base64.getEncoder().encodeToString(LakeSnapshot.SEAM_FILE.wrap(seam)));
    }

    @Nullable
    String seamName(Snapshot snapshot) {
        // Some commits copy the properties of the snapshot before them.
        return snapshot.properties() == null
                        || snapshot.id() <= folder.adoptedSnapshot()
                        || !snapshot.commitUser().startsWith(PaimonCommits.USER)
                ? null
                : snapshot.properties().get(SEAM);
    }

    /** The newest snapshot up to an id that passes a test. */
    Optional<Snapshot> newest(long upTo, java.util.function.Predicate<Snapshot> test) {
        SnapshotManager snapshots = folder.snapshots();
        for (long id = Math.min(upTo, Objects.requireNonNullElse(snapshots.latestSnapshotId(), 0L));
                id >= Math.max(Snapshot.FIRST_SNAPSHOT_ID, folder.adoptedSnapshot());
                id--) {
            try {
                Snapshot snapshot = snapshots.tryGetSnapshot(id);
                if (test.test(snapshot)) {
                    return Optional.of(snapshot);
                }
            } catch (FileNotFoundException expired) {
                break;
            }
        }
        return Optional.empty();
    }

    Optional<LakeSnapshot> current() throws IOException {
        return readable(Long.MAX_VALUE);
    }

    Optional<LakeSnapshot> newestWith(java.util.function.Predicate<Seam> test) throws IOException {
        long low = Objects.requireNonNullElse(folder.snapshots().earliestSnapshotId(), 1L);
        long high = Objects.requireNonNullElse(folder.snapshots().latestSnapshotId(), 0L);
        Optional<LakeSnapshot> best = Optional.empty();
        while (low <= high) {
            long middle = (low + high) >>> 1;
            Optional<LakeSnapshot> found = readable(middle);
            if (found.isEmpty() || test.test(found.get().seam())) {
                best = found;
                low = middle + 1;
            } else {
                high = found.get().id() - 1;
            }
        }
        return best;
    }

    private Optional<LakeSnapshot> readable(long upTo) throws IOException {
        Optional<Snapshot> found = newest(
                upTo,
                snapshot -> seamName(snapshot) != null && unmerged(snapshot).isEmpty());
        return found.isEmpty()
                ? Optional.empty()
                : Optional.of(new LakeSnapshot(found.get().id(), seam(found.get())));
    }

    /** Firth's last snapshot up to an id, whole or not. Fails if another tool has changed rows since. */
    Optional<Snapshot> lastOwn(long upTo) {
        return newest(upTo, snapshot -> {
            if (snapshot.id() > overlooked && isForeignWrite(snapshot)) {
                throw folder.parquet().overwritten("another tool wrote to the lake in snapshot " + snapshot.id());
            }
            return seamName(snapshot) != null;
        });
    }

    boolean isForeignWrite(Snapshot snapshot) {
        Snapshot.CommitKind kind = snapshot.commitKind();
        return seamName(snapshot) == null
                && snapshot.id() > folder.adoptedSnapshot()
                && kind != Snapshot.CommitKind.COMPACT
                && kind != Snapshot.CommitKind.ANALYZE
                && (kind == Snapshot.CommitKind.OVERWRITE || changesFiles(snapshot));
    }

    /** The last compaction by another tool, if it is later than a snapshot. */
    Optional<Snapshot> foreignCompactionAfter(long id) {
        return newest(
                        Long.MAX_VALUE,
                        snapshot -> snapshot.id() <= id
                                || (snapshot.commitKind() == Snapshot.CommitKind.COMPACT && seamName(snapshot) == null))
                .filter(snapshot -> snapshot.id() > id);
    }

    // A compaction job may commit an empty append first.
    private boolean changesFiles(Snapshot snapshot) {
        return !folder.open(Map.of())
                        .store()
                        .manifestListFactory()
                        .create()
                        .readDeltaManifests(snapshot)
                        .isEmpty()
                || !Objects.equals(
                        snapshot.indexManifest(),
                        newest(snapshot.id() - 1, any -> true)
                                .map(Snapshot::indexManifest)
                                .orElse(null));
    }

    /** A keyed table's level-0 files, whose rows no reader sees before a compaction. */
    List<ManifestEntry> unmerged(Snapshot snapshot) {
        return folder.hasPrimaryKey()
                ? Lists.newArrayList(folder.open(Map.of())
                        .newSnapshotReader()
                        .withSnapshot(snapshot)
                        .withLevel(0)
                        .readFileIterator())
                : List.of();
    }

    Seam seam(Snapshot snapshot) throws IOException {
        String content = snapshot.properties().get(SEAM_CONTENT);
        if (content != null) {
            return LakeSnapshot.SEAM_FILE.unwrap(
                    Base64.getDecoder().decode(content), Seam.parser(), "The seam of snapshot " + snapshot.id());
        }

        Path file = new Path(seamFolder(), requireNonNull(seamName(snapshot)));
        try (InputStream in = folder.files().newInputStream(file)) {
            return LakeSnapshot.SEAM_FILE.unwrap(in.readAllBytes(), Seam.parser(), file);
        } catch (FileNotFoundException e) {
            throw folder.diverged("snapshot " + snapshot.id() + " has lost its seam, the file " + file.getName());
        }
    }

    /** A lake that the first release began keeps up its folder, since jobs of that release read it all through a rolling upgrade. */
    void writeSeamFileIfInUse(String name, Seam seam) throws IOException {
        if (folder.files().exists(seamFolder())) {
            try (OutputStream out = folder.files().newOutputStream(new Path(seamFolder(), name), false)) {
                out.write(LakeSnapshot.SEAM_FILE.wrap(seam));
            }
        }
    }

    private Path seamFolder() {
        return new Path(folder.path(), "firth");
    }

    /** Never moves back, since what it has passed may be gone. */
    void keepFrom(long snapshotId) throws IOException {
        ConsumerManager consumers = new ConsumerManager(folder.files(), folder.path());
        long kept = Math.max(snapshotId, Math.max(folder.adoptedSnapshot(), Snapshot.FIRST_SNAPSHOT_ID));
        if (keptFrom() < kept) {
            consumers.resetConsumer(CONSUMER, new Consumer(kept));
        }
    }

    /** Not every file system replaces a file atomically, so a crash may have left half of it. That counts as none. */
    long keptFrom() throws IOException {
        Optional<String> text =
                folder.files().readOverwrittenFileUtf8(new Path(folder.path(), "consumer/consumer-" + CONSUMER));
        try {
            return text.map(Consumer::fromJson).map(Consumer::nextSnapshot).orElse(0L);
        } catch (UncheckedIOException torn) {
            return 0;
        }
    }

    void release() {
        new ConsumerManager(folder.files(), folder.path()).deleteConsumer(CONSUMER);
    }

    /** Expires the snapshots that no consumer needs and that have had their time. */
    void expire() throws IOException {
        Duration retention = folder.table().get(TableOptions.LAKE_RETENTION);
        CoreOptions own = new CoreOptions(folder.schema().options());
        // An adopted table's history lasts at least as long as its own options say.
        ExpireConfig rules = folder.table().meta().hasAdoption()
                ? ExpireConfig.builder()
                        .snapshotRetainMin(own.snapshotNumRetainMin())
                        .snapshotTimeRetain(Comparators.max(retention, own.snapshotTimeRetain()))
                        .build()
                : ExpireConfig.builder()
                        .snapshotRetainMin(1)
                        .snapshotTimeRetain(retention)
                        .build();
        if (folder.open(Map.of()).newExpireSnapshots().config(rules).expire() > 0) {
            deleteExpiredSeams();
        }
    }

    void eraseBefore(long snapshotId) throws IOException {
        keepFrom(snapshotId);
        FileStoreTable lake = folder.open(Map.of());
        lake.newExpireSnapshots()
                .config(ExpireConfig.builder()
                        .snapshotRetainMin(1)
                        .snapshotRetainMax(1)
                        .snapshotMaxDeletes(Integer.MAX_VALUE)
                        .snapshotTimeRetain(Duration.ZERO)
                        .build())
                .expire();
        List<String> holders = new ArrayList<>(lake.branchManager().branches());
        lake.tagManager()
                .tags()
                .forEach((snapshot, names) -> holders.addAll(snapshot.id() < snapshotId ? names : List.of()));
        lake.consumerManager()
                .consumers()
                .forEach((name, next) -> holders.addAll(next < snapshotId ? List.of(name) : List.of()));
        if (!holders.isEmpty()) {
            throw IN_USE.error(
                    "The lake of %s keeps its past for the tags, branches or consumers %s. Drop those with Paimon's own tools, and purge again.",
                    folder.table(), holders);
        }
    }

    private void deleteExpiredSeams() throws IOException {
        Snapshot earliest = folder.snapshots().earliestSnapshot();
        String oldestNeeded = earliest == null ? null : seamName(earliest);
        if (oldestNeeded != null && folder.files().exists(seamFolder())) {
            for (FileStatus file : folder.files().listStatus(seamFolder())) {
                if (round(file.getPath().getName()) < round(oldestNeeded)) {
                    folder.files().deleteQuietly(file.getPath());
                }
            }
        }
    }

    private static long round(String seamName) {
        String[] parts = seamName.split("-");
        return Objects.requireNonNullElse(parts.length > 1 ? Longs.tryParse(parts[1]) : null, Long.MAX_VALUE);
    }
}
