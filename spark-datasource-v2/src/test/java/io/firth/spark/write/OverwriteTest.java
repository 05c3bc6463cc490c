package io.firth.spark.write;

import static io.firth.spark.testing.TestSpark.SPARK;
import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestSpark.withSettings;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.PlainSession;
import io.firth.spark.testing.TestTable;
import io.firth.spark.testing.TestTable.Storage;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.DataFrameWriter;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each way to overwrite takes away what was asked for, and no more. */
class OverwriteTest {
    private static final String SETTING = "spark.sql.sources.partitionOverwriteMode";
    private static final String OPTION = "partitionOverwriteMode";
    private static final String NEW_ROW = "SELECT 9 AS k, 'b' AS p";

    private static TestTable twoPartitions() {
        TestTable t = TestTable.create("k INT, p STRING / p", "bucket.num=1");
        t.insert("VALUES (1, 'a'), (2, 'b')");
        return t;
    }

    private static DataFrameWriter<Row> overwriting(String query) {
        return SPARK.sql(query).write().mode("overwrite");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void saveAsTableKeepsTheDefinitionAndTheHistory(boolean extensions) {
        TestTable t =
                TestTable.create(Storage.PAIMON, "k INT, v VARCHAR(3), note STRING, p STRING / p", "primary.key=k,p");
        t.insert("VALUES (1, 'old', 'kept?', 'a'), (2, 'old', 'kept?', 'b')");
        t.call("acquire_lease", t.name(), "1d");
        List<String> definition = t.sql("SHOW CREATE TABLE {t}");

        (extensions ? SPARK : PlainSession.SPARK)
                .sql("SELECT p, 'new' AS V, bigint(k) AS k FROM " + t.name() + " WHERE k = 2")
                .write()
                .mode("overwrite")
                .partitionBy("p")
                .saveAsTable(t.name());

        assertThat(t.rows()).containsExactly("2|new|null|b");
        assertThat(t.sql("SHOW CREATE TABLE {t}")).isEqualTo(definition);
        assertThat(t.sql("SELECT k FROM {t} VERSION AS OF '" + t.name() + "'")).containsExactly("1", "2");
    }

    @Test
    void whatSaveAsTableCannotKeepIsRefusedAndChangesNothing() {
        TestTable t = TestTable.create("k INT, s STRUCT<a: INT, b: INT>, p STRING / p");
        t.insert("VALUES (1, null, 'a')");
        Map.of(
                        NEW_ROW + ", 1 AS more",
                        "no column 'more'",
                        "SELECT 1.5 AS k, 'b' AS p",
                        "'k' is INT",
                        "SELECT 9 AS k, 7 AS p",
                        "'p' is STRING",
                        NEW_ROW + ", named_struct('b', 1, 'a', 2) AS s",
                        "'s' is STRUCT",
                        "SELECT 9 AS k",
                        "lacks its column 'p'")
                .forEach((query, cause) ->
                        assertFails(() -> overwriting(query).saveAsTable(t.name()), cause, "overwriteSchema"));
        assertFails(() -> overwriting(NEW_ROW).partitionBy("k").saveAsTable(t.name()), "partitioned by [p]");
        assertFails(() -> overwriting(NEW_ROW).bucketBy(2, "k").saveAsTable(t.name()), "its bucket.");
        assertFails(() -> overwriting(NEW_ROW).format("csv").saveAsTable(t.name()), "USING csv");
        assertFails(() -> overwriting(NEW_ROW).option("path", "/other").saveAsTable(t.name()), "not at that path");
        assertFails(() -> overwriting("SELECT 5000000000 AS k, 'b' AS p").saveAsTable(t.name()), "OVERFLOW");
        assertThat(t.rows()).containsExactly("1|null|a");
    }

    @Test
    void saveAsTableMakesAMissingTableAndCreateOrReplaceMakesAnother() {
        TestTable t = TestTable.unused();
        overwriting(NEW_ROW).partitionBy("p").option(OPTION, "dynamic").saveAsTable(t.name());
        assertThat(t.sql("SHOW PARTITIONS {t}")).containsExactly("p=b");
        assertFails(
                () -> SPARK.sql(NEW_ROW)
                        .writeTo(t.name())
                        .option(OPTION, "dynamic")
                        .createOrReplace(),
                "makes a new table");
        SPARK.sql("SELECT 'other' AS shape").writeTo(t.name()).createOrReplace();
        assertThat(t.rows()).containsExactly("other");
        t.sql("CREATE OR REPLACE TABLE {t} USING firth AS SELECT 1 AS a, 2 AS b");
        assertThat(t.rows()).containsExactly("1|2");
    }

    @ParameterizedTest
    @ValueSource(strings = {"saveAsTable", "insertInto"})
    void theModeHoldsAsASettingAndAnOptionOutranksIt(String method) {
        TestTable t = twoPartitions();
        for (String[] modes : new String[][] {{"dynamic", ""}, {"static", "DYNAMIC"}, {"dynamic", "static"}}) {
            withSettings(Map.of(SETTING, modes[0]), () -> {
                DataFrameWriter<Row> writer =
                        overwriting(NEW_ROW).options(modes[1].isEmpty() ? Map.of() : Map.of(OPTION, modes[1]));
                if (method.equals("saveAsTable")) {
                    writer.saveAsTable(t.name());
                } else {
                    writer.insertInto(t.name());
                }
            });
            assertThat(t.rows()).isEqualTo(modes[1].equals("static") ? List.of("9|b") : List.of("1|a", "9|b"));
        }
    }

    @Test
    void inSqlTheOptionMakesAnOverwriteDynamicButNeverWider() {
        TestTable t = TestTable.create("k INT, p INT, q INT / p, q", "bucket.num=1");
        t.insert("VALUES (1, 1, 1), (2, 1, 2), (3, 2, 1)");
        String dynamic = " {t} WITH ('partitionOverwriteMode' = 'dynamic') ";
        t.sql("INSERT OVERWRITE" + dynamic + "VALUES (30, 2, 1)");
        t.sql("INSERT OVERWRITE" + dynamic + "PARTITION (p = 1) VALUES (20, 2)");
        assertFails(() -> t.sql("INSERT INTO" + dynamic + "REPLACE WHERE p > 0 VALUES (4, 1, 1)"), "both a condition");
        withSettings(
                Map.of(SETTING, "dynamic"),
                () -> assertFails(
                        () -> t.sql(
                                "INSERT OVERWRITE {t} WITH ('partitionOverwriteMode' = 'static') PARTITION (p = 1) VALUES (5, 1)"),
                        "cannot make it static"));
        assertThat(t.sql("SELECT k FROM {t}")).containsExactly("1", "20", "30");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            partitionOverwriteMode | dinamic | static, dynamic
            overwriteSchema        | true    | createOrReplace
            replaceWhere | p = 'other' | replaceWhere
            primary.key            | k       | tableProperty
            versionAsOf            | 1       | for reads
            path                   | /other  | Unknown option 'path'
            """)
    void aWriteOptionThatWouldDoNothingIsRefused(String option, String value, String told) {
        TestTable t = TestTable.create("k INT, p STRING / p");
        assertFails(() -> overwriting(NEW_ROW).option(option, value).insertInto(t.name()), told);
    }

    @Test
    void turningOffWhatFirthDoesNotDoIsAccepted() {
        TestTable t = twoPartitions();
        overwriting(NEW_ROW)
                .option("mergeSchema", "false")
                .option("overwriteSchema", false)
                .insertInto(t.name());
        assertThat(t.rows()).hasSize(1);
    }

    @Test
    void aMissingPartitionCannotBeTruncated() {
        TestTable t = twoPartitions();
        assertFails(() -> t.sql("TRUNCATE TABLE {t} PARTITION (p = 'c')"), "NoSuchPartitionException", "`p` = c");
    }

    @Test
    void theSettingDoesNotNarrowAnOverwriteThatNamesItsRows() throws NoSuchTableException {
        TestTable t = twoPartitions();
        SPARK.conf().set(SETTING, "dynamic");
        try {
            SPARK.sql(NEW_ROW).writeTo(t.name()).overwrite(expr("true"));
        } finally {
            SPARK.conf().unset(SETTING);
        }
        assertThat(t.rows()).containsExactly("9|b");
    }
}
