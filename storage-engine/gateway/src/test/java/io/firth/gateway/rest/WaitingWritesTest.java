package io.firth.gateway.rest;

import static io.firth.gateway.Rest.at;
import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.client.write.StagedCommit;
import io.firth.client.write.StatementTurn;
import io.firth.gateway.Rest;
import io.firth.gateway.TestGateway;
import io.firth.gateway.backend.RequestScope;
import io.firth.gateway.write.IncomingRows;
import io.firth.proto.CommitRequest;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("slow")
class WaitingWritesTest {
    private static final TestGateway GATEWAY = TestGateway.shared();

    private final Rest rest = GATEWAY.rest();

    @Test
    void writesThatWaitForAStatementKeepNoOtherTablesWaiting() throws Exception {
        TablePath held = GATEWAY.create(TestTables.LOG);
        ExecutorService threads = Executors.newCachedThreadPool();
        List<Future<Rest.Answer>> waiting;
        try (StatementTurn turn = GATEWAY.hold(held)) {
            waiting = IntStream.range(0, 20)
                    .mapToObj(i -> threads.submit(() -> rest.send("POST " + at(held) + "/rows", "[{'id': 1}]")))
                    .toList();
            Thread.sleep(500);
            rest.send("POST " + at(GATEWAY.create(TestTables.LOG)) + "/rows", "[{'id': 1}]")
                    .isDone();
            assertThat(waiting).noneMatch(Future::isDone);
        } finally {
            threads.shutdown();
        }
        for (Future<Rest.Answer> answer : waiting) {
            answer.get().isDone();
        }
        assertThat(GATEWAY.read(held)).hasSize(20);
    }

    @Test
    void aWriteWaitsNoLongerThanTheStatementsLimit() throws Exception {
        try (TestGateway strict = new TestGateway()) {
            strict.option("statement.turn.timeout", "1s")
                    .option("replication.groups", "1")
                    .start();
            TablePath held = strict.create(TestTables.LOG);
            try (StatementTurn turn = strict.hold(held)) {
                strict.rest().send("POST " + at(held) + "/rows", "[{'id': 1}]").isDone();
            }
            assertThat(strict.read(held)).hasSize(1);
        }
    }

    @ParameterizedTest
    @CsvSource({"0, P1D", "1, PT0.001S"})
    void aWriteThatCannotWaitAnyLongerIsGivenUpWhole(int places, Duration longest) {
        TablePath held = GATEWAY.create(TestTables.LOG);
        TableSpec table = GATEWAY.spec(held);
        try (StatementTurn turn = GATEWAY.hold(held);
                StagedCommit commit = new StagedCommit(GATEWAY.connection().cluster())) {
            new IncomingRows(commit, table, table.allColumns(), ChangeType.INSERT)
                    .add(rows(0, 1, "a").get(0));
            CompletableFuture<?> outcome = new WaitingWrites(places, longest)
                    .outcome(
                            commit,
                            commit.commitLater(CommitRequest.newBuilder()),
                            table,
                            new RequestScope(Runnable::run));
            assertRefused(ErrorCode.UNAVAILABLE, "Nothing was written", () -> Threads.join(outcome));
        }
        assertThat(GATEWAY.read(held)).isEmpty();
    }
}
