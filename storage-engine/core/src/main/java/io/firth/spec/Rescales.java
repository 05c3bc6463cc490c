package io.firth.spec;

import com.google.common.collect.Collections2;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.protobuf.ByteString;
import io.firth.proto.PartitionMeta;
import io.firth.proto.TableView;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.LongUnaryOperator;

/** Tells the generations of a rescaled partition apart. Each is a partition of its own, with the same values. */
public final class Rescales {
    private Rescales() {}

    /** By their values: the partitions that take writes. */
    public static Map<ByteString, PartitionMeta> open(Collection<PartitionMeta> partitions) {
        return Maps.uniqueIndex(
                Collections2.filter(partitions, partition -> !partition.hasClosing()), PartitionMeta::getKey);
    }

    /**
     * The generations that have a keyed table's rows at some ends, which are by bucket id. An opened bucket never ends
     * at 0.
     */
    public static List<PartitionMeta> inForce(List<PartitionMeta> partitions, LongUnaryOperator ends) {
        if (partitions.stream().allMatch(partition -> partition.getGeneration() == 0 && !partition.hasClosing())) {
            return partitions;
        }
        Map<ByteString, PartitionMeta> later = new HashMap<>();
        Deque<PartitionMeta> inForce = new ArrayDeque<>();
        for (PartitionMeta partition : Lists.reverse(partitions)) {
            PartitionMeta successor = later.put(partition.getKey(), partition);

            // A successor that the table has forgotten was opened long ago.

            boolean ended = partition.hasClosing()
                    && (successor == null
                            || successor.getGeneration() != partition.getGeneration() + 1
                            || isOpened(successor, ends));
            if (!ended && isOpened(partition, ends)) {
                inForce.addFirst(partition);
            }
        }
        return List.copyOf(inForce);
    }

    private static boolean isOpened(PartitionMeta partition, LongUnaryOperator ends) {
        return partition.getGeneration() == 0
                || Bucket.of(partition).stream().anyMatch(bucket -> ends.applyAsLong(bucket.id()) > 0);
    }

    /**
     * The closed generations of which a reader at some offsets, by bucket id, has yet to read records. The oldest is
     * first.
     */
    public static List<PartitionMeta> undrained(Collection<PartitionMeta> partitions, LongUnaryOperator reached) {
        return partitions.stream()
                .filter(partition -> partition.hasClosing()
                        && Bucket.of(partition).stream()
                                .anyMatch(
                                        bucket -> Math.max(reached.applyAsLong(bucket.id()), partition.getFirstOffset())
                                                < partition.getClosing().getEnds(bucket.index())))
                .toList();
    }

    /** The buckets that such a reader may go on in, and still get each key's records in order. */
    public static java.util.function.Predicate<Bucket> readable(
            Collection<PartitionMeta> partitions, LongUnaryOperator reached) {
        Map<ByteString, Long> oldest = new HashMap<>();
        undrained(partitions, reached).forEach(partition -> oldest.putIfAbsent(partition.getKey(), partition.getId()));
        return bucket -> bucket.partition().getId()
                <= oldest.getOrDefault(bucket.partition().getKey(), Long.MAX_VALUE);
    }

    /** The same place, past the gaps that the generations begin with which were opened up to the view's commit. */
    public static Map<Long, Long> pastGaps(TableView view, Map<Long, Long> offsets) {
        Map<Long, Long> past = new TreeMap<>(offsets);
        for (PartitionMeta partition : view.getPartitionsList()) {
            if (partition.getGeneration() > 0 && partition.getOpenedBy() <= view.getCommit()) {
                Bucket.of(partition).forEach(bucket -> past.merge(bucket.id(), partition.getFirstOffset(), Math::max));
            }
        }
        return past;
    }
}
