package io.firth.lake.paimon;

import static io.firth.ErrorCode.LAKE_CONFLICT;
import static java.util.Objects.requireNonNull;

import com.google.protobuf.ByteString;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.lake.format.Batches;
import io.firth.lake.format.LakeSnapshot;
import io.firth.lake.format.LakeTable;
import io.firth.proto.LakeFile;
import io.firth.proto.Seam;
import io.firth.spec.Bucket;
import io.firth.spec.Partitions;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.paimon.Snapshot;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.DataFilePathFactory;
import org.apache.paimon.io.DataIncrement;
import org.apache.paimon.manifest.ManifestEntry;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.source.DataSplit;
import org.roaringbitmap.RoaringBitmap;

/**
 * A Paimon table as a lake. A keyed table's round is two snapshots, an append and a compaction; both name the seam, and it
 * counts only on one without level-0 files.
 */
final class PaimonLake implements LakeTable {
    private final PaimonFolder folder;
    private final PaimonHistory history;
    private final PaimonFiles files;
    private final PaimonCommits commits;

    /** The latest snapshot's id when the round began. */
    private long seen;

    PaimonLake(PaimonFolder folder) {
        this.folder = folder;
        history = new PaimonHistory(folder);
        files = new PaimonFiles(folder);
        commits = new PaimonCommits(folder, history);
    }

    @Override
    public Optional<LakeSnapshot> current() throws IOException {
        return history.current();
    }

    @Override
    public Optional<LakeSnapshot> newest(java.util.function.Predicate<Seam> test) throws IOException {
        return history.newestWith(test);
    }

    @Override
    public List<LakeFile> files(long snapshotId, Set<ByteString> partitions) throws IOException {
        return files.list(snapshotId, partitions);
    }

    @Override
    public Set<ByteString> partitions(long snapshotId) {
        return files.partitions(snapshotId);
    }

    @Override
    public RoaringBitmap deletedPositions(LakeFile file) throws IOException {
        return files.deletedPositions(file);
    }

    @Override
    public Batches read(LakeFile file, int[] columns) throws IOException {
        return files.read(file, columns);
    }

    @Override
    public Optional<LakeSnapshot> recover() throws IOException {
        seen = Objects.requireNonNullElse(folder.snapshots().latestSnapshotId(), 0L);
        Optional<Snapshot> last = history.lastOwn(Long.MAX_VALUE);
        if (last.isPresent() && folder.table().keyed()) {
            checkCompactionsAfter(last.get());
        }
        PaimonSchemas.ensure(folder);
        new PartitionFolders(folder).migrate();
        history.keepFrom(Snapshot.FIRST_SNAPSHOT_ID);
        if (last.isPresent() && !history.unmerged(last.get()).isEmpty()) {
            Seam seam = history.seam(last.get());
            if (!seam.getTableUid().equals(folder.table().meta().getUid())) {
                throw folder.diverged("the lake belongs to another table");
            }
            String name = requireNonNull(PaimonHistory.seamName(last.get()));
            commits.commit(
                    name,
                    seen,
                    name,
                    seam.getRound(),
                    merge(history.unmerged(folder.snapshots().latestSnapshot())));
        }
        return current();
    }

    /** Merges the buckets that these level-0 files are in, one at a time. */
    private List<CommitMessage> merge(List<ManifestEntry> unmerged) throws IOException {
        TableSpec table = folder.table();
        PaimonView values = new PaimonView(table.fields(table.partitionColumns()));
        List<CommitMessage> messages = new ArrayList<>();
        for (Map.Entry<ByteString, Integer> bucket : unmerged.stream()
                .map(file -> Map.entry(Partitions.key(table, values.of(file.partition())), file.bucket()))
                .distinct()
                .toList()) {
            messages.add(new KeyedBucket(folder, bucket.getKey(), bucket.getValue()).finish());
        }
        return messages;
    }

    /** A compaction that began before a round and ended after it has dropped that round's deletions, and Paimon allows it. */
    private void checkCompactionsAfter(Snapshot own) throws IOException {
        Optional<Snapshot> foreign = history.foreignCompactionAfter(own.id());
        // Merging level 0 changes the count by right.
        if (foreign.isPresent()
                && history.unmerged(foreign.get()).size()
                        == history.unmerged(own).size()
                && files.liveRows(foreign.get().id()) != files.liveRows(own.id())) {
            throw folder.diverged("another tool's compaction overlapped a round and brought back deleted rows;"
                    + " roll the lake back to snapshot " + own.id());
        }
    }

