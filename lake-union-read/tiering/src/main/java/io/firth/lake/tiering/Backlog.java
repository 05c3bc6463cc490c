package io.firth.lake.tiering;

import io.firth.client.read.Cut;
import io.firth.proto.SeamReport;
import org.jspecify.annotations.Nullable;

/**
 * Since when a worker has seen rows of a table wait for the lake. Their timestamps cannot always tell: those never fall, so they
 * stay in the future after a server's clock has been ahead.
 */
final class Backlog {
    private @Nullable SeamReport seam;
    private long since;

    /** In milliseconds, or {@link Long#MAX_VALUE} if no row waits. */
    long since(Cut cut, long now) {
        SeamReport current = cut.view().getSeam();
        if (cut.buckets().stream().noneMatch(entry -> entry.end() > current.getEndsOrDefault(entry.id(), 0))) {
            seam = null;
            return Long.MAX_VALUE;
        }
        if (!current.equals(seam) || now < since) {
            seam = current;
            since = now;
        }
        return since;
    }
}
