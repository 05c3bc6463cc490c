package io.firth.gateway.read;

import com.google.common.collect.Lists;
import io.firth.client.Delivery;
import io.firth.client.RecordId;
import io.firth.client.subscribe.RecordFetcher;
import io.firth.client.subscribe.SubscriptionCalls;
import io.firth.gateway.backend.RequestScope;
import io.firth.gateway.backend.Slots;
import io.firth.proto.ClaimReply;
import io.firth.proto.SettleRequest;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;

/** Consumes for a caller that has no Firth library. The node keeps nothing between requests, so any node takes the next. */
public record RemoteConsumer(SubscriptionCalls calls, RecordFetcher fetcher) {
    /** Waits for records, and puts them into the page. The request then holds one of the slots. A caller that leaves gets none. */
    public <P extends Page> CompletableFuture<P> receive(
            int limit, Duration wait, P page, RequestScope request, Slots slots) {
        return request.untilLeft(calls.claim(limit, wait))
                .thenCompose(claimed -> deliverOrGiveBack(claimed, page, request, slots))
                .thenCompose(done -> {
                    if (done) {
                        return CompletableFuture.completedFuture(page);
                    }
                    request.release();
                    return receive(limit, wait, page, request, slots);
                });
    }

    private CompletableFuture<Boolean> deliverOrGiveBack(
            ClaimReply claimed, Page page, RequestScope request, Slots slots) {
        AtomicBoolean begun = new AtomicBoolean();
        return request.runAndHold(slots, () -> {
                    begun.set(true);
                    return deliver(claimed, page);
                })
                .whenComplete((done, failure) -> {
                    if (!begun.get()) {
                        Future<?> unused = calls.giveBack(claimed);
                    }
                });
    }

    /** Returns false if the claim had offsets, but no record that the feed shows. */
    private boolean deliver(ClaimReply claimed, Page page) {
        RecordFetcher.Fetched fetched = calls.fetch(fetcher, claimed);
        List<Delivery> left = page.fill(Delivery.of(fetched.records()));
        if (!fetched.skipped().isEmpty() || !fetched.unread().isEmpty() || !left.isEmpty()) {
            Threads.join(calls.settle(SettleRequest.newBuilder()
                    .addAllAcknowledged(fetched.skipped())
                    .addAllReturned(fetched.unread())
                    .addAllReturned(RecordId.ranges(Lists.transform(left, Delivery::id)))));
        }
        return claimed.getRangesCount() == 0 || !fetched.records().isEmpty();
    }

    /** Returns once the acknowledgements are durable. */
    public void settle(List<String> acknowledged, List<String> rejected, boolean leave) {
        Threads.join(calls.settle(SettleRequest.newBuilder()
                .addAllAcknowledged(RecordId.ranges(Lists.transform(acknowledged, RecordId::parse)))
                .addAllRejected(RecordId.ranges(Lists.transform(rejected, RecordId::parse)))
                .setLeave(leave)));
    }
}
