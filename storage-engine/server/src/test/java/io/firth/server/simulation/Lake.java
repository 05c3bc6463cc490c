package io.firth.server.simulation;

import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;

/** A table's lake, in memory. Like a real one, it takes a snapshot only on top of the one that its round started from. */
final class Lake {
    /** A bucket's rows before {@code end}. In a log table they are those from {@code visibleStart}. */
    record Part(long visibleStart, long end, SortedMap<Long, Long> rows) {}

    /** {@code parts} are by bucket id. */
    record Snapshot(long id, Map<Long, Part> parts) {
        Part of(ModelBucket bucket) {
            return parts.getOrDefault(bucket.id(), new Part(0, 0, new TreeMap<>()));
        }
    }

    private final NavigableMap<Long, Snapshot> snapshots = new TreeMap<>(Map.of(0L, new Snapshot(0, Map.of())));

    Snapshot latest() {
        return snapshots.lastEntry().getValue();
    }

    /** Returns whether it was next. */
    boolean commit(Snapshot next) {
        return next.id() == latest().id() + 1 && snapshots.put(next.id(), next) == null;
    }

    Optional<Snapshot> newestBefore(Cut cut) {
        Map<Long, Long> ends = cut.ends();
        return snapshots.descendingMap().values().stream()
                .filter(snapshot -> snapshot.parts().entrySet().stream()
                        .allMatch(part -> part.getValue().end() <= ends.getOrDefault(part.getKey(), 0L)))
                .findFirst();
    }

    boolean has(Snapshot snapshot) {
        return snapshots.containsKey(snapshot.id());
    }

    void keepFrom(long id) {
        snapshots.headMap(id).clear();
    }
}
