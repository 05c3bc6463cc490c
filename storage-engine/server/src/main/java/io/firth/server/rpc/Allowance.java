package io.firth.server.rpc;

import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Bytes that calls may hold at once. One connection gets at most half. A client may be slow while there is room, but once another connection
 * finds none, calls whose clients have kept the server waiting for longer than the grace are evicted. Thread-safe.
 */
final class Allowance {
    private final long limit;
    private final Duration grace;
    private final Clock clock;
    private final Map<Object, Long> byConnection = new HashMap<>();

    /** Since when each has waited for its client, the longest first. */
    private final Map<Share, Long> awaitingClients = new LinkedHashMap<>();

    private long taken;

    Allowance(long limit, Duration grace, Clock clock) {
        this.limit = limit;
        this.grace = grace;
        this.clock = clock;
    }

    /** What one call holds. Once it is closed or evicted, it takes nothing more. */
    final class Share {
        private final Object connection;
        private final Runnable evict;
        private long bytes;
        private boolean closed;

        private Share(Object connection, Runnable evict) {
            this.connection = connection;
            this.evict = evict;
        }

        /** A call that is larger than the limit gets its turn alone. */
        boolean take(long more) {
            List<Share> evicted;
            boolean fits;
            synchronized (Allowance.this) {
                long own = byConnection.getOrDefault(connection, 0L);
                if (closed || (own > 0 && own + more > limit / 2)) {
                    return false;
                }
                evicted = stalledInTheWayOf(connection, more);
                evicted.forEach(Share::close);
                fits = fits(taken, more);
                if (fits) {
                    hold(bytes + more);
                }
            }
            evicted.forEach(other -> other.evict.run());
            return fits;
        }

        /** For bytes that are in memory already. It grows by more than {@code slack} only while half of the allowance is free. */
        boolean resize(long size, long slack) {
            synchronized (Allowance.this) {
                boolean fits = !closed && (size <= bytes + slack || taken < limit / 2);
                if (fits) {
                    hold(size);
                }
                return fits;
            }
        }

        private void hold(long size) {
            long more = size - bytes;
            bytes = size;
            taken += more;
            byConnection.compute(connection, (same, own) -> {
                long sum = (own == null ? 0 : own) + more;
                return sum == 0 ? null : sum;
            });
        }

        /** Its grace starts now. */
        void awaitClient() {
            synchronized (Allowance.this) {
                awaitingClients.remove(this);
                if (bytes > 0) {
                    awaitingClients.put(this, clock.millis());
                }
            }
        }

        /** It cannot be evicted, as at first. */
        void awaitServer() {
            synchronized (Allowance.this) {
                awaitingClients.remove(this);
            }
        }

        void close() {
            synchronized (Allowance.this) {
                closed = true;
                awaitingClients.remove(this);
                hold(0);
            }
        }
    }

    /** {@code evict} ends the call and frees its memory, without blocking. */
    Share share(Object connection, Runnable evict) {
        return new Share(connection, evict);
    }

    private boolean fits(long held, long more) {
        return held == 0 || held + more <= limit;
    }

    /** No more than are needed. Not the connection's own, or a client on a slow link would keep ending the calls that it waits for. */
    private List<Share> stalledInTheWayOf(Object connection, long more) {
        List<Share> stalled = new ArrayList<>();
        long left = taken;
        for (Map.Entry<Share, Long> waiting : awaitingClients.entrySet()) {
            if (fits(left, more) || clock.millis() - waiting.getValue() < grace.toMillis()) {
                break;
            }
            if (!waiting.getKey().connection.equals(connection)) {
                stalled.add(waiting.getKey());
                left -= waiting.getKey().bytes;
            }
        }
        return stalled;
    }

    synchronized long taken() {
        return taken;
    }
}
