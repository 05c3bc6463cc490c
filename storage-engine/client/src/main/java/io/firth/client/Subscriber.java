package io.firth.client;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.google.common.collect.Comparators;
import io.firth.client.subscribe.RecordFetcher;
import io.firth.client.subscribe.Settlements;
import io.firth.client.subscribe.SubscriptionCalls;
import io.firth.proto.ClaimReply;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.List;

/**
 * One consumer of a subscription. Each record comes at least once, to some consumer, until one acknowledges it. It rides through
 * failovers. One thread at a time may poll; any may do the rest.
 */
public final class Subscriber implements AutoCloseable {
    private static final Duration LONGEST_CLAIM = Duration.ofSeconds(10);

    private final SubscriptionCalls calls;
    private final RecordFetcher fetcher;
    private final Settlements settlements;
    private volatile boolean closed;

    Subscriber(SubscriptionCalls calls, RecordFetcher fetcher) {
        this.calls = calls;
        this.fetcher = fetcher;
        settlements = new Settlements(calls);
    }

    /**
     * Returns as soon as there are records, or with none after the timeout, which is at least a tenth of a second. The records of a
     * bucket come in order, and take about 8 MiB at most.
     */
    public List<Delivery> poll(int maxRecords, Duration timeout) {
        if (closed) {
            throw INVALID_ARGUMENT.error("The subscriber is closed.");
        }
        long started = System.nanoTime();
        Duration left = timeout;
        do {
            settlements.sendSoon();
            ClaimReply claimed = Threads.join(calls.claim(maxRecords, Comparators.min(left, LONGEST_CLAIM)));
            if (closed) {
                // The claim may have come after the leave, and so have joined again.
                Threads.join(calls.giveBack(claimed));
                settlements.leave();
                return List.of();
            }
            RecordFetcher.Fetched fetched = calls.fetch(fetcher, claimed);
            settlements.add(fetched);
            if (!fetched.records().isEmpty()) {
                return Delivery.of(fetched.records());
            }
            left = timeout.minusNanos(System.nanoTime() - started);
        } while (!left.isNegative());
        return List.of();
    }

    /** Says that the record is dealt with. Acknowledgements are sent together, at the next poll or within 50 ms. */
    public void acknowledge(Delivery record) {
        RecordId id = record.id();
        settlements.acknowledge(id.bucketId(), id.offset());
    }

    /** Says that the record failed. It comes again after {@code retryDelay}, and in key order so do the later ones of its bucket. */
    public void reject(Delivery record) {
        RecordId id = record.id();
        settlements.reject(id.bucketId(), id.offset());
    }

    /** Returns once the acknowledgements so far are durable. Those records never come again. */
    public void flush() {
        settlements.flush();
    }

    /** Flushes, and leaves. Other consumers get what it has not acknowledged at once, and a poll that waits returns. */
    @Override
    public void close() {
        if (!closed) {
            closed = true;
            settlements.leave();
        }
    }
}
