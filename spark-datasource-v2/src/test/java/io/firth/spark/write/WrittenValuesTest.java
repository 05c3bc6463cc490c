package io.firth.spark.write;

import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestSpark.withSettings;
import static io.firth.spark.testing.TestTable.KEYED;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.TestTable;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Strings and maps are written as their types and Spark's settings say. */
class WrittenValuesTest {
    private static final Map<String, String> AS_STRING = Map.of("spark.sql.legacy.charVarcharAsString", "true");

    @ParameterizedTest
    @ValueSource(strings = {"", KEYED})
    void aMergeThatOnlyInsertsPadsAndChecksItsStrings(String key) {
        TestTable t = TestTable.create("k INT, c CHAR(2), v VARCHAR(3), plain STRING, s STRUCT<v: VARCHAR(1)>", key);
        TestTable source = TestTable.create("k INT, c CHAR(2), v VARCHAR(9), plain VARCHAR(9), s STRUCT<v: STRING>");
        String merge = "WITH s AS (TABLE " + source.name()
                + ") MERGE INTO {t} t USING s ON t.k = s.k WHEN NOT MATCHED THEN INSERT *";
        t.insert("(k, v) VALUES (1, 'old')");
        source.insert("VALUES (1, 'a', 'new', 'p', null), (2, 'b', 'new', 'p', struct('s'))");
        t.sql(merge);
        source.insert("(k, v) VALUES (3, 'long')");
        assertFails(() -> t.sql(merge), "EXCEED_LIMIT_LENGTH");
        assertThat(t.rows()).containsExactly("1|null|old|null|null", "2|b |new|p|[s]");
    }

    @Test
    void everyOtherStatementMatchesPadsAndChecksThemToo() {
        TestTable t = TestTable.create("k CHAR(2), v VARCHAR(3)", KEYED);
        TestTable source = TestTable.create("k CHAR(3), v VARCHAR(9)");
        String merge = "MERGE INTO {t} t USING " + source.name() + " s ON t.k = s.k ";
        t.insert("VALUES ('a', 'old'), ('b', 'old'), ('c', 'old'), ('d', 'old')");
        source.insert("VALUES ('a', 'new'), ('b', 'new'), ('e', 'new')");
        t.sql(merge
                + "WHEN MATCHED AND t.k = 'b' THEN DELETE WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
                + " WHEN NOT MATCHED BY SOURCE AND t.k = 'c' THEN UPDATE SET v = 'c'");
        t.sql("WITH gone AS (SELECT 'old' AS v) DELETE FROM {t} WHERE k = 'd' AND v IN (TABLE gone)");
        assertFails(() -> t.sql(merge + "WHEN MATCHED THEN UPDATE SET v = 'long'"), "EXCEED_LIMIT_LENGTH");
        assertThat(t.rows()).containsExactly("a |new", "c |c", "e |new");
    }

    @Test
    void aSessionThatTakesCharForStringFindsWhatItWrote() {
        TestTable before = TestTable.create("c CHAR(5), v VARCHAR(1)");
        TestTable charKey = TestTable.create("k CHAR(5)", KEYED);
        withSettings(AS_STRING, () -> {
            TestTable under = TestTable.create("c CHAR(5), v VARCHAR(1)", "primary.key=c");
            for (TestTable t : new TestTable[] {before, under}) {
                t.insert("VALUES ('abc', 'long')");
                assertThat(t.sql("SELECT * FROM {t} WHERE c = 'abc'")).containsExactly("abc|long");
            }
            assertFails(() -> charKey.insert("VALUES ('abc')"), "'k'", "charVarcharAsString");
        });
        assertThat(before.sql("SELECT c FROM {t} WHERE c = 'abc'")).containsExactly("abc  ");
    }

    @Test
    void aRepeatedMapKeyIsTreatedAsTheDedupPolicySays() {
        String type = "m MAP<STRING, INT>, deep ARRAY<STRUCT<m: MAP<STRING, MAP<STRING, INT>>>>";
        TestTable t = TestTable.create(type);
        TestTable texts = TestTable.create("text STRING");
        texts.insert("""
                VALUES ('{"m": {"a": 1, "b": 2, "a": 3}, "deep": [null, {"m": {"x": {"a": 4, "a": 5}}}]}')""");
        String parsed = "inline(array(from_json(text, '" + type + "')))";
        assertFails(() -> t.insert("SELECT " + parsed + " FROM " + texts.name()), "DUPLICATED_MAP_KEY");
        withSettings(Map.of("spark.sql.mapKeyDedupPolicy", "LAST_WIN"), () -> {
            t.insert("SELECT " + parsed + " FROM " + texts.name());
        });
        assertThat(t.sql("SELECT string(m), string(deep) FROM {t}"))
                .containsExactly("{a -> 3, b -> 2}|[null, {{x -> {a -> 5}}}]");
    }
}
