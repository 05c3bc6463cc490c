package io.firth.spark.scan;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.TestSpark.Ran;
import io.firth.spark.testing.TestTable;
import org.junit.jupiter.api.Test;

class CountTest {
    @Test
    void aCountFromMetadataKnowsDistinctConstantsAndNulls() {
        TestTable t = TestTable.create("k INT, p INT / p");
        t.insert("VALUES (null, 1), (1, 2), (1, 2), (1, null), (2, null), (null, null)");
        String query = "SELECT count(*), count(DISTINCT a), count(DISTINCT b), count(a), count(none)"
                + " FROM (SELECT 'web' AS a, 7 AS b, int(null) AS none FROM {t} WHERE %s)";
        String[] partitions = {"p = 0", "p = 1", "p = 2", "p IS NULL", "p IS NULL OR p < 2"};
        for (int rows = 0; rows < partitions.length; rows++) {
            Ran counted = t.run(query.formatted(partitions[rows]));
            int any = Math.min(rows, 1);
            assertThat(counted.rows()).containsExactly(rows + "|" + any + "|" + any + "|" + rows + "|0");
            assertThat(counted.has("BatchScan")).isFalse();
        }
        assertThat(t.sql("SELECT count(DISTINCT 1) FROM {t}")).containsExactly("1");
        assertThat(t.sql("SELECT count(k), count(DISTINCT p), count(*) FILTER (WHERE p = 2) FROM {t}"))
                .containsExactly("4|2|2");
        assertThat(t.sql("SELECT count(*) FROM (SELECT * FROM {t} LIMIT 4 OFFSET 3)"))
                .containsExactly("3");
        assertThat(t.sql("SELECT count(*) FROM {t} WHERE p NOT IN (1, NULL)")).containsExactly("0");
    }
}
