package io.firth.spark.scan;

import static io.firth.spark.testing.TestSpark.SPARK;
import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestSpark.restartNode;
import static io.firth.spark.testing.TestSpark.rows;
import static io.firth.spark.testing.TestSpark.sql;
import static io.firth.spark.testing.TestSpark.withSettings;
import static io.firth.spark.testing.TestTable.KEYED;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.TestSpark;
import io.firth.spark.testing.TestSpark.Ran;
import io.firth.spark.testing.TestTable;
import io.firth.spark.testing.TestTable.Storage;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("slow")
class ScanTest {
    private static final String EVERY_TYPE = """
            SELECT *, parse_json(text) AS json FROM VALUES
              (1, true, 1Y, 2S, 3L, 1.5F, 2.5D, 12.34BD, 12345678901234567890.123456789BD, 'żółć 🌊', X'00FF', DATE '1582-10-01',
               TIMESTAMP '1001-03-29 01:30:00.123456', TIMESTAMP_NTZ '1901-01-01 00:00:00.000001', array(array(1, null)),
               map('a', named_struct('v', array(1.5F), 'at', TIMESTAMP '2020-01-01')), named_struct('x', 1, 'y', 'z'), '{"a": [1]}'),
              (2, false, -128Y, -32768S, -9223372036854775808L, float('NaN'), double('-Infinity'), -0.01BD, -1BD, '', X'', DATE '9999-12-31',
               TIMESTAMP '1970-01-01', TIMESTAMP_NTZ '9999-12-31 23:59:59.999999', array(), map(), named_struct('x', null, 'y', null), 'null'),
              (3, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null)
              AS t(k, b, i8, i16, i64, f, d, small, wide, s, bytes, day, at, local, list, deep, pair, text)""";
    private static final String AS_TEXT = "to_json(struct(*))";

    @ParameterizedTest
    @CsvSource({
        "paimon, ''",
        "paimon, " + KEYED,
        "paimon, table.log.format=compacted",
        "iceberg, ''",
        "iceberg, " + KEYED,
        "delta, ''",
        "delta, " + KEYED
    })
    void everyTypeComesBackFromTheLogAndFromTheLake(String format, String option) {
        TestTable t = TestTable.create(
                Storage.PAIMON,
                SPARK.sql(EVERY_TYPE).schema().asNullable().toDDL(),
                option,
                "bucket.num=1",
                "table.datalake.format=" + format);
        List<String> expected = rows(SPARK.sql(EVERY_TYPE).selectExpr(AS_TEXT));
        t.insert(EVERY_TYPE);
        assertThat(t.sql("SELECT " + AS_TEXT + " FROM {t}")).isEqualTo(expected);
        t.tier();
        assertThat(t.sql("SELECT " + AS_TEXT + " FROM {t}")).isEqualTo(expected);
        if (option.equals(KEYED)) {
            t.sql("DELETE FROM {t} WHERE k = 1");
            assertThat(t.sql("SELECT " + AS_TEXT + " FROM {t}")).isEqualTo(expected.subList(1, 3));
        }
    }

    @Test
    void largeRowsOfALakeComeInBatchesOfAboutAMegabyte() {
        TestTable t = TestTable.create(Storage.PAIMON, "k BIGINT, v STRING", KEYED, "bucket.num=1");
        t.insert(
                "SELECT id, array_join(transform(sequence(1, 500), i -> sha2(concat(id, '-', i), 512)), '') FROM range(100)");
        t.tier();
        t.sql("DELETE FROM {t} WHERE k = 0");

        TestSpark.Ran scan = t.run("SELECT count(*), sum(length(v)) FROM {t}");

        assertThat(scan.rows()).containsExactly("99|" + 99 * 64_000);
        assertThat(scan.metric("numInputBatches")).isGreaterThanOrEqualTo(6);
    }

