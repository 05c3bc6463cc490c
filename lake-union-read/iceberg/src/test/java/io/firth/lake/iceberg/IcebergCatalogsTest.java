package io.firth.lake.iceberg;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.firth.ErrorCode;
import io.firth.lake.contract.LakeFixture;
import io.firth.lake.contract.LakeTesting;
import io.firth.lake.format.LakeFormat;
import io.firth.lake.format.LakeSnapshot;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.TestServer;
import io.firth.testing.TestTables;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.LongStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.servlet.ServletContextHandler;
import org.eclipse.jetty.servlet.ServletHolder;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Iceberg's JDBC catalog on SQLite, reached directly and through Iceberg's REST server. */
@Tag("slow")
class IcebergCatalogsTest implements LakeTesting {
    private static final Server REST = new Server(new InetSocketAddress(java.net.InetAddress.getLoopbackAddress(), 0));
    private static Catalog users;

    @BeforeAll
    static void start(@TempDir Path folder) throws Exception {
        String uri = "jdbc:sqlite:" + folder.resolve("catalog.db");
        users = CatalogUtil.buildIcebergCatalog(
                "jdbc", Map.of("type", "jdbc", "uri", uri, "warehouse", folder.toString()), new Configuration());
        ServletContextHandler handler = new ServletContextHandler();
        handler.addServlet(new ServletHolder(new RESTCatalogServlet(new RESTCatalogAdapter(users))), "/*");
        REST.setHandler(handler);
        REST.start();
        Map.of(
                        "jdbc.type",
                        "JDBC",
                        "jdbc.uri",
                        uri,
                        "rest.type",
                        "rest",
                        "rest.uri",
                        "http://127.0.0.1:" + ((ServerConnector) REST.getConnectors()[0]).getLocalPort(),
                        "leaky.type",
                        "jdbc",
                        "leaky.uri",
                        uri + "?password=hunter2")
                .forEach((name, value) -> HADOOP.get().set("iceberg.catalog." + name, value));
    }

    @AfterAll
    static void stop() throws Exception {
        REST.stop();
    }

    @Override
    public LakeFixture fixture() {
        return new IcebergFixture();
    }

    private TablePath register(String identifier) {
        return create(TestTables.KEYED
                .withOption("table.datalake.iceberg.identifier", identifier)
                .withOption("table.datalake.snapshot.retention", "0"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"jdbc", "rest"})
    void theCatalogHasEveryRoundAndFencesAStaleOne(String catalog) throws Exception {
        TablePath path = register(catalog + ".sales.by_" + catalog);
        CLUSTER.write(path, rows(0, 100, "a"));
        assertThat(tier(path).getLocation()).isEqualTo(catalog + ".sales.by_" + catalog);
        fixture().compact(CLUSTER.spec(path));

        CLUSTER.write(path, rows(0, 10, "b"));
        Callable<LakeSnapshot> stale = prepareRound(path);
        CLUSTER.admin().addColumns(path, Field.of("extra", DataType.INT));
        CLUSTER.delete(path, rows(5, 100, ""));
        long snapshot = tier(path).getSnapshotId();
        assertRefused(ErrorCode.LAKE_CONFLICT, path.toString(), stale::call);

        Table registered = users.loadTable(TableIdentifier.of("sales", "by_" + catalog));
        assertThat(registered.currentSnapshot().snapshotId()).isEqualTo(snapshot);
        assertThat(registered.snapshots()).hasSize(1);
        assertThat(registered.schema().findField("extra")).isNotNull();
        assertSameRows(
                fixture().read(CLUSTER.spec(path)),
                LongStream.range(0, 5).mapToObj(id -> Row.of(id, "b", null)).toList());
    }

    @ParameterizedTest
    @ValueSource(strings = {"jdbc", "rest"})
    void aLakeThatWasCopiedOrMovedSaysSoAndLeavesItsOldPlaceAlone(String catalog) throws Exception {
        TablePath path = register(catalog + ".sales.moved_" + catalog);
        writeAndTier(path, rows(0, 5, "a"));
        Path old = Path.of(CLUSTER.spec(path).meta().getLakeLocation());
        Path place = CLUSTER.scratch().resolve("moved here");
        TableSpec moved = new TableSpec(CLUSTER.spec(path).meta().toBuilder()
                .setLakeLocation(place.toString())
                .build());
        TestServer.copy(old, place);
        Path aside = place.resolveSibling("aside");

        assertRefused(
                ErrorCode.LAKE_DIVERGED,
                "moved or copied from",
                () -> LakeFormat.openLakeOf(moved, HADOOP.get()).recover());
        Files.move(old, aside);
        assertRefused(
                ErrorCode.LAKE_DIVERGED,
                "moved or copied from",
                () -> LakeFormat.openLakeOf(moved, HADOOP.get()).relocate());

        Files.move(aside, old);
        writeAndTier(path, rows(5, 10, "a"));
        assertSameRows(fixture().read(CLUSTER.spec(path)), rows(0, 10, "a"));
    }

    @Test
    void anotherTableOfTheNameIsLeftAlone() throws Exception {
        writeAndTier(register("jdbc.sales.taken"), rows(0, 5, "a"));
        TablePath second = register("jdbc.sales.taken");
        assertRefused(ErrorCode.LAKE_DIVERGED, "is another table", () -> tier(second));
    }

    @Test
    void badSettingsAreNamedWithoutTheirSecrets() {
        assertRefused(ErrorCode.INVALID_OPTION, "catalog.namespace.table", () -> register("orders"));
        assertRefused(
                ErrorCode.INVALID_OPTION,
                "hadoop.iceberg.catalog.unknown.uri",
                () -> tier(register("unknown.sales.t")));
        assertThatThrownBy(() -> tier(register("leaky.sales.t")))
                .hasMessageContaining("jdbc.password")
                .hasMessageNotContaining("hunter2");
    }
}
