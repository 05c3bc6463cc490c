package io.firth.server.coordinator;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.proto.Change;
import io.firth.proto.CommitRequest;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.Decision;
import io.firth.proto.Format1Command;
import io.firth.proto.Format1Commit;
import io.firth.proto.MoveLakes;
import io.firth.proto.Refusal;
import io.firth.proto.Turn;
import io.firth.wire.MessageViews;
import io.firth.wire.Protocol;
import java.util.List;
import org.junit.jupiter.api.Test;

class CommandVersionsTest {
    private static final Format1Commit COMMIT = Format1Commit.newBuilder()
            .setCommitId(7)
            .setQueryId("stream")
            .setEpoch(3)
            .build();

    private static CoordinatorCommand inFirst(CoordinatorCommand.Builder command) {
        return CommandVersions.inProtocol(Protocol.FIRST, command).build();
    }

    private static Decision.Builder decision() {
        return Decision.newBuilder().setRequest(MessageViews.as(COMMIT, CommitRequest.parser()));
    }

    @Test
    void aDecisionIsLoggedAsTheFirstReleaseWouldLogIt() {
        CoordinatorCommand logged = inFirst(CoordinatorCommand.newBuilder().setDecide(decision()));
        assertThat(logged.hasDecide()).isFalse();
        assertThat(logged.getSemantics()).isEqualTo(Protocol.FIRST);
        assertThat(MessageViews.as(logged, Format1Command.parser()).getDecide()).isEqualTo(COMMIT);

        Decision.Builder refused = decision().setRefusal(Refusal.newBuilder().setCode("COMMIT_ABORTED"));
        assertThat(inFirst(CoordinatorCommand.newBuilder().setDecide(refused))
                        .getChange()
                        .getAbortCommit())
                .isEqualTo(7);
    }

    @Test
    void whatWouldHaltAnOlderReplicaWaits() {
        for (CoordinatorCommand.Builder command : List.of(
                CoordinatorCommand.newBuilder().setTakeTurn(Turn.getDefaultInstance()),
                CoordinatorCommand.newBuilder().setDecide(Decision.getDefaultInstance()),
                CoordinatorCommand.newBuilder().setChange(Change.newBuilder().setEndTurn("a")),
                CoordinatorCommand.newBuilder()
                        .setChange(Change.newBuilder().setMoveLakes(MoveLakes.getDefaultInstance())))) {
            assertRefused(ErrorCode.UNAVAILABLE, "every server is upgraded", () -> inFirst(command));
        }
    }

    @Test
    void anOlderConnectorsCommitsAreNeverDroppedUnread() {
        Format1Command.Change.Builder old = Format1Command.Change.newBuilder().addCommits(COMMIT);
        old.getConnectorBuilder().getProgressBuilder();
        CoordinatorCommand.Builder progress =
                CoordinatorCommand.newBuilder().setChange(MessageViews.as(old.build(), Change.parser()));

        assertThat(MessageViews.as(inFirst(progress), Format1Command.parser()).getChange())
                .isEqualTo(old.build());
        assertRefused(
                ErrorCode.UNKNOWN_VERSION,
                "older than the servers",
                () -> CommandVersions.inProtocol(Protocol.NEWEST, progress));
    }
}
