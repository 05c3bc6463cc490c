package io.firth.server.coordinator.turn;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import io.firth.ErrorCode;
import io.firth.proto.Change;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.EnsurePartitions;
import io.firth.proto.InstallTable;
import io.firth.proto.LeftFence;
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

    private void miss(String id, Integer... groups) {
        state.apply(CoordinatorCommand.newBuilder()
                .setMissedTurn(state.turns().find(id).orElseThrow().toBuilder()
                        .clearMissedGroups()
                        .addAllMissedGroups(List.of(groups))));
    }

    @Test
    void aGroupThatMissesTheEndOfTurnsKeepsNoneWaitingAndIsOwedOnlyTheLast() {
        takeTurn("first", 1);
        takeTurn("second", 1);
        state.change(Change.newBuilder().setEndTurn("first"));
        miss("first", 3);
        assertThat(running()).containsExactly("second");
        LeftFence first = state.turns().leftFences().get(0);

        state.change(Change.newBuilder().setEndTurn("second"));
        miss("second", 3);
        state.apply(CoordinatorCommand.newBuilder().setLiftedFence(first));
        assertThat(state.turns().leftFences()).singleElement().satisfies(left -> {
            assertThat(left.getFence().getMode()).isEqualTo(Turn.Mode.OVER);
            assertThat(left.getFence().getVersion())
                    .isGreaterThan(first.getFence().getVersion());
        });

        state.apply(CoordinatorCommand.newBuilder()
                .setLiftedFence(state.turns().leftFences().get(0)));
        assertThat(state.turns().leftFences()).isEmpty();
    }

    @Test
    void aDirectWriterGetsNoPartitionInAGroupThatATurnHasMissed() {
        long table = state.create(TestTables.LOG.partitionedBy("id").withOption("bucket.num", "4"));
        Change.Builder ensure = Change.newBuilder()
                .setEnsurePartitions(
                        EnsurePartitions.newBuilder().setTableId(table).addKeys(ByteString.fromHex("010002")));
        takeTurn("turn", table);
        miss("turn", 2);
        miss("turn");
        assertRefused(ErrorCode.TABLE_BUSY, "held", () -> state.change(ensure));

        state.change(Change.newBuilder().setEndTurn("turn"));
        assertThat(state.change(ensure).getPartitionsList()).hasSize(1);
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
