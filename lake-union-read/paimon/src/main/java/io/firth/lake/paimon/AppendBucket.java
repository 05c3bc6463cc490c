package io.firth.lake.paimon;

import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import io.firth.batch.Limits;
import io.firth.lake.format.Batches;
import io.firth.lake.format.LakeTable;
import io.firth.lake.format.SmallFiles;
import io.firth.lake.parquet.DataFileWriter;
import io.firth.lake.parquet.FileNames;
import io.firth.lake.parquet.KeyedMerge;
import io.firth.proto.FileChanges;
import io.firth.proto.LakeFile;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.DataIncrement;
import org.apache.paimon.manifest.FileSource;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.source.DataSplit;
import org.roaringbitmap.RoaringBitmap;

/**
 * Writes a bucket of a Paimon append table, which itself knows neither buckets nor order. A log table's small files are
 * merged in their order. A keyed table, which has such a lake only by adopting it, deletes rows by their position.
 */
final class AppendBucket {
    private record Own(Origin origin, DataFileMeta file) {}

    private final PaimonFolder folder;
    private final TableSpec table;
    private final Bucket bucket;
    private final ByteString partitionKey;
    private final long latest;

    AppendBucket(PaimonFolder folder, Bucket bucket) {
        this.folder = folder;
        this.bucket = bucket;
        table = folder.table();
        partitionKey = bucket.partition().getKey();
        latest = Objects.requireNonNullElse(folder.snapshots().latestSnapshotId(), 0L);
    }

    CommitMessage append(Batches rows) throws IOException {
        PartitionFiles files = filesOf(new Origin(bucket.number(), latest));
        try (DataFileWriter writer = open(files)) {
            writer.write(rows);
            return appended(files, writer);
        }
    }

    private CommitMessage appended(PartitionFiles files, DataFileWriter writer) throws IOException {
        return new CommitMessageImpl(
                files.partition(),
                0,
                -1,
                new DataIncrement(describe(files, writer, 0, FileSource.APPEND), List.of(), List.of()),
                CompactIncrement.emptyIncrement());
    }

    /**
     * What becomes of the stored files is added to {@code masks}, since the commit must join it with what other buckets
     * do.
     */
    CommitMessage merge(LakeTable lake, Batches changes, FileChanges.Builder masks, boolean onStored)
            throws IOException {
        PartitionFiles files = filesOf(new Origin(bucket.number(), latest));
        List<LakeFile> stored = lake.files(latest, Set.of(partitionKey), KeyedMerge.boundedColumns(table)).stream()
                .filter(file -> onStored && (!file.hasBucket() || file.getBucket() == bucket.number()))
                .toList();
        try (DataFileWriter writer = open(files);
                KeyedMerge merge = new KeyedMerge(folder.parquet(), lake, true, writer)) {
            KeyedMerge.Outcome outcome = merge.apply(changes, stored);
            masks.addAllRemoved(outcome.removed()).addAllMasks(outcome.shared());
            outcome.masked().forEach((file, positions) -> masks.addMasks(KeyedMerge.mask(file, positions)));
            return appended(files, writer);
        }
    }

    /** Takes rows out of a log table's files. The commit joins the masks with the deletion vectors that there are. */
    List<CommitMessage> thin(LakeTable lake, Map<LakeFile, RoaringBitmap> deleted, FileChanges.Builder masks)
            throws IOException {
        List<CommitMessage> written = new ArrayList<>();
        for (Map.Entry<LakeFile, RoaringBitmap> entry : deleted.entrySet()) {
            LakeFile file = entry.getKey();
            RoaringBitmap gone = RoaringBitmap.or(
                    entry.getValue(), LakeTable.hasDeletes(file) ? lake.deletedPositions(file) : new RoaringBitmap());
            // A file with a deletion vector is never joined with others, so a small one gets none.
            if (KeyedMerge.isWasteful(file, gone) || file.getLength() < Limits.BATCH_BYTES) {
                written.add(rewrite(lake, file, gone, masks));
            } else {
                masks.addMasks(KeyedMerge.mask(file, entry.getValue()));
            }
        }
        return written;
    }

