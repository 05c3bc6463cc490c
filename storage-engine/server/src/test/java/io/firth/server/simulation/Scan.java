package io.firth.server.simulation;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.collect.Lists;
import com.google.common.primitives.Ints;
import io.firth.proto.BucketOffsets;
import io.firth.proto.FetchRequest;
import io.firth.proto.KeyScanRequest;
import io.firth.proto.LogRange;
import io.firth.server.simulation.Table.Change;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;

/**
 * Reads a table at a cut as the product's readers do, and compares each bucket with the model. The rows come from a lake snapshot and
 * the log after it, from the log alone, or from the stored rows with the later changes undone.
 *
 * @param base has nothing if the table has no lake
 */
record Scan(Client client, Cut cut, Lake.Snapshot base) {
    /** By bucket id: from where it needs the log. */
    SortedMap<Long, Long> pins() {
        SortedMap<Long, Long> pins = new TreeMap<>();
        client.model().buckets(cut).forEach(bucket -> pins.put(bucket.id(), logFrom(bucket)));
        return pins;
    }

    private long logFrom(ModelBucket bucket) {
        BucketOffsets offsets = cut.of(bucket);
        if (cut.table().spec().hasLake()) {
            return Math.max(base.of(bucket).end(), offsets.getVisibleStart());
        }
        return cut.table().spec().keyed() ? offsets.getEnd() : firstRow(bucket);
    }

    /** Without a lake, a log table's rows go with its log. */
    private long firstRow(ModelBucket bucket) {
        BucketOffsets offsets = cut.of(bucket);
        long floor = Math.max(offsets.getStart(), cut.view().getFloorsOrDefault(bucket.id(), 0));
        return cut.table().spec().hasLake() || cut.table().spec().keyed()
                ? offsets.getVisibleStart()
                : Math.min(offsets.getEnd(), Math.max(floor, offsets.getVisibleStart()));
    }

    /** By bucket id. */
    CompletableFuture<Map<Long, Lake.Part>> read() {
        Map<Long, Lake.Part> parts = new TreeMap<>();
        return Client.forAll(
                        client.model().buckets(cut),
                        bucket -> read(bucket).thenAccept(rows -> {
                            BucketOffsets offsets = cut.of(bucket);
                            SortedMap<Long, Long> expected = bucket.rows(firstRow(bucket), offsets.getEnd());
                            (cut.table().spec().hasLake() ? Rule.SEAM_IS_EXACT : Rule.QUERY_SEES_ONE_MOMENT)
                                    .check(
                                            rows.equals(expected),
                                            "a scan of %s gave %s, not %s",
                                            bucket,
                                            rows,
                                            expected);
                            parts.put(bucket.id(), new Lake.Part(offsets.getVisibleStart(), offsets.getEnd(), rows));
                        }))
                .thenApply(done -> parts);
    }

    private CompletableFuture<SortedMap<Long, Long>> read(ModelBucket bucket) {
        BucketOffsets offsets = cut.of(bucket);
        if (cut.table().spec().keyed() && !cut.table().spec().hasLake()) {
            return readBackward(bucket, offsets.getEnd());
        }
        Lake.Part lake = base.of(bucket);
        Rule.SEAM_IS_EXACT.check(lake.end() <= offsets.getEnd(), "a cut of %s ends before its seam", bucket);
        SortedMap<Long, Long> rows =
                lake.visibleStart() < offsets.getVisibleStart() ? new TreeMap<>() : new TreeMap<>(lake.rows());
        return fetch(bucket, logFrom(bucket), offsets.getEnd()).thenApply(changes -> {
            ModelBucket.replay(changes, rows);
            return rows;
        });
    }

    private CompletableFuture<SortedMap<Long, Long>> readBackward(ModelBucket bucket, long end) {
        KeyScanRequest request = pageRequest(bucket, end);
        return client.askGroup(
                        bucket.group(),
                        request,
                        group -> completedFuture(group.scan(cut.table().spec(), request)))
                .thenCompose(page -> fetch(bucket, end, page.getOffset()).thenApply(later -> {
                    SortedMap<Long, Long> rows = new TreeMap<>();
                    ModelBucket.replay(cut.table().decode(page.getPayload()), rows);
                    Lists.reverse(later)
                            .forEach(change ->
                                    rows.compute(change.key(), (key, now) -> change.removes() ? change.write() : null));
                    return rows;
                }));
    }

    /** One page has all of a simulated bucket's keys. */
    static KeyScanRequest pageRequest(ModelBucket bucket, long minOffset) {
        Table table = bucket.place.table();
        return KeyScanRequest.newBuilder()
                .setRoute(table.route(bucket.group()))
                .setBucket(bucket.id())
                .setMinOffset(minOffset)
                .addAllColumns(Ints.asList(table.spec().allColumns()))
                .build();
    }

    private CompletableFuture<List<Change>> fetch(ModelBucket bucket, long from, long to) {
        if (from == to) {
            return completedFuture(List.of());
        }
        FetchRequest request =
                Model.request(bucket, LogRange.newBuilder().setFrom(from).setTo(to));
        return client.askGroup(
                        bucket.group(),
                        request,
                        group -> group.whenFetchable(request)
                                .thenApply(ready -> group.fetch(cut.table().spec(), request)))
                .thenApply(cut.table()::decode);
    }
}
