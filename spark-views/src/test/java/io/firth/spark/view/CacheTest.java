package io.firth.spark.view;

import static io.firth.spark.testing.TestSpark.SPARK;
import static io.firth.spark.testing.TestSpark.rows;
import static io.firth.spark.testing.TestSpark.sql;
import static io.firth.spark.testing.TestTable.KEYED;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.TestSpark;
import io.firth.spark.testing.TestTable;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.storage.StorageLevel;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What Firth's own statements and procedures change shows through Spark's cache. */
@Tag("slow")
class CacheTest {
    @AfterEach
    void clear() {
        sql("CLEAR CACHE");
    }

    private static List<String> cached(TestTable table, String query) {
        TestSpark.Ran ran = table.run(query);
        assertThat(ran.has("InMemoryTableScan") || ran.has("Scan In-memory"))
                .as(query)
                .isTrue();
        return ran.rows();
    }

    private static TestTable sumOf(TestTable source) {
        TestTable view = TestTable.unused();
        view.sql("CREATE MATERIALIZED VIEW {t} AS SELECT sum(v) AS v FROM " + source.name());
        return view;
    }

    @Test
    void aRefreshReachesEveryCachedQueryOfItsView() {
        TestTable source = TestTable.create("k INT, v INT", KEYED);
        source.insert("VALUES (1, 1)");
        TestTable view = sumOf(source);
        String inSubquery = "SELECT id FROM range(9) WHERE id = (SELECT v FROM {t})";
        String withOptions = "SELECT * FROM {t} WITH ('lookup.join' = 'never')";
        Dataset<Row> doubled = view.query("SELECT v * 2 FROM {t}").persist(StorageLevel.DISK_ONLY());
        view.sql("CACHE TABLE {t}");
        assertThat(rows(view.query(inSubquery).cache())).containsExactly("1");
        assertThat(rows(view.query(withOptions).cache())).containsExactly("1");
        assertThat(doubled.count()).isOne();

        source.insert("VALUES (2, 5)");
        view.sql("REFRESH MATERIALIZED VIEW {t}");
        for (String query : List.of("SELECT * FROM {t}", inSubquery, withOptions)) {
            assertThat(cached(view, query)).containsExactly("6");
        }
        assertThat(rows(doubled.select("*"))).containsExactly("12");
        assertThat(doubled.storageLevel()).isEqualTo(StorageLevel.DISK_ONLY());

        view.sql("DROP MATERIALIZED VIEW {t}");
        assertThat(SPARK.sharedState().cacheManager().isEmpty()).isTrue();
    }

    @Test
    void aViewThatIsReplacedLeavesTheCache() {
        TestTable view = sumOf(TestTable.create("v INT"));
        view.sql("CACHE TABLE {t}");
        view.sql("CREATE OR REPLACE MATERIALIZED VIEW {t} AS SELECT 7 AS v");
        assertThat(view.rows()).containsExactly("7");
        assertThat(SPARK.sharedState().cacheManager().isEmpty()).isTrue();
        view.sql("DROP MATERIALIZED VIEW {t}");
    }

    @Test
    void aRefreshByARunnerShowsToo() {
        TestTable source = TestTable.create("v INT");
        TestTable view = sumOf(source);
        view.sql("CACHE TABLE {t}");
        source.insert("VALUES (5)");
        new ViewRunner(ViewStatements.in(SPARK, "firth"), report -> {}).runOnce();
        assertThat(cached(view, "SELECT * FROM {t}")).containsExactly("5");
        view.sql("DROP MATERIALIZED VIEW {t}");
    }
}
