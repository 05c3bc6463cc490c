package io.firth.spark.operations;

import io.firth.client.kafka.ConsumerGroups;
import io.firth.client.kafka.TopicLogs;
import io.firth.client.rpc.Cluster;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.sys.ListedTable;
import io.firth.spark.table.SparkFeature;
import io.firth.spec.Schemaless;
import io.firth.spec.Topics;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import java.util.ArrayList;
import java.util.List;

/** {@code sys.topics} and {@code sys.consumer_groups}. */
public final class KafkaTables implements SparkFeature {
    private static final List<Field> TOPICS = List.of(
            Field.required("topic", DataType.STRING),
            Field.required("table", DataType.STRING),
            Field.required("format", DataType.STRING));
    private static final List<Field> GROUPS = List.of(
            Field.required("group", DataType.STRING),
            Field.required("state", DataType.STRING),
            Field.required("members", DataType.INT),
            Field.of("topic", DataType.STRING),
            Field.of("partition", DataType.INT),
            Field.of("offset", DataType.BIGINT),
            Field.of("end_offset", DataType.BIGINT),
            Field.of("lag", DataType.BIGINT),
            Field.of("committed_at", DataType.TIMESTAMP));

    @Override
    public List<ListedTable> systemTables(Endpoint endpoint) {
        return List.of(
                ListedTable.system("topics", TOPICS, () -> topics(endpoint.cluster())),
                ListedTable.system("consumer_groups", GROUPS, () -> groups(endpoint.cluster())));
    }

    private static List<Row> topics(Cluster cluster) {
        return TopicLogs.byName(cluster.tables("").getTablesList()).entrySet().stream()
                .map(topic -> Row.of(
                        topic.getKey(),
                        topic.getValue().path().toString(),
                        Topics.hasRecords(topic.getValue()) || Schemaless.is(topic.getValue()) ? "bytes" : "json"))
                .toList();
    }

    private static List<Row> groups(Cluster cluster) {
        List<Row> rows = new ArrayList<>();
        for (ConsumerGroups.Group group : new ConsumerGroups(cluster).list()) {
            String id = group.stored().id();
            int members = group.stored().members().size();
            group.partitions()
                    .forEach(one -> rows.add(Row.of(
                            id,
                            group.state(),
                            members,
                            one.committed().topic(),
                            one.committed().partition(),
                            one.committed().offset(),
                            one.end(),
                            one.lag(),
                            one.committed().committedAt())));
            if (group.partitions().isEmpty()) {
                rows.add(Row.of(id, group.state(), members, null, null, null, null, null, null));
            }
        }
        return rows;
    }
}
