package io.firth.server.subscription;

import static io.firth.ErrorCode.IN_USE;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static io.firth.ErrorCode.PERMISSION_DENIED;
import static io.firth.ErrorCode.SUBSCRIPTION_NOT_FOUND;
import static io.firth.ErrorCode.TABLE_NOT_FOUND;
import static io.firth.ErrorCode.UNAVAILABLE;
import static io.firth.proto.Grant.Right.ADMIN;
import static io.firth.proto.Grant.Right.READ;

import com.google.common.base.Suppliers;
import com.google.common.collect.Iterables;
import io.firth.FirthException;
import io.firth.proto.Acknowledge;
import io.firth.proto.BucketRange;
import io.firth.proto.ClaimReply;
import io.firth.proto.ClaimRequest;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.ListSubscriptionsRequest;
import io.firth.proto.RecordRange;
import io.firth.proto.SettleRequest;
import io.firth.proto.SubscriptionList;
import io.firth.proto.SubscriptionMeta;
import io.firth.proto.SubscriptionRef;
import io.firth.proto.SubscriptionView;
import io.firth.proto.TableMeta;
import io.firth.server.group.GroupClient;
import io.firth.server.metalog.MetadataLog;
import io.firth.server.security.Caller;
import io.firth.server.security.Rights;
import io.firth.spec.SubscriptionOptions;
import io.firth.spec.TableSpec;
import io.firth.table.TablePath;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Serves the subscriptions while this replica leads the coordinator. Only acknowledgements are replicated. Thread-safe. */
public final class SubscriptionBroker implements AutoCloseable {
    private static final Duration TICK = Duration.ofMillis(50);
    private static final int MAX_SETTLED_RANGES = 100_000;

    /** A list shows the last known backlog of a table whose groups take longer. */
    private static final Duration PROGRESS_WAIT = Duration.ofSeconds(2);

    private final MetadataLog<SubscriptionCatalog> metadata;
    private final GroupClient replicaGroups;
    private final Supplier<Set<Integer>> leaderless;
    private final ScheduledExecutorService timer = Threads.timer("subscriptions");

    /** By subscription id. They are of one term, since another leader may have taken acknowledgements between two. */
    private final Map<Long, ConsumerGroup> served = new HashMap<>();

    private long term;
    private boolean ticking;

    public SubscriptionBroker(MetadataLog<SubscriptionCatalog> metadata, GroupClient replicaGroups) {
        this.metadata = metadata;
        this.replicaGroups = replicaGroups;
        leaderless = Suppliers.memoizeWithExpiration(replicaGroups::leaderless, TICK.toMillis(), TimeUnit.MILLISECONDS);
    }

    private ConsumerGroup consumersOf(Caller caller, SubscriptionRef wanted) {
        long asked = metadata.raft().term();
        return consumersOf(asked, metadata.read(state -> {
            SubscriptionMeta meta = state.get(wanted).meta;
            checkMayRead(caller, state, meta);
            return meta;
        }));
    }

    private static void checkMayRead(Caller caller, SubscriptionCatalog state, SubscriptionMeta meta) {
        TableMeta table = state.tables().table(meta.getTableId()).meta();
        caller.checkSubscription(READ, meta.getName(), table.getDatabase(), table.getName());
    }

    /** After a linearizable read that began in the given term. */
    private synchronized ConsumerGroup consumersOf(long asked, SubscriptionMeta meta) {
        endIfDeposed();
        if (asked != term || timer.isShutdown()) {
            throw deposed();
        }
        if (!ticking) {
            ticking = true;
            Threads.repeat(timer, TICK, "Serving subscriptions", () -> current().forEach(ConsumerGroup::tick));
        }
        return served.computeIfAbsent(
                meta.getId(),
                id -> new ConsumerGroup(
                        metadata.peek(state -> state.get(ref(meta)).save()),
                        new SubscribedLogs(metadata, replicaGroups, leaderless, meta.getTableId()),
                        metadata.clock(),
                        timer));
    }

    private static SubscriptionRef ref(SubscriptionMeta meta) {
        return SubscriptionRef.newBuilder()
                .setName(meta.getName())
                .setId(meta.getId())
                .build();
    }

    private static FirthException deposed() {
        return UNAVAILABLE.error("This server no longer leads the coordinator.");
    }

    private void endIfDeposed() {
        long now = metadata.raft().term();
        if (now != term || !metadata.raft().isLeader()) {
            endAll();
        }
        term = now;
    }

    private synchronized void endAll() {
        served.values().forEach(group -> group.end(deposed()));
        served.clear();
    }

    private synchronized List<ConsumerGroup> current() {
        endIfDeposed();
        for (ConsumerGroup group : List.copyOf(served.values())) {
            if (!metadata.peek(state -> state.has(group.meta()))) {
                group.end(SubscriptionCatalog.deleted(group.meta().getName()));
                served.remove(group.meta().getId());
            }
        }
        return List.copyOf(served.values());
    }

    public CompletableFuture<ClaimReply> claim(Caller caller, ClaimRequest request) {
        ConsumerGroup group = consumersOf(caller, request.getSubscription());
        // No bucket is lost while a server runs, so the first consumer's check holds for the rest.
        if (group.consumers().isEmpty()) {
            long tableId = group.meta().getTableId();
            TableSpec spec = metadata.peek(state -> state.tables().table(tableId));
            metadata.peek(state -> state.tables().buckets(tableId)).forEach(bucket -> bucket.checkNotLost(spec));
        }
        TableMeta table = metadata.peek(
                state -> state.tables().table(group.meta().getTableId()).meta());
        return group.claim(
                request,
                () -> caller.checkSubscription(READ, group.meta().getName(), table.getDatabase(), table.getName()));
    }

