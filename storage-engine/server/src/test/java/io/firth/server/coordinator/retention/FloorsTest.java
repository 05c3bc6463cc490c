package io.firth.server.coordinator.retention;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.ServerMeta;
import io.firth.server.coordinator.TestMetadata;
import io.firth.server.coordinator.tiering.Seams;
import io.firth.testing.TestTables;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FloorsTest {
    private final TestMetadata state = new TestMetadata();

    @Test
    void floorsStopAtTheSeamAndAtLeases() {
        long table = state.create(TestTables.LOG.withOption("table.datalake.enabled", "true"));
        assertThat(state.raiseFloor(table, 0)).isZero();
        state.lease(table, 20);
        assertThat(state.reportSeam(table, 3, 50)).isEqualTo(1);
        assertThat(state.raiseFloor(table, 0)).isEqualTo(20);
        state.pass(100);
        assertThat(state.raiseFloor(table, 0)).isEqualTo(50);
        assertThat(state.reportSeam(table, 3, 50)).isEqualTo(3);
        assertRefused(ErrorCode.OFFSET_EXPIRED, "earliest is 50", () -> state.lease(table, 49));
    }

    @ParameterizedTest
    @CsvSource({"1, 50", "2, 0"})
    void aLakeOnOneServerKeepsItsLogOnceNoReplicaOfTheFirstReleaseWouldLetItGo(int protocol, long floor) {
        long table = state.create(TestTables.LOG.withOption("table.datalake.enabled", "true"));
        state.apply(CoordinatorCommand.newBuilder()
                .setSetTopology(state.saved().getTopology().toBuilder()
                        .setVersion(2)
                        .setProtocol(protocol)
                        .setOwnWarehouse("/lake")
                        .addServers(ServerMeta.newBuilder().setId(1))
                        .addServers(ServerMeta.newBuilder().setId(2))));
        state.reportSeam(table, 3, 50);
        assertThat(state.raiseFloor(table, 0)).isEqualTo(floor);
    }

    @Test
    void floorsTrailFrequentSeamsByTheGracePeriodAndNoMoreThanThreeOfThem() {
        long table = state.create(TestTables.LOG.withOption("table.datalake.enabled", "true"));
        for (long round = 1; round <= 100; round++) {
            state.pass(Seams.GRACE_MILLIS / 10);
            state.reportSeam(table, round, round);
            assertThat(state.raiseFloor(table, Seams.GRACE_MILLIS)).isBetween(round - 30, Math.max(0, round - 10));
        }
    }
}
