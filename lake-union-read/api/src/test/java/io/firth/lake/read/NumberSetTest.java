package io.firth.lake.read;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashSet;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class NumberSetTest {
    @ParameterizedTest
    @ValueSource(longs = {0, 10_000, 1 << 30})
    void itHasExactlyWhatItTookAndRefusesANewNumberOnlyWhenFull(long maxBytes) {
        Random random = new Random(maxBytes);
        NumberSet numbers = new NumberSet(maxBytes);
        Set<Long> taken = new HashSet<>();
        for (int i = 0; i < 20_000; i++) {
            long number = switch (i % 3) {
                case 0 -> random.nextInt(4000) - 2000L;
                case 1 -> Long.MAX_VALUE + random.nextInt(200) - 100;
                default -> random.nextLong();
            };
            assertThat(numbers.contains(number)).isEqualTo(taken.contains(number));
            if (numbers.add(number)) {
                assertThat(taken.add(number)).isTrue();
            } else {
                assertThat(taken.contains(number) || numbers.isFull()).isTrue();
            }
        }
        assertThat(taken).allMatch(numbers::contains);
        assertThat(numbers.isFull()).isEqualTo(maxBytes < 1 << 30);
    }
}
