package io.firth.bench.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toMap;

import io.firth.bench.Bench;
import io.firth.bench.server.Servers;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Kafka's Java client. Its values are packed by hand, which is faster than any serialization library. */
public final class KafkaStore implements Store.Shared {
    static final Map<String, Object> TUNED =
            Map.of("send.buffer.bytes", -1, "compression.type", "zstd", "batch.size", 512 << 10, "linger.ms", 20);
    private static final Duration POLL = Duration.ofMillis(100);
    private static final int NUMBER_BYTES = 36;
    private static final int BUCKETS = 4;
    private static final int LEADER_ATTEMPTS = 100;

    private final String address;
    private final Admin admin;

    private final Map<String, Object> producing;

    private KafkaStore(String address) {
        this(address, TUNED);
    }

    /** The settings are those of its producers. */
    KafkaStore(String address, Map<String, Object> producing) {
        this.address = address;
        this.producing = producing;
        admin = Admin.create(Map.of("bootstrap.servers", address));
    }

    public static void main(String[] arguments) throws Exception {
        Bench bench = Bench.of(arguments);
        StoreJobs jobs = new StoreJobs(bench, "Kafka", Servers::kafka, KafkaStore::new);
        if (bench.wants("append, scan, disk per row")) {
            jobs.log();
        }
        if (bench.wants("write to read")) {
            jobs.latency();
        }
        new SharedReads(bench, "Kafka").run(Servers::kafka, KafkaStore::new);
    }

    @Override
    public void create(String table, boolean keyed) throws Exception {
        admin.createTopics(List.of(new NewTopic(table, BUCKETS, (short) 1)))
                .all()
                .get();
        // A first batch that comes before its partition's leader is ready is overtaken by the next, and then never
        // accepted.
        for (int attempt = 1; ; attempt++) {
            try {
                admin.listOffsets(partitions(table).stream()
                                .collect(toMap(partition -> partition, partition -> OffsetSpec.latest())))
                        .all()
                        .get();
                return;
            } catch (ExecutionException e) {
                if (attempt == LEADER_ATTEMPTS || !(e.getCause() instanceof RetriableException)) {
                    throw e;
                }
                Thread.sleep(POLL.toMillis());
            }
        }
    }

    private static List<TopicPartition> partitions(String table) {
        return IntStream.range(0, BUCKETS)
                .mapToObj(partition -> new TopicPartition(table, partition))
                .toList();
    }

    @Override
    public void drop(String table) throws Exception {
        admin.deleteTopics(List.of(table)).all().get();
    }

    private static byte[] pack(Event event) {
        byte[] status = event.status().getBytes(UTF_8);
        byte[] city = event.city().getBytes(UTF_8);
        byte[] note = event.note().getBytes(UTF_8);
        return ByteBuffer.allocate(NUMBER_BYTES + 3 + status.length + city.length + note.length)
                .putLong(event.id())
                .putLong(event.userId())
                .putDouble(event.amount())
                .putInt(event.qty())
                .putLong(event.micros())
                .put((byte) status.length)
                .put(status)
                .put((byte) city.length)
                .put(city)
                .put((byte) note.length)
                .put(note)
                .array();
    }

    private static String text(ByteBuffer in) {
        byte[] bytes = new byte[in.get()];
        in.get(bytes);
        return new String(bytes, UTF_8);
    }

    /** A failed write shows in the check of the rows. */
    @Override
    @SuppressWarnings("FutureReturnValueIgnored")
    public Store.Writer writer(String table, Aim aim) {
        Map<String, Object> options = new HashMap<>(aim == Aim.LATENCY ? Map.of("linger.ms", 0) : producing);
        options.put("bootstrap.servers", address);
        KafkaProducer<byte[], byte[]> producer =
                new KafkaProducer<>(options, new ByteArraySerializer(), new ByteArraySerializer());
        return Store.Writer.of(event -> producer.send(new ProducerRecord<>(table, pack(event))), producer::close);
    }

    private KafkaConsumer<byte[], byte[]> consumer(Map<String, Object> more) {
        Map<String, Object> options = new HashMap<>(more);
        options.putAll(Map.of(
                "bootstrap.servers",
                address,
                "auto.offset.reset",
                "earliest",
                "max.poll.records",
                10_000,
                "receive.buffer.bytes",
                -1,
                "fetch.max.wait.ms",
                10));
        return new KafkaConsumer<>(options, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    }

    private static int unpack(ConsumerRecords<byte[], byte[]> records, Consumer<Event> events) {
        for (ConsumerRecord<byte[], byte[]> record : records) {
            ByteBuffer in = ByteBuffer.wrap(record.value());
            events.accept(new Event(
                    in.getLong(),
                    in.getLong(),
                    in.getDouble(),
                    in.getInt(),
                    in.getLong(),
                    text(in),
                    text(in),
                    text(in)));
        }
        return records.count();
    }

    /** A group is made by its first member. */
    @Override
    public void subscribe(String table, String group) {}

    @Override
    public Member join(String table, String group) {
        KafkaConsumer<byte[], byte[]> consumer = consumer(Map.of("group.id", group, "enable.auto.commit", false));
        consumer.subscribe(List.of(table));
        return new Member() {
            @Override
            public int poll(Consumer<Event> events) {
                int count = unpack(consumer.poll(POLL), events);
                if (count > 0) {
                    consumer.commitAsync();
                }
                return count;
            }

            @Override
            public void flush() {
                consumer.commitSync();
            }

            @Override
            public void close() {
                consumer.close();
            }
        };
    }

    @Override
    public Store.Reader reader(String table, boolean twoColumns, Aim aim) {
        KafkaConsumer<byte[], byte[]> consumer = consumer(Map.of());
        consumer.assign(partitions(table));
        return new Store.Reader() {
            @Override
            public int poll(Consumer<Event> events) {
                return unpack(consumer.poll(POLL), events);
            }

            @Override
            public int pollSums(LongConsumer sums) {
                ConsumerRecords<byte[], byte[]> records = consumer.poll(POLL);
                long sum = 0;
                for (ConsumerRecord<byte[], byte[]> record : records) {
                    ByteBuffer in = ByteBuffer.wrap(record.value());
                    sum += twoColumns
                            ? in.getLong(8) + (long) in.getDouble(16)
                            : Event.touch(
                                    in.getLong(),
                                    in.getLong(),
                                    in.getDouble(),
                                    in.getInt(),
                                    in.getLong(),
                                    in.remaining() - 3);
                }
                sums.accept(sum);
                return records.count();
            }

            @Override
            public void close() {
                consumer.close();
            }
        };
    }

    @Override
    public void close() {
        admin.close();
    }
}
