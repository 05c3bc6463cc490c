package io.firth.spark.races;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Checks that a history is serializable. Every row names the operation that wrote it and the versions that this one saw, and the
 * changelog orders each key's versions. Some serial order exists if the operations' dependencies have no cycle. Thread-safe.
 */
public final class SerialOrder {
    /** What an operation saw of a key that had no row. */
    static final String ABSENT = "-";

    enum Outcome {
        COMMITTED,
        REFUSED,
        UNKNOWN
    }

    /** {@code mustWrite} are keys that it has changed if it committed. {@code previous} is its client's last that did. */
    record Operation(String id, boolean blind, List<String> mustWrite, String previous, Outcome outcome) {}

    /**
     * One record of a changelog.
     *
     * @param replaced the writer of the row that it saw under its own key, or empty if it did not look
     * @param saw the writer of each key that it read
     */
    record Version(String writer, String replaced, Map<String, String> saw) {}

    private final Map<String, Operation> operations = new ConcurrentHashMap<>();

    void add(Operation operation) {
        operations.put(operation.id(), operation);
    }

    long count(Outcome outcome) {
        return operations.values().stream()
                .filter(one -> one.outcome() == outcome)
                .count();
    }

    /** {@code versions} are by key, in the changelog's order, with a delete as one whose writer is {@link #ABSENT}. */
    List<String> violations(Map<String, List<Version>> versions) {
        List<String> found = new ArrayList<>();
        Map<String, Set<String>> before = new HashMap<>();
        Map<String, Map<String, String>> seen = new HashMap<>();
        Map<String, List<String>> writers = new HashMap<>();
        versions.forEach((key, chain) -> {
            writers.put(key, chain.stream().map(Version::writer).toList());
            String last = ABSENT;
            for (Version version : chain) {
                if (!version.replaced().isEmpty() && !version.replaced().equals(last)) {
                    found.add("%s replaced %s's row of %s, but had read %s's"
                            .formatted(version.writer(), last, key, version.replaced()));
                }
                order(before, last, version.writer());
                seen.put(version.writer(), version.saw());
                last = version.writer();
            }
        });
        seen.forEach((reader, saw) -> saw.forEach((key, writer) -> {
            order(before, writer, reader);
            order(before, reader, next(writers.getOrDefault(key, List.of()), writer));
        }));
        for (Operation operation : operations.values()) {
            if (operation.outcome() == Outcome.REFUSED && seen.containsKey(operation.id())) {
                found.add(operation.id() + " was refused, but has written");
            }
            if (operation.outcome() == Outcome.COMMITTED) {
                order(before, operation.previous(), operation.id());
                operation.mustWrite().stream()
                        .filter(key -> !hasWritten(
                                operation, key, writers.getOrDefault(key, List.of()), seen.get(operation.id())))
                        .forEach(key -> found.add(operation.id() + " has lost its write of " + key));
            }
        }
        cycle(before).ifPresent(ids -> found.add("each of " + ids + " must come before the next"));
        return found;
    }

    /** A statement's row is left out if it is ordered before a write that replaced the row without reading it. */
    private boolean hasWritten(Operation operation, String key, List<String> writers, Map<String, String> saw) {
        if (writers.contains(operation.id()) || (saw == null && !operation.blind())) {
            return true;
        }
        Operation later = operation.blind() ? null : operations.get(next(writers, saw.get(key)));
        return later != null && later.blind();
    }

    private static String next(List<String> writers, String writer) {
        int position = writers.indexOf(writer);
        return position >= 0 && position + 1 < writers.size() ? writers.get(position + 1) : ABSENT;
    }

    private static void order(Map<String, Set<String>> before, String earlier, String later) {
        if (!earlier.equals(ABSENT) && !later.equals(ABSENT) && !earlier.equals(later)) {
            before.computeIfAbsent(earlier, absent -> new HashSet<>()).add(later);
        }
    }

    /** Takes away whatever has nothing after it. What is left leads into a cycle. */
    private static Optional<List<String>> cycle(Map<String, Set<String>> before) {
        boolean shrunk = true;
        while (shrunk) {
            before.values().forEach(later -> later.retainAll(before.keySet()));
            shrunk = before.values().removeIf(Set::isEmpty);
        }
        List<String> path = new ArrayList<>(before.keySet().stream().limit(1).toList());
        while (!path.isEmpty()) {
            String next = before.get(path.get(path.size() - 1)).iterator().next();
            int position = path.indexOf(next);
            path.add(next);
            if (position >= 0) {
                return Optional.of(path.subList(position, path.size()));
            }
        }
        return Optional.empty();
    }
}
