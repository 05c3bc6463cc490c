package io.firth.gateway.backend;

import static io.firth.ErrorCode.UNAVAILABLE;

import io.firth.FirthException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Bounds how many requests do something at once, and so their memory. The others wait in the order in which they came, without a
 * thread. Each protocol bounds its own requests, and so the queue. Thread-safe.
 */
public final class Slots {
    public static final Duration PATIENCE = Duration.ofSeconds(20);

    /** Closing it again has no effect. */
    public final class Slot implements AutoCloseable {
        private final AtomicBoolean held = new AtomicBoolean(true);

        private Slot() {}

        @Override
        public void close() {
            if (held.getAndSet(false)) {
                handOn();
            }
        }
    }

    private final Duration patience;
    private final Queue<CompletableFuture<Slot>> waiting = new ArrayDeque<>();
    private int free;

    public Slots(int count) {
        this(count, PATIENCE);
    }

    public Slots(int count, Duration patience) {
        free = count;
        this.patience = patience;
    }

    /** Whether anyone waits for a slot. */
    public synchronized boolean isWanted() {
        return !waiting.isEmpty();
    }

    public static FirthException busy() {
        return UNAVAILABLE.error("The node is busy with other requests. Try again, or try another node.");
    }

    /**
     * Fails as {@link #busy} if no slot comes in time. Completing the result from outside leaves the queue. It completes on the thread
     * that frees a slot, so what depends on it must not block.
     */
    public CompletableFuture<Slot> take() {
        CompletableFuture<Slot> slot = new CompletableFuture<>();
        synchronized (this) {
            if (free > 0) {
                free--;
                return CompletableFuture.completedFuture(new Slot());
            }
            waiting.add(slot);
        }
        CompletableFuture<Boolean> late =
                new CompletableFuture<Boolean>().completeOnTimeout(true, patience.toMillis(), TimeUnit.MILLISECONDS);
        Future<?> unusedRefusal = late.thenRun(() -> slot.completeExceptionally(busy()));
        Future<?> unusedCleanup = slot.whenComplete((taken, failure) -> {
            late.cancel(false);
            forget(slot);
        });
        return slot;
    }

    @SuppressWarnings("CollectionUndefinedEquality") // A waiter is only ever equal to itself.
    private synchronized void forget(CompletableFuture<Slot> waiter) {
        waiting.remove(waiter);
    }

    private void handOn() {
        CompletableFuture<Slot> next;
        do {
            synchronized (this) {
                next = waiting.poll();
                if (next == null) {
                    free++;
                    return;
                }
            }
        } while (!next.complete(new Slot()));
    }
}
