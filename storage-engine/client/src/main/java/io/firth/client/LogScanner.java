package io.firth.client;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Comparators;
import com.google.common.primitives.Ints;
import com.google.common.util.concurrent.MoreExecutors;
import io.firth.FirthException;
import io.firth.batch.ColumnCursor;
import io.firth.batch.RowBatch;
import io.firth.client.read.ForgottenLog;
import io.firth.client.read.LoggedBatch;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Placements;
import io.firth.filter.Filters;
import io.firth.filter.RowFilter;
import io.firth.proto.FetchReply;
import io.firth.proto.FetchRequest;
import io.firth.proto.FetchedRange;
import io.firth.proto.Filter;
import io.firth.proto.LogBatch;
import io.firth.proto.LogRange;
import io.firth.proto.StorageServiceGrpc;
import io.firth.proto.TableView;
import io.firth.spec.Bucket;
import io.firth.spec.Partitions;
import io.firth.spec.Rescales;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Follows a table's log in every bucket, those of new partitions too. It holds no lease: if retention overtakes it, a
 * poll fails with {@code OFFSET_EXPIRED}. It may see a commit that is still being published in part. Not thread-safe.
 */
public final class LogScanner implements AutoCloseable {
    private static final int FETCH_BYTES = 1 << 20;
    /** One this small is decoded in less time than another thread takes to wake. */
    private static final int SMALL_REPLY_BYTES = 4 << 10;
    /** Lets the groups' replies use several cores. A scanner has at most one task here for each group. */
    private static final Executor DECODERS =
            Threads.pool("decoder", Runtime.getRuntime().availableProcessors());

    private static final Duration DISCOVERY_INTERVAL = Duration.ofSeconds(1);

    /** A reply, with its batches in order. */
    private record Answer(FetchReply reply, List<LogRecords> records) {}

    private final Cluster cluster;
    private final TableSpec table;
    private final List<Field> fields;
    private final int[] readColumns;
    private final Filter filter;
    private final OptionalLong onlyBucket;

    private final Map<Long, Long> positions;
    /** Each group's buckets, those that were served last at the end. */
    private final Map<Integer, Set<Long>> buckets = new HashMap<>();

    private final Map<Integer, CompletableFuture<Answer>> fetches = new LinkedHashMap<>();
    private final Semaphore answered = new Semaphore(0);
    private long discoveredAt;

    LogScanner(
            Cluster cluster,
            TableSpec table,
            int[] columns,
            Filter filter,
            Map<Long, Long> start,
            OptionalLong onlyBucket) {
        this.onlyBucket = onlyBucket;
        this.cluster = cluster;
        this.table = table;
        this.filter = filter;
        fields = table.fields(columns);
        readColumns = TableSpec.union(columns, Filters.columns(filter));

        positions = new HashMap<>(start);
        discover();
    }

    /** Returns as soon as there are records, or with none after the timeout. Each bucket's records come in order. */
    public List<LogRecords> poll(Duration timeout) {
        long started = System.nanoTime();
        while (true) {
            if (System.nanoTime() - discoveredAt >= DISCOVERY_INTERVAL.toNanos()) {
                discover();
            }
            buckets.keySet().forEach(group -> fetches.computeIfAbsent(group, this::fetch));
            answered.drainPermits();
            List<LogRecords> records = takeAnswer();
            Duration left = timeout.minusNanos(System.nanoTime() - started);
            if (!records.isEmpty() || left.isNegative()) {
                return records;
            }
            if (fetches.size() == buckets.size() && fetches.values().stream().noneMatch(Future::isDone)) {
                awaitAnswer(Comparators.min(left, DISCOVERY_INTERVAL));
            }
        }
    }

    /**
     * By bucket id: the offset that the next poll goes on from. The id 0 stands for all partitions that the table has
     * forgotten.
     */
    public Map<Long, Long> positions() {
        return Map.copyOf(positions);
    }

    private void discover() {
        TableView view = cluster.describe(table.id());
        List<Bucket> matching = Bucket.of(Partitions.matching(table, view.getPartitionsList(), filter));
        passForgotten(view, matching);
        Map<Long, Integer> groups = new LinkedHashMap<>();
        Map<Long, Long> pastGaps = Rescales.pastGaps(view, positions);
        java.util.function.Predicate<Bucket> inOrder =
                Rescales.readable(view.getPartitionsList(), bucket -> positions.getOrDefault(bucket, 0L));
        for (Bucket bucket : matching) {
            if (onlyBucket.isPresent() ? onlyBucket.getAsLong() == bucket.id() : inOrder.test(bucket)) {
                if (onlyBucket.isPresent()) {
                    bucket.checkMayGrowPast(pastGaps.getOrDefault(bucket.id(), 0L));
                }
                positions.put(bucket.id(), pastGaps.getOrDefault(bucket.id(), 0L));
                groups.put(bucket.id(), bucket.group());
            }
        }
        regroup(groups);
        discoveredAt = System.nanoTime();
    }

