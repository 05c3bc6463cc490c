package io.firth.lake.iceberg;

import static io.firth.ErrorCode.OFFSET_EXPIRED;
import static java.util.Comparator.comparing;

import com.google.common.collect.Maps;
import com.google.common.collect.Streams;
import com.google.protobuf.ByteString;
import io.firth.lake.format.LakeColumns;
import io.firth.lake.parquet.LakeFolder;
import io.firth.lake.parquet.TableLog;
import io.firth.proto.FileChanges;
import io.firth.proto.FileDeletes;
import io.firth.proto.LakeFile;
import io.firth.proto.Seam;
import io.firth.proto.StoredField;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.apache.iceberg.DataOperations;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotRef;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.util.SnapshotUtil;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/**
 * An Iceberg table's snapshots, with their sequence numbers for versions. Each of Firth's has a tag, so that no tool
 * expires it.
 */
final class IcebergLog implements TableLog {
    static final String TAG = "firth-";

    private final LakeFolder folder;
    private final TableSpec table;
    private final IcebergHome home;
    private final IcebergFiles files;
    private final IcebergSeams seams;

    IcebergLog(LakeFolder folder) {
        this.folder = folder;
        table = folder.table();
        home = new IcebergHome(folder);
        files = new IcebergFiles(folder);
        seams = new IcebergSeams(folder);
    }

    static long versionOf(@Nullable Snapshot snapshot) {
        return snapshot == null ? -1 : snapshot.sequenceNumber();
    }

    private boolean isAdopted(Snapshot snapshot) {
        return table.meta().hasAdoption()
                && snapshot.snapshotId() == table.meta().getAdoption().getPublicId();
    }

    /** An adopted lake may have those of an earlier Firth table. */
    private boolean isOwn(Snapshot snapshot) {
        return IcebergSeams.numberOf(snapshot) >= 0 && snapshot.sequenceNumber() > folder.adoptedVersion();
    }

    /** All snapshots of format version 1 have the number 0. */
    private Snapshot snapshot(Table lake, long version) {
        return Streams.stream(lake.snapshots())
                .filter(snapshot -> snapshot.sequenceNumber() == version)
                .max(comparing(this::isAdopted))
                .orElseThrow(() -> OFFSET_EXPIRED.error(
                        "Snapshot number %d of the lake of %s has expired. Plan the query again.", version, table));
    }

    @Override
    public Head head() throws IOException {
        Table lake = home.load().orElse(null);
        if (lake == null || lake.currentSnapshot() == null) {
            return Head.EMPTY;
        }
        long latest = versionOf(lake.currentSnapshot());
        long foreign = -1;
        Snapshot oldest = lake.currentSnapshot();
        for (Snapshot snapshot : SnapshotUtil.currentAncestors(lake)) {
            if (isOwn(snapshot)) {
                return new Head(latest, IcebergSeams.numberOf(snapshot), snapshot.sequenceNumber(), foreign);
            }
            if (isAdopted(snapshot)) {
                return new Head(latest, -1, -1, foreign);
            }
            foreign = DataOperations.REPLACE.equals(snapshot.operation()) ? foreign : snapshot.sequenceNumber();
            oldest = snapshot;
        }
        Map.Entry<Long, Snapshot> own = ownVersions(lake).lowerEntry(oldest.sequenceNumber());
        if (own == null) {
            return new Head(latest, -1, -1, latest);
        }
        boolean hasGap = foreign < 0 && oldest.parentId() != null;
        return new Head(latest, IcebergSeams.numberOf(own.getValue()), own.getKey(), hasGap ? -1 : latest, hasGap);
    }

    @Override
    public Optional<Own> ownUpTo(long version) throws IOException {
        return home.loaded()
                .map(lake -> ownVersions(lake).floorEntry(version))
                .map(own -> new Own(own.getKey(), IcebergSeams.numberOf(own.getValue())));
    }

    /** Those that have their tags. */
    private NavigableMap<Long, Snapshot> ownVersions(Table lake) {
        NavigableMap<Long, Snapshot> versions = new TreeMap<>();
        tagged(lake).filter(this::isOwn).forEach(snapshot -> versions.put(snapshot.sequenceNumber(), snapshot));
        return versions;
    }

    /** By this table, or by an earlier one. */
    private static Stream<Snapshot> tagged(Table lake) {
        return lake.refs().entrySet().stream()
                .flatMap(ref -> Stream.of(lake.snapshot(ref.getValue().snapshotId()))
                        .filter(snapshot -> ref.getKey().equals(TAG + snapshot.sequenceNumber())));
    }

    private Optional<Snapshot> withSeam(long number) throws IOException {
        return home.loaded().stream()
                .flatMap(lake -> Streams.stream(lake.snapshots()))
                .filter(snapshot -> IcebergSeams.numberOf(snapshot) == number)
                .findAny();
    }

    private Optional<Seam> inHeader(long number) throws IOException {
        Optional<Snapshot> snapshot = withSeam(number);
        return snapshot.isEmpty() ? Optional.empty() : seams.inHeader(snapshot.get());
    }

    @Override
    public Optional<Seam> seam(long number) throws IOException {
        Optional<Seam> seam = inHeader(number);
        return seam.isPresent() ? seam : seams.former().read(number);
    }

    @Override
    public boolean isExposed(long seam) throws IOException {
        return inHeader(seam).isEmpty();
    }

    @Override
    public List<LakeFile> files(long version, Optional<Set<ByteString>> partitions, int[] bounded) throws IOException {
        Table lake = home.existing();
        return files.describe(lake, snapshot(lake, version), partitions, bounded);
    }

