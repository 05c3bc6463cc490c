package io.firth.lake.contract;

import static io.firth.testing.Rows.assertSameRows;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.read.Lease;
import io.firth.client.read.ReadCounters;
import io.firth.client.rpc.Cluster;
import io.firth.lake.Plan;
import io.firth.lake.plan.FrozenPlan;
import io.firth.lake.plan.Planner;
import io.firth.lake.plan.ScanRequest;
import io.firth.lake.read.SplitParts;
import io.firth.proto.SplitMeta;
import io.firth.table.Row;
import io.firth.wire.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Racing workers and long tails lose and double no row, however the format reaches its files. */
public interface StrainContract extends LakeTesting {
    /** Returns whether the round got through. Losing to another worker is the only way not to. */
    default boolean race(FaultyTable table) {
        Throwable failure = catchThrowable(() -> tier(table.path));
        if (failure != null && FirthException.of(failure).code() != ErrorCode.LAKE_CONFLICT) {
            throw new AssertionError(failure);
        }
        return failure == null;
    }

    /** Not on the faulty file system, whose commits take other paths than the local one's. */
    @Tag("integration")
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void twoWorkersRaceUnderWrites(boolean keyed) throws Exception {
        ExecutorService threads = Threads.pool("racing-worker", 2);
        AtomicBoolean writing = new AtomicBoolean(true);
        AtomicInteger wins = new AtomicInteger();
        AtomicInteger losses = new AtomicInteger();
        try (FaultyTable table = FaultyTable.withoutFaults(this, keyed)) {
            Runnable worker = () -> {
                while (writing.get()) {
                    (race(table) ? wins : losses).incrementAndGet();
                }
            };
            List<CompletableFuture<Void>> workers =
                    List.of(CompletableFuture.runAsync(worker, threads), CompletableFuture.runAsync(worker, threads));
            await().atMost(3, MINUTES)
                    .pollInSameThread()
                    .pollInterval(Duration.ofMillis(10))
                    .until(() -> {
                        table.change(20);
                        assertSameRows(CLUSTER.read(table.path), table.expected());
                        return (wins.get() >= 12 && losses.get() >= 6)
                                || workers.stream().anyMatch(Future::isDone);
                    });
            writing.set(false);
            workers.forEach(CompletableFuture::join);
            table.assertRecovers();
            expire(table.path);
            assertTiered(table.path, table.expected());
        } finally {
            writing.set(false);
            Threads.stop(threads);
        }
    }

    @Tag("integration")
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void aTailFarPastTheOverlaysMemoryIsReadAndTiered(boolean keyed) throws Exception {
        long cap = 64 << 10;
        try (FaultyTable table = FaultyTable.withoutFaults(this, keyed)) {
            table.change(40_000);
            tier(table.path);
            // Such files are masked by the tails of all buckets at once.
            fixture().compact(CLUSTER.spec(table.path));
            table.change(4);
            tier(table.path);
            table.change(40_000);
            table.change(20_000);
            assertThat(spilledKeys(table, cap) > 40_000).isEqualTo(keyed);
            try (Plan plan = CLUSTER.scan(table.path).plan()) {
                List<Row> frozen = table.expected();
                table.assertRecovers();
                assertSameRows(
                        CLUSTER.read(
                                table.path,
                                plan.splits(10_000),
                                CLUSTER.reader().withOverlayMemory(cap)),
                        frozen);
            }
        }
    }

    private static long spilledKeys(FaultyTable table, long cap) throws IOException {
        Cluster cluster = CLUSTER.connection().cluster();
        ScanRequest all = ScanRequest.everything(CLUSTER.spec(table.path));
        FrozenPlan plan =
                new Planner(all, Lease.named(cluster, all.table().id(), "scan", Duration.ofMinutes(1)), HADOOP).plan();
        ReadCounters counters = new ReadCounters();
        for (SplitMeta split : plan.splits()) {
            try (SplitParts parts = new SplitParts(cluster, split, HADOOP, cap, counters)) {
                parts.overlay();
            }
        }
        return counters.spilledKeys;
    }
}
