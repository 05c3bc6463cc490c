package io.firth.spark.stream;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Suppliers;
import com.google.common.collect.ObjectArrays;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.read.Cut;
import io.firth.client.read.ForgottenLog;
import io.firth.client.read.Lease;
import io.firth.client.read.LogMarks;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Renewals;
import io.firth.lake.follow.StreamPlans;
import io.firth.lake.plan.Splits;
import io.firth.proto.BucketRange;
import io.firth.proto.LakeFile;
import io.firth.proto.SplitMeta;
import io.firth.proto.StreamStart;
import io.firth.spark.connect.SparkOptions;
import io.firth.spark.scan.ScanSpec;
import io.firth.spark.scan.ScanTask;
import io.firth.spec.Bucket;
import io.firth.spec.Rescales;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.streaming.MicroBatchStream;
import org.apache.spark.sql.connector.read.streaming.Offset;
import org.apache.spark.sql.connector.read.streaming.ReadAllAvailable;
import org.apache.spark.sql.connector.read.streaming.ReadLimit;
import org.apache.spark.sql.connector.read.streaming.ReportsSourceMetrics;
import org.apache.spark.sql.connector.read.streaming.SupportsTriggerAvailableNow;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A micro-batch source: first the parts of a frozen plan, if it starts in {@code full} mode, then the log from cut to
 * cut.
 */
public final class LogStream implements MicroBatchStream, SupportsTriggerAvailableNow, ReportsSourceMetrics {
    private static final Logger log = LoggerFactory.getLogger(LogStream.class);

    private final ScanSpec scan;
    private final Cluster cluster;
    private final StreamContent content;
    private final RateLimit limit;
    private final StreamStart start;
    private final Lease lease;
    private final Renewals.Hold running;
    /** The query has no plan yet while its sources are made. */
    private final Supplier<Pacing> pacing = Suppliers.memoize(() -> Pacing.of(RunningQuery.plan(), this));

    private @Nullable Cut frozenEnd;
    private volatile @Nullable Cut latest;

    public LogStream(ScanSpec scan, StreamContent content, String checkpointLocation) {
        this.scan = scan;
        this.content = content;
        cluster = scan.endpoint().cluster();
        limit = RateLimit.of(scan.options());
        start = new StreamStarts(scan, content.defaultMode()).loadOrDecide(checkpointLocation);
        lease = new Lease(cluster, scan.table().id(), start.getLease(), SparkOptions.STREAM_LEASE.get(scan.options()));
        running = lease.keepAlive(false);
    }

    @Override
    public Offset initialOffset() {
        return StreamStarts.first(start);
    }

    @Override
    public Offset deserializeOffset(String json) {
        return StreamOffset.parse(json);
    }

    @Override
    public ReadLimit getDefaultReadLimit() {
        return limit.toSpark();
    }

    @Override
    public void prepareForTriggerAvailableNow() {
        frozenEnd = Cut.take(cluster, scan.table().id());
    }

    @Override
    public Offset latestOffset() {
        throw new IllegalStateException("Spark gives a source with admission control its start offset.");
    }

    @Override
    public Offset latestOffset(Offset startOffset, ReadLimit readLimit) {
        StreamOffset from = StreamOffset.of(startOffset);
        RateLimit allowed =
                readLimit instanceof ReadAllAvailable || pacing.get() == Pacing.NOWHERE ? RateLimit.NONE : limit;
        Cut cut = frozenEnd != null ? frozenEnd : Cut.take(cluster, scan.table().id());
        checkNotLost(from, cut);
        Map<Long, Long> reached = ForgottenLog.passed(scan.table(), cut.view(), from.buckets);
        latest = cut;
        cut = beforeRescale(cut, reached);
        int parts = lastPart(from.parts, allowed);
        // A keyed table's batch never mixes the plan with the log, so that a key's rows come in order.
        if (parts > from.parts && (scan.table().keyed() || !allowed.equals(RateLimit.NONE))) {
            return new StreamOffset(parts, from.cleared, reached, from.marks);
        }
        Map<Long, Long> ends = StreamPlans.ends(cut);
        if (!allowed.equals(RateLimit.NONE)) {
            List<PendingLog> logs =
                    PendingLog.of(cluster, scan.table().id(), StreamPlans.ranges(cut, from.buckets, ends), allowed);
            ends.putAll(
                    pacing.get() == Pacing.ANYWHERE
                            ? new Admission(logs, allowed).ends()
                            : new MomentAdmission(logs, allowed).ends(cluster, cut));
        }
        StreamOffset to =
                new StreamOffset(parts, Math.max(from.cleared, StreamPlans.cleared(cut)), ends, LogMarks.of(cut));
        return to.isAt(from) ? from : to;
    }

    private void checkNotLost(StreamOffset offset, Cut cut) {
        if (LogMarks.isLost(cluster, cut, offset.buckets, offset.marks)) {
            throw INVALID_ARGUMENT.error(
                    "The checkpoint is ahead of the log of %s, which has lost writes, as when a data folder is restored from a backup. Use a new checkpointLocation.",
                    scan.table());
        }
    }

