package io.firth.kafka;

import static io.firth.kafka.TestKafka.assertFails;
import static io.firth.kafka.TestKafka.bytes;
import static io.firth.kafka.TestKafka.read;
import static io.firth.kafka.TestKafka.send;
import static io.firth.kafka.TestKafka.text;
import static io.firth.kafka.TestKafka.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.ObjectArrays;
import io.firth.proto.CommitRecord;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InvalidProducerEpochException;
import org.apache.kafka.common.errors.ProducerFencedException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A transaction's records and offsets appear together, or never. */
class TransactionsTest {
    @RegisterExtension
    static final TestKafka kafka = TestKafka.shared();

    private final String topic = kafka.topic(2);
    private final TopicPartition first = new TopicPartition(topic, 0);

    private Producer<byte[], byte[]> begin(String... settings) {
        Producer<byte[], byte[]> producer = kafka.producer(ObjectArrays.concat("transactional.id=" + topic, settings));
        producer.initTransactions();
        producer.beginTransaction();
        return producer;
    }

    @Test
    void anAbortedRecordIsNeverInTheTable() {
        String keyed =
                kafka.table(TableDefinition.of(Field.of("k", DataType.INT)).withPrimaryKey("k"));
        Producer<byte[], byte[]> producer = begin();
        send(producer, topic, null, "aborted");
        send(producer, keyed, null, "{\"k\": 1}");
        producer.abortTransaction();
        producer.beginTransaction();
        assertThat(List.of(
                        send(producer, topic, null, "a").offset(),
                        send(producer, topic, null, "b").offset()))
                .containsExactly(0L, 1L);
        send(producer, keyed, null, "{\"k\": 2}");
        assertThat(kafka.rows(topic)).isEmpty();
        assertThat(kafka.drain(topic, "isolation.level=read_uncommitted")).isEmpty();
        producer.commitTransaction();
        assertThat(values(kafka.drain(topic, "isolation.level=read_committed"))).containsExactly("a", "b");
        assertThat(kafka.rows(keyed)).containsExactly(Row.of(2));
        assertThat(kafka.firth()
                        .cluster()
                        .commits(
                                kafka.firth()
                                        .cluster()
                                        .table(TablePath.parse(topic))
                                        .id(),
                                1,
                                9))
                .map(CommitRecord::getRowsWritten)
                .containsExactly(2L);
    }

    @Test
    void offsetsAreUnstableUntilTheirTransactionEnds() {
        Consumer<byte[], byte[]> consumer = kafka.consumer("group.id=" + topic, "isolation.level=read_committed");
        Producer<byte[], byte[]> producer = begin();
        producer.sendOffsetsToTransaction(Map.of(first, new OffsetAndMetadata(5)), consumer.groupMetadata());
        assertThatThrownBy(() -> consumer.committed(Set.of(first), Duration.ofMillis(500)))
                .isInstanceOf(org.apache.kafka.common.errors.TimeoutException.class);
        producer.commitTransaction();
        producer.beginTransaction();
        producer.sendOffsetsToTransaction(Map.of(first, new OffsetAndMetadata(9)), consumer.groupMetadata());
        producer.abortTransaction();
        assertThat(consumer.committed(Set.of(first)).get(first).offset()).isEqualTo(5);
    }

    @Test
    void aNewProducerFencesTheOldAndAbortsItsTransaction() {
        Producer<byte[], byte[]> old = begin();
        send(old, topic, null, "old");
        Producer<byte[], byte[]> next = begin();
        assertFails(ProducerFencedException.class, "", old::commitTransaction);
        send(next, topic, null, "next");
        next.commitTransaction();
        assertThat(values(kafka.drain(topic))).containsExactly("next");
    }

    @Test
    void aTransactionThatTakesTooLongIsAborted() throws InterruptedException {
        Producer<byte[], byte[]> producer = begin("transaction.timeout.ms=1000");
        send(producer, topic, null, "early");
        Thread.sleep(2500);
        assertFails(InvalidProducerEpochException.class, "", () -> send(producer, topic, null, "late"));
        assertThatThrownBy(producer::commitTransaction).isInstanceOf(KafkaException.class);
        assertThat(kafka.rows(topic)).isEmpty();
    }

    @Test
    void itsRecordsKeepTheirPartitionAndOrderThroughNewPartitions() {
        Producer<byte[], byte[]> producer = begin();

        for (String value : List.of("a", "b", "c")) {
            Threads.join(producer.send(new ProducerRecord<>(topic, 1, null, bytes(value))));
            kafka.firth().admin().rescale(TablePath.parse(topic), 3 + value.charAt(0) - 'a');
        }
        producer.commitTransaction();
        assertThat(kafka.drain(topic))
                .map(record -> record.partition() + " " + record.offset() + text(record.value()))
                .containsExactly("1 0a", "1 1b", "1 2c");
    }

    @Test
    void anOpenTransactionAndAGroupOutlastARestart() {
        try (TestKafka own = new TestKafka(1, Map.of())) {
            String name = own.topic(1);
            Producer<byte[], byte[]> producer = own.producer("transactional.id=t");

            // A client that starts over from its first addresses would join again of its own accord.
            Consumer<byte[], byte[]> consumer = own.consumer("group.id=g", "metadata.recovery.strategy=none");
            consumer.subscribe(List.of(name));
            producer.initTransactions();
            producer.beginTransaction();
            send(producer, name, null, "a");
            producer.commitTransaction();
            assertThat(read(consumer, 1)).hasSize(1);
            int generation = consumer.groupMetadata().generationId();
            producer.beginTransaction();
            send(producer, name, null, "b");
            producer.sendOffsetsToTransaction(
                    Map.of(new TopicPartition(name, 0), new OffsetAndMetadata(1)), consumer.groupMetadata());
            own.restart();
            send(producer, name, null, "c");
            producer.commitTransaction();
            assertThat(values(read(consumer, 2))).containsExactly("b", "c");
            assertThat(consumer.committed(consumer.assignment()).values()).containsExactly(new OffsetAndMetadata(1));
            consumer.commitSync();
            assertThat(consumer.groupMetadata().generationId()).isEqualTo(generation);
        }
    }
}
