package io.firth.spark.stream;

import com.google.common.collect.Multimaps;
import io.firth.client.rpc.Cluster;
import io.firth.proto.BucketRange;
import io.firth.proto.Step;
import io.firth.proto.StepsReply;
import io.firth.proto.StepsRequest;
import io.firth.proto.StorageServiceGrpc;
import io.firth.wire.Threads;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** One bucket's log that a stream has yet to read, and the steps that it begins with. */
record PendingLog(BucketRange range, List<Step> steps) {
    /** Whether the log goes on after the steps. */
    boolean isCutShort() {
        return (steps.isEmpty() ? range.getFrom() : steps.get(steps.size() - 1).getEnd()) < range.getTo();
    }

    /** Asks the servers where the ranges can be cut, as far as the limit reaches. */
    static List<PendingLog> of(Cluster cluster, long tableId, List<BucketRange> ranges, RateLimit limit) {
        Map<Long, List<Step>> steps = new HashMap<>();
        Threads.join(cluster.placements().follow(tableId, () -> ask(cluster, tableId, ranges, limit)))
                .forEach(reply ->
                        reply.getBucketsList().forEach(bucket -> steps.put(bucket.getBucket(), bucket.getStepsList())));
        return ranges.stream()
                .map(range -> new PendingLog(range, steps.getOrDefault(range.getBucket(), List.of())))
                .toList();
    }

    private static CompletableFuture<List<StepsReply>> ask(
            Cluster cluster, long tableId, List<BucketRange> ranges, RateLimit limit) {
        List<CompletableFuture<StepsReply>> replies = new ArrayList<>();
        Multimaps.index(ranges, cluster.placements()::groupOf).asMap().forEach((group, hosted) -> {
            StepsRequest.Builder request = StepsRequest.newBuilder()
                    .setRoute(cluster.route(tableId, group))
                    .setMaxRows(limit.rows())
                    .setMaxBytes(limit.bytes());
            hosted.forEach(range -> request.addRangesBuilder()
                    .setBucket(range.getBucket())
                    .setFrom(range.getFrom())
                    .setTo(range.getTo()));
            replies.add(cluster.send(group, StorageServiceGrpc.getStepsMethod(), request.build()));
        });
        return Threads.all(replies);
    }
}
