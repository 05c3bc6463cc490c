package io.firth.server.simulation;

import static io.firth.server.simulation.Rule.ACKNOWLEDGED_IS_DURABLE;
import static io.firth.server.simulation.Rule.QUERY_SEES_ONE_MOMENT;
import static io.firth.server.simulation.Rule.WRITE_IS_ONE_COMMIT;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Multiset;
import com.google.common.collect.TreeMultiset;
import com.google.common.primitives.Ints;
import com.google.protobuf.MessageLite;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.FetchRequest;
import io.firth.proto.Floor;
import io.firth.proto.GroupCommand;
import io.firth.proto.GroupOutcome;
import io.firth.proto.LogRange;
import io.firth.proto.PartitionMeta;
import io.firth.proto.Publish;
import io.firth.proto.WriteBatch;
import io.firth.server.group.ReplicaGroup;
import io.firth.server.simulation.ModelBucket.Effect;
import io.firth.server.simulation.Table.Change;
import io.firth.spec.Bucket;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What the tables must hold. Clients tell it what they mean to write and what they were answered. The groups' logs tell
 * it in which order those writes reached each bucket.
 */
final class Model {
    /** {@code beganAt} is a tick, or 0 for a cut that need not have the latest writes. */
    private record Moment(List<Cut> cuts, long beganAt) {}

    private final Map<Place, ModelBucket> buckets = new LinkedHashMap<>();
    private final Map<Table, Lake> lakes = new HashMap<>();
    private final List<Write> writes = new ArrayList<>();
    private final List<Moment> moments = new ArrayList<>();
    private final Map<Long, Write> byCommitId = new HashMap<>();

    /** By bucket id, writer and sequence. */
    private final Map<List<Long>, Write> byBatch = new HashMap<>();

    /** Each write with the tables and groups where all of it has been published. */
    private final Set<List<Long>> published = new HashSet<>();

    private final Multiset<String> happened = TreeMultiset.create();
    private long ticks;
    private long coordinatorTime;
    private long latestTime;

    /** Orders what clients do. */
    long tick() {
        return ++ticks;
    }

    /** The time of day by which leases lapse. */
    long coordinatorTime() {
        return coordinatorTime;
    }

    /** Some server's clock shows, or has shown, this time of day. */
    void clockShows(long millis) {
        latestTime = Math.max(latestTime, millis);
    }

    /** Counts something that a run should have. */
    void count(String event) {
        happened.add(event);
    }

    Multiset<String> counts() {
        return happened;
    }

    void learn(Table table, List<PartitionMeta> partitions) {
        for (Bucket bucket : Bucket.of(partitions)) {
            Place place = new Place(table, table.partitionOf(bucket.partition().getKey()), bucket.index());
            buckets.computeIfAbsent(place, absent -> new ModelBucket(place, bucket))
                    .learn(bucket);
        }
    }

    Collection<ModelBucket> buckets() {
        return buckets.values();
    }

    List<ModelBucket> buckets(Cut cut) {
        return buckets().stream()
                .filter(bucket -> cut.offsets().containsKey(bucket.id()))
                .toList();
    }

    Bucket bucketAt(Place place) {
        return buckets.get(place).bucket();
    }

    Lake lake(Table table) {
        return lakes.computeIfAbsent(table, absent -> new Lake());
    }

    Write begin(String kind) {
        Write write = new Write(writes.size() + 1, kind, tick());
        writes.add(write);
        return write;
    }

    int writesBegun() {
        return writes.size();
    }

    void stagedAs(Write write, long commitId) {
        byCommitId.put(commitId, write);
    }

    void sentAs(Write write, WriteBatch batch) {
        byBatch.put(name(batch), write);
    }

    private static List<Long> name(WriteBatch batch) {
        return List.of(batch.getBucket(), batch.getWriter(), batch.getSequence());
    }

    void acknowledged(Write write) {
        ACKNOWLEDGED_IS_DURABLE.check(isWhole(write), "%s was acknowledged before its groups had it", write);
        if (write.acknowledgedAt == Write.NEVER) {
            write.acknowledgedAt = tick();
            count(write.kind);
        }
    }

    void refused(Write write) {
        WRITE_IS_ONE_COMMIT.check(write.effects.isEmpty(), "%s was refused, but has taken effect", write);
        write.mustLeaveNothing = true;
    }

    private boolean isWhole(Write write) {
        return write.finishedIn.containsAll(write.rows.keySet())
                && buckets().stream()
                        .filter(bucket -> write.clears(bucket.place) && !write.finishedIn.contains(bucket.place))
                        .flatMap(bucket -> bucket.effects().stream())
                        .noneMatch(effect -> !effect.changed().isEmpty() && effect.at() < write.beganAt);
    }

    /** It is checked at the end, when all that it could be missing is known. */
    void saw(List<Cut> cuts, long beganAt) {
        moments.add(new Moment(cuts, beganAt));
    }

    void coordinatorApplied(MessageLite command) {
        coordinatorTime = Math.max(coordinatorTime, ((CoordinatorCommand) command).getTime());
    }

