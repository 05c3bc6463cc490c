package io.firth.gateway.csv;

import static io.firth.ErrorCode.INVALID_ROW;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** What values have shown about which of two spellings their file has. Not thread-safe. */
final class Clues {
    private record Example(long line, String text) {
        @Override
        public String toString() {
            return "\"%s\" in line %d".formatted(text, line);
        }
    }
    /** For each spelling, the first value that only it can read. */
    private final Map<Integer, Example> only = new TreeMap<>();

    private @Nullable Example ambiguous;
    /** Takes a value as each spelling reads it, which is null if it cannot. Returns whether one can. */
    @CanIgnoreReturnValue
    boolean add(long line, String text, @Nullable Object first, @Nullable Object second) {
        if ((first == null) != (second == null)) {
            only.computeIfAbsent(first != null ? 0 : 1, spelling -> new Example(line, text));
        } else if (ambiguous == null && !Objects.equals(first, second)) {
            ambiguous = new Example(line, text);
        }
        return first != null || second != null;
    }

    boolean tellsNothing() {
        return only.isEmpty();
    }

    boolean isMixed() {
        return only.size() > 1;
    }

    void addAll(Clues other) {
        other.only.forEach(only::putIfAbsent);
        ambiguous = ambiguous != null ? ambiguous : other.ambiguous;
    }
    /** {@code either} names both spellings, and {@code advice} says how to choose one. */
    int decide(int usual, String either, String advice) {
        if (isMixed()) {
            throw INVALID_ROW.error(
                    "The file must have %s throughout, but has %s and %s.", either, only.get(0), only.get(1));
        }
        if (only.isEmpty() && ambiguous != null) {
            throw INVALID_ROW.error("%s could have %s, and no other value tells. %s", ambiguous, either, advice);
        }
        return only.keySet().stream().findAny().orElse(usual);
    }
}
