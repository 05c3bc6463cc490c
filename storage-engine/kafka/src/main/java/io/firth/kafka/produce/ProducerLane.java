package io.firth.kafka.produce;

import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimaps;
import com.google.common.hash.Hashing;
import io.firth.client.rpc.Cluster;
import io.firth.gateway.backend.Backend;
import io.firth.kafka.record.WireBatch;
import io.firth.kafka.topic.Topic;
import io.firth.kafka.wire.KafkaErrors;
import io.firth.proto.PartitionMeta;
import io.firth.proto.Produced;
import io.firth.server.security.Caller;
import io.firth.spec.TopicLog;
import io.firth.wire.Threads;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.common.record.internal.DefaultRecordBatch;

/**
 * Sends one connection's batches in their order. One round is under way at a time, and the next takes the requests that
 * have gathered meanwhile. Thread-safe.
 */
final class ProducerLane {
    /** A bucket knows so many of a producer's batches again, when a round has to be repeated. */
    private static final int REQUESTS_PER_ROUND = 5;

    /** No producer repeats a batch after so long. */
    private static final Duration RETRY_TIME = Duration.ofDays(1);

    private static final SecureRandom IDS = new SecureRandom();

    /**
     * For the work between a round's waits, which is too long for a network thread. Each lane has one task here at
     * most.
     */
    private static final Executor STEPS = Threads.pool("kafka-produce", 4);

    private record Queued(CompletableFuture<Boolean> turn, List<Shipment> shipments, CompletableFuture<Boolean> done) {}

    private final Backend backend;
    private final Cluster cluster;

    /** It stands in for a producer that is not idempotent, so that the node's own retries add nothing. */
    private final long ownId = IDS.nextLong();

    private final AtomicLong ownBatches = new AtomicLong();
    private final Deque<Queued> queue = new ArrayDeque<>();

    /** By table id and writer: the generation before which none of its batches that are still to come can be. */
    private final Cache<List<Long>, Integer> reached =
            CacheBuilder.newBuilder().maximumSize(10_000).build();

    private boolean busy;
    private boolean broken;

    ProducerLane(Backend backend) {
        this.backend = backend;
        cluster = backend.cluster();
    }

    /** A producer numbers each partition's records apart, and no other principal can take its place. */
    long writerOf(Caller caller, DefaultRecordBatch batch, Topic topic, int partition) {
        return Hashing.murmur3_128()
                        .newHasher()
                        .putLong(batch.hasProducerId() ? batch.producerId() : ownId)
                        .putLong(topic.table().id())
                        .putInt(partition)
                        .putUnencodedChars(caller.name())
                        .hash()
                        .asLong()
                | 1;
    }

    Produced numbersOf(WireBatch batch) {
        Produced.Builder numbers = Produced.newBuilder().setRecords(batch.count());
        return (batch.header().hasProducerId()
                        ? numbers.setEpoch(batch.header().producerEpoch())
                                .setFirstSequence(batch.header().baseSequence())
                        : numbers.setEpoch(ownBatches.incrementAndGet()))
                .build();
    }

    /** They go once {@code turn} has come. The result never fails, and each shipment then has its outcome. */
    CompletableFuture<Boolean> ship(CompletableFuture<Boolean> turn, List<Shipment> shipments) {
        Queued request = new Queued(turn, shipments, new CompletableFuture<>());
        synchronized (this) {
            queue.add(request);
        }
        Future<?> unused = turn.whenComplete((come, failure) -> advance());
        return request.done();
    }

    private void advance() {
        List<Queued> round = new ArrayList<>();
        boolean refused;
        synchronized (this) {
            while (!busy
                    && round.size() < REQUESTS_PER_ROUND
                    && !queue.isEmpty()
                    && queue.element().turn().isDone()) {
                round.add(queue.remove());
            }
            if (round.isEmpty()) {
                return;
            }
            busy = true;
            refused = broken;
        }
        List<Shipment> shipments =
                round.stream().flatMap(request -> request.shipments().stream()).toList();
        Future<?> unused = CompletableFuture.completedFuture(shipments)
                .thenCompose(all -> refused
                        ? CompletableFuture.<Boolean>failedFuture(UNAVAILABLE.error("An earlier batch has failed."))
                        : send(all))
                .whenCompleteAsync(
                        (sent, failure) -> {
                            if (failure != null) {
                                shipments.forEach(shipment -> shipment.fail(KafkaErrors.of(failure)));
                            }
                            synchronized (this) {
                                busy = false;
                                broken |= shipments.stream()
                                        .anyMatch(shipment -> KafkaErrors.isPassing(shipment.error()));
                            }
                            advance();
                            round.forEach(request -> request.done().complete(true));
                        },
                        STEPS);
    }

