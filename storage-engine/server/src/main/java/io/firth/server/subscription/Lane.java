package io.firth.server.subscription;

import com.google.common.collect.FluentIterable;
import io.firth.proto.BucketRange;
import java.util.Collection;
import java.util.EnumMap;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** One bucket of a subscription. Every offset before {@code next} is acknowledged, unless it is in {@code unacknowledged}. */
final class Lane {
    /** Where an unacknowledged record is at some time. */
    enum Stage {
        HELD,
        /** It waits for its retry. */
        DELAYED,
        DUE,
        /** It has had its last attempt. */
        EXHAUSTED
    }

    /** How many records of a block are at each stage, at the times in [from, until). It spares each claim a look at every record. */
    record Tally(Map<Stage, Long> counts, long from, long until) {}

    final long bucket;
    private final long maxAttempts;
    private final Map<PackedBlock<Sent>, Tally> tallies;
    private final PackedRanges<Sent> unacknowledged = new PackedRanges<>(Sent.CODEC);
    private long next;
    private long end;

    /** In key order: a consumer that may still be working on records which an earlier holder has acknowledged after all. */
    private @Nullable Sent overtaken;

    /** {@code tallies} is a cache, which lanes may share. */
    Lane(long bucket, long maxAttempts, Map<PackedBlock<Sent>, Tally> tallies) {
        this.bucket = bucket;
        this.maxAttempts = maxAttempts;
        this.tallies = tallies;
    }

    void grow(long to) {
        end = Math.max(end, to);
    }

    long end() {
        return end;
    }

    long next() {
        return next;
    }

    /** How many records were never handed out. */
    long fresh() {
        return Math.max(0, end - next);
    }

    long unacknowledged() {
        return unacknowledged.offsetCount();
    }

    private Stage stage(Sent sent, long now) {
        if (sent.until() > now) {
            return sent.isHeld(now) ? Stage.HELD : Stage.DELAYED;
        }
        return sent.attempts() < maxAttempts ? Stage.DUE : Stage.EXHAUSTED;
    }

    long count(Stage stage, long now) {
        long count = 0;
        for (PackedBlock<Sent> block : unacknowledged.blocks()) {
            count += count(block, stage, now);
        }
        return count;
    }

    private long count(PackedBlock<Sent> block, Stage stage, long now) {
        Tally tally = tallies.get(block);
        if (tally == null || now < tally.from() || now >= tally.until()) {
            tally = tally(block, now);
            tallies.put(block, tally);
        }
        return tally.counts().getOrDefault(stage, 0L);
    }

    private Tally tally(PackedBlock<Sent> block, long now) {
        Map<Stage, Long> counts = new EnumMap<>(Stage.class);
        long from = Long.MIN_VALUE;
        long until = Long.MAX_VALUE;
        for (Piece<Sent> piece : block.unpack()) {
            counts.merge(stage(piece.value(), now), piece.size(), Long::sum);
            if (piece.value().until() > now) {
                until = Math.min(until, piece.value().until());
            } else {
                from = Math.max(from, piece.value().until());
            }
        }
        return new Tally(counts, from, until);
    }

    /** In order. The lane must not change while they are gone through. */
    Iterable<Piece<Sent>> pieces(Stage stage, long now) {
        return FluentIterable.from(unacknowledged.blocks())
                .filter(block -> count(block, stage, now) > 0)
                .transformAndConcat(PackedBlock::unpack)
                .filter(piece -> stage(piece.value(), now) == stage);
    }

    /** In key order, a bucket gives nothing while any of its records is out, or waits for a retry or for the dead-letter table. */
    boolean hasWork(boolean ordered, long now) {
        long due = count(Stage.DUE, now);
        if (ordered && (due < unacknowledged() || (overtaken != null && overtaken.until() > now))) {
            return false;
        }
        return due + fresh() > 0;
    }

    /** The consumer is done with what it had. */
    void moveOn(long holder) {
        overtaken = overtaken != null && overtaken.holder() == holder ? null : overtaken;
    }

    /** Each range is either due, or starts at {@link #next}. */
    void handOut(Collection<BucketRange> ranges, long holder, long until) {
        unacknowledged.change(ranges, (old, count) -> new Sent(holder, until, old == null ? 1 : old.attempts() + 1));
        ranges.forEach(range -> next = Math.max(next, range.getTo()));
    }

    /** Returns how many were not acknowledged before. */
    long acknowledge(Collection<BucketRange> ranges, long holder) {
        long last = ranges.stream().mapToLong(BucketRange::getTo).reduce(next, Math::max);
        unacknowledged.change(next, last, (old, count) -> Sent.NEVER);
        next = last;
        long before = unacknowledged();
        unacknowledged.change(ranges, (old, count) -> {
            overtaken = old != null && old.holder() != Sent.NOBODY && old.holder() != holder ? old : overtaken;
            return null;
        });
        return before - unacknowledged();
    }

    /** Changes those of the records that a consumer has. */
    void release(Collection<BucketRange> ranges, long holder, UnaryOperator<Sent> change) {
        unacknowledged.change(ranges, (old, count) -> old != null && old.holder() == holder ? change.apply(old) : old);
    }
}
