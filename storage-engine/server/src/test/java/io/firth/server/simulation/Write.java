package io.firth.server.simulation;

import io.firth.server.simulation.Table.Change;
import io.firth.table.ChangeType;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What a client means to change at once, and what has become of it. Its times are the model's ticks. */
final class Write {
    static final int ALL_PARTITIONS = -1;
    static final long NEVER = Long.MAX_VALUE;

    /** Some rows of a table at a cut. No keys means all. */
    record Read(Table table, Cut cut, int partition, Set<Long> keys) {}

    final long number;
    final String kind;
    final long beganAt;
    final Map<Place, List<Change>> rows = new LinkedHashMap<>();

    /** The partition that it empties first, in each table that it overwrites. */
    final Map<Table, Integer> clears = new LinkedHashMap<>();

    final List<Read> reads = new ArrayList<>();
    final List<ModelBucket.Effect> effects = new ArrayList<>();

    /** Where it has begun to take effect, and where all of it has. */
    final Set<Place> begunIn = new HashSet<>();

    final Set<Place> finishedIn = new HashSet<>();
    long readAt = NEVER;
    long acknowledgedAt = NEVER;

    /** Its client was told that it failed, or has not asked for it to be committed. */
    boolean mustLeaveNothing = true;

    Write(long number, String kind, long beganAt) {
        this.number = number;
        this.kind = kind;
        this.beganAt = beganAt;
    }

    void add(Place place, ChangeType type, long key) {
        List<Change> there = rows.computeIfAbsent(place, absent -> new ArrayList<>());
        if (there.stream().noneMatch(change -> change.key() == key)) {
            there.add(new Change(type, key, number));
        }
    }

    List<Change> rowsIn(Place place) {
        return rows.getOrDefault(place, List.of());
    }

    boolean clears(Place place) {
        Integer cleared = clears.get(place.table());
        return cleared != null && covers(cleared, place);
    }

    static boolean covers(int partition, Place place) {
        return partition == ALL_PARTITIONS || partition == place.partition();
    }

    @Override
    public String toString() {
        return kind + " " + number;
    }
}
