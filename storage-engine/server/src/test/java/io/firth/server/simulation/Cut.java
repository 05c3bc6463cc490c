package io.firth.server.simulation;

import io.firth.proto.BucketOffsets;
import io.firth.proto.TableView;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;

/** Where each bucket of a table ends for a reader. {@code offsets} are by bucket id. */
record Cut(Table table, TableView view, SortedMap<Long, BucketOffsets> offsets) {
    static Cut of(Table table, TableView view, List<BucketOffsets> buckets) {
        SortedMap<Long, BucketOffsets> offsets = new TreeMap<>();
        buckets.forEach(bucket -> offsets.put(bucket.getBucket(), bucket));
        return new Cut(table, view, offsets);
    }

    /** A bucket that it does not have is empty. */
    BucketOffsets of(ModelBucket bucket) {
        return offsets.getOrDefault(bucket.id(), BucketOffsets.getDefaultInstance());
    }

    SortedMap<Long, Long> ends() {
        SortedMap<Long, Long> ends = new TreeMap<>();
        offsets.forEach((id, bucket) -> ends.put(id, bucket.getEnd()));
        return ends;
    }
}
