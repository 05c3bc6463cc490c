package io.firth.kafka.topic;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import com.google.common.hash.HashCode;
import com.google.common.hash.Hashing;
import io.firth.batch.ColumnData;
import io.firth.batch.OffsetSets;
import io.firth.client.read.Cut;
import io.firth.client.read.LoggedBatch;
import io.firth.client.read.RangeReader;
import io.firth.client.read.ReadCounters;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.Scrubbing;
import io.firth.filter.Filters;
import io.firth.proto.BucketRange;
import io.firth.proto.Change;
import io.firth.proto.ForgetHistory;
import io.firth.proto.ScrubRequest;
import io.firth.spec.Bucket;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.spec.TopicLog;
import io.firth.spec.TopicLog.Stretch;
import io.firth.spec.Topics;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * Erases the records of one topic that a later one with the same key has replaced, and old tombstones. The others keep
 * their offsets. Not thread-safe.
 */
final class TopicCompaction {
    /** Of one pass. They take about 25 MB. */
    private static final int MAX_KEYS = 250_000;

    /** Few enough for one request, however they are spread. */
    private static final long MAX_ERASED = 500_000;

    /**
     * A partition has each key once before {@code end}, in {@code records} records. The oldest tombstone among them
     * goes at {@code tombstoneDue}.
     */
    private record Clean(long end, long records, long tombstoneDue) {
        static final Clean NOTHING = new Clean(0, 0, Long.MAX_VALUE);
    }

    /** What a pass would erase, the oldest bucket first, and how clean the partition would then be. */
    private record Pass(Map<Bucket, Roaring64NavigableMap> erased, Clean clean) {}

    private interface Visitor {
        boolean visit(Stretch stretch, long offset, LoggedBatch batch, int row);
    }

    private final Cluster cluster;
    private final long tableId;
    private final Map<Integer, Clean> partitions = new HashMap<>();
    private long dueAt;

    TopicCompaction(Cluster cluster, long tableId) {
        this.cluster = cluster;
        this.tableId = tableId;
    }

    void wake() {
        dueAt = 0;
    }

    void runIfDue(long now) {
        if (now < dueAt) {
            return;
        }
        TopicLog log = new TopicLog(cluster.describe(tableId));
        TableSpec table = cluster.spec(log.view().getTable());
        long lag = table.get(TableOptions.TOPIC_COMPACT_LAG).toMillis();
        Cut old = Cut.asOf(cluster, log.view(), Bucket.of(log.generations()), now - lag);
        Map<Long, Cut.Entry> entries = Maps.uniqueIndex(old.buckets(), Cut.Entry::id);
        long next = old.buckets().stream().anyMatch(entry -> entry.offsets().getWrittenAt() > now - lag)
                ? now + lag / 2
                : Long.MAX_VALUE;
        for (int partition = 0; partition < log.partitions(); partition++) {
            Map<Stretch, BucketRange> ranges = ranges(table, log, partition, entries);
            long end = ranges.entrySet().stream()
                    .mapToLong(
                            range -> range.getKey().inPartition(range.getValue().getTo()))
                    .max()
                    .orElse(0);
            Clean clean = partitions.getOrDefault(partition, Clean.NOTHING);

            // Each record is then read a few times in all.

            if (end - clean.end() > clean.records() / 2 || clean.tombstoneDue() <= now) {
                Pass pass = plan(table, ranges, clean, now);
                erase(table, log, pass);
                clean = pass.clean();
                partitions.put(partition, clean);
                next = clean.end() < end ? now : next;
            }
            next = Math.min(next, clean.tombstoneDue());
        }
        dueAt = next;
    }

    /**
     * What may be compacted, the oldest first. That ends where the lake does, and before any rows that a statement has
     * deleted, which only a purge can resolve.
     */
    private static Map<Stretch, BucketRange> ranges(
            TableSpec table, TopicLog log, int partition, Map<Long, Cut.Entry> entries) {
        Map<Stretch, BucketRange> ranges = new LinkedHashMap<>();
        for (Stretch stretch : log.stretches(partition)) {
            Cut.Entry entry = requireNonNull(entries.get(stretch.bucket().id()));
            long end = Math.min(
                    entry.end(),
                    table.hasLake() ? log.view().getSeam().getEndsOrDefault(entry.id(), 0) : Long.MAX_VALUE);
            if (entry.offsets().getDeletions().getFrom()
                    < entry.offsets().getDeletions().getTo()) {
                break;
            }
            ranges.put(stretch, stretch.bucket().range(Math.min(entry.visibleStart(), end), end));
            if (stretch.inPartition(end) < stretch.limit()) {
                break;
            }
        }
        return ranges;
    }

