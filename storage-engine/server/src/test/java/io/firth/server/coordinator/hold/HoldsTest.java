package io.firth.server.coordinator.hold;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.proto.Change;
import io.firth.proto.LeaseMeta;
import io.firth.server.coordinator.TestMetadata;
import io.firth.testing.TestTables;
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
}
