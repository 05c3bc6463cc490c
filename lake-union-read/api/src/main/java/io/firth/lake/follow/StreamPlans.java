package io.firth.lake.follow;

import io.firth.client.read.Cut;
import io.firth.client.read.ForgottenLog;
import io.firth.client.read.LogMarks;
import io.firth.lake.plan.FrozenPlan;
import io.firth.lake.plan.Splits;
import io.firth.proto.BucketRange;
import io.firth.proto.LeaseMeta;
import io.firth.proto.SplitMeta;
import io.firth.proto.StreamStart;
import io.firth.spec.TableSpec;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What every stream of a table does alike, whether Spark or the library reads it. */
public final class StreamPlans {
    public static final Duration LEASE_DURATION = Duration.ofDays(7);

    /** Keeps a saved plan small when its parts are tiny. */
    private static final long MAX_KEY_RANGES = 10_000;

    private StreamPlans() {}

    /** Parts of about this many rows, and the offsets from which the log follows them. */
    public static StreamStart startWith(FrozenPlan plan, long partRows) {
        TableSpec table = plan.cut().table();
        StreamStart.Builder start = StreamStart.newBuilder()
                .setTableUid(table.meta().getUid())
                .setLease(plan.lease().name())
                .setCleared(cleared(plan.cut()))
                .putAllMarks(LogMarks.of(plan.cut()))
                .putAllOffsets(ends(plan.cut()));
        plan.snapshot().ifPresent(snapshot -> start.setSnapshotId(snapshot.id()));
        long total = plan.splits().stream().mapToLong(Splits::rows).sum();
        for (SplitMeta split : plan.splits()) {
            if (split.hasKeys()) {
                start.addAllParts(Splits.divideKeys(
                        plan.lease().cluster(), table, split, Math.max(partRows, total / MAX_KEY_RANGES)));
            } else if (table.keyed() || split.getDeletesCount() > 0) {
                start.addAllParts(Splits.divide(split, table.keyed(), partRows));
            } else {
                // A log table's tail is simply the log, from the seam on.
                split.getTailsList().forEach(tail -> start.putOffsets(tail.getBucket(), tail.getFrom()));
                if (split.getFilesCount() > 0) {
                    start.addAllParts(Splits.divide(
                            split.toBuilder().clearTails().setEmitsTails(false).build(), false, partRows));
                }
            }
        }
        return start.build();
    }

    /** The offsets of a reader that has come to a cut. */
    public static Map<Long, Long> ends(Cut cut) {
        return ForgottenLog.skipped(cut.view(), cut.offsets(Cut.Entry::end));
    }

    /** The last commit that overwrote rows of a log table. */
    public static long cleared(Cut cut) {
        return cut.buckets().stream()
                .mapToLong(entry -> entry.offsets().getClearedCommit())
                .reduce(cut.view().getForgotten().getClearedCommit(), Math::max);
    }

    /** The log of a cut's buckets between two sets of offsets. A bucket that is not named is at 0. */
    public static List<BucketRange> ranges(Cut cut, Map<Long, Long> from, Map<Long, Long> to) {
        return cut.buckets().stream()
                .map(entry -> entry.bucket().range(from.getOrDefault(entry.id(), 0L), to.getOrDefault(entry.id(), 0L)))
                .filter(range -> range.getFrom() < range.getTo())
                .toList();
    }

    /** What a stream's lease must hold once it has read this far. Buckets that it has not seen yet are held whole. */
    public static LeaseMeta.Builder needs(StreamStart start, int partsRead, Map<Long, Long> offsets) {
        LeaseMeta.Builder held = FrozenPlan.needs(
                start.getPartsList().subList(partsRead, start.getPartsCount()), Optional.of(start.getSnapshotId()));
        offsets.forEach(
                (bucket, offset) -> held.putPins(bucket, Math.min(offset, held.getPinsOrDefault(bucket, offset))));
        return held.removePins(ForgottenLog.BUCKET).setHoldsOtherBuckets(true);
    }
}
