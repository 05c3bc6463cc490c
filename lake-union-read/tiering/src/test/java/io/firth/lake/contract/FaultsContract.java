package io.firth.lake.contract;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import com.google.common.base.Throwables;
import com.google.common.util.concurrent.MoreExecutors;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.rpc.Cluster;
import io.firth.lake.tiering.BucketRunner;
import io.firth.lake.tiering.TieringWorker;
import io.firth.table.Row;
import io.firth.testing.FaultyFolder.Fault;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Whatever goes wrong in tiering, no row is lost or doubled. For formats that reach their files through Hadoop. */
public interface FaultsContract extends StrainContract {
    /** Every step takes seven minutes for each format. The four kinds of round start at different ones. */
    int STRIDE = Integer.getInteger("faults.stride", 15);

    /** Reads are too many to fail each by default. */
    int READ_STRIDE = Integer.getInteger("faults.read-stride", 35);

    /** One round with something wrong at one step. */
    interface Trial {
        void run(FaultyTable table, int step, List<Row> tiered) throws Exception;
    }

    /** Gives each step a table of its own, until a round ends before the step. */
    private void atEachStep(boolean keyed, boolean firstRound, int stride, Trial trial) throws Exception {
        List<String> failures = new ArrayList<>();
        int step = 4 * ((keyed ? 2 : 0) + (firstRound ? 0 : 1)) % Math.min(stride, STRIDE);
        for (boolean reached = true; reached; step += stride) {
            try (FaultyTable table = new FaultyTable(this, keyed)) {
                if (!firstRound) {
                    table.change(20);
                    tier(table.path);
                }
                List<Row> tiered = table.expected();
                table.change(16);
                int at = step;
                Throwable failure = catchThrowable(() -> {
                    trial.run(table, at, tiered);
                    table.assertRecovers();
                });
                if (failure != null) {
                    failures.add("Step %d, %s: %s"
                            .formatted(step, table.folder.sprungAt(), Throwables.getStackTraceAsString(failure)));
                }
                reached = table.folder.sprungAt().isPresent();
            }
        }
        assertThat(failures).isEmpty();
        assertThat(step).as("steps of a round").isGreaterThan(8);
    }

    @Tag("integration")
    @TestFactory
    default Stream<DynamicTest> aFaultAtEachStepOfARound() {
        return Stream.of(Fault.values())
                .flatMap(fault -> Stream.of(false, true)
                        .flatMap(keyed -> Stream.of(true, false)
                                .map(first -> DynamicTest.dynamicTest(
                                        "%s, keyed %s, first round %s".formatted(fault, keyed, first),
                                        () -> failEachStep(fault, keyed, first)))));
    }

    private void failEachStep(Fault fault, boolean keyed, boolean firstRound) throws Exception {
        atEachStep(keyed, firstRound, fault == Fault.FAILED_READ ? READ_STRIDE : STRIDE, (table, step, tiered) -> {
            table.folder.failAt(step, fault);
            Throwable failure = catchThrowable(() -> tier(table.path));
            table.folder.mend();
            table.assertWhole(failure == null ? List.of() : List.of(tiered));
            if (failure != null && fault != Fault.KILL) {
                assertThat(FirthException.of(failure).code())
                        .as(Throwables.getStackTraceAsString(failure))
                        .isIn(ErrorCode.IO_ERROR, ErrorCode.LAKE_CONFLICT);
            }
        });
    }

    @Tag("integration")
    @ParameterizedTest
    @CsvSource({"false,true", "false,false", "true,true", "true,false"})
    default void anotherWorkerOvertakesAtEachStepOfARound(boolean keyed, boolean firstRound) throws Exception {
        ExecutorService other = Threads.pool("other-worker", 1);
        try {
            atEachStep(keyed, firstRound, STRIDE, (table, step, tiered) -> {
                List<Row> overtaken = table.expected();
                List<Future<Boolean>> rival = new ArrayList<>();
                table.folder.pauseAt(step, () -> {
                    table.change(8);
                    rival.add(other.submit(() -> race(table)));
                    // It may be waiting for a lock that a library keeps within one JVM.
                    Throwable unused = catchThrowable(() -> rival.get(0).get(2, SECONDS));
                });
                boolean won = race(table);
                table.folder.mend();
                for (Future<Boolean> round : rival) {
                    won |= round.get(1, MINUTES);
                }
                assertThat(won).as("one of the two got through").isTrue();
                table.assertWhole(List.of(overtaken));
            });
        } finally {
            Threads.stop(other);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void anUnreachableLakeKeepsTheLogAndIsCaughtUpWith(boolean keyed) throws Exception {
        Cluster cluster = CLUSTER.connection().cluster();
        try (FaultyTable table = new FaultyTable(this, keyed)) {
            table.change(20);
            tier(table.path);
            table.folder.cutOff();
            try (TieringWorker worker = new TieringWorker(
                    cluster,
                    HADOOP,
                    BucketRunner.on(MoreExecutors.newDirectExecutorService(), cluster),
                    TieringWorker.NODES,
                    0,
                    () -> true,
                    CLUSTER.clock())) {
                table.change(20);
                assertSameRows(CLUSTER.read(table.path, CLUSTER.scan(table.path).currentView()), table.expected());
                expire(table.path);
                table.change(20);
                assertRefused(
                        ErrorCode.IO_ERROR,
                        "",
                        () -> Threads.join(worker.tier(CLUSTER.spec(table.path).id())));
                expire(table.path);
                assertThat(CLUSTER.admin().listBuckets(table.path))
                        .allSatisfy(bucket -> assertThat(bucket.startOffset())
                                .isEqualTo(bucket.lakeOffset().orElseThrow())
                                .isLessThan(bucket.endOffset()));
                assertRefused(ErrorCode.IO_ERROR, "", () -> lakeOnly(table.path));
                if (keyed) {
                    assertSameRows(CLUSTER.read(table.path), table.expected());
                } else {
                    assertRefused(ErrorCode.IO_ERROR, "", () -> CLUSTER.read(table.path));
                    assertRefused(
                            ErrorCode.IO_ERROR,
                            "",
                            () -> CLUSTER.read(
                                    table.path, CLUSTER.scan(table.path).currentView()));
                }

                table.folder.mend();
                await().atMost(2, MINUTES).until(() -> {
                    // Past the worker's pause after a failure.
                    CLUSTER.clock().advance(Duration.ofSeconds(5));
                    return CLUSTER.admin().listBuckets(table.path).stream()
                            .allMatch(bucket -> bucket.lakeOffset().orElseThrow() == bucket.endOffset());
                });
            }
            expire(table.path);
            assertThat(CLUSTER.admin().listBuckets(table.path))
                    .allMatch(bucket -> bucket.startOffset() == bucket.endOffset());
            assertTiered(table.path, table.expected());
            assertSameRows(CLUSTER.read(table.path, CLUSTER.scan(table.path).currentView()), table.expected());
        }
    }
}
