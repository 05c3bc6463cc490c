package io.firth.system.lakes;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import io.firth.system.rig.Checkout;
import io.firth.system.rig.SparkProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The runtime jar and a format's own connector in one Spark session. Each table has a twin without a lake that gets the same
 * writes, and says which rows are right.
 */
@Tag("integration")
class LakeConnectorsIT {
    private static final String EVERY_TYPE = """
            id, concat('p', id % 2) AS part, id % 3 = 0 AS flag, tinyint(id % 100) AS tiny, smallint(-id) AS small,
            nullif(int(id) % 7, 0) AS n, float(id / 4) AS f, CASE id % 900 WHEN 1 THEN -0.0D WHEN 2 THEN double('NaN') ELSE id % 5 + 1 END AS d,
            cast(id / 100 AS DECIMAL(9, 2)) AS d9,
            cast(id / 100 AS DECIMAL(18, 4)) AS d18, cast(-id * 1e15BD AS DECIMAL(38, 10)) AS d38, concat('é😀', id) AS text,
            cast(string(id) AS BINARY) AS bytes, date_add(DATE '1500-01-01', int(id) * 50) AS day,
            timestamp_micros(id * 1000001 - 5000000) AS instant, cast(timestamp_micros(id * 999) AS TIMESTAMP_NTZ) AS wall,
            array(id, NULL) AS list, map('k', id) AS pairs, named_struct('a', id, 'b', array(named_struct('c', 'x'))) AS nested,
            parse_json(concat('{"a":', id, '}')) AS loose""";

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

    @ParameterizedTest(name = "{0}, Firth first: {1}")
    @CsvSource({"PAIMON,false", "ICEBERG,true", "DELTA,false"})
    void theConnectorReadsAndMaintainsTheLake(LakeConnector of, boolean firthFirst) throws IOException {
        check(of, firthFirst);
    }

    @Tag("soak")
    @ParameterizedTest(name = "{0}, Firth first: {1}")
    @CsvSource({"PAIMON,true", "ICEBERG,false", "DELTA,true"})
    void soItDoesWithTheJarsInTheOtherOrder(LakeConnector of, boolean firthFirst) throws IOException {
        check(of, firthFirst);
    }

    private void check(LakeConnector of, boolean firthFirst) throws IOException {
        connector = of;
        start(firthFirst);
        checkTheConnectorsOwnTable();
        for (String table : List.of("log", "keyed")) {
            create(table);
            changeInRounds(table);
            assertTiered(table);
            assertNoRowIsSkipped(table);
            // The next round, and the reads before it, have to apply these to the connector's files.
            insert(table, 5990, 6050, ", 'tail'");
            maintain(table);
            assertThat(rows("firth.default." + table)).isEqualTo(rows("firth.default.twin_" + table));
            tier(table);
            assertTiered(table);
        }
        checkAnEmptyPartitionValue();
        assertThat(spark.log()).doesNotContain("without its lake");
    }

    private void start(boolean firthFirst) throws IOException {
        List<Path> jars = new ArrayList<>(List.of(Checkout.RUNTIME_JAR));
        jars.addAll(connector.jars());
        List<String> extensions = List.of("io.firth.spark.FirthExtensions", connector.extension);
        Map<String, String> settings = new HashMap<>(connector.settings(warehouse()));
        settings.put("spark.sql.extensions", String.join(",", firthFirst ? extensions : Lists.reverse(extensions)));
        settings.put("spark.sql.catalog.firth", "io.firth.spark.FirthCatalog");
        settings.put("spark.sql.catalog.firth.path", folder.resolve("data").toString());
        settings.put("spark.log.level", "WARN");
        spark = new SparkProcess(folder, firthFirst ? jars : Lists.reverse(jars), settings, List.of());
    }

    private Path warehouse() {
        return folder.resolve("warehouse");
    }

    private void checkTheConnectorsOwnTable() throws IOException {
        String table = connector.name(warehouse(), "theirs");
        if (connector != LakeConnector.DELTA) {
            spark.sql("CREATE DATABASE own.db");
        }
        spark.sql("CREATE TABLE " + table + " USING " + connector.format() + " AS SELECT id FROM range(10)");
        spark.sql("DELETE FROM " + table + " WHERE id < 5");
        assertThat(spark.sql("SELECT sum(id) FROM " + table)).containsExactly("35");
    }

    private void checkAnEmptyPartitionValue() throws IOException {
        spark.sql(
                "CREATE TABLE firth.default.blank (id INT, part STRING) USING %s PARTITIONED BY (part) TBLPROPERTIES ('table.datalake.location' = '%s')"
                        .formatted(connector.format(), connector.location(warehouse(), "blank")));
        for (int round = 0; round < 3; round++) {
            spark.sql("INSERT INTO firth.default.blank VALUES (1, ''), (2, NULL)");
            tier("blank");
            if (round == 1) {
                for (String statement : connector.compaction(warehouse(), "blank")) {
                    spark.sql(statement);
                }
            }
        }
        assertThat(spark.sql("SELECT id, part, count(*) FROM firth.default.`blank$lake` GROUP BY ALL"))
                .containsExactly("1||3", "2|null|3");
    }

