package io.firth.server.subscription;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import com.google.common.collect.Multimaps;
import io.firth.FirthException;
import io.firth.proto.BucketOffsets;
import io.firth.proto.LogRange;
import io.firth.proto.PartitionMeta;
import io.firth.spec.Bucket;
import io.firth.spec.Rescales;
import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.function.LongPredicate;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Learns where the logs of one subscription's buckets end, by long-polling their groups while a consumer waits. Its
 * callers hold the lock that it is given, which also guards the ledger.
 */
final class LogEndWatcher {
    private static final long DISCOVERY_NANOS = Duration.ofSeconds(1).toNanos();

    /** Both are called under the lock. */
    interface Listener {
        boolean isWaiting();

        /** A group has answered, so the ledger may have more. */
        void heard();
    }

    private final TableLogs logs;
    private final DeliveryLedger ledger;
    private final Object lock;
    private final Executor thread;
    private final Listener listener;

    /** The groups that are being asked for their ends, and those that have answered before. */
    private final Set<Integer> watched = new HashSet<>();

    private final Set<Integer> heard = new HashSet<>();
    private final SortedMap<Integer, String> errors = new TreeMap<>();
    private Map<Long, Bucket> buckets = Map.of();
    private List<PartitionMeta> closed = List.of();
    private long discoveredAt;

    /** {@code thread} takes the groups' answers, which may come on an apply thread. */
    LogEndWatcher(TableLogs logs, DeliveryLedger ledger, Object lock, Executor thread, Listener listener) {
        this.logs = logs;
        this.ledger = ledger;
        this.lock = lock;
        this.thread = thread;
        this.listener = listener;
        discover();
    }

    private void discover() {
        buckets = Maps.uniqueIndex(logs.buckets(), Bucket::id);
        ledger.retain(buckets.keySet());
        errors.keySet().retainAll(byGroup().keySet());
        ledger.acknowledge("", SubscriptionCatalog.gaps(buckets.values()));
        closed = buckets.values().stream()
                .filter(bucket -> bucket.index() == 0 && bucket.isClosed())
                .map(Bucket::partition)
                .toList();
        discoveredAt = System.nanoTime();
    }

    /** One that the ledger has records of. */
    Bucket bucket(long id) {
        return requireNonNull(buckets.get(id));
    }

    /**
     * By id: the buckets that can give records now. One whose group has no leader would keep a consumer from the
     * others.
     */
    LongPredicate servable() {
        Predicate<Bucket> inOrder = Rescales.readable(closed, ledger::reached);
        return id -> logs.isLed(bucket(id).group()) && inOrder.test(bucket(id));
    }

    /** Of a group whose last answer was a failure. */
    Optional<String> error() {
        return errors.values().stream().findFirst();
    }

    /** Polls the groups that are not being polled. */
    void watch() {
        if (System.nanoTime() - discoveredAt > DISCOVERY_NANOS) {
            discover();
        }
        byGroup().forEach((group, hosted) -> {
            // One failure is enough to say that a group has no leader.
            if ((logs.isLed(group) || !errors.containsKey(group)) && watched.add(group)) {
                Future<?> unused =
                        ask(group, hosted, heard.contains(group)).thenAccept(answered -> watchAgain(group, answered));
            }
        });
    }

    /** Asks every group where its logs end now. The result says whether all have answered. */
    CompletableFuture<Boolean> refresh() {
        discover();
        return byGroup().entrySet().stream()
                .map(hosted -> ask(hosted.getKey(), hosted.getValue(), false))
                .reduce(
                        CompletableFuture.completedFuture(true),
                        (some, other) -> some.thenCombine(other, Boolean::logicalAnd));
    }

    private Map<Integer, Collection<Bucket>> byGroup() {
        return Multimaps.index(buckets.values(), Bucket::group).asMap();
    }

    /** After a failure, the next call of {@link #watch} does. */
    private void watchAgain(int group, boolean answered) {
        synchronized (lock) {
            watched.remove(group);
            if (answered && listener.isWaiting()) {
                watch();
            }
        }
    }

    private CompletableFuture<Boolean> ask(int group, Collection<Bucket> hosted, boolean wait) {
        List<LogRange> known = hosted.stream()
                .map(bucket -> LogRange.newBuilder()
                        .setBucket(bucket.id())
                        .setFrom(ledger.end(bucket.id()))
                        .build())
                .toList();
        return logs.ends(group, known, wait).handleAsync((ends, failure) -> learn(group, ends, failure), thread);
    }

    private boolean learn(int group, List<BucketOffsets> ends, @Nullable Throwable failure) {
        synchronized (lock) {
            if (failure != null) {
                // A bucket may have moved.
                discoveredAt -= DISCOVERY_NANOS;
                heard.remove(group);
                errors.put(group, String.valueOf(FirthException.of(failure).getMessage()));
                return false;
            }
            heard.add(group);
            errors.remove(group);
            ends.stream()
                    .filter(bucket -> buckets.containsKey(bucket.getBucket()))
                    .forEach(bucket -> ledger.grow(bucket.getBucket(), bucket.getEnd()));
            listener.heard();
            return true;
        }
    }
}
