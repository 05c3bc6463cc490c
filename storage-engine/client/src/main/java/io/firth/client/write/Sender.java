package io.firth.client.write;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.rpc.Cluster;
import io.firth.proto.Change;
import io.firth.proto.ChangeResult;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.EnsurePartitions;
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
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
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
    }

    private final Cluster cluster;
    private final long tableId;
    private volatile int appliedRules;
    private final long commitId;
    private final long attempt;
    private final int worthwhileBytes;
    private final Map<Long, Sequence> sequences = new HashMap<>();
    private final Map<Integer, Lane> lanes = new HashMap<>();
    /** By the id of a bucket that is forgotten: the one that has taken its place. */
    private final Map<Long, Bucket> successors = new HashMap<>();

    private long unacknowledgedBytes;
    private long batches;
    private long bytes;
    private volatile @Nullable FirthException failure;

    /** With commit id 0 it writes directly, and has no attempt. */
    Sender(Cluster cluster, TableSpec table, long commitId, long attempt) {
        this.cluster = cluster;
        this.tableId = table.id();
        worthwhileBytes = table.keyed() ? 0 : WORTHWHILE_APPEND_BYTES;
        this.commitId = commitId;
        this.attempt = attempt;
    }

    /** Never waits. The batch may be held back until more follow, or until {@link #release}. */
    synchronized void send(Bucket bucket, WriteBatch.Builder content, @Nullable Receipt receipt) {
        Queued queued = enqueue(bucket, content, receipt);
        unacknowledgedBytes += queued.size();
        bytes += queued.size();
        batches++;
        drain(queued.bucket().group(), requireNonNull(lanes.get(queued.bucket().group())));
    }

    @CanIgnoreReturnValue
    private Queued enqueue(Bucket bucket, WriteBatch.Builder content, @Nullable Receipt receipt) {
        Bucket successor = successors.get(bucket.id());
        if (successor != null) {
            Optional.ofNullable(receipt).ifPresent(moved -> moved.moveTo(successor.id()));
            return enqueue(successor, content, receipt);
        }
        Sequence sequence = sequences.computeIfAbsent(bucket.id(), id -> new Sequence());
        long now = System.nanoTime();
        if (commitId == 0 && (sequence.next == 0 || now - sequence.usedAt > WRITER_ID_IDLE_NANOS)) {
            sequence.writer = WRITER_IDS.nextLong() | 1;
            sequence.next = 0;
        }
        sequence.usedAt = now;
        Lane lane = lanes.computeIfAbsent(bucket.group(), group -> new Lane());
        WriteBatch batch = content.setBucket(bucket.id())
                .setWriter(commitId == 0 ? sequence.writer : attempt)
                .setSequence(sequence.next++)
                .build();
        Queued queued = new Queued(bucket, batch, receipt);
        lane.queue.add(queued);
        lane.queuedBytes += queued.size();
        return queued;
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
            discard(lane, failure);
        }
        boolean held = !lane.released && lane.queuedBytes < worthwhileBytes;
        if (lane.inFlight || lane.queue.isEmpty() || held) {
            return;
        }
        WriteRequest.Builder request = WriteRequest.newBuilder()
                .setRoute(cluster.route(tableId, group))
                .setCommitId(commitId)
                .setAppliedRules(appliedRules);
        List<Queued> taken = new ArrayList<>();
        List<Receipt> receipts = new ArrayList<>();
        long size = 0;
        while (!lane.queue.isEmpty()
                && (size == 0 || size + lane.queue.element().size() <= REQUEST_BYTES)) {
            Queued next = lane.queue.remove();
            size += next.size();
            taken.add(next);
            request.addBatches(next.batch());
            Optional.ofNullable(next.receipt()).ifPresent(receipts::add);
        }
        request.setWantsEnds(!receipts.isEmpty());
        long sent = size;
        lane.queuedBytes -= size;
        lane.released &= !lane.queue.isEmpty();
        lane.inFlight = true;
        CompletableFuture<?> unused = cluster.send(group, StorageServiceGrpc.getWriteMethod(), request.build())
                .whenComplete((reply, error) -> {
                    if (error != null && mayRelocate(lane, FirthException.of(error))) {
                        relocate(lane, taken);
                    } else {
                        complete(receipts, reply, error);
                        answered(group, lane, sent, error);
                    }
                });
    }

    private synchronized boolean mayRelocate(Lane lane, FirthException refusal) {
        return commitId == 0 && refusal.code() == ErrorCode.OFFSET_EXPIRED && lane.relocations++ < MAX_RELOCATIONS;
    }

    /** The table has forgotten one of the batches' partitions, so they are all asked for again. The lane waits meanwhile. */
    private void relocate(Lane lane, List<Queued> refused) {
        EnsurePartitions.Builder wanted = EnsurePartitions.newBuilder()
                .setTableId(tableId)
                .addAllKeys(Lists.transform(
                        refused, queued -> queued.bucket().partition().getKey()));
        CompletableFuture<?> unused = cluster.send(
                        Router.COORDINATOR,
                        CoordinatorServiceGrpc.getApplyMethod(),
                        Change.newBuilder().setEnsurePartitions(wanted).build())
                // Never in the caller, which may be going through the lanes.
                .whenCompleteAsync((result, error) -> requeue(lane, refused, result, error));
    }

    /** The batches of a bucket that is still there keep their numbers, since an earlier try may have stored them. */
    private synchronized void requeue(
            Lane lane, List<Queued> refused, ChangeResult ensured, @Nullable Throwable error) {
        List<Queued> waiting = List.copyOf(lane.queue);
        lane.queue.clear();
        lane.queuedBytes = 0;
        lane.inFlight = false;
        for (int i = 0; error == null && i < refused.size(); i++) {
            Bucket old = refused.get(i).bucket();
            Bucket current = new Bucket(ensured.getPartitions(i), old.index());
            if (!current.equals(old)) {
                successors.put(old.id(), current);
                lane.relocations = 0;
            }
        }
        for (Queued queued : Iterables.concat(refused, waiting)) {
            if (successors.containsKey(queued.bucket().id())) {
                enqueue(queued.bucket(), queued.batch().toBuilder(), queued.receipt());
            } else {
                lane.queue.add(queued);
                lane.queuedBytes += queued.size();
            }
        }
        if (error != null) {
            fail(FirthException.of(error));
        }
        release();
    }

    private static void complete(List<Receipt> receipts, WriteReply reply, @Nullable Throwable error) {
        Map<Long, Long> rowsLeft = new HashMap<>();
        receipts.forEach(receipt -> rowsLeft.merge(receipt.bucket(), (long) receipt.rows(), Long::sum));
        for (Receipt receipt : receipts) {
            if (error != null) {
                receipt.firstOffset().completeExceptionally(FirthException.of(error));
            } else {
                long left = rowsLeft.getOrDefault(receipt.bucket(), 0L);
                receipt.firstOffset().complete(reply.getEndsOrThrow(receipt.bucket()) - left);
                rowsLeft.put(receipt.bucket(), left - receipt.rows());
            }
        }
    }

    private static void discard(Lane lane, FirthException cause) {
        lane.queue.forEach(queued -> Optional.ofNullable(queued.receipt())
                .ifPresent(receipt -> receipt.firstOffset().completeExceptionally(cause)));
        lane.queue.clear();
    }

    private synchronized void answered(int group, Lane lane, long size, @Nullable Throwable error) {
        if (error != null) {
            fail(FirthException.of(error));
        }
        lane.relocations = 0;
        lane.inFlight = false;
        unacknowledgedBytes -= size;
        drain(group, lane);
        notifyAll();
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
