package io.firth.spark.write;

import static io.firth.spark.testing.TestSpark.SPARK;
import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestSpark.withSettings;
import static io.firth.spark.testing.TestTable.KEYED;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.TestTable;
import io.firth.spark.testing.TestTable.Storage;
import java.util.List;
import java.util.Map;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class WriteTest {
    private static final String[] SUMS = {KEYED, "table.merge-engine=aggregation", "fields.n.agg=sum"};

    @BeforeAll
    static void registerFlakyFunction() {
        SPARK.udf()
                .register(
                        "failOnce",
                        (UDF1<Long, Long>) id -> {
                            if (id % 200_000 == 199_999 && TaskContext.get().attemptNumber() == 0) {
                                throw new IllegalStateException("first attempt");
                            }
                            return id;
                        },
                        DataTypes.LongType);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "primary.key=k,p"})
    void aFailedJobLeavesNoRowAndNoPartition(String key) {
        TestTable t = TestTable.create("k BIGINT, p INT / p", key, "bucket.num=1");
        assertFails(
                () -> t.insert("SELECT if(id = 399999, raise_error('late'), id), id % 2 FROM range(0, 400000, 1, 2)"),
                "late");
        assertThat(t.rows()).isEmpty();
        assertThat(t.sql("SHOW PARTITIONS {t}")).isEmpty();
    }

    @Test
    void aRetriedTaskIsSummedOnce() {
        TestTable t = TestTable.create("k BIGINT, n BIGINT", KEYED, SUMS[1], SUMS[2], "bucket.num=1");
        t.insert("SELECT failOnce(id) % 2, 1 FROM range(0, 400000, 1, 2)");
        assertThat(t.rows()).containsExactly("0|200000", "1|200000");
    }

    @Test
    void aBatchWriteWithAVersionIsIdempotent() {
        TestTable t = TestTable.create("k BIGINT");
        for (int version : new int[] {1, 1, 2, 1}) {
            t.sql("INSERT INTO {t} WITH ('txnAppId' = 'job', 'txnVersion' = '" + version + "') VALUES (" + version
                    + ")");
        }
        assertThat(t.rows()).containsExactly("1", "2");
        assertFails(() -> t.sql("INSERT INTO {t} WITH ('txnAppId' = 'job') VALUES (3)"), "txnVersion");
    }

    @Test
    void ofEqualKeysTheLastInInputOrderWins() {
        TestTable t = TestTable.create("k BIGINT, v BIGINT", KEYED);
        t.insert("SELECT id % 3, id FROM range(0, 3000, 1, 7)");
        assertThat(t.rows()).containsExactly("0|2997", "1|2998", "2|2999");
    }

    @Test
    void aBadRowFailsTheWholeWriteByName() {
        TestTable t = TestTable.create("k INT, text STRING", KEYED);
        assertFails(() -> t.insert("VALUES (1, 'a'), (null, 'b')"), "NOT_NULL", "k");
        assertFails(() -> t.insert("SELECT id, repeat('x', id * 9000000) FROM range(2)"), "8 MiB", "'text'");
        assertThat(t.rows()).isEmpty();
    }

    @ParameterizedTest
    @EnumSource(Storage.class)
    void rowLevelStatementsChangeRowsAndKeys(Storage storage) {
        TestTable t = TestTable.create(storage, "k INT, v INT, p STRING / p", "primary.key=k,p");
        t.insert("VALUES (1, 1, 'a'), (2, 2, 'a'), (3, null, 'a'), (4, 4, 'b')");
        t.tier();
        t.sql("DELETE FROM {t} WHERE v = 1");
        t.sql("UPDATE {t} SET k = 5 - k WHERE p = 'a'");
        t.sql("UPDATE {t} SET p = 'c' WHERE k = 4");
        assertThat(t.rows()).containsExactly("2|null|a", "3|2|a", "4|4|c");
        t.sql("""
                MERGE INTO {t} t USING (SELECT * FROM VALUES (3, 10), (9, 90) AS s(k, v)) s ON t.k = s.k
                WHEN MATCHED THEN UPDATE SET v = t.v + s.v WHEN NOT MATCHED THEN INSERT (k, v, p) VALUES (s.k, s.v, 'd')
                WHEN NOT MATCHED BY SOURCE AND t.p = 'a' THEN DELETE""");
        t.tier();
        assertThat(t.rows()).containsExactly("3|12|a", "4|4|c", "9|90|d");
    }

    @Test
    void anUpdateReplacesWhereAnInsertMerges() {
        TestTable t = TestTable.create("k INT, n BIGINT", SUMS);
        t.insert("VALUES (1, 4), (1, 6)");
        t.sql("UPDATE {t} SET n = n + 1");
        assertThat(t.rows()).containsExactly("1|11");
        t.sql("DELETE FROM {t} WHERE k = 1");
        t.insert("VALUES (1, 2)");
        assertThat(t.rows()).containsExactly("1|2");
        t.sql("ALTER TABLE {t} SET TBLPROPERTIES ('table.delete.behavior' = 'disable')");
        assertFails(() -> t.sql("DELETE FROM {t} WHERE k = 99"), "table.delete.behavior");
        assertFails(() -> t.sql("DELETE FROM {t}"), "table.delete.behavior");
        assertFails(() -> t.sql("UPDATE {t} SET k = 2"), "table.delete.behavior");
        t.sql("TRUNCATE TABLE {t}");
        assertThat(t.rows()).isEmpty();
    }

    @Test
    void ignoredDeletesChangeNothing() {
        TestTable t = TestTable.create("k INT", KEYED, "table.delete.behavior=ignore");
        t.insert("VALUES (1), (2)");
        t.sql("DELETE FROM {t} WHERE k = 1");
        t.sql("DELETE FROM {t}");
        assertThat(t.rows()).containsExactly("1", "2");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "primary.key=k,p"})
    void overwritesReplaceWholePartitions(String key) {
        TestTable t = TestTable.create(Storage.PAIMON, "k INT, p STRING / p", key);
        t.insert("VALUES (1, 'a'), (2, 'b'), (3, 'c')");
        t.tier();
        t.sql("INSERT OVERWRITE {t} PARTITION (p = 'a') SELECT k + 10 FROM {t} WHERE p = 'a'");
        withSettings(
                Map.of("spark.sql.sources.partitionOverwriteMode", "dynamic"),
                () -> t.sql("INSERT OVERWRITE {t} VALUES (20, 'b')"));
        assertThat(t.rows()).containsExactly("11|a", "20|b", "3|c");
        t.sql("INSERT INTO {t} REPLACE WHERE k = 3 VALUES (3, 'c')");
        t.tier();
        assertThat(t.sql("SELECT * FROM {t$lake}")).containsExactly("11|a", "20|b", "3|c");
        t.sql("INSERT OVERWRITE {t} VALUES (4, 'd')");
        assertThat(t.rows()).containsExactly("4|d");
        assertThat(t.sql("SHOW PARTITIONS {t}")).containsExactly("p=d");
    }

    @Test
    void aPartialUpdateSetsOnlyItsColumns() {
        TestTable t = TestTable.create("k INT, a STRING, b STRING", KEYED);
        t.insert("VALUES (1, 'a', 'b')");
        t.sql("INSERT INTO {t} WITH ('write.columns' = 'A, k') VALUES (1, 'x', 'junk'), (2, 'y', 'junk')");
        assertThat(t.rows()).containsExactly("1|x|b", "2|y|null");
        assertFails(
                () -> t.sql("INSERT INTO {t} WITH ('write.columns' = 'a') VALUES (1, 'x', 'y')"),
                "must set the column 'k'");
    }

    @Test
    void columnsThatAWriteByNameLeavesOutAreNull() throws NoSuchTableException {
        TestTable t = TestTable.create("k INT, a STRING, b ARRAY<INT>, p INT / p", "primary.key=k,p");
        t.insert("VALUES (1, 'a', array(1), 0)");
        t.sql("INSERT INTO {t} PARTITION (p = 0) (a, k) VALUES ('listed', 2)");
        t.sql("WITH s AS (SELECT 0 AS p, 3 AS K) INSERT INTO {t} BY NAME SELECT * FROM s");
        SPARK.sql("SELECT 1 AS k, 0 AS p, 'partial' AS a")
                .writeTo("firth.default." + t.name())
                .option("write.columns", "k,p,a")
                .append();
        SPARK.sql("SELECT 4 AS k, 0 AS p").write().mode("append").saveAsTable(t.name());
        assertThat(t.sql("SELECT k, a, b[0] FROM {t}"))
                .containsExactly("1|partial|1", "2|listed|null", "3|null|null", "4|null|null");
        assertFails(() -> t.insert("(a, p) VALUES ('no key', 0)"), "`k`");
    }

    @Test
    void idsSurviveUpdatesAndCannotBeGiven() {
        TestTable t = TestTable.create("k STRING, n INT, v INT", KEYED, "auto-increment.fields=n");
        t.insert("(k) SELECT string(id) FROM range(100)");
        List<String> ids = t.sql("SELECT k, n FROM {t}");
        t.sql("UPDATE {t} SET v = 1");
        t.insert("(k, v) SELECT string(id), 2 FROM range(100)");
        assertFails(() -> t.insert("VALUES ('new', 7, 0)"), "'n'", "auto-increment");
        assertFails(() -> t.sql("UPDATE {t} SET n = n + 1"), "'n'", "auto-increment");
        assertFails(
                () -> t.sql(
                        "MERGE INTO {t} t USING (SELECT 'new' k, 7 n, 0 v) s ON t.k = s.k WHEN NOT MATCHED THEN INSERT *"),
                "'n'",
                "auto-increment");
        assertThat(t.sql("SELECT k, n FROM {t}")).isEqualTo(ids);
        assertThat(t.sql("SELECT min(n), max(n), count(DISTINCT n) FROM {t}")).containsExactly("1|100|100");
    }
}
