package io.firth.lake.lance;

import com.google.protobuf.ByteString;
import io.firth.FirthException;
import io.firth.lake.format.Batches;
import io.firth.lake.format.LakeSnapshot;
import io.firth.lake.format.LakeTable;
import io.firth.lake.format.Listing;
import io.firth.proto.LakeFile;
import io.firth.proto.Seam;
import io.firth.spec.Bucket;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.lance.Dataset;
import org.roaringbitmap.RoaringBitmap;

/**
 * A table's lake as one Lance dataset. Lance knows no partitions, so each of Firth's fragments has rows of one bucket,
 * and each commit lists which. Firth reads only its own versions.
 */
final class LanceLake implements LakeTable {
    private final LanceFolder folder;
    private final LanceHistory history;
    private final LanceCommits commits;

    LanceLake(LanceFolder folder) {
        this.folder = folder;
        history = new LanceHistory(folder);
        commits = new LanceCommits(folder);
    }

    @Override
    public Optional<LakeSnapshot> current() {
        try (Dataset latest = folder.openIfExists()) {
            return latest == null ? Optional.empty() : history.newestOwn(latest).map(OwnVersion::snapshot);
        }
    }

    @Override
    public Optional<LakeSnapshot> newest(java.util.function.Predicate<Seam> test) {
        try (Dataset latest = folder.open()) {
            List<Long> versions = List.copyOf(history.held(latest));
            Optional<LakeSnapshot> best = Optional.empty();
            for (int low = 0, high = versions.size() - 1; low <= high; ) {
                int middle = (low + high) >>> 1;
                OwnVersion own = own(latest, versions.get(middle));
                if (test.test(own.seam())) {
                    best = Optional.of(own.snapshot());
                    low = middle + 1;
                } else {
                    high = middle - 1;
                }
            }
            return best;
        }
    }

    private OwnVersion own(Dataset dataset, long version) {
        return history.own(dataset, version)
                .orElseThrow(() -> folder.diverged("it has lost its seam, in version " + version));
    }

    @Override
    public List<LakeFile> files(long snapshotId, Set<ByteString> partitions) {
        try (Dataset dataset = folder.open(snapshotId)) {
            return own(dataset, snapshotId).fragments().stream()
                    .filter(fragment -> Listing.isIn(fragment.file(), partitions))
                    .map(fragment -> fragment.file().getDeletedRows() == 0
                            ? fragment.file()
                            : Listing.withDeletes(
                                    fragment.file(),
                                    snapshotId + "/" + fragment.metadata().getId()))
                    .toList();
        }
    }

    @Override
    public Set<ByteString> partitions(long snapshotId) {
        try (Dataset dataset = folder.open(snapshotId)) {
            return own(dataset, snapshotId).fragments().stream()
                    .map(fragment -> fragment.file().getPartitionKey())
                    .collect(Collectors.toSet());
        }
    }

    @Override
    public RoaringBitmap deletedPositions(LakeFile file) throws IOException {
        if (file.getDeletedRows() == 0) {
            return new RoaringBitmap();
        }
        String[] versionAndFragment = Listing.deletes(file).split("/");
        try (Dataset version = folder.open(Long.parseLong(versionAndFragment[0]))) {
            return FragmentReader.deletedPositions(version, Integer.parseInt(versionAndFragment[1]), file);
        }
    }

    @Override
    public Batches read(LakeFile file, int[] columns) throws IOException {
        return new FragmentReader(folder, file, columns);
    }

    @Override
    public Optional<LakeSnapshot> recover() throws IOException {
        try (Dataset latest = commits.openOrCreate()) {
            Optional<OwnVersion> own = history.newestOwn(latest);
            if (own.isPresent()) {
                history.hold(latest, own.get().version());
            }
            commits.addMissingColumns(latest, own);
            // Adding a column may have passed another commit.
            own = history.newestOwn(latest);
            return history.wasCompacted(latest, own)
                    ? Optional.of(undoCompaction(latest, own.orElseThrow()))
                    : own.map(OwnVersion::snapshot);
        }
    }

