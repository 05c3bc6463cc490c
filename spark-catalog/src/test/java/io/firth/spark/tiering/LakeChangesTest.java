package io.firth.spark.tiering;

import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestSpark.sql;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.TestSpark;
import io.firth.spark.testing.TestTable;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("slow")
class LakeChangesTest {
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aTableGoesThroughEveryFormatWithAllOfItsRows(boolean keyed) {
        TestTable table = TestTable.create(
                TestTable.Storage.PAIMON,
                "k BIGINT, v STRUCT<at: TIMESTAMP_NTZ, n: TINYINT>",
                keyed ? new String[] {TestTable.KEYED} : new String[0]);
        int rows = 0;
        for (String format : List.of("delta", "iceberg", "paimon")) {
            table.insert("SELECT id, struct(TIMESTAMP_NTZ '2020-03-08 02:30:00', 1Y) FROM range(%d, %d)"
                    .formatted(rows, rows + 10));
            table.tier();
            rows += 10;
            table.sql("ALTER TABLE {t} SET TBLPROPERTIES ('table.datalake.format' = '" + format + "')");
            assertThat(sql("SELECT location FROM sys.tiering WHERE `table` = 'default." + table.name() + "'")
                            .get(0))
                    .satisfies(location -> assertThat(Path.of(
                                    location,
                                    Map.of("delta", "_delta_log", "iceberg", "metadata", "paimon", "snapshot")
                                            .get(format)))
                            .isDirectory());
            for (String name : List.of("{t}", "{t$lake}")) {
                assertThat(table.sql("SELECT count(*), sum(v.n), string(max(v.at)) FROM " + name))
                        .containsExactly(rows + "|" + rows + "|2020-03-08 02:30:00");
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"paimon", "iceberg", "delta"})
    void aLocationThatHoldsATableIsRefusedInEveryFormat(String format) {
        String location = "'table.datalake.location' = '" + TestSpark.scratch().resolve("taken-" + format) + "'";
        TestTable first = TestTable.unused();
        first.sql("CREATE TABLE {t} USING %s TBLPROPERTIES (%s) AS SELECT 1 AS k".formatted(format, location));
        sql("CALL sys.detach('default." + first.name() + "')");
        for (String other : List.of("paimon", "iceberg", "delta")) {
            assertFails(
                    () -> first.sql("CREATE TABLE {t} (k INT) USING %s TBLPROPERTIES (%s)".formatted(other, location)),
                    "sys.adopt");
        }
        first.sql("CREATE TABLE {t} (k INT)");
        assertFails(
                () -> first.sql(
                        "ALTER TABLE {t} SET TBLPROPERTIES ('table.datalake.format' = 'delta', " + location + ")"),
                "sys.adopt");
    }

    @Test
    void adoptingNeedsOnlyTheNameTheFormatAndTheLocation() {
        TestTable table = TestTable.unused();
        table.sql("CREATE TABLE {t} USING delta AS SELECT 1 AS k");
        String location =
                sql("CALL sys.detach('default." + table.name() + "')").get(0).split("\\|")[1];
        sql("CALL sys.adopt('default.%s', 'Delta', '%s')".formatted(table.name(), location));
        assertThat(table.sql("SELECT * FROM {t}")).containsExactly("1");
    }
}
