package io.firth.gateway.read;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.OFFSET_EXPIRED;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import io.firth.client.Delivery;
import io.firth.client.RecordId;
import io.firth.client.read.Cut;
import io.firth.client.read.ForgottenLog;
import io.firth.client.read.LogMarks;
import io.firth.client.rpc.Cluster;
import io.firth.client.subscribe.RecordFetcher;
import io.firth.lake.follow.LogWatch;
import io.firth.proto.BucketRange;
import io.firth.proto.RecordRange;
import io.firth.proto.SubscriptionMeta;
import io.firth.proto.TailCursor;
import io.firth.spec.Bucket;
import io.firth.spec.FeedPath;
import io.firth.spec.Option;
import io.firth.spec.Rescales;
import io.firth.spec.StartPoint;
import io.firth.spec.TableSpec;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Reads a table's log in pages, from cut to cut. Its place is a cursor that the caller keeps, and it holds no lease.
 * Not thread-safe.
 */
public final class Tail {
    public static final Option<StartPoint> FROM = Option.of("from", StartPoint::parse);

    private static final int MAX_RANGES = 256;

    /** For what all tails do between their waits, which is too long for a network thread. Idle threads end. */
    private static final Executor STEPS = Threads.pool("tail", 4);

    private final Cluster cluster;
    private final RecordFetcher fetcher;
    private final SubscriptionMeta.Feed feed;
    private final TailCursor.Builder cursor;
    private TableSpec table;
    private @Nullable Cut last;

    /** It starts at offset 0 until it is told where. */
    public Tail(Cluster cluster, RecordFetcher fetcher, TableSpec table, SubscriptionMeta.Feed feed) {
        FeedPath.check(table, feed);
        this.cluster = cluster;
        this.fetcher = fetcher;
        this.table = table;
        this.feed = feed;
        cursor = TailCursor.newBuilder().setTableUid(table.meta().getUid());
    }

    /** {@code from} is a {@link StartPoint}, or a record's id, which stands for its shard too. */
    public void start(String from, OptionalLong shard) {
        shard.ifPresent(this::keepTo);
        if (!RecordId.looksLikeOne(from)) {
            cursor.putAllOffsets(Maps.filterKeys(
                    Cut.startingAt(cluster, table.id(), FROM.parse(from)), bucket -> shard.orElse(bucket) == bucket));
            cursor.putAllMarks(LogMarks.of(cut()));
            return;
        }
        RecordId id = RecordId.parse(from);
        keepTo(id.bucketId());
        Cut cut = cut();
        if (shard.orElse(id.bucketId()) != id.bucketId()
                || id.offset() >= cut.buckets().get(0).end()) {
            throw INVALID_ARGUMENT.error(
                    "%s has no record %s%s.", table, id, shard.isPresent() ? " in that shard" : "");
        }
        cursor.putOffsets(id.bucketId(), id.offset()).putAllMarks(LogMarks.of(cut));
    }

    private void keepTo(long bucket) {
        Bucket.checkAmong(table, cluster.describe(table.id()).getPartitionsList(), bucket);
        cursor.setOnlyBucket(bucket);
    }

    public void resume(String text) {
        TailCursor given = TailCursors.read(text);
        if (!given.getTableUid().equals(cursor.getTableUid())) {
            throw INVALID_ARGUMENT.error("The cursor is not of %s, which may have been replaced. Start anew.", table);
        }
        cursor.mergeFrom(given);
    }

    public String cursor() {
        return TailCursors.write(cursor.build());
    }

    /** From now on it reads nothing that is written later. */
    public void endAtPresent() {
        last = cut();
    }

    private Cut cut() {
        Cut cut = Threads.join(cutLater());
        table = cut.table();
        return cut;
    }

    private CompletableFuture<Cut> cutLater() {
        long only = cursor.getOnlyBucket();
        return cluster.describeLater(table.id())
                .thenComposeAsync(
                        view -> Cut.takeLater(
                                cluster,
                                view,
                                Bucket.of(view.getPartitionsList()).stream()
                                        .filter(bucket -> only == 0 || only == bucket.id())
                                        .toList(),
                                OptionalLong.empty()),
                        STEPS);
    }

    /**
     * What to {@link #read} next, or nothing if nothing has come in time. No thread waits for it. Completing the result
     * from outside gives it up, and the tail must then not be used again.
     */
    public CompletableFuture<List<RecordRange>> next(int maxRecords, Duration wait) {
        Wait waiting = new Wait(maxRecords, wait);
        waiting.look();
        return waiting.found;
    }

    /** Takes a cut each time that the logs may have grown. Its steps run one after another. */
    private final class Wait {
        final CompletableFuture<List<RecordRange>> found = new CompletableFuture<>();

