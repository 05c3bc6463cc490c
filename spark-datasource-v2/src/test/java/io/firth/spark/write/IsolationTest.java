package io.firth.spark.write;

import static io.firth.spark.testing.TestSpark.SPARK;
import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestSpark.sql;
import static io.firth.spark.testing.TestTable.KEYED;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.util.concurrent.Uninterruptibles;
import io.firth.client.UpsertWriter;
import io.firth.spark.testing.PlainSession;
import io.firth.spark.testing.TestSpark;
import io.firth.spark.testing.TestTable;
import io.firth.table.Row;
import io.firth.table.TablePath;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Puts other writes between a statement's read and its commit, on purpose. */
@Tag("slow")
class IsolationTest {
    private static final String ONE_BUCKET = "bucket.num=1";
    private static final SparkSession PLAIN = PlainSession.SPARK;
    private static final Queue<Runnable> MEANWHILE = new ConcurrentLinkedQueue<>();
    private static final Set<Integer> STAGES = ConcurrentHashMap.newKeySet();

    /** Each run of the statement calls {@code meanwhile(n)}, and the next of the writes is then made, before it goes on. */
    private static void race(SparkSession session, TestTable t, String statement, Runnable... writes) {
        MEANWHILE.addAll(List.of(writes));
        session.udf().register("meanwhile", (UDF1<Integer, Integer>) IsolationTest::meanwhile, DataTypes.IntegerType);
        try {
            session.sql(statement.replace("{t}", t.name()));
            assertThat(MEANWHILE).isEmpty();
        } finally {
            MEANWHILE.clear();
        }
    }

    private static synchronized Integer meanwhile(Integer value) {
        if (STAGES.add(TaskContext.get().stageId()) && !MEANWHILE.isEmpty()) {
            CompletableFuture.runAsync(
                            MEANWHILE.remove(), task -> new Thread(null, task, "meanwhile", 0, false).start())
                    .join();
        }
        return value;
    }

    private static void assertLoses(TestTable t, String statement, Runnable write, String... named) {
        assertFails(
                () -> race(PLAIN, t, statement, write),
                com.google.common.collect.ObjectArrays.concat("WRITE_CONFLICT", named));
    }

    private static TestTable keyed(String... options) {
        TestTable t = TestTable.create(
                "k INT, n INT",
                com.google.common.collect.ObjectArrays.concat(new String[] {KEYED, ONE_BUCKET}, options, String.class));
        t.insert("VALUES (1, 0), (2, 0)");
        return t;
    }

    private static void upsert(TestTable t, Row row, String... columns) {
        io.firth.client.Table table = TestSpark.connection().table(new TablePath("default", t.name()));
        try (UpsertWriter writer = columns.length == 0 ? table.newUpsertWriter() : table.newUpsertWriter(columns)) {
            writer.upsert(row);
        }
    }

    @Test
    void aStatementThatLostChangesNothingAndNamesTheOtherWrite() {
        TestTable t = keyed();
        assertLoses(
                t,
                "UPDATE {t} SET n = meanwhile(n) + 1",
                () -> t.sql("DELETE FROM {t} WHERE k = 1"),
                t.name(),
                "commit 2 (DELETE");
        assertLoses(t, "DELETE FROM {t} WHERE meanwhile(n) = 0", () -> upsert(t, Row.of(2, 5)), "a direct writer");
        assertThat(t.rows()).containsExactly("2|5");
    }

    @Test
    void aRowThatEntersOrLeavesWhatWasReadIsAConflictAndNoOtherIs() {
        TestTable t = keyed();
        String update = "UPDATE {t} SET n = meanwhile(n) - 1 WHERE n < 5";
        assertLoses(t, update, () -> t.insert("VALUES (3, 0)"));
        assertLoses(t, update, () -> t.insert("VALUES (3, 9)"));
        race(PLAIN, t, update, () -> t.sql("UPDATE {t} SET n = 8 WHERE k = 3"));
        assertThat(t.rows()).containsExactly("1|-1", "2|-1", "3|8");
    }

    @Test
    void statementsOnOtherPartitionsDoNotConflictButANewOneThatMatchesDoes() {
        TestTable t = TestTable.create("n INT, p INT / p", ONE_BUCKET);
        t.insert("VALUES (1, 1), (1, 5)");
        String overwrite = "INSERT INTO {t} REPLACE WHERE p < 3 SELECT meanwhile(n) + 1, p FROM {t} WHERE p < 3";
        race(
                PLAIN,
                t,
                overwrite,
                () -> t.sql("INSERT OVERWRITE {t} PARTITION (p = 5) SELECT n + 1 FROM {t} WHERE p = 5"));
        assertLoses(t, overwrite, () -> t.insert("VALUES (7, 2)"));
        assertLoses(t, overwrite, () -> t.sql("DELETE FROM {t} WHERE p = 1"));
        // Its second run reads at one moment, so it can go before the last append.
        race(SPARK, t, overwrite, () -> t.insert("VALUES (8, 2)"), () -> t.insert("VALUES (20, 2)"));
        assertThat(t.rows()).containsExactly("20|2", "2|5", "8|2", "9|2");
    }

