package io.firth.server.subscription;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Range;
import com.google.common.collect.RangeMap;
import com.google.common.collect.TreeRangeMap;
import com.google.common.math.LongMath;
import com.google.common.primitives.Longs;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.proto.BucketRange;
import io.firth.proto.RecordRange;
import io.firth.spec.SubscriptionOptions;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Decides which offsets of a subscription go to which consumer. It touches no clock, thread or socket. */
final class DeliveryLedger {
    /** Each costs the consumer a fetch. */
    private static final int MAX_RANGES_PER_CLAIM = 256;

    private static final String NOBODY = "";

    /** Nobody else gets the records before {@code until}. */
    private record Sent(String consumer, long until, int attempts) {}

    private record Piece(long from, long to, Sent sent) {
        long size() {
            return to - from;
        }
    }

    /** One bucket. Every offset before {@code next} is acknowledged, unless it is in {@code unacknowledged}. */
    private static final class Lane {
        final long bucket;
        final RangeMap<Long, Sent> unacknowledged = TreeRangeMap.create();
        long next;
        long end;

        /** In key order: a consumer that may still be working on records which an earlier holder has acknowledged after all. */
        @Nullable
        Sent overtaken;

        Lane(long bucket) {
            this.bucket = bucket;
        }

        List<Piece> pieces(Range<Long> within) {
            return unacknowledged.subRangeMap(within).asMapOfRanges().entrySet().stream()
                    .map(entry -> new Piece(
                            entry.getKey().lowerEndpoint(), entry.getKey().upperEndpoint(), entry.getValue()))
                    .toList();
        }

        List<Piece> pieces() {
            return pieces(Range.all());
        }

        long fresh() {
            return Math.max(0, end - next);
        }

        void put(long from, long to, Sent sent) {
            unacknowledged.putCoalescing(Range.closedOpen(from, to), sent);
        }
    }

    private final boolean ordered;
    private final long ackTimeout;
    private final long retryDelay;
    private final long maxUnacknowledged;
    private final long maxAttempts;

    /** Those that were served last are at the end. */
    private final Map<Long, Lane> lanes = new LinkedHashMap<>();

    /** The gaps between the acknowledged ranges were delivered by an earlier leader, and are due at once. */
    DeliveryLedger(Map<String, String> options, List<BucketRange> acknowledged) {
        ordered = SubscriptionOptions.DELIVERY.get(options) == SubscriptionOptions.Sharing.KEY_ORDERED;
        ackTimeout = SubscriptionOptions.ACK_TIMEOUT.get(options).toMillis();
        retryDelay = SubscriptionOptions.RETRY_DELAY.get(options).toMillis();
        maxUnacknowledged = SubscriptionOptions.MAX_UNACKED.get(options);
        maxAttempts = SubscriptionOptions.DEAD_LETTER_TABLE.find(options).isPresent()
                ? SubscriptionOptions.MAX_ATTEMPTS.get(options)
                : Long.MAX_VALUE;
        acknowledged.forEach(range -> acknowledge(NOBODY, range));
    }

    private Lane lane(long bucket) {
        return lanes.computeIfAbsent(bucket, Lane::new);
    }

    void grow(long bucket, long end) {
        lane(bucket).end = Math.max(end(bucket), end);
    }

    /** As far as it is known. */
    long end(long bucket) {
        Lane lane = lanes.get(bucket);
        return lane == null ? 0 : lane.end;
    }

    private boolean isDue(Piece piece, long now) {
        return piece.sent().until() <= now && piece.sent().attempts() < maxAttempts;
    }

    private static boolean isHeld(Piece piece, long now) {
        return piece.sent().until() > now && !piece.sent().consumer().equals(NOBODY);
    }

    private static long count(Collection<Lane> among, java.util.function.Predicate<Piece> test) {
        return among.stream()
                .flatMap(lane -> lane.pieces().stream())
                .filter(test)
                .mapToLong(Piece::size)
                .sum();
    }

    /** In key order, a bucket gives nothing while any of its records is out, or waits for a retry or for the dead-letter table. */
    private boolean hasWork(Lane lane, long now) {
        List<Piece> pieces = lane.pieces();
        boolean blocked = lane.overtaken != null && lane.overtaken.until() > now;
        if (ordered && (blocked || !pieces.stream().allMatch(piece -> isDue(piece, now)))) {
            return false;
        }
        return lane.fresh() > 0 || pieces.stream().anyMatch(piece -> isDue(piece, now));
    }

    /** The consumer asks for more, or has left, so it is done with what it had. */
    void moveOn(String consumer) {
        lanes.values().stream()
                .filter(lane ->
                        lane.overtaken != null && lane.overtaken.consumer().equals(consumer))
                .forEach(lane -> lane.overtaken = null);
    }

