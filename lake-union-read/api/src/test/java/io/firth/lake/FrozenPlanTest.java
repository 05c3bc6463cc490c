package io.firth.lake;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.client.read.Cut;
import io.firth.client.rpc.Cluster;
import io.firth.proto.TableView;
import io.firth.spec.Bucket;
import io.firth.table.Predicate;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.TestCluster;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.Random;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Plans of tables without a lake, where a keyed table is read backward from its live rows. */
class FrozenPlanTest {
    @RegisterExtension
    static final TestCluster CLUSTER = new TestCluster();

    private static TablePath create(boolean keyed) {
        return CLUSTER.create((keyed ? TestTables.KEYED : TestTables.LOG)
                .withOption("bucket.num", "1")
                .withOption("table.log.ttl", "7d"));
    }

    @ParameterizedTest
    @CsvSource({"0,1", "4,5", "9,10", "0,10"})
    void laterChangesAreUndone(int from, int to) {
        TablePath path = create(true);
        CLUSTER.write(path, rows(0, 10, "a"));
        try (Plan all = CLUSTER.scan(path).filter(Predicate.eq("v", "a")).plan();
                Plan lookup = CLUSTER.scan(path)
                        .filter(Predicate.in("id", List.of(from, 15)))
                        .plan()) {
            CLUSTER.write(path, rows(from, to, "b"));
            CLUSTER.delete(path, rows(from, to, ""));
            CLUSTER.write(path, rows(10, 20, "a"));
            assertSameRows(CLUSTER.read(path, all.splits(), CLUSTER.reader()), rows(0, 10, "a"));
            assertSameRows(CLUSTER.read(path, lookup.splits(), CLUSTER.reader()), rows(from, from + 1, "a"));
        }
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 1 << 30})
    void aKeyedScanIsUnmovedByRewritesBetweenItsPages(long overlayBytes) throws IOException {
        TablePath path = create(true);
        List<Row> original = rows(0, 5000, "a".repeat(1000));
        CLUSTER.write(path, original);
        List<Row> found = new ArrayList<>();
        int batches = 0;
        try (Plan plan = CLUSTER.scan(path).plan();
                ArrowReader reader = CLUSTER.reader()
                        .withOverlayMemory(overlayBytes)
                        .read(plan.splits().get(0))) {
            Random random = new Random(1);
            while (reader.loadNextBatch()) {
                found.addAll(TestCluster.rowsOf(reader.getVectorSchemaRoot(), TestTables.KEYED.schema()));
                CLUSTER.write(
                        path,
                        random.longs(700, -100, 5100)
                                .mapToObj(id -> Row.of(id, "b".repeat(1000)))
                                .toList());
                CLUSTER.delete(
                        path,
                        random.longs(300, 0, 5000)
                                .mapToObj(id -> Row.of(id, ""))
                                .toList());
                batches++;
            }
        }
        assertThat(batches).isGreaterThan(3);
        assertSameRows(found, original);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aLeaseStopsRetentionAndALapsedPlanFails(boolean keyed) {
        TablePath path = create(keyed);
        CLUSTER.write(path, rows(0, 10, "a"));
        try (Plan plan = CLUSTER.scan(path).leaseDuration(Duration.ofDays(10)).plan()) {
            CLUSTER.write(path, rows(0, 10, "b"));
            CLUSTER.clock().advance(Duration.ofDays(8));
            CLUSTER.admin().expire(path);
            assertSameRows(CLUSTER.read(path, plan.splits(), CLUSTER.reader()), rows(0, 10, "a"));

            CLUSTER.clock().advance(Duration.ofDays(20));
            CLUSTER.admin().expire(path);
            assertRefused(
                    ErrorCode.OFFSET_EXPIRED, "expired", () -> CLUSTER.read(path, plan.splits(), CLUSTER.reader()));
        }
    }

    @Test
    void closingAPlanReleasesItsLease() {
        TablePath path = create(false);
        long id = CLUSTER.spec(path).id();
        Plan plan = CLUSTER.scan(path).plan();
        assertThat(CLUSTER.connection().cluster().leases()).anyMatch(lease -> lease.getTableId() == id);
        plan.close();
        assertThat(CLUSTER.connection().cluster().leases()).noneMatch(lease -> lease.getTableId() == id);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aSplitOfADroppedTableFails(boolean keyed) {
        TablePath path = create(keyed);
        CLUSTER.write(path, rows(0, 10, "a"));
        try (Plan plan = CLUSTER.scan(path).plan()) {
            CLUSTER.admin().dropTable(path);
            CLUSTER.admin().createTable(path, TestTables.LOG);
            assertRefused(
                    ErrorCode.TABLE_NOT_FOUND, "dropped", () -> CLUSTER.read(path, plan.splits(), CLUSTER.reader()));
        }
    }

    @Test
    void aLogSplitDividesInsideABatch() {
        TablePath path = create(false);
        CLUSTER.write(path, rows(0, 100, "a"));
        try (Plan plan = CLUSTER.scan(path).plan()) {
            assertThat(plan.splits(30)).extracting(Split::estimatedRows).containsExactly(25L, 25L, 25L, 25L);
            assertThat(CLUSTER.read(path, plan.splits(30), CLUSTER.reader())).isEqualTo(rows(0, 100, "a"));
            byte[] damaged = plan.splits().get(0).toBytes();
            damaged[damaged.length - 1]++;
            assertRefused(ErrorCode.CORRUPT_DATA, "split", () -> Split.fromBytes(damaged));
        }
    }

    @Test
    void partitionsArePrunedByValueAndNotByName() {
        TablePath path = CLUSTER.create(TestTables.LOG.partitionedBy("id").withOption("bucket.num", "1"));
        CLUSTER.write(path, List.of(Row.of(3L, "a"), Row.of(20L, "a"), Row.of(100L, "a")));
        try (Plan plan =
                CLUSTER.scan(path).select("id").filter(Predicate.gt("id", 9)).plan()) {
            assertThat(plan.splits()).hasSize(2);
            assertSameRows(CLUSTER.read(path, plan.splits(), CLUSTER.reader()), List.of(Row.of(20L), Row.of(100L)));
        }
    }

    /** A round at such a cut would tier the rows, and the next would replace them along with their partition. */
    @Test
    void aCutBeforeAnOverwriteHasNoRowWrittenAfterIt() {
        TablePath path = CLUSTER.create(
                TestTables.LOG.partitionedBy("v").withOption("bucket.num", "8").withOption("bucket.key", "id"));
        Cluster cluster = CLUSTER.connection().cluster();
        CLUSTER.write(path, rows(0, 1, "a"));
        TableView before = cluster.describe(CLUSTER.spec(path).id());
        CLUSTER.admin().dropPartition(path, Row.of("a"));
        CLUSTER.write(path, rows(1, 100, "a"));
        Cut cut = Cut.take(cluster, before, Bucket.of(before.getPartitionsList()), OptionalLong.empty());
        assertThat(cut.buckets().stream().mapToLong(Cut.Entry::end).sum()).isEqualTo(1);
    }

    @Test
    void lakeOnlyNeedsALake() {
        TablePath path = create(false);
        assertRefused(
                ErrorCode.UNSUPPORTED,
                "table.datalake.enabled",
                () -> CLUSTER.scan(path).lakeOnly().plan());
    }
}