    @Test
    void mergesThatLookUpOtherKeysDoNotConflictAndTwoCannotInsertOneKey() {
        TestTable t = keyed();
        t.insert("SELECT id, 0 FROM range(10, 500)");
        String merge = """
                MERGE INTO {t} t USING (SELECT %s AS k UNION ALL SELECT 11) s ON t.k = s.k
                WHEN MATCHED THEN UPDATE SET n = %s(t.n) + 1 WHEN NOT MATCHED THEN INSERT (k, n) VALUES (s.k, 1)""";
        race(SPARK, t, merge.formatted(1, "meanwhile"), () -> t.sql("UPDATE {t} SET n = 7 WHERE k = 2"));
        int stages = STAGES.size();
        race(SPARK, t, merge.formatted(1, "meanwhile"), () -> t.insert("VALUES (4, 0)"));
        assertThat(STAGES).as("runs").hasSize(stages + 1);
        race(
                SPARK,
                t,
                merge.formatted(3, "meanwhile"),
                () -> t.sql(merge.formatted(3, "").replace(" UNION ALL SELECT 11", "")));
        assertThat(t.sql("SELECT * FROM {t} WHERE n > 0")).containsExactly("11|3", "1|2", "2|7", "3|2");
    }

    @Test
    void aSourceMayChangeUnlessThatClosesACycle() {
        TestTable t = keyed();
        TestTable other = keyed();
        String update = "UPDATE %s SET n = %s(n) + 1 + (SELECT max(n) FROM %s)";
        String slow = update.formatted(t.name(), "meanwhile", other.name());
        race(PLAIN, t, slow, () -> other.sql("UPDATE {t} SET n = n + 10"));
        assertThat(t.rows()).containsExactly("1|1", "2|1");
        assertLoses(t, slow, () -> sql(update.formatted(other.name(), "", t.name())), other.name());
    }

    @Test
    void anInsertFromItsOwnLogTableGoesBeforeAppendsButNotBeforeItsLikeOrAnOverwrite() {
        TestTable t = TestTable.create("n INT", ONE_BUCKET);
        t.insert("VALUES (1)");
        String next = "INSERT INTO {t} SELECT %s(max(n)) + 1 FROM {t}";
        race(PLAIN, t, next.formatted("meanwhile"), () -> t.insert("VALUES (0)"));
        race(SPARK, t, next.formatted("meanwhile"), () -> t.sql(next.formatted("")));
        assertThat(t.rows()).containsExactly("0", "1", "2", "3", "4");
        assertLoses(t, next.formatted("meanwhile"), () -> t.sql("INSERT OVERWRITE {t} VALUES (0)"));
    }

    @Test
    void aRerunIsOrderedBeforeUpsertsWithoutHoldingThemEvenWhereTheyChangeNothing() {
        TestTable t = keyed();
        t.insert("VALUES (3, 0), (4, 0), (5, 0)");
        race(SPARK, t, "UPDATE {t} SET n = meanwhile(n) + 1", () -> upsert(t, Row.of(1, 10)), () -> {
            t.insert("VALUES (2, 20), (3, 0), (6, 0)");
            upsert(t, Row.of(4, 40));
        });
        assertThat(t.rows()).containsExactly("1|11", "2|20", "3|0", "4|40", "5|1", "6|0");
        t.sql("UPDATE {t} SET n = 0");
        assertThat(t.sql("SELECT sum(n) FROM {t}")).containsExactly("0");
    }

    @Test
    void writesThatBuildOnTheRowWaitForTheLastRun() {
        TestTable t = keyed("table.merge-engine=aggregation", "fields.n.agg=sum");
        List<CompletableFuture<Void>> held = new ArrayList<>();
        Runnable add = () -> upsert(t, Row.of(1, 1));
        race(SPARK, t, "UPDATE {t} SET n = meanwhile(n) * 10", add, add, () -> {
            held.add(CompletableFuture.runAsync(add, task -> new Thread(task).start()));
            held.add(CompletableFuture.runAsync(() -> t.insert("VALUES (1, 1)"), task -> new Thread(task).start()));
            Uninterruptibles.sleepUninterruptibly(Duration.ofSeconds(1));
        });
        held.forEach(CompletableFuture::join);
        assertThat(t.rows()).containsExactly("1|22", "2|0");
    }

    @Test
    void rowsFromSparksCacheCountAsReadWhenTheyWereCached() {
        TestTable t = keyed();
        t.sql("CACHE TABLE {t}");
        upsert(t, Row.of(1, 5));
        t.sql("INSERT OVERWRITE {t} SELECT k, n + 1 FROM {t}");
        assertThat(t.rows()).containsExactly("1|6", "2|1");
        t.sql("UNCACHE TABLE {t}");
        PLAIN.sql("CACHE TABLE " + t.name());
        upsert(t, Row.of(1, 7));
        String again = "INSERT INTO " + t.name() + " SELECT k, n + 1 FROM " + t.name();
        assertFails(() -> PLAIN.sql(again), "WRITE_CONFLICT");
        PLAIN.sql(again);
        assertThat(t.rows()).containsExactly("1|8", "2|2");
        PLAIN.sql("UNCACHE TABLE " + t.name());
    }

