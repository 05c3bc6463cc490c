package io.firth.server.subscription;

import com.google.common.collect.Iterables;
import io.firth.proto.BucketRange;
import io.firth.server.subscription.PackedBlock.Codec;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Gives ranges of offsets a value each, in a few bytes for a range however long it is. A range map would take a hundred bytes for each,
 * and a bitmap grows with the length. Neighbours with equal values are one piece. Not thread-safe.
 */
final class PackedRanges<V> {
    /** A change packs a block anew. Each but the last has at least half as many pieces. */
    private static final int BLOCK_PIECES = 128;

    /** What becomes of some offsets. Null stands for no value. */
    interface Change<V> {
        @Nullable
        V apply(@Nullable V old, long count);
    }

    private final Codec<V> codec;

    /** By their first offset. */
    private final NavigableMap<Long, PackedBlock<V>> blocks = new TreeMap<>();

    private long pieceCount;
    private long offsetCount;

    PackedRanges(Codec<V> codec) {
        this.codec = codec;
    }

    /** It shares the blocks, which never change. */
    PackedRanges<V> copy() {
        PackedRanges<V> copy = new PackedRanges<>(codec);
        blocks.values().forEach(copy::add);
        return copy;
    }

    long pieceCount() {
        return pieceCount;
    }

    long offsetCount() {
        return offsetCount;
    }

    /** In order. Where one ends depends on the history of changes, so no decision may. */
    Collection<PackedBlock<V>> blocks() {
        return Collections.unmodifiableCollection(blocks.values());
    }

    /** In order, unpacked as they are reached. */
    Iterable<Piece<V>> pieces() {
        return Iterables.concat(Iterables.transform(blocks.values(), PackedBlock::unpack));
    }

    void change(long from, long to, Change<V> change) {
        change(List.of(BucketRange.newBuilder().setFrom(from).setTo(to).build()), change);
    }

    /** The ranges may come in any order. An offset that several have is changed once. */
    void change(Collection<BucketRange> ranges, Change<V> change) {
        Rewrite rewrite = null;
        long done = 0;
        for (BucketRange range : ranges.stream()
                .sorted(Comparator.comparingLong(BucketRange::getFrom))
                .toList()) {
            long from = Math.max(done, range.getFrom());
            if (from < range.getTo()) {
                if (rewrite != null && !rewrite.reaches(from)) {
                    rewrite.finish();
                    rewrite = null;
                }
                rewrite = rewrite == null ? new Rewrite(from) : rewrite;
                rewrite.change(from, range.getTo(), change);
                done = range.getTo();
            }
        }
        if (rewrite != null) {
            rewrite.finish();
        }
    }

    private void add(PackedBlock<V> block) {
        blocks.put(block.from(), block);
        pieceCount += block.pieceCount();
        offsetCount += block.offsetCount();
    }

    /** One pass over some consecutive blocks, which it takes out of the map one by one. */
    private final class Rewrite {
        private final Deque<Piece<V>> input = new ArrayDeque<>();
        private final List<Piece<V>> output = new ArrayList<>();
        private final List<PackedBlock<V>> packed = new ArrayList<>();

        /** The blocks that begin after this offset are still to come. */
        private long taken;

        /** It begins with the piece that ends at {@code from}, which the next may be joined to. */
        Rewrite(long from) {
            Long before = blocks.lowerKey(from);
            taken = before == null ? -1 : before - 1;
        }

        /** Whether no block would have to be unpacked just to be passed. */
        boolean reaches(long offset) {
            Long before = blocks.lowerKey(offset);
            return before == null || before <= taken;
        }

        private boolean takeBlock(long startingBy) {
            Map.Entry<Long, PackedBlock<V>> next = blocks.higherEntry(taken);
            if (next == null || next.getKey() > startingBy) {
                return false;
            }
            taken = next.getKey();
            blocks.remove(taken);
            pieceCount -= next.getValue().pieceCount();
            offsetCount -= next.getValue().offsetCount();
            input.addAll(next.getValue().unpack());
            return true;
        }

        void change(long from, long to, Change<V> change) {
            long reached = from;
            while ((!input.isEmpty() || takeBlock(to)) && input.element().from() < to) {
                Piece<V> old = input.remove();
                emit(old.from(), Math.min(old.to(), from), old.value());
                if (old.to() > from) {
                    long start = Math.max(old.from(), from);
                    emitChanged(reached, start, null, change);
                    reached = Math.min(old.to(), to);
                    emitChanged(start, reached, old.value(), change);
                }
                if (old.to() > to) {
                    input.push(new Piece<>(to, old.to(), old.value()));
                }
            }
            emitChanged(reached, to, null, change);
        }

        private void emitChanged(long from, long to, @Nullable V old, Change<V> change) {
            if (from < to) {
                emit(from, to, change.apply(old, to - from));
            }
        }

        private void emit(long from, long to, @Nullable V value) {
            if (from >= to || value == null) {
                return;
            }
            Piece<V> last = output.isEmpty() ? null : output.get(output.size() - 1);
            if (last != null && last.to() == from && last.value().equals(value)) {
                output.set(output.size() - 1, new Piece<>(last.from(), to, value));
                return;
            }
            output.add(new Piece<>(from, to, value));
            if (output.size() == 2 * BLOCK_PIECES) {
                pack(BLOCK_PIECES);
            }
        }

        private void pack(int count) {
            List<Piece<V>> first = output.subList(0, count);
            packed.add(new PackedBlock<>(first, codec));
            first.clear();
        }

        void finish() {
            do {
                input.forEach(piece -> emit(piece.from(), piece.to(), piece.value()));
                input.clear();
            } while (output.size() < BLOCK_PIECES / 2 && takeBlock(Long.MAX_VALUE));
            if (output.size() > BLOCK_PIECES) {
                pack(output.size() / 2);
            }
            if (!output.isEmpty()) {
                pack(output.size());
            }
            packed.forEach(PackedRanges.this::add);
        }
    }
}