    /** {@code groups} are by bucket id. */
    private void regroup(Map<Long, Integer> groups) {
        if (buckets.entrySet().stream()
                .anyMatch(hosted -> hosted.getValue().stream()
                        .anyMatch(bucket -> !hosted.getKey().equals(groups.get(bucket))))) {
            forgetBuckets();
        }
        groups.forEach((bucket, group) ->
                buckets.computeIfAbsent(group, first -> new LinkedHashSet<>()).add(bucket));
    }

    private void passForgotten(TableView view, List<Bucket> matching) {
        if (onlyBucket.isPresent()) {
            if (Bucket.of(view.getPartitionsList()).stream()
                    .noneMatch(bucket -> bucket.id() == onlyBucket.getAsLong())) {
                throw Bucket.forgotten(onlyBucket.getAsLong());
            }
            return;
        }
        Map<Long, Long> same = ForgottenLog.passed(table, view, positions);
        if (positions.keySet().retainAll(same.keySet())) {
            // No position has moved for the fetches that are under way, so they can simply be made again.
            forgetBuckets();
        }
        positions.putAll(same);
        positions.putAll(ForgottenLog.ruledOut(view, matching));
    }

    private CompletableFuture<Answer> fetch(int group) {
        FetchRequest.Builder request = FetchRequest.newBuilder()
                .setRoute(cluster.route(table, group))
                .addAllColumns(Ints.asList(readColumns))
                .setFilter(filter)
                .setMaxBytes(FETCH_BYTES)
                .setWaitMillis((int) DISCOVERY_INTERVAL.toMillis());
        requireNonNull(buckets.get(group))
                .forEach(bucket ->
                        request.addRangesBuilder().setBucket(bucket).setFrom(positions.getOrDefault(bucket, 0L)));
        FetchRequest asked = request.build();
        CompletableFuture<Answer> reply = cluster.send(group, StorageServiceGrpc.getFetchMethod(), asked)
                .thenCompose(fetched -> CompletableFuture.supplyAsync(
                        () -> decode(asked, fetched),
                        fetched.getSerializedSize() <= SMALL_REPLY_BYTES ? MoreExecutors.directExecutor() : DECODERS));
        CompletableFuture<?> unused = reply.whenComplete((result, failure) -> answered.release());
        return reply;
    }

    private void awaitAnswer(Duration longest) {
        try {
            boolean unused = answered.tryAcquire(longest.toNanos(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            throw FirthException.interrupted(e);
        }
    }

    /** Takes one group's answer, so that another's failure cannot lose records whose positions have moved. */
    private List<LogRecords> takeAnswer() {
        Integer group = fetches.keySet().stream()
                .filter(key -> requireNonNull(fetches.get(key)).isDone())
                .findFirst()
                .orElse(null);
        if (group == null) {
            return List.of();
        }
        Answer answer;
        try {
            answer = Threads.join(requireNonNull(fetches.remove(group)));
        } catch (FirthException e) {
            if (!Placements.isMove(e)) {
                throw e;
            }
            Threads.join(cluster.placements().lookAgain(table.id()));
            discover();
            return List.of();
        }
        Set<Long> order = requireNonNull(buckets.get(group));
        for (FetchedRange range : answer.reply().getRangesList()) {
            positions.merge(range.getBucket(), range.getNext(), Math::max);
            if (range.getBatchesCount() > 0 && order.remove(range.getBucket())) {
                order.add(range.getBucket());
            }
        }
        fetches.put(group, fetch(group));
        return answer.records();
    }

    private Answer decode(FetchRequest request, FetchReply reply) {
        List<LogRecords> records = new ArrayList<>();
        RowFilter rowFilter = filter.equals(Filters.ALL) ? null : new RowFilter(filter, table.schema(), readColumns);
        for (int i = 0; i < reply.getRangesCount(); i++) {
            LogRange range = request.getRanges(i);
            reply.getRanges(i).getBatchesList().forEach(batch -> records.add(decode(range, batch, rowFilter)));
        }
        records.removeIf(batch -> batch.size() == 0);
        return new Answer(reply, records);
    }

    private LogRecords decode(LogRange range, LogBatch fetched, @Nullable RowFilter rowFilter) {
        long bucket = range.getBucket();
        LoggedBatch batch = LoggedBatch.decode(fetched, table.schema(), readColumns, range.getFrom(), Long.MAX_VALUE);
        RowBatch rows = batch.rows();
        if (rowFilter == null) {
            return new LogRecords(bucket, batch, fields, rows, row -> row);
        }

        ColumnCursor cursor = rows.cursor();
        int[] kept = IntStream.range(0, rows.rows())
                .filter(row -> rowFilter.matches(cursor.at(row)))
                .toArray();
        return new LogRecords(
                bucket, batch, fields, rows.firstColumns(fields.size()).gather(kept), row -> kept[row]);
    }

    @Override
    public void close() {
        forgetBuckets();
    }

    private void forgetBuckets() {
        fetches.values().forEach(fetch -> fetch.cancel(false));
        fetches.clear();
        buckets.clear();
    }
}
