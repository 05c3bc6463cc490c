package io.firth.client.read;

import com.google.common.collect.Iterables;
import com.google.common.collect.Multimaps;
import com.google.common.primitives.Ints;
import com.google.protobuf.ByteString;
import io.firth.batch.ColumnCursor;
import io.firth.batch.Payload;
import io.firth.batch.RowBatch;
import io.firth.client.rpc.Cluster;
import io.firth.proto.KeyScanReply;
import io.firth.proto.KeyScanRequest;
import io.firth.proto.StorageServiceGrpc;
import io.firth.row.RowView;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import io.firth.wire.Threads;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;

/** Fetches the current rows whose keys start with some prefixes, from all buckets at once. */
public final class PrefixFetcher {
    private static final int MAX_REQUEST_PREFIXES = 1024;

    private PrefixFetcher() {}

    /** Shows each row, with all of the table's columns, together with its bucket. A prefix's rows come in key order. */
    public static void fetch(
            Cluster cluster,
            TableSpec table,
            Collection<KeyLocator.Location> prefixes,
            BiConsumer<Bucket, RowView> visitor) {
        record Page(Bucket bucket, KeyScanRequest request, CompletableFuture<KeyScanReply> reply) {}
        BiFunction<Bucket, KeyScanRequest, Page> send = (bucket, request) -> new Page(
                bucket, request, cluster.send(bucket.group(), StorageServiceGrpc.getScanKeysMethod(), request));
        for (List<KeyLocator.Location> chunk :
                Iterables.partition(new LinkedHashSet<>(prefixes), MAX_REQUEST_PREFIXES)) {
            Deque<Page> pages = new ArrayDeque<>();
            Multimaps.index(chunk, KeyLocator.Location::bucket)
                    .asMap()
                    .forEach((bucket, keys) -> pages.add(send.apply(
                            bucket,
                            KeyScanRequest.newBuilder()
                                    .setRoute(cluster.route(table, bucket.group()))
                                    .setBucket(bucket.id())
                                    .setLatest(true)
                                    .addAllColumns(Ints.asList(table.allColumns()))
                                    .addAllPrefixes(keys.stream()
                                            .map(KeyLocator.Location::key)
                                            .sorted(ByteString.unsignedLexicographicalComparator())
                                            .toList())
                                    .build())));
            for (Page page = pages.poll(); page != null; page = pages.poll()) {
                KeyScanReply reply = Threads.join(page.reply());
                if (reply.hasNextKey()) {
                    pages.add(send.apply(
                            page.bucket(),
                            page.request().toBuilder()
                                    .setFromKey(reply.getNextKey())
                                    .build()));
                }
                RowBatch rows = reply.getPayload().isEmpty()
                        ? new RowBatch(0, List.of())
                        : Payload.of(reply.getPayload()).decode(table.schema(), table.allColumns());
                ColumnCursor cursor = rows.cursor();
                for (int row = 0; row < rows.rows(); row++) {
                    visitor.accept(page.bucket(), cursor.at(row));
                }
            }
        }
    }
}
