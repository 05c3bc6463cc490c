package io.firth.kafka;

import static com.google.common.base.Preconditions.checkState;
import static io.firth.kafka.TestKafka.PATIENCE;
import static io.firth.kafka.TestKafka.bytes;
import static io.firth.kafka.TestKafka.read;
import static io.firth.kafka.TestKafka.text;
import static io.firth.kafka.TestKafka.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.Multimaps;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.state.Stores;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Kafka Streams counts exactly once on three servers, while it crashes and they restart. */
@Tag("slow")
class StreamsTest {
    private static final int WORDS = 7;
    private static final int STEP = 700;

    @TempDir
    Path folder;

    private KafkaStreams counter(TestKafka kafka, String input, String output, AtomicBoolean crashes) {
        StreamsBuilder builder = new StreamsBuilder();
        builder.stream(input, Consumed.with(Serdes.String(), Serdes.String()))
                .groupBy((key, word) -> word, Grouped.with(Serdes.String(), Serdes.String()))
                .count(Materialized.<String, Long>as(Stores.inMemoryKeyValueStore("counts"))
                        .withCachingDisabled())
                .toStream()
                .peek((word, count) -> checkState(count % 100 != 50 || !crashes.getAndSet(false), "A planned crash."))
                .mapValues(count -> Long.toString(count))
                .to(output, Produced.with(Serdes.String(), Serdes.String()));
        KafkaStreams streams = new KafkaStreams(
                builder.build(),
                new StreamsConfig(kafka.settings(
                        "application.id=Counter.v1",
                        "processing.guarantee=exactly_once_v2",
                        "state.dir=" + folder,
                        "num.stream.threads=2",
                        "heartbeat.interval.ms=200",
                        "session.timeout.ms=6000",
                        "repartition.purge.interval.ms=500")));
        streams.setUncaughtExceptionHandler(failure -> StreamThreadExceptionResponse.REPLACE_THREAD);
        return streams;
    }

    @Test
    void everyCountComesOnce() {
        try (TestKafka kafka = new TestKafka(3, Map.of())) {
            String input = kafka.topic(3);
            String output = kafka.topic(2);
            Producer<byte[], byte[]> producer = kafka.producer();
            Consumer<byte[], byte[]> consumer = kafka.consumer("group.id=check", "isolation.level=read_committed");
            consumer.subscribe(List.of(output));
            AtomicBoolean crashes = new AtomicBoolean();
            List<ConsumerRecord<byte[], byte[]>> counts = new ArrayList<>();
            try (KafkaStreams streams = counter(kafka, input, output, crashes)) {
                streams.start();
                for (int step = 0; step < 4; step++) {
                    crashes.set(step == 1);
                    IntStream.range(0, STEP).forEach(n -> {
                        Future<?> unused =
                                producer.send(new ProducerRecord<>(input, n % 3, null, bytes("w" + n % WORDS)));
                    });
                    int stopped = step == 2 ? kafka.coordinator() : -1;
                    if (stopped >= 0) {
                        kafka.stop(stopped);
                    }
                    counts.addAll(read(consumer, STEP));
                    if (stopped >= 0) {
                        kafka.start(stopped);
                    }
                }
                await().atMost(PATIENCE)
                        .until(() ->
                                kafka.drain("Counter.v1-counts-repartition").size() < STEP);
            }
            assertThat(kafka.rows(output)).hasSize(4 * STEP);
            assertThat(Multimaps.index(counts, record -> text(record.key())).asMap())
                    .hasSize(WORDS)
                    .allSatisfy((word, own) -> assertThat(values(List.copyOf(own)))
                            .isEqualTo(IntStream.rangeClosed(1, 4 * STEP / WORDS)
                                    .mapToObj(Integer::toString)
                                    .toList()));
        }
    }
}
