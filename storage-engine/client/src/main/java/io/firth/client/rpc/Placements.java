package io.firth.client.rpc;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.proto.BucketRange;
import io.firth.proto.TableView;
import io.firth.spec.Bucket;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.LongFunction;
import java.util.function.Supplier;

/** Follows buckets that have moved since a partition, a range or a split said which group has them. Thread-safe. */
public final class Placements {
    private static final int MAX_BUCKETS = 200_000;

    /** A bucket is in neither group for an instant. */
    private static final long PAUSE_MILLIS = 20;

    private final LongFunction<CompletableFuture<TableView>> views;
    private final Duration patience;

    /** By bucket id, for the tables that have had a move. */
    private final Cache<Long, Integer> moved =
            CacheBuilder.newBuilder().maximumSize(MAX_BUCKETS).build();

    /** By table id: the look that is under way, which all who wait share. */
    private final Map<Long, CompletableFuture<?>> asking = new ConcurrentHashMap<>();

    Placements(LongFunction<CompletableFuture<TableView>> views, Duration patience) {
        this.views = views;
        this.patience = patience;
    }

    public int groupOf(long bucket, int assumed) {
        return Objects.requireNonNullElse(moved.getIfPresent(bucket), assumed);
    }

    public int groupOf(Bucket bucket) {
        return groupOf(bucket.id(), bucket.group());
    }

    public int groupOf(BucketRange range) {
        return groupOf(range.getBucket(), range.getGroup());
    }

    /**
     * Makes an attempt, which finds its groups here, and makes it again for as long as a bucket turns out to have
     * moved.
     */
    public <R> CompletableFuture<R> follow(long tableId, Supplier<CompletableFuture<R>> attempt) {
        return follow(tableId, attempt, OptionalLong.empty());
    }

    private <R> CompletableFuture<R> follow(
            long tableId, Supplier<CompletableFuture<R>> attempt, OptionalLong failedAt) {
        return attempt.get().exceptionallyCompose(failure -> {
            long since = failedAt.orElseGet(System::nanoTime);
            return isMove(failure) && !isOverdue(since)
                    ? lookAgain(tableId).thenCompose(looked -> follow(tableId, attempt, OptionalLong.of(since)))
                    : CompletableFuture.failedFuture(failure);
        });
    }

    public static boolean isMove(Throwable failure) {
        return FirthException.of(failure).code() == ErrorCode.BUCKET_MOVED;
    }

    /** Whether a call that first met a move at this {@link System#nanoTime} should give up. */
    public boolean isOverdue(long since) {
        return Duration.ofNanos(System.nanoTime() - since).compareTo(patience) > 0;
    }

    /** Asks the coordinator where a table's buckets are. The result never completes in the caller's thread. */
    public CompletableFuture<?> lookAgain(long tableId) {
        return asking.computeIfAbsent(
                        tableId,
                        id -> CompletableFuture.runAsync(
                                        () -> asking.remove(id),
                                        CompletableFuture.delayedExecutor(PAUSE_MILLIS, TimeUnit.MILLISECONDS))
                                .thenCompose(paused -> views.apply(id))
                                .thenAccept(view -> Bucket.of(view.getPartitionsList())
                                        .forEach(bucket -> moved.put(bucket.id(), bucket.group()))))
                .thenApplyAsync(looked -> tableId);
    }
}
