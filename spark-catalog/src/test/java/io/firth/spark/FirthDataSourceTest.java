package io.firth.spark;

import static io.firth.spark.testing.TestSpark.FOLDER;
import static io.firth.spark.testing.TestSpark.SPARK;
import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestSpark.rows;
import static io.firth.spark.testing.TestSpark.withSettings;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.Checkpoint;
import io.firth.spark.testing.TestTable;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code format("firth")}. */
class FirthDataSourceTest {
    private static final String OVERWRITE_MODE = "spark.sql.sources.partitionOverwriteMode";

    private static Map<String, String> naming(TestTable t) {
        return Map.of("path", FOLDER.resolve("data").toString(), "table", t.name());
    }

    @Test
    void theFormatWorksWithoutACatalog() {
        TestTable t = TestTable.create("id BIGINT", "primary.key=id");
        Map<String, String> options = Map.of("path", FOLDER.resolve("data").toString(), "table", "default." + t.name());
        SPARK.range(3)
                .write()
                .format("firth")
                .options(options)
                .option("sink.distribution-mode", "bucket")
                .mode("append")
                .save();
        assertThat(rows(SPARK.read().format("firth").options(options).load())).containsExactly("0", "1", "2");
        assertThat(new Checkpoint()
                        .drain(SPARK.readStream()
                                .format("firth")
                                .options(options)
                                .load()))
                .containsExactly("0", "1", "2");
        assertFails(() -> SPARK.read().format("firth").option("table", "x").load(), "'path'", "'bootstrap.servers'");
    }

    @ParameterizedTest
    @CsvSource({"dynamic, , 1|a 9|b", "static, DYNAMIC, 1|a 9|b", "dynamic, static, 9|b"})
    void theOverwriteModeHoldsAsASettingAndAnOptionOutranksIt(String setting, String option, String left) {
        TestTable t = TestTable.create("k INT, p STRING / p", "bucket.num=1");
        t.insert("VALUES (1, 'a'), (2, 'b')");

        withSettings(
                Map.of(OVERWRITE_MODE, setting),
                () -> SPARK.sql("SELECT 9 AS k, 'b' AS p")
                        .write()
                        .mode("overwrite")
                        .format("firth")
                        .options(option == null ? Map.of() : Map.of("partitionOverwriteMode", option))
                        .option("table", t.name())
                        .save(FOLDER.resolve("data").toString()));

        assertThat(t.rows()).containsExactly(left.split(" "));
    }

    @Test
    void thatSettingDoesNotNarrowAStreamsCompleteOutput() {
        TestTable t = TestTable.create("p STRING");
        TestTable counts = TestTable.create("p STRING, count BIGINT / p");
        t.insert("VALUES ('b')");
        counts.insert("VALUES ('stale', 1)");

        withSettings(
                Map.of(OVERWRITE_MODE, "dynamic"),
                () -> new Checkpoint()
                        .run(
                                t.stream("")
                                        .groupBy("p")
                                        .count()
                                        .writeStream()
                                        .outputMode("complete")
                                        .format("firth")
                                        .options(naming(counts)),
                                null));

        assertThat(counts.rows()).containsExactly("b|1");
    }
}
