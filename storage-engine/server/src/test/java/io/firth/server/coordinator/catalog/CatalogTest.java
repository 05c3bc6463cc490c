package io.firth.server.coordinator.catalog;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.proto.AllocateIds;
import io.firth.proto.Change;
import io.firth.proto.CommitRequest;
import io.firth.proto.CommitStatus;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.CoordinatorState;
import io.firth.proto.InstallTable;
import io.firth.server.coordinator.TestMetadata;
import io.firth.spec.TableSpec;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class CatalogTest {
    private final TestMetadata state = new TestMetadata();

    @Test
    void aStagedTableReplacesTheOldOneWithItsCommitsAndLeases() {
        long old = state.create(TestTables.LOG);
        TablePath path = state.catalog().table(old).path();
        CommitRequest.Builder commit = state.begin(old);
        state.lease(old, 0);
        long staged = state.change(TestMetadata.creation(path, TestTables.KEYED, true))
                .getTable()
                .getId();
        assertThat(state.catalog().table(path).id()).isEqualTo(old);
        state.change(Change.newBuilder()
                .setInstallTable(InstallTable.newBuilder().setTableId(staged).setReplace(true)));
        assertThat(state.catalog().table(path).id()).isEqualTo(staged);
        assertThat(state.decide(commit).getState()).isEqualTo(CommitStatus.State.ABORTED);
        assertThat(state.holds().leases()).isEmpty();
    }

    @Test
    void aStagedTableIsGivenUpAfterADayUnlessACommitIsUnfinished() {
        long idle = state.change(TestMetadata.creation(TestTables.freshPath(), TestTables.LOG, true))
                .getTable()
                .getId();
        long busy = state.change(TestMetadata.creation(TestTables.freshPath(), TestTables.LOG, true))
                .getTable()
                .getId();
        state.decide(state.begin(busy));
        state.pass(Duration.ofDays(1).toMillis() - 1);
        state.lapse();
        assertThat(state.catalog().tables()).hasSize(2);
        state.pass(1);
        state.lapse();
        assertThat(state.catalog().tables()).extracting(TableSpec::id).containsExactly(busy);
        assertThat(state.catalog().unpurged()).containsExactly(idle);
    }

    /** The logs that are stored were written so, and name later tables by their ids. */
    @Test
    void aTableThatIsRefusedForItsLakeUsesUpAnIdAndNoOtherRefusalDoes() {
        TableDefinition lake = TestTables.LOG
                .withOption("table.datalake.enabled", "true")
                .withOption("table.datalake.location", "/own");
        TablePath path = state.catalog().table(state.create(lake)).path();
        CoordinatorState before = state.saved();
        assertRefused(ErrorCode.TABLE_EXISTS, "exists", () -> state.change(TestMetadata.creation(path, lake, false)));
        assertThat(state.saved()).isEqualTo(before);
        assertRefused(ErrorCode.INVALID_OPTION, "overlaps", () -> state.create(lake));
        assertThat(state.saved())
                .isEqualTo(before.toBuilder().setLastId(before.getLastId() + 1).build());
    }

    @Test
    void eachTablesAutoIncrementIdsGoOnWhereTheyStopped() {
        long one = state.create(TestTables.KEYED);
        long two = state.create(TestTables.KEYED);
        assertThat(Stream.of(one, one, two)
                        .map(table -> state.apply(CoordinatorCommand.newBuilder()
                                        .setAllocateIds(AllocateIds.newBuilder()
                                                .setTableId(table)
                                                .setCount(10)))
                                .getFirstId()))
                .containsExactly(1L, 11L, 1L);
    }
}
