package io.firth.node.backup;

import static io.firth.ErrorCode.IN_USE;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimaps;
import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import io.firth.batch.RowBatch;
import io.firth.client.read.Cut;
import io.firth.client.read.Lease;
import io.firth.client.read.LogMarks;
import io.firth.client.read.LoggedBatch;
import io.firth.client.read.RangeReader;
import io.firth.client.read.ReadCounters;
import io.firth.filter.Filters;
import io.firth.lake.format.Batches;
import io.firth.lake.plan.FrozenPlan;
import io.firth.lake.plan.Planner;
import io.firth.lake.plan.ScanRequest;
import io.firth.lake.plan.Version;
import io.firth.lake.read.SplitParts;
import io.firth.proto.BackupFile;
import io.firth.proto.BucketBackup;
import io.firth.proto.LakeFile;
import io.firth.proto.PartitionBackup;
import io.firth.proto.PartitionMeta;
import io.firth.proto.SplitMeta;
import io.firth.proto.TableBackup;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;

/**
 * Copies one table at a cut: the rows that its log cannot give, and the log. A lake is copied as its rows, since its
 * files name each other by absolute paths, and no lake format is then needed to check a backup.
 */
final class TableCopy {
    private static final long OVERLAY_BYTES = 32 << 20;

    /** Where the new files go. */
    record Target(BackupFolder folder, int number, Copiers copiers) {}

    /** Writes a file, and returns what adds it to its partition. */
    private interface Job {
        Runnable run() throws IOException;
    }

    private final Target target;
    private final Lease lease;
    private final Cut cut;
    private final TableSpec table;
    private final Supplier<Configuration> hadoop;
    private final List<Job> jobs = new ArrayList<>();

    /** The lease has held everything since before the cut. */
    TableCopy(Target target, Lease lease, Cut cut, Supplier<Configuration> hadoop) {
        this.target = target;
        this.lease = lease;
        this.cut = cut;
        this.hadoop = hadoop;
        table = new TableSpec(cut.view().getTable());
    }

    TableBackup after(EarlierCopy earlier) {
        ScanRequest everything = ScanRequest.everything(table).select(table.allColumns());
        FrozenPlan plan = new Planner(everything.at(new Version.AtMoment(cut)), lease, hadoop).planHoldingAll();
        TableBackup.Builder backup =
                TableBackup.newBuilder().setTable(table.meta()).putAllMarks(LogMarks.of(cut));
        plan.snapshot().filter(snapshot -> !table.keyed()).ifPresent(snapshot -> backup.setSeam(snapshot.seam()));

        Map<Long, Cut.Entry> byId = Maps.uniqueIndex(cut.buckets(), Cut.Entry::id);
        ListMultimap<ByteString, SplitMeta> splits = Multimaps.index(
                plan.splits(),
                split -> split.getFilesCount() > 0
                        ? split.getFiles(0).getPartitionKey()
                        : keyOf(requireNonNull(byId.get(
                                split.hasKeys()
                                        ? split.getKeys().getBucket()
                                        : split.getTails(0).getBucket()))));
        Set<Long> inForce = cut.inForce().buckets().stream().map(Cut.Entry::id).collect(toSet());
        for (Collection<Cut.Entry> generation : Multimaps.index(
                        cut.buckets(), entry -> entry.bucket().partition().getId())
                .asMap()
                .values()) {
            List<Cut.Entry> buckets = List.copyOf(generation);
            Bucket first = buckets.get(0).bucket();

            // One that is decided and not yet published is no part of the moment.

            if (first.partition().getOpenedBy() <= cut.view().getCommit()) {
                plan(
                        backup.addPartitionsBuilder(),
                        buckets,
                        inForce.contains(first.id())
                                ? splits.get(first.partition().getKey())
                                : List.of(),
                        earlier);
            }
        }
        target.copiers().map(jobs, Job::run).forEach(Runnable::run);
        return backup.build();
    }

    private static ByteString keyOf(Cut.Entry entry) {
        return entry.bucket().partition().getKey();
    }

