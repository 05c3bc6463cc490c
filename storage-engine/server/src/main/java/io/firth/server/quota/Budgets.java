package io.firth.server.quota;

import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import com.google.common.cache.LoadingCache;
import com.google.common.cache.RemovalNotification;
import io.firth.proto.Quota;
import io.firth.proto.Topology;
import io.firth.server.security.Caller;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Clock;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** One server's budgets, which all of its ports share. Thread-safe. */
public final class Budgets {
    private static final Budget EXEMPT = new Budget() {
        @Override
        public void check() {}

        @Override
        public CompletableFuture<Boolean> whenPaidOff() {
            return CompletableFuture.completedFuture(true);
        }

        @Override
        public void charge(long bytes) {}
    };

    private record Key(String principal, Quota.Traffic traffic) {}

    private final LoadingCache<Key, TokenBucket> buckets;

    public Budgets(Supplier<Topology> topology, Clock clock, MeterRegistry metrics) {
        buckets = CacheBuilder.newBuilder()
                .maximumSize(2L * Quotas.MAX_QUOTAS)
                .removalListener((RemovalNotification<Key, TokenBucket> forgotten) ->
                        Optional.ofNullable(forgotten.getValue()).ifPresent(bucket -> bucket.removeFrom(metrics)))
                .build(CacheLoader.from(
                        key -> new TokenBucket(key.principal(), key.traffic(), topology, clock, metrics)));
    }

    /** Servers are exempt. What a gateway does for a caller was charged when it came in. */
    public Budget of(Caller caller, Quota.Traffic traffic) {
        return caller.isServer() ? EXEMPT : buckets.getUnchecked(new Key(caller.name(), traffic));
    }
}
