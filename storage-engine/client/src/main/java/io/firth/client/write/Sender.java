package io.firth.client.write;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Placements;
import io.firth.key.BatchDivider;
import io.firth.proto.Change;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.EnsurePartitions;
import io.firth.proto.PartitionMeta;
import io.firth.proto.StorageServiceGrpc;
import io.firth.proto.WriteBatch;
import io.firth.proto.WriteReply;
import io.firth.proto.WriteRequest;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import io.firth.wire.Router;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Sends one writer's batches. Each group has one request in flight, which keeps a bucket's batches in order through
 * retries, and takes all that gathered meanwhile in the next. Thread-safe.
 */
final class Sender {
    private static final int REQUEST_BYTES = 2 << 20;

    /** A request costs a server about as much as appending half of this does. */
    private static final int WORTHWHILE_APPEND_BYTES = 1 << 20;
    /** Servers remember a writer's sequence for far longer than this. */
    private static final long WRITER_ID_IDLE_NANOS = Duration.ofMinutes(10).toNanos();

    /** One finds nothing new only if the partition was sealed for a moment, and then kept. */
    private static final int MAX_RELOCATIONS = 3;

    private static final SecureRandom WRITER_IDS = new SecureRandom();

    private static final class Sequence {
        long writer;
        long next;
        long usedAt;
    }

    private record Queued(
            Bucket bucket, WriteBatch batch, @Nullable Receipt receipt) {
        /** Never 0, so that waiting for all bytes waits for every batch. */
        int size() {
            return Math.max(1, batch.getPayload().size());
        }
    }

    private static final class Lane {
        final Deque<Queued> queue = new ArrayDeque<>();
        long queuedBytes;
        boolean released;
        boolean inFlight;
        /** Those in a row that found no new bucket. */
        int relocations;

        /** When a bucket first turned out to have moved, unless a request has succeeded since. */
        OptionalLong movedAt = OptionalLong.empty();
    }

    private final Cluster cluster;
    private final TableSpec table;
    private volatile int appliedRules;
    private final long commitId;
    private final long attempt;
    private final int worthwhileBytes;
    private final Map<Long, Sequence> sequences = new HashMap<>();
    private final Map<Integer, Lane> lanes = new HashMap<>();
    /** By bucket id: the lane that its batches take. It changes only while none of them is on its way. */
    private final Map<Long, Integer> groups = new HashMap<>();

    /** By the id of a bucket that is forgotten or closed: the partition that has taken its place. */
    private final Map<Long, PartitionMeta> successors = new HashMap<>();

    private volatile boolean forwarding;

    private long unacknowledgedBytes;
    private long batches;
    private long bytes;
    private volatile @Nullable FirthException failure;

    /** With commit id 0 it writes directly, and has no attempt. */
    Sender(Cluster cluster, TableSpec table, long commitId, long attempt) {
        this.cluster = cluster;
        this.table = table;
        worthwhileBytes = table.keyed() ? 0 : WORTHWHILE_APPEND_BYTES;
        this.commitId = commitId;
        this.attempt = attempt;
    }

    /** Never waits. The batch may be held back until more follow, or until {@link #release}. */
    synchronized void send(Bucket bucket, WriteBatch.Builder content, @Nullable Receipt receipt) {
        bytes += Math.max(1, content.getPayload().size());
        batches++;
        enqueue(bucket, content, receipt);
        Integer group = groups.get(bucket.id());
        if (group != null) {
            drain(group, lane(group));
        } else {
            lanes.forEach(this::drain);
        }
    }

    private Lane lane(int group) {
        return lanes.computeIfAbsent(group, first -> new Lane());
    }

    private void enqueue(Bucket bucket, WriteBatch.Builder content, @Nullable Receipt receipt) {
        PartitionMeta successor = successors.get(bucket.id());
        if (successor != null) {
            List<BatchDivider.Share> shares =
                    BatchDivider.divide(table, content.getPayload(), successor, bucket.index());
            List<Receipt> receipts = receipt == null ? List.of() : receipt.divide(shares);
            for (int i = 0; i < shares.size(); i++) {
                enqueue(
                        shares.get(i).bucket(),
                        WriteBatch.newBuilder().setPayload(shares.get(i).payload()),
                        receipt == null ? null : receipts.get(i));
            }
            return;
        }
        Sequence sequence = sequences.computeIfAbsent(bucket.id(), id -> new Sequence());
        long now = System.nanoTime();
        if (commitId == 0 && (sequence.next == 0 || now - sequence.usedAt > WRITER_ID_IDLE_NANOS)) {
            sequence.writer = WRITER_IDS.nextLong() | 1;
            sequence.next = 0;
        }
        sequence.usedAt = now;
        add(new Queued(
                bucket,
                content.setBucket(bucket.id())
                        .setWriter(commitId == 0 ? sequence.writer : attempt)
                        .setSequence(sequence.next++)
                        .build(),
                receipt));
    }