    private void plan(
            PartitionBackup.Builder partition, List<Cut.Entry> buckets, List<SplitMeta> splits, EarlierCopy earlier) {
        PartitionMeta meta = buckets.get(0).bucket().partition();
        PartitionMeta atCut = meta.getClosing().getCommit() > cut.view().getCommit()
                ? meta.toBuilder().clearClosing().build()
                : meta;
        partition.setPartition(atCut);
        Optional<PartitionBackup> kept =
                table.keyed() && !atCut.hasClosing() ? earlier.keyedRows(buckets) : Optional.empty();
        if (kept.isPresent()) {
            partition.addAllRows(kept.get().getRowsList());
        } else if (table.keyed()) {
            splits.forEach(split -> addRows(partition, () -> copyKeyed(split)));
        } else {
            for (SplitMeta split : splits) {
                for (LakeFile file : split.getFilesList()) {
                    if (!file.hasBucket()
                            && atCut.hasClosing()
                            && split.getDeletesList().stream()
                                    .anyMatch(
                                            deletes -> deletes.getIndex() / Bucket.MAX_COUNT == meta.getGeneration())) {
                        throw IN_USE.error(
                                "%s cannot be backed up until the deletes from before its rescale are in its lake. Call sys.tier first.",
                                table);
                    }
                    if (file.hasBucket()
                            ? file.getBucket() / Bucket.MAX_COUNT == meta.getGeneration()
                            : !atCut.hasClosing()) {
                        addRows(partition, () -> copyLakeFile(split, file, earlier));
                    }
                }
            }
        }
        for (Cut.Entry entry : buckets) {
            long rowsEnd = kept.map(
                            copy -> copy.getBuckets(entry.bucket().index()).getRowsEnd())
                    .orElse(entry.end());
            long from = Math.min(entry.start(), rowsEnd);
            List<BackupFile> log = earlier.log(entry, Math.max(from, meta.getFirstOffset()));
            BucketBackup.Builder bucket = partition
                    .addBucketsBuilder()
                    .setOffsets(entry.offsets().toBuilder().setStart(entry.start()))
                    .setRowsEnd(rowsEnd)
                    .addAllLog(log);
            long missing =
                    log.isEmpty() ? Math.max(from, meta.getFirstOffset()) : EarlierCopy.endOf(log.get(log.size() - 1));
            if (missing < entry.end()) {
                jobs.add(() -> {
                    BackupFile file = copyLog(entry, missing);
                    return () -> bucket.addLog(file);
                });
            }
        }
    }

    private void addRows(PartitionBackup.Builder partition, Copy copy) {
        jobs.add(() -> {
            BackupFile file = copy.run();
            return () -> partition.addRows(file);
        });
    }

    private interface Copy {
        BackupFile run() throws IOException;
    }

    private SplitParts open(SplitMeta split) {
        return new SplitParts(lease.cluster(), split, hadoop, OVERLAY_BYTES, new ReadCounters());
    }

    private BackupFile copyKeyed(SplitMeta split) throws IOException {
        try (SplitParts parts = open(split)) {
            BackupFile.Builder copy = write(parts::exactRows);
            if (split.getFilesCount() > 0) {
                return inBucketOf(split.getFiles(0), copy);
            }
            return copy.setBucket(
                            split.hasKeys()
                                    ? split.getKeys().getIndex()
                                    : split.getTails(0).getIndex())
                    .build();
        }
    }

    private BackupFile copyLakeFile(SplitMeta split, LakeFile file, EarlierCopy earlier) throws IOException {
        ByteString source = ByteString.copyFrom(Hashing.sha256()
                .hashBytes(file.toBuilder().clearBounds().build().toByteArray())
                .asBytes());
        Optional<BackupFile> copied = earlier.lakeFile(source);
        if (copied.isPresent()) {
            return copied.get();
        }
        // The backup has the deletes in its copy of the log.
        try (SplitParts parts = open(split.toBuilder().clearDeletes().build())) {
            return inBucketOf(
                    file, write(() -> parts.liveRows(file, table.allColumns())).setSource(source));
        }
    }

    private static BackupFile inBucketOf(LakeFile file, BackupFile.Builder copy) {
        return (file.hasBucket() ? copy.setBucket(file.getBucket()) : copy).build();
    }

    private BackupFile.Builder write(Batches.Source rows) throws IOException {
        try (Batches batches = rows.open();
                BatchFileWriter out = new BatchFileWriter(target.folder(), target.number(), table)) {
            for (RowBatch batch = batches.next(); batch != null; batch = batches.next()) {
                out.write(batch);
            }
            return out.describe();
        }
    }

    private BackupFile copyLog(Cut.Entry entry, long from) throws IOException {
        RangeReader records = new RangeReader(
                lease.cluster(),
                table,
                entry.bucket().range(from, entry.end()),
                table.allColumns(),
                Filters.ALL,
                new ReadCounters());
        try (BatchFileWriter out = new BatchFileWriter(target.folder(), target.number(), table)) {
            for (LoggedBatch batch = records.next(); batch != null; batch = records.next()) {
                out.write(batch);
            }
            return out.describe().setBaseOffset(from).build();
        }
    }
}
