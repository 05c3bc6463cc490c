package io.firth.client.read;

import com.google.common.collect.Maps;
import io.firth.client.rpc.Cluster;
import io.firth.proto.Lineage;
import io.firth.proto.LogMark;
import io.firth.proto.OffsetsReply;
import io.firth.proto.OffsetsRequest;
import io.firth.proto.StorageServiceGrpc;
import io.firth.wire.Threads;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;

/**
 * Whatever keeps offsets outside the data folder keeps the marks of their cut with them, by replica group. If the
 * folder is put back from a copy, the log comes to have other rows at those offsets, but it never comes to have those
 * marks.
 */
public final class LogMarks {
    private LogMarks() {}

    public static Map<Integer, LogMark> of(Cut cut) {
        Map<Integer, LogMark> marks = new TreeMap<>();
        cut.buckets().stream()
                .filter(entry -> entry.offsets().hasMark())
                .forEach(entry -> marks.put(entry.group(), entry.offsets().getMark()));
        return marks;
    }

    /** Of the groups that have written a cut's table. They are asked now, so it may go on past the cut. */
    public static Map<Integer, Lineage> lineages(Cluster cluster, Cut cut) {
        Map<Integer, CompletableFuture<OffsetsReply>> replies = Maps.toMap(
                of(cut).keySet(),
                group -> cluster.send(
                        group,
                        StorageServiceGrpc.getOffsetsMethod(),
                        OffsetsRequest.newBuilder()
                                .setRoute(cluster.route(cut.table().id(), group))
                                .setWantsLineage(true)
                                .build()));
        return Map.copyOf(
                Maps.transformValues(replies, reply -> Threads.join(reply).getLineage()));
    }

    /** Those of some marks that are not plainly before one of the known marks, or equal to it. */
    public static Map<Integer, LogMark> beyond(Map<Integer, LogMark> marks, Map<Integer, LogMark> known) {
        return Maps.filterEntries(marks, mark -> {
            LogMark own = known.get(mark.getKey());
            return own == null
                    || own.getIncarnation() != mark.getValue().getIncarnation()
                    || own.getWrites() < mark.getValue().getWrites();
        });
    }

    /**
     * Whether a place is after writes that the log of a later cut has lost. It asks the servers only if the table was
     * written after a restart or an election since then. The first release kept no marks, so its places must be in what
     * it wrote.
     */
    public static boolean isLost(Cluster cluster, Cut cut, Map<Long, Long> offsets, Map<Integer, LogMark> marks) {
        if (cut.buckets().stream().anyMatch(entry -> entry.end() < offsets.getOrDefault(entry.id(), 0L))
                || cut.view().getForgotten().getRecords() < offsets.getOrDefault(ForgottenLog.BUCKET, 0L)) {
            return true;
        }
        Map<Integer, OffsetsRequest.Builder> claims = new TreeMap<>();
        beyond(marks, of(cut))
                .forEach((group, mark) ->
                        claims.put(group, OffsetsRequest.newBuilder().setClaimed(mark)));
        for (Cut.Entry entry : cut.buckets()) {
            int group = entry.group();
            long offset = offsets.getOrDefault(entry.id(), 0L);
            if (offset > 0 && entry.offsets().hasMark() && !marks.containsKey(group)) {
                claims.computeIfAbsent(group, absent -> OffsetsRequest.newBuilder())
                        .putClaimedOffsets(entry.id(), offset);
            }
        }
        if (claims.isEmpty()) {
            return false;
        }
        int groups = cluster.view().getGroupsCount();
        if (claims.keySet().stream().anyMatch(group -> group < 1 || group >= groups)) {
            return true;
        }
        List<CompletableFuture<OffsetsReply>> replies = claims.entrySet().stream()
                .map(claim -> cluster.send(
                        claim.getKey(),
                        StorageServiceGrpc.getOffsetsMethod(),
                        claim.getValue()
                                .setRoute(cluster.route(cut.table().id(), claim.getKey()))
                                .build()))
                .toList();
        return replies.stream().anyMatch(reply -> Threads.join(reply).getDisowned());
    }
}
