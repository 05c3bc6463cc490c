package io.firth.lake.paimon;

import static java.util.stream.Collectors.toMap;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.Multimaps;
import com.google.common.collect.Sets;
import com.google.protobuf.ByteString;
import io.firth.lake.parquet.FileNames;
import io.firth.lake.parquet.KeyedMerge;
import io.firth.proto.FileChanges;
import io.firth.proto.FileMask;
import io.firth.proto.LakeFile;
import io.firth.spec.Partitions;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.deletionvectors.Bitmap64DeletionVector;
import org.apache.paimon.deletionvectors.BitmapDeletionVector;
import org.apache.paimon.deletionvectors.DeletionVector;
import org.apache.paimon.deletionvectors.append.AppendDeleteFileMaintainer;
import org.apache.paimon.deletionvectors.append.BaseAppendDeleteFileMaintainer;
import org.apache.paimon.index.IndexFileHandler;
import org.apache.paimon.index.IndexFileMeta;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.DataIncrement;
import org.apache.paimon.manifest.FileKind;
import org.apache.paimon.manifest.IndexManifestEntry;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.source.DataSplit;
import org.jspecify.annotations.Nullable;

/** Takes rows out of the latest snapshot, as messages for a commit. */
record Removals(PaimonFolder folder, Snapshot latest) {
    private List<DataSplit> splits(Set<ByteString> partitions) {
        return new PaimonFiles(folder).splits(latest.id(), partitions);
    }

    private IndexFileHandler indexes() {
        return folder.open(Map.of()).store().newIndexFileHandler();
    }

    /** Every file of some partitions, with their deletion vectors. As a compaction, it says that other files have the same rows. */
    List<CommitMessage> ofPartitions(Set<ByteString> partitions, boolean asCompaction) {
        List<CommitMessage> messages = new ArrayList<>();
        if (partitions.isEmpty()) {
            return messages;
        }
        PaimonView values = new PaimonView(folder.table().fields(folder.table().partitionColumns()));
        java.util.function.Predicate<BinaryRow> wanted =
                partition -> partitions.contains(Partitions.key(folder.table(), values.of(partition)));
        for (DataSplit split : splits(partitions)) {
            messages.add(message(
                    split.partition(),
                    split.bucket(),
                    split.totalBuckets(),
                    split.dataFiles(),
                    List.of(),
                    asCompaction));
        }
        for (IndexManifestEntry index : indexes().scan(latest, entry -> wanted.test(entry.partition()))) {
            messages.add(message(
                    index.partition(), index.bucket(), null, List.of(), List.of(index.indexFile()), asCompaction));
        }
        return messages;
    }

    private static CommitMessage message(
            BinaryRow partition,
            int bucket,
            @Nullable Integer buckets,
            List<DataFileMeta> files,
            List<IndexFileMeta> indexes,
            boolean asCompaction) {
        return asCompaction
                ? new CommitMessageImpl(
                        partition,
                        bucket,
                        buckets,
                        DataIncrement.emptyIncrement(),
                        new CompactIncrement(files, List.of(), List.of(), List.of(), indexes))
                : new CommitMessageImpl(
                        partition,
                        bucket,
                        buckets,
                        new DataIncrement(List.of(), files, List.of(), List.of(), indexes),
                        CompactIncrement.emptyIncrement());
    }

    /** The files and positions that a keyed table's buckets take out of an append table. */
    List<CommitMessage> of(FileChanges changes) throws IOException {
        ListMultimap<ByteString, LakeFile> removed =
                Multimaps.index(changes.getRemovedList(), LakeFile::getPartitionKey);
        ListMultimap<ByteString, FileMask> masks =
                Multimaps.index(changes.getMasksList(), mask -> mask.getTarget().getPartitionKey());
        List<CommitMessage> messages = new ArrayList<>();
        for (ByteString partition : Sets.union(removed.keySet(), masks.keySet())) {
            messages.add(of(partition, removed.get(partition), masks.get(partition)));
        }
        return messages;
    }

    private CommitMessage of(ByteString key, List<LakeFile> removed, List<FileMask> masks) throws IOException {
        Map<String, DataFileMeta> stored = splits(Set.of(key)).stream()
                .flatMap(split -> split.dataFiles().stream())
                .collect(toMap(DataFileMeta::fileName, file -> file));
        if (!Stream.concat(removed.stream(), masks.stream().map(FileMask::getTarget))
                .allMatch(file -> stored.containsKey(FileNames.of(file.getPath())))) {
            throw folder.parquet().conflict();
        }
        FileStoreTable lake = folder.open(Map.of());
        BinaryRow partition = new PartitionFiles(folder, lake, key, 0).partition();
        AppendDeleteFileMaintainer vectors =
                BaseAppendDeleteFileMaintainer.forUnawareAppend(indexes(), latest, partition);
        removed.forEach(file -> vectors.notifyRemovedDeletionVector(FileNames.of(file.getPath())));
        for (Map.Entry<String, Collection<FileMask>> file : Multimaps.index(
                        masks, mask -> FileNames.of(mask.getTarget().getPath()))
                .asMap()
                .entrySet()) {
            DeletionVector vector = lake.coreOptions().deletionVectorBitmap64()
                    ? new Bitmap64DeletionVector()
                    : new BitmapDeletionVector();
            for (FileMask mask : file.getValue()) {
                KeyedMerge.positionsOf(mask).forEach((org.roaringbitmap.IntConsumer) vector::delete);
            }
            vectors.notifyNewDeletionVector(file.getKey(), vector);
        }
        Map<Boolean, List<IndexFileMeta>> byIsNew = vectors.persist().stream()
                .collect(Collectors.partitioningBy(
                        entry -> entry.kind() == FileKind.ADD,
                        Collectors.mapping(IndexManifestEntry::indexFile, Collectors.toList())));
        return new CommitMessageImpl(
                partition,
                0,
                -1,
                new DataIncrement(
                        List.of(),
                        Lists.transform(
                                removed, file -> Objects.requireNonNull(stored.get(FileNames.of(file.getPath())))),
                        List.of(),
                        byIsNew.get(true),
                        byIsNew.get(false)),
                CompactIncrement.emptyIncrement());
    }
}
