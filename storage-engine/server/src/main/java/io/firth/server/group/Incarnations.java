package io.firth.server.group;

import io.firth.proto.GroupCommand;
import io.firth.proto.LogMark;
import io.firth.proto.OffsetsReply;
import io.firth.proto.OffsetsRequest;
import io.firth.proto.StoredIncarnations;
import io.firth.wire.Protocol;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;

/**
 * Whose writes a group has applied, and how many. Offsets cannot tell a log that was put back from a copy from the one that
 * it replaced, since both use the same ones for different rows. But a replica proposes under a new random incarnation each
 * time it is opened, so the copy never comes to have a write that the original had after the copy was taken. Thread-safe.
 */
final class Incarnations {
    /** A mark from more restarts and elections ago is no longer known as the group's own. */
    private static final int REMEMBERED = 65_536;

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

    Incarnations(long random, Supplier<Collection<HostedBucket>> buckets) {
        own = random | 1;
        this.buckets = buckets;
    }

    /** 0 while the group may have replicas of the first release, which count nothing. It has none once it has counted. */
    synchronized long own(int semantics) {
        return semantics == Protocol.FIRST && writes.isEmpty() ? 0 : own;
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
        if (command.hasDropTable()) {
            lastWrites.remove(command.getDropTable().getId());
            readUnmarked.remove(command.getDropTable().getId());
        } else if (command.hasPublish()) {
            count(command.getIncarnation(), command.getPublish().getTableId());
        } else if (command.hasWrite() && command.getWrite().getCommitId() == 0) {
            count(command.getIncarnation(), command.getWrite().getRoute().getTableId());
        }
    }

    private void count(long incarnation, long tableId) {
        if (incarnation != 0) {
            if (writes.isEmpty()) {
                buckets.get().stream()
                        .filter(bucket -> bucket.log().end() > 0)
                        .forEach(bucket ->
                                unmarkedEnds.put(bucket.id(), bucket.log().end()));
            }
            lastWrites.put(tableId, mark(incarnation, writes.merge(incarnation, 1L, Long::sum)));
            if (writes.size() > REMEMBERED) {
                writes.remove(writes.keySet().iterator().next());
            }
        }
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
            reply.getBucketsBuilderList()
                    .forEach(bucket -> bucket.setUnmarkedEnd(
                            writes.isEmpty() ? bucket.getEnd() : unmarkedEnds.getOrDefault(bucket.getBucket(), 0L)));
        }
        reply.getBucketsBuilderList().forEach(bucket -> {
            bucket.setDisowned(reply.getDisowned());
            if (last != null) {
                bucket.setMark(last);
            }
        });
        return reply.build();
    }

    private boolean has(LogMark mark) {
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
                .addAllReadUnmarked(readUnmarked);
        writes.forEach((incarnation, count) -> stored.addEnds(mark(incarnation, count)));
        return stored.build();
    }

    synchronized void restore(StoredIncarnations stored) {
        stored.getEndsList().forEach(end -> writes.put(end.getIncarnation(), end.getWrites()));
        lastWrites.putAll(stored.getTablesMap());
        unmarkedEnds.putAll(stored.getUnmarkedEndsMap());
        readUnmarked.addAll(stored.getReadUnmarkedList());
    }
}
