package io.firth.client.subscribe;

import com.google.common.collect.Lists;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.proto.BucketRange;
import io.firth.proto.SettleRequest;
import io.firth.wire.Threads;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Gathers a consumer's acknowledgements, and sends them with one request in flight. Thread-safe. */
public final class Settlements {
    private static final long LINGER_MILLIS = 50;

    /** Past this a caller waits for the request in flight. */
    private static final int MAX_RUNS = 20_000;

    private final SubscriptionCalls calls;
    private final OffsetRuns acknowledged = new OffsetRuns();
    private final OffsetRuns rejected = new OffsetRuns();
    private final OffsetRuns returned = new OffsetRuns();
    private boolean inFlight;
    private boolean due;
    private boolean timerRunning;

    /** The next flush throws it. The records of the request that failed come again. */
    private @Nullable FirthException failure;

    public Settlements(SubscriptionCalls calls) {
        this.calls = calls;
    }

    public synchronized void acknowledge(long bucket, long offset) {
        acknowledged.add(bucket, offset);
        added();
    }

    public synchronized void reject(long bucket, long offset) {
        rejected.add(bucket, offset);
        added();
    }

    /** Settles what the application will not see. */
    public synchronized void add(RecordFetcher.Fetched fetched) {
        for (List<BucketRange> skipped : Lists.partition(fetched.skipped(), MAX_RUNS)) {
            acknowledged.addAll(skipped);
            added();
        }
        returned.addAll(fetched.unread());
        added();
    }

    private int gathered() {
        return acknowledged.size() + rejected.size() + returned.size();
    }

    private void added() {
        if (gathered() >= MAX_RUNS) {
            awaitSent();
        } else if (!timerRunning && gathered() > 0) {
            Future<?> unused = calls.cluster().timer().schedule(this::lingered, LINGER_MILLIS, TimeUnit.MILLISECONDS);
            timerRunning = true;
        }
    }

    private synchronized void lingered() {
        timerRunning = false;
        sendSoon();
    }

    /** Does not wait. */
    public synchronized void sendSoon() {
        due = inFlight;
        if (!inFlight && gathered() > 0) {
            inFlight = true;
            Future<?> unused = calls.settle(SettleRequest.newBuilder()
                            .addAllAcknowledged(acknowledged.drain())
                            .addAllRejected(rejected.drain())
                            .addAllReturned(returned.drain()))
                    .whenComplete((reply, error) -> answered(error));
        }
    }

    private synchronized void answered(@Nullable Throwable error) {
        failure = error == null ? failure : FirthException.of(error);
        inFlight = false;
        if (due) {
            sendSoon();
        }
        notifyAll();
    }

    private synchronized void awaitSent() {
        sendSoon();
        try {
            while (inFlight) {
                wait();
            }
        } catch (InterruptedException e) {
            throw FirthException.interrupted(e);
        }
    }

    public synchronized void flush() {
        awaitSent();
        FirthException cause = failure;
        failure = null;
        if (cause != null) {
            throw new FirthException(cause.code(), cause.getMessage(), cause);
        }
    }

    /** A subscription that was deleted has nothing to be told. */
    public void leave() {
        try {
            awaitSent();
            Threads.join(calls.settle(SettleRequest.newBuilder().setLeave(true)));
            flush();
        } catch (FirthException e) {
            if (e.code() != ErrorCode.SUBSCRIPTION_NOT_FOUND) {
                throw e;
            }
        }
    }
}