    @Test
    void stringsKeepTheirLengthsAndCollations() {
        TestTable t = TestTable.create(Storage.PAIMON, "c CHAR(3), v VARCHAR(2), s STRING COLLATE UTF8_LCASE");
        t.insert("VALUES ('a', 'b', 'Oslo')");
        assertFails(() -> t.insert("VALUES ('a', 'long', 'x')"), "EXCEED_LIMIT_LENGTH");
        for (int round = 0; round < 2; round++) {
            assertThat(t.sql("SELECT * FROM {t} WHERE s = 'OSLO' AND c = 'a' AND s < 'p'"))
                    .containsExactly("a  |b|Oslo");
            t.tier();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "primary.key=k,p"})
    void filtersMeanWhatTheyMeanInSpark(String key) {
        String old = "(1, 5, 'a_', 0.0D, 3), (2, 6, 'b', double('NaN'), 20), (3, null, null, -0.0D, 20)";
        String fresh = "(4, 5, '🌊', 1.0D, 100), (5, 7, 'ab', null, 3), (6, null, 'é', double('Infinity'), -7)";
        TestTable t = TestTable.create(Storage.PAIMON, "k INT, v INT, s STRING, d DOUBLE, p INT / p", key);
        t.insert("VALUES " + old);
        t.tier();
        t.insert("VALUES " + fresh);
        for (String condition : List.of(
                "v <> 5",
                "v IS NULL",
                "NOT (v <=> 5)",
                "v NOT IN (5, NULL)",
                "NOT (v > 5 OR s = 'b')",
                "s LIKE 'a%'",
                "s > 'é'",
                "d > 1e300",
                "d = 0.0",
                "k IN (1, 4, 99)",
                "k = 2 OR v = 7",
                "p > 9",
                "NOT (p IN (3, 20))",
                "p = 3 AND k = 5",
                "p < 9 OR v = 6",
                "p % 2 = 0",
                "k = 3000000000")) {
            String query = "SELECT k FROM %s WHERE " + condition.replace("%", "%%");
            assertThat(t.sql(query.formatted("{t}")))
                    .as(condition)
                    .isEqualTo(sql(query.formatted("VALUES " + old + ", " + fresh + " AS t(k, v, s, d, p)")));
        }
    }

    /** Each row has a file to itself, so a filter that skips too much loses it. */
    @ParameterizedTest
    @ValueSource(strings = {"paimon", "iceberg", "delta"})
    void noFilterSkipsAFileThatHasAMatch(String format) {
        String odd = format.equals("delta") ? "a_b" : "`a.b c`";
        String columns = "k, day, at, local, n, wide, tiny, d, s, bytes, flag, " + odd;
        List<String> rows = List.of(
                "(1, DATE '1582-10-10', TIMESTAMP '1582-10-10 12:00:00', TIMESTAMP_NTZ '1582-10-10 12:00:00', 1.50, -1e20BD, 1Y, -0.0D, 'é', X'FF', true, 1)",
                "(2, DATE '1000-02-28', TIMESTAMP '0001-01-01 00:00:00', TIMESTAMP_NTZ '2026-03-08 02:30:00', -0.01, 1e20BD, -1Y, double('NaN'), 'a', X'', false, 2)",
                "(3, DATE '1582-10-15', TIMESTAMP '2026-11-01 06:30:00', null, 9.99, 0BD, null, 1D, '🌊', X'7F', null, 3)",
                "(4, null, null, null, null, null, 127Y, null, null, null, null, null)");
        String all = "VALUES " + String.join(", ", rows) + " AS t(" + columns + ")";
        TestTable t = TestTable.create(
                Storage.PAIMON,
                SPARK.sql("SELECT * FROM " + all).schema().asNullable().toDDL(),
                "bucket.num=1",
                "table.datalake.format=" + format);
        List<String> conditions = List.of(
                "day = DATE '1582-10-10'",
                "day IN (DATE '1582-10-10', DATE '1000-02-28')",
                "day >= DATE '1582-10-06'",
                "day < DATE '1582-10-12'",
                "day <> DATE '1582-10-12'",
                "at = TIMESTAMP '1582-10-10 12:00:00' OR at <= TIMESTAMP '0001-01-01 00:00:00'",
                "at > TIMESTAMP '1582-10-05 00:00:00'",
                "local = TIMESTAMP_NTZ '1582-10-10 12:00:00' OR local = TIMESTAMP_NTZ '2026-03-08 02:30:00'",
                "k <> 1 OR s = 'x'",
                "NOT (k = 1 AND s LIKE '%é') OR n = 1.5",
                "n = 1.5 OR n < 0",
                "n > 1.499",
                "wide < 0 OR wide >= 1e20BD",
                "tiny NOT IN (1, 5) OR tiny IS NULL",
                "k IN (1, 3, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14)",
                "k NOT IN (1, 3, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14)",
                "d = 0 OR k = 4",
                "k < 4 AND d > 1",
                "s > 'z' OR s NOT LIKE 'é%'",
                "s COLLATE UTF8_LCASE = 'É'",
                "bytes > X'7F' OR bytes = X''",
                "NOT (flag <=> true)",
                "k < 2.5 AND string(k) <> '1'",
                odd + " = 2 OR " + odd + " IS NULL");
        String query = IntStream.range(0, conditions.size())
                .mapToObj(i -> "SELECT " + i + ", k FROM {t} WHERE " + conditions.get(i))
                .collect(joining(" UNION ALL "));
        List<String> expected = sql(query.replace("{t}", all));
        for (String row : rows) {
            t.insert("VALUES " + row);
            t.tier();
        }
        withSettings(
                Map.of("spark.sql.parquet.datetimeRebaseModeInRead", "LEGACY"),
                () -> assertThat(t.sql(query)).isEqualTo(expected));
        Ran skipping = t.run("SELECT k FROM {t} WHERE day = DATE '1582-10-10' OR " + odd + " = 3");
        assertThat(skipping.metric("lakeRows")).isEqualTo(2);
    }

