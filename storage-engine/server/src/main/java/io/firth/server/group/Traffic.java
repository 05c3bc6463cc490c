package io.firth.server.group;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.time.Duration;

/**
 * The bytes that a bucket has lately written and read here, by which a rebalance judges its load. It is not replicated.
 * Thread-safe.
 */
final class Traffic {
    private static final double HALF_LIFE_NANOS = (double) Duration.ofMinutes(5).toNanos();

    private double bytes;
    private long countedAt;

    /** Returns the sum. */
    @CanIgnoreReturnValue
    synchronized long add(long count, long nanos) {
        bytes = count + (bytes == 0 ? 0 : bytes * Math.pow(0.5, Math.max(0, nanos - countedAt) / HALF_LIFE_NANOS));
        countedAt = nanos;
        return (long) bytes;
    }
}
