package io.firth.lake.parquet;

import static java.util.Comparator.comparing;

import com.google.common.collect.Iterables;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.Multimaps;
import com.google.common.collect.Streams;
import com.google.protobuf.ByteString;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.lake.format.Batches;
import io.firth.lake.format.LakeFormat;
import io.firth.lake.format.LakeSnapshot;
import io.firth.lake.format.LakeTable;
import io.firth.proto.FileChanges;
import io.firth.proto.FileDeletes;
import io.firth.proto.LakeFile;
import io.firth.proto.Seam;
import io.firth.row.Projection;
import io.firth.row.RowView;
import io.firth.spec.Bucket;
import io.firth.spec.Partitions;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.apache.hadoop.fs.Path;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/** A lake whose data files Firth writes, over a format that lists them. */
public final class ParquetLake implements LakeTable {
    private record Listing(long version, ListMultimap<ByteString, LakeFile> byPartition) {}

    private final LakeFolder folder;
    private final TableSpec table;
    private final TableLog log;
    private final SeamFiles seams;
    private final UnaryOperator<String> storedNames;
    private @Nullable Listing listing;
    /** Shared by the buckets of a round. */
    private @Nullable BucketWriter writer;

    public ParquetLake(LakeFolder folder, TableLog log) {
        this.folder = folder;
        this.table = folder.table();
        this.log = log;
        seams = new SeamFiles(folder);
        storedNames = LakeFormat.of(table)::storedName;
    }

    LakeFolder folder() {
        return folder;
    }

    @Override
    public Optional<LakeSnapshot> current() throws IOException {
        TableLog.Head head = log.head();
        return head.seam() < 0
                ? Optional.empty()
                : Optional.of(new LakeSnapshot(head.readable(), seams.read(head.seam())));
    }

    @Override
    public Optional<LakeSnapshot> newest(java.util.function.Predicate<Seam> test) throws IOException {
        Optional<LakeSnapshot> best = Optional.empty();
        for (long low = 0, high = log.head().latest(); low <= high; ) {
            long middle = (low + high) >>> 1;
            TableLog.Own own = log.ownUpTo(middle).orElse(null);
            LakeSnapshot found = own == null ? null : new LakeSnapshot(own.version(), seams.read(own.seam()));
            if (found == null || test.test(found.seam())) {
                best = Optional.ofNullable(found);
                low = middle + 1;
            } else {
                high = found.id() - 1;
            }
        }
        return best;
    }

    @Override
    public synchronized List<LakeFile> files(long snapshotId, Set<ByteString> partitions) throws IOException {
        if (partitions.isEmpty() || snapshotId < 0) {
            return List.of();
        }
        if (listing == null || listing.version() != snapshotId) {
            listing = new Listing(
                    snapshotId,
                    Multimaps.index(
                            log.files(snapshotId).stream()
                                    .map(FileNames::withBucket)
                                    .sorted(comparing(file -> FileNames.of(file.getPath())))
                                    .toList(),
                            LakeFile::getPartitionKey));
        }
        return partitions.stream()
                .map(listing.byPartition()::get)
                .flatMap(List::stream)
                .toList();
    }

    @Override
    public Set<ByteString> partitions(long snapshotId) throws IOException {
        return log.files(snapshotId).stream().map(LakeFile::getPartitionKey).collect(Collectors.toSet());
    }

    @Override
    public RoaringBitmap deletedPositions(LakeFile file) throws IOException {
        return PositionDeletes.read(folder, file);
    }

    /** Delta's own tools leave partition columns out of their files. */
    @Override
    public ParquetRows read(LakeFile file, int[] columns) throws IOException {
        RowView constants = new Projection(TableSpec.positions(columns, table.partitionColumns()))
                .of(Partitions.values(table, file.getPartitionKey()));
        return new ParquetRows(
                folder, file.getPath(), table.fields(columns), constants, storedNames, String::equalsIgnoreCase);
    }

    @Override
    public Optional<LakeSnapshot> recover() throws IOException {
        unchangedHead();
        relocate();
        log.ensureSchema();
        endRound();
        return current();
    }

    @Override
    public void relocate() throws IOException {
        log.relocate();
    }

    private TableLog.Head unchangedHead() throws IOException {
        TableLog.Head head = log.head();
        if (head.foreignWrite() >= 0) {
            throw folder.diverged("another tool wrote to the lake in snapshot " + log.snapshotId(head.foreignWrite()));
        }
        return head;
    }