    @Test
    void aSecondCatalogOnTheSameClusterMakesNoDifference() {
        TestTable t = keyed();
        TestTable source = keyed();
        Map<String, String> twin = Map.of(
                "spark.sql.catalog.twin",
                TestSpark.CATALOG_CLASS,
                "spark.sql.catalog.twin.path",
                SPARK.conf().get("spark.sql.catalog.firth.path"),
                "spark.sql.catalog.twin.client.retry.timeout",
                "61s");
        TestSpark.withSettings(twin, () -> {
            race(
                    SPARK,
                    t,
                    "UPDATE {t} SET n = meanwhile(n) + (SELECT max(k) FROM twin.default." + source.name() + ")",
                    () -> upsert(t, Row.of(1, 5)));
            race(
                    SPARK,
                    t,
                    "CREATE OR REPLACE TABLE {t} AS SELECT k, meanwhile(n) AS n FROM twin.default.{t}",
                    () -> upsert(t, Row.of(3, 0)));
        });
        assertThat(t.rows()).containsExactly("1|7", "2|2", "3|0");
    }

    @Test
    void aMergeThatOnlyInsertsDoesNotReplaceARowThatCameMeanwhile() {
        TestTable t = keyed();
        String merge =
                "MERGE INTO {t} t USING (SELECT 3 AS k) s ON t.k = s.k WHEN NOT MATCHED THEN INSERT (k, n) VALUES (s.k, meanwhile(s.k))";
        assertLoses(t, merge, () -> t.insert("VALUES (3, 30)"));
        race(SPARK, t, merge.replace("3 AS k", "4 AS k"), () -> t.insert("VALUES (4, 40)"));
        assertThat(t.rows()).containsExactly("1|0", "2|0", "3|30", "4|40");
    }

    @Test
    void replacingATableWithAQueryOfItselfLosesNoWrite() {
        TestTable t = TestTable.create("n INT", ONE_BUCKET);
        t.insert("VALUES (1)");
        String replace = "CREATE OR REPLACE TABLE {t} AS SELECT meanwhile(n) * 10 AS n FROM {t}";
        assertLoses(t, replace, () -> t.insert("VALUES (2)"));
        race(SPARK, t, replace, () -> t.insert("VALUES (3)"));
        t.insert("VALUES (4)");
        assertThat(t.rows()).containsExactly("10", "20", "30", "4");
        String afterItsScan =
                "CREATE OR REPLACE TABLE {t} AS SELECT meanwhile(max(n)) AS n FROM (SELECT /*+ REPARTITION(1) */ n FROM {t})";
        assertLoses(t, afterItsScan, () -> t.sql(replace.replace("meanwhile", "")), "replaced or dropped");
    }

    @Test
    void eachInsertOfAMultipleInsertTakesEffectOnce() {
        TestTable t = keyed();
        TestTable copy = keyed();
        t.sql("FROM {t} INSERT INTO %s SELECT k + 2, n INSERT INTO {t} SELECT k, n + 1 INSERT INTO {t} SELECT k, n + 10"
                .formatted(copy.name()));
        assertThat(t.rows()).containsExactly("1|11", "2|11");
        assertThat(copy.rows()).containsExactly("1|0", "2|0", "3|0", "4|0");
    }

    @Test
    void aRowMayOnlyMoveToAKeyThatIsFreeAfterwards() {
        TestTable t = TestTable.create("k INT, p INT, v STRING / p", "primary.key=k,p");
        t.insert("VALUES (1, 0, 'a'), (2, 0, 'b'), (1, 1, 'c')");
        String merge =
                "MERGE INTO {t} t USING (VALUES (2), (7) s(k)) s ON t.k = s.k WHEN MATCHED THEN UPDATE SET k = 7 WHEN NOT MATCHED THEN INSERT (k, p, v) VALUES (s.k, 0, 'new')";
        for (String statement : List.of(
                "UPDATE {t} SET k = 2 WHERE v = 'a'",
                "UPDATE {t} SET k = 2",
                "UPDATE {t} SET k = 9",
                "UPDATE {t} SET p = 0 WHERE p = 1",
                merge)) {
            assertFails(() -> t.sql(statement), "DUPLICATE_KEY", t.name());
        }
        t.sql("UPDATE {t} SET k = 3 - k");
        t.sql(
                "MERGE INTO {t} t USING (VALUES (1), (2) s(k)) s ON t.k = s.k AND t.p = 0 WHEN MATCHED AND t.k = 1 THEN DELETE WHEN MATCHED THEN UPDATE SET k = 1");
        assertThat(t.rows()).containsExactly("1|0|a", "2|1|c");
    }
}
