package io.firth.server.subscription;

import static io.firth.ErrorCode.IN_USE;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static io.firth.ErrorCode.OFFSET_EXPIRED;
import static io.firth.ErrorCode.SUBSCRIPTION_EXISTS;
import static io.firth.ErrorCode.SUBSCRIPTION_NOT_FOUND;

import io.firth.FirthException;
import io.firth.commit.Owners;
import io.firth.proto.Acknowledge;
import io.firth.proto.BucketRange;
import io.firth.proto.CoordinatorState;
import io.firth.proto.CreateSubscription;
import io.firth.proto.LeaseMeta;
import io.firth.proto.StoredSubscription;
import io.firth.proto.SubscriptionMeta;
import io.firth.proto.SubscriptionRef;
import io.firth.server.metalog.IdSequence;
import io.firth.spec.Bucket;
import io.firth.spec.FeedPath;
import io.firth.spec.StartPoint;
import io.firth.spec.SubscriptionOptions;
import io.firth.spec.TableRules;
import io.firth.spec.TableSpec;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** The subscriptions, by name, as part of the coordinator's replicated state. Each owns a hold on its table. */
public final class SubscriptionCatalog {
    private static final int MAX_SUBSCRIPTIONS = 10_000;

    public record Created(StoredSubscription subscription) {}

    public record Acknowledged(Acknowledge command) {}

    public record Deleted(SubscriptionMeta subscription) {}

    private final SubscribedTables tables;
    private final IdSequence ids;
    private final SortedMap<String, SubscriptionState> named = new TreeMap<>();

    public SubscriptionCatalog(SubscribedTables tables, IdSequence ids, CoordinatorState saved) {
        this.tables = tables;
        this.ids = ids;
        saved.getSubscriptionsList()
                .forEach(stored -> named.put(stored.getMeta().getName(), new SubscriptionState(stored)));
    }

    public void saveTo(CoordinatorState.Builder state) {
        named.values().forEach(subscription -> state.addSubscriptions(subscription.save()));
    }

    /** The hold that goes with a stored subscription. */
    public static LeaseMeta holdOf(StoredSubscription stored) {
        return new SubscriptionState(stored).hold();
    }

    SubscribedTables tables() {
        return tables;
    }

    public long tableOf(String name) {
        return get(name).meta.getTableId();
    }

    /** By name. */
    public List<SubscriptionMeta> definitions() {
        return named.values().stream().map(one -> one.meta).toList();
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

    public Created decideCreate(CreateSubscription request, long now) {
        SubscriptionMeta given = request.getSubscription();
        String name = TableRules.checkedName("subscription", given.getName());
        TableSpec table = tables.table(given.getTableId());
        FeedPath.check(table, given.getFeed());
        SortedMap<String, String> options = SubscriptionOptions.check(given.getOptionsMap(), table);
        if (named.containsKey(name)) {
            throw SUBSCRIPTION_EXISTS.error("Subscription '%s' exists already.", name);
        }
        if (named.size() >= MAX_SUBSCRIPTIONS) {
            throw LIMIT_EXCEEDED.error("The cluster has its limit of %,d subscriptions.", MAX_SUBSCRIPTIONS);
        }
        StoredSubscription.Builder stored = StoredSubscription.newBuilder();
        boolean exact = SubscriptionOptions.START.get(options).kind() == StartPoint.Kind.TIME;
        for (Bucket bucket : tables.buckets(table.id())) {
            long wanted = Math.max(
                    request.getOffsetsOrDefault(bucket.id(), 0),
                    bucket.partition().getFirstOffset());
            long floor = tables.floor(table.id(), bucket.id());
            if (exact && wanted < floor) {
                throw OFFSET_EXPIRED.error("The log of %s from that time has expired. Choose a later start.", table);
            }
            if (Math.max(wanted, floor) > 0) {
                stored.addAcknowledgedBuilder().setBucket(bucket.id()).setTo(Math.max(wanted, floor));
            }
        }
        stored.getMetaBuilder()
                .setId(ids.next())
                .setName(name)
                .setTableId(table.id())
                .setFeed(given.getFeed())
                .putAllOptions(options)
                .setPrincipal(given.getPrincipal())
                .setCreatedAt(now);
        return new Created(stored.build());
    }

    public Acknowledged decideAcknowledge(Acknowledge command) {
        get(command.getSubscription()).checkRoom(command);
        return new Acknowledged(command);
    }

    public Deleted decideDelete(String name) {
        return new Deleted(get(name).meta);
    }

    /** Before a table is dropped or replaced. */
    public void checkNone(TableSpec table) {
        List<String> names =
                of(table.id()).stream().map(one -> one.meta.getName()).limit(5).toList();
        if (!names.isEmpty()) {
            throw IN_USE.error(
                    "%s has the subscriptions %s. Delete them first, or use 'firth stream delete --force' or DROP TABLE ... PURGE.",
                    table, names);
        }
    }

    public void apply(Created created) {
        SubscriptionState subscription = new SubscriptionState(created.subscription());
        ids.useUpTo(subscription.meta.getId());
        named.put(subscription.meta.getName(), subscription);
        tables.hold(subscription.hold());
    }

    public void apply(Acknowledged acknowledged) {
        SubscriptionState subscription = get(acknowledged.command().getSubscription());
        subscription.acknowledge(acknowledged.command());
        tables.hold(subscription.hold());
    }

    public void apply(Deleted deleted) {
        named.remove(deleted.subscription().getName());
        tables.release(Owners.subscription(deleted.subscription().getId()));
    }

    /** After the table has forgotten partitions, all of whose records were acknowledged. */
    public void keepToKnownBuckets(long tableId) {
        Set<Long> known = tables.buckets(tableId).stream().map(Bucket::id).collect(Collectors.toSet());
        for (SubscriptionState subscription : of(tableId)) {
            subscription.keepTo(known);
            tables.hold(subscription.hold());
        }
    }

    /** After a rescale, whose buckets begin with offsets that have no records. */
    public void skipGaps(long tableId) {
        for (SubscriptionState subscription : of(tableId)) {
            subscription.acknowledge(Acknowledge.newBuilder()
                    .addAllRanges(gaps(tables.buckets(tableId)))
                    .build());
            tables.hold(subscription.hold());
        }
    }

    static List<BucketRange> gaps(Collection<Bucket> buckets) {
        return buckets.stream()
                .filter(bucket -> bucket.partition().getFirstOffset() > 0)
                .map(bucket -> BucketRange.newBuilder()
                        .setBucket(bucket.id())
                        .setTo(bucket.partition().getFirstOffset())
                        .build())
                .toList();
    }

    /** Of tables that were dropped, whose holds have gone with them. */
    public void forgetThoseOf(Set<Long> tableIds) {
        named.values().removeIf(one -> tableIds.contains(one.meta.getTableId()));
    }
}
