package io.firth.kafka;

import static io.firth.kafka.TestKafka.PATIENCE;
import static io.firth.kafka.TestKafka.assertFails;
import static io.firth.kafka.TestKafka.bytes;
import static io.firth.kafka.TestKafka.read;
import static io.firth.kafka.TestKafka.send;
import static io.firth.kafka.TestKafka.text;
import static io.firth.kafka.TestKafka.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import com.google.common.collect.Streams;
import io.firth.client.rpc.Operations;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.wire.Threads;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.errors.InvalidTimestampException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Records come back as they were sent, once and in order. */
class RecordsTest {
    @RegisterExtension
    static final TestKafka kafka = TestKafka.shared();

    private static String describe(byte[] key, byte[] value, Iterable<Header> headers, long time) {
        return Arrays.toString(key)
                + Arrays.hashCode(value)
                + (value == null)
                + Streams.stream(headers)
                        .map(header -> header.key() + Arrays.toString(header.value()))
                        .toList()
                + time;
    }

    @ParameterizedTest
    @ValueSource(strings = {"none", "gzip", "snappy", "lz4", "zstd"})
    void everyPartOfARecordComesBack(String codec) {
        String topic = kafka.topic(2);
        byte[] large = new byte[3 << 20];
        new Random(1).nextBytes(large);
        List<ProducerRecord<byte[], byte[]>> sent = List.of(
                new ProducerRecord<>(
                        topic,
                        1,
                        5000L,
                        new byte[] {-1, 0},
                        new byte[0],
                        List.of(
                                new RecordHeader("h", bytes("1")),
                                new RecordHeader("h", null),
                                new RecordHeader("", new byte[0]))),
                new ProducerRecord<>(topic, 1, 0L, (byte[]) null, large),
                new ProducerRecord<>(
                        topic,
                        1,
                        1_900_000_000_000L,
                        new byte[0],
                        (byte[]) null,
                        List.of(new RecordHeader("é", bytes("2")))),
                new ProducerRecord<>(topic, 1, 7L, (byte[]) null, (byte[]) null));
        Producer<byte[], byte[]> producer = kafka.producer("compression.type=" + codec, "max.request.size=8000000");
        List<Future<RecordMetadata>> answers = sent.stream().map(producer::send).toList();
        assertThat(answers).map(answer -> Threads.join(answer).offset()).containsExactly(0L, 1L, 2L, 3L);
        assertThat(kafka.drain(topic))
                .map(got -> got.partition() + " " + describe(got.key(), got.value(), got.headers(), got.timestamp()))
                .isEqualTo(sent.stream()
                        .map(one -> "1 " + describe(one.key(), one.value(), one.headers(), one.timestamp()))
                        .toList());
        assertThat(kafka.rows(topic)).hasSize(4).contains(Row.of(null, null, List.of(), Instant.ofEpochMilli(7)));
    }

    @ParameterizedTest
    @ValueSource(strings = {"0", "1", "all"})
    void manyBatchesStayInOrderWhileTheBucketsChange(String acks) {
        String topic = kafka.topic(1);
        Producer<byte[], byte[]> producer = kafka.producer("acks=" + acks, "batch.size=300", "linger.ms=0");
        Future<?> changes = CompletableFuture.runAsync(() -> {
            for (int buckets = 2; buckets <= 3; buckets++) {
                kafka.firth().admin().rescale(TablePath.parse(topic), buckets);
                new Operations(kafka.firth().cluster()).moveBuckets(TablePath.parse(topic), buckets - 1, 4 - buckets);
            }
        });
        List<Future<RecordMetadata>> answers = new ArrayList<>();
        while (answers.size() < 3000 || !changes.isDone()) {
            answers.add(producer.send(new ProducerRecord<>(topic, 0, null, bytes("" + answers.size()))));
            if (answers.size() % 200 == 0) {
                producer.flush();
            }
        }
        Threads.join(changes);
        Consumer<byte[], byte[]> consumer = kafka.consumer("max.partition.fetch.bytes=5000");
        consumer.assign(List.of(new TopicPartition(topic, 0)));
        assertThat(read(consumer, answers.size())).hasSameSizeAs(answers).allSatisfy(record -> {
            assertThat(text(record.value())).isEqualTo("" + record.offset());
            assertThat(Threads.join(answers.get((int) record.offset())).offset())
                    .isEqualTo(acks.equals("0") ? -1 : record.offset());
        });
        assertThat(send(producer, topic, null, "last").offset()).isIn(-1L, (long) answers.size());
    }