        private final CompletableFuture<Boolean> over = new CompletableFuture<>();
        private final LogWatch watch = new LogWatch(cluster);
        private final int maxRecords;

        Wait(int maxRecords, Duration wait) {
            this.maxRecords = maxRecords;
            Future<?> unusedTimer = over.completeOnTimeout(true, wait.toNanos(), TimeUnit.NANOSECONDS);
            Future<?> unusedEnd = found.whenComplete((ranges, failure) -> over.complete(true));
        }

        void look() {
            then(last != null ? CompletableFuture.completedFuture(last) : cutLater(), this::examine);
        }

        private void examine(Cut cut) {
            table = cut.table();
            if (LogMarks.isLost(cluster, cut, cursor.getOffsetsMap(), cursor.getMarksMap())) {
                throw INVALID_ARGUMENT.error(
                        "The cursor is ahead of the log of %s, which has lost writes, as when a data folder is restored from a backup. Start anew.",
                        table);
            }
            cursor.putAllMarks(LogMarks.of(cut));
            passForgotten(cut);
            List<RecordRange> ranges = ranges(cut, maxRecords);
            if (ranges.isEmpty() && last == null && cursor.getOnlyBucket() != 0) {
                cut.buckets().forEach(entry -> entry.bucket().checkMayGrowPast(entry.end()));
            }
            if (!ranges.isEmpty() || over.isDone()) {
                end(ranges);
                return;
            }
            watch.watchPast(cut);
            then(CompletableFuture.anyOf(watch.signal(), over), woken -> {
                if (over.isDone()) {
                    end(List.of());
                } else {
                    look();
                }
            });
        }

        private void end(List<RecordRange> ranges) {
            watch.reset();
            found.complete(ranges);
        }

        private <T> void then(CompletableFuture<T> awaited, Consumer<T> step) {
            Future<?> unused = awaited.thenAcceptAsync(step, STEPS).whenComplete((done, failure) -> {
                if (failure != null) {
                    watch.reset();
                    found.completeExceptionally(failure);
                }
            });
        }
    }

    private void passForgotten(Cut cut) {
        if (cursor.getOnlyBucket() == 0) {
            Map<Long, Long> same =
                    Rescales.pastGaps(cut.view(), ForgottenLog.passed(table, cut.view(), cursor.getOffsetsMap()));
            cursor.clearOffsets().putAllOffsets(same);
        } else if (cut.buckets().isEmpty()) {
            throw Bucket.forgotten(cursor.getOnlyBucket());
        }
    }

    private List<RecordRange> ranges(Cut cut, int maxRecords) {
        Predicate<Bucket> inOrder =
                Rescales.readable(cut.view().getPartitionsList(), bucket -> cursor.getOffsetsOrDefault(bucket, 0));
        List<Cut.Entry> inTurn = cut.buckets().stream()
                .filter(entry -> cursor.getOnlyBucket() != 0 || inOrder.test(entry.bucket()))
                .sorted(Comparator.<Cut.Entry, Boolean>comparing(entry -> entry.id() < cursor.getFirstBucket())
                        .thenComparing(Cut.Entry::id))
                .toList();
        List<RecordRange> ranges = new ArrayList<>();
        long room = maxRecords;
        for (Cut.Entry entry : inTurn) {
            long from = Math.max(
                    cursor.getOffsetsOrDefault(entry.id(), 0),
                    entry.bucket().partition().getFirstOffset());
            if (from < entry.start()) {
                throw OFFSET_EXPIRED.error(
                        "Records of %s after that place have expired. Start from 'earliest', or use a subscription, which keeps them.",
                        table);
            }
            long size = Math.min(entry.end() - from, room);
            if (size > 0 && ranges.size() < MAX_RANGES) {
                ranges.add(RecordRange.newBuilder()
                        .setRange(entry.bucket().range(from, from + size))
                        .build());
                room -= size;
            }
        }
        return ranges;
    }

    /** Moves the cursor past what the page takes. */
    public void read(List<RecordRange> ranges, Page page) {
        RecordFetcher.Fetched fetched = fetcher.read(table, feed, ranges);
        Map<Long, Long> stops = new HashMap<>();
        fetched.unread().forEach(range -> stops.put(range.getBucket(), range.getFrom()));
        page.fill(Delivery.of(fetched.records()))
                .forEach(record ->
                        stops.merge(record.id().bucketId(), record.id().offset(), Math::min));
        for (BucketRange range : Lists.transform(ranges, RecordRange::getRange)) {
            long reached = stops.getOrDefault(range.getBucket(), range.getTo());
            if (reached > range.getFrom()) {
                cursor.putOffsets(range.getBucket(), reached).setFirstBucket(range.getBucket() + 1);
            }
        }
    }
}
