package io.firth.server.coordinator.commit;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import io.firth.ErrorCode;
import io.firth.commit.Conditions;
import io.firth.commit.Owners;
import io.firth.proto.CoordinatorState;
import io.firth.proto.DecidedCommit;
import io.firth.proto.PropertyUpdate;
import io.firth.server.coordinator.TestMetadata;
import io.firth.spec.TableSpec;
import io.firth.testing.TestTables;
import java.util.List;
import java.util.function.LongFunction;
import org.junit.jupiter.api.Test;

class CommitPropertiesTest {
    private final TestMetadata state = new TestMetadata();

    @Test
    void aReplayedEpochIsAnEmptyCommit() {
        long table = state.create(TestTables.LOG);
        for (long epoch : new long[] {0, 0, 5, 4, 5, 6}) {
            state.decide(state.begin(table).addProperties(Conditions.epoch(table, "query", epoch)));
        }
        state.decide(state.begin(table).addProperties(Conditions.epoch(table, "another", 0)));
        assertThat(state.saved().getDecidedCommitsList())
                .extracting(DecidedCommit::getAttemptsCount)
                .containsExactly(1, 0, 1, 0, 0, 1, 1);
    }

    @Test
    void anIdempotencyKeyCountsForADay() {
        long table = state.create(TestTables.LOG);
        ByteString name = ByteString.copyFrom(new byte[16]);
        PropertyUpdate key = Conditions.idempotencyKey(name, 1);
        state.decide(state.begin(table).addProperties(key));
        state.pass(UnownedProperties.KEEP_MILLIS - 1);
        state.decide(state.begin(table).addProperties(key));
        assertRefused(
                ErrorCode.KEY_REUSED,
                "other rows",
                () -> state.decide(state.begin(table).addProperties(Conditions.idempotencyKey(name, 2))));
        state.pass(1);
        state.decide(state.begin(table).addProperties(key));

        assertThat(state.saved().getDecidedCommitsList())
                .extracting(DecidedCommit::getAttemptsCount)
                .containsExactly(1, 0, 1);
    }

    /** Commit n of the table is the first of writer n. */
    private CommitProperties full(LongFunction<PropertyUpdate> writers) {
        CommitProperties properties = new CommitProperties(state.catalog(), CoordinatorState.getDefaultInstance());
        for (long commit = 1; commit <= CommitProperties.MAX_PER_OWNER; commit++) {
            properties.put(writers.apply(commit).getProperty().toBuilder()
                    .setCommit(commit)
                    .build());
        }
        return properties;
    }

    private static boolean writes(CommitProperties properties, PropertyUpdate update, long commit) {
        if (properties.areRepeated(List.of(update), 0)) {
            return false;
        }
        properties.checkRoom(List.of(update));
        properties.set(List.of(update), commit, 0);
        return true;
    }

    @Test
    void aFullTableForgetsItsOldestStreamsAndRefusesTheirReplays() {
        TableSpec table = TestTables.spec(TestTables.LOG);
        PropertyUpdate application = Conditions.epoch(table.id(), "app", 0);
        PropertyUpdate template = Conditions.forgettableEpoch(table, "", 0, 0);
        LongFunction<PropertyUpdate> stream = number -> template.toBuilder()
                .setNotBefore(number)
                .setProperty(template.getProperty().toBuilder().setName("stream " + number))
                .build();
        CommitProperties properties = full(number -> number == 1 ? application : stream.apply(number));

        assertThat(writes(properties, stream.apply(200_000), 200_000)).isTrue();
        assertThat(writes(properties, Conditions.epoch(table.id(), "new app", 0), 200_001))
                .isTrue();
        assertThat(writes(properties, stream.apply(200_002), 200_002)).isTrue();

        assertThat(properties.of(Owners.table(table.id())).size()).isEqualTo(CommitProperties.MAX_PER_OWNER + 1);
        for (long forgotten : new long[] {2, 3, 4}) {
            assertRefused(
                    ErrorCode.LIMIT_EXCEEDED, "forgotten", () -> writes(properties, stream.apply(forgotten), 200_003));
        }
        assertThat(writes(properties, stream.apply(5), 200_003)).isFalse();
        assertThat(writes(properties, application, 200_003)).isFalse();
    }

    @Test
    void applicationsAreNeverForgotten() {
        CommitProperties properties = full(number -> Conditions.epoch(1, "app " + number, 0));
        assertRefused(
                ErrorCode.LIMIT_EXCEEDED,
                "txnAppIds",
                () -> writes(properties, Conditions.epoch(1, "new", 0), 200_000));
    }

    @Test
    void aTablesPropertiesEndWithIt() {
        long table = state.create(TestTables.LOG);
        state.decide(state.begin(table).addProperties(Conditions.epoch(table, "query", 1)));
        assertThat(state.saved().getPropertiesList()).hasSize(1);
        state.drop(table, false);
        assertThat(state.saved().getPropertiesList()).isEmpty();
    }
}
