package io.firth.server.coordinator.placement;

import com.google.common.collect.MultimapBuilder;
import com.google.common.collect.SetMultimap;
import com.google.protobuf.ByteString;
import io.firth.proto.PartitionMeta;
import io.firth.proto.StoredTable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;

/** One table's partitions, by id and by their values. */
final class PartitionIndex {
    final NavigableMap<Long, PartitionMeta> byId = new TreeMap<>();

    /**
     * The groups that have had its buckets, or were about to. Each may have a fence of the table's that must be lifted.
     */
    final SortedSet<Integer> hosts = new TreeSet<>();

    private final Map<ByteString, Long> open = new HashMap<>();
    private final SetMultimap<ByteString, Long> closed =
            MultimapBuilder.hashKeys().treeSetValues().build();
    private final SortedSet<Long> pending = new TreeSet<>();
    private int unlisted;

    PartitionIndex(StoredTable stored) {
        hosts.addAll(stored.getHostsList());
        stored.getPartitionsList().forEach(this::put);
    }

    void put(PartitionMeta partition) {
        PartitionMeta old = byId.get(partition.getId());
        remove(partition.getId());
        byId.put(partition.getId(), partition);
        unlisted += isUnlisted(partition) ? 1 : 0;
        if (old == null || !old.getBucketPlacementsList().equals(partition.getBucketPlacementsList())) {
            hosts.addAll(partition.getBucketPlacementsList());
        }
        if (partition.getState() == PartitionMeta.State.PENDING) {
            pending.add(partition.getId());
        }
        if (partition.getState() == PartitionMeta.State.CLOSED) {
            closed.put(partition.getKey(), partition.getId());
        } else if (!TablePartitions.isForgotten(partition) && partition.getPreparedBy() == 0) {
            open.put(partition.getKey(), partition.getId());
        }
    }

    void remove(long id) {
        PartitionMeta old = byId.remove(id);
        if (old != null) {
            unlisted -= isUnlisted(old) ? 1 : 0;
            open.remove(old.getKey(), id);
            closed.remove(old.getKey(), id);
            pending.remove(id);
        }
    }

    /** Whether it does not count toward the limit of partitions. */
    static boolean isUnlisted(PartitionMeta partition) {
        return partition.getState() == PartitionMeta.State.DROPPED
                || TablePartitions.isForgotten(partition)
                || partition.hasClosing()
                || partition.getPreparedBy() != 0;
    }

    int listedCount() {
        return byId.size() - unlisted;
    }

    /** The generation that takes writes. */
    Optional<PartitionMeta> find(ByteString key) {
        return Optional.ofNullable(open.get(key)).map(byId::get);
    }

    /** The oldest first. */
    List<PartitionMeta> closed(ByteString key) {
        return closed.get(key).stream().map(byId::get).toList();
    }

    List<PartitionMeta> pending() {
        return pending.stream().map(byId::get).toList();
    }
}
