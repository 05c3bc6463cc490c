package io.firth.server.quota;

import com.google.common.base.Ascii;
import com.google.common.collect.Comparators;
import com.google.common.util.concurrent.MoreExecutors;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.proto.Quota;
import io.firth.proto.Topology;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.time.Clock;
import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** A budget that grows at its principal's rate, and saves up one second's worth. */
final class TokenBucket implements Budget {
    /** A quota may be raised during a wait. */
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(1);

    private final String principal;
    private final Quota.Traffic traffic;
    private final Supplier<Topology> topology;
    private final Clock clock;
    private final Counter charged;
    private final Counter throttled;

    private long topologyVersion = -1;
    private long rate = Long.MAX_VALUE;

    /** Bytes that the rate has yet to make up for. Up to one second's worth is no debt. */
    private double spent;

    private long spentAtMillis;

    TokenBucket(
            String principal, Quota.Traffic traffic, Supplier<Topology> topology, Clock clock, MeterRegistry metrics) {
        this.principal = principal;
        this.traffic = traffic;
        this.topology = topology;
        this.clock = clock;
        Tags tags = Tags.of("principal", principal, "traffic", Ascii.toLowerCase(traffic.name()));
        charged = Counter.builder("firth.quota.bytes")
                .description("Bytes that count against a principal's quota")
                .tags(tags)
                .register(metrics);
        throttled = Counter.builder("firth.quota.throttled")
                .description("Times that a principal had to wait for its quota")
                .tags(tags)
                .register(metrics);
    }

    void removeFrom(MeterRegistry metrics) {
        metrics.remove(charged);
        metrics.remove(throttled);
    }

    private void refill() {
        long now = clock.millis();
        // A clock that is set back must not add to the debt.
        spent = rate == Long.MAX_VALUE ? 0 : Math.max(0, spent - rate / 1000.0 * Math.max(0, now - spentAtMillis));
        spentAtMillis = now;
        Topology known = topology.get();
        if (known.getVersion() != topologyVersion) {
            topologyVersion = known.getVersion();
            rate = Quotas.rate(known, principal, traffic);
        }
    }

    private synchronized Duration delay() {
        refill();
        return Duration.ofMillis((long) Math.ceil(Math.max(0, spent - rate) * 1000 / rate));
    }

    @Override
    public synchronized void check() {
        Duration delay = delay();
        if (!delay.isZero()) {
            throttled.increment();
            throw new FirthException(
                    ErrorCode.QUOTA_EXCEEDED,
                    String.format(
                            Locale.ROOT,
                            "'%s' is over its %s quota of %,d bytes a second. Try again in %,d ms, or ask an administrator to raise it with 'firth quota'.",
                            principal,
                            Ascii.toLowerCase(traffic.name()),
                            rate,
                            delay.toMillis()),
                    null,
                    delay);
        }
    }

    @Override
    public CompletableFuture<Boolean> whenPaidOff() {
        CompletableFuture<Boolean> paid = new CompletableFuture<>();
        completeWhenPaidOff(paid);
        if (!paid.isDone()) {
            throttled.increment();
        }
        return paid;
    }

    private void completeWhenPaidOff(CompletableFuture<Boolean> paid) {
        Duration pause = Comparators.min(delay(), LONGEST_PAUSE);
        if (pause.isZero()) {
            paid.complete(true);
        } else if (!paid.isDone()) {
            CompletableFuture.delayedExecutor(pause.toMillis(), TimeUnit.MILLISECONDS, MoreExecutors.directExecutor())
                    .execute(() -> completeWhenPaidOff(paid));
        }
    }

    @Override
    public synchronized void charge(long bytes) {
        refill();
        spent += (double) bytes;
        charged.increment((double) bytes);
    }
}
