package io.firth.node;

import static io.firth.node.TestNodes.bulky;
import static io.firth.node.TestNodes.eventually;
import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import io.firth.ErrorCode;
import io.firth.client.Connection;
import io.firth.client.Table;
import io.firth.client.read.Lease;
import io.firth.client.rpc.Operations;
import io.firth.client.rpc.ServerSummary;
import io.firth.disk.Disk;
import io.firth.lake.Scan;
import io.firth.lake.format.HadoopSettings;
import io.firth.node.TestNodes.Member;
import io.firth.proto.Rebalance;
import io.firth.proto.ServerMeta;
import io.firth.server.ServerConfig;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.TestCluster;
import io.firth.testing.TestTables;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Several nodes: how they come together, move their groups, and mend them. */
@Tag("slow")
class ClusterTest {
    private TestNodes nodes;

    @BeforeEach
    void prepare(@TempDir Path folder) {
        nodes = new TestNodes(folder);
    }

    @AfterEach
    void stop() {
        nodes.close();
    }

    @Test
    void oneNodeGrowsToThreeAndCanThenGo() throws Exception {
        Member first = nodes.add();
        first.start();
        TablePath keyed = nodes.create(TestTables.KEYED.withOption("table.datalake.enabled", "true"));
        TablePath log = nodes.create(TestTables.LOG);
        nodes.write(keyed, bulky(0, 3000));
        nodes.write(log, bulky(0, 3000));
        nodes.connection().admin().tier(keyed);
        Member second = nodes.joining(first);
        Member third = nodes.joining(first);
        for (Member member : List.of(second, third)) {
            // They never stand for election, so they can lead only what the first hands over.
            member.own.put("replication.election.timeout", "10min");
            member.start();
        }

        // Not the added groups, which the two newcomers lead: their heartbeats are as rare as their elections.

        eventually()
                .untilAsserted(() -> assertThat(nodes.status().getView().getGroupsList())
                        .filteredOn(group -> group.getId() <= 2)
                        .hasSize(3)
                        .allMatch(group -> group.getInSyncCount() == 3));
        assertThat(third.files("live", ".sst")).isNotEmpty();

        Lease lease = Lease.named(
                nodes.connection().cluster(),
                nodes.connection().cluster().table(log).id(),
                "test",
                Duration.ofHours(1));
        lease.holdAll();
        first.stop();
        lease.release();
        assertThat(lease.cluster().leases())
                .as("a release follows the new leader")
                .noneMatch(held -> held.getName().equals(lease.name()));
        nodes.write(keyed, bulky(2000, 4000));
        nodes.write(log, bulky(3000, 4000));
        assertThat(nodes.connection().admin().tier(keyed).rows()).isPositive();
        assertSameRows(nodes.read(keyed), bulky(0, 4000));
        assertSameRows(nodes.read(log), bulky(0, 4000));
    }

    @Test
    @Tag("integration")
    void anIdleNodeThatHasMovedGrowsAndAllRestartInTurn() throws Exception {
        Member first = nodes.add();
        Node.start(ServerConfig.local(first.data, nodes.options), HadoopSettings.lazily(Map.of()))
                .close();
        first.start();
        List<Member> members = List.of(first, nodes.joining(first), nodes.joining(first));
        members.subList(1, 3).forEach(Member::start);
        nodes.awaitHealthy();
        Lists.reverse(members).forEach(Member::stop);
        members.forEach(Member::start);
        nodes.awaitHealthy();

        members.get(1).stop();
        TablePath path = nodes.create(TestTables.LOG);
        nodes.write(path, rows(0, 10, "a"));
        assertSameRows(nodes.read(path), rows(0, 10, "a"));
    }

    @Test
    void aServerThatIsNotTheCoordinatorSeesChangesToTheCatalogAtOnce() throws Exception {
        nodes.found(3);
        TableDefinition numbered = TableDefinition.of(Field.of("word", DataType.STRING), Field.of("n", DataType.BIGINT))
                .withPrimaryKey("word")
                .withOption("auto-increment.fields", "n");
        TablePath words = nodes.create(numbered);
        List<Row> keys =
                IntStream.range(0, 100).mapToObj(n -> Row.of("word" + n)).toList();
        assertThat(nodes.connection().table(words).newLookup().getOrInsertAll(keys).stream()
                        .map(row -> row.get(1)))
                .containsExactlyInAnyOrderElementsOf(
                        LongStream.rangeClosed(1, 100).boxed().toList());

        TablePath path = nodes.create(TestTables.KEYED);
        nodes.write(path, rows(0, 100, "a"));
        nodes.connection().admin().addColumns(path, Field.of("extra", DataType.INT));
        List<Row> wider =
                LongStream.range(0, 100).mapToObj(id -> Row.of(id, "b", 7)).toList();
        nodes.write(path, wider);
        assertSameRows(nodes.read(path), wider);

        Table dropped = nodes.connection().table(path);
        nodes.connection().admin().dropTable(path);
        for (long id = 0; id < 8; id++) {
            Row key = Row.of(id);
            assertRefused(
                    ErrorCode.TABLE_NOT_FOUND,
                    "dropped",
                    () -> dropped.newLookup().get(key));
        }
    }

