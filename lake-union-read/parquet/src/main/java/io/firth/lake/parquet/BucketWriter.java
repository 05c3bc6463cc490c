package io.firth.lake.parquet;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multimaps;
import com.google.common.collect.Sets;
import com.google.protobuf.ByteString;
import io.firth.key.BucketHasher;
import io.firth.lake.format.Batches;
import io.firth.lake.format.SmallFiles;
import io.firth.proto.FileChanges;
import io.firth.proto.LakeFile;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.parquet.schema.MessageType;

/** Writes the files of a round that builds on one version. Thread-safe. */
record BucketWriter(ParquetLake lake, long latest, MessageType schema, boolean deletesByPosition) {
    FileChanges write(Bucket bucket, Batches changelog) throws IOException {
        TableSpec table = lake.folder().table();
        ByteString partition = bucket.partition().getKey();
        List<LakeFile> files = lake.files(latest, Set.of(partition)).stream()
                .filter(file -> file.hasBucket() ? file.getBucket() == bucket.index() : table.keyed())
                .toList();
        FileChanges.Builder changes = FileChanges.newBuilder();
        try (DataFileWriter writer = open(partition, FileNames.prefix(bucket, latest + 1))) {
            if (table.keyed()) {
                try (KeyedMerge merge = new KeyedMerge(lake, deletesByPosition, bucket, writer, changes)) {
                    merge.apply(changelog, files);
                }
            } else {
                writer.write(changelog);
                changes.setCompaction(compact(SmallFiles.toMerge(files, LakeFile::getLength)));
            }
            return changes.addAllAdded(writer.finish()).build();
        }
    }

    private DataFileWriter open(ByteString partition, String prefix) {
        return new DataFileWriter(lake.folder(), schema, partition, prefix);
    }

    private FileChanges compact(List<LakeFile> small) throws IOException {
        if (small.isEmpty()) {
            return FileChanges.getDefaultInstance();
        }
        try (DataFileWriter writer = open(small.get(0).getPartitionKey(), FileNames.prefixInPlaceOf(small.get(0)))) {
            for (LakeFile file : small) {
                try (Batches rows = lake.read(file, lake.folder().table().allColumns())) {
                    writer.write(rows);
                }
            }
            return FileChanges.newBuilder()
                    .addAllRemoved(small)
                    .addAllAdded(writer.finish())
                    .build();
        }
    }

    /** A bucket that rewrites a shared file takes only its own rows, so the other buckets' go into a new shared one. */
    void finishSharedFiles(FileChanges.Builder changes) throws IOException {
        TableSpec table = lake.folder().table();
        ListMultimap<LakeFile, LakeFile> removals = Multimaps.index(changes.getRemovedList(), FileNames::withBucket);
        changes.clearRemoved().addAllRemoved(removals.keySet());
        for (LakeFile shared : Sets.filter(removals.keySet(), file -> !file.hasBucket())) {
            Set<Integer> taken =
                    removals.get(shared).stream().map(LakeFile::getBucket).collect(Collectors.toSet());
            BucketHasher hasher = new BucketHasher(table, table.allColumns());
            try (Batches rows = lake.read(shared, table.allColumns());
                    DataFileWriter writer = open(shared.getPartitionKey(), FileNames.SHARED)) {
                rows.forEachRow((row, change) -> {
                    if (!taken.contains(BucketHasher.bucket(
                            hasher.hash(row), BucketHasher.functionOf(table), table.bucketCount()))) {
                        writer.write(row);
                    }
                });
                changes.addAllAdded(writer.finish());
            }
        }
    }
}
