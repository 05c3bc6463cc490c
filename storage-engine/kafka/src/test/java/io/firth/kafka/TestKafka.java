package io.firth.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.common.base.Suppliers;
import com.google.common.base.Throwables;
import com.google.common.collect.Iterables;
import com.google.common.collect.ObjectArrays;
import com.google.common.io.Resources;
import com.google.common.net.HostAndPort;
import com.google.common.util.concurrent.Futures;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.client.Connection;
import io.firth.disk.Disk;
import io.firth.kafka.wire.KafkaPort;
import io.firth.lake.Plan;
import io.firth.lake.SplitReader;
import io.firth.lake.UnionTable;
import io.firth.lake.format.HadoopSettings;
import io.firth.node.Node;
import io.firth.proto.ClusterView;
import io.firth.server.ServerConfig;
import io.firth.server.ServerOptions;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.FreePorts;
import io.firth.testing.TestCluster;
import io.firth.wire.Threads;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Servers with their Kafka ports, which keep their addresses through restarts, and Kafka's own clients for them. A
 * test's clients are closed after it.
 */
final class TestKafka implements AfterEachCallback, AutoCloseable {
    static final Duration PATIENCE = Duration.ofMinutes(1);
    private static final AtomicInteger NAMES = new AtomicInteger();

    private final List<ServerConfig> configs;
    private final Map<Integer, Node> running = new ConcurrentHashMap<>();

    private final Deque<AutoCloseable> clients = new ConcurrentLinkedDeque<>();
    private final Path folder;

    private Connection connection;