    void groupApplied(int group, ReplicaGroup replica, MessageLite applied, MessageLite answered) {
        GroupCommand command = (GroupCommand) applied;
        GroupOutcome outcome = (GroupOutcome) answered;
        if (command.hasPublish()) {
            List<Publish> commits =
                    Lists.newArrayList(Iterables.concat(List.of(command.getPublish()), command.getLaterCommitsList()));
            int done = outcome.getUnfinished() ? outcome.getCommitsDone() : commits.size();
            for (int i = 0; i <= done && i < commits.size(); i++) {
                observe(group, replica, commits.get(i), i < done);
            }
            if (done > 1) {
                count("publication of several commits");
            }
        } else if (command.hasWrite() && command.getWrite().getCommitId() == 0 && !outcome.hasRefusal()) {
            for (WriteBatch batch : command.getWrite().getBatchesList()) {
                ModelBucket bucket = bucket(batch.getBucket());
                List<Change> records = fetch(replica, bucket, bucket.end());
                bucket.observe(byBatch.get(name(batch)), records, command.getTime(), true, false, tick());
            }
        } else if (command.hasTrim()) {
            command.getTrim().getFloorsList().forEach(this::observe);
        }
    }

    private void observe(int group, ReplicaGroup replica, Publish commit, boolean finished) {
        Write write = byCommitId.get(commit.getCommitId());
        List<Long> part = List.of(write.number, commit.getTableId(), (long) group);
        boolean repeat = published.contains(part);
        for (ModelBucket bucket : buckets()) {
            if (bucket.group() == group && bucket.place.table().id() == commit.getTableId()) {
                List<Change> records = replica
                        .fetch(
                                bucket.place.table().spec(),
                                request(bucket, LogRange.newBuilder().setFrom(bucket.end())))
                        .getRanges(0)
                        .getBatchesList()
                        .stream()
                        .takeWhile(batch -> batch.getCommit() <= commit.getNumber())
                        .flatMap(batch -> bucket.place.table().decode(batch.getPayload()).stream())
                        .toList();
                if (!repeat || !records.isEmpty()) {
                    bucket.observe(write, records, commit.getDecidedAt(), finished, commit.getYields(), tick());
                }
            }
        }
        if (finished) {
            published.add(part);
        }
        count(repeat ? "repeated publication" : !finished ? "publication in steps" : "publication");
        if (commit.getYields()) {
            count("statement ordered at its moment");
        }
    }

    private void observe(Floor floor) {
        ModelBucket bucket = bucket(floor.getBucket());
        Table table = bucket.place.table();
        bucket.trimmed(
                floor.getOffset(),
                table.spec().hasLake() ? lake(table).latest().of(bucket).end() : bucket.end(),
                latestTime - table.spec().logRetention().orElseThrow().toMillis());
        count(table.spec().hasLake() ? "trim behind a seam" : "trim");
    }

    private ModelBucket bucket(long id) {
        return buckets().stream()
                .filter(bucket -> bucket.id() == id)
                .findFirst()
                .orElseThrow();
    }

    /** Straight from a replica, to the end of its log. */
    static List<Change> fetch(ReplicaGroup replica, ModelBucket bucket, long from) {
        Table table = bucket.place.table();
        return table.decode(replica.fetch(
                table.spec(), request(bucket, LogRange.newBuilder().setFrom(from))));
    }

    static FetchRequest request(ModelBucket bucket, LogRange.Builder range) {
        Table table = bucket.place.table();
        return FetchRequest.newBuilder()
                .setRoute(table.route(bucket.group()))
                .addAllColumns(Ints.asList(table.spec().allColumns()))
                .addRanges(range.setBucket(bucket.id()))
                .build();
    }

    /** Once every commit is over. */
    void checkHistory() {
        for (Write write : writes) {
            WRITE_IS_ONE_COMMIT.check(write.effects.isEmpty() || isWhole(write), "only a part of %s is there", write);
        }
        moments.forEach(this::check);
        new SerialOrder(buckets(), writes).check();
    }

    /**
     * Each write is there wholly or not at all, and none that is missing was acknowledged before one that is there
     * began.
     */
    private void check(Moment moment) {
        Write firstMissing = null;
        Write lastSeen = null;
        for (Write write : writes) {
            Set<Boolean> seen = new HashSet<>();
            for (Effect effect : write.effects) {
                for (Cut cut : moment.cuts()) {
                    if (!effect.changed().isEmpty()
                            && cut.table().equals(effect.bucket().place.table())) {
                        seen.add(effect.isIn(cut));
                    }
                }
            }
            WRITE_IS_ONE_COMMIT.check(seen.size() < 2, "a query sees a part of %s", write);
            if (seen.contains(true)) {
                lastSeen = write;
            } else if (seen.contains(false)
                    && (firstMissing == null || write.acknowledgedAt < firstMissing.acknowledgedAt)) {
                firstMissing = write;
            }
        }
        if (firstMissing != null && moment.beganAt() > 0) {
            QUERY_SEES_ONE_MOMENT.check(
                    firstMissing.acknowledgedAt > moment.beganAt(),
                    "a query lacks %s, which was acknowledged before the query began",
                    firstMissing);
            QUERY_SEES_ONE_MOMENT.check(
                    lastSeen == null || firstMissing.acknowledgedAt > lastSeen.beganAt,
                    "a query has %s, but not the earlier %s",
                    lastSeen,
                    firstMissing);
        }
    }
}
