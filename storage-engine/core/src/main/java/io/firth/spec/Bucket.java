package io.firth.spec;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import io.firth.proto.BucketRange;
import io.firth.proto.PartitionMeta;
import java.io.Serializable;
import java.util.Collection;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One bucket of one partition. */
public record Bucket(PartitionMeta partition, int index) implements Serializable {
    public static List<Bucket> of(PartitionMeta partition) {
        return IntStream.range(0, partition.getBucketPlacementsCount())
                .mapToObj(index -> new Bucket(partition, index))
                .toList();
    }

    public static List<Bucket> of(Collection<PartitionMeta> partitions) {
        return partitions.stream().flatMap(p -> of(p).stream()).toList();
    }

    public static void checkAmong(TableSpec table, Collection<PartitionMeta> partitions, long id) {
        if (of(partitions).stream().noneMatch(bucket -> bucket.id() == id)) {
            throw INVALID_ARGUMENT.error(
                    "%s has no shard with id %d. The shard or the record is of another table.", table, id);
        }
    }

    /** Unique in the cluster, and never reused. */
    public long id() {
        return partition.getFirstBucketId() + index;
    }

    public int group() {
        return partition.getBucketPlacements(index);
    }

    /** By id alone, since a partition's state may change between two looks at it. */
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Bucket that && id() == that.id();
    }

    @Override
    public int hashCode() {
        return Long.hashCode(id());
    }

    public BucketRange range(long from, long to) {
        return BucketRange.newBuilder()
                .setBucket(id())
                .setGroup(group())
                .setIndex(index)
                .setFrom(from)
                .setTo(to)
                .build();
    }
}
