package io.firth.server.coordinator.turn;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.proto.Change;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.InstallTable;
import io.firth.proto.Turn;
import io.firth.server.coordinator.TestMetadata;
import io.firth.testing.TestTables;
import java.util.List;
import org.junit.jupiter.api.Test;

class TurnQueueTest {
    private final TestMetadata state = new TestMetadata();

    private void takeTurn(String id, long writes, Long... reads) {
        state.apply(CoordinatorCommand.newBuilder()
                .setTakeTurn(Turn.newBuilder().setId(id).addWrites(writes).addAllReads(List.of(reads))));
    }

    private List<String> running() {
        return state.turns().all().stream()
                .filter(TurnQueue::isRunning)
                .map(Turn::getId)
                .toList();
    }

    @Test
    void turnsThatOverlapBeginInTheirOrder() {
        takeTurn("first", 1, 2L);
        takeTurn("shares a source", 3, 2L);
        takeTurn("writes that source", 2);
        takeTurn("does not overtake", 4, 2L);
        assertThat(running()).containsExactly("first", "shares a source");

        List.of("first", "shares a source")
                .forEach(id -> state.change(Change.newBuilder().setEndTurn(id)));
        assertThat(running()).isEmpty();
        List.of("first", "shares a source")
                .forEach(id -> state.apply(CoordinatorCommand.newBuilder().setForgetTurn(id)));
        assertThat(running()).containsExactly("writes that source");
    }

    @Test
    void aTableIsNotReplacedInATurnThatHasEnded() {
        long old = state.create(TestTables.LOG);
        long staged = state.change(
                        TestMetadata.creation(state.catalog().table(old).path(), TestTables.LOG, true))
                .getTable()
                .getId();
        takeTurn("turn", old);
        state.change(Change.newBuilder().setEndTurn("turn"));
        assertRefused(
                ErrorCode.WRITE_CONFLICT,
                "lost its turn",
                () -> state.change(Change.newBuilder()
                        .setInstallTable(InstallTable.newBuilder()
                                .setTableId(staged)
                                .setReplace(true)
                                .setTurn("turn"))));
        assertThat(state.catalog().exists(old)).isTrue();
    }
}
