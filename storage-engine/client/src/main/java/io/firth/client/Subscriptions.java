package io.firth.client;

import io.firth.client.rpc.Cluster;
import io.firth.client.subscribe.RecordFetcher;
import io.firth.client.subscribe.SubscriptionCalls;
import io.firth.proto.Change;
import io.firth.proto.SubscriptionMeta;
import io.firth.spec.FeedPath;
import java.security.SecureRandom;
import java.util.List;
import java.util.Map;

/** Manages subscriptions, and joins them. Their names are unique in the cluster. Thread-safe. */
public final class Subscriptions {
    private final Cluster cluster;

    Subscriptions(Cluster cluster) {
        this.cluster = cluster;
    }

    /**
     * From now on the source's log is kept until it is acknowledged. Fails with {@code SUBSCRIPTION_EXISTS} if the name is taken.
     *
     * @param source {@code db.table}, {@code db.table$changelog} or {@code db.table$binlog}
     * @param options such as {@code start}, {@code delivery}, {@code ackTimeout} and {@code maxUnackedRecords}
     */
    public void create(String name, String source, Map<String, String> options) {
        FeedPath path = FeedPath.parse(source);
        SubscriptionCalls.create(cluster, name, cluster.table(path.table()), path.feed(), options, "");
    }

    /** Those of the tables that the caller may read, by name. */
    public List<SubscriptionInfo> list() {
        return SubscriptionCalls.list(cluster).stream()
                .map(SubscriptionInfo::of)
                .toList();
    }

    /** Fails with {@code SUBSCRIPTION_NOT_FOUND} if there is none. */
    public SubscriptionInfo describe(String name) {
        return SubscriptionInfo.of(SubscriptionCalls.describe(cluster, name, true));
    }

    /** Without {@code force}, it fails with {@code IN_USE} while there are consumers. */
    public void delete(String name, boolean force) {
        cluster.changeOnce(Change.newBuilder().setDeleteSubscription(name).setForce(force));
    }

    /** As a consumer with a name of its own. The caller closes it. */
    public Subscriber join(String subscription) {
        return join(subscription, "consumer-" + Long.toHexString(new SecureRandom().nextLong()));
    }

    /** As a consumer with this name, which no other may have at the same time. */
    public Subscriber join(String subscription, String consumer) {
        SubscriptionMeta meta =
                SubscriptionCalls.describe(cluster, subscription, false).getSubscription();
        return new Subscriber(new SubscriptionCalls(cluster, meta, consumer), new RecordFetcher(cluster));
    }
}
