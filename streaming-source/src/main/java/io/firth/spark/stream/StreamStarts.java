package io.firth.spark.stream;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.INVALID_OPTION;
import static io.firth.ErrorCode.IO_ERROR;

import io.firth.client.read.Cut;
import io.firth.client.read.ForgottenLog;
import io.firth.client.read.Lease;
import io.firth.client.read.LogMarks;
import io.firth.client.rpc.Cluster;
import io.firth.lake.follow.StreamPlans;
import io.firth.lake.plan.FrozenPlan;
import io.firth.lake.plan.Planner;
import io.firth.lake.plan.ScanRequest;
import io.firth.lake.plan.Versions;
import io.firth.proto.LeaseMeta;
import io.firth.proto.StreamStart;
import io.firth.spark.connect.Sessions;
import io.firth.spark.connect.SparkOptions;
import io.firth.spark.connect.StartupPoint;
import io.firth.spark.scan.ScanSpec;
import io.firth.spark.types.SparkTypes;
import io.firth.wire.Framing;
import java.io.IOException;
import java.io.InputStream;
import java.time.Instant;
import java.util.OptionalLong;
import java.util.UUID;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** Decides once where a stream starts, and keeps that in its checkpoint folder, so that a replayed batch is the same. */
final class StreamStarts {
    private static final Framing FILE = new Framing("FSTR", 2);

    private final ScanSpec scan;
    private final Cluster cluster;
    private final SparkOptions.StartupMode mode;
    private final OptionalLong time;
    private final OptionalLong version;

    StreamStarts(ScanSpec scan, SparkOptions.StartupMode byDefault) {
        this.scan = scan;
        cluster = scan.endpoint().cluster();
        StartupPoint point = StartupPoint.of(scan.options(), byDefault);
        mode = point.mode();
        time = point.time();
        version = point.version();
        SparkOptions.checkHasNoEnd(scan.options());
    }

    /** A checkpoint wins over the options. */
    StreamStart loadOrDecide(String checkpointLocation) {
        Path file = new Path(checkpointLocation, "firth-start");
        try {
            FileSystem files = file.getFileSystem(Sessions.hadoop());
            if (!files.exists(file)) {
                Path unfinished = new Path(checkpointLocation, ".firth-start-" + UUID.randomUUID());
                byte[] decided = FILE.wrap(decide());
                try (org.apache.hadoop.fs.FSDataOutputStream out = files.create(unfinished)) {
                    out.write(decided);
                }
                if (!files.rename(unfinished, file)) {
                    files.delete(unfinished, false);
                }
            }
            try (InputStream in = files.open(file)) {
                return checked(FILE.unwrap(in.readAllBytes(), StreamStart.parser(), file));
            }
        } catch (IOException e) {
            throw IO_ERROR.causedBy(e, "Cannot use the stream's checkpoint file %s: %s", file, e.getMessage());
        }
    }

    private StreamStart checked(StreamStart start) {
        if (!start.getTableUid().equals(scan.table().meta().getUid())) {
            throw INVALID_ARGUMENT.error(
                    "The checkpoint is of another table than %s, which may have been dropped or replaced since. Use a new checkpointLocation.",
                    scan.table());
        }
        return start;
    }

    private StreamStart decide() {
        Lease lease = Lease.named(cluster, scan.table().id(), "stream", SparkOptions.STREAM_LEASE.get(scan.options()));
        StreamStart.Builder start = StreamStart.newBuilder()
                .setTableUid(scan.table().meta().getUid())
                .setLease(lease.name());
        try {
            Cut cut = mode == SparkOptions.StartupMode.FULL ? planCurrentRows(lease, start) : findOffsets(lease, start);
            // An overwrite in the versions that it will read is still ahead of it.
            start.setCleared(Math.min(StreamPlans.cleared(cut), Math.max(0, version.orElse(Long.MAX_VALUE) - 1)))
                    .putAllMarks(LogMarks.of(cut));
            lease.put(needs(start.build(), first(start.build())));
            return start.build();
        } catch (RuntimeException e) {
            lease.release();
            throw e;
        }
    }

    private Cut findOffsets(Lease lease, StreamStart.Builder start) {
        if (time.orElse(0) > System.currentTimeMillis()) {
            throw INVALID_OPTION.error(
                    "scan.startup.timestamp is %s, which is in the future. Check its zone and unit, or start in 'latest' mode.",
                    Instant.ofEpochMilli(time.getAsLong()));
        }
        lease.holdAll();
        Cut cut = Cut.take(cluster, scan.table().id(), time);
        start.putAllOffsets(ForgottenLog.skipped(
                cut.view(),
                switch (mode) {
                    case LATEST -> cut.offsets(Cut.Entry::end);
                    case TIMESTAMP -> cut.sought(time.getAsLong());
                    default ->
                        version.isPresent()
                                ? Versions.offsetsBefore(cluster, cut, version.getAsLong())
                                : cut.offsets(Cut.Entry::visibleStart);
                }));
        return cut;
    }

    private Cut planCurrentRows(Lease lease, StreamStart.Builder start) {
        FrozenPlan plan =
                new Planner(ScanRequest.everything(scan.table()), lease, scan.endpoint()::hadoop).planHoldingAll();
        RateLimit limit = RateLimit.of(scan.options());
        long partRows = Math.max(1, Math.min(limit.rows(), limit.bytes() / rowBytes(scan)));
        start.mergeFrom(StreamPlans.startWith(plan, partRows))
                .setCommit(plan.cut().view().getCommit());
        return plan.cut();
    }

    /** A guess, for rows whose stored size is not known. */
    static long rowBytes(ScanSpec scan) {
        return Math.max(1, SparkTypes.struct(scan.table().schema().columns()).defaultSize());
    }

    static StreamOffset first(StreamStart start) {
        return new StreamOffset(0, start.getCleared(), start.getOffsetsMap(), start.getMarksMap());
    }

    /** What the stream's lease must hold once it has read this far. */
    static LeaseMeta.Builder needs(StreamStart start, StreamOffset read) {
        return StreamPlans.needs(start, read.parts, read.buckets);
    }
}
