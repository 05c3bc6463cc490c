package io.firth.client;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.firth.ErrorCode;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.RowWriter;
import io.firth.client.write.StagedCommit;
import io.firth.client.write.StatementTurn;
import io.firth.commit.Conditions;
import io.firth.filter.Filters;
import io.firth.proto.Change;
import io.firth.proto.Clearing;
import io.firth.proto.CommitRequest;
import io.firth.proto.CommitStatus;
import io.firth.proto.StagedAttempt;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.testing.Rows;
import io.firth.testing.TestTables;
import io.firth.wire.Threads;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StagedCommitTest {
    @RegisterExtension
    static final ConnectedServer SERVER = new ConnectedServer();

    private final Cluster cluster = SERVER.connection().cluster();
    private final Table one = SERVER.create(TestTables.LOG.withOption("bucket.num", "1"));
    private final Table two = SERVER.create(TestTables.KEYED);
    private final TableSpec first = SERVER.spec(one);
    private final TableSpec second = SERVER.spec(two);
    private final StagedCommit commit = new StagedCommit(cluster);

    private static void stage(StagedCommit commit, TableSpec table, List<Row> rows) {
        commit.writer(table).write(Rows.batch(table.schema().columns(), rows), ChangeType.INSERT);
    }

    /** A renewal answers with the state, and changes none. */
    private CommitStatus.State state(long id) {
        return cluster.change(Change.newBuilder().setRenewCommit(id))
                .getCommit()
                .getState();
    }

    private StatementTurn holdFirst() {
        StatementTurn turn = new StatementTurn(cluster, first.id(), List.of(first.id()));
        turn.hold();
        return turn;
    }

    @Test
    void severalTablesGetTheirRowsOnlyWithTheCommit() {
        stage(commit, first, rows(0, 5, "a"));
        stage(commit, second, rows(0, 3, "b"));
        commit.flush();
        assertThat(SERVER.log(one)).isEmpty();
        assertThat(SERVER.log(two)).isEmpty();

        commit.commit(CommitRequest.newBuilder());
        commit.close();

        assertThat(SERVER.log(one)).isEqualTo(rows(0, 5, "a"));
        assertSameRows(SERVER.log(two), rows(0, 3, "b"));
        assertThatIllegalStateException().isThrownBy(() -> commit.writer(first));
    }

    @Test
    void closingAbortsItInEveryTable() {
        stage(commit, first, rows(0, 5, "a"));
        stage(commit, second, rows(0, 3, "b"));
        commit.flush();
        List<Long> ids = List.of(commit.begin(first), commit.begin(second));
        assertThat(ids).extracting(this::state).containsOnly(CommitStatus.State.OPEN);

        commit.close();

        assertThat(ids).extracting(this::state).containsOnly(CommitStatus.State.ABORTED);
        assertThatIllegalStateException().isThrownBy(() -> commit.commit(CommitRequest.newBuilder()));
        assertThat(SERVER.log(one)).isEmpty();
    }

    /** The coordinator leaves a commit open after this refusal, so it is the client that aborts. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aRefusedCommitLeavesNothingOpenOrWritten(boolean later) {
        stage(commit, first, rows(0, 5, "a"));
        stage(commit, second, rows(0, 3, "b"));
        List<Long> ids = List.of(commit.begin(first), commit.begin(second));
        CommitRequest.Builder terms = CommitRequest.newBuilder().setOperation("x".repeat(100));

        assertRefused(
                ErrorCode.LIMIT_EXCEEDED,
                "characters",
                later ? () -> Threads.join(commit.commitLater(terms)) : () -> commit.commit(terms));

        assertThat(ids).extracting(this::state).containsOnly(CommitStatus.State.ABORTED);
        assertThat(SERVER.log(one)).isEmpty();
        assertThat(SERVER.log(two)).isEmpty();
    }

    @Test
    void rowsThatCannotBeStagedAbortTheOtherTablesToo() {
        stage(commit, first, rows(0, 5, "a"));
        stage(commit, second, rows(0, 3, "b"));
        long id = commit.begin(first);
        commit.writer(second).abandon(ErrorCode.IO_ERROR.error("The disk is full."));

        assertRefused(ErrorCode.IO_ERROR, "full", () -> commit.commit(CommitRequest.newBuilder()));

        assertThat(state(id)).isEqualTo(CommitStatus.State.ABORTED);
    }

    @Test
    void aRetryUnderTheSameEpochAddsNothing() {
        CommitRequest.Builder terms = CommitRequest.newBuilder().addProperties(Conditions.epoch(first.id(), "job", 7));
        for (int run = 0; run < 2; run++) {
            try (StagedCommit retried = new StagedCommit(cluster)) {
                stage(retried, first, rows(0, 5, "a"));
                retried.commit(terms);
            }
        }
        assertThat(SERVER.log(one)).isEqualTo(rows(0, 5, "a"));
    }

    @Test
    void onlyAcceptedAttemptsArePublishedAndInThatOrder() {
        long id = commit.begin(first);
        List<RowWriter> tasks = List.of(task(id, 0, "lost"), task(id, 1, "second"), task(id, 2, "first"));
        assertThat(commit.hasChanges()).isFalse();
        for (int attempt : List.of(2, 1)) {
            RowWriter task = tasks.get(attempt);
            commit.accept(
                    first,
                    StagedAttempt.newBuilder().setAttempt(attempt).setBatches(task.batchesSent()),
                    task.partitionIds());
        }
        assertThat(commit.hasChanges()).isTrue();

        commit.commit(CommitRequest.newBuilder());

        assertThat(SERVER.log(one)).containsExactly(Row.of(0L, "first"), Row.of(0L, "second"));
    }

    private RowWriter task(long commitId, int attempt, String value) {
        RowWriter writer = RowWriter.staged(cluster, first, first.allColumns(), commitId, attempt, 0);
        writer.write(Rows.batch(first.schema().columns(), rows(0, 1, value)), ChangeType.INSERT);
        writer.flush();
        return writer;
    }

    @Test
    void rowsOfAWiderTableFollowTheEarlierOnes() {
        stage(commit, second, rows(0, 2, "narrow"));
        SERVER.admin().addColumns(two.path(), Field.of("n", DataType.INT));
        stage(commit, SERVER.spec(two), List.of(Row.of(1L, "wide", 5)));

        commit.commit(CommitRequest.newBuilder());

        KeyLookup lookup = SERVER.connection().table(two.path()).newLookup();
        assertThat(lookup.get(Row.of(0L))).contains(Row.of(0L, "narrow", null));
        assertThat(lookup.get(Row.of(1L))).contains(Row.of(1L, "wide", 5));
    }

    @Test
    void aClearingRemovesStoredRowsAndDiscardingRemovesStagedOnes() {
        ConnectedServer.upsert(two, rows(0, 1, "stored"));
        stage(commit, second, rows(1, 2, "discarded"));
        commit.discardRows(second);
        stage(commit, second, rows(2, 3, "kept"));
        commit.clear(second, Clearing.newBuilder().setMatching(Filters.ALL));

        commit.commit(CommitRequest.newBuilder());

        assertThat(two.newLookup().getAll(List.of(Row.of(0L), Row.of(1L), Row.of(2L))).stream()
                        .flatMap(Optional::stream))
                .containsExactly(Row.of(2L, "kept"));
    }

    @Test
    void aCommitThatWaitsForAStatementOutlivesItsCaller() {
        CompletableFuture<Void> published;
        try (StatementTurn turn = holdFirst();
                commit) {
            stage(commit, first, rows(0, 5, "a"));
            long id = commit.begin(first);
            published = commit.commitLater(CommitRequest.newBuilder());
            assertThat(state(id)).isEqualTo(CommitStatus.State.OPEN);
            assertThat(published).isNotDone();
        }
        Threads.join(published);
        commit.giveUp();
        assertThat(SERVER.log(one)).isEqualTo(rows(0, 5, "a"));
    }

    @Test
    void aCommitThatIsGivenUpWhileItWaitsWritesNothing() {
        try (StatementTurn turn = holdFirst()) {
            stage(commit, first, rows(0, 5, "a"));
            CompletableFuture<Void> published = commit.commitLater(CommitRequest.newBuilder());
            commit.giveUp();
            assertRefused(ErrorCode.COMMIT_ABORTED, "aborted", () -> Threads.join(published));
        }
        assertThat(SERVER.log(one)).isEmpty();
    }
}
