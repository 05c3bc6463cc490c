package io.firth.server.group;

import io.firth.proto.Stint;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Where in a bucket's log each {@linkplain Incarnations incarnation} began to write. Thread-safe. */
final class Stints {
    /** The oldest first. */
    private final List<Stint> stints;

    Stints(List<Stint> saved) {
        stints = new ArrayList<>(saved);
    }

    /** Comes before a write, with the end of the log. The commands of the first release have incarnation 0. */
    synchronized void begin(long incarnation, long end) {
        if (incarnation != 0
                && (stints.isEmpty() || stints.get(stints.size() - 1).getIncarnation() != incarnation)) {
            stints.add(
                    Stint.newBuilder().setIncarnation(incarnation).setStart(end).build());
            if (stints.size() > Incarnations.LONGEST_LINEAGE) {
                stints.remove(0);
            }
        }
    }

    /** The end of what was written before any of these incarnations wrote, but no more than {@code limit}. */
    synchronized long endBefore(Set<Long> incarnations, long limit) {
        return stints.stream()
                .filter(stint -> incarnations.contains(stint.getIncarnation()))
                .mapToLong(Stint::getStart)
                .reduce(limit, Math::min);
    }

    /** Forgets those that ended before the start of the log. */
    synchronized void trim(long start) {
        while (stints.size() > 1 && stints.get(1).getStart() < start) {
            stints.remove(0);
        }
    }

    synchronized List<Stint> save() {
        return List.copyOf(stints);
    }
}
