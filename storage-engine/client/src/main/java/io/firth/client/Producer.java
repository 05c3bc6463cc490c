package io.firth.client;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.Receipt;
import io.firth.client.write.RowWriter;
import io.firth.client.write.UnacknowledgedBytes;
import io.firth.row.JavaRow;
import io.firth.spec.TableSpec;
import io.firth.table.Row;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Appends to a stream as an {@link AppendWriter} does, within {@link ProducerLimits}, and tells each record's id.
 * Results complete on a thread of the producer's own, in order within a shard. After a failure to send, every call
 * throws it. Thread-safe.
 */
public final class Producer implements AutoCloseable {
    /** What a record's result takes. */
    private static final int RESULT_BYTES = 64;

    private static final Duration RETRY = Duration.ofMillis(1);

    /** The results of one batch. */
    private static final class Results {
        final List<CompletableFuture<RecordId>> ids = new ArrayList<>();
        long charged;
    }

    private final Cluster cluster;
    private final ProducerLimits limits;
    private final RowWriter rows;
    private final JavaRow view;
    private final UnacknowledgedBytes buffer;
    private final ReentrantLock lock = new ReentrantLock();
    private final Map<Receipt, Results> open = new HashMap<>();

    /** Its thread ends when idle. Its queue has a task for each batch in the buffer. */
    private final Executor completer = Threads.pool("producer", 1);

    private volatile @Nullable Thread completing;
    private @Nullable Future<?> timer;
    private int gatheredRecords;
    private long gatheredBytes;
    private boolean closed;

    Producer(Cluster cluster, TableSpec table, ProducerLimits limits) {
        this.cluster = cluster;
        this.limits = limits;
        rows = RowWriter.direct(cluster, table, table.allColumns());
        view = new JavaRow(table.schema().columns());
        buffer = new UnacknowledgedBytes(limits.bufferBytes());
    }

    /**
     * Takes a value for each column, which for a schemaless stream are the key and the value. A refused row throws at
     * once and leaves the producer usable. The result completes when the record is durable.
     */
    @CanIgnoreReturnValue
    public CompletableFuture<RecordId> send(Row row) {
        // Not under the lock, which the thread that completes results needs.
        if (buffer.isFull() && !isCompleting()) {
            locked(this::sendGathered);
            buffer.awaitRoom();
        }
        CompletableFuture<RecordId> id = new CompletableFuture<>();
        locked(() -> add(row, id));
        return id;
    }

    private void add(Row row, CompletableFuture<RecordId> id) {
        if (closed) {
            throw INVALID_ARGUMENT.error("The producer is closed.");
        }
        Receipt receipt = rows.append(view.of(row));
        Results results = open.computeIfAbsent(receipt, first -> new Results());
        results.ids.add(id);
        long charge = charge(receipt) - results.charged;
        results.charged += charge;
        buffer.add(charge);
        if (results.ids.size() == 1) {
            Future<?> unused = receipt.places()
                    .whenComplete((places, failure) -> completer.execute(() -> complete(receipt, places, failure)));
        }
        gatheredBytes += charge - RESULT_BYTES;
        if (++gatheredRecords >= limits.records() || gatheredBytes >= limits.bytes()) {
            sendGathered();
        } else if (timer == null) {
            timer = sendAfter(limits.age());
        }
    }

    private static long charge(Receipt receipt) {
        return receipt.bytes() + (long) RESULT_BYTES * receipt.rows();
    }

    private Future<?> sendAfter(Duration delay) {
        return cluster.timer().schedule(this::sendUnlessBusy, delay.toNanos(), TimeUnit.NANOSECONDS);
    }

    /** The connection's timer must not wait for a caller. */
    private void sendUnlessBusy() {
        if (!lock.tryLock()) {
            Future<?> unused = sendAfter(RETRY);
            return;
        }
        try {
            sendGathered();
        } finally {
            lock.unlock();
        }
    }

    private void sendGathered() {
        if (timer != null) {
            timer.cancel(false);
            timer = null;
        }
        gatheredRecords = 0;
        gatheredBytes = 0;
        rows.sendOpenBatches();
    }

    private void complete(Receipt receipt, IntFunction<Receipt.Place> places, @Nullable Throwable failure) {
        List<CompletableFuture<RecordId>> ids = new ArrayList<>();
        locked(() -> ids.addAll(requireNonNull(open.remove(receipt)).ids));
        buffer.add(-charge(receipt));
        completing = Thread.currentThread();
        for (int i = 0; i < ids.size(); i++) {
            if (failure != null) {
                ids.get(i).completeExceptionally(failure);
            } else {
                Receipt.Place place = places.apply(i);
                ids.get(i).complete(new RecordId(place.bucket(), place.offset()));
            }
        }
    }

    /** That thread would wait for itself. */
    private boolean isCompleting() {
        return Thread.currentThread().equals(completing);
    }

    private void locked(Runnable work) {
        lock.lock();
        try {
            work.run();
        } finally {
            lock.unlock();
        }
    }

    /** Returns once every record so far is durable, and its result is complete. */
    public void flush() {
        locked(() -> {
            sendGathered();
            rows.flush();
        });
        if (!isCompleting()) {
            Threads.join(CompletableFuture.runAsync(() -> {}, completer));
        }
    }

    /** Flushes first. */
    @Override
    public void close() {
        locked(() -> closed = true);
        flush();
    }
}