    public void settle(Caller caller, SettleRequest request) {
        List<BucketRange> named = Stream.of(
                        request.getAcknowledgedList(), request.getRejectedList(), request.getReturnedList())
                .flatMap(List::stream)
                .toList();
        if (named.size() > MAX_SETTLED_RANGES) {
            throw LIMIT_EXCEEDED.error("One request may acknowledge %,d ranges of records.", MAX_SETTLED_RANGES);
        }
        ConsumerGroup group = consumersOf(caller, request.getSubscription());
        group.checkExist(named);
        settle(group, request, 0);
    }

    private void settle(ConsumerGroup group, SettleRequest request, long deadLetters) {
        if (request.getAcknowledgedCount() > 0) {
            metadata.propose(CoordinatorCommand.newBuilder()
                    .setAcknowledge(Acknowledge.newBuilder()
                            .setSubscription(ref(group.meta()))
                            .addAllRanges(request.getAcknowledgedList())
                            .setDeadLetters(deadLetters)));
        }
        // This server may have been elected anew meanwhile, and have another consumer group by now.
        live(group.meta()).ifPresent(current -> current.settle(request));
    }

    private synchronized Optional<ConsumerGroup> live(SubscriptionMeta meta) {
        return Optional.ofNullable(served.get(meta.getId()));
    }

    /** Moves what has had its last attempt, and returns when it has. One thread at a time. */
    public void moveDeadLetters(DeadLetterSink sink, Rights rights) {
        for (ConsumerGroup group : current()) {
            try {
                List<RecordRange> ranges = group.exhausted();
                if (!ranges.isEmpty()) {
                    // After the records are chosen, so that none of them was written after a revoke.
                    checkMayMove(group.meta(), rights);
                    DeadLetterSink.Moved moved = sink.write(group.meta(), ranges);
                    settle(
                            group,
                            SettleRequest.newBuilder()
                                    .addAllAcknowledged(moved.ranges())
                                    .build(),
                            moved.rows());
                }
                group.reportDeadLetters("");
            } catch (FirthException e) {
                group.reportDeadLetters("Records wait for the dead-letter table: " + e.getMessage());
            }
        }
    }

    /** The servers copy the rows, and make and alter the table for them, on behalf of whoever made the subscription. */
    private void checkMayMove(SubscriptionMeta meta, Rights rights) {
        if (meta.getPrincipal().isEmpty()) {
            return;
        }
        Caller maker = rights.of(meta.getPrincipal());
        TableSpec source = metadata.peek(state -> state.tables().table(meta.getTableId()));
        TablePath target = SubscriptionOptions.DEAD_LETTER_TABLE.get(meta.getOptionsMap());
        boolean reads = maker.may(READ, source);
        if (!reads || !maker.may(ADMIN, target.database(), target.name())) {
            throw PERMISSION_DENIED.error(
                    "They are moved with the rights of '%s', who made the subscription and needs %s. Give that back, or make a new subscription and then delete this one.",
                    maker.name(), reads ? "the admin grant on " + target : "the read grant on " + source);
        }
    }

    /** Refuses a subscription that has consumers. */
    public void checkUnused(String name) {
        for (ConsumerGroup group : current()) {
            List<String> consumers =
                    group.meta().getName().equals(name.toLowerCase(Locale.ROOT)) ? group.consumers() : List.of();
            if (!consumers.isEmpty()) {
                throw IN_USE.error(
                        "Subscription '%s' has the consumers %s. Stop them first, or use --force.",
                        name, Iterables.limit(consumers, 5));
            }
        }
    }

    public SubscriptionList list(Caller caller, ListSubscriptionsRequest request) {
        long asked = metadata.raft().term();
        SubscriptionList.Builder list = metadata.read(state -> visible(state, caller, request.getName()));
        if (!request.getWithProgress()) {
            return list.build();
        }
        IdentityHashMap<SubscriptionView.Builder, ConsumerGroup> found = new IdentityHashMap<>();
        List<CompletableFuture<?>> refreshes = new ArrayList<>();
        for (SubscriptionView.Builder view : list.getSubscriptionsBuilderList()) {
            try {
                ConsumerGroup group = consumersOf(asked, view.getSubscription());
                refreshes.add(group.refresh());
                found.put(view, group);
            } catch (FirthException e) {
                // It is listed as it was a moment ago.
                if (e.code() != SUBSCRIPTION_NOT_FOUND && e.code() != TABLE_NOT_FOUND) {
                    throw e;
                }
            }
        }
        boolean current = Threads.join(CompletableFuture.allOf(refreshes.toArray(CompletableFuture[]::new))
                .handle((all, failure) -> true)
                .completeOnTimeout(false, PROGRESS_WAIT.toMillis(), TimeUnit.MILLISECONDS));
        found.forEach((view, group) -> view.getProgressBuilder()
                .setError(current ? "" : "A replica group is slow to answer, so the backlog may be larger.")
                .mergeFrom(group.progress().build()));
        return list.build();
    }

    private static SubscriptionList.Builder visible(SubscriptionCatalog state, Caller caller, String name) {
        SubscriptionList.Builder list = SubscriptionList.newBuilder();
        for (SubscriptionState one : name.isEmpty() ? state.all() : List.of(state.get(name))) {
            TableSpec table = state.tables().table(one.meta.getTableId());
            if (!name.isEmpty() || caller.may(READ, table)) {
                checkMayRead(caller, state, one.meta);
                list.addSubscriptionsBuilder()
                        .setSubscription(one.meta)
                        .setDatabase(table.meta().getDatabase())
                        .setTable(table.meta().getName())
                        .getProgressBuilder()
                        .setDeadLetters(one.deadLetters());
            }
        }
        return list;
    }

    @Override
    public void close() {
        Threads.stop(timer);
        endAll();
    }
}
