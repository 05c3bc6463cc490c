package io.firth.server.scheduling;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;

/**
 * All that differs from one run to the next: threads, waiting, elapsed time and chance. The coordinator and the groups take these from
 * here alone, so that a simulation can run them from a seed. Thread-safe.
 */
public interface Scheduler {
    Scheduler SYSTEM = new SystemScheduler();

    /** As {@link System#nanoTime}. */
    long nanoTime();

    /** One that no other process will choose. */
    long randomId();

    /** Its owner stops it. */
    ExecutorService pool(String name, int threads);

    /** The process's one pool of this name, which nobody stops. */
    Executor sharedPool(String name, int threads);

    /** Its owner stops it. */
    ScheduledExecutorService timer(String name);

    /** Gives the future this value unless it completes in time, and returns it. */
    <T> CompletableFuture<T> completeOnTimeout(CompletableFuture<T> future, T value, Duration time);

    /** Waits for a result, and throws a failure as a {@code FirthException}. */
    @CanIgnoreReturnValue
    <T> T join(Future<T> future);
}
