package io.firth.server.coordinator;

import static io.firth.ErrorCode.INVALID_ROW;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static io.firth.ErrorCode.PARTITION_EXISTS;

import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import io.firth.proto.EnsurePartitions;
import io.firth.proto.PartitionMeta;
import io.firth.row.BucketHasher;
import io.firth.row.RowView;
import io.firth.row.Shape;
import io.firth.spec.Partitions;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** Makes partitions, and places their buckets on the replica groups. */
final class Placement {
    private Placement() {}

    static List<PartitionMeta> ensure(Catalog catalog, TableState table, EnsurePartitions request) {
        List<ByteString> keys = request.getKeysList().stream()
                .map(key -> check(table, key, request.getMustBeNew()))
                .toList();
        if (table.partitions.size()
                        + keys.stream()
                                .distinct()
                                .filter(key -> table.partition(key) == null)
                                .count()
                > TableState.MAX_PARTITIONS) {
            throw LIMIT_EXCEEDED.error(
                    "%s would pass the limit of %,d partitions. Partition it by a coarser column.",
                    table.spec, TableState.MAX_PARTITIONS);
        }
        List<PartitionMeta> partitions = new ArrayList<>();
        for (ByteString key : keys) {
            PartitionMeta partition = Objects.requireNonNullElseGet(
                    table.partition(key), () -> table.put(place(catalog, table.spec, key)));
            partitions.add(
                    request.getCommitId() == 0 ? table.setState(partition, PartitionMeta.State.LIVE) : partition);
        }
        return partitions;
    }

    /** Returns the key packed anew, so that equal values are always equal bytes. */
    private static ByteString check(TableState table, ByteString given, boolean mustBeNew) {
        TableSpec spec = table.spec;
        RowView values = Partitions.values(spec, given);
        List<Field> columns = spec.fields(spec.partitionColumns());
        for (int i = 0; i < columns.size(); i++) {
            DataType type = columns.get(i).type();
            if (!values.isNull(i) && Shape.of(type) == Shape.NUMBER && !Shape.holds(type, values.getLong(i))) {
                throw INVALID_ROW.error(
                        "Column '%s' of %s is %s, which cannot hold %d.",
                        columns.get(i).name(), spec, type, values.getLong(i));
            }
            if (values.isNull(i) && !columns.get(i).nullable()) {
                throw INVALID_ROW.error(
                        "Column '%s' of %s cannot be null.", columns.get(i).name(), spec);
            }
        }
        ByteString key = Partitions.key(spec, values);
        if (spec.hasLake()) {
            Partitions.checkFitsLake(spec, key);
        }
        PartitionMeta existing = table.partition(key);
        if (mustBeNew && existing != null && existing.getState() == PartitionMeta.State.LIVE) {
            throw PARTITION_EXISTS.error("%s has the partition %s already.", spec, Partitions.name(spec, key));
        }
        return key;
    }

    private static PartitionMeta place(Catalog catalog, TableSpec table, ByteString key) {
        int buckets = table.bucketCount();
        long id = catalog.allocateIds(1 + buckets);
        PartitionMeta.Builder partition = PartitionMeta.newBuilder()
                .setId(id)
                .setKey(key)
                .setFirstBucketId(id + 1)
                .setState(PartitionMeta.State.PENDING)
                .setHashFunction(BucketHasher.functionOf(table));
        // Hashing the id spreads tables of few buckets, whatever stride their ids have.
        int first = Hashing.murmur3_32_fixed().hashLong(id).asInt() >>> 2;
        for (int index = 0; index < buckets; index++) {
            partition.addBucketPlacements(
                    1 + (first + index) % (catalog.topology().getGroupsCount() - 1));
        }
        return partition.build();
    }
}
