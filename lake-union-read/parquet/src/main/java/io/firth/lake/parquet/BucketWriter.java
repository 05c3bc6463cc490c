package io.firth.lake.parquet;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Iterables;
import com.google.common.collect.Multimaps;
import com.google.protobuf.ByteString;
import io.firth.batch.Limits;
import io.firth.lake.format.Batches;
import io.firth.lake.format.LakeTable;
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
import java.util.Collections;
import java.util.HashMap;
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

    FileChanges write(Bucket bucket, Batches changelog, Map<LakeFile, RoaringBitmap> deleted) throws IOException {
        return write(
                bucket,
                changelog,
                deleted,
                lake.files(latest, Set.of(bucket.partition().getKey()), KeyedMerge.boundedColumns(table())).stream()
                        .filter(file -> file.hasBucket() ? file.getBucket() == bucket.number() : table().keyed())
                        .toList());
    }

    /** On top of these files. */
    FileChanges write(Bucket bucket, Batches changelog, Map<LakeFile, RoaringBitmap> deleted, List<LakeFile> files)
            throws IOException {
        ByteString partition = bucket.partition().getKey();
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
                thin(files, deleted, changes);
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

    /** Takes rows out of a log table's files, and joins the bucket's small ones. */
    private void thin(List<LakeFile> own, Map<LakeFile, RoaringBitmap> deleted, FileChanges.Builder changes)
            throws IOException {
        List<LakeFile> small = SmallFiles.toMerge(own, LakeFile::getLength);
        Set<String> joined = small.stream().map(LakeFile::getPath).collect(toSet());
        Map<String, RoaringBitmap> byPath = new HashMap<>();
        deleted.forEach((file, positions) -> byPath.put(file.getPath(), positions));
        Map<LakeFile, RoaringBitmap> masked = new LinkedHashMap<>();
        for (LakeFile file : Iterables.filter(deleted.keySet(), one -> !joined.contains(one.getPath()))) {
            RoaringBitmap gone = gone(file, byPath);
            if (log.deletesByPosition() && !KeyedMerge.isWasteful(file, gone)) {
                masked.put(file, gone);
            } else {
                changes.mergeFrom(join(List.of(file), byPath));
            }
        }
        changes.addAllDeletes(writeDeletes(masked));
        // Only a change that keeps every row may be passed over by the format's own streams.
        if (Collections.disjoint(joined, byPath.keySet())) {
            changes.setCompaction(join(small, byPath));
        } else {
            changes.mergeFrom(join(small, byPath));
        }
    }

    private RoaringBitmap gone(LakeFile file, Map<String, RoaringBitmap> deleted) throws IOException {
        return RoaringBitmap.or(
                LakeTable.hasDeletes(file) ? lake.deletedPositions(file) : new RoaringBitmap(),
                deleted.getOrDefault(file.getPath(), new RoaringBitmap()));
    }

    /** New files with the rows that are left of some, in the place of the first. */
    private FileChanges join(List<LakeFile> files, Map<String, RoaringBitmap> deleted) throws IOException {
        if (files.isEmpty()) {
            return FileChanges.getDefaultInstance();
        }
        try (DataFileWriter writer = open(
                files.get(0).getPartitionKey(),
                files.get(0).hasBucket() ? FileNames.prefixInPlaceOf(files.get(0)) : FileNames.SHARED)) {
            for (LakeFile file : files) {
                RoaringBitmap gone = gone(file, deleted);
                try (Batches rows = lake.read(file, table().allColumns())) {
                    writer.write(rows.without(gone));
                }
            }
            return FileChanges.newBuilder()
                    .addAllRemoved(files)
                    .addAllAdded(writer.finish())
                    .build();
        }
    }

    /** As {@link LakeTable#rewrite}. */
    FileChanges rewrite(Bucket bucket, boolean all) throws IOException {
        FileChanges.Builder changes = FileChanges.newBuilder();
        for (LakeFile file : lake.files(latest, Set.of(bucket.partition().getKey()))) {
            if (bucket.owns(file) && (all || LakeTable.hasDeletes(file))) {
                changes.getCompactionBuilder().mergeFrom(join(List.of(file), Map.of()));
            }
        }
        return changes.build();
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
