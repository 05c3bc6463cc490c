package io.firth.lake.read;

import com.google.common.primitives.Ints;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import io.firth.batch.Payload;
import io.firth.batch.RowBatch;
import io.firth.client.rpc.Cluster;
import io.firth.lake.format.Batches;
import io.firth.proto.BucketRange;
import io.firth.proto.Filter;
import io.firth.proto.KeyRange;
import io.firth.proto.KeyScanReply;
import io.firth.proto.KeyScanRequest;
import io.firth.proto.StorageServiceGrpc;
import io.firth.row.ByteSink;
import io.firth.spec.TableSpec;
import io.firth.wire.Threads;
import java.io.IOException;
import java.util.Comparator;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Reads a keyed bucket as of a past offset, from pages of its live rows. Each page is as of some later offset, and the
 * overlay undoes what happened in between, so the server holds nothing for the reader.
 */
public final class KeyRangeReader implements Batches {
    private final ReadContext context;
    private final KeyRange range;
    private final int[] columns;
    private final int[] withKey;
    private final Filter filter;
    private final Overlay overlay;
    private final NavigableSet<ByteString> prefixes = new TreeSet<>(ByteString.unsignedLexicographicalComparator());
    private @Nullable CompletableFuture<KeyScanReply> page;
    private ByteString pageStart;
    private long overlayEnd;
    private @Nullable Batches undone;

    /** Rows that do not match the filter may be left out. */
    public KeyRangeReader(ReadContext context, KeyRange range, int[] columns, Filter filter) {
        this.context = context;
        this.range = range;
        this.columns = columns;
        this.filter = filter;
        withKey = TableSpec.union(columns, context.table().storedKey());
        overlay = new Overlay(context, Overlay.Direction.BACKWARD);
        prefixes.addAll(range.getPrefixesList());
        pageStart = range.getFromKey();
        overlayEnd = range.getOffset();
        page = request(pageStart);
    }

    private CompletableFuture<KeyScanReply> request(ByteString from) {
        return send(
                context.cluster(),
                context.table(),
                range,
                KeyScanRequest.newBuilder()
                        .setFromKey(from)
                        .addAllColumns(Ints.asList(withKey))
                        .setFilter(filter));
    }

    /** Asks for a page of a range. */
    public static CompletableFuture<KeyScanReply> send(
            Cluster cluster, TableSpec table, KeyRange range, KeyScanRequest.Builder page) {
        return cluster.sendToBucket(
                table,
                range.getBucket(),
                range.getGroup(),
                StorageServiceGrpc.getScanKeysMethod(),
                route -> page.clone()
                        .setRoute(route)
                        .setBucket(range.getBucket())
                        .setMinOffset(range.getOffset())
                        .setToKey(range.getToKey())
                        .addAllPrefixes(range.getPrefixesList())
                        .build());
    }

    @Override
    public @Nullable RowBatch next() throws IOException {
        if (page == null) {
            undone = undone == null
                    ? overlay.rows(
                            log(range.getOffset(), overlay.isEmpty() ? range.getOffset() : overlayEnd), columns, filter)
                    : undone;
            return undone.next();
        }
        KeyScanReply reply = Threads.join(page);
        page = reply.hasNextKey() ? request(reply.getNextKey()) : null;
        if (reply.getOffset() > overlayEnd) {
            // Keys before this page were right when they were read, and have been returned.
            overlay.add(log(overlayEnd, reply.getOffset()), this::isAhead);
            overlayEnd = reply.getOffset();
        }
        pageStart = reply.getNextKey();
        if (reply.getPayload().isEmpty()) {
            return next();
        }
        RowBatch rows = overlay.mask(
                Payload.of(reply.getPayload()).decode(context.table().schema(), withKey), withKey, columns.length);
        context.counters().bytesFetched += reply.getPayload().size();
        context.counters().keyValueRows += rows.rows();
        return rows;
    }

    private boolean isAhead(ByteSink bytes) {
        ByteString key = UnsafeByteOperations.unsafeWrap(bytes.array(), 0, bytes.size());
        Comparator<ByteString> order = ByteString.unsignedLexicographicalComparator();
        ByteString prefix = prefixes.isEmpty() ? ByteString.EMPTY : prefixes.floor(key);
        return order.compare(key, pageStart) >= 0
                && (range.getToKey().isEmpty() || order.compare(key, range.getToKey()) < 0)
                && prefix != null
                && key.startsWith(prefix);
    }

    private BucketRange log(long from, long to) {
        return BucketRange.newBuilder()
                .setBucket(range.getBucket())
                .setGroup(range.getGroup())
                .setFrom(from)
                .setTo(to)
                .build();
    }

    @Override
    public void close() throws IOException {
        overlay.close();
    }
}
