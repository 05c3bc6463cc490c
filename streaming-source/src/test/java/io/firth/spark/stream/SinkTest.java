package io.firth.spark.stream;

import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestSpark.restartNode;
import static io.firth.spark.testing.TestSpark.withSettings;
import static io.firth.spark.testing.TestTable.KEYED;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.Checkpoint;
import io.firth.spark.testing.TestTable;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A table as the sink of a stream. */
@Tag("slow")
class SinkTest {
    @Test
    void aReplayedEpochIsSummedOnceEvenAfterARestart() throws IOException {
        TestTable source = TestTable.create("k BIGINT, n BIGINT");
        TestTable sums =
                TestTable.create("k BIGINT, n BIGINT", KEYED, "table.merge-engine=aggregation", "fields.n.agg=sum");
        Checkpoint checkpoint = new Checkpoint();
        source.insert("SELECT id % 2, 1 FROM range(100)");
        checkpoint.run(source.stream("").writeStream(), sums);
        checkpoint.forgetLastBatch();
        restartNode();
        source.insert("VALUES (0, 7)");
        checkpoint.run(source.stream("").writeStream(), sums);
        assertThat(sums.rows()).containsExactly("0|57", "1|50");
    }

    @Test
    void aStreamPadsAndChecksStringsAsABatchDoes() {
        TestTable t = TestTable.create("k CHAR(3), v VARCHAR(3)", KEYED);
        TestTable source = TestTable.create("k STRING, v STRING");
        Checkpoint checkpoint = new Checkpoint();
        t.insert("VALUES ('a', 'old'), ('b', 'old')");
        source.insert("VALUES ('a', 'new')");
        checkpoint.run(source.stream("").writeStream(), t);
        t.sql("DELETE FROM {t} WHERE k = 'b'");
        source.insert("VALUES ('c', 'long')");
        assertFails(() -> checkpoint.run(source.stream("").writeStream(), t), "EXCEED_LIMIT_LENGTH");
        assertThat(t.rows()).containsExactly("a  |new");
    }

    @ParameterizedTest
    @CsvSource({"update, primary.key=k", "complete, primary.key=k", "complete, ''"})
    void aStreamKeepsAnAggregateCurrent(String mode, String key) {
        TestTable source = TestTable.create("k INT");
        TestTable counts = TestTable.create("count BIGINT, k BIGINT", key);
        Checkpoint checkpoint = new Checkpoint();
        for (String values : List.of("(1), (2)", "(2), (3)")) {
            source.insert("VALUES " + values);
            checkpoint.run(source.stream("").groupBy("k").count().writeStream().outputMode(mode), counts);
        }
        assertThat(counts.sql("SELECT k, count FROM {t}")).containsExactly("1|1", "2|2", "3|1");
    }

    @Test
    void aBadRowFailsTheWholeEpochByName() {
        TestTable t = TestTable.create("k INT, text STRING", KEYED);
        TestTable source = TestTable.create("k STRING, text STRING");
        source.insert("VALUES ('1', 'a')");
        assertFails(() -> new Checkpoint().run(source.stream("").writeStream(), t), "Column 'k'", "STRING");
        assertFails(
                () -> new Checkpoint()
                        .run(
                                source.stream("")
                                        .selectExpr("1 AS k", "text AS txet")
                                        .writeStream(),
                                t),
                "'txet'",
                "'text'");
        assertFails(
                () -> new Checkpoint()
                        .run(source.stream("").selectExpr("int(null) AS k").writeStream(), t),
                "Column 'k'",
                "null");
        assertThat(t.rows()).isEmpty();
    }

    @Test
    void aRepeatedMapKeyIsTreatedAsTheDedupPolicySays() {
        String type = "m MAP<STRING, INT>, deep ARRAY<STRUCT<m: MAP<STRING, MAP<STRING, INT>>>>";
        TestTable t = TestTable.create(type);
        TestTable texts = TestTable.create("text STRING");
        texts.insert("""
                VALUES ('{"m": {"a": 1, "b": 2, "a": 3}, "deep": [null, {"m": {"x": {"a": 4, "a": 5}}}]}')""");

        withSettings(
                Map.of("spark.sql.mapKeyDedupPolicy", "LAST_WIN"),
                () -> new Checkpoint()
                        .run(
                                texts.stream("")
                                        .selectExpr("inline(array(from_json(text, '" + type + "')))")
                                        .writeStream(),
                                t));

        assertThat(t.sql("SELECT string(m), string(deep) FROM {t}"))
                .containsExactly("{a -> 3, b -> 2}|[null, {{x -> {a -> 5}}}]");
    }

    @Test
    void aMissingTableIsMadeWhateverSparksDefaultFormat() {
        TestTable source = TestTable.create("k INT");
        TestTable streamed = TestTable.unused();
        source.insert("VALUES (0)");

        new Checkpoint().run(source.stream("").writeStream(), streamed);

        assertThat(streamed.rows()).containsExactly("0");
    }

    /** A local shuffle happens to keep the order, so the plan shows what a cluster relies on. */
    @ParameterizedTest
    @ValueSource(strings = {"bucket", "partition_dynamic"})
    void rowsAreSortedByTheirInputOrderAfterAShuffle(String mode) throws ReflectiveOperationException {
        TestTable t = TestTable.create("k BIGINT, v BIGINT, p INT / p", "primary.key=k,p");
        t.insert("SELECT id, id, 0 FROM range(3)");
        TestTable copy = TestTable.create("k BIGINT, v BIGINT, p INT / p", "primary.key=k,p");
        StreamingQuery stream =
                new Checkpoint().run(t.stream("").writeStream().option("sink.distribution-mode", mode), copy);
        assertThat(copy.rows()).isEqualTo(t.rows());
        assertThat(planOf(stream))
                .containsPattern("(?s)Sort \\[_input_position.*Exchange.*monotonically_increasing_id");
    }

    /** By name, since the class moves between Spark's releases. */
    private static String planOf(StreamingQuery stream) throws ReflectiveOperationException {
        return (String)
                stream.getClass().getMethod("explainInternal", boolean.class).invoke(stream, false);
    }
}
