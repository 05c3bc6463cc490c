package io.firth.client.kafka;

import static java.util.Comparator.comparing;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.primitives.Ints;
import io.firth.batch.ColumnCursor;
import io.firth.batch.Payload;
import io.firth.batch.RowBatch;
import io.firth.client.read.Cut;
import io.firth.client.rpc.Cluster;
import io.firth.proto.KeyScanReply;
import io.firth.proto.KeyScanRequest;
import io.firth.proto.StorageServiceGrpc;
import io.firth.row.JavaValues;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import io.firth.spec.TopicLog;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.wire.Threads;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** Reads the stored consumer groups, and works out their lag. */
public record ConsumerGroups(Cluster cluster) {
    /** {@code lag} counts the offsets from the committed one, or from the log's start, to its end. */
    public record Progress(StoredOffset committed, TablePath table, long end, long lag) {}

    public record Group(StoredGroup stored, List<Progress> partitions) {
        /** In Kafka's words. A rebalance that is under way does not show. */
        public String state() {
            return stored.members().isEmpty() ? "Empty" : "Stable";
        }

        public List<String> topics() {
            return partitions.stream()
                    .map(one -> one.committed().topic())
                    .distinct()
                    .toList();
        }

        public long lag() {
            return partitions.stream().mapToLong(Progress::lag).sum();
        }
    }

    private record Ends(TableSpec table, List<TopicLogs.Span> spans) {}

    /** By name. */
    public List<Group> list() {
        Map<String, Optional<Ends>> topics = new HashMap<>();
        ListMultimap<String, Progress> progress = ArrayListMultimap.create();
        scan(cluster, StoredOffset.TABLE, row -> {
            StoredOffset offset = StoredOffset.of(row);
            topics.computeIfAbsent(offset.topic(), this::ends)
                    .filter(ends -> offset.isOf(ends.table())
                            && offset.partition() < ends.spans().size())
                    .ifPresent(ends -> {
                        TopicLogs.Span span = ends.spans().get(offset.partition());
                        progress.put(
                                offset.group(),
                                new Progress(
                                        offset,
                                        ends.table().path(),
                                        span.end(),
                                        Math.max(0, span.end() - Math.max(span.start(), offset.offset()))));
                    });
        });
        List<Group> groups = new ArrayList<>();
        scan(cluster, StoredGroup.TABLE, row -> {
            StoredGroup group = StoredGroup.of(row);
            groups.add(new Group(group, progress.get(group.id())));
        });
        groups.sort(comparing(group -> group.stored().id()));
        return groups;
    }

    private Optional<Ends> ends(String topic) {
        return TopicLogs.find(cluster, topic)
                .map(table -> new Ends(table, TopicLogs.spans(Cut.take(cluster, table.id()))));
    }

    /** Gives the latest rows of an unpartitioned keyed table, if it is there. They are not of one moment. */
    public static void scan(Cluster cluster, TablePath path, Consumer<Row> rows) {
        cluster.findTable(path)
                .ifPresent(table -> Bucket.of(new TopicLog(cluster.describe(table.id())).open())
                        .forEach(bucket -> scan(cluster, table, bucket, rows)));
    }

    private static void scan(Cluster cluster, TableSpec table, Bucket bucket, Consumer<Row> rows) {
        KeyScanRequest.Builder request = KeyScanRequest.newBuilder()
                .setBucket(bucket.id())
                .setLatest(true)
                .addAllColumns(Ints.asList(table.allColumns()));
        for (boolean more = true; more; ) {
            KeyScanReply page = Threads.join(cluster.sendToBucket(
                    table,
                    bucket.id(),
                    bucket.group(),
                    StorageServiceGrpc.getScanKeysMethod(),
                    route -> request.setRoute(route).build()));
            if (!page.getPayload().isEmpty()) {
                RowBatch batch = Payload.of(page.getPayload()).decode(table.schema(), table.allColumns());
                ColumnCursor cursor = batch.cursor();
                for (int row = 0; row < batch.rows(); row++) {
                    rows.accept(JavaValues.toRow(table.schema().columns(), cursor.at(row)));
                }
            }
            more = page.hasNextKey();
            request.setFromKey(page.getNextKey());
        }
    }
}
