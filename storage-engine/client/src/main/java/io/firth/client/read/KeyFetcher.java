package io.firth.client.read;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.protobuf.ByteString;
import io.firth.client.rpc.Cluster;
import io.firth.proto.BucketKeys;
import io.firth.proto.LookupReply;
import io.firth.proto.LookupRequest;
import io.firth.proto.Route;
import io.firth.proto.StorageServiceGrpc;
import io.firth.spec.TableSpec;
import io.firth.wire.Threads;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Fetches the current rows of many keys, from all groups at once. */
public final class KeyFetcher {
    private static final int MAX_REQUEST_KEYS = 16_384;
    private static final int MAX_REQUEST_BYTES = 2 << 20;

    private KeyFetcher() {}

    /** Returns a packed row for each key, in order, and no bytes for an absent key or a null location. */
    public static List<ByteString> fetch(Cluster cluster, TableSpec table, List<KeyLocator.@Nullable Location> keys) {
        record Wanted(int position, KeyLocator.Location location) {}
        Map<Integer, Deque<Wanted>> byGroup = new HashMap<>();
        IntStream.range(0, keys.size())
                .filter(i -> keys.get(i) != null)
                .mapToObj(i -> new Wanted(i, requireNonNull(keys.get(i))))
                .sorted(comparingLong(wanted -> wanted.location().bucket().id()))
                .forEach(wanted -> byGroup.computeIfAbsent(
                                wanted.location().bucket().group(), group -> new ArrayDeque<>())
                        .add(wanted));
        List<ByteString> rows = new ArrayList<>(Collections.nCopies(keys.size(), ByteString.EMPTY));
        while (!byGroup.isEmpty()) {
            Map<Deque<Wanted>, CompletableFuture<LookupReply>> replies = new HashMap<>();
            byGroup.forEach((group, queue) -> replies.put(
                    queue,
                    cluster.send(
                            group,
                            StorageServiceGrpc.getLookupMethod(),
                            request(cluster.route(table, group), Iterables.transform(queue, Wanted::location)))));
            replies.forEach((queue, reply) -> Threads.join(reply)
                    .getRowsList()
                    .forEach(row -> rows.set(queue.remove().position(), row)));
            byGroup.values().removeIf(Deque::isEmpty);
        }
        return rows;
    }

    private static LookupRequest request(Route route, Iterable<KeyLocator.Location> keys) {
        LookupRequest.Builder request = LookupRequest.newBuilder().setRoute(route);
        BucketKeys.Builder bucket = null;
        long bytes = 0;
        for (KeyLocator.Location key : Iterables.limit(keys, MAX_REQUEST_KEYS)) {
            if (bucket == null || bucket.getBucket() != key.bucket().id()) {
                bucket = request.addBucketsBuilder().setBucket(key.bucket().id());
            }
            bucket.addKeys(key.key());
            bytes += key.key().size();
            if (bytes >= MAX_REQUEST_BYTES) {
                break;
            }
        }
        return request.build();
    }
}
