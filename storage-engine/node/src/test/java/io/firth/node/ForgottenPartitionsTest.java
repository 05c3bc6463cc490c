package io.firth.node;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import io.firth.ErrorCode;
import io.firth.batch.BatchBuilder;
import io.firth.batch.PayloadWriter;
import io.firth.client.ConditionalWrite;
import io.firth.client.KeyLookup;
import io.firth.client.LogScan;
import io.firth.client.LogScanner;
import io.firth.client.PrefixLookup;
import io.firth.client.Producer;
import io.firth.client.ProducerLimits;
import io.firth.client.RecordId;
import io.firth.client.Subscriber;
import io.firth.client.Table;
import io.firth.client.UpsertWriter;
import io.firth.client.rpc.Cluster;
import io.firth.client.subscribe.RecordFetcher;
import io.firth.client.write.StagedCommit;
import io.firth.filter.Filters;
import io.firth.gateway.read.Tail;
import io.firth.lake.Follower;
import io.firth.lake.Plan;
import io.firth.lake.Position;
import io.firth.lake.UnionTable;
import io.firth.proto.Clearing;
import io.firth.proto.CommitRequest;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.DescribeTableRequest;
import io.firth.proto.PartitionMeta;
import io.firth.proto.StorageServiceGrpc;
import io.firth.proto.SubscriptionMeta;
import io.firth.proto.TableView;
import io.firth.proto.WriteRequest;
import io.firth.row.JavaRow;
import io.firth.spec.Bucket;
import io.firth.spec.Partitions;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Predicate;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.FollowedRows;
import io.firth.testing.TestTables;
import io.firth.wire.Channels;
import io.firth.wire.Credentials;
import io.firth.wire.Protocol;
import io.firth.wire.Threads;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
@Tag("slow")
class ForgottenPartitionsTest {
    @RegisterExtension
    static final TestNode NODE = new TestNode();

    private static final String LAKE = "table.datalake.enabled=true";
    private static final Duration LONG = Duration.ofDays(1000);
    private static final TableDefinition BY_V = TestTables.with(
            TestTables.LOG.partitionedBy("v"), "bucket.num=2", "bucket.key=id", "table.datalake.freshness=1000d");

    private static TablePath create(boolean keyed, String... options) {
        TableDefinition table = BY_V.withOption("table.log.ttl", "1d");
        return NODE.create(TestTables.with(keyed ? table.withPrimaryKey("id", "v") : table, options));
    }

    private static TableView view(TablePath path) {
        return NODE.connection().cluster().describe(NODE.spec(path).id());
    }

    private static List<Object> known(TablePath path) {
        return view(path).getPartitionsList().stream()
                .map(partition ->
                        Partitions.row(NODE.spec(path), partition.getKey()).get(0))
                .toList();
    }

    /** Each time two days go by, and retention runs once. */
    private static void pass(int times, TablePath path) {
        for (int i = 0; i < times; i++) {
            NODE.clock().advance(Duration.ofDays(2));
            NODE.admin().expire(path);
        }
    }

    private static void drop(TablePath path, String partition) {
        assertThat(NODE.admin().dropPartition(path, Row.of(partition))).isTrue();
    }

    /** Its log is trimmed, it is marked, and it is forgotten. */
    private static void forget(TablePath path, String partition) {
        drop(path, partition);
        pass(3, path);
        assertThat(known(path)).doesNotContain(partition);
    }

