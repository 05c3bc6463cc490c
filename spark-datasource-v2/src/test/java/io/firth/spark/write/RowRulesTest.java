package io.firth.spark.write;

import static io.firth.spark.testing.TestSpark.SPARK;
import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestTable.KEYED;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.client.AppendWriter;
import io.firth.spark.testing.TestSpark;
import io.firth.spark.testing.TestTable;
import io.firth.table.TablePath;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Defaults, generated columns, identities and constraints. */
class RowRulesTest {
    @ParameterizedTest
    @ValueSource(strings = {"", KEYED})
    void everyStatementGivesDefaults(String key) throws Exception {
        TestTable t = TestTable.create(
                "k INT, v STRING NOT NULL DEFAULT 'new', at TIMESTAMP DEFAULT current_timestamp()", key);
        t.insert("(k) VALUES (1)");
        t.insert("VALUES (2, DEFAULT, DEFAULT)");
        SPARK.sql("SELECT 3 AS k").writeTo(t.name()).append();
        t.sql("MERGE INTO {t} t USING (SELECT 4 AS k) s ON t.k = s.k WHEN NOT MATCHED THEN INSERT (k) VALUES (s.k)");
        t.sql("ALTER TABLE {t} ALTER COLUMN v SET DEFAULT 'newer'");
        t.sql("ALTER TABLE {t} ALTER COLUMN at DROP DEFAULT");
        t.insert("(k) VALUES (5)");
        t.sql("UPDATE {t} SET v = DEFAULT WHERE k = 1");
        assertThat(t.sql("SELECT k, v, at > '2020-01-01' FROM {t}"))
                .containsExactly("1|newer|true", "2|new|true", "3|new|true", "4|new|true", "5|newer|null");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "primary.key=k,day"})
    void aGeneratedColumnFollowsItsSource(String key) {
        TestTable t =
                TestTable.create("k INT, at TIMESTAMP, day DATE GENERATED ALWAYS AS (CAST(at AS DATE)) / day", key);
        t.insert("(k, at) VALUES (1, TIMESTAMP '2026-01-01 10:00:00'), (2, TIMESTAMP '2026-01-01 11:00:00')");
        t.sql("UPDATE {t} SET at = at + INTERVAL 1 DAY WHERE k = 2");
        t.sql(
                "MERGE INTO {t} t USING (SELECT 3 AS k) s ON t.k = s.k WHEN NOT MATCHED THEN INSERT (k, at) VALUES (s.k, TIMESTAMP '2026-01-03 00:00:00')");
        assertFails(
                () -> t.insert("VALUES (4, TIMESTAMP '2026-01-01 10:00:00', DATE '2020-01-01')"),
                "generated column day");
        assertFails(() -> t.sql("UPDATE {t} SET day = DATE '2020-01-01'"), "GENERATED ALWAYS");
        assertFails(() -> t.sql("ALTER TABLE {t} RENAME COLUMN at TO since"), "generated column 'day'");
        assertThat(t.sql("SELECT k, day FROM {t}")).containsExactly("1|2026-01-01", "2|2026-01-02", "3|2026-01-03");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", KEYED})
    void anIdentityIsUniqueAndKeepsToItsSteps(String key) {
        TestTable t =
                TestTable.create("k BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 10 INCREMENT BY 5), v BIGINT", key);
        t.insert("(v) SELECT * FROM range(0, 100, 1, 3)");
        t.sql("MERGE INTO {t} t USING (SELECT 100 AS v) s ON t.v = s.v WHEN NOT MATCHED THEN INSERT (v) VALUES (s.v)");
        List<String> ids = t.sql("SELECT k FROM {t}");
        t.sql("UPDATE {t} SET v = v + 1");
        assertFails(() -> t.insert("VALUES (1, 1)"), "GENERATED ALWAYS");
        assertThat(t.sql("SELECT k FROM {t}"))
                .isEqualTo(ids)
                .hasSize(101)
                .doesNotHaveDuplicates()
                .contains("10")
                .allMatch(id -> Long.parseLong(id) % 5 == 0);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", KEYED})
    void aConstraintHoldsForOldAndNewRows(String key) {
        TestTable t = TestTable.create("k INT, v STRING", key);
        t.insert("VALUES (1, 'a'), (2, null)");
        assertFails(() -> t.sql("ALTER TABLE {t} ADD CONSTRAINT short CHECK (length(v) < 3)"), "short", "in 1 row");
        t.sql("DELETE FROM {t} WHERE k = 2");
        t.sql("ALTER TABLE {t} ADD CONSTRAINT short CHECK (length(v) < 3)");
        List.of(
                        "INSERT INTO {t} VALUES (3, 'ok'), (4, 'long')",
                        "UPDATE {t} SET v = 'long'",
                        "INSERT OVERWRITE {t} VALUES (1, 'long')",
                        "MERGE INTO {t} USING (SELECT 1) ON true WHEN MATCHED THEN UPDATE SET v = 'long'")
                .forEach(write -> assertFails(() -> t.sql(write), "short", "v = long"));
        assertFails(() -> t.sql("ALTER TABLE {t} DROP COLUMN v"), "constraint 'short'");
        assertFails(() -> t.sql("ALTER TABLE {t} DROP CONSTRAINT shirt"), "Did you mean 'short'");
        t.sql("ALTER TABLE {t} DROP CONSTRAINT short");
        t.sql("ALTER TABLE {t} DROP CONSTRAINT IF EXISTS short");
        t.insert("VALUES (5, 'long')");
        assertThat(t.rows()).containsExactly("1|a", "5|long");
    }

    @Test
    void aWriterWithoutSparkKeepsToAConstraintOrIsRefused() {
        TestTable t = TestTable.create("k INT, v STRING");
        t.sql("ALTER TABLE {t} ADD CONSTRAINT positive CHECK (k > 0 AND v IN ('a', 'b'))");
        append(t, 1, "a");
        assertFails(() -> append(t, 0, "a"), "positive");
        assertFails(() -> append(t, 1, null), "positive");
        t.sql("ALTER TABLE {t} ADD CONSTRAINT odd CHECK (k % 2 = 1)");
        assertFails(() -> append(t, 3, "a"), "through Spark", "odd");
        assertThat(t.rows()).containsExactly("1|a");
    }

    private static void append(TestTable t, Object... values) {
        try (AppendWriter writer =
                TestSpark.connection().table(TablePath.parse(t.name())).newAppendWriter()) {
            writer.append(io.firth.table.Row.of(values));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"rand() > 0.5", "k IN (SELECT 1)", "sum(k) > 0", "k + 1", "nope > 0"})
    void whatIsNoConditionOnOneRowIsRefused(String condition) {
        TestTable t = TestTable.create("k INT");
        assertFails(
                () -> t.sql("ALTER TABLE {t} ADD CONSTRAINT c CHECK (" + condition + ")"),
                condition.startsWith("nope") ? "nope" : "The constraint c");
        assertThat(t.sql("SHOW TBLPROPERTIES {t}").toString()).doesNotContain("constraints");
    }

    @Test
    void noRuleUsesAnIdentity() {
        assertFails(
                () -> TestTable.create("k BIGINT GENERATED ALWAYS AS IDENTITY, v BIGINT GENERATED ALWAYS AS (k + 1)"),
                "cannot use 'k'");
        assertFails(
                () -> TestTable.create("k BIGINT GENERATED ALWAYS AS IDENTITY", "delta.constraints.c=k > 0"),
                "cannot use 'k'");
    }

    @Test
    void anAliasDoesNotHideAnIdentity() {
        TestTable t = TestTable.create("k BIGINT GENERATED ALWAYS AS IDENTITY, v INT");
        t.insert("(v) VALUES (1)");
        assertFails(() -> t.sql("UPDATE {t} v SET v.k = 7"), "GENERATED ALWAYS");
        t.sql("UPDATE {t} k SET k.v = 7");
        assertThat(t.rows()).containsExactly("1|7");
    }

    @Test
    void aCharIsComparedAsInAQuery() {
        TestTable t = TestTable.create("c CHAR(4), g CHAR(3) DEFAULT 'a'");
        t.sql("ALTER TABLE {t} ADD CONSTRAINT known CHECK (c <> 'no' AND g = 'a')");
        t.insert("(c) SELECT 'ab' UNION ALL SELECT 'ac'");
        assertFails(() -> t.insert("(c) VALUES ('no')"), "known");
        assertThat(t.rows()).containsExactly("ab  |a  ", "ac  |a  ");
    }

    @Test
    void aStructInAConstraintCanOnlyGainFields() {
        TestTable t = TestTable.create("s STRUCT<a: INT>", "delta.constraints.c=s.a > 0");
        t.sql("ALTER TABLE {t} ADD COLUMN s.b INT FIRST");
        assertFails(() -> t.sql("ALTER TABLE {t} RENAME COLUMN s.a TO z"), "constraint 'c'");
        assertFails(() -> t.sql("ALTER TABLE {t} DROP COLUMN s.a"), "constraint 'c'");
        assertFails(() -> t.insert("SELECT struct(1, 0)"), "s.a > 0");
    }

    @Test
    void aDataFrameOfAnyQueryMayLeaveOutAndBringColumns() throws Exception {
        TestTable t = TestTable.create("k BIGINT, v STRING DEFAULT 'new'");
        SPARK.range(1).selectExpr("id AS k").writeTo(t.name()).append();
        SPARK.sql(
                        "WITH s AS (SELECT id FROM range(1)) SELECT id + :n AS k, upper('x') AS a FROM s",
                        Map.<String, Object>of("n", 1))
                .writeTo(t.name())
                .option("mergeSchema", true)
                .append();
        assertThat(t.rows()).containsExactly("0|new|null", "1|new|X");
    }
}