    @Test
    @Tag("integration")
    void aMemberThatFellBehindOrLostItsDiskOrASegmentIsMadeWhole() throws Exception {
        nodes.options.put("replication.groups", "1");
        List<Member> founders = nodes.found(3);
        TablePath path = nodes.create(
                TestTables.LOG.withOption("bucket.num", "1").withOption("table.log.arrow.compression.type", "none"));
        Member behind = founders.get(2);
        behind.stop();
        // More than the leader keeps of its log.
        int rows = 0;
        while (nodes.leaderOf(1).files("raft/logs", "").stream()
                .anyMatch(file -> file.toString().matches(".*1/current/log_(inprogress_)?0(-.*)?"))) {
            nodes.write(path, bulky(rows, rows += 20_000));
        }
        // The leader can commit nothing, not even its election, before the member has its copy.
        Member other = founders.get(nodes.leaderOf(1).equals(founders.get(0)) ? 1 : 0);
        other.stop();
        behind.start();
        nodes.write(path, bulky(rows, rows += 10));
        other.start();
        nodes.awaitHealthy();

        Member wiped = founders.get(1);
        int oldId = wiped.id();
        wiped.stop();
        Disk.deleteTree(wiped.data);
        wiped.start();
        nodes.awaitHealthy();
        assertThat(wiped.id()).isNotEqualTo(oldId);
        assertThat(nodes.status().getServersList()).hasSize(3);

        Member damaged = nodes.leaderOf(1);
        Path segment = damaged.files("live", ".log").get(0);
        byte[] sound = Files.readAllBytes(segment);
        try (RandomAccessFile file = new RandomAccessFile(segment.toFile(), "rw")) {
            file.seek(sound.length - 100);
            file.writeLong(0);
        }
        assertSameRows(nodes.read(path), bulky(0, rows));
        eventually().ignoreExceptions().until(() -> Arrays.equals(Files.readAllBytes(segment), sound));
        nodes.awaitHealthy();
    }

    @Test
    @Tag("integration")
    void aRebalanceCanBeCancelledOutlastsItsCoordinatorAndDrainsAServer() throws Exception {
        nodes.options.put("replication.copy.rate", "200kb");
        List<Member> founders = nodes.found(3);
        TablePath path = nodes.create(TestTables.KEYED);
        nodes.write(path, bulky(0, 4000));
        Member fourth = nodes.joining(founders.get(1));
        fourth.start();
        Member leaving = founders.get(0);
        int leavingId = leaving.id();
        Operations operations = nodes.operations();

        // A server that has not been seen yet is given nothing.
        eventually()
                .until(() -> ServerSummary.of(nodes.status()).stream()
                                .filter(ServerSummary::alive)
                                .count()
                        == 4);
        operations.rebalance("replica_distribution");
        assertRefused(ErrorCode.INVALID_ARGUMENT, "still running", () -> operations.rebalance("LEADER_DISTRIBUTION"));
        assertThat(operations.cancelRebalance().orElseThrow().getStatus()).isEqualTo(Rebalance.Status.CANCELED);

        operations.addTag(" " + leavingId, "permanent_offline");
        assertThat(operations
                        .rebalance("REPLICA_DISTRIBUTION, LEADER_DISTRIBUTION")
                        .getMovesCount())
                .isEqualTo(3);
        eventually().until(() -> operations.latestRebalance().orElseThrow().getMovesDone() > 0);
        Member coordinator = nodes.leaderOf(0);
        coordinator.stop();
        nodes.write(path, bulky(4000, 4100));
        coordinator.start();
        eventually().until(() -> operations.latestRebalance().orElseThrow().getStatus() == Rebalance.Status.COMPLETED);

        assertThat(nodes.status().getView().getGroupsList())
                .noneMatch(group -> group.getMembersList().contains(leavingId));
        assertThat(ServerSummary.of(nodes.status())).allMatch(server -> server.leaders() <= 1);
        eventually().ignoreExceptions().until(() -> leaving.files("", ".log").isEmpty());
        leaving.stop();
        founders.get(1).stop();
        nodes.write(path, bulky(4100, 4200));
        assertSameRows(nodes.read(path), bulky(0, 4200));
    }

