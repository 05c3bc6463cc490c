package io.firth.server.coordinator.commit;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.commit.Conditions;
import io.firth.proto.Change;
import io.firth.proto.CommitRequest;
import io.firth.proto.CommitStatus;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.CoordinatorState;
import io.firth.proto.DecidedCommit;
import io.firth.proto.Decision;
import io.firth.proto.Nothing;
import io.firth.proto.Turn;
import io.firth.server.coordinator.TestMetadata;
import io.firth.testing.TestTables;
import java.util.List;
import org.junit.jupiter.api.Test;

class CommitLedgerTest {
    private final TestMetadata state = new TestMetadata();

    @Test
    void commitsAreNumberedAsTheyAreDecidedAndADecisionStands() {
        long table = state.create(TestTables.LOG);
        CommitRequest.Builder early = state.begin(table);
        CommitRequest.Builder aborted = state.begin(table);
        state.change(Change.newBuilder().setAbortCommit(aborted.getCommitId()));
        assertThat(state.decide(aborted).getState()).isEqualTo(CommitStatus.State.ABORTED);
        assertThat(state.decide(state.begin(table)).getNumber()).isEqualTo(1);
        assertThat(state.decide(early).getNumber()).isEqualTo(2);
        assertThat(state.change(Change.newBuilder().setAbortCommit(early.getCommitId()))
                        .getCommit())
                .isEqualTo(state.decide(early));
        assertThat(state.view(table).getCommit()).isZero();
    }

    @Test
    void anOpenCommitLapsesUnlessItIsRenewed() {
        long table = state.create(TestTables.LOG);
        CommitRequest.Builder forgotten = state.begin(table);
        CommitRequest.Builder renewed = state.begin(table);
        state.pass(CommitDecisions.OPEN_MILLIS - 1);
        state.change(Change.newBuilder().setRenewCommit(renewed.getCommitId()));
        state.pass(1);
        state.apply(CoordinatorCommand.newBuilder().setLapse(Nothing.getDefaultInstance()));
        assertThat(state.decide(forgotten).getState()).isEqualTo(CommitStatus.State.ABORTED);
        assertThat(state.decide(renewed).getState()).isEqualTo(CommitStatus.State.DECIDED);
    }

    @Test
    void aCommitOfTwoTablesShowsInBothAtOnce() {
        long one = state.create(TestTables.LOG);
        long two = state.create(TestTables.LOG);
        CommitRequest.Builder earlier = state.begin(two);
        state.decide(earlier);
        CommitRequest.Builder both = state.begin(one).addTogether(state.begin(two));
        state.decide(both);
        for (long commit : List.of(both.getCommitId(), earlier.getCommitId())) {
            state.apply(CoordinatorCommand.newBuilder().setPublishedCommit(commit));
            assertThat(state.view(one).getCommit()).isZero();
        }
        assertThat(state.view(two).getCommit()).isEqualTo(1);
        state.apply(CoordinatorCommand.newBuilder()
                .setPublishedCommit(both.getTogether(0).getCommitId()));
        assertThat(List.of(state.view(one).getCommit(), state.view(two).getCommit()))
                .containsExactly(1L, 2L);
    }

    @Test
    void aCutCountsAStatementsReadOnlyWhenItShowsItsRows() {
        long table = state.create(TestTables.LOG);
        CommitRequest.Builder commit = state.begin(table);
        state.apply(CoordinatorCommand.newBuilder()
                .setDecide(Decision.newBuilder().setRequest(commit).addReadTables(table)));
        assertThat(state.view(table).getStatementReads()).isZero();
        state.apply(CoordinatorCommand.newBuilder().setPublishedCommit(commit.getCommitId()));
        assertThat(state.view(table).getStatementReads()).isOne();
    }

    @Test
    void aCommitIsNotDecidedInAnothersTurnOrInOneThatHasChangedSinceItsCheck() {
        long table = state.create(TestTables.KEYED);
        CommitRequest.Builder commit = state.begin(table);
        takeTurn("turn", table);
        assertThat(state.decide(commit).getState()).isEqualTo(CommitStatus.State.OPEN);

        CoordinatorCommand.Builder checked = CoordinatorCommand.newBuilder()
                .setDecide(Decision.newBuilder()
                        .setRequest(commit)
                        .setTurnVersion(state.turns().find("turn").orElseThrow().getVersion()));
        state.change(Change.newBuilder().setEndTurn("turn"));
        assertThat(state.apply(checked).getCommit().getState()).isEqualTo(CommitStatus.State.OPEN);
        assertThat(state.decide(commit).getState()).isEqualTo(CommitStatus.State.DECIDED);
    }

    private void takeTurn(String id, long writes, Long... reads) {
        state.apply(CoordinatorCommand.newBuilder()
                .setTakeTurn(Turn.newBuilder().setId(id).addWrites(writes).addAllReads(List.of(reads))));
    }

    @Test
    void aCommitThatIsRefusedForOneTableLeavesTheOtherAsItWas() {
        long one = state.create(TestTables.LOG);
        long two = state.create(TestTables.LOG);
        CommitRequest.Builder both = state.begin(one)
                .addProperties(Conditions.epoch(one, "query", 1))
                .addTogether(state.begin(two).addWrittenPartitions(999));
        CoordinatorState before = state.saved();
        assertRefused(ErrorCode.INVALID_ARGUMENT, "names a partition", () -> state.decide(both));
        assertThat(state.saved()).isEqualTo(before);
    }

    @Test
    void eachTableOffersItsEarliestCommitThatTheGroupsLack() {
        long one = state.create(TestTables.LOG);
        long two = state.create(TestTables.LOG);
        CommitRequest.Builder both = state.begin(one).addTogether(state.begin(two));
        CommitRequest.Builder later = state.begin(one);
        state.decide(both);
        state.decide(later);
        assertThat(state.commits().toPublish(one).findFirst())
                .map(DecidedCommit::getId)
                .contains(both.getCommitId());

        state.apply(CoordinatorCommand.newBuilder().setPublishedCommit(both.getCommitId()));
        assertThat(state.commits().toPublish(one).findFirst())
                .map(DecidedCommit::getId)
                .contains(later.getCommitId());
        assertThat(state.commits().tablesWithDecided()).containsExactly(one, two);

        state.drop(two, false);
        assertThat(state.commits().tablesWithDecided()).containsExactly(one);
        assertThat(state.view(one).getCommit()).isOne();
    }
}
