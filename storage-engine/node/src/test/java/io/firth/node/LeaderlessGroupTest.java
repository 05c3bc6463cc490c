package io.firth.node;

import static io.firth.node.TestNodes.eventually;
import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.util.concurrent.MoreExecutors;
import io.firth.ErrorCode;
import io.firth.client.Subscriber;
import io.firth.client.read.Cut;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.StagedCommit;
import io.firth.client.write.StatementTurn;
import io.firth.lake.Plan;
import io.firth.lake.SplitReader;
import io.firth.lake.UnionTable;
import io.firth.lake.format.HadoopSettings;
import io.firth.lake.tiering.BucketRunner;
import io.firth.lake.tiering.Takeover;
import io.firth.lake.tiering.TieringWorker;
import io.firth.node.TestNodes.Member;
import io.firth.proto.Clearing;
import io.firth.proto.CommitRequest;
import io.firth.proto.PartitionMeta;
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
import io.firth.testing.TestCluster;
import io.firth.testing.TestTables;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/** Two nodes have one group each, and the one without the coordinator is down until the last test. */
@Tag("slow")
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class LeaderlessGroupTest {
    private static final TableDefinition ONE_BUCKET = TestTables.LOG.withOption("bucket.num", "1");
    private static final TableDefinition BOTH_GROUPS = TestTables.LOG.withOption("bucket.num", "2");
    private static final LocalDate LONG_AGO = LocalDate.of(2020, 1, 1);

    @TempDir
    static Path folder;

    private static TestNodes nodes;
    private static Cluster cluster;
    private static Member away;
    private static int lost;
    private static TablePath partitioned;
    private static TablePath expiring;
    private static TablePath daily;
    private static TablePath subscribed;
    private static TablePath dropped;
    private static StatementTurn interrupted;

    @BeforeAll
    static void loseAGroup() {
        nodes = new TestNodes(folder);
        nodes.options.putAll(Map.of("replication.factor", "1", "housekeeping.interval", "200ms"));
        nodes.found(2);
        cluster = nodes.connection().cluster();
        lost = nodes.leaderOf(1) == nodes.leaderOf(0) ? 2 : 1;
        away = nodes.leaderOf(lost);
        assertThat(nodes.leaderOf(3 - lost)).isSameAs(nodes.leaderOf(0)).isNotSameAs(away);

        partitioned = nodes.create(ONE_BUCKET.partitionedBy("id"));
        nodes.write(partitioned, rows(0, 16, "old"));
        expiring = inBothGroups();
        daily = nodes.create(TableDefinition.of(Field.of("day", DataType.DATE))
                .partitionedBy("day")
                .withOption("bucket.num", "1")
                .withOption("table.auto-partition.enabled", "true"));
        nodes.write(
                daily, LONG_AGO.datesUntil(LONG_AGO.plusDays(16)).map(Row::of).toList());
        subscribed = inBothGroups();
        dropped = inBothGroups();
        nodes.connection().subscriptions().create("both", subscribed.name(), Map.of());
        assertThat(nodes.connection().subscriptions().describe("both").backlog())
                .isEqualTo(20);
        interrupted = new StatementTurn(cluster, cluster.table(partitioned).id(), List.of());
        interrupted.hold();

        away.stop();
        eventually().until(() -> nodes.status().getProblemsList().contains("Group " + lost + " has no leader."));
        interrupted.close();
    }

    @AfterAll
    static void stop() {
        nodes.close();
    }

    private static TablePath inBothGroups() {
        TablePath path = nodes.create(BOTH_GROUPS.withOption("bucket.key", "id"));
        nodes.write(path, rows(0, 20, "old"));
        return path;
    }

    private static List<Bucket> buckets(TablePath path, boolean inLostGroup) {
        return Bucket.of(cluster.describe(cluster.table(path).id()).getPartitionsList()).stream()
                .filter(bucket -> (bucket.group() == lost) == inLostGroup)
                .toList();
    }

    private static TablePath createElsewhere(TableDefinition definition) {
        return Stream.generate(() -> nodes.create(definition))
                .filter(path -> buckets(path, true).isEmpty())
                .findFirst()
                .orElseThrow();
    }

    private static long idOf(PartitionMeta partition) {
        return (Long)
                Partitions.row(cluster.table(partitioned), partition.getKey()).get(0);
    }

    private static List<Row> readPartition(long id) {
        UnionTable table = UnionTable.open(nodes.connection(), partitioned);
        try (BufferAllocator allocator = new RootAllocator();
                Plan plan = table.scan().filter(Predicate.eq("id", id)).plan()) {
            return TestCluster.read(table.schema(), plan.splits(), new SplitReader(nodes.connection(), allocator));
        }
    }

    private static void commit(TablePath path, Row row, PartitionMeta... cleared) {
        TableSpec table = cluster.table(path);
        try (StagedCommit commit = new StagedCommit(cluster)) {
            commit.writer(table).write(new JavaRow(table.fields(table.allColumns())).of(row), ChangeType.INSERT);
            for (PartitionMeta partition : cleared) {
                commit.clear(table, Clearing.newBuilder().addPartitions(partition.getId()));
            }
            commit.commit(CommitRequest.newBuilder());
        }
    }

    @Test
    void otherTablesTakeCommitsAndStatements() {
        TablePath path = createElsewhere(ONE_BUCKET.withPrimaryKey("id"));
        commit(path, Row.of(1L, "a"));
        for (int statement = 0; statement < 2; statement++) {
            nodes.connection().table(path).readModifyWrite(write -> {
                write.put(Row.of(1L, write.get(Row.of(1L)).orElseThrow().get(1) + "+"));
                return write;
            });
        }
        assertThat(nodes.read(path)).containsExactly(Row.of(1L, "a++"));
    }

    @Test
    void otherPartitionsAreOverwrittenAppendedToAndRead() {
        PartitionMeta partition = buckets(partitioned, false).get(0).partition();
        long id = idOf(partition);
        commit(partitioned, Row.of(id, "first"), partition);
        commit(partitioned, Row.of(id, "second"), partition);
        commit(partitioned, Row.of(id, "appended"));
        nodes.write(partitioned, List.of(Row.of(id, "direct")));
        assertThat(readPartition(id))
                .containsExactly(Row.of(id, "second"), Row.of(id, "appended"), Row.of(id, "direct"));
    }

    @Test
    void anOverwriteInTheLostGroupIsNotDecided() {
        TableSpec table = cluster.table(partitioned);
        long lostPartition = buckets(partitioned, true).get(0).partition().getId();
        try (Cluster impatient =
                new Cluster(() -> List.of(nodes.leaderOf(0).address()), Map.of("client.retry.timeout", "1s"))) {
            assertRefused(
                    ErrorCode.OUTCOME_UNKNOWN,
                    "Group " + lost + " has no leader",
                    () -> StagedCommit.clearNow(
                            impatient, table, Clearing.newBuilder().addPartitions(lostPartition)));
        }
    }

    @Test
    void retentionGoesOnInTheOtherGroupWhileADroppedTableCannotBePurged() {
        nodes.connection().admin().dropTableForGood(dropped);
        nodes.connection().admin().alterOptions(expiring, Map.of("table.log.ttl", "1ms"), List.of());
        long id = cluster.table(expiring).id();
        eventually()
                .until(
                        () -> Cut.take(cluster, cluster.describe(id), buckets(expiring, false), OptionalLong.empty())
                                .buckets()
                                .get(0),
                        bucket -> bucket.end() > 0 && bucket.offsets().getStart() == bucket.end());
    }

    @Test
    void oldPartitionsOfTheOtherGroupAreRetired() {
        List<Row> waiting = buckets(daily, true).stream()
                .map(bucket ->
                        Partitions.row(cluster.table(daily), bucket.partition().getKey()))
                .filter(LeaderlessGroupTest::isLongAgo)
                .toList();
        assertThat(waiting).hasSizeBetween(1, 15);
        nodes.connection().admin().alterOptions(daily, Map.of("table.auto-partition.num-retention", "1"), List.of());
        eventually()
                .untilAsserted(() -> assertThat(nodes.connection().admin().listPartitions(daily))
                        .filteredOn(LeaderlessGroupTest::isLongAgo)
                        .containsExactlyInAnyOrderElementsOf(waiting));
    }

    private static boolean isLongAgo(Row partition) {
        return ((LocalDate) partition.get(0)).getYear() == LONG_AGO.getYear();
    }

    @Test
    void otherTablesAreTiered() {
        TableDefinition lake =
                TestTables.with(ONE_BUCKET, "table.datalake.enabled=true", "table.datalake.freshness=1s");
        TablePath stalled = nodes.create(lake.withOption("bucket.num", "2"));
        TablePath path = createElsewhere(lake);
        Set<String> names = Set.of(stalled.name(), path.name());

        // A worker of its own, whose calls to the lost group outlast the test.
        try (Cluster patient =
                        new Cluster(() -> List.of(nodes.leaderOf(0).address()), Map.of("client.retry.timeout", "1h"));
                Takeover job = new Takeover(patient, "job", table -> names.contains(table.getName()));
                TieringWorker worker = new TieringWorker(
                        patient,
                        HadoopSettings.lazily(Map.of()),
                        BucketRunner.on(MoreExecutors.newDirectExecutorService(), patient),
                        "job",
                        0,
                        () -> true,
                        Clock.systemUTC())) {
            nodes.write(path, rows(0, 5, "a"));

            eventually().until(() -> cluster.describe(cluster.table(path).id()).hasSeam());
        }
    }

    @Test
    void aSubscriptionDeliversTheOtherBuckets() {
        long bucket = buckets(subscribed, false).get(0).id();
        try (Subscriber subscriber = nodes.connection().subscriptions().join("both")) {
            assertThat(subscriber.poll(100, Duration.ofMinutes(1)))
                    .isNotEmpty()
                    .allMatch(record -> record.id().bucketId() == bucket);
            assertThat(nodes.connection().subscriptions().describe("both").unacknowledged())
                    .isLessThan(20);
        }
    }

    @Test
    @Order(Integer.MAX_VALUE)
    void theGroupLearnsWhatItHasMissedWhenItReturns() {
        long id = idOf(buckets(partitioned, true).get(0).partition());
        away.start();
        assertThat(CompletableFuture.runAsync(() -> nodes.write(partitioned, List.of(Row.of(id, "new")))))
                .succeedsWithin(Duration.ofMinutes(2));
        assertThat(readPartition(id)).containsExactly(Row.of(id, "old"), Row.of(id, "new"));
    }
}
