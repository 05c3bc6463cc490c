package io.firth.spark.write;

import static io.firth.spark.testing.TestSpark.SPARK;
import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestTable.KEYED;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.TestTable;
import io.firth.spark.testing.TestTable.Storage;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** DELETE, UPDATE, MERGE and overwrites by a condition, on tables without a key. */
class LogRowsTest {
    @ParameterizedTest
    @EnumSource
    void aChangeLogsOnlyItsOwnRows(Storage storage) {
        TestTable t = TestTable.create(storage, "k INT, v INT");
        t.insert("SELECT int(id), 0 FROM range(1000)");
        t.tier();
        t.insert("VALUES (7, 0), (1000, 0)");
        t.sql("DELETE FROM {t} WHERE k = 7");
        t.sql("UPDATE {t} SET v = 1 WHERE k IN (8, 1000)");
        t.insert("VALUES (7, 0)");
        assertThat(t.sql("SELECT _change_type, count(*) FROM {t$changelog} GROUP BY 1"))
                .containsExactly("delete|4", "insert|1005");
        for (int round = 0; round < 2; round++) {
            assertThat(t.sql("SELECT * FROM {t} WHERE k IN (7, 8, 9, 1000)"))
                    .containsExactly("1000|1", "7|0", "8|1", "9|0");
            assertThat(t.sql("SELECT count(*) FROM {t}")).containsExactly("1001");
            assertThat(t.sql("SELECT sum(v) FROM {t}")).containsExactly("2");
            t.tier();
        }
    }

    @ParameterizedTest
    @EnumSource
    void aRowOfAnyTypesIsFoundAgain(Storage storage) {
        TestTable t = TestTable.create(
                storage,
                "k INT, d DOUBLE, m MAP<STRING, INT>, s STRUCT<a: ARRAY<FLOAT>>, c CHAR(3), b BINARY, n DECIMAL(30, 2)");
        t.insert(
                "VALUES (1, double('NaN'), map('b', 1, 'a', null), named_struct('a', array(float('-0.0'), null)), 'x', X'00', 1.5), (2, double('-0.0'), map(), null, null, null, null), (2, 0.0, map(), null, null, null, null)");
        t.tier();
        t.sql("DELETE FROM {t} WHERE k = 1 OR string(d) = '-0.0'");
        for (int round = 0; round < 2; round++) {
            assertThat(t.sql("SELECT k, d FROM {t}")).containsExactly("2|0.0");
            t.tier();
        }
    }

    @ParameterizedTest
    @EnumSource
    void aRandomUpdateTakesOnlySomeOfEqualRows(Storage storage) {
        TestTable t = TestTable.create(storage, "k INT");
        t.insert("SELECT 1 FROM range(300)");
        t.tier();
        t.insert("SELECT 1 FROM range(300)");
        t.sql("UPDATE {t} SET k = if(rand(1) < 0.5, 1, 2)");
        assertThat(t.rows()).hasSize(600).contains("1", "2");
        t.sql("DELETE FROM {t} WHERE k = 2");
        long deleted = Long.parseLong(
                t.sql("SELECT max_by(rows_deleted, version) FROM {t$history}").get(0));
        for (int round = 0; round < 2; round++) {
            assertThat(t.rows()).hasSize(600 - (int) deleted).hasSizeBetween(200, 400);
            t.tier();
        }
    }

    @Test
    void aDeleteOfAPartitionOrOfAllShowsItsRows() {
        TestTable t = TestTable.create("k INT, p STRING / p");
        t.insert("VALUES (1, 'a'), (2, 'b'), (3, 'c')");
        t.sql("DELETE FROM {t} WHERE p = 'a'");
        t.sql("UPDATE {t} SET p = 'c' WHERE k = 2");
        assertThat(t.rows()).containsExactly("2|c", "3|c");
        t.sql("DELETE FROM {t}");
        assertThat(t.rows()).isEmpty();
        assertThat(t.sql("SELECT k, p FROM {t$changelog} WHERE _change_type = 'delete'"))
                .containsExactly("1|a", "2|b", "2|c", "3|c");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", KEYED})
    void anOverwriteTakesAnyCondition(String key) throws Exception {
        TestTable t = TestTable.create(Storage.PAIMON, "k INT, v STRING", key);
        t.insert("VALUES (1, 'old'), (4, 'new'), (5, 'old'), (9, 'old')");
        t.tier();
        SPARK.sql("SELECT 4 AS k, 'new' AS v")
                .write()
                .mode("overwrite")
                .option("replaceWhere", "k BETWEEN 3 AND 6")
                .saveAsTable(t.name());
        SPARK.sql("SELECT 10 AS k, 'new' AS v")
                .writeTo(t.name())
                .overwrite(org.apache.spark.sql.functions.expr("k > 8"));
        assertFails(
                () -> SPARK.sql("SELECT 2 AS k, 'out' AS v")
                        .write()
                        .mode("overwrite")
                        .option("replaceWhere", "k = 1")
                        .saveAsTable(t.name()),
                "replaceWhere",
                "k = 2");
        assertThat(t.rows()).containsExactly("10|new", "1|old", "4|new");
    }

    @Test
    void anAppendOnlyTableKeepsItsRows() {
        TestTable t = TestTable.create("k INT", "delta.appendOnly=true");
        t.insert("VALUES (1)");
        List.of("DELETE FROM {t} WHERE k = 1", "UPDATE {t} SET k = 2", "INSERT OVERWRITE {t} VALUES (2)")
                .forEach(change -> assertFails(() -> t.sql(change), "appendOnly"));
        assertThat(t.rows()).containsExactly("1");
    }
}
