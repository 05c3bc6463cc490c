package io.firth.kafka.fetch;

import static io.firth.ErrorCode.UNAVAILABLE;

import com.google.common.collect.Comparators;
import com.google.common.collect.Iterables;
import com.google.common.collect.Multimaps;
import com.google.common.primitives.Ints;
import io.firth.FirthException;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Placements;
import io.firth.gateway.backend.RequestScope;
import io.firth.gateway.backend.Slots;
import io.firth.kafka.topic.TopicDirectory;
import io.firth.kafka.wire.KafkaCall;
import io.firth.proto.FetchReply;
import io.firth.proto.FetchRequest;
import io.firth.proto.Quota;
import io.firth.proto.StorageServiceGrpc;
import io.firth.server.quota.Budget;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchRequestData.FetchTopic;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.FetchResponseData.FetchableTopicResponse;

/**
 * One fetch request. It reads what is there, and while that is too little, waits without a thread and reads again. Its
 * steps run one after another.
 */
final class Fetching {
    private static final int MAX_BYTES = 4 << 20;
    private static final int LEAST_READ_BYTES = 16 << 10;
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(20);

    /** The other groups' records do not wait longer for one that has no leader. */
    private static final Duration GROUP_PATIENCE = Duration.ofSeconds(5);

    /**
     * How many bytes of records a connection has lately got for each stored byte, so that it reads little more than it
     * can send.
     */
    private static final class Expansion {
        volatile double ratio = 2;
    }

    private record Target(long tableId, int schemaId, int group) {}

    private final KafkaCall<FetchRequestData> call;
    private final TopicDirectory topics;
    private final Slots slots;
    private final Cluster cluster;
    private final Expansion expansion;
    private final List<PartitionRead> reads = new ArrayList<>();
    private final long deadline;
    private final int maxBytes;
    private int bytes;

    Fetching(KafkaCall<FetchRequestData> call, TopicDirectory topics, Slots slots) {
        this.call = call;
        this.topics = topics;
        this.slots = slots;
        cluster = call.cluster();
        expansion = call.client().attachment(Expansion.class, Expansion::new);
        deadline = System.nanoTime()
                + Comparators.min(Duration.ofMillis(call.body().maxWaitMs()), LONGEST_WAIT)
                        .toNanos();
        maxBytes = Ints.constrainToRange(call.body().maxBytes(), 0, MAX_BYTES);
    }

    CompletableFuture<FetchResponseData> run() {
        FetchResponseData response = new FetchResponseData();
        Set<List<Object>> named = new HashSet<>();
        for (FetchTopic topic : call.body().topics()) {
            FetchableTopicResponse results = new FetchableTopicResponse().setTopic(topic.topic());
            for (FetchPartition partition : topic.partitions()) {
                if (named.add(List.of(topic.topic(), partition.partition()))) {
                    PartitionRead read = new PartitionRead(topic.topic(), partition);
                    reads.add(read);
                    results.partitions().add(read.result());
                }
            }
            response.responses().add(results);
        }
        Budget budget = call.access().budget(Quota.Traffic.READ);
        return call.scope()
                .untilLeft(budget.whenPaidOff())
                .thenCompose(paid -> round())
                .thenApply(done -> {
                    budget.charge(bytes);
                    reads.forEach(PartitionRead::finish);
                    return response;
                });
    }

    private CompletableFuture<Boolean> round() {
        RequestScope scope = call.scope();
        return scope.take(slots)
                .thenCompose(slot -> scope.start(this::readAll)
                        .thenCompose(read -> scope.run(this::encode))
                        .thenCompose(size -> scope.untilLeft(call.memory().resize(size)))
                        .whenComplete((kept, failure) -> scope.release(slot)))
                .thenCompose(kept -> isEnough()
                        ? CompletableFuture.completedFuture(true)
                        : awaitMore().thenCompose(more -> more ? round() : CompletableFuture.completedFuture(true)));
    }

    private boolean isEnough() {
        return bytes >= Math.min(call.body().minBytes(), maxBytes)
                || System.nanoTime() - deadline >= 0
                || reads.isEmpty()
                || reads.stream().anyMatch(PartitionRead::endsTheWait);
    }

