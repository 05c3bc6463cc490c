package io.firth.server.coordinator.commit;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import io.firth.ErrorCode;
import io.firth.commit.Conditions;
import io.firth.proto.DecidedCommit;
import io.firth.proto.PropertyUpdate;
import io.firth.server.coordinator.TestMetadata;
import io.firth.testing.TestTables;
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
        state.pass(CommitProperties.KEEP_MILLIS - 1);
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

    @Test
    void aTablesPropertiesEndWithIt() {
        long table = state.create(TestTables.LOG);
        state.decide(state.begin(table).addProperties(Conditions.epoch(table, "query", 1)));
        assertThat(state.saved().getPropertiesList()).hasSize(1);
        state.drop(table, false);
        assertThat(state.saved().getPropertiesList()).isEmpty();
    }
}
