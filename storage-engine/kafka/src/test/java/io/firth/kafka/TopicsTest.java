package io.firth.kafka;

import static io.firth.kafka.TestKafka.PATIENCE;
import static io.firth.kafka.TestKafka.assertFails;
import static io.firth.kafka.TestKafka.send;
import static io.firth.kafka.TestKafka.text;
import static io.firth.kafka.TestKafka.values;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.firth.client.kafka.TopicLogs;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.table.TablePath;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.CreateTopicsOptions;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.TopicCollection;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.errors.InvalidPartitionsException;
import org.apache.kafka.common.errors.InvalidReplicationFactorException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.errors.UnsupportedVersionException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Kafka's admin calls, and what they do to tables. */
class TopicsTest {
    @RegisterExtension
    static final TestKafka kafka = TestKafka.shared();

    private final Admin admin = kafka.admin();

    private void create(NewTopic topic) {
        Threads.join(admin.createTopics(List.of(topic)).all());
    }

    private TableSpec tableOf(String topic) {
        return TopicLogs.find(kafka.firth().cluster(), topic).orElseThrow();
    }

    private Map<String, String> settingsOf(String topic) {
        ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
        return Threads.join(admin.describeConfigs(List.of(resource)).all()).get(resource).entries().stream()
                .filter(setting -> !setting.isDefault())
                .collect(toMap(ConfigEntry::name, ConfigEntry::value));
    }

    private void alter(String topic, AlterConfigOp.OpType operation, String name, String value) {
        Threads.join(admin.incrementalAlterConfigs(Map.of(
                        new ConfigResource(ConfigResource.Type.TOPIC, topic),
                        List.of(new AlterConfigOp(new ConfigEntry(name, value), operation))))
                .all());
    }

    @Test
    void everyValidNameIsATopicOfItsOwn() {
        kafka.firth().admin().createDatabase("shop");
        List<String> names = List.of(
                "orders",
                "Orders",
                "ORDERS",
                "shop.orders",
                "shop_orders",
                "Shop.orders",
                "no.such",
                "default.orders",
                "_kafka.groups",
                "a.b.c",
                "...",
                "-",
                "x".repeat(249),
                "x".repeat(248));
        Producer<byte[], byte[]> producer = kafka.producer();
        names.forEach(name -> {
            create(new NewTopic(name, 1, (short) 1));
            send(producer, name, null, name);
        });
        assertThat(names)
                .allSatisfy(name -> assertThat(kafka.rows(tableOf(name).path().toString()))
                        .map(row -> text(row.get(1)))
                        .containsExactly(name));
        assertThat(Threads.join(admin.listTopics().names())).containsAll(names);
        assertThat(Stream.of("orders", "shop.orders"))
                .map(name -> tableOf(name).path().toString())
                .containsExactly("default.orders", "shop.orders");
        assertFails(TopicExistsException.class, "Orders", () -> create(new NewTopic("Orders", 1, (short) 1)));
        assertFails(InvalidTopicException.class, "249", () -> create(new NewTopic("a b", 1, (short) 1)));
    }

    @Test
    void aTopicIsMadeOnFirstUseAndIsNewAfterItsDeletion() {
        String topic = TestKafka.name();
        send(kafka.producer(), topic, null, "old");
        Uuid id = Threads.join(admin.describeTopics(List.of(topic)).allTopicNames())
                .get(topic)
                .topicId();
        assertThat(Threads.join(admin.describeTopics(TopicCollection.ofTopicIds(List.of(id)))
                                .allTopicIds())
                        .get(id)
                        .name())
                .isEqualTo(topic);
        Threads.join(
                admin.alterConsumerGroupOffsets(topic, Map.of(new TopicPartition(topic, 0), new OffsetAndMetadata(1)))
                        .all());
        Threads.join(admin.deleteTopics(TopicCollection.ofTopicIds(List.of(id))).all());
        assertFails(
                UnknownTopicOrPartitionException.class,
                "",
                () -> Threads.join(admin.describeTopics(List.of(topic)).allTopicNames()));
        send(kafka.producer(), topic, null, "new");
        assertThat(values(kafka.drain(topic))).containsExactly("new");
        assertThat(Threads.join(admin.listConsumerGroupOffsets(topic).partitionsToOffsetAndMetadata()))
                .isEmpty();
    }

