package io.firth.spark.stream;

import static io.firth.spark.testing.TestTable.KEYED;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.Checkpoint;
import io.firth.spark.testing.TestTable;
import io.firth.spark.testing.TestTable.Storage;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Queries, statements and streams of a table that is rescaled. */
@Tag("slow")
class RescaledTableTest {
    private final Checkpoint checkpoint = new Checkpoint();

    @ParameterizedTest
    @EnumSource
    void aStreamDrainsTheOldBucketsFirstAndSeesNoMovedKey(Storage storage) {
        TestTable t = TestTable.create(storage, "k INT, v INT", KEYED);
        t.insert("SELECT id, 0 FROM range(20)");
        t.tier();
        Dataset<Row> changes = t.stream("$changelog").select("k", "v", "_change_type");
        assertThat(checkpoint.drain(changes)).hasSize(20);
        t.insert("VALUES (1, 1)");
        t.call("rescale", "7");
        t.insert("VALUES (1, 2)");
        t.call("rescale", "2");
        t.sql("DELETE FROM {t} WHERE k = 1");
        assertThat(checkpoint.batches(changes).stream()
                        .filter(batch -> !batch.isEmpty())
                        .map(batch ->
                                batch.stream().map(row -> row.substring(0, 3)).toList()))
                .containsExactly(List.of("1|0", "1|1"), List.of("1|1", "1|2"), List.of("1|2"));
        assertThat(
                        t.sql(
                                "SELECT array_join(transform(array_sort(collect_list(struct(_log_offset, v))), x -> x.v), '') FROM {t$changelog} WHERE k = 1"))
                .containsExactly("001122");
        assertThat(new Checkpoint().drain(t.stream("", "maxOffsetsPerTrigger=5")))
                .hasSize(19);
        assertThat(t.sql("SELECT count(*), sum(v) FROM {t} VERSION AS OF 2")).containsExactly("20|1");
        assertThat(t.sql("SELECT count(*), max(_bucket) FROM {t}")).containsExactly("19|1");
    }

    @ParameterizedTest
    @CsvSource({"NO_LAKE,bucket.key=k", "PAIMON,bucket.key=k", "PAIMON,''"})
    void aLogTablesRowsAreCorrectedInEveryGeneration(Storage storage, String key) {
        TestTable t = TestTable.create(storage, "k INT, p INT / p", key);
        t.insert("SELECT id, id % 2 FROM range(10)");
        t.tier();
        t.insert("SELECT id, id % 2 FROM range(10, 20)");
        t.call("rescale", "5");
        t.insert("SELECT id, id % 2 FROM range(30)");
        t.sql("DELETE FROM {t} WHERE k % 10 = 3");
        t.sql("UPDATE {t} SET k = -k WHERE k % 10 = 4");

        for (int pass = 0; pass < 2; pass++) {
            assertThat(t.sql("SELECT count(*), count_if(k < 0), count_if(k % 10 = 3) FROM {t}"))
                    .containsExactly("45|5|0");
            assertThat(t.sql("SELECT k FROM {t} WHERE k IN (5, 15, 25)")).containsExactly("15", "15", "25", "5", "5");
            t.tier();
        }
        t.call("purge");
        assertThat(t.sql("SELECT count(*) FROM {t}")).containsExactly("45");
        t.sql("ALTER TABLE {t} DROP PARTITION (p = 0)");
        assertThat(t.sql("SELECT count(*), min(p) FROM {t}")).containsExactly("20|1");
    }

    @Test
    void aLookupJoinFindsTheGenerationOfItsVersion() {
        TestTable t = TestTable.create("k INT, v INT", KEYED);
        TestTable facts = TestTable.create("k INT");
        t.insert("SELECT id, 1 FROM range(100)");
        facts.insert("VALUES (1), (2), (500)");
        t.call("acquire_lease", t.name(), "1h");
        t.call("rescale", "8");
        t.insert("VALUES (1, 5)");
        String join = "SELECT sum(v) FROM " + facts.name() + " f JOIN %s d ON f.k = d.k";
        assertThat(t.sql(join.formatted("{t}"))).containsExactly("6");
        assertThat(t.sql(join.formatted("{t} VERSION AS OF '" + t.name() + "'")))
                .containsExactly("2");
        assertThat(t.sql("SELECT count(*) FROM {t$buckets}")).containsExactly("8");
    }

    @ParameterizedTest
    @EnumSource(names = {"NO_LAKE", "PAIMON"})
    void aLogTableIsRestoredAcrossARescale(Storage storage) {
        TestTable t = TestTable.create(storage, "k INT, v INT", "bucket.key=k");
        t.insert("SELECT id, 0 FROM range(4)");
        t.call("rescale", "3");
        t.insert("VALUES (9, 9)");
        t.sql("UPDATE {t} SET v = 1");
        assertThat(t.sql("SELECT DISTINCT max_by(_change_type, _log_offset) FROM {t$changelog} GROUP BY k"))
                .containsExactly("insert");
        t.sql("RESTORE TABLE {t} TO VERSION AS OF 1");
        assertThat(t.sql("SELECT * FROM {t}")).containsExactly("0|0", "1|0", "2|0", "3|0");
    }
}
