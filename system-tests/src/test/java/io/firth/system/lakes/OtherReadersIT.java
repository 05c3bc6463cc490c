package io.firth.system.lakes;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.system.rig.SparkProcess;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Readers that share no code with Firth, which {@code .ci/full} installs, must see the rows that Spark sees through
 * Firth.
 */
@Tag("integration")
class OtherReadersIT {

    private static final Path PROGRAM = Checkout.HOME.resolve("system-tests/src/test/python/read_lake.py");
    private static final String COLUMNS = """
     id, concat('p /', id % 2) AS part, nullif(int(id) % 7, 0) AS n, concat('é😀', id) AS `a b,c`, cast(id / 100 AS DECIMAL(20, 2)) AS price,
     cast(timestamp_seconds(id * 1000) AS TIMESTAMP_NTZ) AS wall, named_struct('a', id, 'b', array(id, 1)) AS nested""";

    @TempDir
    static Path folder;

    private static SparkProcess spark;
    private static int tables;

    @BeforeAll
    static void start() throws IOException {
        spark = new SparkProcess(
                folder,
                List.of(Checkout.RUNTIME_JAR),
                Map.of(
                        "spark.sql.extensions",
                        "io.firth.spark.FirthExtensions",
                        "spark.sql.defaultCatalog",
                        "firth",
                        "spark.sql.catalog.firth",
                        "io.firth.spark.FirthCatalog",
                        "spark.sql.catalog.firth.path",
                        folder.resolve("data").toString()),
                List.of());
    }

    @AfterAll
    static void stop() {
        if (spark != null) {
            spark.close();
        }
    }

    @ParameterizedTest
    @CsvSource({
        "delta,false,,delta-rs duckdb",
        "delta,true,,delta-rs duckdb",
        "iceberg,false,,pyiceberg duckdb",
        "iceberg,true,,pyiceberg duckdb",
        "iceberg,true,3,pyiceberg duckdb",
        "paimon,false,,pypaimon",
        "paimon,true,,pypaimon"
    })
    void theySeeTheRowsWithAndWithoutAFilter(String format, boolean keyed, String version, String readers)
            throws Exception {
        String table = "t" + ++tables;
        spark.sql(
                "CREATE TABLE %s USING %s PARTITIONED BY (part) TBLPROPERTIES ('table.datalake.freshness' = '1d', 'bucket.num' = '2'%s%s) AS SELECT %s FROM range(3000)"
                        .formatted(
                                table,
                                format,
                                keyed ? ", 'primary.key' = 'id,part'" : "",
                                version == null ? "" : ", 'table.datalake.iceberg.format-version' = '" + version + "'",
                                COLUMNS));
        String tier = "CALL firth.sys.tier('default." + table + "')";
        String location = spark.sql(tier).get(0).split("\\|")[2];
        spark.sql("ALTER TABLE " + table + " ADD COLUMNS (added STRING)");
        // Enough rounds for a checkpoint and a compaction.
        for (int round = 0; round < 11; round++) {
            spark.sql("INSERT INTO %s SELECT %s, 'new' FROM range(%d, %d)"
                    .formatted(table, COLUMNS, 2995 + 5 * round, 3005 + 5 * round));
            if (keyed && round % 5 == 0) {
                spark.sql("DELETE FROM " + table + " WHERE id % 500 = " + round);
            }
            spark.sql(tier);
        }

        String text =
                "SELECT id, part, coalesce(n, -1), `a b,c`, price, string(wall), nested.b[0], coalesce(added, '-') FROM "
                        + table;
        for (String reader : readers.split(" ")) {
            for (int from : List.of(0, 3010)) {
                assertThat(new Child(
                                        folder,
                                        Map.of("PYTHONUTF8", "1"),
                                        List.of(Checkout.PYTHON, PROGRAM, reader, format, location, from))
                                .finish()
                                .success()
                                .lines()
                                .sorted()
                                .toList())
                        .as("%s from %d", reader, from)
                        .isNotEmpty()
                        .isEqualTo(spark.sql(text + " WHERE id >= " + from));
            }
        }
    }
}
