package io.firth.spark.tiering;

import static io.firth.spark.testing.TestSpark.SPARK;
import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestSpark.sql;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.firth.spark.testing.TestSpark;
import io.firth.spark.testing.TestTable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.apache.spark.scheduler.SparkListener;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("slow")
class TieringTest {
    private static List<String> status(TestTable table, String columns) {
        return sql("SELECT " + columns + " FROM sys.tiering WHERE `table` = 'default." + table.name() + "'");
    }

    private static void runJob(Consumer<String> out, String... arguments) {
        SparkTiering.runUntilStopped(SPARK, TieringArguments.parse(List.of(arguments)), out);
    }

    @Test
    void showsLagAndTheLastError() throws IOException {
        TestTable table = TestTable.create(TestTable.Storage.PAIMON, "k BIGINT");
        table.insert("SELECT id FROM range(7)");
        assertThat(status(table, "worker, lag_records, lag_ms > 0, snapshot_id, last_error"))
                .containsExactly("node|7|true|null|null");
        table.tier();
        assertThat(status(table, "lag_records, lag_ms, snapshot_id")).containsExactly("0|0|1");

        Path lake = Path.of(status(table, "location").get(0));
        Path aside = Files.move(lake, TestSpark.scratch().resolve("lake"));
        assertFails(table::tier, "lost its seam");
        assertThat(
                        status(
                                table,
                                "last_error LIKE '%lost its seam%', last_error_at IS NULL, failures > 0, next_attempt_at > last_error_at"))
                .containsExactly("true|false|true|true");
        Files.move(aside, lake);
        table.tier();
        assertThat(status(table, "last_error, failures, next_attempt_at")).containsExactly("null|0|null");
    }

    @ParameterizedTest
    @ValueSource(strings = {"paimon", "iceberg", "delta"})
    void theJobTiersOnce(String format) {
        TestTable table = TestTable.create(
                TestTable.Storage.PAIMON,
                "k BIGINT, `v-1` STRUCT<`a-b`: BIGINT>",
                TestTable.KEYED,
                "table.datalake.format=" + format);
        List<String> out = new ArrayList<>();
        table.insert("SELECT id, struct(1L) FROM range(100)");
        runJob(out::add, "--once", "default." + table.name());
        table.insert("SELECT id, struct(2L) FROM range(10)");
        runJob(out::add, "--once", "default." + table.name());

        assertThat(out)
                .satisfiesExactly(
                        first -> assertThat(first).contains(": 100 rows"),
                        second -> assertThat(second).contains(": 10 rows"));
        assertThat(table.sql("SELECT count(*), sum(`v-1`.`a-b`) FROM {t$lake} WHERE `v-1`.`a-b` > 0"))
                .containsExactly("100|110");
    }

    @Test
    void theJobTakesATableOverAndGivesItBack() throws Exception {
        TestTable table = TestTable.create(TestTable.Storage.PAIMON, "k BIGINT");
        FutureTask<Object> job = new FutureTask<>(() -> runJob(line -> {}, "default." + table.name()), "");
        Thread driver = new Thread(job);
        AtomicInteger rounds = new AtomicInteger();
        SPARK.sparkContext().addSparkListener(new SparkListener() {
            @Override
            public void onJobStart(org.apache.spark.scheduler.SparkListenerJobStart start) {
                rounds.addAndGet(start.properties().containsValue("Tiering default." + table.name()) ? 1 : 0);
            }
        });
        driver.start();
        try {
            await().until(() -> status(table, "worker").get(0).startsWith("spark:"));
            table.insert("SELECT id FROM range(5)");
            table.tier();
            assertThat(table.sql("SELECT count(*) FROM {t$lake}")).containsExactly("5");

            table.insert("SELECT id FROM range(5)");
            table.sql("ALTER TABLE {t} SET TBLPROPERTIES ('table.datalake.freshness' = '10ms')");
            await().atMost(Duration.ofMinutes(1))
                    .until(() ->
                            rounds.get() == 2 && status(table, "lag_records").contains("0"));
        } finally {
            driver.interrupt();
            driver.join();
        }
        assertThat(status(table, "worker")).containsExactly("node");
    }

    @Test
    void theJobRefusesWhatItCannotTier() {
        assertFails(() -> runJob(line -> {}, "--one"), "Unknown argument '--one'");
        assertFails(() -> runJob(line -> {}, "--servers"), "needs a value");
        assertFails(() -> runJob(line -> {}, "--catalog", "other"), "Give --servers");
        assertFails(() -> runJob(line -> {}, "nowhere.*"), "no database 'nowhere'");
        assertFails(
                () -> runJob(line -> {}, "default." + TestTable.create("k INT").name()), "has no lake");
    }

    @Test
    void aViewFromBeforeTheLakeReadsItInItsFormat() {
        TestTable table = TestTable.create("k BIGINT, `unit price` BIGINT");
        table.insert("SELECT id, 2L FROM range(10)");
        org.apache.spark.sql.Dataset<org.apache.spark.sql.Row> earlier = SPARK.table("firth.default." + table.name());
        SPARK.sql("ALTER TABLE firth.default." + table.name()
                + " SET TBLPROPERTIES ('table.datalake.enabled' = 'true', 'table.datalake.format' = 'iceberg')");
        SPARK.sql("CALL firth.sys.tier('default." + table.name() + "')");
        assertThat(earlier.selectExpr("sum(`unit price`)").head().get(0)).isEqualTo(20L);
    }
}
