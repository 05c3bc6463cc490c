package io.firth.server.subscription;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static io.firth.ErrorCode.UNAVAILABLE;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.primitives.Ints;
import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import io.firth.FirthException;
import io.firth.proto.BucketRange;
import io.firth.proto.ClaimReply;
import io.firth.proto.ClaimRequest;
import io.firth.proto.RecordRange;
import io.firth.proto.SettleRequest;
import io.firth.proto.StoredSubscription;
import io.firth.proto.SubscriptionMeta;
import io.firth.proto.SubscriptionProgress;
import io.firth.spec.SubscriptionOptions;
import io.firth.spec.TableRules;
import io.firth.wire.Threads;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One subscription's consumers: it answers their claims as records come, are acknowledged, or fall due. Thread-safe.
 */
final class ConsumerGroup {
    private static final int MAX_CONSUMERS = 10_000;
    private static final int MAX_WAIT_MILLIS = 20_000;

    /** Time for the groups to say whether they have anything. */
    private static final int LEAST_WAIT_MILLIS = 100;

    /** A consumer that has no records, and has been silent for this long, has gone. */
    private static final long SILENCE_MILLIS = 30_000;

    private static final class Member {
        long seenAt;
        long lastSettlement;
        long lastRequest;

        /** Until then, the records of its last reply are its own. */
        long holdsUntil;

        /** Serialized, which takes a tenth of the memory. */
        ByteString lastReply = ByteString.EMPTY;

        ClaimReply lastReply() {
            try {
                return ClaimReply.parseFrom(lastReply);
            } catch (InvalidProtocolBufferException e) {
                throw new IllegalStateException(e);
            }
        }
    }

    private record Waiter(
            ClaimRequest request, Member member, long since, Runnable permission, CompletableFuture<ClaimReply> reply) {
        /** Fails its reply if its caller may no longer read. */
        boolean isOver() {
            try {
                permission.run();
            } catch (FirthException refused) {
                reply.completeExceptionally(refused);
            }
            return reply.isDone();
        }

        boolean isOverdue() {
            long millis = Ints.constrainToRange(request.getWaitMillis(), LEAST_WAIT_MILLIS, MAX_WAIT_MILLIS);
            return System.nanoTime() - since >= Duration.ofMillis(millis).toNanos();
        }
    }

    private final SubscriptionMeta meta;
    private final TableLogs logs;
    private final Clock clock;
    private final DeliveryLedger deliveries;
    private final LogEndWatcher watcher;
    private final SortedMap<String, Member> members = new TreeMap<>();
    private final Deque<Waiter> waiters = new ArrayDeque<>();
    private final Rate delivered = new Rate();
    private final Rate redelivered = new Rate();
    private final Rate acknowledged = new Rate();

    private String deadLetterError = "";
    private @Nullable FirthException ended;

    /** {@code thread} takes the groups' answers, which may come on an apply thread. */
    ConsumerGroup(StoredSubscription stored, TableLogs logs, Clock clock, Executor thread) {
        this.meta = stored.getMeta();
        this.logs = logs;
        this.clock = clock;

        deliveries =
                new DeliveryLedger(meta.getOptionsMap(), Iterables.concat(SubscriptionState.acknowledgedIn(stored)));
        watcher = new LogEndWatcher(logs, deliveries, this, thread, new LogEndWatcher.Listener() {
            @Override
            public boolean isWaiting() {
                return !waiters.isEmpty();
            }

            @Override
            public void heard() {
                serve();
            }
        });
        deliveries.keepTo(watcher::servable);
    }

    SubscriptionMeta meta() {
        return meta;
    }

    /**
     * Completing the result from outside withdraws the claim. {@code permission} throws once its caller may no longer
     * read.
     */
    synchronized CompletableFuture<ClaimReply> claim(ClaimRequest request, Runnable permission) {
        if (ended != null) {
            return CompletableFuture.failedFuture(ended);
        }
        if (request.getMaxRecords() < 1) {
            throw INVALID_ARGUMENT.error("A consumer must ask for at least one record.");
        }
        Member member = join(request.getConsumer());
        if (request.getRequestId() != 0
                && request.getRequestId() == member.lastRequest
                && clock.millis() < member.holdsUntil) {
            return CompletableFuture.completedFuture(member.lastReply());
        }
        // Its earlier claim may be on a connection that is dead without anyone knowing.
        dismiss(request.getConsumer());
        deliveries.moveOn(request.getConsumer());
        Waiter waiter = new Waiter(request, member, System.nanoTime(), permission, new CompletableFuture<>());
        waiters.add(waiter);
        // Also with a backlog, or buckets that were empty would wait for all of it.
        watcher.watch();
        serve();
        return waiter.reply();
    }

    private Member join(String consumer) {
        TableRules.checkName("consumer", consumer);
        if (!members.containsKey(consumer)
                && members.size() >= MAX_CONSUMERS
                && consumers().size() >= MAX_CONSUMERS) {
            throw LIMIT_EXCEEDED.error(
                    "Subscription '%s' has its limit of %,d consumers.", meta.getName(), MAX_CONSUMERS);
        }
        Member member = members.computeIfAbsent(consumer, name -> new Member());
        member.seenAt = clock.millis();
        return member;
    }

    private void dismiss(String consumer) {
        waiters.stream()
                .filter(waiter -> waiter.request().getConsumer().equals(consumer))
                .forEach(waiter -> waiter.reply().complete(ClaimReply.getDefaultInstance()));
    }

