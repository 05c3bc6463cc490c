package io.firth.node.backup;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.protobuf.UnsafeByteOperations;
import io.firth.batch.ColumnCursor;
import io.firth.batch.Payload;
import io.firth.batch.PayloadWriter;
import io.firth.batch.RowBatch;
import io.firth.client.read.Cut;
import io.firth.client.read.LogMarks;
import io.firth.client.read.LoggedBatch;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.BucketRestorer;
import io.firth.key.BucketHasher;
import io.firth.lake.format.Batches;
import io.firth.lake.format.LakeFormat;
import io.firth.lake.format.LakeSnapshot;
import io.firth.lake.format.LakeTable;
import io.firth.proto.BackupFile;
import io.firth.proto.BucketBackup;
import io.firth.proto.Change;
import io.firth.proto.LogBatch;
import io.firth.proto.Seam;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.jspecify.annotations.Nullable;

/**
 * Fills a staged table from a backup's files. Its log gets the offsets of the original, so every saved position holds
 * in it too.
 */
record TableLoad(Cluster cluster, BackupFolder folder, StagedTable staged, Copiers copiers) {
    private TableSpec table() {
        return staged.table();
    }

    /** The timestamp stands for the last expired record of a bucket that has none left. */
    void loadBuckets(long takenAt) {
        copiers.forEach(staged.buckets(), place -> load(place, takenAt));
    }

    private void load(StagedTable.Place place, long takenAt) throws IOException {
        BucketBackup saved = place.saved();
        if (saved.getOffsets().getEnd() == 0) {
            return;
        }
        long start = saved.getOffsets().getStart();
        BucketRestorer bucket = new BucketRestorer(cluster, table(), place.bucket());
        bucket.begin(saved.getOffsets(), lastExpiredAt(saved, takenAt));
        if (table().keyed()) {
            PayloadWriter encoder = PayloadWriter.forTransfer(table(), table().allColumns());
            try (Batches rows = rowsOf(place)) {
                for (RowBatch batch = rows.next(); batch != null; batch = rows.next()) {
                    if (batch.rows() > 0) {
                        bucket.store(UnsafeByteOperations.unsafeWrap(encoder.encode(batch)));
                    }
                }
            }
        }
        for (BackupFile file : saved.getLogList()) {
            try (BatchFileReader log = new BatchFileReader(folder, file)) {
                for (LogBatch batch = log.next(); batch != null; batch = log.next()) {
                    // Each key ends as its last record says, so it does no harm to replay those before the rows' own
                    // offset.
                    if (batch.getBaseOffset() < start && table().keyed()) {
                        bucket.store(batch.getPayload());
                    }
                    if (endOf(batch) > start) {
                        bucket.log(batch.getBaseOffset() < start ? from(start, batch) : batch);
                    }
                }
            }
        }
        if (Math.max(
                        saved.getOffsets().getDeletions().getGapsTo(),
                        place.bucket().partition().getFirstOffset())
                > start) {
            // The log may end in a gap.
            bucket.log(LogBatch.newBuilder()
                    .setBaseOffset(saved.getOffsets().getEnd())
                    .setTimestamp(saved.getOffsets().getWrittenAt())
                    .build());
        }
        bucket.flush();
    }

    private static long endOf(LogBatch batch) {
        return batch.getBaseOffset() + Payload.of(batch.getPayload()).rows();
    }

    /** No earlier than it was, so that a read from before the start fails. */
    private long lastExpiredAt(BucketBackup saved, long takenAt) throws IOException {
        long start = saved.getOffsets().getStart();
        for (BackupFile file :
                Iterables.filter(saved.getLogList(), one -> start > 0 && EarlierCopy.endOf(one) > start)) {
            try (BatchFileReader log = new BatchFileReader(folder, file)) {
                for (LogBatch batch = log.next(); batch != null; batch = log.next()) {
                    if (endOf(batch) > start) {
                        return batch.getTimestamp();
                    }
                }
            }
        }
        return takenAt;
    }

    private LogBatch from(long offset, LogBatch batch) {
        int[] columns = table().allColumns();
        RowBatch rest = LoggedBatch.decode(batch, table().schema(), columns, offset, Long.MAX_VALUE)
                .rows();
        return batch.toBuilder()
                .setBaseOffset(offset)
                .setPayload(UnsafeByteOperations.unsafeWrap(
                        PayloadWriter.forLog(table(), columns).encode(rest)))
                .build();
    }

    private List<BackupFile> filesOf(StagedTable.Place place) {

        return place.partition().getRowsList().stream()
                .filter(file -> place.bucket()
                        .mayHaveRowsIn(
                                table(), file.hasBucket() ? OptionalInt.of(file.getBucket()) : OptionalInt.empty()))
                .toList();
    }

    private Batches rowsOf(StagedTable.Place place) {
        return Batches.concat(Lists.transform(
                filesOf(place),
                file -> () -> file.hasBucket() || table().bucketKey().length == 0
                        ? read(file)
                        : read(file).map(batch -> ownRows(place.bucket(), batch))));
    }

    private RowBatch ownRows(Bucket bucket, RowBatch batch) {
        BucketHasher hasher = new BucketHasher(table(), table().allColumns());
        ColumnCursor cursor = batch.cursor();
        return batch.filter(row -> hasher.bucket(cursor.at(row), bucket.partition()) == bucket.index());
    }

    private Batches read(BackupFile file) throws IOException {
        BatchFileReader reader = new BatchFileReader(folder, file);
        return new Batches() {
            @Override
            public @Nullable RowBatch next() throws IOException {
                LogBatch batch = reader.next();
                return batch == null
                        ? null
                        : Payload.of(batch.getPayload()).decode(table().schema(), table().allColumns());
            }

            @Override
            public void close() throws IOException {
                reader.close();
            }
        };
    }

    /**
     * Writes a log table's lake as its first round, once its log is loaded. The rows go straight there, since a lake
     * may be far larger than the servers' disks. Returns the snapshot's id.
     */
    long loadLake(Supplier<Configuration> hadoop) throws IOException {
        Seam original = staged.saved().getSeam();
        Cut cut = Cut.take(cluster, table().id());
        Seam seam = Seam.newBuilder()
                .setTableId(table().id())
                .setTableUid(table().meta().getUid())
                .setRound(1)
                .setSchemaId(table().schemaId())
                .putAllMarks(LogMarks.of(cut))
                .putAllLineages(LogMarks.lineages(cluster, cut))
                .putAllEnds(staged.byNewBucket(original.getEndsMap()))
                .putAllVisibleStarts(staged.byNewBucket(original.getVisibleStartsMap()))
                .build();
        LakeTable lake = LakeFormat.openLakeOf(table(), hadoop.get());
        Optional<LakeSnapshot> empty = lake.recover();
        List<byte[]> written = copiers.map(
                staged.buckets().stream()
                        .filter(place -> !filesOf(place).isEmpty())
                        .toList(),
                place -> {
                    try (Batches rows = rowsOf(place)) {
                        return lake.write(place.bucket(), rows);
                    }
                });
        LakeSnapshot snapshot = lake.commit(empty, seam, written, Set.of());
        cluster.change(Change.newBuilder().setReportSeam(snapshot.report()));
        return snapshot.id();
    }
}
