package io.firth.system.faults;

import static io.firth.system.faults.KeyHistory.ABSENT;
import static io.firth.system.faults.KeyHistory.Call.lookup;
import static io.firth.system.faults.KeyHistory.Call.write;
import static io.firth.system.faults.KeyHistory.UNKNOWN;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import io.firth.system.faults.KeyHistory.Call;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import org.junit.jupiter.api.Test;

class KeyHistoryTest {
    private static Optional<String> violation(Call... calls) {
        return violation(List.of(calls));
    }

    private static Optional<String> violation(List<Call> calls) {
        KeyHistory history = new KeyHistory();
        calls.forEach(history::add);
        return history.violation();
    }

    private static Call swap(long began, long ended, long from, long to) {
        return new Call(began, ended, from, to);
    }

    @Test
    void callsThatOverlapMayTakeEffectInAnyOrder() {
        assertThat(violation(write(0, 10, 1), write(1, 9, 2), lookup(2, 3, 2), lookup(11, 12, 1)))
                .isEmpty();
        assertThat(violation(write(0, 10, 1), lookup(1, 2, ABSENT), swap(3, 4, 1, 2), lookup(11, 12, 2)))
                .isEmpty();
    }

    @Test
    void aStaleLookupIsNamed() {
        assertThat(violation(write(0, 1, 1), write(2, 3, 2), lookup(4, 5, 1)))
                .hasValueSatisfying(text -> assertThat(text).contains(lookup(4, 5, 1) + ". The value was one of [2]"));
    }

    @Test
    void aValueDoesNotComeBack() {
        assertThat(violation(write(0, 1, 1), write(2, 20, 2), lookup(3, 4, 2), lookup(5, 6, 1)))
                .isPresent();
        // As when a repeated write is applied twice.
        assertThat(violation(write(0, 20, 1), lookup(1, 2, 1), write(3, 4, 2), lookup(21, 22, 1)))
                .isPresent();
    }

    @Test
    void aValueIsNotSeenUnlessItsWriteHasBegun() {
        assertThat(violation(lookup(0, 1, 1), write(2, 3, 1))).isPresent();
        assertThat(violation(lookup(0, 1, 7))).isPresent();
    }

    @Test
    void ofTwoConditionalWritesOnOneValueOnlyOneWins() {
        assertThat(violation(write(0, 1, 1), swap(2, 5, 1, 2), swap(3, 4, 1, 3)))
                .isPresent();
    }

    @Test
    void anUnansweredWriteTakesEffectLateOrNeverButNotTwice() {
        Call unanswered = write(0, UNKNOWN, 1);
        assertThat(violation(unanswered, write(1, 2, 2), lookup(3, 4, 2))).isEmpty();
        assertThat(violation(unanswered, write(1, 2, 2), lookup(3, 4, 1))).isEmpty();
        assertThat(violation(unanswered, lookup(1, 2, 1), write(3, 4, 2), lookup(5, 6, 1)))
                .isPresent();
    }

    @Test
    void anUnansweredConditionalWriteStillNeedsItsCondition() {
        assertThat(violation(swap(0, UNKNOWN, ABSENT, 1), lookup(3, 4, 1))).isEmpty();
        assertThat(violation(write(0, 1, 2), swap(2, UNKNOWN, ABSENT, 1), lookup(3, 4, 1)))
                .isPresent();
    }

    @Test
    void itAgreesWithTryingEveryOrder() {
        Random random = new Random(1);
        Multiset<Boolean> verdicts = HashMultiset.create();
        for (int attempt = 0; attempt < 3000; attempt++) {
            List<Call> calls = new ArrayList<>();
            for (int number = 1; number <= 6; number++) {
                long began = 2L * number + random.nextInt(4);
                calls.add(anyCall(random, began, began + random.nextInt(8), random.nextInt(number + 1), number));
            }
            boolean expected = hasOrder(calls, ABSENT);
            assertThat(violation(calls).isEmpty()).as("%s", calls).isEqualTo(expected);
            verdicts.add(expected);
        }
        assertThat(List.of(verdicts.count(true), verdicts.count(false))).allMatch(count -> count > 100);
    }

    private static Call anyCall(Random random, long began, long ended, long found, long value) {
        long answered = random.nextInt(5) == 0 ? UNKNOWN : ended;
        return switch (random.nextInt(4)) {
            case 0 -> lookup(began, ended, found);
            case 1 -> swap(began, answered, found, value);
            default -> write(began, answered, value);
        };
    }

    private static boolean hasOrder(List<Call> calls, long value) {
        return calls.stream().allMatch(call -> call.ended() == UNKNOWN)
                || calls.stream()
                        .filter(first -> calls.stream().noneMatch(other -> other.ended() < first.began()))
                        .filter(first -> first.found() < 0 || first.found() == value)
                        .anyMatch(first -> hasOrder(
                                calls.stream()
                                        .filter(other -> !other.equals(first))
                                        .toList(),
                                first.left() < 0 ? value : first.left()));
    }

    @Test
    void aLongHistoryWithManyUnknownOutcomesIsChecked() {
        Random random = new Random(1);
        List<Call> calls = new ArrayList<>();
        long value = ABSENT;
        for (long number = 1; number <= 3000; number++) {
            long instant = 10 * number;
            Call call = anyCall(random, instant - random.nextInt(25), instant + random.nextInt(25), value, number);
            calls.add(call);
            boolean applied = call.left() > 0 && (call.ended() != UNKNOWN || random.nextBoolean());
            value = applied ? number : value;
        }
        assertThat(violation(calls)).isEmpty();
        calls.add(lookup(40_000, 40_001, ABSENT));
        assertThat(violation(calls)).isPresent();
    }
}
