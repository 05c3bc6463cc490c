package io.firth.server.coordinator;

import static io.firth.ErrorCode.IN_USE;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static io.firth.ErrorCode.OFFSET_EXPIRED;
import static io.firth.ErrorCode.SUBSCRIPTION_EXISTS;
import static io.firth.ErrorCode.SUBSCRIPTION_NOT_FOUND;

import io.firth.FirthException;
import io.firth.commit.Owners;
import io.firth.proto.Acknowledge;
import io.firth.proto.CoordinatorState;
import io.firth.proto.CreateSubscription;
import io.firth.proto.StoredSubscription;
import io.firth.proto.SubscriptionMeta;
import io.firth.proto.SubscriptionRef;
import io.firth.spec.Bucket;
import io.firth.spec.FeedPath;
import io.firth.spec.StartPoint;
import io.firth.spec.SubscriptionOptions;
import io.firth.spec.TableRules;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.SortedMap;
import java.util.TreeMap;

/** The subscriptions, by name. */
final class SubscriptionCatalog {
    private static final int MAX_SUBSCRIPTIONS = 10_000;

    private final Catalog catalog;
    private final Holds holds;
    private final SortedMap<String, SubscriptionState> named = new TreeMap<>();

    SubscriptionCatalog(Catalog catalog, Holds holds, CoordinatorState saved) {
        this.holds = holds;
        this.catalog = catalog;
        saved.getSubscriptionsList()
                .forEach(stored -> named.put(stored.getMeta().getName(), new SubscriptionState(stored)));
    }

    Collection<SubscriptionState> all() {
        return named.values();
    }

    private List<SubscriptionState> of(long tableId) {
        return named.values().stream()
                .filter(one -> one.meta.getTableId() == tableId)
                .toList();
    }

    SubscriptionState get(String name) {
        SubscriptionState found = named.get(name.toLowerCase(Locale.ROOT));
        if (found == null) {
            throw SUBSCRIPTION_NOT_FOUND.error("There is no subscription '%s'.", name);
        }
        return found;
    }

    SubscriptionState get(SubscriptionRef wanted) {
        SubscriptionState found = get(wanted.getName());
        if (wanted.getId() != 0 && wanted.getId() != found.meta.getId()) {
            throw deleted(wanted.getName());
        }
        return found;
    }

    boolean has(SubscriptionMeta meta) {
        SubscriptionState found = named.get(meta.getName());
        return found != null && found.meta.getId() == meta.getId();
    }

    static FirthException deleted(String name) {
        return SUBSCRIPTION_NOT_FOUND.error("Subscription '%s' was deleted.", name);
    }

    void create(CreateSubscription request, long now) {
        SubscriptionMeta given = request.getSubscription();
        String name = TableRules.checkedName("subscription", given.getName());
        TableState table = catalog.table(given.getTableId());
        FeedPath.check(table.spec, given.getFeed());
        SortedMap<String, String> options = SubscriptionOptions.check(given.getOptionsMap(), table.spec);
        if (named.containsKey(name)) {
            throw SUBSCRIPTION_EXISTS.error("Subscription '%s' exists already.", name);
        }
        if (named.size() >= MAX_SUBSCRIPTIONS) {
            throw LIMIT_EXCEEDED.error("The cluster has its limit of %,d subscriptions.", MAX_SUBSCRIPTIONS);
        }
        StoredSubscription.Builder stored = StoredSubscription.newBuilder();
        boolean exact = SubscriptionOptions.START.get(options).kind() == StartPoint.Kind.TIME;
        for (Bucket bucket : Bucket.of(table.usedPartitions())) {
            long wanted = request.getOffsetsOrDefault(bucket.id(), 0);
            long floor = table.floors.getOrDefault(bucket.id(), 0L);
            if (exact && wanted < floor) {
                throw OFFSET_EXPIRED.error(
                        "The log of %s from that time has expired. Choose a later start.", table.spec);
            }
            if (Math.max(wanted, floor) > 0) {
                stored.addAcknowledgedBuilder().setBucket(bucket.id()).setTo(Math.max(wanted, floor));
            }
        }
        stored.getMetaBuilder()
                .setId(catalog.allocateIds(1))
                .setName(name)
                .setTableId(table.id())
                .setFeed(given.getFeed())
                .putAllOptions(options)
                .setCreatedAt(now);
        named.put(name, new SubscriptionState(stored.build()));
        holds.set(get(name).hold());
    }

    void acknowledge(Acknowledge command) {
        SubscriptionState subscription = get(command.getSubscription());
        subscription.acknowledge(command);
        holds.set(subscription.hold());
    }

    void delete(String name) {
        SubscriptionMeta meta = get(name).meta;
        named.remove(meta.getName());
        holds.forget(Owners.subscription(meta.getId()));
    }

    void checkNone(TableState table) {
        List<String> names =
                of(table.id()).stream().map(one -> one.meta.getName()).limit(5).toList();
        if (!names.isEmpty()) {
            throw IN_USE.error(
                    "%s has the subscriptions %s. Delete them first, or use 'firth stream delete --force' or DROP TABLE ... PURGE.",
                    table.spec, names);
        }
    }

    void forgetThoseOfDroppedTables() {
        named.values().removeIf(one -> !catalog.exists(one.meta.getTableId()));
    }
}
