package io.firth.node;

import static io.firth.node.TestNodes.bulky;
import static io.firth.node.TestNodes.eventually;
import static io.firth.testing.Rows.assertSameRows;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.util.concurrent.Uninterruptibles;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.ServerSummary;
import io.firth.lake.Scan;
import io.firth.proto.Rebalance;
import io.firth.proto.TieringStatus;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** A cluster that began as one server. {@code -Dfirth.servers=10} grows it further. */
@Tag("slow")
class GrowthTest {
    private static final int SERVERS = Integer.getInteger("firth.servers", 5);

    @TempDir
    Path folder;

    @Test
    @Timeout(value = 15, unit = TimeUnit.MINUTES)
    void joiningServersBringGroupsAndARebalanceFillsThem() throws IOException {
        try (TestNodes nodes = new TestNodes(folder)) {
            nodes.options.remove("replication.groups");
            nodes.options.putAll(Map.of(
                    "remote.log.location",
                    folder.resolve("remote").toString(),
                    "remote.log.after",
                    "1ms",
                    "housekeeping.interval",
                    "1s"));
            TestNodes.Member first = nodes.add();
            first.start();
            TableDefinition lake = TestTables.with(
                    TestTables.KEYED, "bucket.num=24", "table.datalake.enabled=true", "table.datalake.freshness=1d");
            TablePath keyed = nodes.create(lake);
            TablePath log =
                    nodes.create(TestTables.LOG.withOption("bucket.num", "16").withOption("bucket.key", "id"));
            for (int part = 0; part < 8; part++) {
                nodes.write(keyed, bulky(1000L * part, 1000L * part + 1000));
                nodes.write(log, bulky(1000L * part, 1000L * part + 1000));
            }
            nodes.connection().admin().tier(keyed);
            for (int server = 1; server < SERVERS; server++) {
                nodes.joining(first).start();
            }
            eventually()
                    .until(() -> nodes.status().getView().getGroupsList().stream()
                                    .filter(group -> group.getLeader() != 0)
                                    .count()
                            == 1 + 2 * SERVERS);

            Rebalance started = nodes.operations().rebalance("REPLICA_DISTRIBUTION,LEADER_DISTRIBUTION");
            long rows = 8000;
            for (Rebalance run = started;
                    run.getStatus() == Rebalance.Status.REBALANCING;
                    run = nodes.operations().latestRebalance().orElseThrow()) {
                nodes.write(keyed, bulky(rows, rows + 1));
                nodes.write(log, bulky(rows, ++rows));
                Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(50));
            }
            nodes.awaitHealthy();
            assertThat(nodes.operations().latestRebalance().orElseThrow().getBucketsMoved())
                    .isPositive();
            assertThat(Stream.of(keyed, log)
                            .flatMap(table -> nodes
                                    .connection()
                                    .cluster()
                                    .describe(nodes.connection()
                                            .cluster()
                                            .table(table)
                                            .id())
                                    .getPartitions(0)
                                    .getBucketPlacementsList()
                                    .stream())
                            .distinct())
                    .hasSize(2 * SERVERS);
            assertThat(ServerSummary.of(nodes.status()))
                    .allMatch(server -> server.replicas() == 6 && server.leaders() == 2);

            first.stop();
            nodes.connection().admin().tier(keyed);
            assertSameRows(nodes.read(keyed), bulky(0, rows));
            assertSameRows(TestNodes.read(nodes.connection(), keyed, Scan::lakeOnly), bulky(0, rows));
            assertSameRows(nodes.read(log), bulky(0, rows));
        }
    }

    @Test
    void theNodesShareTheTiering() {
        try (TestNodes nodes = new TestNodes(folder)) {
            List<TestNodes.Member> members = nodes.found(3);
            Cluster cluster = nodes.connection().cluster();
            List<TablePath> tables = Stream.generate(() -> nodes.create(TestTables.with(
                            TestTables.LOG,
                            "bucket.num=1",
                            "table.datalake.enabled=true",
                            "table.datalake.format=delta",
                            "table.datalake.freshness=1s")))
                    .limit(12)
                    .toList();
            Set<String> workers = ConcurrentHashMap.newKeySet();
            tables.forEach(table -> nodes.write(table, bulky(0, 10)));
            eventually().pollInterval(Duration.ofMillis(1)).until(() -> {
                Collection<TieringStatus> all =
                        cluster.tables("").getTieringMap().values();
                all.stream()
                        .map(TieringStatus::getRunning)
                        .filter(name -> !name.isEmpty())
                        .forEach(workers::add);
                return all.stream().allMatch(TieringStatus::hasResult);
            });
            assertThat(workers).hasSizeGreaterThan(1);
            members.get(2).stop();
            tables.forEach(table -> nodes.write(table, bulky(10, 20)));
            eventually()
                    .until(() -> tables.stream()
                            .allMatch(table -> TestNodes.read(nodes.connection(), table, Scan::lakeOnly)
                                            .size()
                                    == 20));
        }
    }
}