    private static List<Row> poll(LogScanner scanner, int count) {
        List<Row> rows = new ArrayList<>();
        while (rows.size() < count) {
            scanner.poll(Duration.ofSeconds(1))
                    .forEach(batch -> IntStream.range(0, batch.size())
                            .mapToObj(batch::row)
                            .forEach(rows::add));
        }
        return rows;
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aTableThatRetiresAPartitionEachPeriodStaysTheSameSize(boolean keyed) throws IOException {
        TableDefinition daily = TestTables.with(
                TableDefinition.of(Field.of("id", DataType.BIGINT), Field.of("day", DataType.DATE))
                        .partitionedBy("day"),
                "bucket.num=2",
                "table.auto-partition.enabled=true",
                "table.auto-partition.num-retention=1");
        TablePath path =
                NODE.create(keyed ? daily.withPrimaryKey("id", "day").withOption("table.log.ttl", "1d") : daily);
        NODE.connection().subscriptions().create("daily", path.toString(), Map.of());
        List<Integer> sizes = new ArrayList<>();
        try (Subscriber subscriber = NODE.connection().subscriptions().join("daily")) {
            for (int day = 0; day < 10; day++) {
                NODE.write(
                        path,
                        List.of(Row.of(1L, LocalDate.ofInstant(NODE.clock().instant(), ZoneOffset.UTC))));
                while (NODE.connection().subscriptions().describe("daily").backlog() > 0) {
                    subscriber.poll(100, Duration.ofSeconds(1)).forEach(subscriber::acknowledge);
                    subscriber.flush();
                }
                NODE.clock().advance(Duration.ofDays(1));
                NODE.admin().expire(path);
                sizes.add(view(path).getPartitionsCount() + view(path).getFloorsCount());
            }
        }
        NODE.connection().subscriptions().delete("daily", true);

        assertThat(sizes.subList(8, 10)).containsOnly(sizes.get(7));
        assertThat(NODE.read(path)).hasSize(1);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void writersAndLookupsThatKnewItFindItsSuccessor(int passesAfterwards) throws IOException {
        TablePath path = create(true);
        Table table = NODE.connection().table(path);
        KeyLookup lookup = table.newLookup();
        PrefixLookup prefix = table.newPrefixLookup("id", "v");
        try (UpsertWriter writer = table.newUpsertWriter()) {
            Stream.concat(rows(0, 8, "a").stream(), rows(0, 8, "b").stream()).forEach(writer::upsert);
            writer.flush();
            assertThat(lookup.get(Row.of(1L, "a"))).isPresent();
            assertThat(prefix.get(Row.of(1L, "a"))).hasSize(1);

            forget(path, "a");
            pass(passesAfterwards, path);
            NODE.stop();
            NODE.start();
            Stream.concat(rows(8, 16, "b").stream(), rows(8, 16, "a").stream()).forEach(writer::upsert);
            writer.flush();
            writer.upsert(Row.of(16L, "a"));
        }

        assertSameRows(
                NODE.read(path),
                Stream.concat(rows(8, 17, "a").stream(), rows(0, 16, "b").stream())
                        .toList());
        assertThat(lookup.getAll(List.of(Row.of(1L, "a"), Row.of(9L, "a"))))
                .containsExactly(Optional.empty(), Optional.of(Row.of(9L, "a")));
        assertThat(prefix.get(Row.of(9L, "a"))).hasSize(1);
    }

    @Test
    void aProducerLearnsWhereItsRecordWent() {
        TablePath path = create(false);
        Table table = NODE.connection().table(path);
        try (Producer producer = table.newProducer(ProducerLimits.DEFAULT)) {
            RecordId before = producer.send(Row.of(1L, "a")).join();
            forget(path, "a");
            RecordId after = producer.send(Row.of(1L, "a")).join();

            assertThat(after.bucketId()).isNotEqualTo(before.bucketId());
            try (LogScanner scanner = table.scanLog().fromRecord(after).open()) {
                assertThat(poll(scanner, 1)).containsExactly(Row.of(1L, "a"));
            }
        }
    }

    @Test
    void aWriterThatFillsItAgainKeepsIt() {
        TablePath path = create(true);
        try (UpsertWriter writer = NODE.connection().table(path).newUpsertWriter()) {
            writer.upsert(Row.of(1L, "a"));
            writer.flush();
            drop(path, "a");
            pass(2, path);
            assertThat(view(path).getPartitions(0).hasSpent()).isTrue();
            writer.upsert(Row.of(2L, "a"));
        }
        pass(4, path);

        assertThat(NODE.read(path)).containsExactly(Row.of(2L, "a"));
    }

    @Test
    void oneBucketThatCannotBeSealedLiftsTheSealsOfTheOthers() {
        TablePath path = create(true);
        Cluster cluster = NODE.connection().cluster();
        TableSpec table = NODE.spec(path);
        try (UpsertWriter writer = NODE.connection().table(path).newUpsertWriter();
                StagedCommit commit = new StagedCommit(cluster)) {
            rows(0, 8, "a").forEach(writer::upsert);
            writer.flush();
            drop(path, "a");
            pass(2, path);
            NODE.clock().advance(Duration.ofDays(2));
            // A batch that the coordinator cannot see, as one is that comes between its look and its seals.
            Bucket bucket = new Bucket(view(path).getPartitions(0), 0);
            BatchBuilder batch = BatchBuilder.strict(table.schema().columns());
            batch.append(new JavaRow(table.schema().columns()).of(Row.of(1L, "a")), ChangeType.INSERT);
            WriteRequest.Builder staged = WriteRequest.newBuilder()
                    .setRoute(cluster.route(table.id(), bucket.group()))
                    .setCommitId(commit.begin(table));
            staged.addBatchesBuilder()
                    .setBucket(bucket.id())
                    .setWriter(1)
                    .setPayload(ByteString.copyFrom(
                            PayloadWriter.forTransfer(table, table.allColumns()).encode(batch.view())));
            cluster.send(bucket.group(), StorageServiceGrpc.getWriteMethod(), staged.build())
                    .join();

            NODE.admin().expire(path);

            assertThat(view(path).getPartitions(0).hasSpent()).isFalse();
            rows(10, 18, "a").forEach(writer::upsert);
        }
        assertSameRows(NODE.read(path), rows(10, 18, "a"));
    }

    @Test
    void aCommitThatBeganEarlierKeepsIt() {
        TablePath path = create(false);
        NODE.write(path, rows(0, 4, "a"));
        drop(path, "a");
        pass(1, path);
        try (StagedCommit commit = new StagedCommit(NODE.connection().cluster())) {
            TableSpec table = NODE.spec(path);
            commit.writer(table).write(new JavaRow(table.schema().columns()).of(Row.of(9L, "a")), ChangeType.INSERT);
            pass(3, path);
            commit.commit(CommitRequest.newBuilder());
        }
        assertThat(NODE.read(path)).containsExactly(Row.of(9L, "a"));
    }

    @Test
    void aReaderWithoutALeaseGoesOnOnlyIfItHadReadIt() {
        TablePath path = create(true);
        LogScan scan = NODE.connection().table(path).scanLog();
        Instant beginning = NODE.clock().instant();
        Map<Long, Long> unaware;
        Map<Long, Long> behind;
        Map<Long, Long> atEnd;
        try (LogScanner scanner = scan.open()) {
            unaware = scanner.positions();
            NODE.write(path, rows(0, 4, "a"));
            poll(scanner, 4);
            behind = scanner.positions();
            NODE.clock().advance(Duration.ofMinutes(1));
            drop(path, "a");
            poll(scanner, 4);
            atEnd = scanner.positions();
            pass(4, path);
            NODE.write(path, rows(7, 8, "a"));

            assertThat(poll(scanner, 1)).containsExactly(Row.of(7L, "a"));
            assertThat(scanner.positions()).doesNotContainKeys(atEnd.keySet().toArray(Long[]::new));
        }

        for (LogScan start : List.of(scan, scan.fromPositions(atEnd), scan.fromTime(beginning.plusSeconds(61)))) {
            try (LogScanner scanner = start.open()) {
                assertThat(poll(scanner, 1)).containsExactly(Row.of(7L, "a"));
            }
        }
        for (LogScan start :
                List.of(scan.fromPositions(unaware), scan.fromPositions(behind), scan.fromTime(beginning))) {
            assertRefused(
                    ErrorCode.OFFSET_EXPIRED,
                    "dropped or retired",
                    () -> start.open().close());
        }
        assertRefused(
                ErrorCode.OFFSET_EXPIRED,
                "have expired",
                () -> NODE.read(path, NODE.scan(path).asOf(beginning)));
        assertThat(NODE.read(path, NODE.scan(path).asOf(beginning.plusSeconds(61))))
                .isEmpty();
    }

    @Test
    void aFollowerThatWasAwayStillHearsOfTheDrop() {
        TablePath path = create(false);
        NODE.write(path, rows(0, 4, "a"));
        Position position;
        try (Follower follower = NODE.reader().follow(NODE.scan(path))) {
            new FollowedRows(BY_V.schema()).readCut(follower);
            position = follower.position().orElseThrow();
            follower.commit(position);
        }
        forget(path, "a");

        try (Follower follower = NODE.reader().resume(position)) {
            assertRefused(ErrorCode.ROWS_DELETED, "dropped", () -> follower.poll(Duration.ofSeconds(30)));
        }
    }

    @Test
    void aFollowerOfOtherPartitionsGoesOn() {
        TablePath path = create(false);
        NODE.write(path, List.of(Row.of(0L, "a"), Row.of(0L, "b")));
        FollowedRows seen = new FollowedRows(BY_V.schema());
        try (Follower follower = NODE.reader().follow(NODE.scan(path).filter(Predicate.eq("v", "b")))) {
            seen.readCut(follower);
            drop(path, "a");
            for (long id = 1; id <= 5; id++) {
                follower.commit(follower.position().orElseThrow());
                pass(1, path);
                NODE.write(path, rows(id, id + 1, "b"));
                seen.readCut(follower);
            }
        }
        assertThat(known(path)).containsExactly("b");
        assertSameRows(seen.rows(), rows(0, 6, "b"));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void itStaysWhileTheLakeOrALeaseHasItsRows(boolean keyed) {
        TablePath path = create(keyed, LAKE);
        NODE.write(path, rows(0, 4, "a"));
        NODE.admin().tier(path);
        UnionTable.open(NODE.connection(), path).acquireLease(path.name(), LONG);
        drop(path, "a");
        pass(3, path);
        assertSameRows(NODE.read(path, NODE.scan(path).lakeOnly()), rows(0, 4, "a"));

        NODE.admin().tier(path);
        pass(3, path);
        assertSameRows(NODE.read(path, NODE.scan(path).atLease(path.name())), rows(0, 4, "a"));

        NODE.admin().releaseLease(path.name());
        pass(4, path);
        assertThat(known(path)).isEmpty();

        NODE.write(path, rows(8, 10, "a"));
        assertSameRows(NODE.read(path), rows(8, 10, "a"));
        NODE.admin().tier(path);
        assertSameRows(NODE.read(path, NODE.scan(path).lakeOnly()), rows(8, 10, "a"));
        assertThat(view(path).getSeam().getEndsMap().keySet())
                .isSubsetOf(Lists.transform(Bucket.of(view(path).getPartitionsList()), Bucket::id));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aRetiredPartitionGoesOnlyWithItsRowsInTheLake(boolean keyed) {
        TablePath path = create(
                keyed,
                LAKE,
                "table.auto-partition.enabled=true",
                "table.auto-partition.num-retention=1",
                "table.auto-partition.num-precreate=0");
        String old = "20200101";
        NODE.write(path, rows(0, 4, old));
        NODE.admin().tier(path);
        pass(4, path);
        NODE.write(path, rows(3, 5, old));
        assertThat(NODE.read(path)).hasSize(keyed ? 5 : 6);

        StagedCommit.clearNow(
                NODE.connection().cluster(),
                NODE.spec(path),
                Clearing.newBuilder().setMatching(Filters.ALL));
        NODE.admin().tier(path);
        pass(3, path);

        assertThat(known(path)).doesNotContain(old);
        assertThat(NODE.read(path, NODE.scan(path).lakeOnly())).isEmpty();
    }

    @Test
    void aRecoveryKeepsWhatIsForgottenAndStartsTheRestAnew() throws IOException {
        try (TestNode node = new TestNode()) {
            node.start();
            TablePath path = node.create(BY_V.withOption("table.log.ttl", "1d"));
            node.write(path, List.of(Row.of(0L, "a"), Row.of(0L, "b")));
            for (String dropped : List.of("a", "none", "b")) {
                node.admin().dropPartition(path, Row.of(dropped));
                node.clock().advance(Duration.ofDays(2));
                node.admin().expire(path);
            }
            long id = node.spec(path).id();
            assertThat(node.connection().cluster().describe(id).getPartitionsList())
                    .singleElement()
                    .matches(PartitionMeta::hasSpent);
            node.stop();
            FolderRecovery.run(node.data(), Map.of(), true, line -> {});
            node.start();

            TableView recovered = node.connection().cluster().describe(id);
            assertThat(recovered.getPartitionsList()).singleElement().matches(partition -> !partition.hasSpent());
            assertThat(recovered.getForgotten().getRecords()).isEqualTo(1);
            node.write(path, List.of(Row.of(1L, "a"), Row.of(1L, "b")));
            assertThat(node.read(path)).containsExactlyInAnyOrder(Row.of(1L, "a"), Row.of(1L, "b"));
        }
    }

    @Test
    void aClientOfTheFirstReleaseIsRefused() {
        TablePath path = create(false);
        NODE.write(path, rows(0, 1, "a"));
        forget(path, "a");
        DescribeTableRequest request = DescribeTableRequest.newBuilder()
                .setId(NODE.spec(path).id())
                .setWithPartitions(true)
                .build();
        try (Channels channels = new Channels(Credentials.of(Map.of()))) {
            channels.speak(Protocol.FIRST, 0);

            assertRefused(
                    ErrorCode.UNKNOWN_VERSION,
                    "Upgrade the client",
                    () -> Threads.join(channels.call(
                            NODE.address(), CoordinatorServiceGrpc.getDescribeTableMethod(), request, Duration.ZERO)));
        }
    }

    @Test
    void aWriteThatHadReadItIsRefused() {
        TablePath path = create(true);
        NODE.write(path, rows(0, 1, "a"));
        try (ConditionalWrite write = NODE.connection().table(path).newConditionalWrite()) {
            assertThat(write.get(Row.of(0L, "a"))).isPresent();
            forget(path, "a");
            write.put(Row.of(0L, "b"));

            assertRefused(ErrorCode.WRITE_CONFLICT, "expired", write::commit);
        }
    }

    @Test
    void aTailGoesOnOnlyFromItsEnd() {
        TablePath path = create(false);
        Supplier<Tail> tails = () -> new Tail(
                NODE.connection().cluster(),
                new RecordFetcher(NODE.connection().cluster()),
                NODE.spec(path),
                SubscriptionMeta.Feed.TABLE);
        Tail behind = tails.get();
        behind.start("latest", OptionalLong.empty());
        NODE.write(path, rows(0, 4, "a"));
        Tail atEnd = tails.get();
        atEnd.start("latest", OptionalLong.empty());
        forget(path, "a");
        NODE.write(path, rows(0, 1, "a"));

        assertThat(atEnd.next(10, Duration.ZERO).join()).hasSize(1);
        assertRefused(
                ErrorCode.OFFSET_EXPIRED, "dropped or retired", () -> Threads.join(behind.next(10, Duration.ZERO)));
    }

    @Test
    void aRestoredTableKnowsWhatItsLogLacks() throws IOException {
        TablePath path = create(false);
        Instant beginning = NODE.clock().instant();
        NODE.write(path, rows(0, 4, "a"));
        forget(path, "a");
        NODE.write(path, rows(0, 4, "b"));
        TestBackups backups = new TestBackups(NODE, NODE);
        backups.take(path);
        NODE.admin().dropTable(path);
        backups.restoreElsewhere(path);

        assertSameRows(NODE.read(path), rows(0, 4, "b"));
        assertRefused(
                ErrorCode.OFFSET_EXPIRED,
                "dropped or retired",
                () -> NODE.connection()
                        .table(path)
                        .scanLog()
                        .fromTime(beginning)
                        .open()
                        .close());
    }

    @Test
    void aTableThatKeepsItsLogKeepsWhatWasDropped() {
        TablePath path = NODE.create(BY_V);
        NODE.write(path, rows(0, 4, "a"));
        NODE.admin().createPartition(path, Row.of("empty"));
        Instant before = NODE.clock().instant();
        pass(1, path);
        drop(path, "a");
        forget(path, "empty");

        assertSameRows(NODE.read(path, NODE.scan(path).asOf(before)), rows(0, 4, "a"));
    }

    @Test
    void aPlanFromBeforeCanStillBeRead() {
        TablePath path = create(true);
        NODE.write(path, rows(0, 4, "a"));
        drop(path, "a");
        try (Plan plan = NODE.scan(path).leaseDuration(LONG).plan()) {
            pass(5, path);

            assertThat(known(path)).isEmpty();
            assertThat(NODE.read(path, plan.splits(), NODE.reader())).isEmpty();
        }
        pass(1, path);
    }
}
