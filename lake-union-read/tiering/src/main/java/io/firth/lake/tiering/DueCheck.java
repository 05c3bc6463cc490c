package io.firth.lake.tiering;

import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.read.Cut;
import io.firth.client.rpc.Cluster;
import io.firth.proto.SeamReport;
import io.firth.proto.TableMeta;
import io.firth.spec.Bucket;
import io.firth.wire.Threads;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds out whether one table has rows that are due for its lake. It never waits, since a group without a leader would
 * keep the worker from all other tables. Not thread-safe.
 */
final class DueCheck {
    private static final Logger log = LoggerFactory.getLogger(DueCheck.class);

    private final Backlog backlog = new Backlog();
    private @Nullable CompletableFuture<Cut> cut;
    private long dueUpTo;

    /** Whether the last check found every row in the lake, and nothing was written since it began. */
    private boolean settled;

    private boolean written;

    /** Of the last check, if that failed. */
    private @Nullable ErrorCode failure;

    /** Rows from this time or before are due. */
    void begin(Cluster cluster, long tableId, long time) {
        dueUpTo = time;
        written = false;
        cut = cluster.describeLater(tableId)
                .thenComposeAsync(view ->
                        Cut.takeLater(cluster, view, Bucket.of(view.getPartitionsList()), OptionalLong.of(time + 1)));
    }

    boolean isUnderWay() {
        return cut != null;
    }

    void noteWritten() {
        written = true;
        settled = false;
    }

    boolean isSettled() {
        return settled;
    }

    /** For a round that begins anyway. */
    void abandon() {
        cut = null;
        settled = false;
    }

    /** Ends the check if it has its answer, and is false until then. */
    boolean foundRows(TableMeta table, long now) {
        CompletableFuture<Cut> asked = cut;
        if (asked == null || !asked.isDone()) {
            return false;
        }
        cut = null;
        try {
            Cut answer = Threads.join(asked);
            failure = null;
            boolean due = hasRowsToTier(answer, now);
            settled = !due && !written && backlog.since(answer, now) == Long.MAX_VALUE;
            return due;
        } catch (FirthException e) {
            if (e.code() != failure && e.code() != ErrorCode.TABLE_NOT_FOUND) {
                log.warn(
                        "Cannot tell whether {}.{} is due for tiering: {}",
                        table.getDatabase(),
                        table.getName(),
                        e.getMessage());
            }
            failure = e.code();
            return false;
        }
    }

    private boolean hasRowsToTier(Cut answer, long now) {
        if (backlog.since(answer, now) <= dueUpTo) {
            return true;
        }
        SeamReport seam = answer.view().getSeam();
        return answer.buckets().stream().anyMatch(entry -> {
            long tiered = seam.getEndsOrDefault(entry.id(), 0);
            long sought = entry.offsets().getSought();
            // An overwrite without new rows has no timestamp in the log, and is tiered at once.
            boolean overwritten = entry.offsets().getVisibleStart() == entry.end()
                    && entry.end() > seam.getVisibleStartsOrDefault(entry.id(), 0);
            // Retention that has overtaken a lake which is enabled late leaves no timestamp either.
            return overwritten || (entry.end() > tiered && (sought > tiered || (sought < 0 && entry.start() > tiered)));
        });
    }
}