    private void add(Queued queued) {
        Lane lane = lane(groups.computeIfAbsent(
                queued.bucket().id(), first -> cluster.placements().groupOf(queued.bucket())));
        lane.queue.add(queued);
        lane.queuedBytes += queued.size();
        unacknowledgedBytes += queued.size();
    }

    /** Holds back none of the batches so far. */
    synchronized void release() {
        lanes.forEach((group, lane) -> {
            lane.released = !lane.queue.isEmpty();
            drain(group, lane);
        });
    }

    private void drain(int group, Lane lane) {
        if (failure != null) {
            discard(lane.queue, failure);
            lane.queue.clear();
        }
        boolean held = !lane.released && lane.queuedBytes < worthwhileBytes;
        if (lane.inFlight || lane.queue.isEmpty() || held) {
            return;
        }
        WriteRequest.Builder request = WriteRequest.newBuilder()
                .setRoute(cluster.route(table.id(), group))
                .setCommitId(commitId)
                .setAppliedRules(appliedRules);
        List<Queued> taken = new ArrayList<>();
        long size = 0;
        while (!lane.queue.isEmpty()
                && (size == 0 || size + lane.queue.element().size() <= REQUEST_BYTES)) {
            Queued next = lane.queue.remove();
            size += next.size();
            taken.add(next);
            request.addBatches(next.batch());
        }
        request.setWantsEnds(taken.stream().anyMatch(queued -> queued.receipt() != null));
        lane.queuedBytes -= size;
        lane.released &= !lane.queue.isEmpty();
        lane.inFlight = true;
        CompletableFuture<?> unused = cluster.send(group, StorageServiceGrpc.getWriteMethod(), request.build())
                .whenComplete((reply, error) -> {
                    if (error != null) {
                        refused(group, taken, FirthException.of(error));
                        return;
                    }
                    Set<Integer> unstored = Set.copyOf(reply.getUnstoredList());
                    Map<Boolean, List<Queued>> byFate = IntStream.range(0, taken.size())
                            .boxed()
                            .collect(Collectors.partitioningBy(
                                    unstored::contains, Collectors.mapping(taken::get, Collectors.toList())));
                    complete(requireNonNull(byFate.get(false)), reply);
                    answered(group, requireNonNull(byFate.get(false)), requireNonNull(byFate.get(true)));
                });
    }

    private static void complete(List<Queued> stored, WriteReply reply) {
        Map<Long, Long> rowsLeft = new HashMap<>();
        for (Queued queued : stored) {
            if (queued.receipt() != null) {
                rowsLeft.merge(queued.bucket().id(), (long) queued.receipt().rows(), Long::sum);
            }
        }
        for (Queued queued : stored) {
            if (queued.receipt() != null) {
                long bucket = queued.bucket().id();
                long left = rowsLeft.getOrDefault(bucket, 0L);
                queued.receipt().stored(bucket, reply.getEndsOrThrow(bucket) - left);
                rowsLeft.put(bucket, left - queued.receipt().rows());
            }
        }
    }

    /** {@code unstored} are for buckets that a rescale has closed. */
    private synchronized void answered(int group, List<Queued> stored, List<Queued> unstored) {
        Lane lane = lane(group);
        lane.relocations = 0;
        lane.movedAt = OptionalLong.empty();
        stored.forEach(queued -> unacknowledgedBytes -= queued.size());
        if (unstored.isEmpty()) {
            lane.inFlight = false;
            drain(group, lane);
            notifyAll();
        } else {
            relocate(lane, unstored);
        }
    }

    private synchronized void refused(int group, List<Queued> taken, FirthException refusal) {
        Lane lane = lane(group);
        lane.movedAt = OptionalLong.of(lane.movedAt.orElseGet(System::nanoTime));
        if (Placements.isMove(refusal) && !cluster.placements().isOverdue(lane.movedAt.getAsLong())) {
            Future<?> unused = cluster.placements()
                    .lookAgain(table.id())
                    .whenCompleteAsync((looked, error) -> requeue(lane, taken, List.of(), error));
        } else if (commitId == 0
                && refusal.code() == ErrorCode.OFFSET_EXPIRED
                && lane.relocations++ < MAX_RELOCATIONS) {
            relocate(lane, taken);
        } else {
            lane.inFlight = false;
            discard(taken, refusal);
            taken.forEach(queued -> unacknowledgedBytes -= queued.size());
            fail(refusal);
        }
    }

