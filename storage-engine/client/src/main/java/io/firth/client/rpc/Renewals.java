package io.firth.client.rpc;

import io.firth.proto.Change;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** Keeps leases and open commits alive while they are in use, with one renewal for all users of each. Thread-safe. */
public final class Renewals {
    static final Duration TICK = Duration.ofMillis(100);

    /** Ends one use. */
    public interface Hold extends AutoCloseable {
        @Override
        void close();
    }

    private static final class Use {
        final long periodNanos;
        final List<BooleanSupplier> users = new ArrayList<>();
        long dueAt;
        boolean usedSinceRenewal;

        Use(Duration lifetime, boolean fresh) {
            periodNanos = Math.min(lifetime.toMillis() / 3, Duration.ofHours(1).toMillis()) * 1_000_000;
            dueAt = System.nanoTime() + (fresh ? periodNanos : 0);
        }
    }

    private final Consumer<Change> send;
    private final Map<Change, Use> uses = new HashMap<>();

    Renewals(Consumer<Change> send) {
        this.send = send;
    }

    /** {@code fresh} says that the caller has only just taken what it holds. */
    public Hold hold(Change renewal, Duration lifetime, boolean fresh) {
        AtomicBoolean held = new AtomicBoolean(true);
        holdWhile(renewal, lifetime, fresh, held::get);
        return () -> held.set(false);
    }

    /** For what its one user has just taken, and nobody will use again. It is forgotten as soon as it is closed. */
    public Hold holdAlone(Change renewal, Duration lifetime) {
        holdWhile(renewal, lifetime, true, () -> true);
        return () -> forget(renewal);
    }

    private synchronized void forget(Change renewal) {
        uses.remove(renewal);
    }

    public synchronized void holdWhile(Change renewal, Duration lifetime, boolean fresh, BooleanSupplier inUse) {
        Use use = uses.computeIfAbsent(renewal, absent -> new Use(lifetime, fresh));
        use.users.add(inUse);
        // Readers may each be done within a tick, yet go on for longer than the lease lasts.
        use.usedSinceRenewal |= !fresh;
    }

    void tick() {
        due().forEach(send);
    }

    private synchronized List<Change> due() {
        long now = System.nanoTime();
        List<Change> due = new ArrayList<>();
        uses.entrySet().removeIf(entry -> {
            Use use = entry.getValue();
            use.users.removeIf(user -> !user.getAsBoolean());
            if (now - use.dueAt < 0) {
                return false;
            }
            if (use.users.isEmpty() && !use.usedSinceRenewal) {
                return true;
            }
            due.add(entry.getKey());
            use.dueAt = now + use.periodNanos;
            use.usedSinceRenewal = false;
            return false;
        });
        return due;
    }
}