    /**
     * Tasks read a batch's buckets side by side, so one with a key's records from two generations would not have them
     * in order.
     */
    private Cut beforeRescale(Cut cut, Map<Long, Long> reached) {
        OptionalLong rescale =
                Rescales.undrained(cut.view().getPartitionsList(), bucket -> reached.getOrDefault(bucket, 0L)).stream()
                        .mapToLong(closed -> closed.getClosing().getCommit())
                        .min();
        if (rescale.orElse(Long.MAX_VALUE) > cut.view().getCommit()
                || scan.table().bucketKey().length == 0
                || RunningQuery.hasOneBatch()) {
            return cut;
        }

        // Retention may have passed the rescale in a bucket that has nothing left to read before it.

        List<Bucket> earlier = cut.buckets().stream()
                .filter(entry -> entry.bucket().partition().getOpenedBy() < rescale.getAsLong()
                        && entry.recordsFrom(reached.getOrDefault(entry.id(), 0L)) > 0)
                .map(Cut.Entry::bucket)
                .toList();
        Map<Long, Long> ends = Cut.take(
                        cluster,
                        cut.view().toBuilder()
                                .setCommit(rescale.getAsLong() - 1)
                                .build(),
                        earlier,
                        OptionalLong.empty())
                .offsets(Cut.Entry::end);
        return new Cut(
                cut.table(),
                cut.view(),
                cut.buckets().stream()
                        .map(entry -> new Cut.Entry(
                                entry.bucket(),
                                entry.offsets().toBuilder()
                                        .setEnd(Math.max(
                                                ends.getOrDefault(entry.id(), 0L),
                                                reached.getOrDefault(entry.id(), 0L)))
                                        .build(),
                                entry.floor()))
                        .toList());
    }

    /** Returns the end of the parts that fit, which are at least one. */
    private int lastPart(int first, RateLimit allowed) {
        // Files and key ranges are in no order of time.
        if (allowed.equals(RateLimit.NONE) || pacing.get() != Pacing.ANYWHERE) {
            return start.getPartsCount();
        }
        long rowBytes = StreamStarts.rowBytes(scan);
        long rows = 0;
        long bytes = 0;
        for (int end = first; end < start.getPartsCount(); end++) {
            SplitMeta part = start.getParts(end);
            rows += Splits.rows(part);
            bytes += part.getFilesCount() > 0
                    ? part.getFilesList().stream()
                            .mapToLong(LakeFile::getLength)
                            .sum()
                    : Splits.rows(part) * rowBytes;
            if (end > first && !allowed.allows(rows, bytes)) {
                return end;
            }
        }
        return start.getPartsCount();
    }

    @Override
    public InputPartition[] planInputPartitions(Offset startOffset, Offset endOffset) {
        StreamOffset from = StreamOffset.of(startOffset);
        StreamOffset to = StreamOffset.of(endOffset);
        // After a restart Spark replays a batch before it asks for any offset.
        Cut known = latest;
        Cut cut = known != null ? known : Cut.take(cluster, scan.table().id());
        checkNotLost(to, cut);
        InputPartition[] planned = to.parts > from.parts
                ? content.currentRows(start.getPartsList().subList(from.parts, to.parts))
                : new InputPartition[0];
        if (to.cleared > from.cleared) {
            content.checkOverwrite();
        }
        Map<Long, Long> starts = ForgottenLog.passed(scan.table(), cut.view(), from.buckets);
        Map<Long, Long> ends = ForgottenLog.passed(scan.table(), cut.view(), to.buckets);
        List<BucketRange> ranges = StreamPlans.ranges(cut, starts, ends);
        Set<Long> ids = cut.buckets().stream().map(Cut.Entry::id).collect(toSet());
        if (ends.entrySet().stream()
                .anyMatch(
                        end -> end.getValue() > starts.getOrDefault(end.getKey(), 0L) && !ids.contains(end.getKey()))) {
            throw INVALID_ARGUMENT.error(
                    "The checkpoint names buckets that %s does not have. Use a new checkpointLocation.", scan.table());
        }
        return ObjectArrays.concat(planned, content.changes(ranges, start.getCommit()), InputPartition.class);
    }

    @Override
    public PartitionReaderFactory createReaderFactory() {
        return ScanTask.READERS;
    }

    @Override
    public @Nullable Offset reportLatestOffset() {
        Cut cut = latest;
        return cut == null
                ? null
                : new StreamOffset(
                        start.getPartsCount(), StreamPlans.cleared(cut), StreamPlans.ends(cut), LogMarks.of(cut));
    }

    @Override
    public Map<String, String> metrics(Optional<Offset> consumed) {
        Cut cut = latest;
        if (cut == null) {
            return Map.of();
        }
        StreamOffset read = consumed.map(StreamOffset::of).orElseGet(() -> StreamStarts.first(start));
        LongSummaryStatistics lag = cut.buckets().stream()
                .mapToLong(entry -> entry.recordsFrom(read.of(entry.id())))
                .summaryStatistics();
        return Map.of(
                "offsetsBehindLatest",
                Long.toString(lag.getSum()),
                "maxOffsetsBehindLatest",
                Long.toString(Math.max(0, lag.getMax())),
                "minOffsetsBehindLatest",
                Long.toString(lag.getCount() == 0 ? 0 : lag.getMin()),
                "avgOffsetsBehindLatest",
                Double.toString(lag.getAverage()),
                "snapshotRowsLeft",
                Long.toString(start.getPartsList().stream()
                        .skip(read.parts)
                        .mapToLong(Splits::rows)
                        .sum()));
    }

    /** Lets retention follow. */
    @Override
    public void commit(Offset end) {
        try {
            lease.put(StreamStarts.needs(start, StreamOffset.of(end)));
        } catch (FirthException e) {
            if (e.code() != ErrorCode.OFFSET_EXPIRED) {
                throw e;
            }
            // Spark commits one batch late, so the stream may be past what went. If it is not, its next read fails.
            log.warn("The lease of a stream of {} had lapsed: {}", scan.table(), e.getMessage());
        }
    }

    /** The lease stays, for a restart from the checkpoint. */
    @Override
    public void stop() {
        running.close();
    }

    @Override
    public String toString() {
        return "Firth[" + scan.table() + "]";
    }
}
