package io.firth.server.simulation;

import com.google.common.util.concurrent.ForwardingFuture;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.AbstractExecutorService;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Delayed;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;

/** A pool or a timer whose tasks are events. One with a single thread keeps them in order and apart, and any other has no limit. */
final class SimulatedPool extends AbstractExecutorService implements ScheduledExecutorService {
    private final SimulatedProcess process;
    private final boolean singleThread;

    /** With a single thread, the first is running or about to. */
    private final Queue<Runnable> queue = new ArrayDeque<>();

    private boolean stopped;

    SimulatedPool(SimulatedProcess process, boolean singleThread) {
        this.process = process;
        this.singleThread = singleThread;
    }

    @Override
    public void execute(Runnable task) {
        if (!singleThread) {
            start(task);
        } else if (queue.add(task) && queue.size() == 1) {
            start(this::runFirst);
        }
    }

    private void runFirst() {
        queue.element().run();
        queue.remove();
        if (!queue.isEmpty()) {
            start(this::runFirst);
        }
    }

    private void start(Runnable task) {
        process.after(process.waking(), () -> {
            if (!stopped) {
                task.run();
            }
        });
    }

    private void executeAfter(long nanos, Runnable task) {
        process.after(Duration.ofNanos(nanos), () -> execute(task));
    }

    @Override
    public ScheduledFuture<?> schedule(Runnable task, long delay, TimeUnit unit) {
        return schedule(Executors.callable(task), delay, unit);
    }

    @Override
    public <V> ScheduledFuture<V> schedule(Callable<V> task, long delay, TimeUnit unit) {
        FutureTask<V> result = new FutureTask<>(task);
        executeAfter(unit.toNanos(delay), result);
        return new Scheduled<>(result);
    }

    @Override
    public ScheduledFuture<?> scheduleWithFixedDelay(Runnable task, long first, long pause, TimeUnit unit) {
        Future<?> cancelled = new CompletableFuture<>();
        repeat(task, unit.toNanos(first), unit.toNanos(pause), cancelled);
        return new Scheduled<>(cancelled);
    }

    private void repeat(Runnable task, long first, long pause, Future<?> cancelled) {
        executeAfter(first, () -> {
            if (!cancelled.isDone()) {
                task.run();
                repeat(task, pause, pause, cancelled);
            }
        });
    }

    @Override
    public ScheduledFuture<?> scheduleAtFixedRate(Runnable task, long first, long period, TimeUnit unit) {
        return scheduleWithFixedDelay(task, first, period, unit);
    }

    /** Only for cancelling. */
    private static final class Scheduled<V> extends ForwardingFuture.SimpleForwardingFuture<V>
            implements ScheduledFuture<V> {
        Scheduled(Future<V> result) {
            super(result);
        }

        @Override
        public long getDelay(TimeUnit unit) {
            throw new UnsupportedOperationException();
        }

        @Override
        public int compareTo(Delayed other) {
            throw new UnsupportedOperationException();
        }
    }

    @Override
    public void shutdown() {
        stopped = true;
    }

    @Override
    public List<Runnable> shutdownNow() {
        shutdown();
        return List.of();
    }

    @Override
    public boolean isShutdown() {
        return stopped;
    }

    @Override
    public boolean isTerminated() {
        return stopped;
    }

    @Override
    public boolean awaitTermination(long timeout, TimeUnit unit) {
        return stopped;
    }
}
