package io.firth.bench;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.SortedMap;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.ListOffsetsResult;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.header.Header;

/**
 * Random calls of Kafka's clients, whose answers every broker should agree on. Its choices never depend on an answer.
 */
final class KafkaScript {
    static final List<String> CODECS = List.of("none", "gzip", "snappy", "lz4", "zstd");
    private static final long BEGINNING = 1_750_000_000_000L;
    private static final String LEDGER = "ledger";
    /** One that changes nothing may be made again. */
    record Step(String name, boolean changes, Call call) {}

    interface Call {
        Object on(KafkaAnswersIT.Clients clients) throws Exception;
    }

    private final Random random;
    /** How many records each partition has been sent, by topic. */
    private final SortedMap<String, List<Long>> ends = new TreeMap<>();

    private final List<Step> steps = new ArrayList<>();
    private int names;
    private long committedRecords;

    private KafkaScript(long seed) {
        random = new Random(seed);
    }

    static List<Step> of(long seed, int rounds) {
        KafkaScript script = new KafkaScript(seed);
        script.create(LEDGER, 1);
        script.ends.clear();
        for (int round = 0; round < rounds; round++) {
            script.addSome();
        }
        return script.steps;
    }

    private <T> T any(Collection<T> values) {
        return List.copyOf(values).get(random.nextInt(values.size()));
    }

    private void change(String name, Call call) {
        steps.add(new Step(name, true, call));
    }

    private void look(String name, Call call) {
        steps.add(new Step(name, false, call));
    }

    private void addSome() {
        if (ends.size() < 3) {
            create(any(List.of("plain", "Mixed.Case", "with-dash_")) + "x".repeat(++names), 1 + random.nextInt(3));
        }
        String topic = any(ends.keySet());
        TopicPartition partition =
                new TopicPartition(topic, random.nextInt(ends.get(topic).size()));
        long offset = random.nextLong(ends.get(topic).get(partition.partition()) + 3);
        switch (random.nextInt(20)) {
            case 0 -> mistake(topic);
            case 1 -> grow(topic);
            case 2 -> configure(topic);
            case 3 -> trim(partition, offset);
            case 4, 5 -> commit(partition, offset);
            case 6 -> forget(partition);
            case 7, 8 -> transact();
            case 9, 10 -> find(partition);
            case 11, 12, 13 -> read(partition, offset);
            case 14 -> {
                if (random.nextInt(3) == 0) {
                    delete(topic);
                }
            }
            default -> produce(partition);
        }
    }

    private void create(String topic, int partitions) {
        ends.put(topic, new ArrayList<>(Collections.nCopies(partitions, 0L)));
        change(
                "create " + topic,
                clients -> clients.admin()
                        .createTopics(List.of(
                                new NewTopic(topic, partitions, (short) 1).configs(Map.of("retention.ms", "-1"))))
                        .numPartitions(topic)
                        .get());
        describe(topic);
    }

    private void describe(String topic) {
        look(
                "describe " + topic,
                clients ->
                        clients
                                .admin()
                                .describeTopics(List.of(topic))
                                .allTopicNames()
                                .get()
                                .get(topic)
                                .partitions()
                                .stream()
                                .map(one -> List.of(
                                        one.partition(),
                                        one.leader().id(),
                                        one.isr().size()))
                                .toList());
        look(
                "list the topics",
                clients -> new TreeSet<>(clients.admin().listTopics().names().get()));
    }

    private void delete(String topic) {
        ends.remove(topic);
        change("delete " + topic, clients -> {
            clients.forgetMetadata();
            return clients.admin().deleteTopics(List.of(topic)).all().get();
        });
        describe(topic);
    }

    private void mistake(String topic) {
        NewTopic wrong = any(List.of(
                new NewTopic(topic, 1, (short) 1),
                new NewTopic("a b", 1, (short) 1),
                new NewTopic("..", 1, (short) 1),
                new NewTopic("none", 0, (short) 1),
                new NewTopic("many", 1, (short) 3),
                new NewTopic("odd", 1, (short) 1).configs(Map.of("no.such.setting", "1")),
                new NewTopic("odd", 1, (short) 1).configs(Map.of("retention.ms", "soon"))));
        change(
                "create " + wrong,
                clients -> clients.admin().createTopics(List.of(wrong)).all().get());
        change(
                "delete what is not there",
                clients -> clients.admin().deleteTopics(List.of("absent")).all().get());
    }

