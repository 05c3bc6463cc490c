package io.firth.client.write;

import io.firth.FirthException;
import io.firth.client.rpc.Cluster;
import io.firth.proto.StorageServiceGrpc;
import io.firth.proto.WriteBatch;
import io.firth.proto.WriteReply;
import io.firth.proto.WriteRequest;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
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

    private static final SecureRandom WRITER_IDS = new SecureRandom();

    private static final class Sequence {
        long writer;
        long next;
        long usedAt;
    }

    private record Queued(WriteBatch batch, @Nullable Receipt receipt) {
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
    }

    private final Cluster cluster;
    private final long tableId;
    private final long commitId;
    private final long attempt;
    private final int worthwhileBytes;
    private final Map<Long, Sequence> sequences = new HashMap<>();
    private final Map<Integer, Lane> lanes = new HashMap<>();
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
        Queued queued = new Queued(batch, receipt);
        lane.queue.add(queued);
        lane.queuedBytes += queued.size();
        unacknowledgedBytes += queued.size();
        bytes += queued.size();
        batches++;
        drain(bucket.group(), lane);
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
                .setCommitId(commitId);
        List<Receipt> receipts = new ArrayList<>();
        long size = 0;
        while (!lane.queue.isEmpty()
                && (size == 0 || size + lane.queue.element().size() <= REQUEST_BYTES)) {
            Queued next = lane.queue.remove();
            size += next.size();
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
                    complete(receipts, reply, error);
                    answered(group, lane, sent, error);
                });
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
}
