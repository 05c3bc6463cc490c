package io.firth.client.subscribe;

import com.google.common.collect.Lists;
import com.google.common.primitives.Ints;
import io.firth.FirthException;
import io.firth.client.read.Cut;
import io.firth.client.rpc.Cluster;
import io.firth.proto.Change;
import io.firth.proto.ClaimReply;
import io.firth.proto.ClaimRequest;
import io.firth.proto.CreateSubscription;
import io.firth.proto.ListSubscriptionsRequest;
import io.firth.proto.RecordRange;
import io.firth.proto.SettleRequest;
import io.firth.proto.SubscriptionMeta;
import io.firth.proto.SubscriptionRef;
import io.firth.proto.SubscriptionServiceGrpc;
import io.firth.proto.SubscriptionView;
import io.firth.spec.FeedPath;
import io.firth.spec.SubscriptionOptions;
import io.firth.spec.TableRules;
import io.firth.spec.TableSpec;
import io.firth.table.TablePath;
import io.firth.wire.Router;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;

/** What one consumer asks of the coordinator, and what is asked of it about subscriptions as a whole. Thread-safe. */
public record SubscriptionCalls(Cluster cluster, SubscriptionMeta meta, String consumer) {
    public SubscriptionCalls {
        TableRules.checkName("consumer", consumer);
    }

    /** A server gives {@code onBehalfOf} when it makes the subscription for a client. */
    public static void create(
            Cluster cluster,
            String name,
            TableSpec table,
            SubscriptionMeta.Feed feed,
            Map<String, String> given,
            String onBehalfOf) {
        TableRules.checkName("subscription", name);
        FeedPath.check(table, feed);
        SortedMap<String, String> options = SubscriptionOptions.check(given, table);
        Map<Long, Long> offsets = Cut.startingAt(cluster, table.id(), SubscriptionOptions.START.get(options));
        Optional<TablePath> deadLetters = SubscriptionOptions.DEAD_LETTER_TABLE.find(options);
        deadLetters.ifPresent(path -> DeadLetterTable.checkUsable(cluster, path, table));
        cluster.changeOnce(Change.newBuilder()
                .setCreateSubscription(CreateSubscription.newBuilder()
                        .setSubscription(SubscriptionMeta.newBuilder()
                                .setName(name)
                                .setTableId(table.id())
                                .setFeed(feed)
                                .setPrincipal(onBehalfOf)
                                .putAllOptions(options))
                        .putAllOffsets(offsets)));
        // Last, so that a refused subscription leaves no table.
        deadLetters.ifPresent(path -> DeadLetterTable.prepare(cluster, path, table));
    }

    public static List<SubscriptionView> list(Cluster cluster) {
        return ask(cluster, "", true);
    }

    public static SubscriptionView describe(Cluster cluster, String name, boolean withProgress) {
        return ask(cluster, TableRules.checkedName("subscription", name), withProgress)
                .get(0);
    }

    private static List<SubscriptionView> ask(Cluster cluster, String name, boolean withProgress) {
        return cluster.ask(
                        SubscriptionServiceGrpc.getListSubscriptionsMethod(),
                        ListSubscriptionsRequest.newBuilder()
                                .setName(name)
                                .setWithProgress(withProgress)
                                .build())
                .getSubscriptionsList();
    }

    private SubscriptionRef.Builder ref() {
        return SubscriptionRef.newBuilder().setName(meta.getName()).setId(meta.getId());
    }

    private static long requestId() {
        return ThreadLocalRandom.current().nextLong() | 1;
    }

    /** The coordinator waits 20 seconds at most. Completing the result from outside withdraws the claim. */
    public CompletableFuture<ClaimReply> claim(int maxRecords, Duration wait) {
        return cluster.poll(
                Router.COORDINATOR,
                SubscriptionServiceGrpc.getClaimMethod(),
                ClaimRequest.newBuilder()
                        .setSubscription(ref())
                        .setConsumer(consumer)
                        .setMaxRecords(maxRecords)
                        .setWaitMillis(Ints.saturatedCast(wait.toMillis()))
                        .setRequestId(requestId())
                        .build());
    }

    /** Records that cannot be read have not failed, and are given back. */
    public RecordFetcher.Fetched fetch(RecordFetcher fetcher, ClaimReply claimed) {
        try {
            return fetcher.read(
                    cluster.table(meta.getTableId(), claimed.getRevision()), meta.getFeed(), claimed.getRangesList());
        } catch (FirthException e) {
            Future<?> unused = giveBack(claimed);
            throw e;
        }
    }

    public CompletableFuture<?> giveBack(ClaimReply claimed) {
        return settle(SettleRequest.newBuilder()
                .addAllReturned(Lists.transform(claimed.getRangesList(), RecordRange::getRange)));
    }

    public CompletableFuture<?> settle(SettleRequest.Builder request) {
        return cluster.send(
                Router.COORDINATOR,
                SubscriptionServiceGrpc.getSettleMethod(),
                request.setRequestId(requestId())
                        .setSubscription(ref())
                        .setConsumer(consumer)
                        .build());
    }
}
