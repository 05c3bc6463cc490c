package io.firth.gateway.backend;

import com.google.common.util.concurrent.MoreExecutors;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Memory and places that clients hold for as long as they take to send or to read. A client may be slow while there is room. Once others
 * wait for room, one that has kept the node waiting for longer than the grace is evicted.
 *
 * <p>One share at a time is not counted against the bytes. So shares that are all half grown cannot wait for each other for ever, and the
 * bound is the bytes plus the largest share. Thread-safe.
 */
public final class Room {
    /** How often it looks again for a share whose grace is over, while others wait. */
    private static final Duration PAUSE = Duration.ofMillis(250);

    private final long limit;
    private final int places;
    private final Duration grace;
    private final Set<Share> shares = new LinkedHashSet<>();
    private final Set<Share> waiting = new LinkedHashSet<>();

    private long taken;
    private @Nullable Share uncounted;
    private boolean looksAgain;

    public Room(long bytes, int places, Duration grace) {
        limit = bytes;
        this.places = places;
        this.grace = grace;
    }

    /** What one client holds. Closing it again has no effect. */
    public final class Share implements AutoCloseable {
        private final Runnable evict;
        private long bytes;
        private long wanted;
        private CompletableFuture<Boolean> granted = CompletableFuture.completedFuture(true);
        private boolean awaitsClient;
        private long awaitedSince;

        private Share(Runnable evict) {
            this.evict = evict;
        }

        /** It cannot be evicted. That is so at first, and once it is resized. */
        public void awaitNode() {
            synchronized (Room.this) {
                awaitsClient = false;
            }
        }

        /** Its grace starts now. */
        public void awaitClient() {
            synchronized (Room.this) {
                awaitsClient = true;
                awaitedSince = System.nanoTime();
            }
        }

        /**
         * Completes once the share has this size, which is at once if it shrinks. Completing the result from outside gives up the wait.
         * What depends on it must not block.
         */
        public CompletableFuture<Boolean> resize(long size) {
            CompletableFuture<Boolean> result = new CompletableFuture<>();
            synchronized (Room.this) {
                if (!shares.contains(this)) {
                    return CompletableFuture.failedFuture(Slots.busy());
                }
                awaitsClient = false;
                wanted = size;
                granted = result;
                if (size <= bytes) {
                    hold(size);
                    result.complete(true);
                } else {
                    waiting.add(this);
                }
            }
            settle();
            return result;
        }

        /** As {@link #resize}, but it keeps its size if it would have to wait. */
        public boolean tryResize(long size) {
            CompletableFuture<Boolean> result = resize(size);
            result.complete(false);
            return !result.isCompletedExceptionally() && result.join();
        }

        /** For bytes that have arrived without asking. Returns false if the room would then hold more than twice its limit. */
        public boolean growUnasked(long size) {
            synchronized (Room.this) {
                if (size <= bytes) {
                    return true;
                }
                boolean fits = shares.contains(this) && counted() + size - bytes <= 2 * limit;
                if (fits) {
                    hold(size);
                }
                return fits;
            }
        }

        private void hold(long size) {
            taken += size - bytes;
            bytes = size;
        }

        private void leave() {
            hold(0);
            shares.remove(this);
            waiting.remove(this);
            uncounted = equals(uncounted) ? null : uncounted;
        }

        @Override
        public void close() {
            synchronized (Room.this) {
                leave();
            }
            settle();
        }
    }

    /**
     * Takes a place, if need be from whoever is longest past the grace, or fails as {@link Slots#busy}.
     *
     * @param evict ends the client's call and frees its memory, without blocking
     */
    public Share enter(Runnable evict) {
        Share share = new Share(evict);
        Optional<Share> evicted = Optional.empty();
        synchronized (this) {
            if (shares.size() >= places) {
                evicted = overdue().min(Comparator.comparingLong(other -> other.awaitedSince));
                evicted.orElseThrow(Slots::busy).leave();
            }
            shares.add(share);
        }
        evicted.ifPresent(other -> {
            other.evict.run();
            settle();
        });
        return share;
    }

    public synchronized long takenBytes() {
        return taken;
    }

    public synchronized int takenPlaces() {
        return shares.size();
    }

    private long counted() {
        return taken - (uncounted == null ? 0 : uncounted.bytes);
    }

    private Stream<Share> overdue() {
        long now = System.nanoTime();
        return shares.stream().filter(share -> share.awaitsClient && now - share.awaitedSince >= grace.toNanos());
    }

    /** Serves those who wait. Others' code runs outside the lock. */
    private void settle() {
        List<Runnable> effects = new ArrayList<>();
        synchronized (this) {
            for (grant(effects); !waiting.isEmpty(); grant(effects)) {
                // One that holds no more than an even part is not the reason why others wait.
                Optional<Share> largest = overdue()
                        .filter(share -> share.bytes > limit / places || share.equals(uncounted))
                        .max(Comparator.comparingLong(share -> share.bytes));
                if (largest.isEmpty()) {
                    lookAgain();
                    break;
                }
                largest.get().leave();
                effects.add(largest.get().evict);
            }
        }
        effects.forEach(Runnable::run);
    }

    private void grant(List<Runnable> effects) {
        uncounted = taken <= limit ? null : uncounted;
        for (Share share : List.copyOf(waiting)) {
            CompletableFuture<Boolean> granted = share.granted;
            boolean fits = counted() + share.wanted - share.bytes <= limit;
            if (granted.isDone()) {
                waiting.remove(share);
            } else if (fits || uncounted == null || share.equals(uncounted)) {
                uncounted = fits ? uncounted : share;
                share.hold(share.wanted);
                waiting.remove(share);
                effects.add(() -> granted.complete(true));
            }
        }
    }

    private void lookAgain() {
        if (!looksAgain) {
            looksAgain = true;
            Future<?> unused = CompletableFuture.runAsync(
                    () -> {
                        synchronized (this) {
                            looksAgain = false;
                        }
                        settle();
                    },
                    CompletableFuture.delayedExecutor(
                            PAUSE.toMillis(), TimeUnit.MILLISECONDS, MoreExecutors.directExecutor()));
        }
    }
}
