package io.firth.kafka;

import static io.firth.kafka.TestKafka.PATIENCE;
import static io.firth.kafka.TestKafka.bytes;
import static io.firth.kafka.TestKafka.send;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.primitives.Ints;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.zip.CRC32C;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.ApiVersionsResponseData.ApiVersion;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatResponseData;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.CompressionType;
import org.apache.kafka.common.record.internal.DefaultRecordBatch;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.utils.Utils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Whatever the bytes claim, the server answers or hangs up, allocates little, and goes on. */
class FuzzTest {
    @RegisterExtension
    static final TestKafka kafka = TestKafka.shared();

    /** Lengths and counts, as fixed numbers and as varints. */
    private static final List<byte[]> CLAIMS = List.of(
            new byte[] {127, -1, -1, -1},
            new byte[] {-1, -1, -1, -1},
            new byte[] {-2, -1, -1, -1, 7},
            new byte[] {-2, -1, -1, -1, 15},
            new byte[] {-128, 0, 0, 0},
            new byte[] {0, 0},
            new byte[] {64, 0, 0, 0});

    private static final long MOST_BYTES = 100 << 20;

    private final Random random = new Random(1);

    private byte[] mutated(byte[] sound, int from) {
        byte[] bytes = sound.clone();
        int place = from + random.nextInt(bytes.length - from);
        byte[] claim = random.nextInt(3) == 0
                ? new byte[] {(byte) random.nextInt()}
                : CLAIMS.get(random.nextInt(CLAIMS.size()));
        System.arraycopy(claim, 0, bytes, place, Math.min(claim.length, bytes.length - place));
        return bytes;
    }

    /** By the threads that parse requests. */
    private static long allocated() {
        com.sun.management.ThreadMXBean threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        return Arrays.stream(threads.getThreadInfo(threads.getAllThreadIds()))
                .filter(thread -> thread != null && thread.getThreadName().startsWith("firth-kafka"))
                .mapToLong(thread -> threads.getThreadAllocatedBytes(thread.getThreadId()))
                .sum();
    }

    private static MemoryRecords withChecksum(byte[] batch) {
        CRC32C checksum = new CRC32C();
        int from = DefaultRecordBatch.CRC_OFFSET + Integer.BYTES;
        checksum.update(batch, from, batch.length - from);
        return MemoryRecords.readableRecords(
                ByteBuffer.wrap(batch).putInt(DefaultRecordBatch.CRC_OFFSET, (int) checksum.getValue()));
    }

    @ParameterizedTest
    @EnumSource
    void aDamagedBatchIsStoredWholeOrRefused(CompressionType codec) throws IOException {
        String topic = kafka.topic(1);
        byte[] sound = Utils.toArray(MemoryRecords.withRecords(
                        Compression.of(codec).build(),
                        new SimpleRecord(
                                1, bytes("key"), bytes("value"), new Header[] {new RecordHeader("h", bytes("v"))}),
                        new SimpleRecord(2, null, bytes("more")))
                .buffer());
        int stored = 0;
        long before = allocated();
        try (RawKafka raw = new RawKafka(kafka)) {
            for (int round = 0; round < 200; round++) {
                Errors error = Errors.forCode(raw.send(
                                topic, withChecksum(mutated(sound, DefaultRecordBatch.CRC_OFFSET + Integer.BYTES)))
                        .errorCode());
                assertThat(error)
                        .isIn(
                                Errors.NONE,
                                Errors.INVALID_RECORD,
                                Errors.INVALID_TIMESTAMP,
                                Errors.MESSAGE_TOO_LARGE,
                                Errors.INVALID_PRODUCER_ID_MAPPING);
                stored += error == Errors.NONE ? 2 : 0;
            }
            assertThat(allocated() - before).isLessThan(MOST_BYTES);
            sound[sound.length - 1]++;
            assertThat(raw.send(topic, MemoryRecords.readableRecords(ByteBuffer.wrap(sound)))
                            .errorCode())
                    .isEqualTo(Errors.CORRUPT_MESSAGE.code());
        }
        assertThat(kafka.drain(topic)).hasSize(stored);
    }

