package io.firth.server.group;

import static io.firth.ErrorCode.LIMIT_EXCEEDED;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import io.firth.proto.GroupAnswer;
import io.firth.proto.GroupCommand;
import io.firth.proto.Lineage;
import io.firth.proto.LogMark;
import io.firth.proto.OffsetsReply;
import io.firth.proto.OffsetsRequest;
import io.firth.proto.StoredIncarnations;
import io.firth.wire.Protocol;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * Whose writes a group has applied, and how many. Offsets cannot tell a log that was put back from a copy from the one
 * that it replaced, since both use the same ones for different rows. But a replica proposes under a new random
 * incarnation each time it is opened, so the copy never comes to have a write that the original had after the copy was
 * taken. Thread-safe.
 */
final class Incarnations {
    /** A mark from more restarts and elections ago is no longer known as the group's own. */
    private static final int REMEMBERED = 65_536;

    /** Every seam has so many for each group at most. */
    static final int LONGEST_LINEAGE = 1024;

    /** Not part of the replicated state. Never 0. */
    private final long own;
    /** By incarnation, the oldest first. */
    private final Map<Long, Long> writes = new LinkedHashMap<>();
    /** By table id. */
    private final Map<Long, LogMark> lastWrites = new HashMap<>();
    /** By bucket id. */
    private final Map<Long, Long> unmarkedEnds = new HashMap<>();

    /** Table ids. */
    private final Set<Long> readUnmarked = new TreeSet<>();

    private final Supplier<Collection<HostedBucket>> buckets;
    private LogMark latest = LogMark.getDefaultInstance();

    /**
     * All writes from this count on are of the latest's incarnation, which may also have written before another did.
     * Not replicated.
     */
    private long unbrokenFrom;

    /** Of the command that is being applied. */
    private long applying;

    Incarnations(long random, Supplier<Collection<HostedBucket>> buckets) {
        own = random | 1;
        this.buckets = buckets;
    }

    /** 0 while the group may have replicas of the first release, which count nothing. */
    long own(int semantics) {
        return semantics == Protocol.FIRST ? 0 : own;
    }

    synchronized boolean isReadUnmarked(long tableId) {
        return readUnmarked.contains(tableId);
    }

    /** From then on, any of the table's offsets may come back without a mark. */
    synchronized void noteReadUnmarked(long tableId) {
        readUnmarked.add(tableId);
    }

    /** Comes before the command's effects, so that a mark which is read after some offsets covers them. */
    synchronized void count(GroupCommand command) {
        // Once counting has begun, it takes in the writes of a leader that heard late of an upgrade's end.
        applying = command.getIncarnation() != 0
                ? command.getIncarnation()
                : Streams.findLast(writes.keySet().stream()).orElse(0L);
        if (command.hasDropTable()) {
            lastWrites.remove(command.getDropTable().getId());
            readUnmarked.remove(command.getDropTable().getId());
        } else if (applying != 0 && command.hasPublish()) {
            countWrite(command.getPublish().getTableId());
        } else if (applying != 0 && command.hasRowExpiry()) {
            countWrite(command.getRowExpiry().getTableId());
        } else if (applying != 0 && command.hasWrite()) {
            if (command.getWrite().getCommitId() == 0) {
                countWrite(command.getWrite().getRoute().getTableId());
            } else {
                enlist();
            }
        }
    }

    private void countWrite(long tableId) {
        enlist();
        long count = writes.merge(applying, 1L, Long::sum);
        unbrokenFrom = applying == latest.getIncarnation() ? unbrokenFrom : count;
        latest = mark(applying, count);
        lastWrites.put(tableId, latest);
    }

    private void enlist() {
        if (writes.isEmpty()) {
            buckets.get().stream()
                    .filter(bucket -> bucket.log().end() > 0)
                    .forEach(
                            bucket -> unmarkedEnds.put(bucket.id(), bucket.log().end()));
        }
        writes.putIfAbsent(applying, 0L);
        if (writes.size() > REMEMBERED) {
            writes.remove(writes.keySet().iterator().next());
        }
    }

    /** Comes before the command that is being applied writes to a bucket. */
    synchronized void beginWriting(HostedBucket bucket) {
        bucket.stints().begin(applying, bucket.log().end());
    }