    @Test
    void columnsPartitionsBucketsAndBatchesArePruned() {
        TestTable t = TestTable.create("k BIGINT, n BIGINT, note STRING, p INT / p", "bucket.key=k");
        for (int round = 0; round < 2; round++) {
            t.insert("SELECT id, " + round + ", uuid(), id % 2 FROM range(0, 6000, 1, 1)");
        }
        Ran all = t.run("SELECT max(note), max(n) FROM {t}");
        assertThat(all.has("ColumnarToRow")).isTrue();
        assertThat(all.metric("buckets")).isEqualTo(6);
        assertThat(t.run("SELECT max(n) FROM {t}").metric("bytesFetched")).isLessThan(all.metric("bytesFetched") / 20);
        assertThat(t.run("SELECT max(n) FROM {t} WHERE p = 1").metric("buckets"))
                .isEqualTo(3);
        assertThat(t.run("SELECT max(n) FROM {t} WHERE p = 1 AND k = 7").metric("buckets"))
                .isEqualTo(1);
        Ran skipping = t.run("SELECT max(k) FROM {t} WHERE n = 1");
        assertThat(List.of(skipping.metric("batchesSkipped"), skipping.metric("logRows")))
                .containsExactly(6L, 6000L);
    }

    @Test
    void aWholeKeyIsLookedUpAndTheRestIsAUnion() {
        TestTable t = TestTable.create(Storage.PAIMON, "k BIGINT, v STRING", KEYED);
        t.insert("SELECT id, 'old' FROM range(1000)");
        t.tier();
        t.insert("SELECT id, 'new' FROM range(900, 1100)");
        Ran lookup = t.run("SELECT v FROM {t} WHERE k IN (7, 950, 5000)");
        assertThat(lookup.rows()).containsExactly("new", "old");
        assertThat(List.of(lookup.metric("keyValueRows"), lookup.metric("lakeRows")))
                .containsExactly(2L, 0L);
        Ran union = t.run("SELECT v, count(*) FROM {t} GROUP BY v");
        assertThat(union.rows()).containsExactly("new|200", "old|900");
        assertThat(List.of(union.metric("lakeRows"), union.metric("logRows"))).containsExactly(900L, 200L);
        assertThat(t.query("SELECT * FROM {t}")
                        .queryExecution()
                        .optimizedPlan()
                        .stats()
                        .rowCount()
                        .get()
                        .longValue())
                .isBetween(1100L, 1300L);
    }

