package io.firth.spark.catalog;

import static io.firth.spark.testing.TestSpark.SPARK;
import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestSpark.rows;
import static io.firth.spark.testing.TestSpark.sql;
import static io.firth.spark.testing.TestTable.KEYED;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.TestTable;
import io.firth.spark.testing.TestTable.Storage;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class HistoryTest {
    private static TestTable changed(Storage storage, String key) {
        TestTable t = TestTable.create(storage, "k INT, v STRING", key);
        t.insert("VALUES (1, 'a'), (2, 'b'), (3, 'c')");
        t.tier();
        t.sql("UPDATE {t} SET v = 'x' WHERE k = 1");
        t.sql("DELETE FROM {t} WHERE k = 2");
        t.tier();
        return t;
    }

    @ParameterizedTest
    @ValueSource(strings = {"", KEYED})
    void theHistoryHasEachCommitNewestFirst(String key) {
        TestTable t = changed(Storage.NO_LAKE, key);
        t.sql("ALTER TABLE {t} RENAME COLUMN v TO w");
        assertThat(t.query("DESCRIBE HISTORY {t}").collectAsList())
                .map(row -> row.getLong(0) + " " + row.getString(2))
                .containsExactly("4 ALTER TABLE", "3 DELETE", "2 UPDATE", "1 INSERT", "0 CREATE TABLE");
        assertThat(t.sql("SELECT version, rows_written, rows_deleted FROM {t$history} WHERE version BETWEEN 1 AND 3"))
                .containsExactly("1|3|0", key.isEmpty() ? "2|1|1" : "2|1|0", "3|0|1");
        assertThat(t.sql("describe history {t} limit 2;")).hasSize(2);
    }

    @ParameterizedTest
    @CsvSource({"NO_LAKE, ''", "PAIMON, ''", "NO_LAKE, primary.key=k", "PAIMON, primary.key=k"})
    void aVersionIsReadAndRestoredByItsDifferences(Storage storage, String key) {
        TestTable t = changed(storage, key);
        assertThat(t.sql("SELECT * FROM {t} VERSION AS OF 0")).isEmpty();
        assertThat(rows(SPARK.read().option("versionAsOf", 2).table(t.name()))).containsExactly("1|x", "2|b", "3|c");
        t.sql("RESTORE TABLE {t} TO VERSION AS OF 1");
        assertThat(t.rows()).containsExactly("1|a", "2|b", "3|c");
        assertThat(t.sql("SELECT DISTINCT k FROM {t$changes} WITH (startingVersion = 4)"))
                .containsExactly("1", "2");
        t.sql("RESTORE {t} TIMESTAMP AS OF '"
                + t.sql("SELECT string(timestamp) FROM {t$history} WHERE version = 3")
                        .get(0) + "'");
        t.tier();
        assertThat(t.rows()).containsExactly("1|x", "3|c");
        assertFails(() -> t.sql("RESTORE TABLE {t} TO VERSION AS OF 9"), "no version 9", "latest is 5");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", KEYED})
    void aRestoreBringsBackADroppedColumn(String key) {
        TestTable t = changed(Storage.PAIMON, key);
        t.sql("ALTER TABLE {t} DROP COLUMN v");
        t.sql("ALTER TABLE {t} ADD COLUMN n INT FIRST");
        t.tier();
        t.sql("RESTORE TABLE {t} TO VERSION AS OF 3");
        assertThat(SPARK.table(t.name()).columns()).containsExactly("k", "v");
        assertThat(t.rows()).containsExactly("1|x", "3|c");
    }

    @Test
    void aLeaseWhoseNameIsANumberComesFirst() {
        TestTable t = changed(Storage.NO_LAKE, KEYED);
        t.call("acquire_lease", "1", "1h");
        assertThat(t.sql("SELECT * FROM {t} VERSION AS OF 1")).containsExactly("1|x", "3|c");
        sql("CALL sys.release_lease('1')");
    }

    @Test
    void deltasChangeFeedOptionsWork() {
        TestTable t = changed(Storage.NO_LAKE, KEYED);
        assertThat(rows(SPARK.read()
                        .option("readChangeFeed", true)
                        .option("startingVersion", 2)
                        .table(t.name())
                        .drop("_commit_timestamp")))
                .containsExactly("1|a|update_preimage|2", "1|x|update_postimage|2", "2|b|delete|3");
        assertThat(SPARK.read()
                        .option("readChangeFeed", true)
                        .option("startingVersion", 0)
                        .option("endingVersion", 1)
                        .table(t.name())
                        .count())
                .isEqualTo(3);
    }

    @ParameterizedTest
    @EnumSource
    void aDroppedOrReplacedTableComesBack(Storage storage) {
        TestTable t = changed(storage, KEYED);
        TestTable other = TestTable.unused();
        String listed = "SELECT count(*) FROM sys.dropped_tables WHERE `table` = 'default." + t.name() + "'";
        t.sql("DROP TABLE {t}");
        assertThat(sql(listed)).containsExactly("1");
        t.sql("UNDROP TABLE {t}");
        t.insert("VALUES (4, 'd')");
        t.sql("REPLACE TABLE {t} AS SELECT 1 AS other");
        assertFails(() -> t.sql("UNDROP TABLE {t}"), "exists already");
        t.sql("UNDROP TABLE {t} AS " + other.name());
        assertThat(other.rows()).containsExactly("1|x", "3|c", "4|d");
        assertThat(other.sql("SELECT * FROM {t} VERSION AS OF 1")).hasSize(3);
        t.sql("DROP TABLE {t} PURGE");
        assertThat(sql(listed)).containsExactly("0");
        assertFails(() -> t.sql("UNDROP TABLE {t}"), "No dropped table");
    }

    @ParameterizedTest
    @CsvSource({"NO_LAKE, ''", "PAIMON, ''", "NO_LAKE, primary.key=k"})
    void aPurgeEndsTheHistoryAndNamesAHold(Storage storage, String key) {
        TestTable t = TestTable.create(storage, "k INT", key);
        t.insert("VALUES (1), (2)");
        t.call("acquire_lease", "audit" + t.name(), "1h");
        t.sql("DELETE FROM {t} WHERE k = 1");
        assertFails(() -> t.call("purge"), "audit" + t.name());
        sql("CALL sys.release_lease('audit" + t.name() + "')");
        t.call("purge");
        assertFails(() -> t.sql("SELECT * FROM {t} VERSION AS OF 1"), "OFFSET_EXPIRED");
        assertThat(t.sql("SELECT k FROM {t$changelog}")).doesNotContain("1");
        assertThat(t.rows()).containsExactly("2");
        assertThat(t.sql("SELECT count(*) FROM {t}")).containsExactly("1");
    }

    @Test
    void aFeedBetweenVersionsIsWholeOrRefused() {
        TestTable t = TestTable.create("k INT");
        t.sql("INSERT OVERWRITE {t} VALUES (1)");
        t.insert("VALUES (2)");
        assertThat(t.sql("SELECT k FROM {t$changes} WITH (startingVersion = 0)"))
                .containsExactly("1", "2");
        t.sql("INSERT OVERWRITE {t} VALUES (3)");
        t.insert("VALUES (4)");
        assertThat(t.sql("SELECT k FROM {t$changes} WITH (startingVersion = 2, endingVersion = 2)"))
                .containsExactly("2");
        assertThat(t.sql("SELECT k FROM {t$changes} WITH (startingVersion = 4)"))
                .containsExactly("4");
        assertThat(t.sql("SELECT k FROM {t$changes} WITH (startingVersion = 0, endingVersion = 2)"))
                .containsExactly("1", "2");
        assertFails(() -> t.sql("SELECT k FROM {t$changes} WITH (startingVersion = 2)"), "Version 3 overwrote");
        assertFails(
                () -> t.sql("SELECT k FROM {t$changes} WITH (startingTimestamp = '2020-01-01')"),
                "Version 3 overwrote");
        assertFails(() -> t.sql("SELECT k FROM {t$changes} WITH (startingVersion = 99)"), "no version 99");
    }

    @Test
    void aRestoreThatBreaksAConstraintChangesNothing() {
        TestTable t = changed(Storage.NO_LAKE, KEYED);
        t.sql("ALTER TABLE {t} RENAME COLUMN v TO w");
        t.sql("ALTER TABLE {t} ADD CONSTRAINT odd CHECK (k % 2 = 1)");
        assertFails(() -> t.sql("RESTORE TABLE {t} TO VERSION AS OF 1"), "odd", "1 row");
        assertThat(t.sql("SELECT k, w FROM {t}")).containsExactly("1|x", "3|c");
    }
}
