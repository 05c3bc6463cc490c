package io.firth.server.subscription;

import com.google.common.collect.Lists;
import io.firth.proto.BucketOffsets;
import io.firth.proto.FetchRequest;
import io.firth.proto.GroupOrder;
import io.firth.proto.LogRange;
import io.firth.proto.OffsetsRequest;
import io.firth.proto.Route;
import io.firth.server.group.GroupClient;
import io.firth.server.metalog.MetadataLog;
import io.firth.spec.Bucket;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Looks up a table's buckets in the coordinator's state, and asks the groups where their logs end. */
record SubscribedLogs(
        MetadataLog<SubscriptionCatalog> metadata, GroupClient groups, Supplier<Set<Integer>> leaderless, long tableId)
        implements TableLogs {
    private static final int POLL_MILLIS = 1000;

    @Override
    public List<Bucket> buckets() {
        return metadata.peek(state -> state.tables().buckets(tableId));
    }

    @Override
    public boolean isLed(int group) {
        return !leaderless.get().contains(group);
    }

    @Override
    public int revision() {
        return metadata.peek(state -> state.tables().table(tableId).meta().getRevision());
    }

    @Override
    public CompletableFuture<List<BucketOffsets>> ends(int group, List<LogRange> known, boolean wait) {
        Route route = Route.newBuilder()
                .setTableId(tableId)
                .setGroup(group)
                .setRevision(revision())
                .build();
        GroupOrder question = GroupOrder.newBuilder()
                .setGroup(group)
                .setOffsets(OffsetsRequest.newBuilder()
                        .setRoute(route)
                        .setCommit(Long.MAX_VALUE)
                        .addAllBuckets(Lists.transform(known, LogRange::getBucket)))
                .build();
        CompletableFuture<?> grown = wait
                ? groups.whenFetchable(FetchRequest.newBuilder()
                        .setRoute(route)
                        .addAllRanges(known)
                        .setMaxBytes(1)
                        .setWaitMillis(POLL_MILLIS)
                        .build())
                : CompletableFuture.completedFuture(true);
        // The apply thread ends a poll, and must not look for the group's leader.
        return grown.thenComposeAsync(any -> groups.send(question), groups.local())
                .thenApply(answer -> answer.getOffsets().getBucketsList());
    }
}
