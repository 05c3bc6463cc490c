package io.firth.node.backup;

import com.google.common.collect.Lists;
import io.firth.client.rpc.Cluster;
import io.firth.proto.BucketBackup;
import io.firth.proto.Change;
import io.firth.proto.CreateTable;
import io.firth.proto.PartitionBackup;
import io.firth.proto.PartitionMeta;
import io.firth.proto.RestoreStep;
import io.firth.proto.RestoredPartitions;
import io.firth.proto.TableBackup;
import io.firth.proto.TableMeta;
import io.firth.spec.Bucket;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.LongFunction;

/** A table of a backup, and the nameless table that it is restored into, which has ids of its own. */
final class StagedTable {
    private static final int PARTITIONS_AT_ONCE = 500;

    /** A new bucket, and what goes into it. */
    record Place(Bucket bucket, PartitionBackup partition) {
        BucketBackup saved() {
            return partition.getBuckets(bucket.index());
        }
    }

    private final TableBackup saved;
    private final TableSpec table;
    private final List<Place> buckets = new ArrayList<>();

    /** Of partitions and buckets, by their ids in the backup. */
    private final Map<Long, Long> newIds = new HashMap<>();

    /**
     * {@code sources} gives a view's sources, by their ids in the backup. Without {@code lakes}, a lake goes to the
     * warehouse.
     */
    StagedTable(Cluster cluster, TableBackup saved, LongFunction<TableSpec> sources, Optional<String> lakes) {
        this.saved = saved;
        TableMeta.Builder meta = definition(saved.getTable()).toBuilder()
                .setUid(UUID.randomUUID().toString())
                .setRestored(true);
        lakes.filter(folder -> !meta.getLakeLocation().isEmpty())
                .ifPresent(folder -> meta.putOptions(TableOptions.LAKE_LOCATION.name(), folder + "/" + meta.getUid()));
        if (meta.hasView()) {
            meta.getViewBuilder().getSourcesBuilderList().forEach(source -> {
                TableSpec restored = sources.apply(source.getTableId());
                source.setTableId(restored.id()).setUid(restored.meta().getUid());
            });
        }
        table = cluster.spec(cluster.changeOnce(Change.newBuilder()
                        .setCreateTable(CreateTable.newBuilder().setTable(meta).setStaged(true)))
                .getTable());
    }

    /** Without the place of its lake, which is the original's. */
    private static TableMeta definition(TableMeta saved) {
        return saved.toBuilder()
                .clearAdoption()
                .removeOptions(TableOptions.LAKE_LOCATION.name())
                .removeOptions(TableOptions.ICEBERG_IDENTIFIER.name())
                .build();
    }

    /** {@code dropped} are the ids of those that were dropped at the backup's moment. */
    void makePartitions(Cluster cluster, Set<Long> dropped) {
        for (List<PartitionBackup> some : Lists.partition(saved.getPartitionsList(), PARTITIONS_AT_ONCE)) {
            RestoredPartitions.Builder wanted = RestoredPartitions.newBuilder().setTableId(table.id());
            some.forEach(one -> wanted.addPartitions(one.getPartition().toBuilder()
                    .setState(
                            dropped.contains(one.getPartition().getId())
                                    ? PartitionMeta.State.DROPPED
                                    : PartitionMeta.State.LIVE)));
            List<PartitionMeta> made = cluster.changeOnce(Change.newBuilder()
                            .setRestore(RestoreStep.newBuilder().setPartitions(wanted)))
                    .getPartitionsList();
            for (int i = 0; i < some.size(); i++) {
                add(some.get(i), made.get(i));
            }
        }
    }

    static void step(Cluster cluster, RestoreStep.Builder step) {
        cluster.changeOnce(Change.newBuilder().setRestore(step));
    }

    private void add(PartitionBackup partition, PartitionMeta made) {
        PartitionMeta original = partition.getPartition();

        newIds.put(original.getId(), made.getId());
        for (Bucket bucket : Bucket.of(made)) {
            buckets.add(new Place(bucket, partition));
            newIds.put(new Bucket(original, bucket.index()).id(), bucket.id());
        }
    }

    TableBackup saved() {
        return saved;
    }

    TableSpec table() {
        return table;
    }

    List<Place> buckets() {
        return buckets;
    }

    /** Of a partition or a bucket. Empty for one that the backup does not have. */
    Optional<Long> newId(long original) {
        return Optional.ofNullable(newIds.get(original));
    }

    /** The same values, by the ids that their buckets have now. */
    Map<Long, Long> byNewBucket(Map<Long, Long> byOriginalBucket) {
        Map<Long, Long> moved = new TreeMap<>();
        byOriginalBucket.forEach((bucket, value) -> newId(bucket).ifPresent(id -> moved.put(id, value)));
        return moved;
    }

    /** As {@link #byNewBucket}, but within each bucket's log: a consumer may have been a moment ahead of the backup. */
    Map<Long, Long> positions(Map<Long, Long> byOriginalBucket) {
        Map<Long, Long> moved = byNewBucket(byOriginalBucket);
        buckets.forEach(place -> moved.computeIfPresent(
                place.bucket().id(),
                (id, offset) -> Math.min(offset, place.saved().getOffsets().getEnd())));
        return moved;
    }
}