    @Override
    public void ensureSchema() throws IOException {
        if (home.loaded().isEmpty()) {
            folder.checkUnused();
            IcebergSchemas.create(table, home);
        }
        change(lake -> IcebergSchemas.evolve(folder, lake));
    }

    @Override
    public StoredField layout() throws IOException {
        Table lake = home.existing();
        IcebergSchemas.check(folder, lake);
        return IcebergSchemas.layout(table, lake, lake.schema());
    }

    @Override
    public boolean deletesByPosition() {
        return true;
    }

    @Override
    public List<FileDeletes> writeDeletes(Map<LakeFile, RoaringBitmap> positions) throws IOException {
        return files.writeDeletes(home.existing(), positions);
    }

    private interface Change {
        void make(Table lake) throws IOException;
    }

    private void change(Change change) throws IOException {
        Table lake = home.existing();
        try {
            FutureTimes.despite(lake, folder, () -> change.make(lake));
        } catch (CommitFailedException overtaken) {
            // Iceberg cannot repeat a change of tags on newer metadata.
            throw folder.conflict();
        }
    }

    @Override
    public long commit(long latest, long number, Seam seam, FileChanges changes) throws IOException {
        seams.former().writeIfInUse(number, seam);
        AtomicLong version = new AtomicLong();
        change(lake ->
                version.set(new IcebergCommit(folder, lake, files, latest, snapshot -> seams.write(snapshot, seam))
                        .round(number, changes)));
        return version.get();
    }

    @Override
    public long commitCompaction(long latest, long seam, FileChanges changes) throws IOException {
        AtomicLong version = new AtomicLong();
        change(lake -> version.set(new IcebergCommit(folder, lake, files, latest, snapshot -> {}).compaction(changes)));
        return version.get();
    }

    /** The other tool's snapshots stay in the table, until its owner expires them. */
    @Override
    public void undoForeignWrites() throws IOException {
        Head head = head();
        change(lake -> {
            Snapshot own = Optional.ofNullable(ownVersions(lake).lastEntry())
                    .orElseThrow(() -> folder.diverged("it has no snapshot of Firth's to go back to"))
                    .getValue();
            TableOperations operations = ((HasTableOperations) lake).operations();
            TableMetadata base = operations.current();
            TableMetadata.Builder repaired = TableMetadata.buildFrom(base);
            if (head.foreignWrite() >= 0 || head.hasGap() || head.readable() != own.sequenceNumber()) {
                repaired.setBranchSnapshot(own.snapshotId(), SnapshotRef.MAIN_BRANCH);
            }
            if (!IcebergSchemas.fits(table, lake)
                    || !IcebergSchemas.continues(SnapshotUtil.schemaFor(lake, own.snapshotId()), lake.schema())) {
                repaired.setCurrentSchema(own.schemaId())
                        .removeProperties(Set.of(LakeColumns.PROPERTY))
                        .setProperties(Maps.filterKeys(own.summary(), LakeColumns.PROPERTY::equals));
                if (!IcebergPartitions.keepsApart(
                        IcebergSchemas.versionOf(table, own.summary()),
                        SnapshotUtil.schemaFor(lake, own.snapshotId()),
                        lake.spec())) {
                    own.dataManifests(lake.io()).stream()
                            .findFirst()
                            .ifPresent(newest -> repaired.setDefaultPartitionSpec(newest.partitionSpecId()));
                }
            }
            operations.commit(base, repaired.build());
        });
    }

    @Override
    public void expire(Own needed, Own past, long replacedBefore) throws IOException {
        change(lake -> new IcebergCleaner(folder, lake)
                .expire(List.copyOf(ownVersions(lake).values()), needed.version(), past.version(), replacedBefore));
    }

    @Override
    public void removeOrphans(long modifiedBefore, long seam) throws IOException {
        new IcebergCleaner(folder, home.existing())
                .removeOrphans(modifiedBefore, withSeam(seam).orElseThrow());
    }

    @Override
    public void compactMetadata() throws IOException {
        change(lake -> {
            if (lake.currentSnapshot().dataManifests(lake.io()).stream().anyMatch(ManifestFile::hasDeletedFiles)) {
                lake.rewriteManifests()
                        .clusterBy(file -> 0)
                        .rewriteIf(ManifestFile::hasDeletedFiles)
                        .commit();
            }
        });
    }

    @Override
    public void eraseBefore(Own kept) throws IOException {
        change(lake -> new IcebergCleaner(folder, lake)
                .eraseBefore(
                        snapshot(lake, kept.version()),
                        tagged(lake)
                                .filter(own -> own.sequenceNumber() < kept.version())
                                .toList()));
    }

    @Override
    public void release() throws IOException {
        change(lake -> new IcebergCleaner(folder, lake).removeTags(tagged(lake).toList()));
    }

    @Override
    public boolean isHeld() throws IOException {
        return home.loaded().stream().flatMap(IcebergLog::tagged).findAny().isPresent();
    }

    @Override
    public void relocate() throws IOException {
        Optional<Table> moved = home.loaded().filter(lake -> !home.isInPlace(lake));
        if (moved.isPresent()) {
            new IcebergRelocation(folder, moved.get()).run();
        }
    }

    @Override
    public Optional<String> identifier() {
        return home.identifier();
    }

    @Override
    public long snapshotId(long version) throws IOException {
        return snapshot(home.existing(), version).snapshotId();
    }
}
