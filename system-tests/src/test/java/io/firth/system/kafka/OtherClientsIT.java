package io.firth.system.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.disk.Disk;
import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.system.rig.Jars;
import io.firth.system.rig.ServerProcess;
import io.firth.system.rig.SparkProcess;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Kafka's clients in other languages, which {@code .ci/full} installs, and Spark's. */
@Tag("integration")
class OtherClientsIT {
    private static final Path SOURCES = Checkout.HOME.resolve("system-tests/src/test");

    @TempDir
    static Path folder;

    private static ServerProcess server;

    @BeforeAll
    static void start() throws IOException {
        server = new ServerProcess(folder);
        server.start();
    }

    @AfterAll
    static void stop() {
        server.close();
    }

    private static String run(String input, Object... command) throws Exception {
        return new Child(folder, Map.of(), List.of(command))
                .type(input)
                .finish()
                .success();
    }

    private static String kcat(String input, String... arguments) throws Exception {
        return run(
                input,
                Stream.concat(Stream.of("kcat", "-b", server.kafkaAddress(), "-q"), Stream.of(arguments))
                        .toArray());
    }

    @ParameterizedTest
    @ValueSource(strings = {"none", "gzip", "snappy", "lz4", "zstd"})
    void kcatWritesAndReads(String codec) throws Exception {
        String topic = "kcat-" + codec;
        String large = "é".repeat(5000);
        kcat("a:" + large + "\nb:\n:3\n", "-P", "-t", topic, "-K:", "-Z", "-z", codec, "-H", "from=kcat");
        assertThat(kcat("", "-C", "-t", topic, "-e", "-Z", "-f", "%o %k %s %h\n")
                        .lines())
                .containsExactly("0 a " + large + " from=kcat", "1 b NULL from=kcat", "2 NULL 3 from=kcat");
        assertThat(kcat("", "-Q", "-t", topic + ":0:1")).contains("offset 0");
        assertThat(kcat("", "-L")).contains("topic \"" + topic + "\" with 1 partitions");
        assertThat(kcat("", "-G", topic, "-X", "auto.offset.reset=earliest", "-e", "-f", "%o ", topic))
                .isEqualTo("0 1 2 ");
        assertThat(kcat("", "-G", topic, "-X", "auto.offset.reset=earliest", "-e", topic))
                .as("after the group's commit")
                .isEmpty();
    }

    private static void assertHasTheCommittedRecords(String topic) throws Exception {
        assertThat(kcat("", "-C", "-t", topic, "-e", "-X", "isolation.level=read_uncommitted")
                        .lines())
                .hasSize(600)
                .doesNotContain("aborted");
    }

    @Test
    void confluentsPythonClientWorks() throws Exception {
        run("", Checkout.PYTHON, SOURCES.resolve("python/kafka_client.py"), server.kafkaAddress());
        assertHasTheCommittedRecords("python");
    }

    @Test
    void franzGoWorks() throws Exception {
        run("", "go", "-C", SOURCES.resolve("go"), "run", ".", server.kafkaAddress());
        assertHasTheCommittedRecords("franz");
    }

    @Test
    void sparksSourceAndSinkWork(@TempDir Path own) throws Exception {
        List<Path> jars = new ArrayList<>(Disk.list(Checkout.SPARK_KAFKA));
        jars.add(Checkout.RUNTIME_JAR);
        try (SparkProcess spark = new SparkProcess(
                own,
                jars,
                Map.of(
                        "spark.sql.catalog.firth",
                        "io.firth.spark.FirthCatalog",
                        "spark.sql.catalog.firth.bootstrap.servers",
                        server.address()),
                List.of(),
                List.of(
                        SparkKafkaJob.class.getName(),
                        Jars.of(own, SparkKafkaJob.class),
                        server.kafkaAddress(),
                        own.resolve("checkpoint")))) {
            assertThat(spark.child().finish().success().lines())
                    .containsExactly("[2000,3998000,spark]", "[2000,3998000,spark]", "[2000,3998000]");
        }
        assertThat(kcat("", "-C", "-t", "totals", "-e").lines())
                .as("changes, of which a repeat would add one")
                .hasSize(2000);
    }
}
