package io.firth.spark.write;

import static io.firth.spark.testing.TestSpark.SPARK;
import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestSpark.withSettings;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.PlainSession;
import io.firth.spark.testing.TestTable;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeoutException;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DistributionTest {
    private static final List<Long> ROWS_BY_TASK = new CopyOnWriteArrayList<>();
    private static final org.apache.spark.scheduler.SparkListener WRITERS =
            new org.apache.spark.scheduler.SparkListener() {
                @Override
                public void onTaskEnd(org.apache.spark.scheduler.SparkListenerTaskEnd task) {
                    if (task.taskMetrics().shuffleReadMetrics().recordsRead() > 0) {
                        ROWS_BY_TASK.add(task.taskMetrics().shuffleReadMetrics().recordsRead());
                    }
                }
            };
    /** Four rows in five are in partition 0, and the rest in eight others. */
    private static final String SKEWED =
            "SELECT id, if(id % 5 > 0, 0, 1 + id % 8), uuid() FROM range(0, 200000, 1, 16)";

    private static final String SORTED_AFTER_SHUFFLE =
            "(?s)Sort \\[_input_position.*Exchange.*monotonically_increasing_id";

    /** The rows that each writing task got. */
    private static List<Long> write(TestTable t, String mode) throws TimeoutException {
        SPARK.sparkContext().listenerBus().waitUntilEmpty();
        ROWS_BY_TASK.clear();
        SPARK.sparkContext().addSparkListener(WRITERS);
        withSettings(
                Map.of("spark.sql.adaptive.advisoryPartitionSizeInBytes", "1500kb"),
                () -> t.sql("INSERT INTO {t} WITH ('sink.distribution-mode' = '" + mode + "') " + SKEWED));
        SPARK.sparkContext().listenerBus().waitUntilEmpty();
        SPARK.sparkContext().removeSparkListener(WRITERS);
        assertThat(t.sql("SELECT count(DISTINCT k) FROM {t}")).containsExactly("200000");
        return List.copyOf(ROWS_BY_TASK);
    }

    @Test
    void aBusyPartitionGetsTasksInProportionToItsRows() throws TimeoutException {
        List<Long> byBucket = write(
                TestTable.create("k BIGINT, p INT, note STRING / p", "primary.key=k,p", "bucket.num=1"), "bucket");
        List<Long> dynamic = write(
                TestTable.create("k BIGINT, p INT, note STRING / p", "primary.key=k,p", "bucket.num=1"),
                "partition_dynamic");
        assertThat(Collections.max(byBucket)).isGreaterThanOrEqualTo(160_000);
        assertThat(Collections.max(dynamic)).isLessThan(50_000);
    }

    @Test
    void byBucketEachBucketIsWrittenByOneTask() {
        Map<String, Long> batches = new HashMap<>();
        for (String mode : List.of("none", "bucket")) {
            TestTable t = TestTable.create("a BIGINT, b STRING, v INT", "bucket.key=a,b", "bucket.num=5");
            t.sql("INSERT INTO {t} WITH ('sink.distribution-mode' = '" + mode
                    + "') SELECT id, string(id), 0 FROM range(0, 4000, 1, 4)");
            batches.put(mode, t.run("SELECT * FROM {t} WHERE v = 1").metric("batchesSkipped"));
        }
        assertThat(batches).containsOnly(Map.entry("none", 20L), Map.entry("bucket", 5L));
    }

    /** A local shuffle happens to keep the order, so the plan shows what a cluster relies on. */
    @ParameterizedTest
    @ValueSource(strings = {"bucket", "partition_dynamic"})
    void ofEqualKeysTheLastInInputOrderWinsAfterAShuffleToo(String mode) {
        TestTable t = TestTable.create("k BIGINT, v BIGINT, p INT / p", "primary.key=k,p");
        Dataset<Row> write = PlainSession.SPARK.sql("INSERT INTO " + t.name() + " WITH ('sink.distribution-mode' = '"
                + mode + "') SELECT id % 3, id, 0 FROM range(0, 3000, 1, 7)");
        assertThat(t.rows()).containsExactly("0|2997|0", "1|2998|0", "2|2999|0");
        assertThat(write.queryExecution().executedPlan().toString()).containsPattern(SORTED_AFTER_SHUFFLE);
    }

    @Test
    void aModeThatTheTableCannotUseIsRefused() {
        assertFails(
                () -> TestTable.create("k INT")
                        .sql("INSERT INTO {t} WITH ('sink.distribution-mode' = 'partition_dynamic') VALUES (1)"),
                "sink.distribution-mode",
                "partitions");
    }
}