    /**
     * The table has closed or forgotten a bucket of the batches, so their partitions are asked for again. The lane
     * waits meanwhile.
     */
    private void relocate(Lane lane, List<Queued> refused) {
        EnsurePartitions.Builder wanted = EnsurePartitions.newBuilder()
                .setTableId(table.id())
                .addAllKeys(Lists.transform(
                        refused, queued -> queued.bucket().partition().getKey()));
        Future<?> unused = cluster.send(
                        Router.COORDINATOR,
                        CoordinatorServiceGrpc.getApplyMethod(),
                        Change.newBuilder().setEnsurePartitions(wanted).build())
                // Never in the caller, which may be going through the lanes.

                .whenCompleteAsync((result, error) ->
                        requeue(lane, refused, error == null ? result.getPartitionsList() : List.of(), error));
    }

    /**
     * Gives a lane's batches to the buckets and groups of now. Those of a bucket that is still there keep their
     * numbers, since an earlier try may have stored them. {@code partitions} has the open one for each refused batch,
     * or is empty.
     */
    private synchronized void requeue(
            Lane lane, List<Queued> refused, List<PartitionMeta> partitions, @Nullable Throwable error) {
        List<Queued> all = ImmutableList.copyOf(Iterables.concat(refused, lane.queue));
        lane.queue.clear();
        lane.queuedBytes = 0;
        lane.inFlight = false;
        for (int i = 0; i < partitions.size(); i++) {
            Bucket old = refused.get(i).bucket();
            if (partitions.get(i).getId() != old.partition().getId()) {
                successors.put(old.id(), partitions.get(i));
                forwarding = true;
                lane.relocations = 0;
            }
        }
        all.forEach(queued -> groups.remove(queued.bucket().id()));
        all.forEach(queued -> unacknowledgedBytes -= queued.size());
        try {

            // Those that keep their numbers go first, since the others may get later numbers in the same buckets.

            all.stream()
                    .filter(queued -> !successors.containsKey(queued.bucket().id()))
                    .forEach(this::add);
            all.stream()
                    .filter(queued -> successors.containsKey(queued.bucket().id()))
                    .forEach(queued -> enqueue(queued.bucket(), queued.batch().toBuilder(), queued.receipt()));
        } catch (RuntimeException e) {
            discard(all, FirthException.of(e));
            fail(FirthException.of(e));
        }
        if (error != null) {
            fail(FirthException.of(error));
        }
        release();
    }

    private static void discard(Collection<Queued> batches, FirthException cause) {
        batches.forEach(queued -> Optional.ofNullable(queued.receipt())
                .ifPresent(receipt -> receipt.places().completeExceptionally(cause)));
    }

    /** Whether it passes batches on to other buckets than they were made for. */
    boolean isForwarding() {
        return forwarding;
    }

    /** Once nothing is unacknowledged, for a writer that looks its partitions up anew. */
    synchronized void stopForwarding() {
        sequences.keySet().removeAll(successors.keySet());
        successors.clear();
        forwarding = false;
    }

    /** Those that it has sent to. */
    synchronized Set<Integer> groups() {
        return new TreeSet<>(groups.values());
    }

    /** Sends nothing more. The first failure is the one that is reported. */
    synchronized void fail(FirthException cause) {
        failure = failure == null ? cause : failure;
        lanes.forEach(this::drain);
        notifyAll();
    }

    void checkHealthy() {
        FirthException cause = failure;
        if (cause != null) {
            throw new FirthException(cause.code(), cause.getMessage(), cause);
        }
    }

    /** Waits until no more than this is unacknowledged. */
    synchronized void awaitAtMost(long maxBytes) {
        if (unacknowledgedBytes > maxBytes) {
            release();
        }
        try {
            while (unacknowledgedBytes > maxBytes && failure == null) {
                wait();
            }
        } catch (InterruptedException e) {
            throw FirthException.interrupted(e);
        }
        checkHealthy();
    }

    synchronized boolean hasRequestInFlight() {
        for (Lane lane : lanes.values()) {
            if (lane.inFlight) {
                return true;
            }
        }
        return false;
    }

    synchronized long unacknowledgedBytes() {
        return unacknowledgedBytes;
    }

    synchronized long batches() {
        return batches;
    }

    synchronized long bytes() {
        return bytes;
    }

    void setAppliedRules(int revision) {
        appliedRules = revision;
    }
}