    @Override
    public byte[] write(Bucket bucket, Batches changes) throws IOException {
        List<CommitMessage> messages = new ArrayList<>();
        try {
            if (folder.table().keyed()) {
                new KeyedBucket(folder, bucket.partition().getKey(), bucket.index()).write(changes, messages::add);
            } else {
                LogBucket log = new LogBucket(folder, bucket);
                messages.add(log.append(changes));
                log.compact().ifPresent(messages::add);
            }
        } catch (IOException | RuntimeException e) {
            deleteFiles(messages);
            throw e;
        }
        return CommitMessages.serialize(messages);
    }

    @Override
    public LakeSnapshot commit(Optional<LakeSnapshot> base, Seam seam, List<byte[]> written, Set<ByteString> replaced)
            throws IOException {
        List<CommitMessage> changes = CommitMessages.deserialize(written);
        String previous = null;
        if (base.isPresent()) {
            previous = history.newest(base.get().id(), any -> true)
                    .map(PaimonHistory::seamName)
                    .orElseThrow(() -> LAKE_CONFLICT.error("Another worker has tiered %s meanwhile.", folder.table()));
            if (!replaced.isEmpty()) {
                changes = withoutCompactions(changes);
            }
            // Of the latest snapshot, since another tool may have compacted them.
            for (DataSplit split : files.splits(folder.snapshots().latestSnapshotId(), replaced)) {
                changes.add(new CommitMessageImpl(
                        split.partition(),
                        split.bucket(),
                        split.totalBuckets(),
                        new DataIncrement(List.of(), split.dataFiles(), List.of()),
                        CompactIncrement.emptyIncrement()));
            }
        }
        String name = history.writeSeam(seam);
        try {
            commits.commit(previous, seen, name, seam.getRound(), changes);
        } catch (FirthException e) {
            boolean refused = e.code() == ErrorCode.LAKE_CONFLICT || e.code() == ErrorCode.LAKE_DIVERGED;
            if (refused
                    && history.newest(Long.MAX_VALUE, snapshot -> name.equals(PaimonHistory.seamName(snapshot)))
                            .isEmpty()) {
                discard(written);
            }
            throw e;
        }
        return current()
                .filter(snapshot -> snapshot.seam().getRound() >= seam.getRound())
                .orElseThrow(() -> LAKE_CONFLICT.error("The round of %s is not merged yet.", folder.table()));
    }

    /** Their inputs may be among the files that an overwrite removes. */
    private List<CommitMessage> withoutCompactions(List<CommitMessage> changes) {
        Map<Boolean, List<CommitMessage>> byKind = changes.stream()
                .collect(Collectors.partitioningBy(
                        change ->
                                ((CommitMessageImpl) change).compactIncrement().isEmpty(),
                        Collectors.toCollection(ArrayList::new)));
        deleteFiles(requireNonNull(byKind.get(false)));
        return requireNonNull(byKind.get(true));
    }

    @Override
    public void discard(List<byte[]> written) throws IOException {
        deleteFiles(CommitMessages.deserialize(written));
    }

    private void deleteFiles(List<CommitMessage> messages) {
        // A compaction may only move a committed file to another level, and then names it as its output.
        for (CommitMessage message : messages) {
            CommitMessageImpl change = (CommitMessageImpl) message;
            Set<String> inputs = change.compactIncrement().compactBefore().stream()
                    .map(DataFileMeta::fileName)
                    .collect(Collectors.toSet());
            DataFilePathFactory paths = folder.open(Map.of())
                    .store()
                    .pathFactory()
                    .createDataFilePathFactory(change.partition(), change.bucket());
            Stream.concat(
                            change.newFilesIncrement().newFiles().stream(),
                            change.compactIncrement().compactAfter().stream()
                                    .filter(file -> !inputs.contains(file.fileName())))
                    .forEach(file -> folder.files().deleteQuietly(paths.toPath(file)));
        }
    }

    @Override
    public void keepFrom(long snapshotId) throws IOException {
        history.keepFrom(snapshotId);
        history.expire();
    }

    @Override
    public void removeOrphans(long modifiedBefore) throws IOException {
        Optional<LakeSnapshot> current = current();
        if (current.isPresent()) {
            new PartitionFolders(folder).removeOldPaths();
            long committedAt = folder.snapshots().snapshot(current.get().id()).timeMillis();
            try {
                new org.apache.paimon.operation.LocalOrphanFilesClean(
                                folder.open(Map.of("file-operation.thread-num", "2")),
                                Math.min(modifiedBefore, committedAt))
                        .clean();
            } catch (ExecutionException e) {
                throw FirthException.of(e);
            } catch (InterruptedException e) {
                throw FirthException.interrupted(e);
            }
        }
    }
}
