package io.firth.lake.follow;

import com.google.common.collect.Iterables;
import io.firth.batch.RowBatch;
import io.firth.client.read.LoggedBatch;
import io.firth.client.read.RangeReader;
import io.firth.proto.BucketRange;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Reads the log up to a cut, bucket by bucket, and knows how far it has come. Not thread-safe. */
final class CutRanges {
    /** Each has one fetch under way, so that small ranges do not cost a round trip apiece. */
    private static final int OPEN_RANGES = 8;

    private final Map<Long, Long> offsets;
    private final Deque<BucketRange> left = new ArrayDeque<>();
    /** Of the first ranges that are left. */
    private final Deque<RangeReader> readers = new ArrayDeque<>();

    private final Function<BucketRange, RangeReader> opener;

    CutRanges(Map<Long, Long> offsets, Function<BucketRange, RangeReader> opener) {
        this.offsets = new TreeMap<>(offsets);
        this.opener = opener;
    }

    /** By bucket id: the first record that has not been returned. */
    Map<Long, Long> offsets() {
        return offsets;
    }

    /** To the same place, when the table's buckets have changed. */
    void moveTo(Map<Long, Long> same) {
        offsets.clear();
        offsets.putAll(same);
    }

    Collection<BucketRange> left() {
        return left;
    }

    void add(List<BucketRange> ranges) {
        left.addAll(ranges);
    }

    /** Null if the servers skipped the rest of a range. */
    @Nullable
    RowBatch next() {
        while (readers.size() < Math.min(OPEN_RANGES, left.size())) {
            readers.add(opener.apply(Iterables.get(left, readers.size())));
        }
        LoggedBatch batch = readers.getFirst().next();
        BucketRange range = left.removeFirst();
        long reached = batch == null
                ? range.getTo()
                : batch.baseOffset() + batch.rows().rows();
        offsets.put(range.getBucket(), reached);
        if (reached < range.getTo()) {
            left.addFirst(range.toBuilder().setFrom(reached).build());
        } else {
            readers.removeFirst();
        }
        return batch == null ? null : batch.rows();
    }
}