    @Test
    void settingsAreTheTablesOptions() {
        String topic = kafka.topic(1, "table.datalake.enabled=false", "segment.bytes=1048576");
        assertThat(tableOf(topic).get(TableOptions.LOG_TTL)).isZero();
        alter(topic, AlterConfigOp.OpType.SET, "retention.ms", "60000");
        assertThat(tableOf(topic).logRetention()).contains(Duration.ofMinutes(1));
        alter(topic, AlterConfigOp.OpType.SET, "cleanup.policy", "compact");
        assertThat(tableOf(topic).logRetention()).isEmpty();
        alter(topic, AlterConfigOp.OpType.APPEND, "cleanup.policy", "delete");
        assertThat(tableOf(topic).logRetention()).contains(Duration.ofMinutes(1));
        assertThat(settingsOf(topic))
                .isEqualTo(TestKafka.pairs(
                        "cleanup.policy=compact,delete",
                        "retention.ms=60000",
                        "segment.bytes=1048576",
                        "table.datalake.enabled=false"));
        alter(topic, AlterConfigOp.OpType.DELETE, "cleanup.policy", null);
        kafka.firth().admin().alterOptions(TablePath.parse(topic), Map.of("table.log.ttl", "2h"), List.of());
        assertThat(settingsOf(topic)).containsEntry("retention.ms", "7200000").doesNotContainKey("cleanup.policy");
        assertThat(tableOf(topic).get(TableOptions.TOPIC_COMPACT)).isFalse();
    }

    @Test
    void aTopicWithALakeKeepsItsLogForItsConsumers() {
        assertThat(tableOf(kafka.topic(1, "table.datalake.format=iceberg")))
                .matches(table -> table.hasLake() && table.logRetention().isEmpty());
    }

    @ParameterizedTest
    @CsvSource({
        "retention.bytes,1000,-1",
        "retention.ms,soon,whole number",
        "cleanup.policy,shred,compact",
        "no.such,1,no topic setting",
        "table.no,1,table.no",
        "table.log.ttl,1h,no topic setting",
        "min.insync.replicas,3,1 to 2"
    })
    void whatCannotBeHonouredIsRefused(String name, String value, String words) {
        assertFails(InvalidConfigurationException.class, words, () -> kafka.topic(1, name + "=" + value));
    }

    @Test
    void aCheckMakesNothingAndCountsAreBounded() {
        String topic = kafka.topic(2);
        Threads.join(admin.createTopics(
                        List.of(new NewTopic("checked", 1, (short) 1)), new CreateTopicsOptions().validateOnly(true))
                .all());
        assertThat(Threads.join(admin.listTopics().names())).doesNotContain("checked");
        assertFails(InvalidPartitionsException.class, "4096", () -> create(new NewTopic("many", 5000, (short) 1)));
        assertFails(
                InvalidReplicationFactorException.class,
                "from 1 to 1",
                () -> create(new NewTopic("safe", 1, (short) 3)));
        assertFails(
                InvalidPartitionsException.class,
                "from 3",
                () -> Threads.join(admin.createPartitions(Map.of(topic, NewPartitions.increaseTo(2)))
                        .all()));
        assertFails(
                UnsupportedVersionException.class,
                "",
                () -> Threads.join(admin.describeLogDirs(List.of(1)).allDescriptions()));
    }

    @Test
    void compactionKeepsEachKeysLastRecordAtItsOffset() {
        String topic = kafka.topic(1, "cleanup.policy=compact", "min.compaction.lag.ms=0", "delete.retention.ms=0");
        TablePath path = TablePath.parse(topic);
        Producer<byte[], byte[]> producer = kafka.producer();
        send(producer, topic, "a", "1");
        send(producer, topic, "b", "1");
        send(producer, topic, "c", "1");
        kafka.firth().admin().rescale(path, 2);
        Stream.of("2", "3", "4").forEach(value -> send(producer, topic, "a", value));
        send(producer, topic, "c", null);
        assertFails(InvalidRecordException.class, "needs a key", () -> send(producer, topic, null, "v"));
        await().atMost(PATIENCE)
                .untilAsserted(() -> assertThat(kafka.drain(topic))
                        .map(record -> record.offset() + text(record.key()) + text(record.value()))
                        .containsExactly("1b1", "5a4"));
        assertThat(kafka.rows(topic)).hasSize(2);
        assertThat(send(producer, topic, "d", "1").offset()).isEqualTo(7);
    }

    @Test
    void compactionWaitsForWhoeverHoldsTheLog() throws InterruptedException {
        String topic = kafka.topic(1, "cleanup.policy=compact", "min.compaction.lag.ms=0");
        kafka.firth().subscriptions().create(topic, topic, Map.of());
        Producer<byte[], byte[]> producer = kafka.producer();
        send(producer, topic, "a", "1");
        send(producer, topic, "a", "2");
        Thread.sleep(2500);
        assertThat(values(kafka.drain(topic))).containsExactly("1", "2");
        kafka.firth().subscriptions().delete(topic, true);
        await().atMost(PATIENCE)
                .untilAsserted(() -> assertThat(values(kafka.drain(topic))).containsExactly("2"));
    }
}
