package io.firth.spec;

import static io.firth.ErrorCode.BUCKET_MOVED;
import static io.firth.ErrorCode.DATA_LOST;
import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.OFFSET_EXPIRED;

import io.firth.FirthException;
import io.firth.proto.BucketRange;
import io.firth.proto.LakeFile;
import io.firth.proto.PartitionMeta;
import java.io.Serializable;
import java.util.Collection;
import java.util.List;
import java.util.OptionalInt;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One bucket of one partition. */
public record Bucket(PartitionMeta partition, int index) implements Serializable {
    /** In one generation of a partition. */
    public static final int MAX_COUNT = 4096;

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

    /** Tells it from the other buckets of all its partition's generations. In the first it is the index. */
    public int number() {
        return partition.getGeneration() * MAX_COUNT + index;
    }

    public static int indexOf(int number) {
        return number % MAX_COUNT;
    }

    /** A rescale has put other buckets in its place. */
    public boolean isClosed() {
        return partition.hasClosing();
    }

    /** For a reader of this bucket alone, which would otherwise wait for ever at an offset. */
    public void checkMayGrowPast(long offset) {
        if (isClosed() && offset >= partition.getClosing().getEnds(index)) {
            throw INVALID_ARGUMENT.error(
                    "Shard %d has no more records, because a rescale has closed it. Go on in the shards that are open.",
                    id());
        }
    }

    /**
     * Whether it is the one to look after a lake file of its partition. The first open bucket takes those that are of
     * none.
     */
    public boolean owns(LakeFile file) {
        return file.hasBucket() ? file.getBucket() == number() : index == 0 && !isClosed();
    }

    /**
     * For a copy of its partition's files, of which a keyed table's are all of one generation. A file without a
     * bucket's number may have rows of any, and the open buckets divide them by their key, or else the first takes
     * them.
     */
    public boolean mayHaveRowsIn(TableSpec table, OptionalInt file) {
        if (file.isPresent()) {
            return table.keyed() ? indexOf(file.getAsInt()) == index : file.getAsInt() == number();
        }
        return table.keyed() || (!isClosed() && (table.bucketKey().length > 0 || index == 0));
    }

    /** For a caller that has sent a request to another group than the bucket's. It then looks the bucket up anew. */
    public static FirthException moved(long id) {
        return BUCKET_MOVED.error("Bucket %d has moved to another group.", id);
    }

    public boolean isLost() {
        return partition.getLostBucketsList().contains(index);
    }

    public void checkNotLost(TableSpec table) {
        if (isLost()) {
            boolean partitioned = table.partitionColumns().length > 0;
            throw lost("table " + table + (partitioned ? " in " + Partitions.name(table, partition.getKey()) : ""));
        }
    }

    /** {@code table} is to follow the word "the". */
    public FirthException lost(String table) {
        return DATA_LOST.error(
                "Bucket %d of the %s was lost with its servers, and 'firth recover' found no copy. Restore the table from a backup, or copy what is left from its $salvage into a new table.",
                index, table);
    }

    /**
     * For a caller that still names a bucket of a forgotten partition. A writer or a lookup then looks for the
     * partition anew.
     */
    public static FirthException forgotten(long id) {
        return OFFSET_EXPIRED.error(
                "Bucket %d has expired with its partition, which was dropped or retired. Begin the read or the write anew.",
                id);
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

    /** Without the gap that a later generation begins with. */
    public BucketRange range(long from, long to) {
        return BucketRange.newBuilder()
                .setBucket(id())
                .setGroup(group())
                .setIndex(number())
                .setFrom(Math.max(from, Math.min(partition.getFirstOffset(), to)))
                .setTo(to)
                .build();
    }
}
