package io.firth.bench;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.bench.server.Servers;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** One seeded script must get the same answers from Firth as from a real broker, errors included. */
@Tag("integration")
class KafkaAnswersIT {
    static final String GROUP = "readers";
    /** Kafka's broker learns of a change a moment after its controller has answered. */
    private static final int LOOKS = 50;
    /** Those of one broker. */
    static final class Clients implements AutoCloseable {
        private final String address;
        private final Admin admin;
        private final Consumer<byte[], byte[]> consumer;
        private final Producer<byte[], byte[]> transactional;
        private final Map<String, Producer<byte[], byte[]>> producers = new HashMap<>();

        Clients(String address) {
            this.address = address;
            admin = Admin.create(Map.of("bootstrap.servers", address, "retry.backoff.ms", 20));
            consumer = new KafkaConsumer<>(
                    Map.of(
                            "bootstrap.servers",
                            address,
                            "group.id",
                            GROUP,
                            "enable.auto.commit",
                            false,
                            "auto.offset.reset",
                            "none",
                            "isolation.level",
                            "read_committed",
                            "allow.auto.create.topics",
                            false,
                            "fetch.max.wait.ms",
                            20),
                    new ByteArrayDeserializer(),
                    new ByteArrayDeserializer());
            transactional = open("transactional.id", "one");
            transactional.initTransactions();
        }

        private Producer<byte[], byte[]> open(String setting, String value) {
            return new KafkaProducer<>(
                    Map.of("bootstrap.servers", address, "max.in.flight.requests.per.connection", 1, setting, value),
                    new ByteArraySerializer(),
                    new ByteArraySerializer());
        }

        Admin admin() {
            return admin;
        }

        Consumer<byte[], byte[]> consumer() {
            return consumer;
        }

        Producer<byte[], byte[]> transactional() {
            return transactional;
        }

        Producer<byte[], byte[]> producer(String codec) {
            return producers.computeIfAbsent(codec, absent -> open("compression.type", codec));
        }
        /** A producer that remembers a deleted topic would make it again, when it next asks for metadata. */
        void forgetMetadata() {
            producers.values().forEach(Producer::close);
            producers.clear();
        }

        String answer(KafkaScript.Step step) throws Exception {
            try {
                return String.valueOf(step.call().on(this));
            } catch (ExecutionException e) {
                return e.getCause().getClass().getSimpleName();
            } catch (KafkaException e) {
                return e.getClass().getSimpleName();
            }
        }

        @Override
        public void close() {
            forgetMetadata();
            transactional.close();
            consumer.close();
            admin.close();
        }
    }

    @Test
    void firthAnswersAsKafkaDoes(@TempDir Path ours, @TempDir Path theirs) throws Exception {
        long seed = Long.getLong("firth.seed", 1);
        List<String> differences = new ArrayList<>();
        Set<String> errors = new TreeSet<>();
        try (Servers firth = Servers.firth(ours);
                Servers kafka = Servers.kafka(theirs);
                Clients toFirth = new Clients(firth.kafkaAddress());
                Clients toKafka = new Clients(kafka.address())) {
            for (KafkaScript.Step step : KafkaScript.of(seed, 400)) {
                String got = toFirth.answer(step);
                String wanted = toKafka.answer(step);
                for (int look = 0; look < LOOKS && !step.changes() && !wanted.equals(got); look++) {
                    Thread.sleep(20);
                    wanted = toKafka.answer(step);
                }
                if (!wanted.equals(got)) {
                    differences.add("%s: Kafka says %.300s, and Firth %.300s".formatted(step.name(), wanted, got));
                }
                if (wanted.endsWith("Exception")) {
                    errors.add(wanted);
                }
            }
        }
        assertThat(differences).as("with the seed %d", seed).isEmpty();
        assertThat(errors).hasSizeGreaterThan(5);
    }
}
