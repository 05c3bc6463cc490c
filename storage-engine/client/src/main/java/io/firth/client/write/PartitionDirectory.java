package io.firth.client.write;

import com.google.common.collect.Streams;
import com.google.protobuf.ByteString;
import io.firth.client.rpc.Cluster;
import io.firth.proto.Change;
import io.firth.proto.EnsurePartitions;
import io.firth.proto.PartitionMeta;
import io.firth.spec.Rescales;
import io.firth.spec.TableSpec;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Finds the partition for a key, and has the coordinator make it if it is new. Not thread-safe. */
final class PartitionDirectory {
    private final Cluster cluster;
    private final TableSpec table;
    private final long commitId;
    private @Nullable Map<ByteString, PartitionMeta> open;

    PartitionDirectory(Cluster cluster, TableSpec table, long commitId) {
        this.cluster = cluster;
        this.table = table;
        this.commitId = commitId;
    }

    PartitionMeta get(ByteString key) {
        if (open == null) {
            // A commit lists the partitions that it has written, and its batches follow a rescale.

            open = Rescales.open((commitId == 0 ? cluster.describe(table.id()) : cluster.describeRecently(table))
                    .getPartitionsList());
        }
        PartitionMeta partition = open.get(key);
        if (partition != null && partition.getState() == PartitionMeta.State.LIVE) {
            return partition;
        }
        return cluster.change(Change.newBuilder()
                        .setEnsurePartitions(EnsurePartitions.newBuilder()
                                .setTableId(table.id())
                                .setCommitId(commitId)
                                .addKeys(key)))
                .getPartitions(0);
    }

    /** Empty if the table has forgotten it. */
    Optional<PartitionMeta> find(ByteString key, int generation) {
        return Streams.findLast(cluster.describe(table.id()).getPartitionsList().stream()
                .filter(partition -> partition.getGeneration() == generation
                        && partition.getKey().equals(key)));
    }

    void forget() {
        open = null;
    }
}
