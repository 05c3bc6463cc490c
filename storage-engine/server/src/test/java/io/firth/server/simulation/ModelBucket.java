package io.firth.server.simulation;

import static io.firth.server.simulation.Rule.WRITE_IS_ONE_COMMIT;

import com.google.common.collect.Sets;
import io.firth.proto.BucketOffsets;
import io.firth.server.simulation.Table.Change;
import io.firth.spec.Bucket;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.IntStream;

/** What a bucket must hold: a map that each write changes as its client meant it to. It also keeps the bucket's whole log. */
final class ModelBucket {
    /**
     * What a write did here, with the records in [from, to).
     *
     * @param written the keys that it set or deleted
     * @param changed the keys whose rows are different for it
     */
    record Effect(
            ModelBucket bucket,
            Write write,
            long at,
            long from,
            long to,
            boolean clears,
            Set<Long> written,
            Set<Long> changed) {
        /** Only for an effect that changed something. An overwrite of a log table has no records, and moves the visible start. */
        boolean isIn(Cut cut) {
            BucketOffsets offsets = cut.of(bucket);
            WRITE_IS_ONE_COMMIT.check(
                    offsets.getEnd() <= from || offsets.getEnd() >= to, "a cut splits %s in %s", write, bucket);
            return from == to ? offsets.getVisibleStart() >= from : offsets.getEnd() >= to;
        }
    }

    final Place place;
    private Bucket bucket;
    private final List<Change> log = new ArrayList<>();

    /** By offset: the time of day from which each record's retention counts. */
    private final List<Long> times = new ArrayList<>();

    /** By key, the number of the write that made the row. */
    private final SortedMap<Long, Long> rows = new TreeMap<>();

    /** The same, as the log has it. */
    private final SortedMap<Long, Long> logged = new TreeMap<>();

    /** In the serial order. */
    private final List<Effect> effects = new ArrayList<>();

    private long trimmedTo;

    ModelBucket(Place place, Bucket bucket) {
        this.place = place;
        this.bucket = bucket;
    }

    /** A partition that no commit came to use is removed, and has higher ids when it is made again. */
    void learn(Bucket found) {
        bucket = found.id() > bucket.id() ? found : bucket;
    }

    Bucket bucket() {
        return bucket;
    }

    long id() {
        return bucket.id();
    }

    int group() {
        return bucket.group();
    }

    long end() {
        return log.size();
    }

    List<Effect> effects() {
        return effects;
    }

    /** A command of a write has been applied, and has added these records. It may be a repeat, or one step of several. */
    void observe(Write write, List<Change> records, long time, boolean finished, boolean yields, long tick) {
        long from = end();
        log.addAll(records);
        records.forEach(record -> times.add(time));
        WRITE_IS_ONE_COMMIT.check(
                records.isEmpty() || !write.finishedIn.contains(place), "%s came twice to %s", write, this);
        boolean first = write.begunIn.add(place);
        if (!place.table().spec().keyed()) {
            append(write, records, first, from, tick);
        } else if (first) {
            // These writes are too small to take several steps.
            upsert(write, yields, from, tick);
            replay(records, logged);
            WRITE_IS_ONE_COMMIT.check(rows.equals(logged), "%s left %s in %s, and not %s", write, logged, this, rows);
        }
        if (finished && write.finishedIn.add(place) && !place.table().spec().keyed()) {
            WRITE_IS_ONE_COMMIT.check(
                    write.rowsIn(place).stream().allMatch(row -> logged.containsKey(row.key())),
                    "rows of %s are missing in %s",
                    write,
                    this);
        }
    }

    private void append(Write write, List<Change> records, boolean first, long from, long tick) {
        if (first && write.clears(place)) {
            add(new Effect(this, write, tick, from, from, true, Set.of(), new TreeSet<>(rows.keySet())));
            rows.clear();
        }
        Set<Change> meant = new HashSet<>(write.rowsIn(place));
        Set<Long> keys = new TreeSet<>();
        for (Change record : records) {
            WRITE_IS_ONE_COMMIT.check(
                    meant.contains(record) && logged.put(record.key(), record.write()) == null,
                    "%s put %s into %s",
                    write,
                    record,
                    this);
            rows.put(record.key(), record.write());
            keys.add(record.key());
        }
        if (!records.isEmpty()) {
            add(new Effect(this, write, tick, from, end(), false, keys, keys));
        }
    }

    private void upsert(Write write, boolean yields, long from, long tick) {
        Map<Long, Long> before = new TreeMap<>(rows);
        if (write.clears(place)) {
            rows.clear();
        }
        Set<Long> written = new TreeSet<>();
        for (Change change : write.rowsIn(place)) {
            if (!(yields && goesBeforeWriter(write, change.key()))) {
                written.add(change.key());
                rows.compute(change.key(), (key, old) -> change.removes() ? null : change.write());
            }
        }
        Set<Long> changed = new TreeSet<>(Sets.union(before.keySet(), rows.keySet()));
        changed.removeIf(key -> Objects.equals(before.get(key), rows.get(key)));
        if (write.clears(place) || !written.isEmpty()) {
            add(new Effect(this, write, tick, from, end(), write.clears(place), written, changed));
        }
    }

    /** A statement that watched is ordered before the first write of a key since it read, which then has replaced its row. */
    private boolean goesBeforeWriter(Write statement, long key) {
        int next = IntStream.range(0, effects.size())
                .filter(i -> effects.get(i).at() > statement.readAt
                        && effects.get(i).written().contains(key))
                .findFirst()
                .orElse(-1);
        if (next >= 0) {
            Effect later = effects.get(next);
            Set<Long> changed = later.changed().contains(key) ? Set.of(key) : Set.of();
            // Not among the statement's own effects, since no query ever sees it.
            effects.add(
                    next,
                    new Effect(this, statement, later.at(), later.from(), later.to(), false, Set.of(key), changed));
        }
        return next >= 0;
    }

    private void add(Effect effect) {
        WRITE_IS_ONE_COMMIT.check(!effect.write().mustLeaveNothing, "%s has reached %s", effect.write(), this);
        effects.add(effect);
        effect.write().effects.add(effect);
    }

    /** Applies a changelog, whose before-images must be the rows as they are. */
    static void replay(List<Change> changes, Map<Long, Long> rows) {
        for (Change change : changes) {
            Long old = change.removes() ? rows.remove(change.key()) : rows.put(change.key(), change.write());
            Rule.SEAM_IS_EXACT.check(
                    Objects.equals(old, change.removes() ? change.write() : null),
                    "%s follows a row of write %s",
                    change,
                    old);
        }
    }

    List<Change> log(long from, long to) {
        return log.subList((int) from, (int) to);
    }

    /** The rows that the records in [from, to) leave. */
    SortedMap<Long, Long> rows(long from, long to) {
        SortedMap<Long, Long> found = new TreeMap<>();
        replay(log(from, to), found);
        return found;
    }

    /** {@code lakeEnd} is where the log must stay from, and {@code expiredBefore} the time of day. */
    void trimmed(long floor, long lakeEnd, long expiredBefore) {
        Rule.NO_ROW_GOES_UNASKED.check(floor <= lakeEnd, "%s is trimmed to %s, past %s", this, floor, lakeEnd);
        for (; trimmedTo < floor; trimmedTo++) {
            Rule.NO_ROW_GOES_UNASKED.check(
                    times.get((int) trimmedTo) <= expiredBefore, "offset %s of %s went too early", trimmedTo, this);
        }
    }

    long trimmedTo() {
        return trimmedTo;
    }

    @Override
    public String toString() {
        return "bucket " + place;
    }
}
