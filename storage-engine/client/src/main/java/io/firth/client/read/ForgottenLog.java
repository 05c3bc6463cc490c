package io.firth.client.read;

import static io.firth.ErrorCode.OFFSET_EXPIRED;

import com.google.common.collect.Maps;
import io.firth.proto.Forgotten;
import io.firth.proto.PartitionMeta;
import io.firth.proto.TableView;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import java.util.Collection;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * Keeps a reader's offsets true when its table forgets partitions. All their buckets together count as one more bucket, which starts
 * and ends at the sum of their ends. A reader is at that end only if it had read each of them to its end.
 */
public final class ForgottenLog {
    /** No real bucket has this id. */
    public static final long BUCKET = 0;

    private ForgottenLog() {}

    /** For a reader that starts now, at these offsets by bucket id. */
    public static Map<Long, Long> skipped(TableView view, Map<Long, Long> offsets) {
        Map<Long, Long> all = new TreeMap<>(offsets);
        if (view.getForgotten().getRecords() > 0) {
            all.put(BUCKET, view.getForgotten().getRecords());
        }
        return all;
    }

    /** The same place, without the buckets that are forgotten since. Fails if that would skip a record. */
    public static Map<Long, Long> passed(TableSpec table, TableView view, Map<Long, Long> offsets) {
        Forgotten forgotten = view.getForgotten();
        if (forgotten.getLastId() == 0) {
            return new TreeMap<>(offsets);
        }
        Set<Long> known =
                Bucket.of(view.getPartitionsList()).stream().map(Bucket::id).collect(Collectors.toSet());
        java.util.function.Predicate<Long> isGone = id -> id <= forgotten.getLastId() && !known.contains(id);
        long read = Maps.filterKeys(offsets, isGone::test).values().stream()
                .mapToLong(Long::longValue)
                .sum();
        if (read < forgotten.getRecords()) {
            throw OFFSET_EXPIRED.error(
                    "Records of %s after that place have expired with their partition, which was dropped or retired. Start anew, and give a stream a new checkpointLocation.",
                    table);
        }
        return skipped(view, Maps.filterKeys(offsets, id -> !isGone.test(id)));
    }

    /** For a reader with a filter: the ends of the spent buckets that it rules out, which it must count as read. */
    public static Map<Long, Long> ruledOut(TableView view, Collection<Bucket> read) {
        Set<Bucket> wanted = Set.copyOf(read);
        return Bucket.of(view.getPartitionsList().stream()
                        .filter(PartitionMeta::hasSpent)
                        .toList())
                .stream()
                .filter(bucket -> !wanted.contains(bucket))
                .collect(Collectors.toMap(
                        Bucket::id, bucket -> bucket.partition().getSpent().getEnds(bucket.index())));
    }
}
