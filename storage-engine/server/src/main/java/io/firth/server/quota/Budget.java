package io.firth.server.quota;

import java.util.concurrent.CompletableFuture;

/**
 * What one principal may still read, or write, on this server. A call asks before it begins, and pays when it knows its size. So a
 * call of any size gets through, and the next one waits until the debt is paid off. Thread-safe, and never blocks.
 */
public interface Budget {
    /** For a port that tells its clients to come again: fails with {@code QUOTA_EXCEEDED}, which says when, while there is a debt. */
    void check();

    /** For a port that slows its clients down. Completing the result from outside gives up the wait. What depends on it must not block. */
    CompletableFuture<Boolean> whenPaidOff();

    void charge(long bytes);
}
