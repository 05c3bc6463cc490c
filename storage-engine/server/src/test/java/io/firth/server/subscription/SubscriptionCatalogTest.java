package io.firth.server.subscription;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.proto.Acknowledge;
import io.firth.proto.BucketRange;
import io.firth.proto.Change;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.CreateSubscription;
import io.firth.proto.InstallTable;
import io.firth.proto.SubscriptionMeta;
import io.firth.proto.SubscriptionRef;
import io.firth.server.coordinator.TestMetadata;
import io.firth.testing.TestTables;
import java.util.function.LongConsumer;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class SubscriptionCatalogTest {
    private final TestMetadata state = new TestMetadata();

    @Test
    void aSubscriptionsGapsAreBoundedButCanAlwaysBeClosed() {
        long table = state.create(TestTables.LOG);
        state.change(Change.newBuilder()
                .setCreateSubscription(CreateSubscription.newBuilder()
                        .setSubscription(SubscriptionMeta.newBuilder()
                                .setName("s")
                                .setTableId(table)
                                .putOptions("maxUnackedRecords", "1"))));
        LongConsumer acknowledge = offset -> state.apply(CoordinatorCommand.newBuilder()
                .setAcknowledge(Acknowledge.newBuilder()
                        .setSubscription(SubscriptionRef.newBuilder().setName("s"))
                        .addRanges(BucketRange.newBuilder().setFrom(offset).setTo(offset + 1))));
        LongStream.of(0, 2, 4, 6, 8).forEach(acknowledge);
        assertRefused(ErrorCode.LIMIT_EXCEEDED, "gaps", () -> acknowledge.accept(10));
        assertThat(state.raiseFloor(table, 0)).isEqualTo(1);

        LongStream.of(1, 10).forEach(acknowledge);
        assertThat(state.raiseFloor(table, 0)).isEqualTo(3);

        long staged = state.change(
                        TestMetadata.creation(state.catalog().table(table).path(), TestTables.LOG, true))
                .getTable()
                .getId();
        assertRefused(
                ErrorCode.IN_USE,
                "[s]",
                () -> state.change(Change.newBuilder()
                        .setInstallTable(
                                InstallTable.newBuilder().setTableId(staged).setReplace(true))));
    }

    private void subscribe(String name, long table) {
        state.change(Change.newBuilder()
                .setCreateSubscription(CreateSubscription.newBuilder()
                        .setSubscription(
                                SubscriptionMeta.newBuilder().setName(name).setTableId(table))));
    }

    @Test
    void aSubscriptionHoldsTheLogUntilItIsDeleted() {
        long table = state.create(TestTables.LOG);
        subscribe("s", table);
        assertRefused(ErrorCode.SUBSCRIPTION_EXISTS, "'s'", () -> subscribe("S", table));
        assertThat(state.raiseFloor(table, 0)).isZero();
        state.change(Change.newBuilder().setDeleteSubscription("s"));
        assertThat(state.raiseFloor(table, 0)).isEqualTo(1000);
    }

    @Test
    void onlyForceDropsASubscribedTableAndThatEndsItsSubscriptions() {
        long table = state.create(TestTables.LOG);
        subscribe("s", table);
        subscribe("other", state.create(TestTables.LOG));
        assertRefused(ErrorCode.IN_USE, "[s]", () -> state.drop(table, false));
        state.drop(table, true);
        assertThat(state.saved().getSubscriptionsList())
                .extracting(stored -> stored.getMeta().getName())
                .containsExactly("other");
        assertThat(state.saved().getHoldsList()).hasSize(1);
    }
}
