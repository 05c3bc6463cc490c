package io.firth.lake.plan;

import com.google.common.collect.HashMultimap;
import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import com.google.common.collect.SetMultimap;
import com.google.protobuf.ByteString;
import io.firth.client.read.Cut;
import io.firth.client.read.Lease;
import io.firth.filter.Filters;
import io.firth.lake.format.LakeSnapshot;
import io.firth.proto.Filter;
import io.firth.proto.LakeFile;
import io.firth.proto.LeaseMeta;
import io.firth.proto.SplitMeta;
import io.firth.spec.Bucket;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A lake snapshot, a cut after it, and the splits that read them, all held by a lease. */
public record FrozenPlan(Lease lease, Cut cut, Optional<LakeSnapshot> snapshot, List<SplitMeta> splits) {
    /** What a lease must hold for these splits to stay readable. */
    public static LeaseMeta.Builder needs(List<SplitMeta> splits, Optional<Long> snapshotId) {
        LeaseMeta.Builder held = LeaseMeta.newBuilder();
        for (SplitMeta split : splits) {
            Iterables.concat(split.getTailsList(), split.getDeletesList())
                    .forEach(tail -> held.putPins(
                            tail.getBucket(),
                            Math.min(tail.getFrom(), held.getPinsOrDefault(tail.getBucket(), Long.MAX_VALUE))));
            if (split.hasKeys()) {
                held.putPins(split.getKeys().getBucket(), split.getKeys().getOffset());
            }
            if (split.getFilesCount() > 0) {
                held.setSnapshotId(snapshotId.orElseThrow());
            }
        }
        return held;
    }

    public LeaseMeta.Builder needs() {
        return needs(splits, snapshot.map(LakeSnapshot::id));
    }

    /** The splits, less what a further filter rules out. Rows that do not match it may remain. */
    public List<SplitMeta> narrow(Filter also) {
        Filter filter =
                Filters.and(splits.isEmpty() ? Filters.ALL : splits.get(0).getFilter(), also);
        Pruning pruning = new Pruning(cut.table(), filter);
        List<Bucket> left = pruning.buckets(cut.buckets().stream()
                .map(entry -> entry.bucket().partition())
                .distinct()
                .toList());
        Map<Long, Bucket> byId = Maps.uniqueIndex(left, Bucket::id);
        SetMultimap<ByteString, Integer> byPartition = HashMultimap.create();
        left.forEach(bucket -> byPartition.put(bucket.partition().getKey(), bucket.index()));
        List<SplitMeta> narrowed = new ArrayList<>();
        for (SplitMeta split : splits) {
            SplitMeta.Builder kept = split.toBuilder().setFilter(filter);
            Bucket bucket = byId.get(
                    split.hasKeys()
                            ? split.getKeys().getBucket()
                            : split.getTailsCount() > 0 ? split.getTails(0).getBucket() : -1);
            if (split.getFilesCount() > 0) {
                LakeFile file = split.getFiles(0);
                if (file.hasBucket()
                        ? byPartition.containsEntry(file.getPartitionKey(), Bucket.indexOf(file.getBucket()))
                        : byPartition.containsKey(file.getPartitionKey())) {
                    narrowed.add(kept.build());
                }
            } else if (bucket != null) {
                narrowed.add((split.hasKeys() ? kept.setKeys(pruning.narrow(split.getKeys(), bucket)) : kept).build());
            }
        }
        return narrowed;
    }
}
