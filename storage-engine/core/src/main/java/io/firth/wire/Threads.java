package io.firth.wire;

import com.google.common.util.concurrent.ThreadFactoryBuilder;
import com.google.common.util.concurrent.Uninterruptibles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.FirthException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Background threads that never keep a JVM alive, and waiting on them. */
public final class Threads {
    private static final Logger LOG = LoggerFactory.getLogger(Threads.class);
    private static final long STOP_SECONDS = 30;

    private Threads() {}

    public static ThreadFactory named(String name) {
        ThreadFactory factory = new ThreadFactoryBuilder()
                .setNameFormat("firth-" + name + "-%d")
                .setDaemon(true)
                .build();
        return task -> {
            Thread thread = factory.newThread(task);
            // Libraries find their plugins through it, and Spark loads Firth's jar in a child loader.
            thread.setContextClassLoader(Threads.class.getClassLoader());
            return thread;
        };
    }

    /** Idle threads end. Callers bound the queue by how much they submit. */
    public static ExecutorService pool(String name, int threads) {
        ThreadPoolExecutor pool =
                new ThreadPoolExecutor(threads, threads, 1, TimeUnit.MINUTES, new LinkedBlockingQueue<>(), named(name));
        pool.allowCoreThreadTimeOut(true);
        return pool;
    }

    public static ScheduledExecutorService timer(String name) {
        ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(1, named(name));
        timer.setRemoveOnCancelPolicy(true);
        return timer;
    }

    /** Repeats a task, which a failure does not end. */
    @CanIgnoreReturnValue
    public static ScheduledFuture<?> repeat(
            ScheduledExecutorService timer, Duration pause, String what, Runnable task) {
        Runnable guarded = () -> {
            try {
                task.run();
            } catch (RuntimeException e) {
                if (!timer.isShutdown()) {
                    LOG.warn("{} failed, and will be tried again: {}", what, e.getMessage());
                }
            }
        };
        return timer.scheduleWithFixedDelay(guarded, pause.toNanos(), pause.toNanos(), TimeUnit.NANOSECONDS);
    }

    /** Interrupts the threads and waits for them to end. */
    public static void stop(ExecutorService threads) {
        threads.shutdownNow();
        if (!Uninterruptibles.awaitTerminationUninterruptibly(threads, STOP_SECONDS, TimeUnit.SECONDS)) {
            LOG.warn("A background task did not stop within {} s.", STOP_SECONDS);
        }
    }

    /** Waits for a result. A failure is thrown anew, so that its trace shows the waiting thread too. */
    @CanIgnoreReturnValue
    public static <T> T join(Future<T> future) {
        try {
            return future.get();
        } catch (InterruptedException e) {
            throw FirthException.interrupted(e);
        } catch (ExecutionException e) {
            FirthException failure = FirthException.of(e);
            throw new FirthException(failure.code(), failure.getMessage(), failure.getCause());
        }
    }

    /** Fails as soon as one of them does. */
    public static <T> CompletableFuture<List<T>> all(List<CompletableFuture<T>> futures) {
        CompletableFuture<List<T>> all = CompletableFuture.allOf(futures.toArray(CompletableFuture<?>[]::new))
                .thenApply(done -> futures.stream().map(CompletableFuture::join).toList());
        for (CompletableFuture<T> one : futures) {
            Future<?> unused = one.whenComplete((result, failure) -> {
                if (failure != null) {
                    all.completeExceptionally(failure);
                }
            });
        }
        return all;
    }
}
