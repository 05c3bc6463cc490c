package io.firth.spark.feed;

import static io.firth.ErrorCode.OFFSET_EXPIRED;
import static io.firth.ErrorCode.ROWS_DELETED;

import com.google.common.collect.Lists;
import com.google.common.math.LongMath;
import com.google.common.primitives.Longs;
import io.firth.client.read.Cut;
import io.firth.client.read.Lease;
import io.firth.client.rpc.Cluster;
import io.firth.lake.plan.Pruning;
import io.firth.lake.plan.ScanRequest;
import io.firth.lake.plan.Version;
import io.firth.lake.plan.Versions;
import io.firth.proto.BucketOffsets;
import io.firth.proto.BucketRange;
import io.firth.proto.CommitRecord;
import io.firth.proto.LeaseMeta;
import io.firth.proto.TableView;
import io.firth.spec.Bucket;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/** Finds the part of each bucket's log that a batch read of a feed wants. Asking for what has expired is an error.
 *
 * @param period the times that the options give, if they name a start as Delta's do. The feed must then have every change from there on.
 */
record FeedPlanner(ScanRequest scan, Bounds offsets, Bounds micros, Bounds versions, Optional<Bounds> period) {
    List<BucketRange> plan(Lease lease) {
        List<BucketRange> ranges = ranges(lease.cluster());
        LeaseMeta.Builder held = LeaseMeta.newBuilder();
        ranges.forEach(range -> held.putPins(range.getBucket(), range.getFrom()));
        lease.put(held);
        return ranges;
    }

    private static Map<Long, Long> sought(Cluster cluster, Cut cut, long time) {
        return Cut.take(cluster, cut.view(), Lists.transform(cut.buckets(), Cut.Entry::bucket), OptionalLong.of(time))
                .sought(time);
    }

    private List<BucketRange> ranges(Cluster cluster) {
        // A feed has no time travel, so it is planned at its query's moment.
        Cut moment = ((Version.AtMoment) scan.version()).cut().in(scan.table());
        TableView view = moment.view();
        List<Bucket> buckets = new Pruning(scan.table(), scan.filter()).buckets(view.getPartitionsList());
        Cut cut = moment.only(buckets);
        Map<Long, Long> first = micros.hasMin()
                ? sought(cluster, cut, LongMath.divide(micros.min(), 1000, RoundingMode.CEILING))
                : Map.of();
        Map<Long, Long> last = micros.hasMax()
                ? sought(cluster, cut, Math.floorDiv(micros.max(), 1000) + 1)
                : cut.offsets(Cut.Entry::end);
        Map<Long, Long> ofFirstVersion =
                versions.hasMin() ? Versions.offsetsBefore(cluster, cut, versions.min()) : Map.of();
        Map<Long, Long> ofLastVersion = versions.max() <= view.getCommit()
                ? Versions.offsetsAfter(cluster, cut, versions.max())
                : cut.offsets(Cut.Entry::end);
        if (buckets.isEmpty() && offsets.min() > 0 && view.getForgotten().getRecords() > 0) {
            throw OFFSET_EXPIRED.error(
                    "%s has no such partition. If it had one, offset %d has expired with it.",
                    scan.table(), offsets.min());
        }
        period.ifPresent(times -> checkNotOverwritten(cluster, cut, times));
        List<BucketRange> ranges = new ArrayList<>();
        for (Cut.Entry entry : cut.buckets()) {
            long named = offsets.hasMin() ? Math.max(0, offsets.min()) : offsets.max();
            if (offsets.min() <= offsets.max()
                    && named >= 0
                    && named < entry.start()
                    && entry.start() > entry.offsets().getVisibleStart()) {
                throw OFFSET_EXPIRED.error(
                        "Bucket %d of %s no longer holds offset %d, which has expired; the earliest is %d.",
                        entry.bucket().index(), scan.table(), named, entry.start());
            }
            long to = Longs.min(
                    entry.end(),
                    ofLastVersion.getOrDefault(entry.id(), 0L),
                    LongMath.saturatedAdd(offsets.max(), 1),
                    last.getOrDefault(entry.id(), 0L));
            long from = Longs.max(
                    period.isPresent() ? entry.start() : entry.visibleStart(),
                    offsets.min(),
                    ofFirstVersion.getOrDefault(entry.id(), 0L),
                    first.getOrDefault(entry.id(), 0L));
            if (from < to) {
                ranges.add(entry.bucket().range(from, to));
            }
        }
        return ranges;
    }

    /** An overwrite of a log table's whole partitions leaves no records of the old rows. */
    private void checkNotOverwritten(Cluster cluster, Cut cut, Bounds times) {
        long last = cut.buckets().stream()
                .map(Cut.Entry::offsets)
                .filter(bucket -> bucket.getVisibleStart() > 0)
                .mapToLong(BucketOffsets::getClearedCommit)
                .max()
                .orElse(0);
        // The first version has no old rows to overwrite.
        long from = Math.max(2, versions.min());
        long to = Math.min(last, versions.max());
        if (from > to) {
            return;
        }
        for (CommitRecord commit : cluster.commits(scan.table().id(), from, to)) {
            long time = commit.getDecidedAt() * 1000;
            if (commit.getCleared() && times.min() <= time && time <= times.max()) {
                throw ROWS_DELETED.error(
                        "Version %d overwrote whole partitions of %s, and its feed has no records of their old rows. Read the versions before it or after it.",
                        commit.getNumber(), scan.table());
            }
        }
    }
}
