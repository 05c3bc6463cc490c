package io.firth.system.upgrade;

import static io.firth.testing.Refusals.assertRefused;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.Lists;
import io.firth.ErrorCode;
import io.firth.client.BucketInfo;
import io.firth.client.Connection;
import io.firth.client.rpc.Cluster;
import io.firth.system.faults.ClusterWatch;
import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.system.rig.Jars;
import io.firth.system.rig.ServerProcess;
import io.firth.system.rig.SparkProcess;
import io.firth.table.TablePath;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Follows "Upgrades" in docs/operations/cluster.md, from the last release's own servers and jar. */
@Tag("integration")
class RollingUpgradeIT {
    private static final Map<String, String> PATIENT = Map.of("client.connect.timeout", "2min");

    @TempDir(cleanup = CleanupMode.ON_SUCCESS)
    Path folder;

    private final List<ServerProcess> servers = new ArrayList<>();

    @AfterEach
    void stop() {
        servers.forEach(ServerProcess::close);
    }

    private String addresses() {
        return servers.stream().map(ServerProcess::address).collect(joining(","));
    }

    /** Four servers, so that a group is all new while another server is still old. Either release leads the coordinator meanwhile. */
    @ParameterizedTest(name = "leader first: {0}")
    @ValueSource(booleans = {true, false})
    void serversAreUpgradedOneByOneAndThenTheirClientsWithNoErrorAndNoRowLost(boolean leaderFirst) throws Exception {
        startReleasedServers();
        try (GatewayLoad gateway = new GatewayLoad(servers);
                Child releasedJob = submit(Checkout.RELEASED)) {
            awaitProgress(releasedJob);
            List<ServerProcess> order = coordinatorsLeaderFirst();
            for (ServerProcess server : leaderFirst ? order : Lists.reverse(order)) {
                assertRefused(
                        ErrorCode.UNKNOWN_VERSION, "Upgrade the servers", () -> Connection.open(addresses(), PATIENT));
                server.child().signal("TERM");
                server.child().finish();
                launch(server, Checkout.HOME);
                server.awaitHealthy();
                awaitProgress(releasedJob);
                gateway.awaitServedBy(server);
            }
            System.out.println(releasedJob.finish().success());

            try (Child upgradedJob = submit(Checkout.HOME);
                    Connection connection = Connection.open(addresses(), PATIENT)) {
                awaitProgress(upgradedJob);
                long posted = gateway.finish();
                assertThat(buckets(connection, GatewayLoad.TABLE).stream()
                                .mapToLong(BucketInfo::endOffset)
                                .sum())
                        .isEqualTo(posted);
                awaitTieringGoesOn(connection);
                System.out.println(upgradedJob.finish().success() + "posted " + posted + " rows");
                new ClusterWatch(connection.cluster()).awaitEqualDigests();
            }
        }
    }

    private void startReleasedServers() throws IOException {
        for (int number = 0; number < 4; number++) {
            servers.add(new ServerProcess(
                    folder.resolve("server" + number),
                    "warehouse: " + folder.resolve("warehouse"),
                    "replication.groups: 4",
                    "housekeeping.interval: 2s"));
        }
        for (ServerProcess server : servers) {
            launch(server, Checkout.RELEASED);
        }
        for (ServerProcess server : servers) {
            server.awaitHealthy();
        }
    }

    private void launch(ServerProcess server, Path release) throws IOException {
        server.useLauncher(Checkout.in(release, Checkout.LAUNCHER));
        server.launch(Map.of(), List.of("--peers", addresses()));
    }

    private List<ServerProcess> coordinatorsLeaderFirst() {
        try (Cluster cluster = Cluster.ofAnyRelease(List.of(servers.get(0).address()), PATIENT)) {
            String leader = new ClusterWatch(cluster).leaderOf(0).getAddress();
            return servers.stream()
                    .sorted(Comparator.comparing(server -> !server.address().equals(leader)))
                    .toList();
        }
    }

    private Child submit(Path release) throws IOException {
        return new SparkProcess(
                        folder,
                        List.of(Checkout.in(release, Checkout.RUNTIME_JAR)),
                        Map.of(
                                "spark.log.level", "WARN",
                                "spark.sql.extensions", "io.firth.spark.FirthExtensions",
                                "spark.sql.catalog.firth", "io.firth.spark.FirthCatalog",
                                "spark.sql.catalog.firth.client.retry.timeout", "4min",
                                "spark.sql.catalog.firth.bootstrap.servers", addresses()),
                        List.of(),
                        List.of(
                                UpgradeJob.class.getName(),
                                Jars.of(folder, UpgradeJob.class),
                                addresses(),
                                folder.resolve("checkpoint")))
                .child();
    }

    private static void awaitProgress(Child job) throws IOException {
        long before = job.out().lines().count();
        job.type("\n").awaitThat(() -> job.out().lines().count() > before);
    }

    private static List<BucketInfo> buckets(Connection connection, String table) {
        return connection.admin().listBuckets(TablePath.parse(table));
    }

    private static void awaitTieringGoesOn(Connection connection) {
        for (String table : List.of("events", "latest")) {
            long written = buckets(connection, table).get(0).endOffset();
            await("the lake of " + table)
                    .atMost(Child.PATIENCE)
                    .until(() -> buckets(connection, table).get(0).lakeOffset().orElse(0) >= written);
        }
    }
}
