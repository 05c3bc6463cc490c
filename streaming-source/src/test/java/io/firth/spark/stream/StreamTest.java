package io.firth.spark.stream;

import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestSpark.restartNode;
import static io.firth.spark.testing.TestSpark.sql;
import static io.firth.spark.testing.TestTable.KEYED;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.Checkpoint;
import io.firth.spark.testing.TestSpark;
import io.firth.spark.testing.TestTable;
import io.firth.spark.testing.TestTable.Storage;
import io.firth.table.TablePath;
import io.firth.testing.TestCluster;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.streaming.Trigger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("slow")
class StreamTest {
    private static final String EARLIEST = "scan.startup.mode=earliest";

    private final Checkpoint checkpoint = new Checkpoint();

    private static List<String> ids(int from, int to) {
        return IntStream.range(from, to).mapToObj(Integer::toString).sorted().toList();
    }

    @Test
    void aFullStreamCrossesTheSeamAndHoldsItsLog() {
        TestTable t = TestTable.create(Storage.PAIMON, "k BIGINT", "table.log.ttl=1ms");
        t.insert("SELECT * FROM range(300)");
        t.tier();
        t.insert("SELECT * FROM range(300, 400)");
        t.expire();
        assertThat(checkpoint.drain(t.stream("", "maxOffsetsPerTrigger=160"))).isEqualTo(ids(0, 400));
        t.insert("SELECT * FROM range(400, 450)");
        t.tier();
        t.expire();
        restartNode();
        assertThat(checkpoint.drain(t.stream("", "scan.startup.mode=latest"))).isEqualTo(ids(400, 450));
    }

    @Test
    void aStreamGoesPastAForgottenPartitionOnlyIfItHadReadIt() throws IOException {
        try (TestCluster cluster = new TestCluster()) {
            cluster.start();
            TablePath path = cluster.create(TestTables.with(
                    TestTables.KEYED.withPrimaryKey("id", "v").partitionedBy("v"), "bucket.num=1", "table.log.ttl=1d"));
            SparkSession session = TestSpark.SPARK.newSession();
            session.conf().set("spark.sql.catalog.clocked", TestSpark.CATALOG_CLASS);
            session.conf().set("spark.sql.catalog.clocked.path", cluster.data().toString());
            Dataset<Row> stream = session.readStream()
                    .option("scan.stream.lease.duration", "1h")
                    .table("clocked.default.`" + path.name() + "$changelog`")
                    .select("id");
            Checkpoint behind = new Checkpoint();
            cluster.write(path, TestTables.rows(0, 1, "a"));
            assertThat(behind.drain(stream)).hasSize(1);
            cluster.admin().dropPartition(path, io.firth.table.Row.of("a"));
            assertThat(checkpoint.drain(stream)).hasSize(2);

            for (int step = 0; step < 4; step++) {
                cluster.clock().advance(Duration.ofDays(2));
                cluster.admin().expire(path);
            }
            assertThat(cluster.admin().listBuckets(path)).isEmpty();
            TestSpark.assertFails(
                    () -> session.sql("SELECT * FROM clocked.default.`%s$changelog` WHERE v = 'a' AND _log_offset >= 1"
                                    .formatted(path.name()))
                            .collectAsList(),
                    "offset 1 has expired");
            cluster.write(path, TestTables.rows(7, 8, "a"));

            assertThat(checkpoint.drain(stream)).containsExactly("7");
            checkpoint.forgetLastBatch();
            assertThat(checkpoint.drain(stream)).containsExactly("7");
            TestSpark.assertFails(() -> behind.drain(stream), "expired with their partition");
        }
    }

    @ParameterizedTest
    @EnumSource(Storage.class)
    void aKeyedSnapshotIsSpreadOverBatchesThatReplayTheSame(Storage storage) throws IOException {
        TestTable t = TestTable.create(storage, "k BIGINT, v INT", KEYED);
        t.insert("SELECT id, 0 FROM range(120)");
        t.tier();
        t.sql("DELETE FROM {t} WHERE k < 20");
        List<List<String>> first = checkpoint.batches(t.stream("", "maxOffsetsPerTrigger=30"));
        assertThat(first).hasSizeGreaterThanOrEqualTo(3);
        assertThat(first.stream().flatMap(List::stream)).containsExactlyInAnyOrderElementsOf(t.rows());
        checkpoint.forgetLastBatch();
        t.insert("SELECT id, 1 FROM range(200)");
        t.tier();
        List<List<String>> second = checkpoint.batches(t.stream(""));
        assertThat(second).containsExactly(first.get(first.size() - 1), t.rows());
    }

    @Test
    @SuppressWarnings("deprecation") // Jobs still use it.
    void aSingleBatchHasTheLakeAndTheLog() throws Exception {
        TestTable t = TestTable.create(Storage.PAIMON, "k BIGINT", "bucket.num=1");
        t.insert("VALUES (1)");
        t.tier();
        t.insert("VALUES (2)");
        List<List<String>> batches = new CopyOnWriteArrayList<>();
        Checkpoint.collecting(t.stream("").select("k", "_bucket"), batches)
                .trigger(Trigger.Once())
                .start()
                .awaitTermination();
        assertThat(batches).containsExactly(List.of("1|0", "2|0"));
        assertThat(checkpoint.drain(t.stream("$changelog").select("_bucket", "_log_offset")))
                .containsExactly("0|0", "0|1");
    }