    /** As {@link LakeTable#rewrite}. */
    List<CommitMessage> rewrite(LakeTable lake, boolean all, FileChanges.Builder removed) throws IOException {
        List<CommitMessage> written = new ArrayList<>();
        for (LakeFile file : lake.files(latest, Set.of(partitionKey))) {
            if (bucket.owns(file) && (all || LakeTable.hasDeletes(file))) {
                written.add(rewrite(
                        lake,
                        file,
                        LakeTable.hasDeletes(file) ? lake.deletedPositions(file) : new RoaringBitmap(),
                        removed));
            }
        }
        return written;
    }

    private CommitMessage rewrite(LakeTable lake, LakeFile file, RoaringBitmap gone, FileChanges.Builder removed)
            throws IOException {
        PartitionFiles files = Origin.of(table, FileNames.of(file.getPath()))
                .map(this::filesOf)
                .orElseGet(() -> new PartitionFiles(folder, folder.open(Map.of()), partitionKey, 0));
        try (DataFileWriter writer = open(files);
                Batches rows = lake.read(file, table.allColumns())) {
            writer.write(rows.without(gone));
            removed.addRemoved(file);
            return appended(files, writer);
        }
    }

    /** Empty unless a log table's bucket has enough small files besides those that lose rows. */
    Optional<CommitMessage> compact(Set<String> thinned) throws IOException {
        List<Own> small = SmallFiles.toMerge(
                new PaimonFiles(folder)
                        .splits(latest, Set.of(partitionKey)).stream()
                                .flatMap(AppendBucket::withoutDeletes)
                                .filter(file -> !thinned.contains(file.fileName()))
                                .flatMap(file ->
                                        Origin.of(table, file.fileName()).map(origin -> new Own(origin, file)).stream())
                                .filter(own -> own.origin().bucket() == bucket.number())
                                .sorted(Comparator.<Own>comparingLong(
                                                own -> own.origin().after())
                                        .thenComparingLong(own -> own.file().minSequenceNumber()))
                                .toList(),
                own -> own.file().fileSize());
        if (small.isEmpty()) {
            return Optional.empty();
        }
        PartitionFiles files = filesOf(small.get(0).origin());
        List<DataFileMeta> before = small.stream().map(Own::file).toList();
        try (DataFileWriter writer = open(files);
                Batches rows = Batches.concat(
                        Lists.transform(before, file -> () -> files.read(file, table.allColumns(), false)))) {
            writer.write(rows);
            List<DataFileMeta> after = describe(files, writer, before.get(0).minSequenceNumber(), FileSource.COMPACT);
            return Optional.of(new CommitMessageImpl(
                    files.partition(),
                    0,
                    -1,
                    DataIncrement.emptyIncrement(),
                    new CompactIncrement(before, after, List.of())));
        }
    }

    private static Stream<DataFileMeta> withoutDeletes(DataSplit split) {
        return IntStream.range(0, split.dataFiles().size())
                .filter(i -> split.deletionFiles().map(all -> all.get(i)).isEmpty())
                .mapToObj(split.dataFiles()::get);
    }

    private PartitionFiles filesOf(Origin origin) {
        return new PartitionFiles(
                folder, folder.open(Map.of("data-file.prefix", origin.filePrefix(table))), partitionKey, 0);
    }

    private DataFileWriter open(PartitionFiles files) {
        return files.open(table.schema().columns(), files.lake().schema().fields());
    }

    private List<DataFileMeta> describe(
            PartitionFiles files, DataFileWriter writer, long firstSequence, FileSource source) throws IOException {
        FileStoreTable lake = files.lake();
        List<DataFileMeta> written = new ArrayList<>();
        long sequence = firstSequence;
        for (LakeFile file : writer.finish()) {
            written.add(DataFileMeta.forAppend(
                    FileNames.of(file.getPath()),
                    file.getLength(),
                    file.getRows(),
                    PaimonStatistics.of(table, file, table.allColumns(), lake.rowType()),
                    sequence,
                    sequence + file.getRows() - 1,
                    lake.schema().id(),
                    List.of(),
                    null,
                    source,
                    null,
                    null,
                    null,
                    null));
            sequence += file.getRows();
        }
        return written;
    }
}