    @Test
    void aBatchThatComesAgainIsKnownOnAnyConnectionAndAfterARescale() throws IOException {
        String topic = kafka.topic(1);
        try (RawKafka one = new RawKafka(kafka);
                RawKafka other = new RawKafka(kafka)) {
            assertThat(List.of(
                            one.send(topic, 0, 0, "a", "b"),
                            one.send(topic, 0, 2, "c"),
                            other.send(topic, 0, 0, "a", "b"),
                            one.send(topic, 0, 4, "gap")))
                    .containsExactly("0", "2", "0", "OUT_OF_ORDER_SEQUENCE_NUMBER");
            Threads.join(kafka.admin()
                    .createPartitions(Map.of(topic, NewPartitions.increaseTo(3)))
                    .all());
            assertThat(List.of(
                            other.send(topic, 0, 2, "c"),
                            other.send(topic, 0, 3, "d"),
                            one.send(topic, 0, 3, "d"),
                            one.send(topic, 1, 1, "late"),
                            one.send(topic, 1, 0, "e"),
                            one.send(topic, 0, 4, "old")))
                    .containsExactly("2", "3", "3", "OUT_OF_ORDER_SEQUENCE_NUMBER", "4", "INVALID_PRODUCER_EPOCH");
        }
        assertThat(Threads.join(kafka.producer().send(new ProducerRecord<>(topic, 2, null, bytes("f"))))
                        .offset())
                .isZero();
        assertThat(kafka.drain(topic))
                .map(record -> record.offset() + text(record.value()))
                .containsExactly("0a", "1b", "2c", "3d", "4e", "0f");
    }

    @Test
    void sequencesWrapAround() throws IOException {
        String topic = kafka.topic(1);
        try (RawKafka raw = new RawKafka(kafka)) {
            assertThat(List.of(raw.send(topic, 0, Integer.MAX_VALUE, "a", "b"), raw.send(topic, 0, 1, "c")))
                    .containsExactly("0", "2");
        }
    }

    @Test
    void offsetsAreFoundByTheRecordsOwnTimes() {
        String topic = kafka.topic(1);
        TopicPartition partition = new TopicPartition(topic, 0);
        Producer<byte[], byte[]> producer = kafka.producer();
        Stream.of(100L, 300L, 200L, 900L, 900L, 400L)
                .forEach(time -> Threads.join(producer.send(new ProducerRecord<>(topic, 0, time, null, bytes("v")))));
        Admin admin = kafka.admin();
        assertThat(Stream.of(
                        OffsetSpec.forTimestamp(0),
                        OffsetSpec.forTimestamp(150),
                        OffsetSpec.forTimestamp(301),
                        OffsetSpec.forTimestamp(901),
                        OffsetSpec.forTimestamp(Long.MAX_VALUE),
                        OffsetSpec.maxTimestamp(),
                        OffsetSpec.earliest(),
                        OffsetSpec.latest()))
                .map(spec ->
                        Threads.join(admin.listOffsets(Map.of(partition, spec)).partitionResult(partition)))
                .map(found -> found.offset() + "@" + found.timestamp())
                .containsExactly("0@100", "1@300", "3@900", "-1@-1", "-1@-1", "3@900", "0@-1", "6@-1");
    }

    @Test
    void aWaitingFetchEndsWhenARecordComes() {
        String topic = kafka.topic(3);
        Consumer<byte[], byte[]> consumer = kafka.consumer("fetch.max.wait.ms=20000");
        consumer.assign(IntStream.range(0, 3)
                .mapToObj(index -> new TopicPartition(topic, index))
                .toList());
        assertThat(consumer.poll(Duration.ofMillis(500))).isEmpty();
        send(kafka.producer(), topic, null, "v");
        assertThat(consumer.poll(Duration.ofSeconds(15))).hasSize(1);
        consumer.close(CloseOptions.timeout(Duration.ZERO));
    }