    private void grow(String topic) {
        List<Long> partitions = ends.get(topic);
        int count = partitions.size() + random.nextInt(-1, 2);
        if (count > partitions.size()) {
            partitions.add(0L);
        }
        change(
                "grow " + topic + " to " + count,
                clients -> clients.admin()
                        .createPartitions(Map.of(topic, NewPartitions.increaseTo(count)))
                        .all()
                        .get());
        describe(topic);
    }

    private void configure(String topic) {
        ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
        ConfigEntry entry = any(List.of(
                new ConfigEntry("delete.retention.ms", "" + random.nextInt(1_000_000)),
                new ConfigEntry("max.message.bytes", "" + random.nextInt(1 << 20, 2 << 20)),
                new ConfigEntry("compression.type", "producer"),
                new ConfigEntry("cleanup.policy", "delete"),
                new ConfigEntry("cleanup.policy", "shred"),
                new ConfigEntry("segment.ms", "604800001")));
        change(
                "set " + entry,
                clients -> clients.admin()
                        .incrementalAlterConfigs(
                                Map.of(resource, List.of(new AlterConfigOp(entry, AlterConfigOp.OpType.SET))))
                        .all()
                        .get());
        look(
                "show " + entry.name(),
                clients -> clients.admin()
                        .describeConfigs(List.of(resource))
                        .all()
                        .get()
                        .get(resource)
                        .get(entry.name())
                        .value());
    }

    private byte[] bytes() {
        byte[] bytes = new byte[any(List.of(0, 1, 20, 3000))];
        random.nextBytes(bytes);
        return random.nextInt(5) == 0 ? null : bytes;
    }

    private List<ProducerRecord<byte[], byte[]>> records(TopicPartition partition) {
        List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
        for (int left = 1 + random.nextInt(30); left > 0; left--) {
            ProducerRecord<byte[], byte[]> record = new ProducerRecord<>(
                    partition.topic(), partition.partition(), BEGINNING + random.nextInt(1_000_000), bytes(), bytes());
            for (int headers = random.nextInt(3); headers > 0; headers--) {
                record.headers().add(any(List.of("", "trace", "é😀")), bytes());
            }
            records.add(record);
        }
        return records;
    }

    private void produce(TopicPartition partition) {
        List<ProducerRecord<byte[], byte[]>> records = records(partition);
        String codec = any(CODECS);
        List<Long> partitions = ends.get(partition.topic());
        partitions.set(partition.partition(), partitions.get(partition.partition()) + records.size());
        change("produce to " + partition + " as " + codec, clients -> {
            List<Object> places = new ArrayList<>();
            for (Future<RecordMetadata> sent :
                    records.stream().map(clients.producer(codec)::send).toList()) {
                places.add(List.of(sent.get().offset(), sent.get().timestamp()));
            }
            return places;
        });
    }

    private void read(TopicPartition partition, long from) {
        long end = ends.get(partition.topic()).get(partition.partition());
        look(
                "read " + partition + " from " + from,
                clients -> poll(clients.consumer(), partition, from, from > end ? 1 : end - from).stream()
                        .map(record -> record.offset() + " " + text(record))
                        .toList());
    }

    private static List<ConsumerRecord<byte[], byte[]>> poll(
            org.apache.kafka.clients.consumer.Consumer<byte[], byte[]> consumer,
            TopicPartition partition,
            long from,
            long count) {
        consumer.assign(List.of(partition));
        consumer.seek(partition, from);
        List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
        for (int polls = 0; records.size() < count && polls < 100; polls++) {
            consumer.poll(Duration.ofMillis(100)).forEach(records::add);
        }
        return records;
    }

    private static String text(ConsumerRecord<byte[], byte[]> record) {
        StringJoiner text = new StringJoiner(" ")
                .add(record.timestampType() + ":" + record.timestamp())
                .add(text(record.key()))
                .add(text(record.value()));
        for (Header header : record.headers()) {
            text.add(header.key()).add(text(header.value()));
        }
        return text.toString();
    }

