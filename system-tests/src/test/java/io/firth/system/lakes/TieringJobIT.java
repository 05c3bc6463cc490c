package io.firth.system.lakes;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.client.Connection;
import io.firth.client.UpsertWriter;
import io.firth.system.rig.Checkout;
import io.firth.system.rig.ServerProcess;
import io.firth.system.rig.SparkProcess;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code spark-submit} of the runtime jar, into a JDBC catalog that Iceberg's own connector then reads. */
@Tag("integration")
class TieringJobIT {
    private static final Path DRIVER = Checkout.LAKE_CONNECTORS.resolve("sqlite-jdbc.jar");

    @TempDir
    Path folder;

    @Test
    void theJobTiersIntoTheUsersCatalog() throws Exception {
        String uri = "jdbc:sqlite:" + folder.resolve("catalog.db");
        // The server has neither the catalog's settings nor its driver, so only the job can tier.
        try (ServerProcess server = new ServerProcess(folder)) {
            server.start();
            try (Connection connection = Connection.open(server.address())) {
                TablePath path = TablePath.parse("orders");
                connection
                        .admin()
                        .createTable(
                                path,
                                TableDefinition.of(Field.of("id", DataType.BIGINT), Field.of("v", DataType.STRING))
                                        .withPrimaryKey("id")
                                        .withOption("table.datalake.enabled", "true")
                                        .withOption("table.datalake.format", "iceberg")
                                        .withOption("table.datalake.freshness", "1d")
                                        .withOption("table.datalake.iceberg.identifier", "own.sales.orders"));
                try (UpsertWriter writer = connection.table(path).newUpsertWriter()) {
                    LongStream.range(0, 1000).forEach(id -> writer.upsert(Row.of(id, "a")));
                }
            }
            Map<String, String> settings = new HashMap<>(Map.of(
                    "spark.serializer", "org.apache.spark.serializer.KryoSerializer",
                    "spark.sql.catalog.firth", "io.firth.spark.FirthCatalog",
                    "spark.sql.catalog.firth.bootstrap.servers", server.address(),
                    "spark.sql.catalog.firth.hadoop.iceberg.catalog.own.type", "jdbc",
                    "spark.sql.catalog.firth.hadoop.iceberg.catalog.own.uri", uri,
                    "spark.sql.catalog.own", "org.apache.iceberg.spark.SparkCatalog",
                    "spark.sql.catalog.own.type", "jdbc",
                    "spark.sql.catalog.own.uri", uri,
                    "spark.sql.catalog.own.warehouse", folder.toString()));
            List<?> job = List.of("io.firth.spark.TieringJob", Checkout.RUNTIME_JAR, "--once", "default.orders");
            try (SparkProcess spark = new SparkProcess(folder, List.of(DRIVER), settings, List.of(), job)) {
                assertThat(spark.child().finish().success()).contains("default.orders: 1000 rows");
            }

            List<Path> jars = new ArrayList<>(List.of(Checkout.RUNTIME_JAR, DRIVER));
            jars.addAll(LakeConnector.ICEBERG.jars());
            try (SparkProcess spark = new SparkProcess(folder, jars, settings, List.of())) {
                assertThat(spark.sql("SELECT count(*) FROM firth.default.`orders$lake`"))
                        .containsExactly("1000");
                assertThat(spark.sql("SELECT count(*), sum(id) FROM own.sales.orders"))
                        .containsExactly("1000|499500");
            }
        }
    }
}
