package io.firth.system.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.firth.FirthException;
import io.firth.system.rig.Child;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.function.BooleanSupplier;
import java.util.function.LongUnaryOperator;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.LongDeserializer;
import org.apache.kafka.common.serialization.LongSerializer;

/**
 * Kafka's own clients, through the faults. Each partition is sent the numbers from 0 on, and must give each once and in
 * order. One topic is written by an idempotent producer, and one in transactions, some of which abort.
 */
final class KafkaTraffic implements AutoCloseable {
    private static final String PLAIN = "kafka_plain";
    private static final String TRANSACTED = "kafka_transacted";
    private static final int PARTITIONS = 3;
    private static final int BURST = 50;
    private static final long ABORTED = -1;
    private static final int PATIENCE_MILLIS = (int) Child.PATIENCE.toMillis();
    private final String brokers;
    private final Admin admin;
    private final Consumer<byte[], Long> consumer;
    /** By topic: how many records each of its partitions has acknowledged. */
    private final Map<String, Long> acknowledged = new ConcurrentHashMap<>(Map.of(PLAIN, 0L, TRANSACTED, 0L));

    private final Map<TopicPartition, Long> consumed = new HashMap<>();

    KafkaTraffic(String brokers) {
        this.brokers = brokers;
        admin = Admin.create(settings(Map.of("default.api.timeout.ms", PATIENCE_MILLIS)));
        Threads.join(admin.createTopics(List.of(
                        new NewTopic(PLAIN, PARTITIONS, (short) 3), new NewTopic(TRANSACTED, PARTITIONS, (short) 3)))
                .all());
        consumer = new KafkaConsumer<>(
                settings(Map.of(
                        "group.id",
                        "faults",
                        "enable.auto.commit",
                        true,
                        "auto.offset.reset",
                        "none",
                        "isolation.level",
                        "read_committed")),
                new ByteArrayDeserializer(),
                new LongDeserializer());

        // After a rebalance it goes on from its own place, so that a record which comes twice is the server's fault.

        consumer.subscribe(List.of(PLAIN, TRANSACTED), new ConsumerRebalanceListener() {
            @Override
            public void onPartitionsRevoked(Collection<TopicPartition> partitions) {}

            @Override
            public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
                partitions.forEach(partition -> consumer.seek(partition, consumed.getOrDefault(partition, 0L)));
            }
        });
    }

    private Map<String, Object> settings(Map<String, Object> more) {
        Map<String, Object> all = new HashMap<>(more);
        all.putAll(Map.of(
                "bootstrap.servers",
                brokers,
                "request.timeout.ms",
                10_000,
                "socket.connection.setup.timeout.ms",
                2000));
        return all;
    }

    private Producer<byte[], Long> producer(Map<String, Object> more) {
        Map<String, Object> all = settings(more);
        all.putAll(Map.of("delivery.timeout.ms", PATIENCE_MILLIS, "max.block.ms", PATIENCE_MILLIS, "batch.size", 200));
        return new KafkaProducer<>(all, new ByteArraySerializer(), new LongSerializer());
    }
    /** In many small batches, so that several are in flight. */
    private static void send(Producer<byte[], Long> producer, String topic, LongUnaryOperator values) {
        List<Future<RecordMetadata>> sent = new ArrayList<>();
        for (int i = 0; i < BURST * PARTITIONS; i++) {
            sent.add(producer.send(
                    new ProducerRecord<>(topic, i % PARTITIONS, null, values.applyAsLong(i / PARTITIONS))));
        }
        sent.forEach(Threads::join);
    }

    void produceWhile(BooleanSupplier wanted) throws InterruptedException {
        try (Producer<byte[], Long> producer = producer(Map.of())) {
            while (wanted.getAsBoolean()) {
                long first = acknowledged.get(PLAIN);
                send(producer, PLAIN, place -> first + place);
                acknowledged.put(PLAIN, first + BURST);
                Thread.sleep(300);
            }
        }
    }

    void transactWhile(BooleanSupplier wanted) throws InterruptedException {
        try (Producer<byte[], Long> producer =
                producer(Map.of("transactional.id", "faults", "transaction.timeout.ms", PATIENCE_MILLIS))) {
            producer.initTransactions();
            for (int number = 1; wanted.getAsBoolean(); number++) {
                boolean aborts = number % 3 == 0;
                long first = acknowledged.get(TRANSACTED);
                producer.beginTransaction();
                try {
                    send(producer, TRANSACTED, place -> aborts ? ABORTED : first + place);
                    if (aborts) {
                        producer.abortTransaction();
                    } else {
                        producer.commitTransaction();
                        acknowledged.put(TRANSACTED, first + BURST);
                    }
                } catch (KafkaException | FirthException refused) {
                    // This fails too unless the transaction is known to have left nothing.
                    producer.abortTransaction();
                }
                Thread.sleep(1000);
            }
        }
    }

    void consumeWhile(BooleanSupplier wanted) {
        while (wanted.getAsBoolean()) {
            poll();
        }
    }

    private void poll() {
        for (ConsumerRecord<byte[], Long> record : consumer.poll(Duration.ofMillis(200))) {
            TopicPartition partition = new TopicPartition(record.topic(), record.partition());
            long next = consumed.getOrDefault(partition, 0L);
            assertThat(List.of(record.offset(), record.value()))
                    .as("the next offset and number of %s", partition)
                    .containsOnly(next);
            consumed.put(partition, next + 1);
        }
    }
    /** Once the loops have ended. It deletes the topics. */
    void checkAtRest(FaultReport report) {
        Map<TopicPartition, Long> wanted = new HashMap<>();
        acknowledged.forEach((topic, count) -> IntStream.range(0, PARTITIONS)
                .forEach(partition -> wanted.put(new TopicPartition(topic, partition), count)));
        assertThat(consumer.endOffsets(wanted.keySet())).isEqualTo(wanted);
        await().atMost(Child.PATIENCE).pollInSameThread().untilAsserted(() -> {
            poll();
            assertThat(consumed).isEqualTo(wanted);
        });
        report.count(
                "Kafka records, each once and in order",
                consumed.values().stream().mapToLong(Long::longValue).sum());
        consumer.close();
        Threads.join(admin.deleteTopics(acknowledged.keySet()).all());
    }

    @Override
    public void close() {
        admin.close(Duration.ZERO);
    }
}
