package io.firth.kafka.fetch;

import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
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
import io.firth.proto.Grant;
import io.firth.proto.StorageServiceGrpc;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.LongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.FetchResponseData.FetchableTopicResponse;

/**
 * The partitions of one fetch request, and the records that they have given so far. Its steps run one after another.
 */
final class PartitionReads {
    private static final int MAX_BYTES = 4 << 20;
    private static final int LEAST_READ_BYTES = 16 << 10;
    private static final int ENCODERS = 2;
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
    private final List<PartitionRead> reads;
    private final int maxBytes;
    private int bytes;

    PartitionReads(KafkaCall<FetchRequestData> call, TopicDirectory topics, Slots slots, List<PartitionRead> reads) {
        this.call = call;
        this.topics = topics;
        this.slots = slots;
        this.reads = reads;
        cluster = call.cluster();
        expansion = call.client().attachment(Expansion.class, Expansion::new);
        maxBytes = Ints.constrainToRange(call.body().maxBytes(), 0, MAX_BYTES);
    }
    /** All that decides what it reads. */
    Set<List<Object>> wanted() {
        return Stream.concat(
                        Stream.of(List.<Object>of(call.caller(), maxBytes)),
                        reads.stream().map(PartitionRead::wanted))
                .collect(toSet());
    }

    int bytes() {
        return bytes;
    }

    boolean isEnough(int minBytes) {
        return bytes >= Math.min(minBytes, maxBytes)
                || reads.isEmpty()
                || reads.stream().anyMatch(PartitionRead::endsTheWait);
    }
    /** For reads that were made ahead of their request. */
    boolean areStillGood() {
        return reads.stream().allMatch(read -> read.isOpen() && call.caller().may(Grant.Right.READ, read.table()));
    }
    /**
     * What a consumer that is behind will ask for next. Like the Java client, it puts last the partitions that have
     * just had their turn.
     */
    Optional<PartitionReads> following() {
        return bytes == 0
                        || reads.stream().noneMatch(PartitionRead::hasMore)
                        || !reads.stream().allMatch(PartitionRead::isOpen)
                ? Optional.empty()
                : Optional.of(new PartitionReads(
                        call,
                        topics,
                        slots,
                        reads.stream()
                                .sorted(comparing(PartitionRead::hasRecords))
                                .map(PartitionRead::following)
                                .toList()));
    }
    /** Adds what is there now. The result is the bytes that it then holds. */
    CompletableFuture<Long> readOnce(RequestScope scope) {
        return readOnce(scope, size -> CompletableFuture.completedFuture(true));
    }
    /** It keeps its slot until {@code keep} has found room for the bytes. */
    CompletableFuture<Long> readOnce(RequestScope scope, LongFunction<CompletableFuture<Boolean>> keep) {
        return scope.take(slots)
                .thenCompose(slot -> scope.start(this::readAll)
                        .thenCompose(read -> encodeAll(scope))
                        .thenCompose(size -> keep.apply(size).thenApply(kept -> size))
                        .whenComplete((size, failure) -> scope.release(slot)));
    }
    /** The topics are in the order of the reads. */
    FetchResponseData response() {
        FetchResponseData response = new FetchResponseData();
        Multimaps.index(reads, PartitionRead::name)
                .asMap()
                .forEach((topic, some) -> response.responses()
                        .add(new FetchableTopicResponse()
                                .setTopic(topic)
                                .setPartitions(
                                        some.stream().map(PartitionRead::finish).toList())));
        return response;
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
        FetchRequest fetch = request.build();
        return call.backend()
                .nearby(
                        group,
                        own -> own.fetch(fetch),
                        () -> cluster.poll(group, StorageServiceGrpc.getFetchMethod(), fetch))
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

    /** Side by side, each within its share of the room. Returns the bytes that it holds afterwards. */
    private CompletableFuture<Long> encodeAll(RequestScope scope) {
        long fetched = Math.max(
                1, reads.stream().mapToLong(PartitionRead::fetchedBytes).sum());
        long room = Math.max(0, maxBytes - bytes);
        Optional<PartitionRead> first = reads.stream()
                .filter(read -> bytes == 0 && read.fetchedBytes() > 0)
                .findFirst();
        List<CompletableFuture<PartitionRead.Encoded>> parts = new ArrayList<>();
        for (List<PartitionRead> some : Lists.partition(reads, Math.max(1, reads.size() / ENCODERS))) {
            parts.add(scope.run(() -> some.stream()
                    .map(read -> read.encode(
                            call,
                            topics,
                            (int) (room * read.fetchedBytes() / fetched),
                            first.equals(Optional.of(read)),
                            expansion.ratio))
                    .reduce(PartitionRead.Encoded.NOTHING, PartitionRead.Encoded::plus)));
        }
        return Threads.all(parts).thenApply(all -> {
            PartitionRead.Encoded sum = all.stream().reduce(PartitionRead.Encoded.NOTHING, PartitionRead.Encoded::plus);
            bytes += sum.bytes();
            if (sum.storedBytes() > LEAST_READ_BYTES) {
                expansion.ratio = Math.max(1, 1.1 * sum.bytes() / (double) sum.storedBytes());
            }
            return (long) bytes;
        });
    }

    /** Says whether a log has grown before that {@link System#nanoTime}. Completing the result gives up the wait. */
    CompletableFuture<Boolean> awaitMore(long deadline) {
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
        return grown;
    }
}
