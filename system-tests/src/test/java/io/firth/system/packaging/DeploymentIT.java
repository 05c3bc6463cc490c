package io.firth.system.packaging;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.firth.cli.ConfigFile;
import io.firth.client.AppendWriter;
import io.firth.client.Connection;
import io.firth.client.rpc.Connectors;
import io.firth.gateway.http.Origins;
import io.firth.node.Node;
import io.firth.proto.ConnectorChange;
import io.firth.proto.ConnectorMeta;
import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.system.rig.ServerProcess;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.FreePorts;
import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.yaml.snakeyaml.Yaml;

/** The files for monitoring and for Kubernetes, in the real Prometheus and Helm, which must be on the PATH. */
@Tag("integration")
class DeploymentIT {
    private static final Path DEPLOY = Checkout.HOME.resolve("storage-engine/dist/src/deploy");

    @TempDir
    Path folder;

    private static String get(int port, String path) throws Exception {
        return HttpClient.newBuilder()
                .proxy(HttpClient.Builder.NO_PROXY)
                .build()
                .send(
                        HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
                                .build(),
                        HttpResponse.BodyHandlers.ofString())
                .body();
    }

    private static String query(int port, String expression) throws Exception {
        return get(
                port, "/api/v1/query?query=" + URLEncoder.encode(expression.replace("$__rate_interval", "1m"), UTF_8));
    }

    /** Of every key {@code expr}, at any depth. */
    private static Stream<String> expressions(Object node) {
        if (node instanceof Map<?, ?> map) {
            return map.get("expr") instanceof String text
                    ? Stream.of(text)
                    : map.values().stream().flatMap(DeploymentIT::expressions);
        }
        return node instanceof List<?> list ? list.stream().flatMap(DeploymentIT::expressions) : Stream.empty();
    }

    private static List<String> expressionsIn(String file) throws IOException {
        return expressions(new Yaml()
                        .load(Files.readString(DEPLOY.resolve("monitoring").resolve(file))))
                .toList();
    }

    @Test
    void prometheusFindsEveryMetricOfTheDashboardAndTheAlerts() throws Exception {
        int port = FreePorts.next();
        try (ServerProcess server = new ServerProcess(folder)) {
            server.start();
            Path config = Files.writeString(folder.resolve("prometheus.yaml"), """
                    global: {scrape_interval: 1s, evaluation_interval: 1s}
                    rule_files: ['%s']
                    scrape_configs:
                      - job_name: firth
                        static_configs: [{targets: ['127.0.0.1:%d']}]
                    """.formatted(
                            DEPLOY.resolve("monitoring/alerts.yaml"), server.port() + 2));
            try (Child prometheus = new Child(
                            folder,
                            Map.of(),
                            List.of(
                                    "prometheus",
                                    "--config.file=" + config,
                                    "--web.listen-address=127.0.0.1:" + port));
                    Connection connection = Connection.open(server.address())) {
                await().atMost(Child.PATIENCE)
                        .ignoreExceptions()
                        .until(() -> !prometheus.process().isAlive()
                                || query(port, "firth_servers_up == 1").contains("\"value\""));
                TableDefinition log = TableDefinition.of(Field.of("id", DataType.BIGINT))
                        .withOption("table.datalake.enabled", "true");
                try (AppendWriter writer = connection
                        .admin()
                        .createTable(TablePath.parse("t"), log)
                        .newAppendWriter()) {
                    LongStream.range(0, 123).forEach(id -> writer.append(Row.of(id)));
                }
                prometheus.awaitThat(() -> query(
                                port,
                                "firth_written_rows_total == 123 and on () firth_tiering_lag_seconds{table='default.t'} > 0")
                        .contains("\"value\""));

                holdSourceLog(new Connectors(connection.cluster()), 5L << 30);
                prometheus.awaitThat(
                        () -> query(port, "ALERTS{alertname='FirthConnectorHoldsSourceLog', connector='shop'}")
                                .contains("\"value\""));

                List<String> all = Stream.concat(
                                expressionsIn("dashboard.json").stream(), expressionsIn("alerts.yaml").stream())
                        .toList();
                assertThat(all).hasSizeGreaterThan(20);
                for (String expression : all) {
                    assertThat(query(port, expression)).as(expression).contains("\"success\"");
                    for (String metric : Pattern.compile("(firth|jvm)_\\w+")
                            .matcher(expression)
                            .results()
                            .map(java.util.regex.MatchResult::group)
                            .toList()) {
                        assertThat(query(port, metric)).as(metric).contains("\"value\"");
                    }
                }
                server.kill();
                server.launch(Map.of("FIRTH_CONF_DISK_RESERVE", "1000000tb"), List.of());
                prometheus.awaitThat(() -> query(port, "ALERTS{alertname='FirthDiskFull', alertstate='firing'}")
                        .contains("\"value\""));
            }
        }
    }