    /** The longest waiting first. */
    private void serve() {
        waiters.removeIf(Waiter::isOver);
        long now = clock.millis();
        while (!waiters.isEmpty()) {
            ClaimRequest request = waiters.element().request();
            List<RecordRange> ranges =
                    deliveries.take(request.getConsumer(), request.getMaxRecords(), waiters.size(), now);
            if (ranges.isEmpty()) {
                return;
            }
            // It stays in the queue if the table has just been dropped, and is then told so.
            answer(waiters.element(), located(ranges), now);
            waiters.remove();
        }
    }

    private void answer(Waiter waiter, List<RecordRange> ranges, long now) {
        ClaimReply reply = ClaimReply.newBuilder()
                .addAllRanges(ranges)
                .setRevision(logs.revision())
                .build();
        if (!waiter.reply().complete(reply)) {
            deliveries.giveBack(waiter.request().getConsumer(), Lists.transform(ranges, RecordRange::getRange));
            return;
        }
        waiter.member().seenAt = now;
        waiter.member().lastRequest = waiter.request().getRequestId();
        waiter.member().lastReply = reply.toByteString();
        waiter.member().holdsUntil =
                now + SubscriptionOptions.ACK_TIMEOUT.get(meta.getOptionsMap()).toMillis();
        for (RecordRange range : ranges) {
            long count = range.getRange().getTo() - range.getRange().getFrom();
            delivered.add(count, now);
            redelivered.add(range.getAttempt() > 1 ? count : 0, now);
        }
    }

    private List<RecordRange> located(List<RecordRange> ranges) {
        return ranges.stream()
                .map(one -> one.toBuilder()
                        .setRange(watcher.bucket(one.getRange().getBucket())
                                .range(one.getRange().getFrom(), one.getRange().getTo()))
                        .build())
                .toList();
    }

    /** Called every so often, for what only time brings about. */
    synchronized void tick() {
        serve();
        waiters.removeIf(waiter -> waiter.isOverdue() && waiter.reply().complete(ClaimReply.getDefaultInstance()));
        if (!waiters.isEmpty()) {
            watcher.watch();
        }
    }

    /** Asks every group where its logs end now. The result says whether all have answered. */
    synchronized CompletableFuture<Boolean> refresh() {
        return watcher.refresh();
    }

    /** Refuses offsets that the table does not have, since acknowledging them would skip the records that get them. */
    void checkExist(List<BucketRange> ranges) {
        if (areKnown(ranges)) {
            return;
        }
        boolean current = Threads.join(refresh());
        if (!areKnown(ranges)) {
            throw current
                    ? INVALID_ARGUMENT.error(
                            "An id is not of a record of subscription '%s'. Nothing was acknowledged.", meta.getName())
                    : UNAVAILABLE.error("Subscription '%s' cannot reach its table's log.", meta.getName());
        }
    }

    private synchronized boolean areKnown(List<BucketRange> ranges) {
        return ranges.stream()
                .allMatch(range -> 0 <= range.getFrom()
                        && range.getFrom() < range.getTo()
                        && range.getTo() <= deliveries.end(range.getBucket()));
    }

    /** Once its acknowledgements are durable. */
    synchronized void settle(SettleRequest request) {
        long now = clock.millis();
        String consumer = request.getConsumer();
        acknowledged.add(deliveries.acknowledge(consumer, request.getAcknowledgedList()), now);
        Member member = members.get(consumer);
        // The records of a repeated request may be with the consumer again by now.
        if (member != null && (request.getRequestId() == 0 || request.getRequestId() != member.lastSettlement)) {
            member.lastSettlement = request.getRequestId();
            deliveries.giveBack(consumer, request.getReturnedList());
            deliveries.reject(consumer, request.getRejectedList(), now);
        }
        if (request.getLeave() && members.remove(consumer) != null) {
            dismiss(consumer);
            deliveries.leave(consumer);
        }
        serve();
    }

    /** Some of the records that are to go to the dead-letter table. */
    synchronized List<RecordRange> exhausted() {
        return located(deliveries.exhausted(clock.millis()));
    }

    /** Empty after a success. */
    synchronized void reportDeadLetters(String error) {
        deadLetterError = error;
    }

    synchronized List<String> consumers() {
        long now = clock.millis();
        Predicate<String> holds = deliveries.holders(now);
        Set<String> busy = new HashSet<>();
        waiters.forEach(waiter -> busy.add(waiter.request().getConsumer()));
        members.entrySet()
                .removeIf(member -> now - member.getValue().seenAt > SILENCE_MILLIS
                        && !busy.contains(member.getKey())
                        && !holds.test(member.getKey()));
        return List.copyOf(members.keySet());
    }

    synchronized SubscriptionProgress.Builder progress() {
        long now = clock.millis();
        return SubscriptionProgress.newBuilder()
                .addAllConsumers(consumers())
                .setBacklog(deliveries.backlog())
                .setUnacknowledged(deliveries.unacknowledged())
                .setDeliveredPerSecond(delivered.perSecond(now))
                .setRedeliveredPerSecond(redelivered.perSecond(now))
                .setAcknowledgedPerSecond(acknowledged.perSecond(now))
                .setError(watcher.error().orElse(deadLetterError));
    }

    /** Fails the claims that wait, and any later ones. */
    synchronized void end(FirthException reason) {
        ended = reason;
        waiters.forEach(waiter -> waiter.reply().completeExceptionally(reason));
        waiters.clear();
    }
}
