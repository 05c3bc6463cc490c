package io.firth.server.group;

import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import com.google.common.collect.TreeRangeSet;
import io.firth.proto.IdRange;
import io.firth.proto.Seal;
import io.firth.proto.Seals;
import io.firth.spec.Bucket;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * The buckets of spent partitions, which refuse writers and lookups that still know them. Those that are removed are kept as ranges of
 * ids, of which a table has at most one more than it has partitions. Thread-safe.
 */
final class BucketSeals {
    private static final class OfTable {
        /** By bucket id. */
        final NavigableMap<Long, Seal> seals = new TreeMap<>();

        final RangeSet<Long> removed = TreeRangeSet.create();
    }

    private final SortedMap<Long, OfTable> tables = new TreeMap<>();

    synchronized List<Seals> save() {
        List<Seals> saved = new ArrayList<>();
        tables.forEach((id, table) -> {
            Seals.Builder one = Seals.newBuilder().setTableId(id).addAllSeals(table.seals.values());
            table.removed
                    .asRanges()
                    .forEach(ids -> one.addRemovedBuilder()
                            .setFirst(ids.lowerEndpoint())
                            .setEnd(ids.upperEndpoint()));
            saved.add(one.build());
        });
        return saved;
    }

    /** {@code holds} tells whether a bucket is as its seal expects. Only its first answer for a number counts. */
    synchronized void set(Seals given, java.util.function.Predicate<Seal> holds) {
        OfTable table = tables.computeIfAbsent(given.getTableId(), first -> new OfTable());
        for (Seal seal : given.getSealsList()) {
            long known = table.seals
                    .getOrDefault(seal.getBucket(), Seal.getDefaultInstance())
                    .getNumber();
            if (!table.removed.contains(seal.getBucket())
                    && (seal.getNumber() > known || (seal.getNumber() == known && seal.getLifted()))) {
                table.seals.put(
                        seal.getBucket(),
                        seal.toBuilder()
                                .setLifted(seal.getLifted() || !holds.test(seal))
                                .build());
            }
        }
        for (IdRange ids : given.getRemovedList()) {
            table.removed.add(Range.closedOpen(ids.getFirst(), ids.getEnd()));
            table.seals.subMap(ids.getFirst(), ids.getEnd()).clear();
        }
    }

    synchronized void forget(long tableId) {
        tables.remove(tableId);
    }

    synchronized boolean isRemoved(long tableId, long bucket) {
        OfTable table = tables.get(tableId);
        return table != null && table.removed.contains(bucket);
    }

    /** Or removed. */
    synchronized boolean isSealed(long tableId, long bucket) {
        OfTable table = tables.get(tableId);
        Seal seal = table == null ? null : table.seals.get(bucket);
        return seal == null ? isRemoved(tableId, bucket) : !seal.getLifted();
    }

    void checkNotSealed(long tableId, long bucket) {
        if (isSealed(tableId, bucket)) {
            throw Bucket.forgotten(bucket);
        }
    }

    void checkNotRemoved(long tableId, long bucket) {
        if (isRemoved(tableId, bucket)) {
            throw Bucket.forgotten(bucket);
        }
    }
}
