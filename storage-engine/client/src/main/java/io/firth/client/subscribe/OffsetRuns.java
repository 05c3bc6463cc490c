package io.firth.client.subscribe;

import com.google.common.collect.Iterables;
import io.firth.proto.BucketRange;
import java.util.ArrayList;
import java.util.List;

/** Collects offsets as ranges, joining each to the one before it where it can. Not thread-safe. */
public final class OffsetRuns {
    private final List<BucketRange.Builder> runs = new ArrayList<>();

    public void add(long bucket, long offset) {
        add(bucket, offset, offset + 1);
    }

    void addAll(List<BucketRange> ranges) {
        ranges.forEach(range -> add(range.getBucket(), range.getFrom(), range.getTo()));
    }

    void add(long bucket, long from, long to) {
        BucketRange.Builder last = Iterables.getLast(runs, null);
        if (last != null && last.getBucket() == bucket && last.getTo() == from) {
            last.setTo(to);
        } else {
            runs.add(BucketRange.newBuilder().setBucket(bucket).setFrom(from).setTo(to));
        }
    }

    int size() {
        return runs.size();
    }

    public List<BucketRange> drain() {
        List<BucketRange> all = runs.stream().map(BucketRange.Builder::build).toList();
        runs.clear();
        return all;
    }
}
