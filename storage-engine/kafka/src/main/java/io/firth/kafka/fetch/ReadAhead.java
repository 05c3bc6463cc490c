package io.firth.kafka.fetch;

import io.firth.gateway.backend.RequestScope;
import io.firth.wire.Threads;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Reads a consumer's next records while it works on the last, if it is behind. What nobody asks for within a second is
 * dropped. Thread-safe.
 */
final class ReadAhead {
    private static final int KEPT_MILLIS = 1000;
    private static final Executor THREADS = Threads.pool("kafka-read-ahead", 2);
    /**
     * {@code wanted} must equal the next request, whose partitions may be in any order. {@code taken} ends its time.
     */
    private record Guess(
            Set<List<Object>> wanted, CompletableFuture<PartitionReads> reads, CompletableFuture<Boolean> taken) {}
    /** For all connections. Each place holds one answer. */
    private final Semaphore places;

    private final AtomicReference<@Nullable Guess> guess = new AtomicReference<>();

    ReadAhead(Semaphore places) {
        this.places = places;
    }

    void begin(PartitionReads next) {
        if (!places.tryAcquire()) {
            return;
        }
        Guess made = new Guess(
                next.wanted(),
                next.readOnce(new RequestScope(THREADS)).thenApply(bytes -> next),
                new CompletableFuture<>());
        guess.set(made);
        Future<?> unused = CompletableFuture.allOf(
                        made.reads(), made.taken().completeOnTimeout(false, KEPT_MILLIS, TimeUnit.MILLISECONDS))
                .whenComplete((over, failure) -> {
                    guess.compareAndSet(made, null);
                    places.release();
                });
    }
    /** The same reads with their first records, if it has those, and otherwise as they are. */
    CompletableFuture<PartitionReads> advance(PartitionReads fresh) {
        Guess last = guess.getAndSet(null);
        if (last == null || !last.taken().complete(true) || !last.wanted().equals(fresh.wanted())) {
            return CompletableFuture.completedFuture(fresh);
        }
        return last.reads().handle((read, failure) -> failure == null && read.areStillGood() ? read : fresh);
    }
}
