package io.firth.server.coordinator.commit;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.proto.CommitStatus;
import io.firth.proto.CoordinatorState;
import io.firth.proto.Property;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** What a client needs when it asks again, after a thousand commits a second. */
class RetryMemoryTest {
    private static final int COMMITS = 300_000;

    @Test
    void outcomesOutlastFiveMinutes() {
        CommitOutcomes outcomes = new CommitOutcomes(CoordinatorState.getDefaultInstance());
        LongFunction<CommitStatus.State> ending =
                id -> id % 3 == 0 ? CommitStatus.State.ABORTED : CommitStatus.State.PUBLISHED;
        for (long id = 2; id <= 2 * COMMITS; id += 2) {
            outcomes.add(CommitStatus.newBuilder()
                    .setCommitId(id)
                    .setState(ending.apply(id))
                    .build());
        }
        CoordinatorState.Builder saved = CoordinatorState.newBuilder();
        outcomes.saveTo(saved);
        CommitOutcomes loaded = new CommitOutcomes(saved.build());
        assertThat(saved.build().getSerializedSize()).isLessThan(1 << 20);
        assertThat(LongStream.rangeClosed(1, 2 * COMMITS))
                .allMatch(id -> loaded.find(id)
                        .map(CommitStatus::getState)
                        .equals(Optional.of(ending.apply(id)).filter(any -> id % 2 == 0)));
    }

    @Test
    void idempotencyKeysOutlastFiveMinutesAndEndAfterADay() {
        UnownedProperties keys = new UnownedProperties(CoordinatorState.getDefaultInstance());
        for (int key = 0; key < COMMITS; key++) {
            keys.put(Property.newBuilder()
                    .setName("key" + key)
                    .setNumber(key)
                    .setSetAt(key)
                    .build());
            keys.trim(key);
        }
        CoordinatorState.Builder saved = CoordinatorState.newBuilder();
        keys.saveTo(saved);
        UnownedProperties loaded = new UnownedProperties(saved.build());
        saved.getPropertiesList().forEach(loaded::put);
        assertThat(saved.getPackedPropertiesList()).isNotEmpty();
        assertThat(IntStream.range(0, COMMITS / 97).map(key -> 97 * key))
                .allMatch(key -> loaded.find("key" + key, COMMITS).orElseThrow().getNumber() == key);
        assertThat(loaded.find("another", COMMITS)).isEmpty();
        assertThat(loaded.find("key0", COMMITS + UnownedProperties.KEEP_MILLIS)).isEmpty();
    }
}