    @ParameterizedTest
    @EnumSource(names = "NONE", mode = EnumSource.Mode.EXCLUDE)
    void aBatchThatUnpacksToTooMuchIsRefused(CompressionType codec) throws IOException {
        try (RawKafka raw = new RawKafka(kafka)) {
            assertThat(raw.send(
                                    kafka.topic(1),
                                    MemoryRecords.withRecords(
                                            Compression.of(codec).build(), new SimpleRecord(new byte[30 << 20])))
                            .errorCode())
                    .isEqualTo(Errors.MESSAGE_TOO_LARGE.code());
        }
    }

    @Test
    void everyCallIsAnsweredInEachVersionThatIsOfferedAndSurvivesItsMutations() throws IOException {
        try (TestKafka own = new TestKafka(1, Map.of("kafka.auto-create-topics", "false"))) {
            String topic = own.topic(1);
            List<byte[]> requests = new ArrayList<>();
            try (RawKafka raw = new RawKafka(own)) {
                for (ApiVersion offered : raw.ask(new ApiVersionsRequestData(), 0, ApiVersionsResponseData.class)
                        .apiKeys()) {
                    for (short version = offered.minVersion(); version <= offered.maxVersion(); version++) {
                        requests.add(SampleRequests.of(ApiKeys.forId(offered.apiKey()), version, "absent"));
                    }
                }
            }
            for (byte[] request : requests) {
                try (RawKafka raw = new RawKafka(own)) {
                    raw.write(request);
                    assertThat(raw.readFrame())
                            .as("%s %d", ApiKeys.forId(request[1]), request[3])
                            .isPresent();
                }
            }
            long before = allocated();
            for (int round = 0; round < 1500; round++) {
                try (RawKafka raw = new RawKafka(own)) {
                    raw.write(mutated(requests.get(random.nextInt(requests.size())), 0));
                    raw.socket.shutdownOutput();
                    Optional<ByteBuffer> unused = raw.readFrame();
                }
            }
            assertThat(allocated() - before).isLessThan(MOST_BYTES);
            assertThat(send(own.producer(), topic, null, "v").offset()).isZero();
            await().atMost(PATIENCE)
                    .untilAsserted(() -> assertThat(own.metrics())
                            .contains("firth_kafka_buffered_bytes 0.0", "method=\"Kafka/Produce\""));
        }
    }

    @Test
    void aSizeOrACountAboveTheLimitsEndsTheConnection() throws IOException {
        try (RawKafka raw = new RawKafka(kafka)) {
            raw.socket.getOutputStream().write(Ints.toByteArray(11 << 20));
            assertThat(raw.readFrame()).isEmpty();
        }
        try (RawKafka raw = new RawKafka(kafka)) {
            raw.write(
                    RawKafka.encode(new DescribeGroupsRequestData().setGroups(Collections.nCopies(1_000_000, "")), 5));
            assertThat(raw.readFrame()).isEmpty();
        }
    }

    @Test
    void whatIsNotOfferedGetsKafkasCode() throws IOException {
        try (RawKafka raw = new RawKafka(kafka)) {
            assertThat(raw.ask(new ConsumerGroupHeartbeatRequestData(), 0, ConsumerGroupHeartbeatResponseData.class)
                            .errorCode())
                    .isEqualTo(Errors.UNSUPPORTED_VERSION.code());
            byte[] newer = RawKafka.encode(new ApiVersionsRequestData(), 3);
            newer[3] = 99;
            raw.write(newer);
            assertThat(raw.readFrame().orElseThrow().getShort(Integer.BYTES))
                    .isEqualTo(Errors.UNSUPPORTED_VERSION.code());
        }
    }
}