    /** Nothing listens at its address. */
    private static void holdSourceLog(Connectors connectors, long bytes) {
        connectors.change(ConnectorChange.newBuilder()
                .setCreate(ConnectorMeta.newBuilder()
                        .setName("shop")
                        .setUid("0".repeat(32))
                        .setUrl("postgresql://app@127.0.0.1:" + FreePorts.next() + "/shop")
                        .addTables("a")));
        connectors.pause("shop");
        connectors.change(ConnectorChange.newBuilder().setName("shop").setSourceLog(bytes));
    }

    @Test
    void helmRendersAConfigAndACommandThatAServerTakes() throws Exception {
        Path chart = DEPLOY.resolve("helm/firth");
        Path values = Files.writeString(folder.resolve("values.yaml"), """
                servers: 5
                tlsSecret: certificates
                passwordSecret: users
                config:
                  warehouse: abfss://lake@account.dfs.core.windows.net/firth
                  security: {authentication: either, admins: admin}
                  http: {hosts: lake.example.com}
                """);
        assertThat(run(Map.of(), "helm", "lint", "--strict", chart)).contains("0 chart(s) failed");
        Map<Object, Map<?, ?>> byKind = new HashMap<>();
        for (Object resource : new Yaml()
                .loadAll(run(Map.of(), "helm", "template", "lake", chart, "--namespace", "data", "--values", values))) {
            byKind.put(((Map<?, ?>) resource).get("kind"), (Map<?, ?>) resource);
        }
        assertThat(byKind).containsOnlyKeys("ConfigMap", "Service", "StatefulSet", "PodDisruptionBudget");

        Path config = Files.writeString(
                folder.resolve("server.yaml"), (String) at(byKind.get("ConfigMap"), "data", "server.yaml"));
        assertThat(ConfigFile.read(config, Node.OPTIONS))
                .containsKeys("warehouse", "tls.key", "security.passwords", "security.authentication");
        String script = ((String) at(byKind.get("StatefulSet"), "spec", "template", "spec", "containers", 0, "args", 0))
                .replace("exec firth", "echo");
        String founders =
                "lake-0.lake-peers.data.svc:9410,lake-1.lake-peers.data.svc:9410,lake-2.lake-peers.data.svc:9410";
        assertThat(run(Map.of("POD", "lake-2"), "bash", "-c", script))
                .contains("--advertise lake-2.lake-peers.data.svc:9410 --peers " + founders);
        assertThat(run(Map.of("POD", "lake-3"), "bash", "-c", script)).contains("--join " + founders);

        Object hosts = at(byKind.get("StatefulSet"), "spec", "template", "spec", "containers", 0, "env", 1);
        assertThat(at(hosts, "name")).isEqualTo("FIRTH_CONF_HTTP_HOSTS");
        assertThat(Origins.HOSTS.parse((String) at(hosts, "value")))
                .contains(
                        "lake",
                        "lake.data",
                        "lake.data.svc",
                        "lake.data.svc.cluster.local",
                        "lake-peers",
                        "$(POD).lake-peers.data.svc.cluster.local",
                        "lake.example.com");
    }

    private String run(Map<String, String> environment, Object... command) throws Exception {
        return new Child(folder, environment, List.of(command)).finish().success();
    }

    private static Object at(Object node, Object... path) {
        Object found = node;
        for (Object step : path) {
            found = step instanceof Integer index ? ((List<?>) found).get(index) : ((Map<?, ?>) found).get(step);
        }
        return found;
    }
}
