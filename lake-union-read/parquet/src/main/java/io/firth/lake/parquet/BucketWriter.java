package io.firth.lake.parquet;

import com.google.common.collect.Multimaps;
import com.google.protobuf.ByteString;
import io.firth.batch.Limits;
import io.firth.lake.format.Batches;
import io.firth.lake.format.SmallFiles;
import io.firth.proto.FileChanges;
import io.firth.proto.FileDeletes;
import io.firth.proto.FileMask;
import io.firth.proto.LakeFile;
import io.firth.proto.StoredField;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.fs.Path;
import org.roaringbitmap.RoaringBitmap;

/** Writes the files of a round that builds on one version. Thread-safe. */
record BucketWriter(ParquetLake lake, TableLog log, long latest, StoredField layout) {
    private TableSpec table() {
        return lake.folder().table();
    }

    FileChanges write(Bucket bucket, Batches changelog) throws IOException {
        ByteString partition = bucket.partition().getKey();
        List<LakeFile> files = lake.files(latest, Set.of(partition), KeyedMerge.boundedColumns(table())).stream()
                .filter(file -> file.hasBucket() ? file.getBucket() == bucket.index() : table().keyed())
                .toList();
        FileChanges.Builder changes = FileChanges.newBuilder();
        try (DataFileWriter writer = open(partition, FileNames.prefix(bucket, latest + 1))) {
            if (table().keyed()) {
                try (KeyedMerge merge = new KeyedMerge(lake.folder(), lake, log.deletesByPosition(), writer)) {
                    KeyedMerge.Outcome outcome = merge.apply(changelog, files);
                    changes.addAllRemoved(outcome.removed())
                            .addAllMasks(outcome.shared())
                            .addAllDeletes(writeDeletes(outcome.masked()));
                }
            } else {
                writer.write(changelog);
                changes.setCompaction(compact(SmallFiles.toMerge(files, LakeFile::getLength)));
            }
            return changes.addAllAdded(writer.finish()).build();
        }
    }

    private List<FileDeletes> writeDeletes(Map<LakeFile, RoaringBitmap> masked) throws IOException {
        return masked.isEmpty() ? List.of() : log.writeDeletes(masked);
    }

    private DataFileWriter open(ByteString partition, String prefix) {
        return new DataFileWriter(
                lake.folder(),
                table().schema().columns(),
                layout,
                partition,
                number -> new Path(lake.folder().data(), FileNames.name(table(), prefix, number)));
    }

    private FileChanges compact(List<LakeFile> small) throws IOException {
        if (small.isEmpty()) {
            return FileChanges.getDefaultInstance();
        }
        try (DataFileWriter writer = open(small.get(0).getPartitionKey(), FileNames.prefixInPlaceOf(small.get(0)))) {
            for (LakeFile file : small) {
                try (Batches rows = lake.liveRows(file, table().allColumns())) {
                    writer.write(rows);
                }
            }
            return FileChanges.newBuilder()
                    .addAllRemoved(small)
                    .addAllAdded(writer.finish())
                    .build();
        }
    }

    /** Turns what the buckets delete from the files that they share into deletes, or into new files. */
    void finishSharedFiles(FileChanges.Builder changes) throws IOException {
        Map<LakeFile, RoaringBitmap> masked = new LinkedHashMap<>();
        long maskedBytes = 0;
        for (Collection<FileMask> masks : Multimaps.index(
                        changes.getMasksList(), mask -> mask.getTarget().getPath())
                .asMap()
                .values()) {
            LakeFile shared = masks.iterator().next().getTarget();
            RoaringBitmap gone = lake.deletedPositions(shared);
            for (FileMask mask : masks) {
                gone.or(KeyedMerge.positionsOf(mask));
            }
            if (log.deletesByPosition() && !KeyedMerge.isWasteful(shared, gone)) {
                masked.put(shared, gone);
                maskedBytes += gone.getLongSizeInBytes();
            } else {
                try (DataFileWriter writer = open(shared.getPartitionKey(), FileNames.SHARED)) {
                    KeyedMerge.forEachLive(lake.folder(), shared, gone, (row, change) -> writer.write(row));
                    changes.addRemoved(shared).addAllAdded(writer.finish());
                }
            }
            if (maskedBytes > Limits.BATCH_BYTES) {
                changes.addAllDeletes(writeDeletes(masked));
                masked.clear();
                maskedBytes = 0;
            }
        }
        changes.clearMasks().addAllDeletes(writeDeletes(masked));
    }
}