    @ParameterizedTest
    @CsvSource({"paimon", "iceberg"})
    void aRowThatFillsAMaskedRowsPlaceKeepsAllItsValues(String format) {
        String all = """
SELECT id AS k, int(id) AS n, id % 7 AS few, id / 3D AS d, md5(string(id)) AS s, string(id % 5) AS word, binary(string(id)) AS bytes,
timestamp_micros(id) AS at, date_from_unix_date(int(id)) AS day, nullif(id % 4, 0) AS gaps, id % 2 = 0 AS even, float(id) AS f,
decimal(id) AS exact FROM range(10000)""";
        TestTable t = TestTable.create(
                Storage.PAIMON,
                SPARK.sql(all).schema().asNullable().toDDL(),
                KEYED,
                "bucket.num=1",
                "table.datalake.format=" + format);
        t.insert(all);
        t.tier();
        // Scattered rows, the rows on both sides of a batch's end, and most of the last batch.
        String gone = "k % 11 = 0 OR k BETWEEN 4090 AND 4100 OR k BETWEEN 8200 AND 9990";
        t.sql("DELETE FROM {t} WHERE " + gone);
        List<String> expected = rows(SPARK.sql(all).where("NOT (" + gone + ")").selectExpr(AS_TEXT));
        assertThat(t.sql("SELECT " + AS_TEXT + " FROM {t}")).isEqualTo(expected);
        t.tier();
        assertThat(t.sql("SELECT " + AS_TEXT + " FROM {t}")).isEqualTo(expected);
    }

    @Test
    void aTailPastTheOverlaysMemorySpills() {
        TestTable t = TestTable.create(Storage.PAIMON, "k BIGINT, v INT", KEYED, "bucket.num=1");

        // Far apart, since neighbours take a bit each.

        t.insert("SELECT 1000 * id, 0 FROM range(20000)");
        t.tier();
        t.insert("SELECT 1000 * id, 1 FROM range(10000, 30000)");
        t.insert("SELECT 1000 * id, 3 FROM range(10500, 20500)");
        t.sql("DELETE FROM {t} WHERE k BETWEEN 10000000 AND 10009000 OR k >= 29990000");
        withSettings(Map.of("spark.sql.parquet.enableVectorizedReader", "false"), () -> {
            Ran spilled = t.run("SELECT count(v), sum(v) FROM {t} WITH ('scan.overlay.memory' = '64kb')");
            assertThat(spilled.rows()).containsExactly("29980|39980");
            assertThat(spilled.metric("spilledKeys")).isPositive();
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "primary.key=k,p"})
    void countAndLimitReadNoMoreThanTheyMust(String key) {
        TestTable t = TestTable.create(Storage.PAIMON, "k BIGINT, p INT / p", key);
        t.insert("SELECT id, id % 4 FROM range(400)");
        t.tier();
        t.insert("SELECT id, id % 4 FROM range(400, 440)");
        Ran count = t.run("SELECT count(*), count(1) FROM {t} WHERE p > 1");
        assertThat(count.rows()).containsExactly("220|220");
        assertThat(count.has("BatchScan")).isFalse();
        assertThat(t.sql("SELECT count(*) FROM {t$lake}")).containsExactly("400");
        assertThat(t.sql("SELECT count(*) FROM {t} WHERE k < 7")).containsExactly("7");
        Ran limited = t.run("SELECT * FROM {t} LIMIT 5");
        assertThat(limited.rows()).hasSize(5);
        assertThat(limited.metric("lakeRows") + limited.metric("logRows")).isLessThan(100);
        assertThat(t.sql("SELECT * FROM {t} LIMIT 430")).hasSize(430).doesNotHaveDuplicates();
    }

    @ParameterizedTest
    @EnumSource(Storage.class)
    void aPlannedQueryGivesTheSameRowsAfterWritesRetentionAndARestart(Storage storage) {
        TestTable t = TestTable.create(storage, "k BIGINT, v INT", KEYED, "table.log.ttl=1ms");
        t.insert("SELECT id, 0 FROM range(100)");
        t.tier();
        t.insert("SELECT id, 1 FROM range(50)");
        Dataset<org.apache.spark.sql.Row> planned = t.query("SELECT * FROM {t}");
        List<String> first = rows(planned);
        t.insert("SELECT id, 2 FROM range(200)");
        t.tier();
        t.call("expire");
        restartNode();
        assertThat(rows(planned)).hasSize(100).isEqualTo(first);
    }
}
