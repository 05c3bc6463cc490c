package io.firth.server.subscription;

import io.firth.proto.BucketOffsets;
import io.firth.proto.LogRange;
import io.firth.spec.Bucket;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The logs of one subscription's table, as the coordinator reaches them. No method blocks. */
interface TableLogs {
    List<Bucket> buckets();

    int revision();

    /** Whether a group has a leader, as far as is known. */
    boolean isLed(int group);

    /** The ends of these buckets of a group. With {@code wait}, not before one has passed the start of its range, or a second has. */
    CompletableFuture<List<BucketOffsets>> ends(int group, List<LogRange> known, boolean wait);
}
