package io.firth.client.subscribe;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.primitives.Ints;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.read.LoggedBatch;
import io.firth.client.read.RangeReader;
import io.firth.client.read.ReadCounters;
import io.firth.client.rpc.Cluster;
import io.firth.filter.Filters;
import io.firth.proto.BucketRange;
import io.firth.proto.RecordRange;
import io.firth.proto.SubscriptionMeta;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Turns offsets into records. It keeps each bucket's last batch, since a batch is often handed out in many parts. Thread-safe. */
public final class RecordFetcher {
    private static final long MAX_READ_BYTES = 8 << 20;
    private static final long CACHE_BYTES = 16 << 20;
    private static final int EMPTY_BATCH_BYTES = 1 << 10;

    /**
     * What became of some offsets.
     *
     * @param skipped before-images that the feed does not show by themselves
     * @param unread what did not fit in memory, or could not be read
     */
    public record Fetched(List<FetchedRecord> records, List<BucketRange> skipped, List<BucketRange> unread) {}

    private final Cluster cluster;
    /** By bucket id and schema id. */
    private final Cache<List<Long>, LoggedBatch> lastBatches = CacheBuilder.newBuilder()
            .concurrencyLevel(1)
            .maximumWeight(CACHE_BYTES)
            .weigher((List<Long> bucket, LoggedBatch batch) -> Ints.saturatedCast(EMPTY_BATCH_BYTES + bytes(batch)))
            .build();

    public RecordFetcher(Cluster cluster) {
        this.cluster = cluster;
    }

    private static long bytes(LoggedBatch batch) {
        return batch.rows().bytesOf(0, batch.rows().rows());
    }

    private static long end(LoggedBatch batch) {
        return batch.baseOffset() + batch.rows().rows();
    }

    /** Reads something or throws, so that a bucket which cannot be read does not hold up the others. */
    public Fetched read(TableSpec table, SubscriptionMeta.Feed feed, List<RecordRange> ranges) {
        Reading reading = new Reading(table, feed);
        ranges.forEach(reading::read);
        if (reading.failure != null && reading.records.isEmpty() && reading.skipped.size() == 0) {
            throw reading.failure;
        }
        return new Fetched(reading.records, reading.skipped.drain(), reading.unread.drain());
    }

    private final class Reading {
        final List<FetchedRecord> records = new ArrayList<>();
        final OffsetRuns skipped = new OffsetRuns();
        final OffsetRuns unread = new OffsetRuns();

        @Nullable
        FirthException failure;

        private final Set<Integer> failedGroups = new HashSet<>();
        private final TableSpec table;
        private final SubscriptionMeta.Feed feed;
        private @Nullable LoggedBatch previous;
        private long heldBytes;

        Reading(TableSpec table, SubscriptionMeta.Feed feed) {
            this.table = table;
            this.feed = feed;
        }

        void read(RecordRange wanted) {
            BucketRange range = wanted.getRange();
            RangeReader reader = null;
            long from = range.getFrom();
            try {
                while (from < range.getTo() && heldBytes < MAX_READ_BYTES && !failedGroups.contains(range.getGroup())) {
                    LoggedBatch batch = reader == null ? cached(range.getBucket(), from) : null;
                    if (batch == null) {
                        reader = reader != null
                                ? reader
                                : open(range.toBuilder().setFrom(from).build());
                        batch = reader.nextWhole();
                    }
                    if (batch == null) {
                        skipped.add(range.getBucket(), from, range.getTo());
                        return;
                    }
                    lastBatches.put(List.of(range.getBucket(), (long) table.schemaId()), batch);
                    from = take(batch, from, wanted);
                }
            } catch (FirthException e) {
                failure = e;
                // Each of its ranges would take as long to fail.
                if (e.code() == ErrorCode.UNAVAILABLE) {
                    failedGroups.add(range.getGroup());
                }
            }
            if (from < range.getTo()) {
                unread.add(range.getBucket(), from, range.getTo());
            }
        }

        private RangeReader open(BucketRange range) {
            return new RangeReader(cluster, table, range, table.allColumns(), Filters.ALL, new ReadCounters());
        }

        private @Nullable LoggedBatch cached(long bucket, long offset) {
            LoggedBatch batch = lastBatches.getIfPresent(List.of(bucket, (long) table.schemaId()));
            boolean fits = batch != null && batch.baseOffset() <= offset && offset < end(batch);
            return fits ? batch : null;
        }

        /** Returns the offset after the last one taken. */
        @SuppressWarnings("ReferenceEquality") // The same batch is only held once.
        private long take(LoggedBatch batch, long from, RecordRange wanted) {
            long bucket = wanted.getRange().getBucket();
            heldBytes += batch == previous ? 0 : bytes(batch);
            previous = batch;
            long to = Math.min(end(batch), wanted.getRange().getTo());
            for (long offset = from; offset < to; offset++) {
                int position = (int) (offset - batch.baseOffset());
                if (position < 0
                        || (feed != SubscriptionMeta.Feed.CHANGELOG
                                && batch.rows().change(position) == ChangeType.UPDATE_BEFORE)) {
                    skipped.add(bucket, offset);
                } else {
                    records.add(new FetchedRecord(table, feed, bucket, batch, position, wanted.getAttempt()));
                }
            }
            return to;
        }
    }
}
