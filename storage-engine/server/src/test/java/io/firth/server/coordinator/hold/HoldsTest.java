package io.firth.server.coordinator.hold;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.proto.Change;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.LeaseMeta;
import io.firth.server.coordinator.TestMetadata;
import io.firth.testing.TestTables;
import io.firth.wire.Protocol;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class HoldsTest {
    private final TestMetadata state = new TestMetadata();

    @Test
    void aLeaseThatFloorsMayHavePassedCannotBeRenewed() {
        long table = state.create(TestTables.LOG);
        state.lease(table, 20);
        state.pass(99);
        state.change(Change.newBuilder().setRenewLease("reader"));
        state.pass(100);
        assertThat(state.raiseFloor(table, 0)).isEqualTo(1000);
        assertRefused(
                ErrorCode.LEASE_NOT_FOUND,
                "lapsed",
                () -> state.change(Change.newBuilder().setRenewLease("reader")));
    }

    @Test
    void aLeaseThatCannotMoveStaysWhereItWas() {
        long table = state.create(TestTables.LOG);
        state.lease(table, 20);
        assertThat(state.raiseFloor(table, 0)).isEqualTo(20);
        LeaseMeta granted = state.holds().lease("reader");
        assertRefused(ErrorCode.OFFSET_EXPIRED, "earliest is 20", () -> state.lease(table, 19));
        assertRefused(ErrorCode.INVALID_ARGUMENT, "another table", () -> state.lease(state.create(TestTables.LOG), 20));
        assertThat(state.holds().leases()).containsExactly(granted);

        state.pass(100);
        state.lapse();
        assertThat(state.holds().leases()).isEmpty();
    }

    @Test
    void queriesWithManyPinsShareThem() {
        long table = state.create(TestTables.LOG);
        state.apply(CoordinatorCommand.newBuilder()
                .setSetTopology(
                        state.saved().getTopology().toBuilder().setVersion(2).setProtocol(Protocol.NEWEST)));
        Map<Long, Long> pins =
                LongStream.range(0, 4096).boxed().collect(Collectors.toMap(bucket -> bucket, bucket -> 500L));
        for (int scan = 0; scan < 50; scan++) {
            state.change(Change.newBuilder()
                    .setPutLease(LeaseMeta.newBuilder()
                            .setName("scan-" + scan)
                            .setTableId(table)
                            .setDuration(100_000)
                            .putAllPins(pins)
                            .putPins(0, 100 + scan)));
        }
        assertThat(state.holds().bytes()).isLessThan(40_000);
        assertThat(state.raiseFloor(table, 0)).isEqualTo(100);
        state.pass(60_000);
        state.change(Change.newBuilder().setRenewLease("scan-7"));
        state.change(Change.newBuilder()
                .setPutLease(LeaseMeta.newBuilder()
                        .setName("scan-later")
                        .setTableId(table)
                        .setDuration(200_000)
                        .putAllPins(pins)));
        state.pass(50_000);
        state.lapse();
        assertThat(state.raiseFloor(table, 0)).isEqualTo(100);
        state.change(Change.newBuilder().setReleaseLease("scan-7"));
        assertThat(state.raiseFloor(table, 0)).isEqualTo(500);
        state.change(Change.newBuilder().setReleaseLease("scan-later"));
        assertThat(state.holds().bytes()).isZero();
    }
}
