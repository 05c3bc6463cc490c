package io.firth.node;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.firth.ErrorCode;
import io.firth.client.TieringResult;
import io.firth.client.rpc.Cluster;
import io.firth.disk.Disk;
import io.firth.proto.Change;
import io.firth.proto.ClaimTiering;
import io.firth.proto.TieringReport;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("slow")
class AutomaticTieringTest {
    @RegisterExtension
    static final TestNode NODE = new TestNode();

    private static final TableDefinition TIERED =
            TestTables.KEYED.withOption("table.datalake.enabled", "true").withOption("bucket.num", "1");

    private static void awaitInLake(TablePath path, List<Row> rows) {
        await().atMost(Duration.ofMinutes(1)).untilAsserted(() -> {
            NODE.clock().advance(Duration.ofMinutes(1));
            assertSameRows(NODE.read(path, NODE.scan(path).lakeOnly()), rows);
        });
    }

    private static Path lakeOf(TablePath path) {
        return Path.of(NODE.spec(path).meta().getLakeLocation());
    }

    @Test
    void rowsReachTheLakeOnceTheyAreDue() {
        TablePath patient = NODE.create(TIERED.withOption("table.datalake.freshness", "100d"));
        TablePath path = NODE.create(TIERED);
        NODE.write(patient, rows(0, 10, "a"));
        NODE.write(path, rows(0, 10, "a"));
        awaitInLake(path, rows(0, 10, "a"));
        NODE.delete(path, rows(0, 5, ""));
        awaitInLake(path, rows(5, 10, "a"));
        assertThat(lakeOf(patient)).doesNotExist();

        NODE.admin().alterOptions(patient, Map.of("table.datalake.freshness", "1s"), List.of());
        awaitInLake(patient, rows(0, 10, "a"));
    }

    @Test
    void aBrokenLakeStopsOnlyItsOwnTable() throws IOException {
        TablePath broken = NODE.create(TIERED);
        TablePath healthy = NODE.create(TIERED);
        NODE.admin().tier(broken);
        Disk.deleteTree(lakeOf(broken));
        NODE.write(broken, rows(0, 10, "a"));
        NODE.write(healthy, rows(0, 10, "a"));
        assertRefused(
                ErrorCode.LAKE_DIVERGED, broken.toString(), () -> NODE.admin().tier(broken));
        awaitInLake(healthy, rows(0, 10, "a"));
        assertSameRows(NODE.read(broken), rows(0, 10, "a"));
    }

    /** What a node leaves behind when it ends during a round. */
    private static void beginRoundOfEndedNode(long tableId, String worker) {
        NODE.connection()
                .cluster()
                .change(Change.newBuilder()
                        .setReportTiering(
                                TieringReport.newBuilder().setTableId(tableId).setBegan(worker)));
    }

    @Test
    void aRoundThatEndedWithItsNodeWaitsThroughARestartWhileOthersGoOn() throws IOException {
        TableDefinition fresh = TIERED.withOption("table.datalake.freshness", "1s");
        TablePath suspect = NODE.create(fresh);
        TablePath bystander = NODE.create(fresh);
        long id = NODE.spec(suspect).id();
        Cluster cluster = NODE.connection().cluster();
        NODE.write(suspect, rows(0, 10, "a"));
        NODE.write(bystander, rows(0, 10, "a"));
        for (String worker : List.of("first", "second", "third", "fourth")) {
            beginRoundOfEndedNode(id, worker);
        }
        beginRoundOfEndedNode(NODE.spec(bystander).id(), "fourth");

        NODE.stop();
        NODE.start();
        await().until(() -> cluster.tiering(id).getInterruptions() == 4);
        awaitInLake(bystander, rows(0, 10, "a"));
        NODE.write(bystander, rows(10, 20, "a"));
        awaitInLake(bystander, rows(0, 20, "a"));

        assertThat(lakeOf(suspect)).doesNotExist();
        assertThat(cluster.tiering(id).getError()).contains("ended during 4 rounds");
        assertThat(NODE.admin().tier(suspect).rows()).isEqualTo(10);
        assertThat(cluster.tiering(id).getError()).isEmpty();
    }

    @Test
    void theSuspectThatHasWaitedLongestGoesFirst() throws IOException {
        Cluster cluster = NODE.connection().cluster();
        TablePath broken =
                NODE.admin().createTable(TablePath.parse("a_broken"), TIERED).path();
        TablePath waiting =
                NODE.admin().createTable(TablePath.parse("b_waiting"), TIERED).path();
        NODE.admin().tier(broken);
        Disk.deleteTree(lakeOf(broken));
        for (TablePath suspect : List.of(waiting, broken)) {
            long id = NODE.spec(suspect).id();
            beginRoundOfEndedNode(id, "ended");
            await().until(() -> cluster.tiering(id).getInterruptions() == 1);
            NODE.clock().advance(Duration.ofSeconds(1));
        }
        long brokenId = NODE.spec(broken).id();
        long waitingId = NODE.spec(waiting).id();

        NODE.clock().advance(Duration.ofMinutes(1));

        await().atMost(Duration.ofMinutes(1))
                .pollInterval(Duration.ofMillis(10))
                .until(() -> cluster.tiering(brokenId).getFailures() == 2);
        assertThat(cluster.tiering(waitingId).getFailures()).isZero();
        NODE.admin().dropTable(broken);
    }

    @Test
    void aDroppedTablesLakeGoesUnlessTheUserChoseItsPlace() throws IOException {
        Path chosen = NODE.scratch();
        TablePath placed = NODE.create(TIERED.withOption("table.datalake.location", chosen.toString()));
        TablePath path = NODE.create(TIERED);
        Path folder = lakeOf(path);
        for (TablePath table : List.of(placed, path)) {
            NODE.admin().tier(table);
            assertThat(lakeOf(table)).isNotEmptyDirectory();
            NODE.admin().dropTableForGood(table);
        }
        await().atMost(Duration.ofMinutes(1)).until(() -> Files.notExists(folder));
        assertThat(chosen).isNotEmptyDirectory();
    }

    @Test
    void theNodeTakesATableBackFromAJobThatDied() {
        TablePath path = NODE.create(TIERED);
        long id = NODE.spec(path).id();
        Cluster cluster = NODE.connection().cluster();
        for (String job : List.of("first", "second")) {
            cluster.change(Change.newBuilder()
                    .setClaimTiering(ClaimTiering.newBuilder()
                            .setOwner(job)
                            .addTableIds(id)
                            .setDuration(30_000)));
        }
        assertThat(cluster.tiering(id).getOwner()).isEqualTo("first");
        NODE.write(path, rows(0, 10, "a"));

        CompletableFuture<TieringResult> round =
                CompletableFuture.supplyAsync(() -> NODE.admin().tier(path));
        await().until(() -> cluster.tiering(id).getRequested() == 1);
        assertThat(lakeOf(path)).doesNotExist();
        NODE.clock().advance(Duration.ofSeconds(31));
        assertThat(round.join().rows()).isEqualTo(10);
    }
}
