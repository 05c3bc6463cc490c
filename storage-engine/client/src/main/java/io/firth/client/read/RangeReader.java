package io.firth.client.read;

import com.google.common.primitives.Ints;
import io.firth.client.rpc.Cluster;
import io.firth.proto.BucketRange;
import io.firth.proto.FetchReply;
import io.firth.proto.FetchRequest;
import io.firth.proto.FetchedRange;
import io.firth.proto.Filter;
import io.firth.proto.LogBatch;
import io.firth.proto.LogRange;
import io.firth.proto.StorageServiceGrpc;
import io.firth.spec.TableSpec;
import io.firth.wire.Threads;
import java.util.Collections;
import java.util.Iterator;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Reads a frozen range of one bucket's log, with the next fetch under way while the last is used. Not thread-safe. */
public final class RangeReader {
    private static final int FETCH_BYTES = 1 << 20;

    private final Cluster cluster;
    private final TableSpec table;
    private final BucketRange range;
    private final int[] columns;
    private final FetchRequest request;
    private final ReadCounters counters;
    private Iterator<LogBatch> fetched = Collections.emptyIterator();
    private @Nullable CompletableFuture<FetchReply> pending;

    /** The filter only lets the server skip whole batches. */
    public RangeReader(
            Cluster cluster, TableSpec table, BucketRange range, int[] columns, Filter filter, ReadCounters counters) {
        this(
                cluster,
                table,
                range,
                FetchRequest.newBuilder().addAllColumns(Ints.asList(columns)).setFilter(filter),
                counters);
    }

    /** With any of the request's options. */
    public RangeReader(
            Cluster cluster, TableSpec table, BucketRange range, FetchRequest.Builder wanted, ReadCounters counters) {
        this.cluster = cluster;
        this.table = table;
        this.range = range;
        columns = Ints.toArray(wanted.getColumnsList());
        request = wanted.setMaxBytes(FETCH_BYTES).build();
        this.counters = counters;
        pending = fetch(range.getFrom());
    }

    private @Nullable CompletableFuture<FetchReply> fetch(long from) {
        if (from >= range.getTo()) {
            return null;
        }
        return cluster.sendToBucket(
                table,
                range.getBucket(),
                range.getGroup(),
                StorageServiceGrpc.getFetchMethod(),
                route -> request.toBuilder()
                        .setRoute(route)
                        .addRanges(LogRange.newBuilder()
                                .setBucket(range.getBucket())
                                .setFrom(from)
                                .setTo(range.getTo()))
                        .build());
    }

    /** Null at the end. */
    public @Nullable LoggedBatch next() {
        return next(range.getFrom(), range.getTo());
    }

    /** Like {@link #next}, but with the records of the first and the last batch that are outside the range. */
    public @Nullable LoggedBatch nextWhole() {
        return next(0, Long.MAX_VALUE);
    }

    private @Nullable LoggedBatch next(long from, long to) {
        while (!fetched.hasNext()) {
            if (pending == null) {
                return null;
            }
            FetchedRange reply = Threads.join(pending).getRanges(0);
            pending = fetch(reply.getNext());
            counters.batchesSkipped += reply.getSkippedBatches();
            fetched = reply.getBatchesList().iterator();
        }
        LogBatch batch = fetched.next();
        counters.bytesFetched += batch.getPayload().size();
        return LoggedBatch.decode(batch, table.schema(), columns, from, to);
    }
}
