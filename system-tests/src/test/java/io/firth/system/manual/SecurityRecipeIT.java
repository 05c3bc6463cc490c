package io.firth.system.manual;

import static io.firth.ErrorCode.PERMISSION_DENIED;
import static io.firth.ErrorCode.UNAUTHENTICATED;
import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.MoreCollectors;
import io.firth.client.Connection;
import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.table.TablePath;
import io.firth.testing.FreePorts;
import io.firth.testing.TestCluster;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the commands of the page on security as they are written, but for the port and the teams' groups. */
@Tag("integration")
class SecurityRecipeIT {
    private static final Pattern BLOCK = Pattern.compile("```\\w*\n(.*?)```", Pattern.DOTALL);

    private final String address = "127.0.0.1:" + FreePorts.next();

    @TempDir
    Path folder;

    /** The one that has this text. */
    private static String block(String text) throws IOException {
        return BLOCK.matcher(Files.readString(Checkout.HOME.resolve("docs/operations/security.md")))
                .results()
                .map(block -> block.group(1))
                .filter(block -> block.contains(text))
                .collect(MoreCollectors.onlyElement());
    }

    private void run(String commands) throws Exception {
        String script = commands.replace("bin/firth password", "echo s3cret | bin/firth password")
                .replace("bin/firth", "'" + Checkout.LAUNCHER + "'")
                .replace("--config client.yaml", "--config client.yaml --servers " + address)
                .replace("FIRTH_PASSWORD=...", "FIRTH_PASSWORD=s3cret")
                .replaceAll("-g \\w+", "-g \\$(id -g)");
        new Child(folder, Map.of("FIRTH_PASSWORD", "s3cret"), List.of("bash", "-ec", script))
                .finish()
                .success();
    }

    private Path file(String name) {
        return folder.resolve("cwd").resolve(name);
    }

    private Connection alice() {
        return Connection.open(
                address,
                Map.of(
                        "client.tls.ca",
                        file("ca.crt").toString(),
                        "client.user",
                        "alice",
                        "client.password",
                        "s3cret"));
    }

    private Connection loader() {
        return Connection.open(
                address,
                Map.of(
                        "client.tls.ca", file("ca.crt").toString(),
                        "client.tls.certificate", file("loader.crt").toString(),
                        "client.tls.key", file("loader.key").toString()));
    }

    @Test
    void certificatesUsersAndTwoTeams() throws Exception {
        run(block("/CN=firth-ca") + block("/CN=loader") + block("password admin"));
        Files.writeString(file("server.yaml"), block("certificate: server.crt"));
        Files.writeString(file("client.yaml"), block("client.user: admin"));
        run(block("install -d"));

        // From another folder than that of its config file.
        try (Child server = Child.firth(
                Files.createDirectory(folder.resolve("elsewhere")),
                "server",
                "--data",
                file("data"),
                "--config",
                file("server.yaml"),
                "--listen",
                address)) {
            server.awaitThat(() -> (server.out() + server.err()).contains("Serving"));
            run(block("export FIRTH_PASSWORD") + block("grant alice admin sales"));

            try (Connection sales = alice();
                    Connection hr = loader()) {
                TablePath orders = fillLake(sales, "sales");
                TablePath pay = fillLake(hr, "hr");
                assertRefused(PERMISSION_DENIED, "hr.t", () -> sales.table(pay));
                assertRefused(PERMISSION_DENIED, "sales.t", () -> hr.table(orders));

                Path lake = Path.of(hr.cluster().table(pay).meta().getLakeLocation());
                hr.admin().dropDatabase("hr", true);
                await().atMost(Child.PATIENCE).until(() -> !Files.exists(lake));
                for (String team : List.of("sales", "hr")) {
                    assertThat(PosixFilePermissions.toString(
                                    Files.getPosixFilePermissions(file("warehouse/" + team + ".db"))))
                            .isEqualTo("rwxr-x---");
                }
            }

            run(block("--remove"));
            await().atMost(Child.PATIENCE)
                    .untilAsserted(() -> assertRefused(UNAUTHENTICATED, "wrong", () -> alice().close()));
        }
    }

    private TablePath fillLake(Connection team, String database) throws IOException {
        TablePath path = new TablePath(database, "t");
        team.admin().createDatabase(database);
        team.admin().createTable(path, TestTables.LOG.withOption("table.datalake.enabled", "true"));
        TestCluster.write(team, path, TestTables.rows(0, 3, "a"));
        assertThat(team.admin().tier(path).rows()).isEqualTo(3);
        assertThat(Path.of(team.cluster().table(path).meta().getLakeLocation()))
                .isNotEmptyDirectory()
                .hasParent(file("warehouse/" + database + ".db"));
        return path;
    }
}
