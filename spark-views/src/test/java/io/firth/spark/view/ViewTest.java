package io.firth.spark.view;

import static io.firth.spark.testing.TestSpark.SPARK;
import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestSpark.sql;
import static io.firth.spark.testing.TestTable.KEYED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.spark.testing.TestSpark;
import io.firth.spark.testing.TestTable;
import io.firth.spark.testing.TestTable.Storage;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

@Tag("slow")
class ViewTest {
    private final List<String> views = new ArrayList<>();

    @AfterEach
    void dropViews() {
        Lists.reverse(views).forEach(view -> sql("DROP MATERIALIZED VIEW IF EXISTS " + view));
    }

    private TestTable view(TestTable source, String query) {
        return view(source, "", query);
    }

    private TestTable view(TestTable source, String clauses, String query) {
        TestTable view = TestTable.unused();
        views.add(view.name());
        source.sql("CREATE MATERIALIZED VIEW " + view.name() + " " + clauses + " AS " + query);
        return view;
    }

    @CanIgnoreReturnValue
    private static Row refresh(TestTable view) {
        return view.query("REFRESH MATERIALIZED VIEW {t}").head();
    }

    private static String status(TestTable view, String columns) {
        return Iterables.getOnlyElement(
                sql("SELECT " + columns + " FROM sys.views WHERE name = 'default." + view.name() + "'"));
    }

    private static TestTable orders(Storage storage) {
        TestTable orders = TestTable.create(storage, "k INT, g STRING, v BIGINT", KEYED);
        orders.insert("VALUES (1, 'a', 1), (2, 'a', 2), (3, 'b', 4), (4, null, 8)");
        return orders;
    }

    @Test
    void aViewIsATableWithAFeedALakeAndViewsOfItsOwn() {
        TestTable orders = orders(Storage.PAIMON);
        TestTable sums = view(
                orders,
                "(name, total) TBLPROPERTIES ('table.datalake.enabled' = 'true', 'table.datalake.freshness' = '1d')",
                "SELECT g, sum(v) FROM {t} GROUP BY g");
        TestTable large = view(sums, "SELECT name FROM {t} WHERE total > 3");
        sums.call("tier");
        orders.sql("UPDATE {t} SET v = 5 WHERE k = 1");
        orders.sql("DELETE FROM {t} WHERE k = 3");
        orders.tier();
        orders.expire();

        assertThat(status(sums, "state, mode, lag_records")).isEqualTo("BEHIND|incremental|3");
        assertThat(status(large, "state, lag_records")).isEqualTo("BEHIND|0");
        assertThat(refresh(sums).getString(0)).isEqualTo("incremental");
        assertThat(refresh(large).getString(0)).isEqualTo("incremental");
        assertThat(sums.query("TABLE {t}").columns()).containsExactly("name", "total");
        assertThat(sums.rows()).containsExactly("a|7", "null|8");
        assertThat(large.rows()).containsExactly("a", "null");
        assertThat(sums.sql("TABLE {t$lake}")).containsExactly("a|3", "b|4", "null|8");
        assertThat(
                        sums.sql(
                                "SELECT * EXCEPT (_log_offset, _commit_timestamp) FROM {t$changelog} WHERE _change_type != 'insert'"))
                .containsExactly("delete|b|4", "update_after|a|7", "update_before|a|3");
        assertThat(status(sums, "state, lag_records, lag_ms")).isEqualTo("CURRENT|0|0");
        assertThat(refresh(sums).getLong(1)).isZero();
        assertThat(sql("SHOW MATERIALIZED VIEWS")).anyMatch(row -> row.startsWith("default." + large.name() + "|"));

        assertFails(() -> orders.sql("DROP TABLE {t}"), sums.name());
        assertFails(() -> sums.sql("DROP MATERIALIZED VIEW {t}"), large.name());
        assertFails(() -> orders.sql("DROP MATERIALIZED VIEW {t}"), "is a table");
        for (String write : List.of(
                "INSERT INTO {t} VALUES ('x')",
                "DELETE FROM {t}",
                "TRUNCATE TABLE {t}",
                "ALTER TABLE {t} ADD COLUMN x INT")) {
            assertFails(() -> large.sql(write), "view");
        }
        assertThat(large.rows()).hasSize(2);
    }

