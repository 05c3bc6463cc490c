package io.firth.spark.feed;

import static io.firth.ErrorCode.OFFSET_EXPIRED;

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
import io.firth.proto.BucketRange;
import io.firth.proto.LeaseMeta;
import io.firth.proto.TableView;
import io.firth.spec.Bucket;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;

/** Finds the part of each bucket's log that a batch read of a feed wants. Asking for what has expired is an error. */
record FeedPlanner(ScanRequest scan, Bounds offsets, Bounds micros, Bounds versions) {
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
                versions.hasMin() ? Versions.offsetsAfter(cluster, cut, versions.min() - 1) : Map.of();
        Map<Long, Long> ofLastVersion = versions.max() <= view.getCommit()
                ? Versions.offsetsAfter(cluster, cut, versions.max())
                : cut.offsets(Cut.Entry::end);
        if (buckets.isEmpty() && offsets.min() > 0 && view.getForgotten().getRecords() > 0) {
            throw OFFSET_EXPIRED.error(
                    "%s has no such partition. If it had one, offset %d has expired with it.",
                    scan.table(), offsets.min());
        }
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
            long from = Longs.max(
                    entry.visibleStart(),
                    offsets.min(),
                    ofFirstVersion.getOrDefault(entry.id(), 0L),
                    first.getOrDefault(entry.id(), 0L));
            long to = Longs.min(
                    entry.end(),
                    ofLastVersion.getOrDefault(entry.id(), 0L),
                    LongMath.saturatedAdd(offsets.max(), 1),
                    last.getOrDefault(entry.id(), 0L));
            if (from < to) {
                ranges.add(entry.bucket().range(from, to));
            }
        }
        return ranges;
    }
}
