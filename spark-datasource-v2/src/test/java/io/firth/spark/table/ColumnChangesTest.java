package io.firth.spark.table;

import static io.firth.spark.testing.TestSpark.SPARK;
import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestSpark.rows;
import static io.firth.spark.testing.TestTable.KEYED;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.PlainSession;
import io.firth.spark.testing.TestTable;
import io.firth.spark.testing.TestTable.Storage;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ColumnChangesTest {
    @ParameterizedTest
    @CsvSource({"NO_LAKE, ''", "PAIMON, ''", "NO_LAKE, primary.key=k", "PAIMON, primary.key=k"})
    void oldRowsFollowEveryChange(Storage storage, String key) {
        TestTable t = TestTable.create(
                storage, "k INT, a STRING NOT NULL, b STRING, n INT, s ARRAY<STRUCT<x: INT, y: FLOAT>>", key);
        t.insert("VALUES (1, 'a1', 'b1', 1, array(named_struct('x', 1, 'y', 0.5)))");
        t.tier();
        t.insert("VALUES (2, 'a2', 'b2', 2, array(named_struct('x', 2, 'y', 1.5)))");
        for (String change : List.of(
                "DROP COLUMN b",
                "RENAME COLUMN a TO b",
                "ALTER COLUMN b DROP NOT NULL",
                "ADD COLUMN a STRING FIRST",
                "ALTER COLUMN n TYPE BIGINT",
                "ALTER COLUMN n AFTER a",
                "RENAME COLUMN k TO id",
                "DROP COLUMN s.element.x",
                "ADD COLUMN s.element.x INT FIRST",
                "ALTER COLUMN s.element.y TYPE DOUBLE",
                "ALTER COLUMN s.element.y COMMENT 'why'",
                "DROP COLUMN IF EXISTS never")) {
            t.sql("ALTER TABLE {t} " + change);
        }
        t.insert("VALUES ('a3', 5000000000, 3, null, array(named_struct('x', 3, 'y', 0.1)))");
        for (int round = 0; round < 2; round++) {
            assertThat(t.sql("SELECT a, n, id, b, s[0].x, s[0].y FROM {t}"))
                    .containsExactly("a3|5000000000|3|null|3|0.1", "null|1|1|a1|null|0.5", "null|2|2|a2|null|1.5");
            assertThat(t.sql("SELECT id FROM {t} WHERE b = 'a1' OR n > 4000000000"))
                    .containsExactly("1", "3");
            assertThat(t.sql("SELECT id FROM {t} WHERE a IS NULL AND id = 2")).containsExactly("2");
            t.tier();
        }
        assertThat(t.sql("SELECT id, b FROM {t$changelog}")).containsExactly("1|a1", "2|a2", "3|null");
        assertThat(t.sql("SELECT k, a, b FROM {t} VERSION AS OF 2")).containsExactly("1|a1|b1", "2|a2|b2");
    }

    @Test
    void replacingColumnsKeepsThoseThatAreNamedAgain() {
        TestTable t = TestTable.create("a INT, b INT, c INT");
        t.insert("VALUES (1, 2, 3)");
        t.sql("ALTER TABLE {t} REPLACE COLUMNS (d STRING, c BIGINT COMMENT 'wide', a INT)");
        assertThat(t.rows()).containsExactly("null|3|1");
    }

    @Test
    void aQueryFromBeforeAChangeGoesOnUnlessItsColumnIsLost() {
        TestTable t = TestTable.create("a INT, b INT");
        t.insert("VALUES (1, 2)");
        Dataset<Row> earlier = SPARK.table(t.name());
        t.sql("ALTER TABLE {t} RENAME COLUMN a TO c");
        t.sql("ALTER TABLE {t} DROP COLUMN b");
        t.insert("VALUES (3)");
        assertThat(rows(earlier.select("a"))).containsExactly("1", "3");
        assertFails(() -> rows(earlier.select("b")), "'b'", "was dropped");
    }

    @Test
    void mergeSchemaAddsAndWidens() throws Exception {
        TestTable t = TestTable.create("k INT, n INT, s STRUCT<x: INT>", KEYED);
        t.insert("VALUES (1, 1, named_struct('x', 1))");
        SPARK.sql("SELECT 2 AS k, 5000000000 AS n, named_struct('x', 2, 'y', 'y') AS s")
                .write()
                .mode("append")
                .option("mergeSchema", true)
                .saveAsTable(t.name());
        SPARK.sql("SELECT 'a' AS more, 3L AS K")
                .writeTo(t.name())
                .option("mergeSchema", true)
                .append();
        assertThat(t.rows()).containsExactly("1|1|[1,null]|null", "2|5000000000|[2,y]|null", "3|null|null|a");
        SPARK.sql("SELECT 4 AS k, true AS last")
                .write()
                .mode("overwrite")
                .option("mergeSchema", true)
                .saveAsTable(t.name());
        assertThat(t.rows()).containsExactly("4|null|null|null|true");
    }

    @Test
    void aWriteThatSparkRefusesBringsNoColumn() {
        TestTable t = TestTable.create("k INT");
        assertFails(
                () -> SPARK.sql("SELECT array(1) AS k, 1 AS more")
                        .write()
                        .mode("append")
                        .option("mergeSchema", true)
                        .saveAsTable(t.name()),
                "CANNOT_SAFELY_CAST");
        String merge =
                "MERGE WITH SCHEMA EVOLUTION INTO {t} t USING (SELECT 1 AS k, 2 AS more) s ON t.k = s.%s WHEN NOT MATCHED THEN INSERT *";
        assertFails(() -> t.sql(merge.formatted("typo")), "typo");
        assertThat(t.sql("EXPLAIN " + merge.formatted("k")).toString()).contains("more");
        assertFails(() -> PlainSession.SPARK.sql(merge.formatted("k").replace("{t}", t.name())), "FirthExtensions");
        assertThat(SPARK.table(t.name()).columns()).containsExactly("k");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", KEYED})
    void aMergeBringsTheColumnsThatItSets(String key) {
        TestTable t = TestTable.create("k INT, own STRING", key);
        t.insert("VALUES (1, 'kept')");
        t.sql(
                "WITH s AS (SELECT int(id) AS k, 'x' AS a FROM range(1, 3)) MERGE WITH SCHEMA EVOLUTION INTO {t} USING s ON {t}.k = s.k WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *");
        SPARK.sql(
                "MERGE WITH SCHEMA EVOLUTION INTO " + t.name()
                        + " t USING (SELECT :k AS k, 'y' AS b, 'z' AS unused) s ON t.k = s.k WHEN MATCHED THEN UPDATE SET t.b = s.b",
                Map.<String, Object>of("k", 2));
        SPARK.sql("SELECT 3 AS k, 'w' AS c")
                .mergeInto(t.name(), org.apache.spark.sql.functions.lit(false))
                .withSchemaEvolution()
                .whenNotMatched()
                .insertAll()
                .merge();
        assertThat(t.rows()).containsExactly("1|kept|x|null|null", "2|null|x|y|null", "3|null|null|null|w");
    }

    @Test
    void overwriteSchemaKeepsTheOptionsAndCanBeUndone() {
        TestTable t = TestTable.create("k INT, v INT", KEYED, "team=a");
        t.insert("VALUES (1, 1)");
        SPARK.sql("SELECT * FROM VALUES ('k', 'a'), ('k', 'b') v(k, w)")
                .coalesce(1)
                .write()
                .mode("overwrite")
                .option("overwriteSchema", true)
                .saveAsTable(t.name());
        assertThat(t.rows()).containsExactly("k|b");
        assertThat(t.sql("SHOW TBLPROPERTIES {t}")).contains("team|a");
        TestTable old = TestTable.unused();
        t.sql("UNDROP TABLE {t} AS " + old.name());
        assertThat(old.rows()).containsExactly("1|1");
    }

    @Test
    void deltasSessionSettingEvolvesTheSchema() throws Exception {
        TestTable t = TestTable.create("k INT, v INT", KEYED);
        String setting = "spark.databricks.delta.schema.autoMerge.enabled";
        org.apache.spark.sql.SparkSession session = SPARK.newSession();
        session.conf().set(setting, true);
        try {
            session.sql("SELECT 1 AS k, 1 AS v, 'x' AS a").writeTo(t.name()).append();
            session.sql(
                    "MERGE INTO " + t.name()
                            + " t USING (SELECT 1 AS k, 2L AS v, 'y' AS b) s ON t.k = s.k WHEN MATCHED THEN UPDATE SET b = s.b, v = s.v");
        } finally {
            session.conf().unset(setting);
        }
        assertThat(t.rows()).containsExactly("1|2|x|y");
        assertThat(SPARK.table(t.name()).schema().apply("v").dataType().sql()).isEqualTo("INT");
    }
}
