package io.firth.server.subscription;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Multimaps;
import com.google.common.collect.Streams;
import com.google.common.math.LongMath;
import com.google.common.primitives.Longs;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.proto.BucketRange;
import io.firth.proto.RecordRange;
import io.firth.server.subscription.Lane.Stage;
import io.firth.spec.SubscriptionOptions;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.LongPredicate;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Decides which offsets of a subscription go to which consumer. It touches no clock, thread or socket. */
final class DeliveryLedger {
    /** Each costs the consumer a fetch. */
    private static final int MAX_RANGES_PER_CLAIM = 256;

    /** How many stored ranges are unpacked at a time. */
    private static final int RANGES_PER_STEP = 1024;

    private final boolean ordered;
    private final long ackTimeout;
    private final long retryDelay;
    private final long maxUnacknowledged;
    private final long maxAttempts;

    /** Those that were served last are at the end. */
    private final Map<Long, Lane> lanes = new LinkedHashMap<>();

    private final Map<PackedBlock<Sent>, Lane.Tally> tallies = new WeakHashMap<>();
    private Supplier<LongPredicate> servable = () -> bucket -> true;

    /** The gaps between the acknowledged ranges were delivered by an earlier leader, and are due at once. */
    DeliveryLedger(Map<String, String> options, Iterable<BucketRange> acknowledged) {
        ordered = SubscriptionOptions.DELIVERY.get(options) == SubscriptionOptions.Sharing.KEY_ORDERED;
        ackTimeout = SubscriptionOptions.ACK_TIMEOUT.get(options).toMillis();
        retryDelay = SubscriptionOptions.RETRY_DELAY.get(options).toMillis();
        maxUnacknowledged = SubscriptionOptions.MAX_UNACKED.get(options);
        maxAttempts = SubscriptionOptions.DEAD_LETTER_TABLE.find(options).isPresent()
                ? SubscriptionOptions.MAX_ATTEMPTS.get(options)
                : Long.MAX_VALUE;
        Iterables.partition(acknowledged, RANGES_PER_STEP).forEach(ranges -> acknowledge("", ranges));
    }

    private Lane lane(long bucket) {
        return lanes.computeIfAbsent(bucket, first -> new Lane(bucket, maxAttempts, tallies));
    }

    void grow(long bucket, long end) {
        lane(bucket).grow(end);
    }

    /** As far as it is known. */
    long end(long bucket) {
        Lane lane = lanes.get(bucket);
        return lane == null ? 0 : lane.end();
    }

    /** From now on it asks each time which buckets may give records. */
    void keepTo(Supplier<LongPredicate> servableBuckets) {
        servable = servableBuckets;
    }

    /** How far a bucket has been handed out. In key order that counts only once all of it is acknowledged. */
    long reached(long bucket) {
        Lane lane = lanes.get(bucket);
        return lane == null || (ordered && lane.unacknowledged() > 0) ? 0 : lane.next();
    }

    /** The table has forgotten all other buckets. */
    void retain(Set<Long> buckets) {
        lanes.keySet().retainAll(buckets);
    }

    private Stream<Lane> reachable() {
        LongPredicate now = servable.get();
        return lanes.values().stream().filter(lane -> now.test(lane.bucket));
    }

    private static long sum(Collection<Lane> among, ToLongFunction<Lane> count) {
        return among.stream().mapToLong(count).sum();
    }

    /** The consumer asks for more, or has left, so it is done with what it had. */
    void moveOn(String consumer) {
        long holder = Sent.holder(consumer);
        lanes.values().forEach(lane -> lane.moveOn(holder));
    }

    /** Hands out at most the consumer's share, as one of so many that are waiting. */
    List<RecordRange> take(String consumer, long wanted, int sharers, long now) {
        List<Lane> ready =
                reachable().filter(lane -> lane.hasWork(ordered, now)).toList();
        if (ready.isEmpty()) {
            return List.of();
        }
        long fresh = Longs.constrainToRange(maxUnacknowledged - unacknowledged(), 0, sum(ready, Lane::fresh));
        long available = Longs.constrainToRange(
                maxUnacknowledged - sum(lanes.values(), lane -> lane.count(Stage.HELD, now)),
                0,
                fresh + sum(ready, lane -> lane.count(Stage.DUE, now)));
        Handout handout =
                new Handout(consumer, Math.min(wanted, ordered ? available : share(available, sharers)), fresh, now);
        long lanesLeft = ordered ? share(ready.size(), sharers) : Long.MAX_VALUE;
        for (Lane lane : ready) {
            if (lanesLeft > 0 && handout.takeFrom(lane)) {
                lanesLeft--;
                lanes.remove(lane.bucket);
                lanes.put(lane.bucket, lane);
            }
        }
        return handout.ranges;
    }

    private static long share(long total, int sharers) {
        return LongMath.divide(total, sharers, RoundingMode.CEILING);
    }

