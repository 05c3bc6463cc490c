package io.firth.system.lakes;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.system.rig.Checkout;
import io.firth.system.rig.SparkProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Tables that each format's own connector made are adopted, changed through Firth, and given back. A twin says which rows are right. */
@Tag("integration")
class AdoptionIT {
    private static final String ROWS = """
     SELECT id, nullif(concat('p /', id % 3), 'p /2') AS part, int(id % 7) AS n, CASE id % 4 WHEN 0 THEN -0.0D WHEN 1 THEN double('NaN') ELSE id END AS d,
     cast(id / 100 AS DECIMAL(20, 2)) AS price, timestamp_seconds(id * 500 - 100000) AS at, date_add(DATE '2020-01-01', int(id % 2)) AS day,
     named_struct('a', id, 'b', array('x')) AS nested FROM range""";
    private static final String MERGE_ON_READ = "'write.delete.mode' = 'merge-on-read'";

    /** {@code history} is what the connector does after it has written and deleted rows. */
    private record Shape(String name, String clauses, String key, boolean staysInPlace, String... history) {}

    @TempDir
    Path folder;

    private LakeConnector connector;
    private SparkProcess spark;

    @AfterEach
    void stop() {
        if (spark != null) {
            spark.close();
        }
    }

    private static List<Shape> shapes(LakeConnector connector) {
        return switch (connector) {
            case DELTA ->
                List.of(
                        new Shape("plain", "PARTITIONED BY (part)", "", true),
                        new Shape(
                                "vectors",
                                "PARTITIONED BY (day) TBLPROPERTIES ('delta.enableDeletionVectors' = 'true', 'delta.checkpointInterval' = '2')",
                                "id,day",
                                true),
                        new Shape(
                                "mapped",
                                "TBLPROPERTIES ('delta.columnMapping.mode' = 'name')",
                                "id",
                                true,
                                "ALTER TABLE $t RENAME COLUMN price TO cost",
                                "ALTER TABLE $t DROP COLUMN n",
                                "ALTER TABLE $t ADD COLUMN n INT"),
                        new Shape(
                                "tracked",
                                "TBLPROPERTIES ('delta.enableRowTracking' = 'true', 'delta.checkpointPolicy' = 'v2', 'delta.checkpointInterval' = '2')",
                                "id",
                                true));
            case ICEBERG ->
                List.of(
                        new Shape("first", "PARTITIONED BY (part) TBLPROPERTIES ('format-version' = '1')", "", true),
                        new Shape(
                                "positions",
                                "PARTITIONED BY (day) TBLPROPERTIES (" + MERGE_ON_READ + ")",
                                "id,day",
                                true,
                                "ALTER TABLE $t RENAME COLUMN price TO cost",
                                "ALTER TABLE $t DROP COLUMN n",
                                "ALTER TABLE $t ADD COLUMN n INT"),
                        new Shape(
                                "hidden",
                                "PARTITIONED BY (days(at), bucket(2, id)) TBLPROPERTIES ('format-version' = '3', "
                                        + MERGE_ON_READ + ")",
                                "id",
                                true,
                                "ALTER TABLE $t ALTER COLUMN n TYPE BIGINT"));
            case PAIMON ->
                List.of(
                        new Shape(
                                "appended",
                                "PARTITIONED BY (part)",
                                "",
                                true,
                                "ALTER TABLE $t RENAME COLUMN price TO cost"),
                        new Shape("vectors", "TBLPROPERTIES ('deletion-vectors.enabled' = 'true')", "id", true),
                        new Shape("fixed", "TBLPROPERTIES ('primary-key' = 'id', 'bucket' = '2')", "id", false),
                        new Shape("dynamic", "TBLPROPERTIES ('primary-key' = 'id')", "id", false));
        };
    }

    @ParameterizedTest
    @EnumSource
    void aTableComesInChangesAndGoesBack(LakeConnector of) throws IOException {
        connector = of;
        start();
        SoftAssertions.assertSoftly(softly -> shapes(of)
                .forEach(shape -> softly.assertThatCode(() -> check(shape))
                        .as(shape.name())
                        .doesNotThrowAnyException()));
        checkALakeOfAnotherCluster();
        assertThat(spark.log()).doesNotContain("without its lake");
    }

    private void start() throws IOException {
        List<Path> jars = new ArrayList<>(List.of(Checkout.RUNTIME_JAR));
        jars.addAll(connector.jars());
        Map<String, String> settings = new HashMap<>(connector.settings(warehouse()));
        settings.put("spark.sql.extensions", "io.firth.spark.FirthExtensions," + connector.extension);
        settings.put("spark.sql.catalog.firth", "io.firth.spark.FirthCatalog");
        settings.put("spark.sql.catalog.firth.path", folder.resolve("data").toString());
        settings.put("spark.log.level", "WARN");
        settings.put("spark.sql.catalog.other", "io.firth.spark.FirthCatalog");
        settings.put("spark.sql.catalog.other.path", folder.resolve("other").toString());
        spark = new SparkProcess(folder, jars, settings, List.of());
        if (connector != LakeConnector.DELTA) {
            spark.sql("CREATE DATABASE own.db");
        }
    }

