package io.firth.spark.view;

import static io.firth.spark.testing.TestSpark.SPARK;
import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestSpark.rows;
import static io.firth.spark.testing.TestSpark.sql;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.PlainSession;
import io.firth.spark.testing.TestSpark;
import io.firth.spark.testing.TestTable;
import java.util.Map;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class PlainViewTest {
    private final TestTable t = TestTable.create("k INT, at TIMESTAMP");
    private final TestTable view = TestTable.unused();

    @Test
    void aViewKeepsItsMeaningAndItsColumns() {
        t.insert("VALUES (1, TIMESTAMP '2026-01-01 23:00:00Z')");
        view.sql(
                "CREATE VIEW {t} (id COMMENT 'key', at, day) COMMENT 'days' TBLPROPERTIES ('team' = 'a') AS SELECT *, string(date(at)) FROM "
                        + t.name());
        t.sql("ALTER TABLE {t} ADD COLUMN first INT FIRST");
        t.insert("VALUES (0, 2, TIMESTAMP '2026-01-02 23:00:00Z')");
        TestSpark.restartNode();
        SparkSession tokyo = SPARK.newSession();
        tokyo.conf().set("spark.sql.session.timeZone", "Asia/Tokyo");
        tokyo.sql("USE spark_catalog");
        tokyo.sql("CREATE TEMP VIEW " + t.name() + " AS SELECT 0");
        assertThat(rows(tokyo.sql("SELECT id, day FROM firth.default." + view.name())))
                .containsExactly("1|2026-01-01", "2|2026-01-02");
        assertThat(
                        view.sql(
                                "SELECT a.id, b.id FROM {t} a JOIN {t} b ON a.id < b.id WHERE a.id IN (SELECT min(id) FROM {t})"))
                .containsExactly("1|2");
        t.sql("ALTER TABLE {t} RENAME COLUMN k TO other");
        assertFails(view::rows, "no longer has the column 'k'");
    }

    @Test
    void theStatementsWorkAsOnSparksOwnViews() {
        TestTable renamed = TestTable.unused();
        view.sql("CREATE VIEW {t} COMMENT 'one' AS SELECT 1 AS n");
        view.sql("CREATE VIEW IF NOT EXISTS {t} AS SELECT 2 AS n");
        assertFails(() -> view.sql("CREATE VIEW {t} AS SELECT 2 AS n"), "exists already");
        view.sql("ALTER VIEW {t} AS SELECT 3 AS m;");
        view.sql("ALTER VIEW {t} SET TBLPROPERTIES ('team' = 'a')");
        view.sql("ALTER VIEW {t} RENAME TO " + renamed.name());
        String statement = renamed.sql("SHOW CREATE TABLE {t}").get(0);
        renamed.sql("DROP VIEW {t}");
        renamed.sql("DROP VIEW IF EXISTS {t}");
        sql(statement);
        assertThat(renamed.sql("SHOW CREATE TABLE {t}").get(0))
                .isEqualTo(statement)
                .contains("'one'", "'team' = 'a'");
        assertThat(renamed.rows()).containsExactly("3");
        assertThat(sql("SHOW VIEWS LIKE '" + renamed.name() + "|" + t.name() + "'"))
                .containsExactly("default|" + renamed.name() + "|false");
        renamed.sql("CREATE TEMP VIEW {t} AS SELECT 4");
        renamed.sql("DROP VIEW {t}");
        assertThat(renamed.rows()).containsExactly("3");
    }

    @Test
    void whatAViewCannotDoIsRefused() {
        view.sql("CREATE VIEW {t} AS TABLE " + t.name());
        sql("CREATE OR REPLACE TEMP VIEW passing AS SELECT 1 AS x");
        Map.of(
                        "INSERT INTO {t} VALUES (1, null)",
                        "is a view",
                        "DELETE FROM {t}",
                        "is a view",
                        "ALTER TABLE {t} ADD COLUMN x INT",
                        "is a view",
                        "TABLE {t$changelog}",
                        "is a view",
                        "CREATE OR REPLACE VIEW {t} AS TABLE {t}",
                        "reads itself",
                        "CREATE OR REPLACE VIEW {t} AS TABLE passing",
                        "temporary",
                        "CREATE OR REPLACE VIEW {t} WITH SCHEMA EVOLUTION AS SELECT 1 AS x",
                        "keeps the columns",
                        "DROP VIEW " + t.name(),
                        "is a table",
                        "CREATE OR REPLACE VIEW " + t.name() + " AS SELECT 1 AS x",
                        "no plain view")
                .forEach((statement, cause) -> assertFails(() -> view.sql(statement), cause));
        assertFails(() -> rows(PlainSession.SPARK.table(view.name())), "FirthExtensions");
        assertThat(view.query("TABLE {t}").columns()).containsExactly("k", "at");
    }

    @Test
    void aCachedViewSeesAWrite() {
        view.sql("CREATE VIEW {t} AS SELECT count(*) AS n FROM " + t.name());
        view.sql("CACHE TABLE {t}");
        t.insert("VALUES (1, null)");
        assertThat(view.rows()).containsExactly("1");
        view.sql("CREATE OR REPLACE VIEW {t} AS SELECT 7 AS n");
        assertThat(view.rows()).containsExactly("7");
    }
}
