package io.firth.server.coordinator.tiering;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.proto.Change;
import io.firth.proto.ClaimTiering;
import io.firth.proto.TableId;
import io.firth.proto.TieringReport;
import io.firth.server.coordinator.TestMetadata;
import io.firth.testing.TestTables;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class TieringClaimsTest {
    private final TestMetadata state = new TestMetadata();

    private void claim(String owner, Long... tables) {
        state.change(Change.newBuilder()
                .setClaimTiering(ClaimTiering.newBuilder()
                        .setOwner(owner)
                        .addAllTableIds(List.of(tables))
                        .setDuration(100)));
    }

    private List<String> owners(Long... tables) {
        return Stream.of(tables)
                .map(table -> state.tiering().status(table, state.now()).getOwner())
                .toList();
    }

    @Test
    void aClaimTakesWhatIsFreeGivesBackTheRestAndLapses() {
        long one = state.create(TestTables.LOG);
        long two = state.create(TestTables.LOG);
        claim("first", one);
        claim("second", one, two);
        assertThat(owners(one, two)).containsExactly("first", "second");
        assertRefused(ErrorCode.INVALID_ARGUMENT, "needs an owner", () -> claim(" ", one));
        claim("first");
        assertThat(owners(one, two)).containsExactly("", "second");
        state.pass(100);
        claim("first", two);
        assertThat(owners(one, two)).containsExactly("", "first");
    }

    @Test
    void aReportAnswersOnlyRequestsThatWereMade() {
        long table = state.create(TestTables.LOG);
        Change.Builder request =
                Change.newBuilder().setRequestTiering(TableId.newBuilder().setId(table));
        assertThat(state.change(request).getTieringRequest()).isEqualTo(1);
        assertThat(state.change(request).getTieringRequest()).isEqualTo(2);
        TieringReport.Builder report =
                TieringReport.newBuilder().setTableId(table).setAnswers(9);
        assertRefused(
                ErrorCode.INVALID_ARGUMENT,
                "outcome",
                () -> state.change(Change.newBuilder().setReportTiering(report)));
        state.change(
                Change.newBuilder().setReportTiering(report.setError("lost").setErrorCode("LAKE_DIVERGED")));
        assertThat(state.tiering().status(table, state.now()).getAnswered()).isEqualTo(2);
        assertThat(state.tiering().hasDiverged(table)).isTrue();
    }
}