    private Map<Target, Collection<PartitionRead>> byTarget() {
        return Multimaps.index(
                        Iterables.filter(reads, PartitionRead::isOpen),
                        read -> new Target(
                                read.table().id(),
                                read.table().schemaId(),
                                cluster.placements().groupOf(read.bucket())))
                .asMap();
    }

    private CompletableFuture<Boolean> readAll() {
        reads.forEach(read -> read.locate(call, topics));
        Map<Target, Collection<PartitionRead>> targets = byTarget();
        int share =
                (int) Math.max(LEAST_READ_BYTES, (maxBytes - bytes) / expansion.ratio / Math.max(1, targets.size()));
        return Threads.all(targets.entrySet().stream()
                        .map(target -> read(target.getKey().group(), List.copyOf(target.getValue()), share))
                        .toList())
                .thenApply(all -> true);
    }

    /** Never fails. */
    private CompletableFuture<Boolean> read(int group, List<PartitionRead> some, int storedBytes) {
        FetchRequest.Builder request = FetchRequest.newBuilder()
                .setRoute(cluster.route(some.get(0).table(), group))
                .addAllColumns(Ints.asList(some.get(0).columns()))
                .setMaxBytes(storedBytes);
        some.forEach(read ->
                request.addRanges(read.range().setMaxBytes((int) Math.max(1, read.bytesLeft() / expansion.ratio))));
        return cluster.poll(group, StorageServiceGrpc.getFetchMethod(), request.build())
                .orTimeout(GROUP_PATIENCE.toMillis(), TimeUnit.MILLISECONDS)
                .<CompletionStage<Boolean>>handle((reply, failure) -> {
                    if (failure == null) {
                        IntStream.range(0, some.size()).forEach(i -> some.get(i).take(reply.getRanges(i)));
                        return CompletableFuture.completedFuture(true);
                    }
                    FirthException cause = failure instanceof TimeoutException
                            ? UNAVAILABLE.causedBy(failure, "Group %d does not answer.", group)
                            : FirthException.of(failure);
                    if (PartitionRead.isOutOfRange(cause) && some.size() > 1) {

                        // The refusal does not say which partition it is for.

                        return Threads.all(some.stream()
                                        .map(one -> read(group, List.of(one), Math.max(1, storedBytes / some.size())))
                                        .toList())
                                .thenApply(all -> true);
                    }
                    some.forEach(read -> read.fail(cause, topics));
                    return Placements.isMove(cause)
                            ? cluster.placements()
                                    .lookAgain(some.get(0).table().id())
                                    .handle((looked, again) -> false)
                            : CompletableFuture.completedFuture(false);
                })
                .thenCompose(next -> next);
    }

    /** Returns the bytes that it holds afterwards. */
    private long encode() {
        long stored = 0;
        int before = bytes;
        for (PartitionRead read : reads) {
            PartitionRead.Encoded encoded = read.encode(call, topics, maxBytes - bytes, bytes == 0, expansion.ratio);
            bytes += encoded.bytes();
            stored += encoded.storedBytes();
        }
        if (stored > LEAST_READ_BYTES) {
            expansion.ratio = Math.max(1, 1.1 * (bytes - before) / (double) stored);
        }
        return bytes;
    }

    /** Says whether a log has grown in time. */
    private CompletableFuture<Boolean> awaitMore() {
        if (reads.stream().anyMatch(PartitionRead::hasMore)) {
            return CompletableFuture.completedFuture(true);
        }
        int millis = (int) Math.max(1, (deadline - System.nanoTime()) / 1_000_000);
        CompletableFuture<Boolean> grown =
                new CompletableFuture<Boolean>().completeOnTimeout(false, millis, TimeUnit.MILLISECONDS);
        byTarget().forEach((target, some) -> {
            FetchRequest.Builder request = FetchRequest.newBuilder()
                    .setRoute(cluster.route(some.iterator().next().table(), target.group()))
                    .setMaxBytes(1)
                    .setWaitMillis(millis);
            some.forEach(read -> request.addRanges(read.range()));
            CompletableFuture<FetchReply> poll =
                    cluster.poll(target.group(), StorageServiceGrpc.getFetchMethod(), request.build());
            Future<?> unused = poll.whenComplete(
                    (reply, failure) -> grown.complete(failure != null || System.nanoTime() - deadline < 0));
            unused = grown.whenComplete((more, failure) -> poll.cancel(false));
        });
        return call.scope().untilLeft(grown);
    }
}