    private Pass plan(TableSpec table, Map<Stretch, BucketRange> ranges, Clean before, long now) {
        Map<HashCode, Long> latest = new HashMap<>();
        long end = walk(table, ranges, before.end(), new int[] {Topics.KEY}, (stretch, offset, batch, row) -> {
            keyOf(batch, row).ifPresent(key -> latest.put(key, offset));
            return latest.size() < MAX_KEYS;
        });
        long retention = table.get(TableOptions.TOPIC_TOMBSTONES).toMillis();
        Map<Bucket, Roaring64NavigableMap> erased = new LinkedHashMap<>();
        AtomicLong count = new AtomicLong();
        AtomicLong kept = new AtomicLong();
        AtomicLong tombstoneDue = new AtomicLong(Long.MAX_VALUE);
        long reached = walk(table, ranges, 0, new int[] {Topics.KEY, Topics.VALUE}, (stretch, offset, batch, row) -> {
            if (offset >= end) {
                return false;
            }
            Optional<HashCode> key = keyOf(batch, row);
            long goesAt =
                    key.isPresent() && batch.rows().columns().get(Topics.VALUE).isNull(row)
                            ? batch.timestamp() + retention
                            : Long.MAX_VALUE;

            // A tombstone outlasts the pass that erases its key's values, so that a consumer which has read one of
            // those gets it.

            if (key.map(latest::get).orElse(offset) > offset || (goesAt <= now && offset < before.end())) {
                erased.computeIfAbsent(stretch.bucket(), first -> new Roaring64NavigableMap())
                        .addLong(stretch.inBucket(offset));
                return count.incrementAndGet() < MAX_ERASED;
            }
            kept.incrementAndGet();
            tombstoneDue.accumulateAndGet(
                    goesAt == Long.MAX_VALUE || offset < before.end() ? goesAt : now + retention, Math::min);
            return true;
        });
        return new Pass(erased, reached < end ? before : new Clean(end, kept.get(), tombstoneDue.get()));
    }

    private static Optional<HashCode> keyOf(LoggedBatch batch, int row) {
        ColumnData keys = batch.rows().columns().get(Topics.KEY);
        return keys.isNull(row)
                ? Optional.empty()
                : Optional.of(Hashing.sha256()
                        .hashBytes(keys.values(), keys.offset(row), keys.offset(row + 1) - keys.offset(row)));
    }

    /** Returns the partition's offset after the record at which the visitor has said no, or after the last. */
    private long walk(TableSpec table, Map<Stretch, BucketRange> ranges, long from, int[] columns, Visitor visitor) {
        long reached = from;
        for (Map.Entry<Stretch, BucketRange> one : ranges.entrySet()) {
            Stretch stretch = one.getKey();
            BucketRange range = one.getValue().toBuilder()
                    .setFrom(Math.max(one.getValue().getFrom(), stretch.inBucket(from)))
                    .build();
            RangeReader reader = new RangeReader(cluster, table, range, columns, Filters.ALL, new ReadCounters());
            for (LoggedBatch batch = reader.next(); batch != null; batch = reader.next()) {
                for (int row = 0; row < batch.rows().rows(); row++) {
                    long offset = stretch.inPartition(batch.baseOffset() + row);
                    if (!visitor.visit(stretch, offset, batch, row)) {
                        return offset + 1;
                    }
                }
            }
            reached = Math.max(reached, stretch.inPartition(range.getTo()));
        }
        return reached;
    }

    /** It is refused while a query, a lease or a subscription still needs the records. */
    private void erase(TableSpec table, TopicLog log, Pass pass) {
        if (pass.erased().isEmpty()) {
            return;
        }
        ForgetHistory.Builder forget = ForgetHistory.newBuilder()
                .setTableId(tableId)
                .setCompacts(true)
                .setCommit(log.view().getCommit());
        pass.erased().forEach((bucket, offsets) -> forget.putEnds(bucket.id(), offsets.last() + 1));
        cluster.changeOnce(Change.newBuilder().setForgetHistory(forget));
        pass.erased()
                .forEach((bucket, offsets) -> Scrubbing.run(
                        cluster,
                        table,
                        bucket,
                        ScrubRequest.newBuilder()
                                .setErased(OffsetSets.encode(offsets))
                                .setResolvedTo(offsets.last() + 1)));
    }
}