    private synchronized BucketWriter writer() throws IOException {
        if (writer == null) {
            writer = new BucketWriter(this, log.head().latest(), log.fileSchema(), log.deletesByPosition());
        }
        return writer;
    }

    private synchronized void endRound() {
        writer = null;
    }

    @Override
    public byte[] write(Bucket bucket, Batches changelog) throws IOException {
        return writer().write(bucket, changelog).toByteArray();
    }

    @Override
    public LakeSnapshot commit(Optional<LakeSnapshot> base, Seam seam, List<byte[]> written, Set<ByteString> replaced)
            throws IOException {
        FileChanges.Builder changes = merge(written);
        long seamNumber = -1;
        try {
            TableLog.Head head = unchangedHead();
            if (!base.map(LakeSnapshot::seam)
                    .equals(head.seam() < 0 ? Optional.empty() : Optional.of(seams.read(head.seam())))) {
                throw folder.conflict();
            }
            checkStillThere(
                    head.latest(),
                    Iterables.concat(
                            changes.getRemovedList(),
                            changes.getCompaction().getRemovedList(),
                            Lists.transform(changes.getDeletesList(), FileDeletes::getTarget)));
            FileChanges compaction = changes.getCompaction();
            // From here its files may be the table's, so a failure leaves them to the removal of orphans.
            changes.clearCompaction();
            long latest = compaction.getRemovedCount() == 0
                    ? head.latest()
                    : log.commitCompaction(head.latest(), head.seam(), compaction);
            writer().finishSharedFiles(changes);
            changes.addAllRemoved(files(latest, replaced));
            seamNumber = seams.write(seam);
            return new LakeSnapshot(log.commit(latest, seamNumber, changes.build()), seam);
        } catch (FirthException e) {
            // A commit that reports a failure after it took effect is tried again, and then conflicts with itself.
            if ((e.code() == ErrorCode.LAKE_CONFLICT || e.code() == ErrorCode.LAKE_DIVERGED)
                    && (seamNumber < 0 || lost(seam, seamNumber))) {
                discard(changes.build());
            }
            throw e;
        } finally {
            endRound();
        }
    }

    /** Whether it is certain that a seam was not committed. */
    private boolean lost(Seam seam, long number) throws IOException {
        Optional<LakeSnapshot> last = newest(found -> found.getRound() <= seam.getRound());
        return last.isEmpty()
                ? log.head().seam() < 0
                : log.ownUpTo(last.get().id())
                        .filter(own -> own.seam() != number)
                        .isPresent();
    }

    private static FileChanges.Builder merge(List<byte[]> written) throws IOException {
        FileChanges.Builder changes = FileChanges.newBuilder();
        for (byte[] bytes : written) {
            changes.mergeFrom(bytes);
        }
        return changes;
    }

    /** Another tool may have compacted them since they were read. */
    private void checkStillThere(long latest, Iterable<LakeFile> used) throws IOException {
        List<LakeFile> needed = Streams.stream(used).map(FileNames::withBucket).toList();
        if (!new HashSet<>(files(
                        latest, needed.stream().map(LakeFile::getPartitionKey).collect(Collectors.toSet())))
                .containsAll(needed)) {
            throw folder.conflict();
        }
    }

    @Override
    public void discard(List<byte[]> written) throws IOException {
        discard(merge(written).build());
    }

    private void discard(FileChanges changes) throws IOException {
        for (LakeFile file : Iterables.concat(
                changes.getAddedList(),
                changes.getCompaction().getAddedList(),
                Lists.transform(changes.getDeletesList(), FileDeletes::getFile))) {
            folder.files().delete(new Path(file.getPath()), false);
        }
    }

    @Override
    public void keepFrom(long snapshotId) throws IOException {
        Optional<TableLog.Own> needed = log.ownUpTo(snapshotId);
        if (needed.isPresent()) {
            OptionalLong kept = seams.expirable(
                    needed.get().seam(),
                    System.currentTimeMillis()
                            - table.get(TableOptions.LAKE_RETENTION).toMillis());
            if (kept.isPresent()) {
                log.expireBefore(kept.getAsLong());
            }
        }
    }

    @Override
    public void removeOrphans(long modifiedBefore) throws IOException {
        long seam = unchangedHead().seam();
        if (seam >= 0) {
            log.removeOrphans(Math.min(modifiedBefore, seams.writtenAt(seam)));
        }
    }

    @Override
    public long publicId(long snapshotId) throws IOException {
        return log.snapshotId(snapshotId);
    }

    @Override
    public Optional<String> identifier() {
        return log.identifier();
    }
}