    @Test
    void eachStartModeStartsWhereItSays() {
        TestTable t = TestTable.create("k BIGINT");
        t.insert("SELECT * FROM range(10)");
        assertThat(checkpoint.drain(t.stream("", "scan.startup.mode=latest"))).isEmpty();
        t.insert("SELECT * FROM range(10, 15)");
        String time = t.sql("SELECT date_format(max(_commit_timestamp), 'yyyy-MM-dd HH:mm:ss.SSS') FROM {t$changelog}")
                .get(0);
        assertThat(checkpoint.drain(t.stream("", "scan.startup.mode=latest"))).isEqualTo(ids(10, 15));
        assertThat(new Checkpoint()
                        .drain(t.stream("", "scan.startup.mode= Timestamp", "scan.startup.timestamp=" + time)))
                .isEqualTo(ids(10, 15));
        assertThat(new Checkpoint().drain(t.stream("", EARLIEST))).isEqualTo(ids(0, 15));
        assertFails(
                () -> new Checkpoint()
                        .drain(t.stream("", "scan.startup.mode=timestamp", "scan.startup.timestamp=soon")),
                "scan.startup.timestamp",
                "soon");
        assertFails(
                () -> new Checkpoint()
                        .drain(t.stream("", "scan.startup.mode=timestamp", "scan.startup.timestamp=2999-01-01")),
                "future");
    }

    @Test
    void rateLimitsKeepCommitsWholeWhenTheyFitAndReportTheLag() {
        TestTable t = TestTable.create("k BIGINT", "bucket.key=k");
        for (int start = 0; start < 90; start += 30) {
            t.insert("SELECT * FROM range(" + start + ", " + (start + 30) + ", 1, 1)");
        }
        List<List<String>> batches = new CopyOnWriteArrayList<>();
        StreamingQuery query =
                checkpoint.run(Checkpoint.collecting(t.stream("", EARLIEST, "maxOffsetsPerTrigger=70"), batches), null);
        assertThat(batches).containsExactly(ids(0, 60), ids(60, 90));
        assertThat(query.recentProgress())
                .extracting(progress -> progress.sources()[0].metrics().get("offsetsBehindLatest"))
                .startsWith("30", "0");
        assertThat(new Checkpoint().batches(t.stream("", EARLIEST, "maxBytesPerTrigger=1")))
                .hasSize(9)
                .flatMap(batch -> batch)
                .containsExactlyInAnyOrderElementsOf(ids(0, 90));
    }

    @Test
    void aRunningStreamFindsNewPartitionsAndOutlivesAnAddedColumn() throws TimeoutException {
        TestTable source = TestTable.create("k INT, p STRING / p");
        TestTable sink = TestTable.create(Storage.PAIMON, "k INT, p STRING", KEYED);
        StreamingQuery query = source.stream("")
                .writeStream()
                .option("checkpointLocation", checkpoint.folder().toString())
                .toTable(sink.name());
        try {
            source.insert("VALUES (1, 'a')");
            query.processAllAvailable();
            sink.tier();
            source.sql("ALTER TABLE {t} ADD COLUMNS (extra INT)");
            sink.sql("ALTER TABLE {t} ADD COLUMNS (note STRUCT<text: STRING>)");
            assertThat(sink.rows()).containsExactly("1|a|null");
            sink.sql("UPDATE {t} SET note = named_struct('text', 'kept')");
            source.insert("VALUES (1, 'b', 0), (2, 'c', 0)");
            query.processAllAvailable();
        } finally {
            query.stop();
        }
        sink.tier();
        assertThat(sink.sql("SELECT * FROM {t$lake}")).containsExactly("1|b|[kept]", "2|c|null");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", KEYED})
    void lostRowsFailAStreamUnlessItIgnoresThem(String key) {
        TestTable t = TestTable.create("k INT", key);
        t.insert("VALUES (1), (2)");
        checkpoint.drain(t.stream(""));
        t.sql("INSERT OVERWRITE {t} VALUES (3)");
        assertFails(() -> checkpoint.drain(t.stream("")), "$changelog", "scan.ignore-deletes");
        assertThat(checkpoint.drain(t.stream("", "scan.ignore-deletes=true"))).containsExactly("3");
    }

    @Test
    void anExpiredOffsetOrAnotherTableIsAnError() {
        TestTable t = TestTable.create("k INT", "table.log.ttl=1ms");
        t.insert("VALUES (1)");
        checkpoint.drain(t.stream(""));
        t.insert("VALUES (2)");
        sql("CALL sys.release_lease('"
                + t.sql("SELECT name FROM sys.leases WHERE kind = 'stream' AND `table` = 'default." + t.name() + "'")
                        .get(0)
                + "')");
        t.expire();
        assertFails(() -> checkpoint.drain(t.stream("")), "expired");
        assertFails(
                () -> new Checkpoint().drain(t.stream("", "scan.startup.mode=timestamp", "scan.startup.timestamp=0")),
                "expired");
        t.sql("REPLACE TABLE {t} (k INT)");
        assertFails(() -> checkpoint.drain(t.stream("")), "another table");
    }

    @Test
    void aRenamedTableKeepsItsLakeAndItsStreams() {
        TestTable t = TestTable.create(TestTable.Storage.PAIMON, "k INT", "table.log.ttl=1ms");
        TestTable renamed = new TestTable(TestTable.unused().name(), true);
        Checkpoint checkpoint = new Checkpoint();
        t.insert("VALUES (1)");
        t.tier();
        checkpoint.drain(t.stream(""));
        t.sql("ALTER TABLE {t} RENAME TO " + renamed.name());
        renamed.insert("VALUES (2)");
        renamed.tier();
        renamed.expire();
        assertThat(renamed.rows()).containsExactly("1", "2");
        assertThat(checkpoint.drain(renamed.stream(""))).containsExactly("2");
        assertFails(t::rows, "TABLE_OR_VIEW_NOT_FOUND");
    }
}
