package io.firth.client;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.Lists;
import com.google.common.collect.Multimaps;
import io.firth.ErrorCode;
import io.firth.client.read.Cut;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Operations;
import io.firth.client.write.Rescale;
import io.firth.client.write.RowWriter;
import io.firth.client.write.StagedCommit;
import io.firth.proto.Change;
import io.firth.proto.CommitRequest;
import io.firth.proto.ForgetHistory;
import io.firth.proto.PartitionMeta;
import io.firth.proto.PrepareLayout;
import io.firth.proto.TableId;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.testing.Rows;
import io.firth.wire.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntConsumer;
import java.util.function.LongConsumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Clients go on while their table is rescaled, and while its buckets move. */
class RescaleTest {
    @RegisterExtension
    static final ConnectedServer server = new ConnectedServer();

    private static final Duration LONG = Duration.ofMinutes(1);
    private static final int KEYS = 40;
    private static final TableDefinition SUMS = TableDefinition.of(
                    Field.of("id", DataType.BIGINT), Field.of("n", DataType.BIGINT))
            .withPrimaryKey("id")
            .withOption("bucket.num", "2")
            .withOption("table.merge-engine", "aggregation")
            .withOption("fields.n.agg", "sum");
    private static final TableDefinition EVENTS = TableDefinition.of(
                    Field.of("id", DataType.BIGINT), Field.of("n", DataType.BIGINT))
            .withOption("bucket.num", "2")
            .withOption("bucket.key", "id");

    private final Cluster cluster = server.connection().cluster();

    private void rescale(Table table, int buckets) {
        Rescale.run(cluster, server.spec(table).id(), buckets);
    }

    private void moveAll(Table table, int to) {
        IntStream.rangeClosed(1, 4)
                .filter(from -> from != to)
                .forEach(from -> new Operations(cluster).moveBuckets(table.path(), from, to));
    }

    /**
     * Runs each step again and again, in a thread of its own, while the buckets change. Returns how often they ran in
     * all.
     */
    private long amidChanges(Table table, List<LongConsumer> steps) {
        AtomicBoolean changing = new AtomicBoolean(true);
        AtomicLong done = new AtomicLong();
        List<CompletableFuture<Void>> threads = steps.stream()
                .map(step -> CompletableFuture.runAsync(
                        () -> {
                            for (long round = 1; changing.get(); round++) {
                                step.accept(round);
                                done.incrementAndGet();
                            }
                        },
                        task -> new Thread(task).start()))
                .toList();
        try {
            for (int buckets : List.of(5, 1, 3)) {
                for (Runnable change :
                        List.<Runnable>of(() -> rescale(table, buckets), () -> moveAll(table, 1 + buckets % 4))) {
                    long before = done.get();
                    await().atMost(LONG)
                            .pollInterval(Duration.ofMillis(1))
                            .until(() ->
                                    done.get() > before + 6 || threads.stream().anyMatch(Future::isDone));
                    change.run();
                }
            }
        } finally {
            changing.set(false);
        }
        threads.forEach(Threads::join);
        return done.get();
    }

    private static List<Row> eachKeyWith(long value) {
        return LongStream.range(0, KEYS).mapToObj(id -> Row.of(id, value)).toList();
    }

    private static List<Row> keys() {
        return LongStream.range(0, KEYS).mapToObj(Row::of).toList();
    }

    private static void assertEachKeyCountsUp(List<Row> rows, long to) {
        assertThat(Multimaps.index(rows, row -> row.get(0)).asMap())
                .hasSize(KEYS)
                .allSatisfy((key, own) -> assertThat(own)
                        .extracting(row -> row.get(1))
                        .isEqualTo(LongStream.rangeClosed(1, to).boxed().toList()));
    }