    private Path warehouse() {
        return folder.resolve("warehouse");
    }

    private void check(Shape shape) throws IOException {
        String theirs = connector.name(warehouse(), shape.name());
        String ours = "firth.default." + shape.name();
        String twin = ours + "_twin";
        Path location = connector.location(warehouse(), shape.name());
        spark.sql(
                "CREATE TABLE %s USING %s %s AS %s(600)".formatted(theirs, connector.format(), shape.clauses(), ROWS));
        spark.sql("INSERT INTO %s %s(600, 700)".formatted(theirs, ROWS));
        spark.sql("DELETE FROM " + theirs + " WHERE id % 50 = 3");
        for (String statement : shape.history()) {
            spark.sql(statement.replace("$t", theirs));
        }
        // Delta 4.0 cannot plan a scan with deletion vectors inside a write to another catalog.
        spark.sql("CACHE TABLE copied AS SELECT * FROM " + theirs);
        spark.sql("CREATE TABLE %s TBLPROPERTIES ('bucket.num' = '1'%s) AS SELECT * FROM copied"
                .formatted(twin, shape.key().isEmpty() ? "" : ", 'primary.key' = 'id'"));
        spark.sql("DROP VIEW copied");

        List<Path> before = parquetFiles(location);
        String adopt = "CALL firth.sys.adopt('default.%s', '%s', '%s', '%s', buckets => "
                .formatted(shape.name(), connector.format(), location, shape.key());
        assertThat(spark.failure(adopt + "0)")).contains(shape.name().equals("fixed") ? "has 2 buckets" : "bucket.num");
        spark.sql(adopt + "2)");
        assertThat(spark.sql("SHOW TBLPROPERTIES " + ours)).contains("bucket.num|2");
        assertThat(rows(ours)).hasSize(686).isEqualTo(rows(twin));
        if (shape.staysInPlace()) {
            assertThat(parquetFiles(location)).containsExactlyInAnyOrderElementsOf(before);
        }

        for (int round = 0; round < 2; round++) {
            for (String table : List.of(ours, twin)) {
                spark.sql("INSERT INTO %s SELECT id + %d AS id, * EXCEPT (id) FROM %s WHERE id < 30"
                        .formatted(table, 1000 * (round + 1), twin));
                if (!shape.key().isEmpty()) {
                    spark.sql("UPDATE %s SET n = -1 WHERE id %% 40 = %d".formatted(table, round));
                    spark.sql("DELETE FROM %s WHERE id %% 40 = %d".formatted(table, round + 10));
                }
            }
            assertThat(rows(ours)).isEqualTo(rows(twin));
            if (round == 0) {
                spark.sql("CALL firth.sys.tier('default." + shape.name() + "')");
                assertThat(rows(theirs)).isEqualTo(rows(twin));
                for (String statement : connector.compaction(warehouse(), shape.name())) {
                    spark.sql(statement);
                }
            }
        }

        spark.sql("CALL firth.sys.detach('default." + shape.name() + "')");
        assertThat(rows(theirs)).isEqualTo(rows(twin));
        spark.sql("INSERT INTO %s SELECT * FROM %s WHERE id = 5".formatted(theirs, twin));
        spark.sql("DELETE FROM " + theirs + " WHERE id = 5");
        assertThat(rows(theirs)).isEqualTo(rows(twin + " WHERE id != 5"));
    }

    private void checkALakeOfAnotherCluster() throws IOException {
        spark.sql("CREATE TABLE other.default.t USING " + connector.format() + " AS SELECT 7 AS id");
        String location = spark.sql("CALL other.sys.tier('default.t')").get(0).split("\\|")[2];
        String adopt = "CALL firth.sys.adopt('default.taken', '%s', '%s'".formatted(connector.format(), location);
        assertThat(spark.failure(adopt + ")")).contains("Detach that table first");
        assertThat(spark.sql("SELECT * FROM other.default.`t$lake`")).containsExactly("7");
        spark.sql(adopt + ", force => true)");
        assertThat(spark.sql("SELECT * FROM firth.default.taken")).containsExactly("7");
    }

    private List<String> rows(String table) throws IOException {
        return spark.sql("SELECT to_json(struct(*)) FROM " + table);
    }

    private static List<Path> parquetFiles(Path lake) throws IOException {
        try (Stream<Path> files = Files.walk(lake)) {
            return files.filter(file -> file.toString().endsWith(".parquet")
                            && !file.toString().contains("_delta_log"))
                    .toList();
        }
    }
}
