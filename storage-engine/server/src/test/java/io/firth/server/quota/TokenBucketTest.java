package io.firth.server.quota;

import static io.firth.proto.Quota.Traffic.READ;
import static io.firth.proto.Quota.Traffic.WRITE;
import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.proto.Quota;
import io.firth.proto.Topology;
import io.firth.testing.ManualClock;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.util.Random;
import org.junit.jupiter.api.Test;

class TokenBucketTest {
    private final ManualClock clock = new ManualClock();
    private Topology topology = Topology.getDefaultInstance();
    private final Budget alice = budget("alice", WRITE);

    private Budget budget(String principal, Quota.Traffic traffic) {
        return new TokenBucket(principal, traffic, () -> topology, clock, new SimpleMeterRegistry());
    }

    private void set(String principal, Quota.Traffic traffic, long rate) {
        Quota quota = Quota.newBuilder()
                .setPrincipal(principal)
                .setTraffic(traffic)
                .setBytesPerSecond(rate)
                .build();
        topology = Quotas.set(topology, quota).toBuilder()
                .setVersion(topology.getVersion() + 1)
                .build();
    }

    private static long waitMillis(Budget budget) {
        try {
            budget.check();
            return 0;
        } catch (FirthException e) {
            return e.retryAfter().toMillis();
        }
    }

    private static long waitAfter(Budget budget, long bytes) {
        budget.charge(bytes);
        return waitMillis(budget);
    }

    @Test
    void aCallOfAnySizeGetsThroughAndTheNextWaitsForItsDebt() {
        set("alice", WRITE, 1000);
        assertThat(waitAfter(alice, 1000)).isZero();
        assertThat(waitAfter(alice, 5000)).isEqualTo(5000);
        clock.advance(Duration.ofMillis(4999));
        assertRefused(ErrorCode.QUOTA_EXCEEDED, "write quota of 1,000 bytes a second. Try again in 1 ms", alice::check);

        clock.advance(Duration.ofDays(1));
        assertThat(waitAfter(alice, 1500)).as("It saves up for one second.").isEqualTo(500);
        clock.advance(Duration.ofDays(-1));
        assertThat(waitMillis(alice)).isEqualTo(500);
    }

    @Test
    void aClientThatWaitsAsItIsToldGetsItsRate() {
        set("alice", WRITE, 1 << 20);
        Random random = new Random(1);
        long started = clock.millis();
        long bytes = 0;
        for (int i = 0; i < 2000; i++) {
            long size = 1L + random.nextInt(1 << random.nextInt(24));
            bytes += size;
            clock.advance(Duration.ofMillis(waitAfter(alice, size)));
            alice.check();
        }
        long earned = (clock.millis() - started + 1000) * (1 << 20) / 1000;
        assertThat(earned - bytes).isBetween(0L, 2000L);
    }

    @Test
    void aPrincipalsOwnQuotaCountsBeforeTheDefaultAndAChangeAtOnce() {
        assertThat(waitAfter(alice, 1L << 40)).isZero();
        set("*", WRITE, 1000);
        assertThat(waitAfter(alice, 4000))
                .as("What came before does not count.")
                .isEqualTo(3000);
        assertThat(waitAfter(budget("bob", WRITE), 2000)).isEqualTo(1000);
        assertThat(waitAfter(budget("alice", READ), 4000)).isZero();

        set("alice", WRITE, 2000);
        assertThat(waitMillis(alice)).isEqualTo(1000);
        set("alice", WRITE, 0);
        assertThat(waitMillis(alice)).isEqualTo(3000);
        set("alice", WRITE, Long.MAX_VALUE);
        assertThat(waitAfter(alice, 1L << 40)).isZero();
    }

    @Test
    void aQuotaThatMakesNoSenseIsRefused() {
        assertRefused(ErrorCode.INVALID_ARGUMENT, "principal", () -> set(" ", READ, 1));
        assertRefused(ErrorCode.INVALID_ARGUMENT, "read or write", () -> set("a", Quota.Traffic.NO_TRAFFIC, 1));
        assertRefused(ErrorCode.INVALID_ARGUMENT, "negative", () -> set("a", READ, -1));
    }
}