    /** Lance's compaction mixes partitions and buckets. Firth's own files are still there, held by their version's tag. */
    private LakeSnapshot undoCompaction(Dataset latest, OwnVersion own) throws IOException {
        Set<String> present = ListedFragment.byName(latest).keySet();
        List<ListedFragment> fragments = new ArrayList<>();
        try (Dataset then = latest.checkoutVersion(own.version())) {
            for (ListedFragment fragment : own.fragments()) {
                LakeFile file = fragment.file();
                if (present.contains(file.getPath())) {
                    fragments.add(fragment);
                } else if (file.getDeletedRows() == 0) {
                    fragments.add(fragment.with(FragmentWriter.unnumbered(
                            fragment.metadata().getFiles().get(0), file.getRows())));
                } else {
                    // A deletion file belongs to a fragment's id, and indexes have given that id up.
                    try (Batches left = FragmentReader.without(
                                    FragmentReader.deletedPositions(
                                            then, fragment.metadata().getId(), file),
                                    folder,
                                    file);
                            FragmentWriter writer = new FragmentWriter(folder, latest, Listing.place(file))) {
                        writer.write(left);
                        fragments.addAll(writer.cut());
                        writer.finish();
                    }
                }
            }
        }
        return publish(latest, own.seam(), fragments);
    }

    @Override
    public List<LakeFile> latestFiles(ByteString partition, int[] bounded) throws IOException {
        Optional<LakeSnapshot> current = current();
        return current.isEmpty() ? List.of() : files(current.get().id(), Set.of(partition));
    }

    @Override
    public byte[] write(Bucket bucket, Batches changes, Map<LakeFile, RoaringBitmap> deleted) throws IOException {
        LakeFile place = Listing.place(bucket);
        try (Dataset latest = folder.open()) {
            Optional<OwnVersion> own = history.newestOwn(latest);
            List<ListedFragment> existing = own.stream()
                    .flatMap(version -> version.fragments().stream())
                    .filter(fragment -> Listing.place(fragment.file()).equals(place))
                    .toList();
            try (Dataset base =
                            latest.checkoutVersion(own.map(OwnVersion::version).orElse(latest.version()));
                    FragmentWriter writer = new FragmentWriter(folder, latest, place)) {
                return new LanceBucketWriter(folder, base, place, existing)
                        .write(changes, deleted, writer)
                        .toBytes();
            }
        }
    }

    @Override
    public LakeSnapshot commit(Optional<LakeSnapshot> base, Seam seam, List<byte[]> written, Set<ByteString> replaced)
            throws IOException {
        try (Dataset latest = folder.open()) {
            Optional<OwnVersion> own = history.newestOwn(latest);
            if (!own.map(OwnVersion::snapshot).equals(base) || history.wasCompacted(latest, own)) {
                throw folder.conflict(null);
            }
            return publish(latest, seam, afterRound(own, BucketChange.parse(written), replaced));
        } catch (FirthException e) {
            discard(written);
            throw e;
        }
    }

    private static List<ListedFragment> afterRound(
            Optional<OwnVersion> own, List<BucketChange> changes, Set<ByteString> replaced) {
        Set<LakeFile> changed = changes.stream().map(BucketChange::place).collect(Collectors.toSet());
        Stream<ListedFragment> earlier = Stream.concat(
                own.stream()
                        .flatMap(version -> version.fragments().stream())
                        .filter(fragment -> !changed.contains(Listing.place(fragment.file()))),
                changes.stream().flatMap(change -> change.earlier().stream()));
        return Stream.concat(
                        earlier.filter(fragment -> !Listing.isIn(fragment.file(), replaced)),
                        changes.stream().flatMap(change -> change.added().stream()))
                .toList();
    }

    private LakeSnapshot publish(Dataset latest, Seam seam, List<ListedFragment> fragments) throws IOException {
        long version = commits.commit(latest, seam, fragments);
        history.hold(latest, version);
        return new LakeSnapshot(version, seam);
    }

    @Override
    public void discard(List<byte[]> written) throws IOException {
        // A commit may report a failure after it took effect.
        try (Dataset latest = folder.openIfExists()) {
            Set<String> committed =
                    latest == null ? Set.of() : ListedFragment.byName(latest).keySet();
            List<String> names = BucketChange.parse(written).stream()
                    .flatMap(change -> change.newFiles().stream())
                    .toList();
            if (Collections.disjoint(committed, names)) {
                for (String name : names) {
                    folder.deleteDataFile(name);
                }
            }
        }
    }

    @Override
    public void keepFrom(long snapshotId) {
        try (Dataset latest = folder.open()) {
            history.keepFrom(latest, snapshotId);
        }
    }

    @Override
    public void release() {
        try (Dataset latest = folder.open()) {
            history.release(latest);
        }
    }
}
