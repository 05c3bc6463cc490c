package io.firth.client.write;

import com.google.protobuf.ByteString;
import io.firth.client.read.Cut;
import io.firth.client.rpc.Cluster;
import io.firth.proto.Change;
import io.firth.proto.Clearing;
import io.firth.proto.EnsurePartitions;
import io.firth.proto.PartitionMeta;
import io.firth.proto.TableView;
import io.firth.spec.Bucket;
import io.firth.spec.Partitions;
import io.firth.spec.TableSpec;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Collectors;

/** Lists, makes and empties partitions, which are named by their packed keys. */
public final class PartitionCommands {
    private PartitionCommands() {}

    public static List<PartitionMeta> list(Cluster cluster, TableSpec table) {
        TableView view = cluster.describe(table.id());
        // A direct writer that knew a partition before it was dropped fills it again without telling the coordinator.
        List<PartitionMeta> dropped = view.getPartitionsList().stream()
                .filter(partition -> partition.getState() == PartitionMeta.State.DROPPED)
                .toList();
        Set<Long> refilled = Cut.take(cluster, view, Bucket.of(dropped), OptionalLong.empty()).buckets().stream()
                .filter(entry -> Partitions.hasRows(table, entry.offsets()))
                .map(entry -> entry.bucket().partition().getId())
                .collect(Collectors.toSet());
        return view.getPartitionsList().stream()
                .filter(partition ->
                        partition.getState() == PartitionMeta.State.LIVE || refilled.contains(partition.getId()))
                .toList();
    }

    /** Makes all of them, or none if one exists. */
    public static void create(Cluster cluster, TableSpec table, List<ByteString> keys) {
        cluster.changeOnce(Change.newBuilder()
                .setEnsurePartitions(EnsurePartitions.newBuilder()
                        .setTableId(table.id())
                        .addAllKeys(keys)
                        .setMustBeNew(true)));
    }

    /** Empties all of them in one commit, or none if one is missing. Returns whether it did. */
    public static boolean clear(Cluster cluster, TableSpec table, List<ByteString> keys, boolean drop) {
        Set<ByteString> wanted = Set.copyOf(keys);
        List<Long> ids = list(cluster, table).stream()
                .filter(partition -> wanted.contains(partition.getKey()))
                .map(PartitionMeta::getId)
                .toList();
        if (ids.size() < wanted.size()) {
            return false;
        }
        StagedCommit.clearNow(
                cluster, table, Clearing.newBuilder().addAllPartitions(ids).setDrop(drop));
        return true;
    }
}
