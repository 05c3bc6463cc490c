package io.firth.spark.function;

import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestSpark.sql;
import static io.firth.spark.testing.TestTable.KEYED;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.TestTable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The functions of {@code sys} on the bitmaps that a table aggregates. */
class BitmapFunctionsTest {
    @ParameterizedTest
    @ValueSource(strings = {"rbm32", "rbm64"})
    void bitmapsCountDistinctValuesExactly(String kind) {
        TestTable t = TestTable.create(
                "k INT, seen BINARY", KEYED, "table.merge-engine=aggregation", "fields.seen.agg=" + kind);
        t.insert("SELECT id % 2, sys.K_build(array(id, id + 1, null)) FROM range(10)".replace("K", kind));
        assertThat(t.sql("SELECT k, sys.K_cardinality(seen) FROM {t}".replace("K", kind)))
                .containsExactly("0|10", "1|10");
        assertThat(t.sql("SELECT sys.K_cardinality(sys.K_or_agg(seen)) FROM {t}".replace("K", kind)))
                .containsExactly("11");
        assertThat(t.sql(
                        ("SELECT sys.K_cardinality(sys.K_and(a.seen, b.seen)), sys.K_cardinality(sys.K_andnot(a.seen, b.seen)), sys.K_cardinality(sys.K_or(a.seen, b.seen)), sys.K_or(a.seen, null)"
                                        + " FROM {t} a, {t} b WHERE a.k = 0 AND b.k = 1")
                                .replace("K", kind)))
                .containsExactly("9|1|11|null");
        assertFails(() -> t.insert("VALUES (0, X'0102')"), "'seen'", kind);
        assertFails(() -> sql("SELECT sys." + kind + "_build(array(1.5))"), "ARRAY<BIGINT>");
    }
}