    private void create(String table) throws IOException {
        String key =
                "'bucket.num' = '2', " + (table.equals("keyed") ? "'primary.key' = 'id,part'" : "'bucket.key' = 'id'");
        String create =
                "CREATE TABLE firth.default.%s PARTITIONED BY (part) TBLPROPERTIES (%s) AS SELECT %s FROM range(6000)";
        String lake = """
                , 'table.datalake.enabled' = 'true', 'table.datalake.freshness' = '1d',
                'table.datalake.format' = '%s', 'table.datalake.location' = '%s'""".formatted(connector.format(), connector.location(warehouse(), table));
        spark.sql(create.formatted(table, key + lake, EVERY_TYPE));
        spark.sql(create.formatted("twin_" + table, key, EVERY_TYPE));
    }

    private void changeInRounds(String table) throws IOException {
        tier(table);
        both(table, "ALTER TABLE $t ADD COLUMNS (added STRING)");
        both(
                table,
                "INSERT OVERWRITE $t PARTITION (part = 'p1') SELECT * EXCEPT (part) FROM (SELECT " + EVERY_TYPE
                        + ", 'over' FROM range(1, 200, 2))");
        tier(table);
        if (table.equals("keyed")) {
            both(table, "UPDATE $t SET n = -1 WHERE id % 500 < 2");
            both(table, "DELETE FROM $t WHERE id % 500 IN (2, 3)");
        }
        insert(table, 6000, 6020, ", 'new'");
        tier(table);
    }

    private void insert(String table, int from, int to, String added) throws IOException {
        both(table, "INSERT INTO $t SELECT " + EVERY_TYPE + added + " FROM range(" + from + ", " + to + ")");
    }

    private void both(String table, String statement) throws IOException {
        spark.sql(statement.replace("$t", "firth.default." + table));
        spark.sql(statement.replace("$t", "firth.default.twin_" + table));
    }

    private void tier(String table) throws IOException {
        spark.sql("CALL firth.sys.tier('default." + table + "')");
    }

    /** Every file is made to look old, so that the clean-up takes all that the connector has no use for. */
    private void maintain(String table) throws IOException {
        List<Path> before = dataFiles(table);
        for (String statement : connector.compaction(warehouse(), table)) {
            spark.sql(statement);
        }
        assertThat(dataFiles(table)).as("files after compaction").hasSizeGreaterThan(before.size());
        Path orphan = Files.copy(before.get(0), before.get(0).resolveSibling("data-orphan-0.parquet"));
        FileTime old = FileTime.from(Instant.now().minus(Duration.ofDays(5)));
        for (Path file : files(table)) {
            Files.setLastModifiedTime(file, old);
        }
        for (String statement : connector.cleanUp(warehouse(), table)) {
            spark.sql(statement);
        }
        assertThat(orphan).doesNotExist();
    }

    private List<Path> files(String table) throws IOException {
        try (Stream<Path> files = Files.walk(connector.location(warehouse(), table))) {
            return files.toList();
        }
    }

    private List<Path> dataFiles(String table) throws IOException {
        return files(table).stream()
                .filter(file ->
                        file.toString().endsWith(".parquet") && !file.toString().contains("_delta_log"))
                .toList();
    }

    private void assertTiered(String table) throws IOException {
        List<String> expected = rows("firth.default.twin_" + table);
        assertThat(expected).hasSizeGreaterThan(3000);
        assertThat(rows("firth.default.`" + table + "$lake`")).isEqualTo(expected);
        spark.sql("CREATE OR REPLACE TEMPORARY VIEW by_path USING %s OPTIONS (path '%s')"
                .formatted(connector.format(), connector.location(warehouse(), table)));
        assertThat(rows("by_path")).isEqualTo(expected);
    }

    /** Only of Firth's files, since Delta misses -0.0 in some of its own. */
    private void assertNoRowIsSkipped(String table) throws IOException {
        for (String filter : List.of(" WHERE d = 0", " WHERE d = 3")) {
            // Iceberg's and Paimon's own filters tell -0.0 from 0.0.
            if (connector == LakeConnector.DELTA || !filter.endsWith("0")) {
                assertThat(spark.sql("SELECT id FROM by_path" + filter))
                        .isNotEmpty()
                        .isEqualTo(spark.sql("SELECT id FROM firth.default.twin_" + table + filter));
            }
        }
    }

    /** As text that is the same where a format stores another type. */
    private List<String> rows(String table) throws IOException {
        boolean isStruct = table.equals("by_path") && connector != LakeConnector.PAIMON;
        return spark.sql("SELECT to_json(struct(* EXCEPT (wall, loose))), string(wall), %s FROM %s"
                .formatted(
                        isStruct
                                ? "length(loose.value) > 0 AND length(loose.metadata) > 0"
                                : "variant_get(loose, '$.a', 'long') = id",
                        table));
    }
}
