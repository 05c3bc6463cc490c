package io.firth.connect.sink;

import static io.firth.ErrorCode.IN_USE;
import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.client.Connection;
import io.firth.client.rpc.Connectors;
import io.firth.client.rpc.Operations;
import io.firth.connect.job.Assignment;
import io.firth.lake.format.HadoopSettings;
import io.firth.proto.ConnectorChange;
import io.firth.proto.ConnectorMeta;
import io.firth.proto.WorkerOrder;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.Authority;
import io.firth.testing.TestCluster;
import io.firth.testing.TestServer;
import io.firth.testing.TestTables;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A list stands in for the other database. */
@Tag("slow")
class TableExportTest {
    private static final TablePath PATH = TablePath.parse("orders");
    private static final Row LATE = Row.of(2L, "late");

    private record ListSink(List<Row> rows) implements Sink {
        @Override
        public void drop(String column) {
            throw new UnsupportedOperationException();
        }

        @Override
        public void change(Shape shape, Field old, int position) {
            throw new UnsupportedOperationException();
        }

        @Override
        public void check(Shape shape) {}

        @Override
        public void write(Shape shape, List<Row> upserts, List<Row> deletes) {
            // Here, since an export that goes on never returns.
            assertThat(upserts).doesNotContain(LATE);
            rows.addAll(upserts);
        }
    }

    @Test
    void noRowFromAfterARevokeLeavesTheCluster(@TempDir Path folder) throws Exception {
        Authority authority = new Authority(folder);
        Map<String, String> asServer = authority.issue("client.tls.", "server");
        try (TestServer server = new TestServer()) {
            authority.serverOptions().forEach(server::option);
            server.start();
            try (Connection connection = Connection.open(server.address(), asServer)) {
                connection.admin().createTable(PATH, TestTables.KEYED.withOption("bucket.num", "1"));
                TestCluster.write(connection, PATH, List.of(Row.of(1L, "early")));
                Operations operations = new Operations(connection.cluster());
                operations.grant("ann", "admin", "*");
                Assignment assignment = new Assignment(claimAnnsSink(connection)
                        .setServer(server.address())
                        .putAllClientOptions(asServer)
                        .build());
                ListSink sink = new ListSink(new ArrayList<>());
                TableExport export =
                        new TableExport(assignment, connection.cluster().table(PATH), sink);

                assertRefused(
                        IN_USE,
                        "'out'",
                        () -> export.run(HadoopSettings.lazily(Map.of()), progress -> {
                            if (export.isCopied() && !operations.grants().isEmpty()) {
                                operations.revoke("ann", "admin", "*");
                                TestCluster.write(connection, PATH, List.of(LATE));
                            }
                        }));
                assignment.cluster().close();
                assertThat(sink.rows()).containsExactly(Row.of(1L, "early"));
            }
        }
    }

    private static WorkerOrder.Builder claimAnnsSink(Connection server) {
        Connectors connectors = new Connectors(server.cluster());
        connectors.change(ConnectorChange.newBuilder()
                .setCreate(ConnectorMeta.newBuilder()
                        .setName("out")
                        .setUid("0".repeat(32))
                        .setSink(true)
                        .setUrl("postgresql://app@127.0.0.1/shop")
                        .addTables(PATH.toString())
                        .setPrincipal("ann")));
        connectors.change(ConnectorChange.newBuilder().setName("out").setClaim("test"));
        return WorkerOrder.newBuilder()
                .setConnector(connectors.withPosition("out").getConnectors(0));
    }
}
