package io.firth.server.scheduling;

import io.firth.wire.Threads;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** Real threads and real time. */
final class SystemScheduler implements Scheduler {
    private final SecureRandom random = new SecureRandom();
    private final Map<String, Executor> sharedPools = new ConcurrentHashMap<>();

    @Override
    public long nanoTime() {
        return System.nanoTime();
    }

    @Override
    public long randomId() {
        return random.nextLong();
    }

    @Override
    public ExecutorService pool(String name, int threads) {
        return Threads.pool(name, threads);
    }

    @Override
    public Executor sharedPool(String name, int threads) {
        return sharedPools.computeIfAbsent(name, absent -> pool(name, threads));
    }

    @Override
    public ScheduledExecutorService timer(String name) {
        return Threads.timer(name);
    }

    @Override
    public <T> CompletableFuture<T> completeOnTimeout(CompletableFuture<T> future, T value, Duration time) {
        return future.completeOnTimeout(value, time.toNanos(), TimeUnit.NANOSECONDS);
    }

    @Override
    public <T> T join(Future<T> future) {
        return Threads.join(future);
    }
}