    @Test
    @Tag("integration")
    void aRebalanceOutlastsAServerThatLosesItsDisk() throws Exception {
        nodes.options.put("replication.copy.rate", "100kb");
        List<Member> founders = nodes.found(3);
        TablePath path = nodes.create(TestTables.KEYED);
        nodes.write(path, bulky(0, 4000));
        Member fourth = nodes.joining(founders.get(1));
        fourth.start();
        eventually()
                .until(() -> ServerSummary.of(nodes.status()).stream()
                                .filter(ServerSummary::alive)
                                .count()
                        == 4);
        Operations operations = nodes.operations();
        int drained = founders.get(0).id();
        operations.addTag(String.valueOf(drained), "permanent_offline");
        operations.rebalance("REPLICA_DISTRIBUTION");

        Member wiped = founders.get(2);
        wiped.stop();
        Disk.deleteTree(wiped.data);
        assertThat(operations.latestRebalance().orElseThrow().getStatus()).isEqualTo(Rebalance.Status.REBALANCING);
        wiped.start();

        assertThat(eventually()
                        .until(
                                () -> operations.latestRebalance().orElseThrow(),
                                run -> run.getStatus() != Rebalance.Status.REBALANCING))
                .extracting(Rebalance::getStatus, Rebalance::getError)
                .containsExactly(Rebalance.Status.COMPLETED, "");
        assertThat(nodes.status().getView().getGroupsList())
                .noneMatch(group -> group.getMembersList().contains(drained));
        assertSameRows(nodes.read(path), bulky(0, 4000));
    }

    @Test
    @Tag("integration")
    void aMembersFullDiskRefusesWritesUntilThereIsRoom() throws Exception {
        Member full = nodes.found(3).get(2);
        TablePath path = nodes.create(TestTables.LOG.withOption("bucket.num", "1"));
        full.stop();
        full.own.put("disk.reserve", "1000000tb");
        full.start();
        eventually().until(() -> nodes.status().getProblemsList().toString().contains("reserve"));
        eventually()
                .untilAsserted(() ->
                        assertRefused(ErrorCode.DISK_FULL, "reserve", () -> nodes.write(path, rows(0, 1, "a"))));

        full.stop();
        full.own.clear();
        full.start();
        eventually().ignoreExceptions().untilAsserted(() -> nodes.write(path, rows(1, 2, "b")));
        assertThat(nodes.read(path)).containsOnlyOnce(Row.of(1L, "b"));
    }

    @Test
    @Tag("integration")
    void eachListenerSendsItsClientsToItsOwnAddresses() throws Exception {
        for (int count = 0; count < 2; count++) {
            Member member = nodes.add();
            member.own.put("listeners.Edge.listen", "127.0.0.1:" + (member.port + 5));
            member.own.put("listeners.edge.advertise", "localhost:" + (member.port + 5));
        }
        List<Member> founders = nodes.found(2);
        TablePath path = nodes.create(TestTables.KEYED);
        try (Connection edge = Connection.open("127.0.0.1:" + (founders.get(0).port + 5))) {
            assertThat(edge.cluster().view().getServersList().stream().map(ServerMeta::getAddress))
                    .containsExactlyInAnyOrderElementsOf(
                            Lists.transform(founders, member -> "localhost:" + (member.port + 5)));
            TestCluster.write(edge, path, rows(0, 100, "a"));
        }
        assertSameRows(nodes.read(path), rows(0, 100, "a"));
    }

    @Test
    @Tag("integration")
    void aCopyThatWasDamagedOnItsWayIsMadeAgainBeforeItsServerIsAdded() throws Exception {
        nodes.options.putAll(
                Map.of("replication.groups", "1", "replication.copy.rate", "200kb", "scrub.interval", "1d"));
        Member first = nodes.add();
        first.start();
        nodes.write(
                nodes.create(TestTables.LOG.withOption("table.log.arrow.compression.type", "none")), bulky(0, 4000));
        Member second = nodes.joining(first);
        second.start();

        Path copied = eventually()
                .ignoreExceptions()
                .until(
                        () -> second.files("raft", ".log").stream()
                                .filter(file -> file.toString().contains("partial")
                                        && file.toFile().length() > 1000)
                                .findFirst()
                                .orElseThrow(),
                        Objects::nonNull);
        try (RandomAccessFile file = new RandomAccessFile(copied.toFile(), "rw")) {
            file.seek(900);
            file.writeLong(-1);
        }

        eventually().until(() -> nodes.status().getView().getGroups(1).getMembersCount() == 2);
        String name = copied.getFileName().toString();
        assertThat(Iterables.getOnlyElement(second.files("live", name)))
                .hasSameBinaryContentAs(Iterables.getOnlyElement(first.files("live", name)));
    }

    @Test
    void aRoundThatIsAskedOfAStoppingNodeIsDoneByTheNext() throws Exception {
        nodes.found(3);
        TablePath table = nodes.create(TestTables.LOG.withOption("table.datalake.enabled", "true"));
        nodes.write(table, bulky(0, 10));
        nodes.connection().admin().tier(table);
        Member leader = nodes.leaderOf(0);

        CompletableFuture<?> stopped = CompletableFuture.runAsync(leader::stop, task -> new Thread(task).start());
        while (!stopped.isDone()) {
            nodes.connection().admin().tier(table);
        }

        assertSameRows(TestNodes.read(nodes.connection(), table, Scan::lakeOnly), bulky(0, 10));
    }
}
