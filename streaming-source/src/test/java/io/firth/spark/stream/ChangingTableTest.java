package io.firth.spark.stream;

import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestTable.KEYED;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.Checkpoint;
import io.firth.spark.testing.TestTable;
import io.firth.spark.testing.TestTable.Storage;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Streams of and into a table whose rows are corrected, and whose columns change. */
@Tag("slow")
class ChangingTableTest {
    private final Checkpoint checkpoint = new Checkpoint();

    @ParameterizedTest
    @EnumSource
    void aDeleteReplaysNoOtherRow(Storage storage) {
        TestTable t = TestTable.create(storage, "k INT");
        t.insert("VALUES (1), (2), (3)");
        t.tier();
        t.sql("DELETE FROM {t} WHERE k = 3");
        Checkpoint strict = new Checkpoint();
        Checkpoint skipping = new Checkpoint();
        assertThat(checkpoint.drain(t.stream("", "scan.ignore-deletes=true"))).containsExactly("1", "2");
        strict.drain(t.stream(""));
        skipping.drain(t.stream("", "skipChangeCommits=true"));
        t.sql("UPDATE {t} SET k = 20 WHERE k = 2");
        t.insert("VALUES (4)");
        t.tier();
        assertThat(checkpoint.drain(t.stream("", "scan.ignore-deletes=true"))).containsExactly("20", "4");
        assertThat(skipping.drain(t.stream("", "skipChangeCommits=true"))).containsExactly("4");
        assertFails(() -> strict.drain(t.stream("")), "skipChangeCommits");
    }

    @Test
    void aStreamStartsAtAVersion() {
        TestTable t = TestTable.create("k INT", KEYED);
        t.insert("VALUES (1)");
        t.insert("VALUES (2)");
        t.sql("DELETE FROM {t} WHERE k = 1");
        assertThat(checkpoint.drain(t.stream("", "readChangeFeed=true", "startingVersion=2")
                        .select("k", "_change_type", "_commit_version")))
                .containsExactly("1|delete|3", "2|insert|2");
        assertThat(new Checkpoint().drain(t.stream("", "startingVersion=2", "skipChangeCommits=true")))
                .containsExactly("2");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", KEYED})
    void aReaderGoesOnUntilItLosesAColumnAndThenResumes(String key) {
        TestTable t = TestTable.create(Storage.PAIMON, "k INT, v INT", key);
        t.insert("VALUES (1, 1)");
        Dataset<Row> planned = t.stream("");
        checkpoint.drain(planned);
        t.sql("ALTER TABLE {t} RENAME COLUMN v TO w");
        t.sql("ALTER TABLE {t} ADD COLUMN v STRING FIRST");
        t.insert("VALUES ('x', 2, 2)");
        assertThat(checkpoint.drain(planned)).containsExactly("2|2");
        t.sql("ALTER TABLE {t} ALTER COLUMN w TYPE BIGINT");
        t.insert("VALUES ('y', 3, 5000000000)");
        assertFails(() -> checkpoint.drain(planned), "'v'", "is now BIGINT", "checkpoint");
        assertThat(checkpoint.drain(t.stream(""))).containsExactly("y|3|5000000000");
    }

    @Test
    void aRunningWriterGoesOnUntilItsColumnIsDropped() throws Exception {
        TestTable source = TestTable.create("k INT, v INT");
        TestTable sink = TestTable.create("k INT, v INT");
        StreamingQuery query = source.stream("")
                .writeStream()
                .option("checkpointLocation", checkpoint.folder().toString())
                .toTable(sink.name());
        try {
            source.insert("VALUES (1, 1)");
            query.processAllAvailable();
            sink.sql("ALTER TABLE {t} RENAME COLUMN v TO w");
            sink.sql("ALTER TABLE {t} ADD COLUMN v INT FIRST");
            source.insert("VALUES (2, 2)");
            query.processAllAvailable();
            assertThat(sink.rows()).containsExactly("null|1|1", "null|2|2");
            sink.sql("ALTER TABLE {t} DROP COLUMN w");
            source.insert("VALUES (3, 3)");
            assertFails(query::processAllAvailable, "was dropped", "checkpoint");
        } finally {
            query.stop();
        }
        checkpoint.run(source.stream("").writeStream(), sink);
        assertThat(sink.rows()).containsExactly("3|3", "null|1", "null|2");
    }

    @Test
    void aSinkKeepsToTheRulesAndCanBringColumns() {
        TestTable source = TestTable.create("k INT, more INT");
        TestTable sink = TestTable.create(
                "k INT, state STRING DEFAULT 'new', twice INT GENERATED ALWAYS AS (2 * k)",
                "delta.constraints.positive=k > 0");
        source.insert("VALUES (1, 7)");
        checkpoint.run(source.stream("").writeStream().option("mergeSchema", true), sink);
        source.insert("VALUES (-1, 7)");
        assertFails(() -> checkpoint.run(source.stream("").writeStream(), sink), "positive");
        assertThat(sink.rows()).containsExactly("1|new|2|7");
    }

    @Test
    void skippingChangesKeepsTheRowsThatTheStreamStartsWith() {
        TestTable t = TestTable.create("k INT");
        t.insert("VALUES (1)");
        t.sql("INSERT OVERWRITE {t} VALUES (2), (3)");
        assertThat(checkpoint.drain(t.stream("", "skipChangeCommits=true"))).containsExactly("2", "3");
    }

    @Test
    void deltasFeedStopsAtAnOverwriteWhoseDeletesItLacks() {
        TestTable t = TestTable.create("k INT");
        t.insert("VALUES (1)");
        checkpoint.drain(t.stream("", "readChangeFeed=true").select("k"));
        t.sql("INSERT OVERWRITE {t} VALUES (2)");
        assertFails(
                () -> checkpoint.drain(t.stream("", "readChangeFeed=true").select("k")),
                "overwritten",
                "scan.ignore-deletes");
        assertThat(checkpoint.drain(t.stream("", "readChangeFeed=true", "scan.ignore-deletes=true")
                        .select("k")))
                .containsExactly("2");
    }
}
