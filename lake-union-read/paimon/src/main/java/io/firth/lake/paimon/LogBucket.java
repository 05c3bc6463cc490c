package io.firth.lake.paimon;

import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import io.firth.lake.format.Batches;
import io.firth.lake.format.SmallFiles;
import io.firth.lake.parquet.DataFileWriter;
import io.firth.proto.LakeFile;
import io.firth.spec.Bucket;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.paimon.fs.Path;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.DataIncrement;
import org.apache.paimon.manifest.FileSource;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;

/** Writes a log table's bucket, and merges its small files in their order. Paimon's own compaction knows neither buckets nor order. */
final class LogBucket {
    private record Own(Origin origin, DataFileMeta file) {}

    private final PaimonFolder folder;
    private final Bucket bucket;
    private final ByteString partitionKey;

    LogBucket(PaimonFolder folder, Bucket bucket) {
        this.folder = folder;
        this.bucket = bucket;
        partitionKey = bucket.partition().getKey();
    }

    CommitMessage append(Batches rows) throws IOException {
        PartitionFiles files = filesOf(new Origin(
                bucket.index(), Objects.requireNonNullElse(folder.snapshots().latestSnapshotId(), 0L)));
        return new CommitMessageImpl(
                files.partition(),
                0,
                -1,
                new DataIncrement(write(files, rows, 0, FileSource.APPEND), List.of(), List.of()),
                CompactIncrement.emptyIncrement());
    }

    /** Empty unless the bucket has enough small files. */
    Optional<CommitMessage> compact() throws IOException {
        List<Own> small = SmallFiles.toMerge(
                new PaimonFiles(folder)
                        .latestSplits(partitionKey).stream()
                                .flatMap(split -> split.dataFiles().stream())
                                .flatMap(file ->
                                        Origin.of(file.fileName()).map(origin -> new Own(origin, file)).stream())
                                .filter(own -> own.origin().bucket() == bucket.index())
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
        try (Batches rows = Batches.concat(Lists.transform(
                before, file -> () -> files.read(file, folder.table().schema().columns())))) {
            List<DataFileMeta> after = write(files, rows, before.get(0).minSequenceNumber(), FileSource.COMPACT);
            return Optional.of(new CommitMessageImpl(
                    files.partition(),
                    0,
                    -1,
                    DataIncrement.emptyIncrement(),
                    new CompactIncrement(before, after, List.of())));
        }
    }

    private PartitionFiles filesOf(Origin origin) {
        return new PartitionFiles(
                folder, folder.open(Map.of("data-file.prefix", origin.filePrefix())), partitionKey, 0);
    }

    private List<DataFileMeta> write(PartitionFiles files, Batches rows, long firstSequence, FileSource source)
            throws IOException {
        FileStoreTable lake = files.lake();
        List<DataFileMeta> written = new ArrayList<>();
        try (DataFileWriter writer =
                files.open(folder.table().schema().columns(), lake.schema().fields())) {
            writer.write(rows);
            long sequence = firstSequence;
            for (LakeFile file : writer.finish()) {
                written.add(DataFileMeta.forAppend(
                        new Path(file.getPath()).getName(),
                        file.getLength(),
                        file.getRows(),
                        files.statistics(file, lake.rowType()),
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
        }
        return written;
    }
}