    @Test
    void sumsStayExactAndLookupsNeverGoBack() {
        Table table = server.create(SUMS);
        AtomicLong added = new AtomicLong();
        KeyLookup lookup = table.newLookup();
        long rounds;
        try (UpsertWriter writer = table.newUpsertWriter()) {
            rounds = amidChanges(
                    table,
                    List.of(
                            round -> {
                                eachKeyWith(1).forEach(writer::upsert);
                                writer.flush();
                                added.incrementAndGet();
                            },
                            round -> {
                                server.commit(table, eachKeyWith(1), CommitRequest.newBuilder());
                                added.incrementAndGet();
                            },
                            round -> {
                                long least = added.get();
                                assertThat(lookup.getAll(keys()))
                                        .allMatch(row -> row.map(found -> (Long) found.get(1))
                                                        .orElse(0L)
                                                >= least);
                            }));
        }
        assertThat(rounds).isPositive();
        assertThat(lookup.getAll(keys())).map(Optional::orElseThrow).isEqualTo(eachKeyWith(added.get()));
        assertThat(server.admin().listBuckets(table.path())).hasSize(3);
    }

    @Test
    void readersGetEachKeyInOrderAndAProducerTheTrueIds() {
        Table table = server.create(EVENTS);
        String name = table.path().name();
        server.connection().subscriptions().create(name, table.path().toString(), Map.of("delivery", "key_ordered"));
        Map<Row, CompletableFuture<RecordId>> ids = new ConcurrentHashMap<>();
        List<Row> scanned = new ArrayList<>();
        List<Delivery> delivered = new ArrayList<>();
        try (LogScanner scanner = table.scanLog().open();
                Subscriber subscriber = server.connection().subscriptions().join(name)) {

            // It takes few at a time, so that it is behind at each rescale.

            IntConsumer consume = count -> {
                for (Delivery record : subscriber.poll(count, Duration.ofMillis(10))) {
                    delivered.add(record);
                    subscriber.acknowledge(record);
                }
                subscriber.flush();
            };
            try (Producer producer =
                    table.newProducer(new ProducerLimits(100, 1 << 20, Duration.ofMillis(5), 1 << 20))) {
                long unused = amidChanges(
                        table,
                        List.of(
                                round -> {
                                    eachKeyWith(round).forEach(row -> ids.put(row, producer.send(row)));
                                    if (round % 3 == 0) {
                                        producer.flush();
                                    }
                                },
                                round -> scanned.addAll(ConnectedServer.rowsOf(scanner.poll(Duration.ofMillis(10)))),
                                round -> consume.accept(7)));
            }
            await().atMost(LONG)
                    .pollInSameThread()
                    .pollInterval(Duration.ofMillis(1))
                    .until(() -> {
                        consume.accept(10_000);
                        scanned.addAll(ConnectedServer.rowsOf(scanner.poll(Duration.ZERO)));
                        return Math.min(delivered.size(), scanned.size()) >= ids.size();
                    });
        }
        assertEachKeyCountsUp(scanned, ids.size() / KEYS);
        assertEachKeyCountsUp(Lists.transform(delivered, Delivery::row), ids.size() / KEYS);
        assertThat(delivered)
                .allMatch(record -> record.id().equals(ids.get(record.row()).join()));
        assertThat(Multimaps.index(delivered, record -> record.row().get(0))
                        .asMap()
                        .values())
                .allSatisfy(own -> assertThat(
                                own.stream().map(record -> record.id().offset()).toList())
                        .isSorted());
        assertThat(server.connection().subscriptions().describe(name).backlog()).isZero();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aCommitThatWasStagedBeforeTakesEffectAfter(boolean keyed) {
        Table table = server.create(keyed ? SUMS : EVENTS);
        TableSpec spec = server.spec(table);
        try (StagedCommit commit = new StagedCommit(cluster)) {
            RowWriter writer = commit.writer(spec);
            writer.write(Rows.batch(spec.schema().columns(), eachKeyWith(keyed ? 1 : 2)), ChangeType.INSERT);
            commit.flush();
            moveAll(table, 2);
            rescale(table, 7);
            server.commit(table, eachKeyWith(1), CommitRequest.newBuilder());
            rescale(table, 3);
            moveAll(table, 4);
            writer.write(Rows.batch(spec.schema().columns(), eachKeyWith(keyed ? 1 : 3)), ChangeType.INSERT);
            commit.commit(CommitRequest.newBuilder());
        }
        assertEachKeyCountsUp(server.log(table).stream().distinct().toList(), 3);
    }

    @Test
    void aRescaleThatDoesNotCommitLeavesNothing() throws IOException {
        Table table = server.create(SUMS);
        ConnectedServer.upsert(table, eachKeyWith(1));
        long tableId = server.spec(table).id();
        long commit = cluster.change(
                        Change.newBuilder().setBeginCommit(TableId.newBuilder().setId(tableId)))
                .getCommit()
                .getCommitId();
        Change.Builder prepare = Change.newBuilder()
                .setPrepareLayout(PrepareLayout.newBuilder().setCommitId(commit).setBuckets(9));
        Bucket abandoned = new Bucket(cluster.change(prepare).getPartitions(1), 0);
        server.crash();
        server.start();
        assertThat(server.admin().listBuckets(table.path())).hasSize(2);
        rescale(table, 4);
        assertRefused(ErrorCode.COMMIT_ABORTED, "no longer open", () -> cluster.change(prepare));
        assertRefused(
                ErrorCode.INVALID_ARGUMENT,
                "no bucket",
                () -> Cut.take(cluster, cluster.describe(tableId), List.of(abandoned), OptionalLong.empty()));
        assertThat(table.newLookup().getAll(keys())).map(Optional::orElseThrow).isEqualTo(eachKeyWith(1));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aClosedGenerationIsForgottenAfterItsLog(boolean keyed) {
        Table table = server.create((keyed ? SUMS : EVENTS).withOption("table.log.ttl", "1h"));
        long tableId = server.spec(table).id();
        server.commit(table, eachKeyWith(1), CommitRequest.newBuilder());
        rescale(table, 3);
        for (int day = 0; day < 5; day++) {
            server.clock().advance(Duration.ofDays(1));
            server.admin().expire(table.path());
        }
        assertThat(cluster.describe(tableId).getPartitionsList())
                .extracting(PartitionMeta::getGeneration)
                .containsExactly(1);
        server.commit(table, eachKeyWith(1), CommitRequest.newBuilder());
        assertThat(server.log(table)).containsAll(eachKeyWith(keyed ? 2 : 1)).hasSize(keyed ? 2 * KEYS : KEYS);
    }

    @Test
    void whatCannotBeHonouredIsRefused() {
        Table table = server.create(EVENTS);
        assertRefused(ErrorCode.INVALID_OPTION, "bucket.num", () -> rescale(table, 0));
        assertRefused(ErrorCode.INVALID_OPTION, "bucket.num", () -> rescale(table, 5000));
        assertRefused(
                ErrorCode.INVALID_OPTION,
                "sys.rescale",
                () -> server.admin().alterOptions(table.path(), Map.of("bucket.num", "3"), List.of()));
        assertRefused(
                ErrorCode.INVALID_ARGUMENT,
                "from 1 to 4",
                () -> new Operations(cluster).moveBuckets(table.path(), 1, 5));
    }

    @Test
    void aClosedShardIsListedAndTellsItsReaderSo() {
        Table table = server.create(EVENTS);
        server.commit(table, eachKeyWith(1), CommitRequest.newBuilder());
        rescale(table, 1);
        List<ShardInfo> shards = server.connection().streams().shards(table.path());
        assertThat(shards).extracting(ShardInfo::closed).containsExactly(true, true, false);
        List<Row> read = new ArrayList<>();
        assertRefused(ErrorCode.INVALID_ARGUMENT, "closed it", () -> {
            try (LogScanner scanner =
                    table.scanLog().inBucket(shards.get(0).bucket().id()).open()) {
                for (int poll = 0; poll < 5; poll++) {
                    read.addAll(ConnectedServer.rowsOf(scanner.poll(Duration.ofSeconds(1))));
                }
            }
        });
        assertThat(read).hasSize((int) shards.get(0).bucket().endOffset());
    }

    @Test
    void aPurgeEndsARescaleThatWasLeftOpen() {
        long tableId = server.spec(server.create(SUMS)).id();
        long commit = cluster.change(
                        Change.newBuilder().setBeginCommit(TableId.newBuilder().setId(tableId)))
                .getCommit()
                .getCommitId();
        Change.Builder prepare = Change.newBuilder()
                .setPrepareLayout(PrepareLayout.newBuilder().setCommitId(commit).setBuckets(9));
        cluster.change(prepare);
        cluster.change(Change.newBuilder().setRenewCommit(commit));
        cluster.change(
                Change.newBuilder().setForgetHistory(ForgetHistory.newBuilder().setTableId(tableId)));
        assertRefused(ErrorCode.COMMIT_ABORTED, "no longer open", () -> cluster.change(prepare));
    }
}
