package io.firth.server.group;

import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.SetMultimap;
import io.firth.server.scheduling.Scheduler;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** Wakes those who wait for a bucket's log to grow, or for a table's fence to change. The two share no ids. Thread-safe. */
final class LogWatchers {
    private final SetMultimap<Long, CompletableFuture<Boolean>> waiting = LinkedHashMultimap.create();
    private final Scheduler scheduler;

    LogWatchers(Scheduler scheduler) {
        this.scheduler = scheduler;
    }

    /** Completes when one of the buckets grows, or else after the time. */
    CompletableFuture<Boolean> watch(List<Long> buckets, long millis) {
        CompletableFuture<Boolean> grown = new CompletableFuture<>();
        synchronized (this) {
            buckets.forEach(bucket -> waiting.put(bucket, grown));
        }
        CompletableFuture<Boolean> unused = scheduler
                .completeOnTimeout(grown, false, Duration.ofMillis(millis))
                .whenComplete((result, failure) -> forget(buckets, grown));
        return grown;
    }

    private synchronized void forget(List<Long> buckets, CompletableFuture<Boolean> watcher) {
        buckets.forEach(bucket -> waiting.remove(bucket, watcher));
    }

    void wake(long bucket) {
        Set<CompletableFuture<Boolean>> watchers;
        synchronized (this) {
            watchers = waiting.removeAll(bucket);
        }
        watchers.forEach(watcher -> watcher.complete(true));
    }
}
