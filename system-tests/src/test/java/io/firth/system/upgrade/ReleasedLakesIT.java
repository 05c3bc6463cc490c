package io.firth.system.upgrade;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.disk.Disk;
import io.firth.system.rig.Checkout;
import io.firth.system.rig.ServerProcess;
import io.firth.system.rig.SparkProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The last release's own server begins the lakes, and its jar goes on reading them. */
@Tag("integration")
class ReleasedLakesIT {
    private static final List<String> TABLES =
            List.of("paimon_log", "paimon_keyed", "iceberg_log", "iceberg_keyed", "delta_log", "delta_keyed");

    @TempDir
    Path folder;

    @Test
    void theyGoOnAndAreRaisedOnlyWhenTheirTablesNeedIt() throws Exception {
        try (ServerProcess server = new ServerProcess(folder, "warehouse: " + folder.resolve("warehouse"));
                SparkProcess released = spark(Checkout.RELEASED, server);
                SparkProcess upgraded = spark(Checkout.HOME, server)) {
            server.useLauncher(Checkout.in(Checkout.RELEASED, Checkout.LAUNCHER));
            server.start();
            Map<String, Path> lakes = new HashMap<>();
            for (String table : TABLES) {
                released.sql(
                        """
        CREATE TABLE %s (id BIGINT, p STRING, wall TIMESTAMP_NTZ, n INT) PARTITIONED BY (p) TBLPROPERTIES ('bucket.num' = '2',
        'table.datalake.enabled' = 'true', 'table.datalake.freshness' = '1d', 'table.datalake.format' = '%s'%s)""".formatted(table, table.split("_")[0], isKeyed(table) ? ", 'primary.key' = 'id,p'" : ""));
                insert(released, table, 0, 1000, 1);
                lakes.put(table, tier(released, table));
            }
            server.child().signal("TERM");
            server.child().finish();
            server.useLauncher(Checkout.LAUNCHER);
            server.start();

            for (String table : TABLES) {
                assertLake(upgraded, table, "1000|1000");
                insert(upgraded, table, 1000, 1100, 1);
                tier(upgraded, table);
                assertLake(upgraded, table, "1100|1100");
                assertLake(released, table, "1100|1100");
            }
            assertThat(deltaLog(lakes.get("delta_keyed"))).doesNotContain("\"minReaderVersion\":3");

            for (String table : TABLES) {
                insert(upgraded, table, 0, 10, 2);
                tier(upgraded, table);
                String totals = isKeyed(table) ? "1100|1110" : "1110|1120";
                assertLake(upgraded, table, totals);
                assertThat(released.sql("SELECT count(*), sum(n) FROM " + table))
                        .as(table)
                        .containsExactly(totals);
            }
            assertThat(deltaLog(lakes.get("delta_keyed"))).contains("\"minReaderVersion\":3", "deletionVector");
            assertThat(deltaLog(lakes.get("delta_log"))).doesNotContain("\"minReaderVersion\":3");
        }
    }

    private SparkProcess spark(Path release, ServerProcess server) throws IOException {
        return new SparkProcess(
                folder,
                List.of(Checkout.in(release, Checkout.RUNTIME_JAR)),
                Map.of(
                        "spark.sql.extensions",
                        "io.firth.spark.FirthExtensions",
                        "spark.sql.defaultCatalog",
                        "firth",
                        "spark.sql.catalog.firth",
                        "io.firth.spark.FirthCatalog",
                        "spark.sql.catalog.firth.bootstrap.servers",
                        server.address()),
                List.of());
    }

    private static boolean isKeyed(String table) {
        return table.endsWith("keyed");
    }

    private static void insert(SparkProcess spark, String table, int from, int to, int n) throws IOException {
        spark.sql(
                "INSERT INTO %s SELECT id, string(id %% 2), TIMESTAMP_NTZ '2020-03-08 02:30:00', %d FROM range(%d, %d)"
                        .formatted(table, n, from, to));
    }

    @CanIgnoreReturnValue
    private static Path tier(SparkProcess spark, String table) throws IOException {
        return Path.of(
                spark.sql("CALL firth.sys.tier('default." + table + "')").get(0).split("\\|")[2]);
    }

    private static void assertLake(SparkProcess spark, String table, String totals) throws IOException {
        assertThat(spark.sql("SELECT count(*), sum(n) FROM `" + table
                        + "$lake` WHERE wall = TIMESTAMP_NTZ '2020-03-08 02:30:00'"))
                .as(table)
                .containsExactly(totals);
    }

    private static String deltaLog(Path lake) throws IOException {
        StringBuilder commits = new StringBuilder();
        for (Path file : Disk.list(lake.resolve("_delta_log"))) {
            if (file.toString().endsWith(".json")) {
                commits.append(Files.readString(file));
            }
        }
        return commits.toString();
    }
}
