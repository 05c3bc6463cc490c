package io.firth.lake.plan;

import com.google.common.collect.Maps;
import com.google.protobuf.ByteString;
import io.firth.client.read.Cut;
import io.firth.client.rpc.Cluster;
import io.firth.key.BucketHasher;
import io.firth.lake.format.LakeFormat;
import io.firth.lake.format.LakeSnapshot;
import io.firth.lake.format.LakeTable;
import io.firth.proto.BucketOffsets;
import io.firth.proto.PartitionMeta;
import io.firth.proto.Seam;
import io.firth.proto.TableView;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;

/**
 * Plans all that is left of a table whose log has lost writes or buckets: its lake's newest snapshot, and the records after that.
 * A log that was put back uses the seam's offsets again for other records, so its groups say where it parts from the seam's history.
 */
record Salvage(Cluster cluster, Pruning pruning, SplitBuilder splits, Supplier<Configuration> hadoop) {
    FrozenPlan plan(long tableId) throws IOException {
        TableSpec table = cluster.spec(cluster.describe(tableId).getTable())
                .at(splits.request().table().schemaId());
        if (table.hasLake()) {
            LakeTable lake = LakeFormat.openLakeOf(table, hadoop.get());
            // Before the cut, which is then not behind it unless writes were lost.
            Optional<LakeSnapshot> newest = lake.current();
            LakeSnapshot.check(table, newest, TableView.getDefaultInstance());
            if (newest.isPresent()) {
                return onLake(cluster.describe(tableId), lake, newest.get());
            }
        }
        TableView view = cluster.describe(tableId);
        return splits.withoutLake(Cut.take(cluster, view, bucketsLeft(view), OptionalLong.empty())
                .where(entry -> !entry.offsets().getEvicted()));
    }

    private List<Bucket> bucketsLeft(TableView view) {
        return pruning.buckets(view.getPartitionsList()).stream()
                .filter(bucket -> !bucket.isLost())
                .toList();
    }

    private FrozenPlan onLake(TableView view, LakeTable lake, LakeSnapshot snapshot) throws IOException {
        Seam seam = snapshot.seam();
        Cut cut = Cut.against(cluster, view, bucketsLeft(view), seam);
        Seam.Builder joint = seam.toBuilder();
        boolean olderThanLog = false;
        for (Cut.Entry entry : cut.buckets()) {
            long shared = Math.min(snapshot.end(entry.id()), entry.offsets().getSharedEnd());
            olderThanLog |= shared < entry.start();
            joint.putEnds(entry.id(), Math.max(shared, entry.start()))
                    .putVisibleStarts(entry.id(), Math.min(shared, seam.getVisibleStartsOrDefault(entry.id(), 0)));
        }
        LakeSnapshot joined = new LakeSnapshot(snapshot.id(), joint.build());
        // The key-value store then has what the lake lacks.
        return cut.table().keyed() && olderThanLog
                ? splits.evictedOnLake(cut, lake, joined)
                : splits.onLake(withEmptyLogs(cut, lake.partitions(snapshot.id())), lake, joined);
    }

    /** Adds the buckets that only the lake has: those that are lost, and those of partitions that the catalog does not know. */
    private Cut withEmptyLogs(Cut cut, Set<ByteString> inLake) {
        List<PartitionMeta> partitions = new ArrayList<>(cut.view().getPartitionsList());
        Set<ByteString> known = partitions.stream().map(PartitionMeta::getKey).collect(Collectors.toSet());
        int buckets = cut.table().bucketCount();
        for (ByteString key : inLake) {
            if (!known.contains(key)) {
                partitions.add(PartitionMeta.newBuilder()
                        .setKey(key)
                        // No real bucket has a negative id.
                        .setFirstBucketId(-(partitions.size() + 2L) * buckets)
                        .setHashFunction(BucketHasher.functionOf(cut.table()))
                        .addAllBucketPlacements(Collections.nCopies(buckets, 0))
                        .build());
            }
        }
        Map<Long, Cut.Entry> withLogs = Maps.uniqueIndex(cut.buckets(), Cut.Entry::id);
        return new Cut(
                cut.table(),
                cut.view(),
                pruning.buckets(partitions).stream()
                        .map(bucket -> withLogs.getOrDefault(
                                bucket.id(), new Cut.Entry(bucket, BucketOffsets.getDefaultInstance(), 0)))
                        .toList());
    }
}
