package io.firth.server.subscription;

import static io.firth.ErrorCode.LIMIT_EXCEEDED;

import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimaps;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.CodedOutputStream;
import io.firth.commit.Owners;
import io.firth.proto.Acknowledge;
import io.firth.proto.BucketRange;
import io.firth.proto.LeaseMeta;
import io.firth.proto.StoredSubscription;
import io.firth.proto.SubscriptionMeta;
import io.firth.spec.SubscriptionOptions;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/** What one subscription has acknowledged. The offsets before its start count as that. */
public final class SubscriptionState {
    /** Records that are in flight leave no more gaps than their number, also with those of a few earlier leaders. */
    private static final int GAPS_PER_UNACKNOWLEDGED = 4;

    private static final int RANGES_PER_STORED_PART = 1024;

    /** The only value is true, so none is ever written. */
    private static final PackedBlock.Codec<Boolean> PRESENT = new PackedBlock.Codec<>() {
        @Override
        public Boolean first() {
            return true;
        }

        @Override
        public void write(Boolean value, Boolean previous, CodedOutputStream out) {}

        @Override
        public Boolean read(Boolean previous, CodedInputStream in) {
            return previous;
        }
    };

    final SubscriptionMeta meta;
    private final SortedMap<Long, PackedRanges<Boolean>> acknowledged = new TreeMap<>();
    private long deadLetters;

    SubscriptionState(StoredSubscription stored) {
        meta = stored.getMeta();
        deadLetters = stored.getDeadLetters();
        acknowledgedIn(stored).forEach(ranges -> add(ranges, acknowledged));
    }

    /** In parts, which are unpacked as they are reached. */
    public static Iterable<List<BucketRange>> acknowledgedIn(StoredSubscription stored) {
        return Iterables.concat(
                List.of(stored.getAcknowledgedList()),
                Iterables.transform(
                        stored.getPackedList(),
                        part -> PackedBlock.unpack(part.getRanges(), PRESENT).stream()
                                .map(piece -> BucketRange.newBuilder()
                                        .setBucket(part.getBucket())
                                        .setFrom(piece.from())
                                        .setTo(piece.to())
                                        .build())
                                .toList()));
    }

    StoredSubscription save() {
        StoredSubscription.Builder stored =
                StoredSubscription.newBuilder().setMeta(meta).setDeadLetters(deadLetters);
        // Not by the blocks in memory, which differ between replicas.
        acknowledged.forEach((bucket, offsets) -> Iterables.partition(offsets.pieces(), RANGES_PER_STORED_PART)
                .forEach(part ->
                        stored.addPackedBuilder().setBucket(bucket).setRanges(PackedBlock.pack(part, PRESENT))));
        return stored.build();
    }

    private static void add(List<BucketRange> ranges, Map<Long, PackedRanges<Boolean>> into) {
        Multimaps.index(ranges, BucketRange::getBucket)
                .asMap()
                .forEach((bucket, own) -> into.computeIfAbsent(bucket, first -> new PackedRanges<>(PRESENT))
                        .change(own, (old, count) -> true));
    }

    long deadLetters() {
        return deadLetters;
    }

    /** Refuses acknowledgements that would leave too many gaps. */
    void checkRoom(Acknowledge command) {
        long limit = GAPS_PER_UNACKNOWLEDGED * SubscriptionOptions.MAX_UNACKED.get(meta.getOptionsMap());
        long gaps = gaps(acknowledged);
        if (gaps + command.getRangesCount() > limit) {
            SortedMap<Long, PackedRanges<Boolean>> trial =
                    new TreeMap<>(Maps.transformValues(acknowledged, PackedRanges::copy));
            add(command.getRangesList(), trial);
            if (gaps(trial) > Math.max(limit, gaps)) {
                throw LIMIT_EXCEEDED.error(
                        "That would leave more than %,d gaps in subscription '%s'. Acknowledge only what it has delivered.",
                        limit, meta.getName());
            }
        }
    }

    void acknowledge(Acknowledge command) {
        add(command.getRangesList(), acknowledged);
        deadLetters += command.getDeadLetters();
    }

    void keepTo(Set<Long> buckets) {
        acknowledged.keySet().retainAll(buckets);
    }

    private static long gaps(Map<Long, PackedRanges<Boolean>> buckets) {
        return buckets.values().stream()
                .mapToLong(offsets -> offsets.pieceCount() - 1)
                .sum();
    }

    /** Keeps each bucket's log from its first record that is not acknowledged. */
    LeaseMeta hold() {
        LeaseMeta.Builder hold = LeaseMeta.newBuilder()
                .setOwner(Owners.subscription(meta.getId()))
                .setTableId(meta.getTableId())
                .setHoldsOtherBuckets(true);
        acknowledged.forEach((bucket, offsets) -> {
            Piece<Boolean> head = Iterables.getFirst(offsets.pieces(), null);
            if (head != null && head.from() == 0) {
                hold.putPins(bucket, head.to());
            }
        });
        return hold.build();
    }
}
