package io.firth.spark.join;

import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestSpark.withSettings;
import static io.firth.spark.testing.TestTable.KEYED;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.TestSpark;
import io.firth.spark.testing.TestSpark.Ran;
import io.firth.spark.testing.TestTable;
import io.firth.spark.testing.TestTable.Storage;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("slow")
class JoinTest {
    private static final String LOOKUP = "FirthLookupJoin";
    private static final String PROBE =
            "(SELECT * FROM VALUES (1L, 0, 'x'), (1L, 0, 'again'), (2L, 1, 'y'), (7L, 0, 'z'), (null, 0, 'no key'), (5000000000L, 0, 'wide'), (4L, 9, 'no partition') AS s(id, p, tag)) s";
    private static final Map<String, String> NO_BROADCAST =
            Map.of("spark.sql.autoBroadcastJoinThreshold", "-1", "spark.sql.sources.v2.bucketing.enabled", "true");

    private static TestTable lines;

    @BeforeAll
    static void fill() {
        lines = TestTable.create(
                Storage.PAIMON, "line INT, k INT, v STRING, p INT / p", "primary.key=line,k,p", "bucket.key=k");
        lines.insert("SELECT id % 3, id DIV 6, concat('v', id), id % 2 FROM range(6000)");
        lines.tier();
        lines.sql("DELETE FROM {t} WHERE k = 7");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{s} JOIN {d} ON d.k = s.id AND d.p = s.p AND d.line = 1",
                "{s} JOIN {d} ON d.k = s.id AND d.p = s.p",
                "{d} JOIN {s} ON s.id = d.k AND d.p = 1 AND d.v > s.tag",
                "{s} LEFT JOIN {d} ON d.k = s.id AND d.p = s.p AND d.v <> 'v6'",
                "{d} RIGHT JOIN {s} ON d.k = s.id + 1 AND d.p = s.p AND d.line = length(s.tag)",
                "{s} LEFT SEMI JOIN {d} ON d.k = s.id AND d.p = s.p",
                "{s} LEFT ANTI JOIN {d} ON d.k = s.id AND d.p = s.p",
                "{s} LEFT JOIN (SELECT k AS key, p AS part, upper(v), _bucket FROM {d} WHERE line > 0) e ON key = s.id AND part = s.p"
            })
    void aLookupJoinGivesWhatSparksOwnJoinGives(String join) {
        String query = "SELECT * FROM " + join.replace("{s}", PROBE);
        Ran lookup = lines.run(query.replace("{d}", "{t} d"));
        Ran scan = lines.run(query.replace("{d}", "{t} WITH ('lookup.join' = 'never') d"));
        assertThat(List.of(lookup.has(LOOKUP), lookup.has("BatchScan"), scan.has(LOOKUP)))
                .containsExactly(true, false, false);
        assertThat(lookup.metric("fetchedRows")).isLessThan(20);
        assertThat(lookup.rows()).isEqualTo(scan.rows());
    }

    @ParameterizedTest
    @CsvSource({"INT, true", "BIGINT, true", "STRING, false"})
    void aSmallMergeLooksItsKeysUpAndStillRefusesADoubleMatch(String type, boolean looksUp) {
        TestTable table = TestTable.create("k " + type + ", v BIGINT", KEYED);
        table.insert("SELECT CAST(id AS " + type + "), 0 FROM range(-3000, 3000)");
        String merge =
                "MERGE INTO {t} t USING (SELECT CAST(%s AS " + type + ") k, id v FROM range(1, 9, 1, 4)) s ON t.k = s.k"
                        + " WHEN MATCHED AND s.v = 1 THEN DELETE WHEN MATCHED THEN UPDATE SET v = t.v + s.v WHEN NOT MATCHED THEN INSERT *";
        String distinct = merge.formatted("(id - 4) * 1000");
        assertThat(table.sql("EXPLAIN " + distinct).get(0).contains(LOOKUP)).isEqualTo(looksUp);

        // The two source rows of a key are in different tasks, and with this setting stay there unless they are
        // shuffled.
        TestSpark.withSettings(
                Map.of("spark.sql.adaptive.coalescePartitions.enabled", "false"),
                () -> TestSpark.assertFails(() -> table.sql(merge.formatted("id % 7")), "MERGE_CARDINALITY_VIOLATION"));
        table.sql(distinct);
        assertThat(table.sql("SELECT count(*), sum(v), count_if(k = '-3000') FROM {t}"))
                .containsExactly("6001|35|0");
    }

    @Test
    void otherJoinsAreLeftToSpark() {
        assertThat(
                        lines.sql(
                                "SELECT id FROM range(6, 9) s WHERE id = 7 OR EXISTS (SELECT 1 FROM {t} WHERE k = id + 993 AND p = 0)"))
                .containsExactly("6", "7");
        for (String join : List.of(
                "{s} JOIN {t} d ON d.k = s.id",
                "{s} FULL JOIN {t} d ON d.k = s.id AND d.p = s.p",
                "range(5000) s JOIN {t} d ON d.k = s.id AND d.p = 0")) {
            assertThat(lines.run("SELECT max(v) FROM " + join.replace("{s}", PROBE))
                            .has(LOOKUP))
                    .as(join)
                    .isFalse();
        }
    }

    @Test
    void aJoinCanInsertTheKeysThatADictionaryLacks() {
        TestTable ids = TestTable.create("k STRING, n INT", KEYED, "auto-increment.fields=n");
        String inserting = "{t} WITH ('lookup.insert-if-not-exists' = 'true') d";
        List<String> first = ids.sql(
                "SELECT DISTINCT d.* FROM range(0, 300, 1, 3) s JOIN " + inserting + " ON d.k = string(s.id % 100)");
        assertThat(first).hasSize(100).isEqualTo(ids.rows());
        assertThat(ids.sql("SELECT count(DISTINCT n), max(n) <= 200 FROM range(150) s JOIN " + inserting
                        + " ON d.k = string(s.id)"))
                .containsExactly("150|true");
        assertFails(() -> ids.sql("SELECT * FROM " + inserting), "lookup join");
    }

    @Test
    void aSelectiveJoinPrunesPartitionsAtRunTime() {
        TestTable facts = TestTable.create(Storage.PAIMON, "k BIGINT, p INT / p");
        facts.insert("SELECT id, id % 10 FROM range(1000)");
        facts.tier();
        facts.insert("SELECT id, id % 10 FROM range(1000, 1100)");
        TestTable days = TestTable.create("p INT, kind STRING");
        days.insert("VALUES (3, 'holiday'), (4, 'work'), (null, 'holiday')");
        Ran joined = facts.run(
                "SELECT count(k) FROM {t} f JOIN " + days.name() + " d ON f.p = d.p WHERE d.kind = 'holiday'");
        assertThat(joined.rows()).containsExactly("110");
        assertThat(joined.metric("lakeRows")).isEqualTo(100);
    }

    @ParameterizedTest
    @CsvSource({
        "k BIGINT, primary.key=k, 3, false",
        "k BIGINT, primary.key=k, 4, true",
        "k BIGINT, bucket.key=k, 3, true",
        "k INT, primary.key=k, 3, true"
    })
    void aJoinNeedsNoShuffleOnlyWhereBothSidesHashAlike(String column, String key, int buckets, boolean shuffles) {
        TestTable left = TestTable.create(Storage.PAIMON, "k BIGINT", KEYED);
        TestTable right = TestTable.create(column, key, "bucket.num=" + buckets);
        left.insert("SELECT * FROM range(150)");
        left.tier();
        left.insert("SELECT * FROM range(150, 200)");
        right.insert("SELECT * FROM range(100, 300)");
        withSettings(NO_BROADCAST, () -> {
            Ran joined = left.run("SELECT a.k FROM {t} a JOIN " + right.name() + " b ON a.k = b.k");
            assertThat(joined.rows()).hasSize(100);
            assertThat(joined.has("Exchange")).isEqualTo(shuffles);
        });
    }

    @Test
    void tasksAreGroupedByBucketOnlyForAJoinThatThisSparesAShuffle() {
        TestTable big = TestTable.create("k BIGINT, v BIGINT", "bucket.key=k", "bucket.num=1");
        big.insert("SELECT id, id FROM range(250000)");
        TestTable other = TestTable.create("k BIGINT, v BIGINT", "bucket.key=k", "bucket.num=1");
        other.insert("SELECT id, id FROM range(10)");
        Function<String, List<Integer>> tasksOfBig =
                query -> big.run(query.replace("{o}", other.name())).nodes().stream()
                        .filter(node -> node instanceof BatchScanExec scan
                                && scan.table().name().endsWith("." + big.name()))
                        .map(node -> ((BatchScanExec) node).inputRDD().getNumPartitions())
                        .toList();
        withSettings(NO_BROADCAST, () -> {
            for (String free : List.of(
                    "SELECT max(k) FROM {t}",
                    "SELECT /*+ BROADCAST(b) */ max(a.v) FROM {t} a JOIN {o} b ON a.k = b.k",
                    "SELECT max(a.k) FROM {t} a JOIN {o} b ON a.v = b.k",
                    "SELECT max(a.k) FROM {t} a JOIN {o} b ON a.k = b.k AND a.v = b.v")) {
                assertThat(tasksOfBig.apply(free)).as(free).singleElement().matches(tasks -> tasks > 1);
            }
            for (String grouped : List.of(
                    "SELECT max(a.v) FROM (SELECT k AS id, v FROM {t} WHERE v > 1) a LEFT JOIN {o} b ON id = b.k WHERE b.v IS NULL",
                    "SELECT max(c.v) FROM {o} a JOIN {o} b ON a.k = b.k JOIN {t} c ON c.k = a.k",
                    "SELECT max(v) FROM {t} WHERE k IN (SELECT k FROM {o})")) {
                assertThat(tasksOfBig.apply(grouped)).as(grouped).containsExactly(1);
            }
        });
    }
}
