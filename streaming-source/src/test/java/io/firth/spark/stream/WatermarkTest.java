package io.firth.spark.stream;

import static io.firth.spark.testing.TestTable.KEYED;
import static org.apache.spark.sql.functions.window;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.client.AppendWriter;
import io.firth.client.Connection;
import io.firth.spark.testing.Checkpoint;
import io.firth.spark.testing.TestSpark;
import io.firth.spark.testing.TestTable;
import io.firth.spark.testing.TestTable.Storage;
import io.firth.table.TablePath;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A rate limit never makes a watermark drop a row. The tables have a row for each hour, in the order of their commits. */
@Tag("slow")
class WatermarkTest {
    private static final String COLUMNS = "k BIGINT, at TIMESTAMP, p INT";

    private static void insert(TestTable t, int from, int to) {
        t.insert("SELECT id, timestamp_seconds(id * 3600), id % 2 FROM range(" + from + ", " + to + ", 1, 1)");
    }

    private static Dataset<Row> watermarked(Dataset<Row> stream) {
        return stream.withWatermark("at", "1 hour");
    }

    /** The sizes of the micro-batches, each of which must begin where the last ended. That takes no state, which is slow. */
    private static List<Integer> batchesInOrder(Dataset<Row> stream) {
        List<List<String>> batches =
                new Checkpoint().batches(watermarked(stream).select("k"));
        assertThat(batches.stream()
                        .flatMap(batch -> batch.stream().map(Long::valueOf).sorted()))
                .isSorted()
                .doesNotHaveDuplicates();
        return batches.stream().map(List::size).toList();
    }

    @Test
    void everyRowOfALakeIsCounted() {
        TestTable t = TestTable.create(Storage.PAIMON, COLUMNS, "bucket.key=k");
        insert(t, 0, 90);
        t.tier();
        Dataset<Row> counts = watermarked(t.stream("", "maxOffsetsPerTrigger=10"))
                .groupBy(window(functions.col("at"), "1 day"))
                .count();
        List<List<String>> batches = new CopyOnWriteArrayList<>();
        new Checkpoint().run(Checkpoint.collecting(counts, batches).outputMode("update"), null);
        Map<String, Integer> days = new HashMap<>();
        batches.stream()
                .flatMap(List::stream)
                .map(row -> row.split("\\|"))
                .forEach(row -> days.put(row[0], Integer.valueOf(row[1])));
        assertThat(days.values()).containsExactlyInAnyOrder(24, 24, 24, 18);
    }

    @ParameterizedTest
    @CsvSource({
        "NO_LAKE, false, '', full, maxOffsetsPerTrigger=65, 60 60",
        "NO_LAKE, false, '', earliest, maxBytesPerTrigger=1, 30 30 30 30",
        "PAIMON, false, '', full, maxOffsetsPerTrigger=5, 60 30 30",
        "PAIMON, true, '', full, maxBytesPerTrigger=1, 120",
        "NO_LAKE, true, $changelog, full, maxOffsetsPerTrigger=40, 120",
        "NO_LAKE, true, $changelog, earliest, maxOffsetsPerTrigger=5, 30 30 30 30"
    })
    void aSnapshotAndEachCommitStayWhole(
            Storage storage, boolean keyed, String feed, String mode, String limit, String sizes) {
        TestTable t = TestTable.create(storage, COLUMNS + " / p", "bucket.key=k", keyed ? KEYED + ",p" : "");
        insert(t, 0, 30);
        insert(t, 30, 60);
        t.tier();
        insert(t, 60, 90);
        insert(t, 90, 120);
        assertThat(batchesInOrder(t.stream(feed, "scan.startup.mode=" + mode, limit)))
                .map(String::valueOf)
                .containsExactly(sizes.split(" "));
    }

    @Test
    void theLogGoesOnInOrderAfterItsStartHasExpired() {
        TestTable t = TestTable.create(Storage.PAIMON, COLUMNS, "bucket.key=k", "table.log.ttl=1ms");
        insert(t, 0, 30);
        t.tier();
        t.expire();
        insert(t, 30, 31);
        insert(t, 31, 60);
        assertThat(batchesInOrder(t.stream("", "maxOffsetsPerTrigger=5"))).containsExactly(30, 1, 29);
    }

    @Test
    void aBucketThatNoCommitReachedDoesNotRunAheadWithItsDirectWrites() {
        TestTable t = TestTable.create(COLUMNS + " / p", "bucket.num=1");
        insert(t, 0, 1);
        Connection connection = new Connection(TestSpark.cluster("firth"));
        try (AppendWriter writer =
                connection.table(new TablePath("default", t.name())).newAppendWriter()) {
            for (long k = 1; k < 7; k++) {
                writer.append(io.firth.table.Row.of(k, Instant.ofEpochSecond(k * 3600), (int) k % 2));
                writer.flush();
            }
        }
        assertThat(batchesInOrder(t.stream("", "maxOffsetsPerTrigger=1")).stream()
                        .mapToInt(size -> size)
                        .sum())
                .isEqualTo(7);
    }

    @Test
    void oneTableDoesNotRunAheadOfAnotherUnderTheSameWatermark() {
        TestTable sparse = TestTable.create(COLUMNS);
        TestTable dense = TestTable.create(COLUMNS);
        insert(sparse, 20, 21);
        insert(dense, 0, 10);
        insert(dense, 10, 20);
        assertThat(batchesInOrder(
                        sparse.stream("", "maxOffsetsPerTrigger=5").union(dense.stream("", "maxOffsetsPerTrigger=5"))))
                .containsExactly(21);
    }
}