    private static String text(byte[] bytes) {
        return bytes == null ? "null" : bytes.length + "#" + Arrays.hashCode(bytes);
    }

    private void find(TopicPartition partition) {
        long time = BEGINNING + random.nextInt(1_100_000);
        for (OffsetSpec wanted : List.of(OffsetSpec.earliest(), OffsetSpec.latest(), OffsetSpec.forTimestamp(time))) {
            look(wanted.getClass().getSimpleName() + " of " + partition, clients -> {
                ListOffsetsResult.ListOffsetsResultInfo found = clients.admin()
                        .listOffsets(Map.of(partition, wanted))
                        .partitionResult(partition)
                        .get();
                return List.of(found.offset(), found.timestamp());
            });
        }
    }

    private void trim(TopicPartition partition, long offset) {
        change(
                "delete " + partition + " before " + offset,
                clients -> clients.admin()
                        .deleteRecords(Map.of(partition, RecordsToDelete.beforeOffset(offset)))
                        .lowWatermarks()
                        .get(partition)
                        .get()
                        .lowWatermark());
    }

    private void commit(TopicPartition partition, long offset) {
        String group = any(List.of("a", "b"));
        OffsetAndMetadata committed = new OffsetAndMetadata(offset, any(List.of("", "é😀", "x".repeat(5000))));
        change(
                "commit " + partition + " in " + group,
                clients -> clients.admin()
                        .alterConsumerGroupOffsets(group, Map.of(partition, committed))
                        .all()
                        .get());
        offsets(group);
    }

    private void forget(TopicPartition partition) {
        String group = any(List.of("a", "b"));
        Set<TopicPartition> partitions = Set.of(partition);
        change(
                "commit before forgetting",
                clients -> clients.admin()
                        .alterConsumerGroupOffsets(
                                group,
                                Map.of(
                                        partition,
                                        new OffsetAndMetadata(0),
                                        new TopicPartition(LEDGER, 0),
                                        new OffsetAndMetadata(0)))
                        .all()
                        .get());
        boolean whole = random.nextBoolean();
        change(
                "forget in " + group,
                clients -> (whole
                                ? clients.admin()
                                        .deleteConsumerGroups(List.of(group, "absent"))
                                        .all()
                                : clients.admin()
                                        .deleteConsumerGroupOffsets(group, partitions)
                                        .all())
                        .get());
        offsets(group);
    }

    private void offsets(String group) {
        look(
                "offsets of " + group,
                clients ->
                        clients
                                .admin()
                                .listConsumerGroupOffsets(group)
                                .partitionsToOffsetAndMetadata()
                                .get()
                                .entrySet()
                                .stream()
                                .map(entry ->
                                        entry.getKey() + " " + entry.getValue().offset() + " "
                                                + entry.getValue().metadata())
                                .sorted()
                                .toList());
    }
    /** Kafka spends offsets on markers and aborted records, so only the records are compared. */
    private void transact() {
        TopicPartition ledger = new TopicPartition(LEDGER, 0);
        List<ProducerRecord<byte[], byte[]>> records = records(ledger);
        boolean commits = random.nextBoolean();
        committedRecords += commits ? records.size() : 0;
        long count = committedRecords;
        change(commits ? "commit a transaction" : "abort a transaction", clients -> {
            Producer<byte[], byte[]> producer = clients.transactional();
            producer.beginTransaction();
            for (Future<RecordMetadata> sent :
                    records.stream().map(producer::send).toList()) {
                sent.get();
            }
            producer.sendOffsetsToTransaction(
                    Map.of(ledger, new OffsetAndMetadata(records.size())),
                    clients.consumer().groupMetadata());
            if (commits) {
                producer.commitTransaction();
            } else {
                producer.abortTransaction();
            }
            return commits;
        });
        offsets(KafkaAnswersIT.GROUP);
        look(
                "read the ledger",
                clients -> poll(clients.consumer(), ledger, 0, count).stream()
                        .map(KafkaScript::text)
                        .toList());
    }
}
