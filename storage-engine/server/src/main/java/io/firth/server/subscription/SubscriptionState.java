package io.firth.server.subscription;

import static io.firth.ErrorCode.LIMIT_EXCEEDED;

import com.google.common.collect.Maps;
import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import com.google.common.collect.TreeRangeSet;
import io.firth.commit.Owners;
import io.firth.proto.Acknowledge;
import io.firth.proto.BucketRange;
import io.firth.proto.LeaseMeta;
import io.firth.proto.StoredSubscription;
import io.firth.proto.SubscriptionMeta;
import io.firth.spec.SubscriptionOptions;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** What one subscription has acknowledged. The offsets before its start count as that. */
final class SubscriptionState {
    /** Records that are in flight leave no more gaps than their number, also with those of a few earlier leaders. */
    private static final int GAPS_PER_UNACKNOWLEDGED = 4;

    final SubscriptionMeta meta;
    private final SortedMap<Long, RangeSet<Long>> acknowledged = new TreeMap<>();
    private long deadLetters;

    SubscriptionState(StoredSubscription stored) {
        meta = stored.getMeta();
        deadLetters = stored.getDeadLetters();
        stored.getAcknowledgedList().forEach(range -> add(range, acknowledged));
    }

    StoredSubscription save() {
        StoredSubscription.Builder stored =
                StoredSubscription.newBuilder().setMeta(meta).setDeadLetters(deadLetters);
        acknowledged.forEach((bucket, offsets) -> offsets.asRanges()
                .forEach(range -> stored.addAcknowledgedBuilder()
                        .setBucket(bucket)
                        .setFrom(range.lowerEndpoint())
                        .setTo(range.upperEndpoint())));
        return stored.build();
    }

    private static void add(BucketRange range, Map<Long, RangeSet<Long>> into) {
        into.computeIfAbsent(range.getBucket(), bucket -> TreeRangeSet.create())
                .add(Range.closedOpen(range.getFrom(), range.getTo()));
    }

    long deadLetters() {
        return deadLetters;
    }

    /** Refuses acknowledgements that would leave too many gaps. */
    void checkRoom(Acknowledge command) {
        long limit = GAPS_PER_UNACKNOWLEDGED * SubscriptionOptions.MAX_UNACKED.get(meta.getOptionsMap());
        long gaps = gaps(acknowledged);
        if (gaps + command.getRangesCount() > limit) {
            SortedMap<Long, RangeSet<Long>> trial =
                    new TreeMap<>(Maps.transformValues(acknowledged, TreeRangeSet::create));
            command.getRangesList().forEach(range -> add(range, trial));
            if (gaps(trial) > Math.max(limit, gaps)) {
                throw LIMIT_EXCEEDED.error(
                        "That would leave more than %,d gaps in subscription '%s'. Acknowledge only what it has delivered.",
                        limit, meta.getName());
            }
        }
    }

    void acknowledge(Acknowledge command) {
        command.getRangesList().forEach(range -> add(range, acknowledged));
        deadLetters += command.getDeadLetters();
    }

    private static long gaps(Map<Long, RangeSet<Long>> buckets) {
        return buckets.values().stream()
                .mapToLong(offsets -> offsets.asRanges().size() - 1)
                .sum();
    }

    /** Keeps each bucket's log from its first record that is not acknowledged. */
    LeaseMeta hold() {
        LeaseMeta.Builder hold = LeaseMeta.newBuilder()
                .setOwner(Owners.subscription(meta.getId()))
                .setTableId(meta.getTableId())
                .setHoldsOtherBuckets(true);
        acknowledged.forEach((bucket, offsets) -> {
            Range<Long> head = offsets.rangeContaining(0L);
            if (head != null) {
                hold.putPins(bucket, head.upperEndpoint());
            }
        });
        return hold.build();
    }
}
