package io.firth.server.metalog;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** Orders the commands of a state machine and its readers, and wakes those who wait for its state. Thread-safe. */
public final class StateLock {
    /** Each future completes once its condition holds. */
    private final Map<CompletableFuture<Boolean>, BooleanSupplier> awaited = new LinkedHashMap<>();

    public synchronized <T> T read(Supplier<T> reader) {
        return reader.get();
    }

    @CanIgnoreReturnValue
    public synchronized <T> T change(Supplier<T> change) {
        try {
            return change.get();
        } finally {
            awaited.entrySet()
                    .removeIf(waiter -> waiter.getKey().isDone()
                            || (waiter.getValue().getAsBoolean()
                                    && waiter.getKey().complete(true)));
        }
    }

    /** The condition is tested after each change, and must not throw. What follows the result must run on another thread. */
    synchronized CompletableFuture<Boolean> when(BooleanSupplier condition) {
        CompletableFuture<Boolean> met = new CompletableFuture<>();
        if (condition.getAsBoolean()) {
            met.complete(true);
        } else {
            awaited.keySet().removeIf(CompletableFuture::isDone);
            awaited.put(met, condition);
        }
        return met;
    }
}