    TestKafka(int count, Map<String, String> given) {
        try {
            folder = Files.createTempDirectory("kafka");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        Map<String, String> options = new HashMap<>(Map.of(
                "kv.memory",
                "32mb",
                "disk.reserve",
                "1mb",
                "replication.groups",
                "2",
                ServerOptions.HOUSEKEEPING.name(),
                "1s"));
        options.putAll(given);
        List<String> addresses = IntStream.range(0, count)
                .mapToObj(any -> "127.0.0.1:" + FreePorts.next())
                .toList();
        configs = IntStream.range(0, count)
                .mapToObj(i -> new ServerConfig(
                        folder.resolve("server" + i),
                        HostAndPort.fromString(addresses.get(i)),
                        Optional.empty(),
                        count == 1 ? List.<String>of() : addresses,
                        List.of(),
                        options,
                        Clock.systemUTC()))
                .toList();
        IntStream.range(0, count)
                .mapToObj(i -> CompletableFuture.runAsync(() -> start(i), task -> new Thread(task).start()))
                .toList()
                .forEach(Threads::join);
    }

    private static final Supplier<TestKafka> SHARED = Suppliers.memoize(() -> {
        TestKafka kafka = new TestKafka(1, Map.of());
        Runtime.getRuntime().addShutdownHook(new Thread(kafka::close));
        return kafka;
    });

    /** It runs until the JVM ends. */
    static TestKafka shared() {
        return SHARED.get();
    }

    void start(int index) {
        running.put(index, Node.start(configs.get(index), HadoopSettings.lazily(Map.of())));
    }

    void stop(int index) {
        running.remove(index).close();
    }

    void restart() {
        stop(0);
        start(0);
    }

    String metrics() throws IOException {
        return Resources.toString(
                URI.create("http://127.0.0.1:" + port(2) + "/metrics").toURL(), UTF_8);
    }

    /** Its index. */
    int coordinator() {
        ClusterView view = firth().cluster().view();
        return Iterables.indexOf(
                configs,
                config -> view.getServersList().stream()
                        .anyMatch(server -> server.getId() == view.getGroups(0).getLeader()
                                && server.getAddress().equals(config.listen().toString())));
    }

    int port(int distance) {
        return configs.get(0).portAfter(distance).getPort();
    }

    String addresses(int distance) {
        return configs.stream()
                .map(config -> config.portAfter(distance).toString())
                .collect(joining(","));
    }

    synchronized Connection firth() {
        if (connection == null) {
            connection = Connection.open(addresses(0));
        }
        return connection;
    }

    static String name() {
        return "t" + NAMES.incrementAndGet();
    }

    /** Makes a table, and returns its topic. */
    String table(TableDefinition definition) {
        return firth().admin()
                .createTable(TablePath.parse(name()), definition)
                .path()
                .name();
    }

    /** Settings are given as NAME=VALUE. */
    String topic(int partitions, String... settings) {
        String name = name();
        Threads.join(admin().createTopics(List.of(new NewTopic(name, partitions, (short) 1).configs(pairs(settings))))
                .all());
        return name;
    }

    /** As a union read gives them. */
    List<Row> rows(String table) {
        try (BufferAllocator allocator = new RootAllocator();
                Plan plan =
                        UnionTable.open(firth(), TablePath.parse(table)).scan().plan()) {
            return TestCluster.read(
                    firth().cluster().table(TablePath.parse(table)).schema(),
                    plan.splits(),
                    new SplitReader(firth(), allocator));
        }
    }

    static Map<String, String> pairs(String... settings) {
        Map<String, String> all = new HashMap<>();
        Stream.of(settings).map(setting -> setting.split("=", 2)).forEach(pair -> all.put(pair[0], pair[1]));
        return all;
    }

    Map<String, Object> settings(String... given) {
        Map<String, Object> all = new HashMap<>(Map.of(
                "bootstrap.servers",
                addresses(KafkaPort.DISTANCE),
                "retry.backoff.ms",
                "20",
                "reconnect.backoff.max.ms",
                "200",
                "enable.metrics.push",
                "false"));
        all.putAll(pairs(given));
        return all;
    }

    Admin admin(String... given) {
        Admin admin = Admin.create(settings(given));
        clients.push(() -> admin.close(Duration.ZERO));
        return admin;
    }

    Producer<byte[], byte[]> producer(String... given) {
        Producer<byte[], byte[]> producer =
                new KafkaProducer<>(settings(given), new ByteArraySerializer(), new ByteArraySerializer());
        clients.push(() -> producer.close(Duration.ZERO));
        return producer;
    }

    Consumer<byte[], byte[]> consumer(String... given) {
        Map<String, Object> all = settings(ObjectArrays.concat(
                new String[] {
                    "auto.offset.reset=earliest",
                    "enable.auto.commit=false",
                    "heartbeat.interval.ms=100",
                    "fetch.max.wait.ms=50"
                },
                given,
                String.class));
        Consumer<byte[], byte[]> consumer =
                new KafkaConsumer<>(all, new ByteArrayDeserializer(), new ByteArrayDeserializer());
        clients.push(consumer);
        return consumer;
    }

    /** All that the topic has now, partition by partition. */
    List<ConsumerRecord<byte[], byte[]>> drain(String topic, String... given) {
        Consumer<byte[], byte[]> consumer = consumer(given);
        List<TopicPartition> partitions = consumer.partitionsFor(topic).stream()
                .map(one -> new TopicPartition(topic, one.partition()))
                .toList();
        consumer.assign(partitions);
        Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
        List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
        await().atMost(PATIENCE)
                .pollInSameThread()
                .pollInterval(Duration.ofMillis(1))
                .until(() -> {
                    consumer.poll(Duration.ofMillis(50)).forEach(records::add);
                    return partitions.stream()
                            .allMatch(partition -> consumer.position(partition) >= ends.get(partition));
                });
        records.sort(Comparator.comparingInt(ConsumerRecord::partition));
        return records;
    }

    static List<ConsumerRecord<byte[], byte[]>> read(Consumer<byte[], byte[]> consumer, int count) {
        List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
        await().atMost(PATIENCE)
                .pollInSameThread()
                .pollInterval(Duration.ofMillis(1))
                .until(() -> {
                    consumer.poll(Duration.ofMillis(50)).forEach(records::add);
                    return records.size() >= count;
                });
        return records;
    }

    /** To partition 0, and it waits. */
    @CanIgnoreReturnValue
    static RecordMetadata send(Producer<byte[], byte[]> producer, String topic, String key, String value) {
        return Futures.getUnchecked(producer.send(new ProducerRecord<>(topic, 0, bytes(key), bytes(value))));
    }

    static byte[] bytes(String text) {
        return text == null ? null : text.getBytes(UTF_8);
    }

    static String text(Object bytes) {
        return bytes == null ? null : new String((byte[]) bytes, UTF_8);
    }

    static List<String> values(List<ConsumerRecord<byte[], byte[]>> records) {
        return records.stream().map(record -> text(record.value())).toList();
    }

    static void assertFails(Class<? extends Throwable> type, String words, ThrowingCallable call) {
        assertThatThrownBy(call)
                .satisfies(failure -> assertThat(Throwables.getCausalChain(failure))
                        .anySatisfy(
                                cause -> assertThat(cause).isInstanceOf(type).hasMessageContaining(words)));
    }

    @Override
    public void afterEach(ExtensionContext context) throws Exception {
        closeClients();
    }

    private void closeClients() throws Exception {
        for (AutoCloseable client = clients.poll(); client != null; client = clients.poll()) {
            client.close();
        }
    }

    @Override
    public void close() {
        try {
            closeClients();
            if (connection != null) {
                connection.close();
            }
            List.copyOf(running.keySet()).forEach(this::stop);
            Disk.deleteTree(folder);
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }
}
