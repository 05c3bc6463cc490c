package io.firth.server.subscription;

import io.firth.proto.BucketRange;
import io.firth.proto.RecordRange;
import io.firth.proto.SubscriptionMeta;
import java.util.List;

/** Writes records to a subscription's dead-letter table, which takes a client. */
public interface DeadLetterSink {
    /** The offsets that need no further delivery, and how many rows were written for them. */
    record Moved(List<BucketRange> ranges, long rows) {}

    /** May move only some of the records. It throws if it can move none. */
    Moved write(SubscriptionMeta subscription, List<RecordRange> ranges);
}
