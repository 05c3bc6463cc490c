package io.firth.client;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.primitives.Ints;
import io.firth.ErrorCode;
import io.firth.key.BucketHasher;
import io.firth.row.JavaRow;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.testing.TestTables;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class StreamsTest {
    @RegisterExtension
    static final ConnectedServer server = new ConnectedServer();

    private static final Duration NEVER = Duration.ofDays(1);

    private final Streams streams = server.connection().streams();

    private Table create(TableDefinition definition) {
        return streams.create(TestTables.freshPath(), definition);
    }

    private static RecordId awaited(CompletableFuture<RecordId> id) throws Exception {
        return id.get(1, TimeUnit.MINUTES);
    }

    private static Map<RecordId, Row> byId(Table table) {
        Map<RecordId, Row> stored = new HashMap<>();
        server.records(table, table.scanLog())
                .forEach(batch -> IntStream.range(0, batch.size()).forEach(i -> stored.put(batch.id(i), batch.row(i))));
        return stored;
    }

    @Test
    void eachRecordGetsItsOwnIdThoughRepliesAreLostAndAnotherWriterComesBetween() throws Exception {
        Table stream = create(Streams.RAW.withOption("table.log.arrow.compression.type", "GZIP"));
        Map<Row, CompletableFuture<RecordId>> sent = new HashMap<>();
        try (LossyProxy proxy = new LossyProxy(server.address());
                Connection lossy = Connection.open(proxy.address());
                Producer producer =
                        lossy.table(stream.path()).newProducer(ProducerLimits.DEFAULT.sendingAt(7, 1 << 20, NEVER))) {
            for (int i = 0; i < 300; i++) {
                if (i == 1) {
                    proxy.loseReplies();
                }
                Row row = Row.of(i % 9 == 0 ? null : "key" + i % 9, Ints.toByteArray(i));
                sent.put(row, producer.send(row));
            }
            await().atMost(Duration.ofMinutes(1))
                    .until(() -> !server.log(stream).isEmpty());
            ConnectedServer.append(
                    stream,
                    IntStream.range(1, 9)
                            .mapToObj(i -> Row.of("key" + i, new byte[0]))
                            .toList());
            proxy.reset();
        }

        Map<RecordId, Row> stored = byId(stream);
        assertThat(stored).hasSize(308);
        sent.forEach((row, id) -> assertThat(
                        stored.get(RecordId.parse(id.getNow(null).toString())))
                .isEqualTo(row));
    }

    @Test
    void aProducerSendsAtItsCountItsBytesOrItsAge() throws Exception {
        Table stream = create(TestTables.LOG);
        try (Producer producer = stream.newProducer(ProducerLimits.DEFAULT.sendingAt(3, 1000, NEVER))) {
            CompletableFuture<RecordId> first = producer.send(Row.of(1L, "a"));
            CompletableFuture<RecordId> second = producer.send(Row.of(2L, "a"));
            assertThat(server.log(stream)).isEmpty();
            List<RecordId> ids = List.of(
                    awaited(producer.send(Row.of(3L, "a"))),
                    awaited(first),
                    awaited(second),
                    awaited(producer.send(Row.of(4L, "a".repeat(1000)))));
            assertThat(byId(stream)).containsOnlyKeys(ids);
        }
        try (Producer producer = stream.newProducer(ProducerLimits.DEFAULT)) {
            RecordId aged = awaited(producer.send(Row.of(5L, "a")));
            assertThat(byId(stream).get(aged)).isEqualTo(Row.of(5L, "a"));
        }
    }

    @Test
    void aFullBufferMakesTheCallerWaitAndAFailureEndsEveryResult() throws Exception {
        Table stream = create(TestTables.LOG);
        try (LossyProxy proxy = new LossyProxy(server.address());
                Connection lossy = Connection.open(proxy.address())) {
            Producer producer = lossy.table(stream.path()).newProducer(ProducerLimits.DEFAULT.withBuffer(10_000));
            assertThat(awaited(producer.send(Row.of(0L, "a")))).isNotNull();
            proxy.loseReplies();
            List<CompletableFuture<RecordId>> ids = new CopyOnWriteArrayList<>();
            FutureTask<?> sending = new FutureTask<>(
                    () -> rows(0, 1000, "a".repeat(1000)).forEach(row -> ids.add(producer.send(row))), null);
            Thread sender = new Thread(sending);
            sender.start();
            await().atMost(Duration.ofMinutes(1))
                    .until(() -> ids.size() >= 10 && sender.getState() == Thread.State.WAITING);
            assertThat(ids).hasSize(10);

            server.admin().dropTable(stream.path());
            proxy.reset();
            assertRefused(ErrorCode.TABLE_NOT_FOUND, "dropped", () -> Threads.join(sending));
            assertRefused(ErrorCode.TABLE_NOT_FOUND, "dropped", producer::close);
            ids.forEach(id -> assertRefused(ErrorCode.TABLE_NOT_FOUND, "dropped", () -> Threads.join(id)));
        }
    }

    @Test
    void shardsDivideTheHashesAndAReaderStartsAtARecord() throws Exception {
        Table stream = create(Streams.JSON.withOption("bucket.num", "3"));
        List<CompletableFuture<RecordId>> ids = new ArrayList<>();
        try (Producer producer = stream.newProducer(ProducerLimits.DEFAULT)) {
            IntStream.range(0, 5).forEach(i -> ids.add(producer.send(Row.of("k", "[" + i + "]"))));
        }
        RecordId third = awaited(ids.get(2));
        long hash = Integer.toUnsignedLong(new BucketHasher(server.spec(stream), new int[] {0})
                .hash(new JavaRow(List.of(Field.of("key", DataType.STRING))).of(Row.of("k"))));
        List<ShardInfo> shards = streams.shards(stream.path());
        assertThat(shards).extracting(ShardInfo::endHash).containsExactly(1431655766L, 2863311531L, 1L << 32);
        assertThat(shards)
                .filteredOn(shard -> shard.firstHash() <= hash && hash < shard.endHash())
                .extracting(shard -> shard.bucket().id())
                .containsExactly(third.bucketId());

        try (LogScanner scanner = stream.scanLog().fromRecord(third).open()) {
            assertThat(ConnectedServer.rowsOf(scanner.poll(Duration.ofMinutes(1)))
                            .get(0))
                    .isEqualTo(Row.of("k", "[2]"));
            assertThat(scanner.positions()).containsOnlyKeys(third.bucketId());
        }
        assertRefused(
                ErrorCode.INVALID_ARGUMENT,
                "another table",
                () -> create(Streams.RAW).scanLog().fromRecord(third).open());
        assertRefused(ErrorCode.UNSUPPORTED, "not a stream", () -> create(TestTables.KEYED));
        assertThat(streams.list())
                .filteredOn(one -> one.path().equals(stream.path()))
                .extracting(StreamInfo::createdAt)
                .containsExactly(server.clock().instant());
    }

    @Test
    void aRecordMustKeepToItsStreamsRules() {
        Table stream = create(Streams.JSON.withOption("table.record.max-size", "20"));
        try (Producer producer = stream.newProducer(ProducerLimits.DEFAULT)) {
            for (String broken : List.of("", "{\"a\":", "1 2", "\"open", "nope")) {
                assertRefused(ErrorCode.INVALID_ROW, "must be JSON", () -> producer.send(Row.of("k", broken)));
            }
            assertRefused(ErrorCode.LIMIT_EXCEEDED, "has 21 bytes", () -> producer.send(Row.of("k", "1".repeat(20))));
            producer.send(Row.of("k", "1".repeat(19)));
        }

        // The server holds a writer that was opened before to the new limit.
        server.admin().alterOptions(stream.path(), Map.of("table.record.max-size", "5"), List.of());
        assertRefused(
                ErrorCode.LIMIT_EXCEEDED,
                "max-size",
                () -> ConnectedServer.append(stream, List.of(Row.of("k", "12345"))));
        assertThat(server.log(stream)).hasSize(1);
    }
}
