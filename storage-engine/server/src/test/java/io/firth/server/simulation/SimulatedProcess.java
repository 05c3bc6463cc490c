package io.firth.server.simulation;

import io.firth.server.scheduling.Scheduler;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;

/** One life of a server or a client. Nothing of it runs once it is killed. */
final class SimulatedProcess implements Scheduler {
    private final String name;
    private final EventLoop loop;
    private final Faults faults;
    private final Map<String, Executor> sharedPools = new HashMap<>();
    private boolean alive = true;

    SimulatedProcess(String name, EventLoop loop, Faults faults) {
        this.name = name;
        this.loop = loop;
        this.faults = faults;
    }

    boolean isAlive() {
        return alive;
    }

    void kill() {
        alive = false;
    }

    void after(Duration delay, Runnable action) {
        loop.after(delay, () -> {
            if (alive) {
                action.run();
            }
        });
    }

    CompletableFuture<Void> pause(Duration time) {
        return completeOnTimeout(new CompletableFuture<>(), null, time);
    }

    /** How long a thread takes to wake. */
    Duration waking() {
        return faults.happens(Fault.THREAD_STALLED, 0.002) ? loop.millis(2, 4000) : loop.millis(0.005, 0.2);
    }

    @Override
    public long nanoTime() {
        return loop.now();
    }

    @Override
    public long randomId() {
        return loop.random().nextLong();
    }

    @Override
    public ExecutorService pool(String name, int threads) {
        return new SimulatedPool(this, threads == 1);
    }

    @Override
    public Executor sharedPool(String name, int threads) {
        return sharedPools.computeIfAbsent(name, absent -> pool(name, threads));
    }

    @Override
    public ScheduledExecutorService timer(String name) {
        return new SimulatedPool(this, true);
    }

    @Override
    public <T> CompletableFuture<T> completeOnTimeout(CompletableFuture<T> future, T value, Duration time) {
        if (!future.isDone()) {
            after(time, () -> future.complete(value));
        }
        return future;
    }

    @Override
    public <T> T join(Future<T> future) {
        await(future);
        await(pause(waking()));
        return Threads.join(future);
    }

    private void await(Future<?> future) {
        loop.runUntil(() -> future.isDone() || !alive);
        if (!alive) {
            throw new EventLoop.Unwind();
        }
    }

    @Override
    public String toString() {
        return name;
    }
}