    @Test
    void anOffsetOutsideTheLogIsRefusedForItsPartitionAlone() {
        String topic = kafka.topic(4);
        TopicPartition first = new TopicPartition(topic, 0);
        Producer<byte[], byte[]> producer = kafka.producer();
        Stream.of("a", "b", "c").forEach(value -> send(producer, topic, null, value));
        assertThat(Threads.join(kafka.admin()
                                .deleteRecords(Map.of(first, RecordsToDelete.beforeOffset(2)))
                                .lowWatermarks()
                                .get(first))
                        .lowWatermark())
                .isEqualTo(2);
        for (long offset : List.of(1L, 4L)) {
            Consumer<byte[], byte[]> consumer = kafka.consumer("auto.offset.reset=none");
            consumer.assign(IntStream.range(0, 4)
                    .mapToObj(index -> new TopicPartition(topic, index))
                    .toList());
            consumer.assignment().forEach(partition -> consumer.seek(partition, partition.equals(first) ? offset : 0));
            assertThatThrownBy(() -> consumer.poll(PATIENCE))
                    .isInstanceOfSatisfying(
                            OffsetOutOfRangeException.class,
                            refusal -> assertThat(refusal.partitions()).containsExactly(first));
        }
        assertThat(values(kafka.drain(topic))).containsExactly("c");
        assertThat(kafka.rows(topic)).hasSize(1);
    }

    @Test
    void theServersTimeAndSizeLimitApplyWhereATopicAsks() {
        String topic = kafka.topic(1, "message.timestamp.type=LogAppendTime", "max.message.bytes=100");
        Producer<byte[], byte[]> producer = kafka.producer();
        long stamped = Threads.join(producer.send(new ProducerRecord<>(topic, 0, 5L, null, bytes("v"))))
                .timestamp();
        assertFails(
                RecordTooLargeException.class, "max.message.bytes", () -> send(producer, topic, null, "v".repeat(200)));
        assertThat(stamped).isGreaterThan(5);
        assertThat(kafka.drain(topic))
                .extracting(ConsumerRecord::timestamp, ConsumerRecord::timestampType)
                .containsExactly(tuple(stamped, TimestampType.LOG_APPEND_TIME));
        send(kafka.producer("compression.type=zstd"), topic, null, "v".repeat(200));
        assertFails(
                InvalidTimestampException.class,
                "milliseconds",
                () -> Threads.join(
                        producer.send(new ProducerRecord<>(kafka.topic(1), 0, Long.MAX_VALUE, null, bytes("v")))));
    }

    @Test
    void oldRecordsKeepTheirTimesWhenATopicTakesTheServers() throws IOException {
        String topic = kafka.topic(1);
        try (RawKafka raw = new RawKafka(kafka)) {
            assertThat(raw.send(
                                    topic,
                                    MemoryRecords.withRecords(
                                            Compression.NONE,
                                            new SimpleRecord(5000, bytes("a")),
                                            new SimpleRecord(1000, bytes("b"))))
                            .errorCode())
                    .isZero();
        }
        kafka.firth()
                .admin()
                .alterOptions(TablePath.parse(topic), Map.of("table.kafka.append-time", "true"), List.of());
        assertThat(kafka.drain(topic)).extracting(ConsumerRecord::timestamp).containsExactly(5000L, 1000L);
    }

    @Test
    void aProducerThatWantsNoAnswersMayLeaveAtOnce() throws IOException {
        String topic = kafka.topic(1);
        try (RawKafka raw = new RawKafka(kafka)) {
            for (int i = 0; i < 100; i++) {
                raw.write(RawKafka.encode(
                        RawKafka.produce(
                                        topic,
                                        MemoryRecords.withRecords(
                                                Compression.NONE, new SimpleRecord(1, bytes("v" + i))))
                                .setAcks((short) 0),
                        11));
            }
        }
        assertThat(values(read(assigned(topic), 100)))
                .isEqualTo(IntStream.range(0, 100).mapToObj(i -> "v" + i).toList());
    }

    private static Consumer<byte[], byte[]> assigned(String topic) {
        Consumer<byte[], byte[]> consumer = kafka.consumer();
        consumer.assign(List.of(new TopicPartition(topic, 0)));
        return consumer;
    }
}
