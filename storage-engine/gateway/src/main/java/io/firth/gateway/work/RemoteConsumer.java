package io.firth.gateway.work;

import com.google.common.collect.Lists;
import io.firth.client.Delivery;
import io.firth.client.RecordId;
import io.firth.client.subscribe.RecordFetcher;
import io.firth.client.subscribe.SubscriptionCalls;
import io.firth.proto.ClaimReply;
import io.firth.proto.SettleRequest;
import io.firth.wire.Threads;
import java.util.List;

/** Consumes for a caller that has no Firth library. The node keeps nothing between requests, so any node takes the next. */
public record RemoteConsumer(SubscriptionCalls calls, RecordFetcher fetcher) {
    /** Returns false if the claim had offsets, but no record that the feed shows, so that the caller should claim again. */
    public boolean deliver(ClaimReply claimed, Page page) {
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