    /** Hands out at most the consumer's share, as one of so many that are waiting. */
    List<RecordRange> take(String consumer, long wanted, int sharers, long now) {
        List<Lane> ready =
                lanes.values().stream().filter(lane -> hasWork(lane, now)).toList();
        if (ready.isEmpty()) {
            return List.of();
        }
        long fresh = Longs.constrainToRange(
                maxUnacknowledged - unacknowledged(),
                0,
                ready.stream().mapToLong(Lane::fresh).sum());
        long available = Longs.constrainToRange(
                maxUnacknowledged - count(lanes.values(), piece -> isHeld(piece, now)),
                0,
                fresh + count(ready, piece -> isDue(piece, now)));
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
            for (Piece piece : room > 0 ? lane.pieces() : List.<Piece>of()) {
                if (!isDue(piece, now)) {
                    continue;
                }
                // A record's last chance is not spoiled by a neighbour on which the consumer crashes.
                boolean alone = piece.sent().attempts() == maxAttempts - 1;
                if (alone) {
                    room = ranges.isEmpty() ? 1 : 0;
                }
                add(lane, piece.from(), piece.size(), piece.sent().attempts() + 1);
                if (room == 0) {
                    break;
                }
            }
            long taken = add(lane, lane.next, Math.min(lane.fresh(), roomForFresh), 1);
            lane.next += taken;
            roomForFresh -= taken;
            return ranges.size() > before;
        }

        @CanIgnoreReturnValue
        private long add(Lane lane, long from, long most, int attempt) {
            long size = Math.min(most, room);
            if (size > 0) {
                lane.put(from, from + size, new Sent(consumer, now + ackTimeout, attempt));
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

    private static Range<Long> offsets(BucketRange range) {
        return Range.closedOpen(range.getFrom(), range.getTo());
    }

    /** Returns how many were not acknowledged before. */
    @CanIgnoreReturnValue
    long acknowledge(String consumer, BucketRange range) {
        Lane lane = lane(range.getBucket());
        if (range.getTo() > lane.next) {
            lane.put(lane.next, range.getTo(), new Sent(NOBODY, 0, 0));
            lane.next = range.getTo();
        }
        long count = 0;
        for (Piece piece : lane.pieces(offsets(range))) {
            count += piece.size();
            if (!piece.sent().consumer().equals(NOBODY)
                    && !piece.sent().consumer().equals(consumer)) {
                lane.overtaken = piece.sent();
            }
        }
        lane.unacknowledged.remove(offsets(range));
        return count;
    }

    /** In key order, the consumer's later records of those buckets come again too, and have not failed. */
    void reject(String consumer, List<BucketRange> ranges, long now) {
        for (BucketRange range : ranges) {
            release(
                    consumer,
                    lane(range.getBucket()),
                    offsets(range),
                    sent -> new Sent(NOBODY, sent.attempts() < maxAttempts ? now + retryDelay : 0, sent.attempts()));
        }
        if (ordered) {
            ranges.forEach(range ->
                    giveBack(consumer, range.toBuilder().setTo(Long.MAX_VALUE).build()));
        }
    }

    /** As if they had never been delivered. */
    void giveBack(String consumer, BucketRange range) {
        release(consumer, lane(range.getBucket()), offsets(range), sent -> new Sent(NOBODY, 0, sent.attempts() - 1));
    }

    /** The attempts count, or a consumer that closes on a failure would meet the same record for ever. */
    void leave(String consumer) {
        moveOn(consumer);
        lanes.values()
                .forEach(lane -> release(consumer, lane, Range.all(), sent -> new Sent(NOBODY, 0, sent.attempts())));
    }

    private static void release(String consumer, Lane lane, Range<Long> within, UnaryOperator<Sent> change) {
        for (Piece piece : lane.pieces(within)) {
            if (piece.sent().consumer().equals(consumer)) {
                lane.put(piece.from(), piece.to(), change.apply(piece.sent()));
            }
        }
    }

    /** Some of the records that have had their last attempt. */
    List<RecordRange> exhausted(long now) {
        if (maxAttempts == Long.MAX_VALUE) {
            return List.of();
        }
        return lanes.values().stream()
                .flatMap(lane -> lane.pieces().stream()
                        .filter(piece -> piece.sent().until() <= now && !isDue(piece, now))
                        .map(piece -> range(
                                lane, piece.from(), piece.to(), piece.sent().attempts())))
                .limit(MAX_RANGES_PER_CLAIM)
                .toList();
    }

    Set<String> holders(long now) {
        return lanes.values().stream()
                .flatMap(lane -> lane.pieces().stream())
                .filter(piece -> isHeld(piece, now))
                .map(piece -> piece.sent().consumer())
                .collect(toSet());
    }

    long unacknowledged() {
        return count(lanes.values(), piece -> true);
    }

    long backlog() {
        return unacknowledged() + lanes.values().stream().mapToLong(Lane::fresh).sum();
    }
}
