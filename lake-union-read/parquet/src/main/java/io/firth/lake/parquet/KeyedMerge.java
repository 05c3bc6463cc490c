package io.firth.lake.parquet;

import static java.util.Comparator.comparingLong;

import io.firth.key.BucketHasher;
import io.firth.lake.format.Batches;
import io.firth.lake.format.SmallFiles;
import io.firth.proto.FileChanges;
import io.firth.proto.LakeFile;
import io.firth.row.RowView;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.roaringbitmap.RoaringBitmap;

/** Applies a keyed bucket's changes: their keys leave the files, by position or by rewriting, and their rows are added. */
final class KeyedMerge implements Closeable {
    private final ParquetLake lake;
    private final TableSpec table;
    private final boolean byPosition;
    private final Bucket bucket;
    private final DataFileWriter writer;
    private final FileChanges.Builder changes;
    private final SortedRows rows;

    KeyedMerge(
            ParquetLake lake, boolean byPosition, Bucket bucket, DataFileWriter writer, FileChanges.Builder changes) {
        this.lake = lake;
        this.table = lake.folder().table();
        this.byPosition = byPosition;
        this.bucket = bucket;
        this.writer = writer;
        this.changes = changes;
        rows = new SortedRows(table);
    }

    /** The files are the bucket's own, and those that another tool made of several buckets' rows. */
    void apply(Batches changelog, List<LakeFile> files) throws IOException {
        changelog.forEachRow(rows::put);
        List<LakeFile> small = SmallFiles.toMerge(
                files.stream()
                        .filter(LakeFile::hasBucket)
                        .sorted(comparingLong(LakeFile::getLength).reversed())
                        .toList(),
                LakeFile::getLength);
        for (LakeFile file : files) {
            takeOut(file, small.contains(file));
        }
        rows.forEachLive((row, change) -> writer.write(row));
    }

    private void takeOut(LakeFile file, boolean small) throws IOException {
        RoaringBitmap touched = touched(file);
        if (touched.isEmpty() && !small) {
            return;
        }
        RoaringBitmap deleted = lake.deletedPositions(file);
        RoaringBitmap outdated = RoaringBitmap.andNot(touched, deleted);
        RoaringBitmap gone = RoaringBitmap.or(deleted, outdated);
        if (small || (!outdated.isEmpty() && !byPosition && !file.hasBucket())) {
            rewrite(file, gone, rows::put);
        } else if (!outdated.isEmpty()
                && file.hasBucket()
                && (!byPosition || gone.getLongCardinality() > file.getRows() / 2)) {
            // It is in key order already.
            rewrite(file, gone, (row, change) -> writer.write(row));
            writer.roll();
        } else if (!outdated.isEmpty()) {
            // A shared file gets deletes from each bucket, so they cannot take the place of the earlier ones.
            changes.addDeletesBuilder()
                    .setTarget(file)
                    .setReplacesEarlier(file.hasBucket())
                    .setFile(PositionDeletes.write(lake.folder(), file, file.hasBucket() ? gone : outdated));
        }
    }

    /** The positions of the changed keys. */
    private RoaringBitmap touched(LakeFile file) throws IOException {
        if (rows.replaced().isEmpty()) {
            return new RoaringBitmap();
        }
        try (ParquetRows keys = lake.read(file, table.storedKey())) {
            return rows.replaced().positionsIn(keys);
        }
    }

    private boolean isOwn(LakeFile file, BucketHasher hasher, RowView row) {
        return file.hasBucket() || hasher.bucket(row, bucket.partition()) == bucket.index();
    }

    private void rewrite(LakeFile file, RoaringBitmap gone, Batches.Visitor target) throws IOException {
        BucketHasher hasher = new BucketHasher(table, table.allColumns());
        AtomicInteger next = new AtomicInteger();
        try (Batches stored = lake.read(file, table.allColumns())) {
            stored.forEachRow((row, change) -> {
                if (!gone.contains(next.getAndIncrement()) && isOwn(file, hasher, row)) {
                    target.visit(row, ChangeType.INSERT);
                }
            });
        }
        changes.addRemoved(file.toBuilder().setBucket(bucket.index()));
    }

    @Override
    public void close() throws IOException {
        rows.close();
    }
}
