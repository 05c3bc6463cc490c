package io.firth.spec;

import io.firth.proto.PartitionMeta;
import io.firth.proto.TableView;
import java.util.List;

/**
 * An unpartitioned table's log as Kafka's partitions. A partition is the buckets with its number in all generations,
 * one after another, and its offsets leave out the gaps between them.
 */
public record TopicLog(TableView view) {

    /** One bucket's part of a partition: the partition's offsets from {@code first}, and below {@code limit}. */
    public record Stretch(Bucket bucket, long first, long limit) {
        public static Stretch of(Bucket bucket) {
            long first = earlierRecords(bucket.partition(), bucket.index());
            return new Stretch(
                    bucket,
                    first,
                    bucket.isClosed()
                            ? first
                                    + bucket.partition().getClosing().getEnds(bucket.index())
                                    - bucket.partition().getFirstOffset()
                            : Long.MAX_VALUE);
        }

        public long inBucket(long offset) {
            return offset - first + bucket.partition().getFirstOffset();
        }

        /** An offset before the stretch gives its first, and one after it its limit. */
        public long inPartition(long offset) {
            return Math.min(
                    limit, first + Math.max(0, offset - bucket.partition().getFirstOffset()));
        }
    }

    private static long earlierRecords(PartitionMeta generation, int index) {
        return index < generation.getEarlierRecordsCount() ? generation.getEarlierRecords(index) : 0;
    }

    /** The oldest first. */
    public List<PartitionMeta> generations() {
        return view.getPartitionsList();
    }

    /** The one that takes writes. */
    public PartitionMeta open() {
        return view.getPartitions(view.getPartitionsCount() - 1);
    }

    /** It never falls, so a rescale to fewer buckets leaves partitions that get no more records. */
    public int partitions() {
        return Math.max(open().getBucketPlacementsCount(), open().getEarlierRecordsCount());
    }

    /** The oldest first. Those that the table has forgotten, or has yet to open, are left out. */
    public List<Stretch> stretches(int partition) {
        return generations().stream()
                .filter(generation -> partition < generation.getBucketPlacementsCount()
                        && generation.getOpenedBy() <= view.getCommit())
                .map(generation -> Stretch.of(new Bucket(generation, partition)))
                .toList();
    }

    /** Where a partition ends if its last stretch is closed, or it has none. */
    public long closedEnd(int partition) {
        return earlierRecords(open(), partition);
    }

    /** The lowest offset that retention has left, as far as the view shows. */
    public long start(int partition) {
        return stretches(partition).stream()
                .mapToLong(stretch -> {
                    long start = stretch.inPartition(
                            view.getFloorsOrDefault(stretch.bucket().id(), 0));
                    return start < stretch.limit() ? start : Long.MAX_VALUE;
                })
                .filter(start -> start < Long.MAX_VALUE)
                .findFirst()
                .orElse(closedEnd(partition));
    }
}
