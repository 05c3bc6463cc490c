package io.firth.gateway.read;

import io.firth.client.Delivery;
import io.firth.client.read.Cut;
import io.firth.client.rpc.Cluster;
import io.firth.client.subscribe.RecordFetcher;
import io.firth.proto.RecordRange;
import io.firth.proto.SubscriptionMeta;
import io.firth.spec.TableSpec;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;

/** Reads a table's log backwards, across its buckets, by the time of each write. */
public record NewestRecords(Cluster cluster, RecordFetcher fetcher, TableSpec table) {
    /** The newest first. Buckets with records of the same time take turns. */
    public void fill(Page page, int limit) {
        Queue<Backwards> buckets = new PriorityQueue<>(
                Comparator.comparingLong(Backwards::time).reversed().thenComparingInt(bucket -> bucket.given));
        Cut cut = Cut.take(cluster, table.id());
        cut.buckets().forEach(entry -> buckets.add(new Backwards(entry)));
        for (int count = 0; count < limit && !buckets.isEmpty(); ) {
            Backwards newest = buckets.remove();
            if (!newest.read.isEmpty()) {
                if (!page.add(newest.take())) {
                    return;
                }
                count++;
                buckets.add(newest);
            } else if (newest.readMore()) {
                buckets.add(newest);
            }
        }
    }

    private final class Backwards {
        private static final int LONGEST_STEP = 64;
        final Deque<Delivery> read = new ArrayDeque<>();
        int given;
        private final Cut.Entry entry;
        private long end;
        private long step = 1;
        /** No record before those that it has read is newer. */
        private long latest;

        Backwards(Cut.Entry entry) {
            this.entry = entry;
            end = entry.end();
            latest = entry.offsets().getWrittenAt();
        }

        long time() {
            return read.isEmpty() ? latest : read.getLast().commitTime().toEpochMilli();
        }

        Delivery take() {
            latest = time();
            given++;
            return read.removeLast();
        }
        /**
         * The steps grow, since a record may have megabytes, and a gap millions of offsets. Returns false at the log's
         * start.
         */
        boolean readMore() {
            long from = end - Math.min(step, entry.recordsFrom(entry.visibleStart()) - (entry.end() - end));
            if (from >= end) {
                return false;
            }
            RecordFetcher.Fetched fetched = fetcher.read(
                    table,
                    SubscriptionMeta.Feed.TABLE,
                    List.of(RecordRange.newBuilder()
                            .setRange(entry.bucket().range(from, end))
                            .build()));
            if (!fetched.unread().isEmpty() || fetched.records().size() > LONGEST_STEP) {
                step = Math.max(1, (end - from) / 4);
                return true;
            }
            read.addAll(Delivery.of(fetched.records()));
            end = from;
            step = read.isEmpty() ? 2 * step : Math.min(2 * step, LONGEST_STEP);
            return true;
        }
    }
}