    private CompletableFuture<Boolean> send(List<Shipment> shipments) {
        return Threads.all(Multimaps.index(
                                shipments, shipment -> shipment.topic.table().id())
                        .asMap()
                        .values()
                        .stream()
                        .map(ofTable -> {
                            if (ofTable.stream()
                                    .allMatch(shipment ->
                                            shipment.commitId == 0 && BatchCommits.areFor(shipment.topic.table()))) {
                                return new BatchCommits(cluster, STEPS).send(ofTable);
                            }
                            TopicLog log = ofTable.stream()
                                    .map(shipment -> shipment.topic.log())
                                    .max(comparingInt(one -> one.open().getGeneration()))
                                    .orElseThrow();
                            Map<Shipment, Integer> starts =
                                    Maps.toMap(ofTable, shipment -> firstGeneration(log, shipment));
                            return sendFrom(log, starts);
                        })
                        .toList())
                .thenApply(all -> true);
    }

    /** A batch that comes again after a rescale is only known in the generation that has it. */
    private int firstGeneration(TopicLog log, Shipment shipment) {
        long since = System.currentTimeMillis() - RETRY_TIME.toMillis();
        int known = log.generations().size() == 1
                ? 0
                : Objects.requireNonNullElse(
                        reached.getIfPresent(List.of(shipment.topic.table().id(), shipment.writer)), 0);
        return log.generations().stream()
                .filter(one -> !one.hasClosing()
                        || (one.getGeneration() >= known && one.getClosing().getAt() > since))
                .findFirst()
                .orElseThrow()
                .getGeneration();
    }

    /** {@code next} has one table's shipments in their order, each with the first generation that it may go to. */
    private CompletableFuture<Boolean> sendFrom(TopicLog log, Map<Shipment, Integer> next) {
        if (next.isEmpty()) {
            return CompletableFuture.completedFuture(true);
        }
        long tableId = log.view().getTable().getId();
        int lowest = Collections.min(next.values());
        Optional<PartitionMeta> generation = log.generations().stream()
                .filter(one -> one.getGeneration() >= lowest)
                .findFirst();
        if (generation.isEmpty()) {
            return cluster.describeLater(tableId)
                    .thenComposeAsync(
                            view -> new TopicLog(view).open().getGeneration() < lowest
                                    ? CompletableFuture.failedFuture(
                                            UNAVAILABLE.error("The topic's buckets are changing."))
                                    : sendFrom(new TopicLog(view), next),
                            STEPS);
        }
        int number = generation.get().getGeneration();
        List<Shipment> due = next.keySet().stream()
                .filter(shipment -> requireNonNull(next.get(shipment)) <= number)
                .toList();
        return new PieceSender(backend, cluster, tableId)
                .send(due.stream()
                        .flatMap(shipment -> shipment.divide(generation.get()).stream())
                        .toList())
                .thenCompose(sent -> {
                    Map<Shipment, Integer> left = new LinkedHashMap<>(next);
                    for (Shipment shipment : due) {
                        if (shipment.settle()) {
                            left.put(shipment, number + 1);
                            if (shipment.wasNotThere()) {
                                reached.put(List.of(tableId, shipment.writer), number + 1);
                            }
                        } else {
                            left.remove(shipment);
                        }
                    }
                    return left.isEmpty()
                            ? CompletableFuture.completedFuture(true)
                            : CompletableFuture.completedFuture(left)
                                    .thenComposeAsync(rest -> sendFrom(log, rest), STEPS);
                });
    }
}