    /** The answer to one claim, as it is put together. */
    private final class Handout {
        final List<RecordRange> ranges = new ArrayList<>();
        private final String consumer;
        private final long now;
        private long room;
        private long roomForFresh;

        Handout(String consumer, long room, long roomForFresh, long now) {
            this.consumer = consumer;
            this.room = room;
            this.roomForFresh = roomForFresh;
            this.now = now;
        }

        /** Returns whether the lane gave anything. */
        boolean takeFrom(Lane lane) {
            int before = ranges.size();
            for (Piece<Sent> piece : room > 0 ? lane.pieces(Stage.DUE, now) : List.<Piece<Sent>>of()) {
                // A record's last chance is not spoiled by a neighbour on which the consumer crashes.
                boolean alone = piece.value().attempts() == maxAttempts - 1;
                if (alone) {
                    room = ranges.isEmpty() ? 1 : 0;
                }
                add(lane, piece.from(), piece.size(), piece.value().attempts() + 1);
                if (room == 0) {
                    break;
                }
            }
            roomForFresh -= add(lane, lane.next(), Math.min(lane.fresh(), roomForFresh), 1);
            lane.handOut(
                    Lists.transform(ranges.subList(before, ranges.size()), RecordRange::getRange),
                    Sent.holder(consumer),
                    now + ackTimeout);
            return ranges.size() > before;
        }

        @CanIgnoreReturnValue
        private long add(Lane lane, long from, long most, int attempt) {
            long size = Math.min(most, room);
            if (size > 0) {
                ranges.add(range(lane, from, from + size, attempt));
                room = ranges.size() < MAX_RANGES_PER_CLAIM ? room - size : 0;
            }
            return size;
        }
    }

    private static RecordRange range(Lane lane, long from, long to, int attempt) {
        return RecordRange.newBuilder()
                .setRange(BucketRange.newBuilder()
                        .setBucket(lane.bucket)
                        .setFrom(from)
                        .setTo(to))
                .setAttempt(attempt)
                .build();
    }

    private static Map<Long, Collection<BucketRange>> byBucket(List<BucketRange> ranges) {
        return Multimaps.index(ranges, BucketRange::getBucket).asMap();
    }

    /** Returns how many were not acknowledged before. */
    @CanIgnoreReturnValue
    long acknowledge(String consumer, List<BucketRange> ranges) {
        long holder = Sent.holder(consumer);
        return byBucket(ranges).entrySet().stream()
                .mapToLong(own -> lane(own.getKey()).acknowledge(own.getValue(), holder))
                .sum();
    }

    /** In key order, the consumer's later records of those buckets come again too, and have not failed. */
    void reject(String consumer, List<BucketRange> ranges, long now) {
        release(
                consumer,
                ranges,
                sent -> new Sent(Sent.NOBODY, sent.attempts() < maxAttempts ? now + retryDelay : 0, sent.attempts()));
        if (ordered) {
            giveBack(
                    consumer,
                    Lists.transform(
                            ranges,
                            range -> range.toBuilder().setTo(Long.MAX_VALUE).build()));
        }
    }

    /** As if they had never been delivered. */
    void giveBack(String consumer, List<BucketRange> ranges) {
        release(consumer, ranges, sent -> new Sent(Sent.NOBODY, 0, sent.attempts() - 1));
    }

    /** The attempts count, or a consumer that closes on a failure would meet the same record for ever. */
    void leave(String consumer) {
        moveOn(consumer);
        release(
                consumer,
                lanes.values().stream()
                        .map(lane -> range(lane, 0, Long.MAX_VALUE, 0).getRange())
                        .toList(),
                sent -> new Sent(Sent.NOBODY, 0, sent.attempts()));
    }

    private void release(String consumer, List<BucketRange> ranges, UnaryOperator<Sent> change) {
        long holder = Sent.holder(consumer);
        byBucket(ranges).forEach((bucket, own) -> lane(bucket).release(own, holder, change));
    }

    /** Some of the records that have had their last attempt. */
    List<RecordRange> exhausted(long now) {
        if (maxAttempts == Long.MAX_VALUE) {
            return List.of();
        }
        return reachable()
                .flatMap(lane -> Streams.stream(lane.pieces(Stage.EXHAUSTED, now))
                        .map(piece -> range(
                                lane, piece.from(), piece.to(), piece.value().attempts())))
                .limit(MAX_RANGES_PER_CLAIM)
                .toList();
    }

    /** Tells by its name whether a consumer has records. */
    Predicate<String> holders(long now) {
        Set<Long> holders = lanes.values().stream()
                .flatMap(lane -> Streams.stream(lane.pieces(Stage.HELD, now)))
                .map(piece -> piece.value().holder())
                .collect(toSet());
        return consumer -> holders.contains(Sent.holder(consumer));
    }

    long unacknowledged() {
        return sum(lanes.values(), Lane::unacknowledged);
    }

    long backlog() {
        return unacknowledged() + sum(lanes.values(), Lane::fresh);
    }
}
