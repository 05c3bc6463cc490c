package io.firth.system.databases;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.firth.client.Connection;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Connectors;
import io.firth.system.databases.DatabaseServer.Kind;
import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.system.rig.ServerProcess;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A position that the last release stored. */
@Tag("integration")
@EnabledOnOs(OS.LINUX)
class ReleasedConnectorsIT {
    @TempDir
    Path folder;

    @ParameterizedTest
    @EnumSource(names = {"POSTGRESQL", "MARIADB"})
    void aSourceGoesOnWithoutACopy(Kind kind) throws Exception {
        try (DatabaseServer database = new DatabaseServer(kind);
                ServerProcess server = new ServerProcess(folder, ConnectorRig.CONFIG)) {
            database.sql("CREATE TABLE t (id int PRIMARY KEY, n int)", "INSERT INTO t VALUES (1, 0)");
            server.useLauncher(Checkout.in(Checkout.RELEASED, Checkout.LAUNCHER));
            server.start(ConnectorRig.ENVIRONMENT);
            try (Cluster cluster = Cluster.ofAnyRelease(List.of(server.address()), Map.of())) {
                Connectors connectors = new Connectors(cluster);
                connectors.create(ConnectorRig.source("old", database, "t"));
                await().atMost(Child.PATIENCE)
                        .until(() -> connectors.describe("old").state().equals("RUNNING"));
                long rows = connectors.describe("old").rows();
                database.sql("INSERT INTO t VALUES (2, 0)");
                await().atMost(Child.PATIENCE)
                        .until(() -> connectors.describe("old").rows() > rows);
            }
            server.kill();
            // A copy would not have the state in between.
            database.sql("UPDATE t SET n = 1", "UPDATE t SET n = 2");

            server.useLauncher(Checkout.LAUNCHER);
            server.start(ConnectorRig.ENVIRONMENT);

            try (Connection connection = Connection.open(server.address())) {
                ConnectorRig rig = new ConnectorRig(connection);
                rig.awaitMirrored(database, "old", "t");
                assertThat(rig.records("old.t"))
                        .as("two inserts and four updates")
                        .isEqualTo(10);
                assertThat(rig.differences("old")).isEmpty();
            }
        }
    }
}
