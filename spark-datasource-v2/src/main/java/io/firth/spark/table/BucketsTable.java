package io.firth.spark.table;

import io.firth.client.read.Cut;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.PartitionCommands;
import io.firth.key.BucketHasher;
import io.firth.proto.ClusterView;
import io.firth.proto.GroupView;
import io.firth.proto.TableView;
import io.firth.spark.sys.ListedTable;
import io.firth.spec.Bucket;
import io.firth.spec.Partitions;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import java.util.List;
import java.util.OptionalLong;

/** {@code t$buckets}: where each bucket's log starts, meets the lake, and ends. */
final class BucketsTable {
    private static final List<Field> FIELDS = List.of(
            Field.of("partition", DataType.STRING),
            Field.required("bucket", DataType.INT),
            Field.of("hash_range", DataType.STRING),
            Field.required("log_start_offset", DataType.BIGINT),
            Field.required("log_end_offset", DataType.BIGINT),
            Field.of("lake_offset", DataType.BIGINT),
            Field.required("leader", DataType.INT),
            Field.required("replicas", DataType.array(DataType.INT)),
            Field.required("replica_group", DataType.INT));

    private BucketsTable() {}

    static ListedTable of(Cluster cluster, TableSpec table) {
        return new ListedTable(table + "$buckets", FIELDS, () -> rows(cluster, table));
    }

    private static List<Row> rows(Cluster cluster, TableSpec table) {
        TableView view = cluster.describe(table.id());
        Cut cut = Cut.take(cluster, view, Bucket.of(PartitionCommands.list(cluster, table)), OptionalLong.empty());
        ClusterView servers = cluster.view();
        return cut.buckets().stream()
                .map(entry -> {
                    Bucket bucket = entry.bucket();
                    GroupView group = servers.getGroups(entry.group());
                    return Row.of(
                            table.partitionColumns().length == 0
                                    ? null
                                    : Partitions.name(table, bucket.partition().getKey()),
                            bucket.index(),
                            table.bucketKey().length == 0 ? null : BucketHasher.describe(bucket),
                            entry.start(),
                            entry.end(),
                            table.hasLake() ? view.getSeam().getEndsOrDefault(entry.id(), 0) : null,
                            group.getLeader(),
                            group.getMembersList(),
                            entry.group());
                })
                .toList();
    }
}