    /** The marks of its log so far are other groups', so a reader has none of this one's for it. */
    synchronized void noteArrival(HostedBucket bucket) {
        unmarkedEnds.put(bucket.id(), bucket.log().end());
    }

    synchronized void forgetBucket(long id) {
        unmarkedEnds.remove(id);
    }

    /** The tables that were written after a mark of {@link #latest}, or perhaps more, and the mark to ask with next. */
    synchronized GroupAnswer writtenSince(LogMark mark) {
        GroupAnswer.Builder answer = GroupAnswer.newBuilder().setMark(latest);
        boolean sameIncarnation = mark.getIncarnation() == latest.getIncarnation() && mark.getWrites() >= unbrokenFrom;
        if (!mark.equals(latest)) {
            lastWrites.forEach((table, last) -> {
                if (!sameIncarnation
                        || (last.getIncarnation() == mark.getIncarnation() && last.getWrites() > mark.getWrites())) {
                    answer.addWrittenTables(table);
                }
            });
        }
        return answer.build();
    }

    /** Of the last write to any table. It has no writes if there was none. */
    synchronized LogMark latest() {
        return latest;
    }

    private Lineage lineage() {
        int omitted = Math.max(0, writes.size() - LONGEST_LINEAGE);
        return Lineage.newBuilder()
                .addAllIncarnations(Iterables.skip(writes.keySet(), omitted))
                .setPartial(omitted > 0)
                .build();
    }

    /** Those that began to write after this history parted from another. */
    synchronized Set<Long> since(Lineage other) {
        Set<Long> named = Set.copyOf(other.getIncarnationsList());
        Set<Long> later = Lists.reverse(List.copyOf(writes.keySet())).stream()
                .takeWhile(incarnation -> !named.contains(incarnation))
                .collect(Collectors.toSet());
        if (other.getPartial() && later.size() == writes.size()) {
            throw LIMIT_EXCEEDED.error(
                    "The lake went on for more than %,d restarts after the copy of the data folder was taken, so Firth cannot tell which rows both have. Read the lake by its path, and the table by its name.",
                    LONGEST_LINEAGE);
        }
        return later;
    }

    private static LogMark mark(long incarnation, long writes) {
        return LogMark.newBuilder()
                .setIncarnation(incarnation)
                .setWrites(writes)
                .build();
    }

    /** Completes a reply whose offsets have been read. */
    OffsetsReply marked(OffsetsRequest request, OffsetsReply.Builder reply) {
        LogMark last;
        synchronized (this) {
            last = lastWrites.get(request.getRoute().getTableId());
            reply.setDisowned(!(request.getClaimed().equals(last) || has(request.getClaimed()))
                    || !(isReadUnmarked(request.getRoute().getTableId())
                            || hasUnmarked(request.getClaimedOffsetsMap())));
            if (request.getWantsLineage()) {
                reply.setLineage(lineage());
            }
        }
        reply.getBucketsBuilderList().forEach(bucket -> {
            bucket.setDisowned(reply.getDisowned()).setGroup(request.getRoute().getGroup());
            if (last != null) {
                bucket.setMark(last);
            }
        });
        return reply.build();
    }

    synchronized boolean has(LogMark mark) {
        return mark.getWrites() <= writes.getOrDefault(mark.getIncarnation(), 0L);
    }

    private boolean hasUnmarked(Map<Long, Long> offsets) {
        return offsets.entrySet().stream()
                .allMatch(offset -> offset.getValue() <= unmarkedEnds.getOrDefault(offset.getKey(), 0L));
    }

    synchronized StoredIncarnations save() {
        StoredIncarnations.Builder stored = StoredIncarnations.newBuilder()
                .putAllTables(lastWrites)
                .putAllUnmarkedEnds(unmarkedEnds)
                .addAllReadUnmarked(readUnmarked)
                .setLast(latest);
        writes.forEach((incarnation, count) -> stored.addEnds(mark(incarnation, count)));
        return stored.build();
    }

    synchronized void restore(StoredIncarnations stored) {
        stored.getEndsList().forEach(end -> writes.put(end.getIncarnation(), end.getWrites()));
        latest = stored.getLast();
        unbrokenFrom = latest.getWrites();
        lastWrites.putAll(stored.getTablesMap());
        unmarkedEnds.putAll(stored.getUnmarkedEndsMap());
        readUnmarked.addAll(stored.getReadUnmarkedList());
    }
}