    @Test
    void aViewOutlastsARestartANewColumnAndAnotherTimeZone() {
        TestTable times = TestTable.create("at TIMESTAMP");
        times.insert("VALUES (TIMESTAMP '2026-01-01 23:00:00Z')");
        TestTable days = view(times, "SELECT *, string(date(at)) AS day FROM {t}");
        times.sql("ALTER TABLE {t} ADD COLUMN day INT");
        times.insert("VALUES (TIMESTAMP '2026-01-02 23:00:00Z', 1)");
        TestSpark.restartNode();
        SparkSession tokyo = SPARK.newSession();
        tokyo.conf().set("spark.sql.session.timeZone", "Asia/Tokyo");

        assertThat(tokyo.sql("refresh /* now */ materialized\nview `" + days.name() + "`;")
                        .head()
                        .getString(0))
                .isEqualTo("incremental");
        assertThat(days.sql("SELECT day FROM {t}")).containsExactly("2026-01-01", "2026-01-02");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "SELECT k FROM {t} ORDER BY v DESC LIMIT 2 | LIMIT",
                "SELECT g, sort_array(collect_list(v)) AS vs FROM {t} GROUP BY g | order of its rows",
                "SELECT count(*) AS n FROM {t$changelog} | not an ordinary table"
            })
    void anyOtherQueryIsRefreshedInFullAndSaysWhy(String query, String reason) {
        TestTable orders = orders(Storage.NO_LAKE);
        TestTable view = view(orders, query);
        orders.insert("VALUES (1, 'b', 100)");

        assertThat(refresh(view).getString(0)).isEqualTo("full");
        assertThat(view.rows()).isEqualTo(orders.sql(query));
        assertThat(status(view, "mode, reason")).startsWith("full|").contains(reason);
        assertThat(view.sql("EXPLAIN REFRESH MATERIALIZED VIEW {t}").get(0)).contains("full, because", reason);
    }

    @Test
    void anotherCatalogsFilesAndFunctionsAreReadAnew() {
        TestTable orders = orders(Storage.NO_LAKE);
        sql("CREATE TABLE spark_catalog.default.files USING parquet AS SELECT 1 AS n");
        sql("CREATE FUNCTION spark_catalog.default.scaled(v BIGINT) RETURNS BIGINT RETURN v");
        TestTable files = view(orders, "TABLE spark_catalog.default.files");
        TestTable scaled = view(orders, "SELECT spark_catalog.default.scaled(v) AS v FROM {t} WHERE k = 1");
        sql("INSERT INTO spark_catalog.default.files VALUES (2)");
        sql("CREATE OR REPLACE FUNCTION spark_catalog.default.scaled(v BIGINT) RETURNS BIGINT RETURN 10 * v");
        refresh(files);
        refresh(scaled);

        assertThat(files.rows()).containsExactly("1", "2");
        assertThat(scaled.rows()).containsExactly("10");
    }

    @Test
    void aViewIsRefreshedWhereItsCatalogHasAnotherName() {
        TestTable orders = orders(Storage.NO_LAKE);
        String name = TestTable.unused().name();
        views.add(name);
        SparkSession maker = TestSpark.SPARK.newSession();
        maker.conf().set("spark.sql.catalog.elsewhere", TestSpark.CATALOG_CLASS);
        for (String option : List.of("path", "housekeeping.interval")) {
            maker.conf()
                    .set(
                            "spark.sql.catalog.elsewhere." + option,
                            maker.conf().get("spark.sql.catalog.firth." + option));
        }
        maker.sql("USE elsewhere.default");
        maker.sql("CREATE MATERIALIZED VIEW %s AS SELECT count(*) AS n FROM elsewhere.default.%s"
                .formatted(name, orders.name()));
        sql("TRUNCATE TABLE " + orders.name());

        assertThat(sql("REFRESH MATERIALIZED VIEW " + name).get(0)).startsWith("incremental");
        assertThat(sql("TABLE " + name)).containsExactly("0");
    }

    @Test
    void theStatementsTakeTheirOptionalClauses() {
        TestTable orders = orders(Storage.NO_LAKE);
        TestTable view = view(orders, "SELECT max(v) AS v FROM {t}");
        String least = "SELECT min(v) AS v FROM " + orders.name();

        assertThat(view.sql("EXPLAIN CREATE MATERIALIZED VIEW {t} AS " + least).get(0))
                .contains("incremental");
        assertFails(() -> view.sql("CREATE MATERIALIZED VIEW {t} AS " + least), "exists already");
        assertFails(
                () -> orders.sql("CREATE OR REPLACE MATERIALIZED VIEW {t} AS SELECT 1 AS v"), "no materialized view");
        view.sql("CREATE MATERIALIZED VIEW IF NOT EXISTS {t} AS " + least);
        assertThat(view.rows()).containsExactly("8");
        view.sql("CREATE OR REPLACE MATERIALIZED VIEW {t} AS " + least);
        assertThat(view.rows()).containsExactly("1");
        orders.sql("DELETE FROM {t} WHERE k = 1");
        assertThat(view.sql("REFRESH MATERIALIZED VIEW {t} FULL").get(0)).startsWith("full|");
        assertThat(view.rows()).containsExactly("2");
        assertThat(sql("SHOW MATERIALIZED VIEWS IN firth.default"))
                .singleElement()
                .asString()
                .startsWith("default." + view.name());
    }

    @Test
    void whatCannotBeAViewLeavesNothing() {
        TestTable orders = orders(Storage.NO_LAKE);
        sql("CREATE OR REPLACE TEMPORARY VIEW passing AS SELECT 1 AS x");
        Map.of(
                        "SELECT rand() AS r FROM {t}", "deterministic",
                        "SELECT k FROM {t} WHERE k IN (SELECT day(current_date()))", "deterministic",
                        "SELECT k, DATE 'today' AS d FROM {t}", "deterministic",
                        "SELECT * FROM passing", "temporary",
                        "SELECT k, k FROM {t}", "'k'",
                        "SELECT v / (k - 1) AS r FROM {t}", "DIVIDE_BY_ZERO")
                .forEach((query, cause) -> assertFails(() -> view(orders, query), cause));
        assertFails(
                () -> view(orders, "TBLPROPERTIES ('primary.key' = 'k')", "TABLE {t}"), "not for a materialized view");

        assertThat(sql("SHOW MATERIALIZED VIEWS")).isEmpty();
        orders.sql("DROP TABLE {t}");
    }

    @ParameterizedTest
    @CsvSource({"primary.key=k, incremental", "'', full"})
    void anOverwrittenSourceIsFollowed(String option, String mode) {
        TestTable source = TestTable.create("k INT, v INT", option);
        source.insert("VALUES (1, 1), (2, 2)");
        TestTable total = view(source, "SELECT count(*) AS n, sum(v) AS total FROM {t}");
        source.sql("INSERT OVERWRITE {t} VALUES (3, 4)");

        assertThat(refresh(total).getString(0)).isEqualTo(mode);
        assertThat(total.rows()).containsExactly("1|4");
        source.sql("TRUNCATE TABLE {t}");
        refresh(total);
        assertThat(total.rows()).containsExactly("0|null");
    }

    @ParameterizedTest
    @EnumSource
    void aLogTablesDeletesAndRenamesKeepItsViewIncremental(Storage storage) {
        TestTable source = TestTable.create(storage, "g STRING, v INT, other INT");
        source.insert("VALUES ('a', 1, 0), ('a', 1, 0), ('a', 2, 0), ('b', 4, 0)");
        source.tier();
        TestTable sums = view(source, "SELECT g, sum(v) AS total, max(v) AS most FROM {t} GROUP BY g");
        source.sql("DELETE FROM {t} WHERE v = 2");
        source.sql("ALTER TABLE {t} DROP COLUMN other");
        source.sql("ALTER TABLE {t} RENAME COLUMN v TO other");
        source.sql("ALTER TABLE {t} ADD COLUMN v INT FIRST");
        source.sql("UPDATE {t} SET other = 8, v = 100 WHERE g = 'b'");
        source.tier();
        assertThat(refresh(sums).getString(0)).isEqualTo("incremental");
        assertThat(sums.rows()).containsExactly("a|2|1", "b|8|8");
        assertFails(() -> source.sql("ALTER TABLE {t} ALTER COLUMN other TYPE BIGINT"), sums.name());
    }

    @Test
    void aPartitionedViewMovesItsRowsAndShowsItsStatement() {
        TestTable orders = orders(Storage.NO_LAKE);
        TestTable sums = view(
                orders,
                "COMMENT 'as PARTITIONED BY (g)' PARTITIONED BY (large)",
                "SELECT g, sum(v) > 3 AS large FROM {t} GROUP BY g");
        orders.insert("VALUES (5, 'a', 1)");
        assertThat(refresh(sums).getString(0)).isEqualTo("incremental");
        assertThat(sums.sql("SELECT g FROM {t} WHERE large")).containsExactly("a", "b", "null");
        assertThat(sums.rows()).hasSize(3);
        String statement = sums.sql("SHOW CREATE TABLE {t}").get(0);
        sums.sql("DROP MATERIALIZED VIEW {t}");
        sql(statement);
        assertThat(sums.sql("SHOW CREATE TABLE {t}")).containsExactly(statement);
        assertThat(sums.sql("SHOW PARTITIONS {t}")).containsExactly("large=true");
    }

    @Test
    void aViewIsRefreshedInFullAfterItsSourceIsPurged() {
        TestTable orders = orders(Storage.NO_LAKE);
        TestTable keys = view(orders, "SELECT k FROM {t}");
        orders.sql("DELETE FROM {t} WHERE k > 1");
        assertFails(() -> orders.call("purge"), keys.name());
        refresh(keys);
        orders.call("purge");
        orders.insert("VALUES (7, 'a', 1)");
        refresh(keys);
        assertThat(keys.rows()).containsExactly("1", "7");
    }

    @Test
    void aViewOfAPlainViewFollowsItsDefinition() {
        TestTable orders = orders(Storage.NO_LAKE);
        TestTable plain = TestTable.unused();
        plain.sql("CREATE VIEW {t} AS SELECT k FROM " + orders.name() + " WHERE k < 2");
        TestTable kept = view(plain, "TABLE {t}");
        plain.sql("ALTER VIEW {t} AS SELECT k FROM " + orders.name() + " WHERE k > 3");
        assertThat(refresh(kept).mkString()).contains("full", "plain view");
        assertThat(kept.rows()).containsExactly("4");
    }

    @Test
    void aSumOfDoublesForgetsARowThatLeft() {
        TestTable source = TestTable.create("k INT, v DOUBLE", KEYED);
        source.insert("VALUES (1, 0.25), (2, 1e300), (3, double('NaN'))");
        TestTable total = view(source, "SELECT sum(v) AS total, avg(v) AS mean FROM {t}");
        source.sql("DELETE FROM {t} WHERE k > 1");

        assertThat(refresh(total).mkString("|")).startsWith("incremental");
        assertThat(total.rows()).containsExactly("0.25|0.25");
    }

    @Test
    void manyChangesStayOutOfTheDriver() {
        TestTable source = TestTable.create("k BIGINT, text STRING", KEYED);
        String query = "SELECT a.k, a.text FROM {t} a JOIN {t} b ON a.k = b.k + 1";
        TestTable pairs = view(source, query);
        source.insert("SELECT id, lpad(id, 1000, 'x') FROM range(12000)");

        assertThat(refresh(pairs).getString(0)).isEqualTo("incremental");
        assertThat(pairs.sql("SELECT count(*), sum(k), min(length(text)) FROM {t}"))
                .containsExactly("11999|71994000|1000");
    }

    @Test
    void twoRefreshersCountEachChangeOnce() {
        TestTable clicks = TestTable.create("v INT");
        TestTable count = view(clicks, "SELECT count(*) AS n FROM {t}");
        for (int round = 1; round <= 2; round++) {
            clicks.insert("VALUES (1), (1)");
            CompletableFuture<Row> other = CompletableFuture.supplyAsync(() -> refresh(count));
            refresh(count);
            assertThat(other.join().getString(0)).isEqualTo("incremental");
            assertThat(count.rows()).containsExactly(Integer.toString(2 * round));
        }
    }

    @Test
    void theRunnerKeepsViewsCurrentAroundOneThatFailsOrIsPaused() {
        TestTable orders = orders(Storage.NO_LAKE);
        TestTable failing = view(orders, "SELECT 8 DIV v AS share FROM {t}");
        TestTable paused = view(orders, "SELECT k FROM {t}");
        TestTable groups = view(orders, "SELECT DISTINCT g FROM {t}");
        TestTable count = view(groups, "SELECT count(*) AS n FROM {t}");
        paused.sql("ALTER MATERIALIZED VIEW {t} PAUSE");
        orders.insert("VALUES (5, 'c', 0)");
        ConditionFactory patiently = await().atMost(Duration.ofMinutes(2)).pollInterval(Duration.ofMillis(500));
        sql("CALL sys.start_views()");
        try {
            patiently.until(() -> count.rows().equals(List.of("4")));
            assertThat(status(failing, "state, last_error"))
                    .startsWith("FAILED|")
                    .contains("DIVIDE_BY_ZERO");
            assertThat(failing.rows()).containsExactly("1", "2", "4", "8");
            assertThat(status(paused, "state, lag_records")).isEqualTo("PAUSED|1");

            paused.sql("ALTER MATERIALIZED VIEW {t} RESUME");
            orders.sql("UPDATE {t} SET v = 8 WHERE k = 5");
            patiently.until(() -> sql("SELECT DISTINCT state FROM sys.views").equals(List.of("CURRENT")));
        } finally {
            sql("CALL sys.stop_views()");
        }
        assertThat(paused.rows()).hasSize(5);
        assertThat(failing.rows()).containsExactly("1", "1", "2", "4", "8");
    }

    @Test
    void aRefreshLetsGoOfTheBucketsThatARescaleHasClosed() {
        TestTable orders = orders(Storage.NO_LAKE);
        TestTable sums = view(orders, "SELECT sum(v) AS total FROM {t}");
        orders.call("rescale", "7");
        refresh(sums);
        orders.call("purge");
        assertThat(sums.sql("SELECT total FROM {t}")).containsExactly("15");
    }
}
