package io.firth.spark.table;

import static io.firth.spark.testing.TestSpark.SPARK;
import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestSpark.sql;
import static io.firth.spark.testing.TestTable.KEYED;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.proto.TableMeta;
import io.firth.spark.testing.TestSpark;
import io.firth.spark.testing.TestTable;
import io.firth.spec.DeclaredOptions;
import io.firth.spec.TableSpec;
import io.firth.table.TablePath;
import java.util.Map;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each clause of a definition is honoured, or refused. */
class DefinitionTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            USING DELTA                                                    | delta
            USING iceberg TBLPROPERTIES ('table.datalake.format' = 'Iceberg') | iceberg
            OPTIONS ('table.datalake.format' = 'paimon')                   | paimon
            USING delta TBLPROPERTIES ('table.datalake.enabled' = 'false') |
            USING firth                                                    |
            """)
    void namingAFormatGivesThatLake(String clause, String lake) {
        TestTable t = TestTable.unused();
        t.sql("CREATE TABLE {t} (k INT) " + clause);
        assertThat(lakeOf(t)).isEqualTo(lake);
        String definition = t.sql("SHOW CREATE TABLE {t}").get(0);
        t.sql("DROP TABLE {t}");
        sql(definition);
        assertThat(lakeOf(t)).isEqualTo(lake);
    }

    private static String lakeOf(TestTable t) {
        return t.sql("SELECT format FROM sys.tiering WHERE `table` = 'default." + t.name() + "'").stream()
                .findFirst()
                .orElse(null);
    }

    @Test
    void aFormatThatIsSetLaterTurnsTheLakeOnAndItsRetentionIsShown() {
        TestTable t = TestTable.create("k INT");
        assertThat(t.sql("DESCRIBE EXTENDED {t}").toString()).doesNotContain("ttl");
        t.sql("ALTER TABLE {t} SET TBLPROPERTIES ('table.datalake.format' = 'iceberg')");
        assertThat(lakeOf(t)).isEqualTo("iceberg");
        assertThat(t.sql("DESCRIBE EXTENDED {t}").toString()).contains("table.log.ttl=7d");
        assertThat(t.sql("SHOW CREATE TABLE {t}").toString()).contains("'table.log.ttl' = '7d'");
    }

    @Test
    void sparksDefaultFormatIsNoChoiceOfTheUsers() {
        TestTable saved = TestTable.unused();
        TestTable created = TestTable.unused();
        SPARK.range(1).write().saveAsTable(saved.name());
        SPARK.catalog().createTable(created.name(), "parquet", StructType.fromDDL("k INT"), Map.of());
        assertThat(saved.rows()).containsExactly("0");
        assertThat(created.rows()).isEmpty();
        assertThat(lakeOf(saved)).isNull();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            CREATE TABLE {t} (k INT) USING parquet                                  | USING parquet
            CREATE OR REPLACE TABLE {t} USING csv AS SELECT 1 AS k                  | USING csv
            CREATE TABLE {t} (k INT) USING lance                                    | firth-lake-lance.jar
            CREATE TABLE {t} (k INT) USING delta OPTIONS ('table.datalake.format' = 'paimon') | different lakes
            CREATE TABLE {t} (k INT) TBLPROPERTIES ('table.log.ttl' = '1M')         | 30d or 1min
            CREATE TABLE {t} (k INT) CLUSTERED BY (k) SORTED BY (k) INTO 2 BUCKETS | sorted_bucket
            CREATE EXTERNAL TABLE {t} (k INT)                                       | EXTERNAL
            CREATE TABLE {t} (k INT) STORED AS orc                                  | STORED AS
            CREATE TABLE {t} (k INT) ROW FORMAT DELIMITED FIELDS TERMINATED BY ','  | field.delim
            CREATE TABLE {t} (k STRING) DEFAULT COLLATION UTF8_LCASE                | COLLATION
            CREATE DATABASE {t} LOCATION '/elsewhere'                               | no LOCATION
            """)
    void aClauseThatFirthLacksIsRefused(String statement, String told) {
        TestTable t = TestTable.unused();
        assertFails(() -> t.sql(statement), told);
        assertThat(SPARK.catalog().tableExists(t.name())).isFalse();
    }

    @Test
    void aChangeThatFirthLacksIsRefusedWithTheRestOfItsStatement() {
        TestTable t = TestTable.create("k INT, v INT", KEYED);
        t.insert("VALUES (1, 1)");
        Map.of(
                        "ADD COLUMNS (a INT, b INT DEFAULT 5)",
                        "with a DEFAULT",
                        "ALTER COLUMN k DROP NOT NULL",
                        "primary key",
                        "ALTER COLUMN k TYPE BIGINT",
                        "where rows are kept",
                        "REPLACE COLUMNS (a INT)",
                        "primary.key names it",
                        "DROP COLUMN k",
                        "primary.key names it",
                        "RENAME COLUMN v TO _bucket",
                        "reserved",
                        "CLUSTER BY (v)",
                        "Paimon sorts",
                        "SET LOCATION '/elsewhere'",
                        "sys.adopt",
                        "SET TBLPROPERTIES ('table.log.ttl' = '6 M')",
                        "30d or 1min")
                .forEach((change, told) -> assertFails(() -> t.sql("ALTER TABLE {t} " + change), told));
        assertThat(t.query("TABLE {t}").columns()).containsExactly("k", "v");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "(k INT NOT NULL COMMENT 'it\\'s a \\\\ and a $\\{x}', `a b` STRUCT<`x.y`: ARRAY<INT> NOT NULL COMMENT 'in'>, m MAP<VARCHAR(3), DECIMAL(5, 2)>) COMMENT 'a\\\\b'",
                "(k BIGINT GENERATED BY DEFAULT AS IDENTITY (START WITH -5 INCREMENT BY 2), v STRING DEFAULT 'a\\\\b', n INT GENERATED ALWAYS AS (length(v)))",
                "(k INT, `a t` TIMESTAMP, p STRING) PARTITIONED BY (p, hours(`a t`), bucket(5, k)) TBLPROPERTIES ('primary.key' = 'k,a t,p')",
                "(k INT, v STRING COLLATE UTF8_LCASE) USING paimon CLUSTER BY (k) TBLPROPERTIES ('team' = 'x', 'delta.constraints.digits' = 'string(k) RLIKE \\'\\\\\\\\d\\'')"
            })
    void showCreateTableAndLikeMakeTheSameTable(String definition) {
        TestTable t = TestTable.unused();
        TestTable like = TestTable.unused();
        t.sql("CREATE TABLE {t} " + definition);
        TableMeta made = definitionOf(t);
        like.sql("CREATE TABLE {t} LIKE " + t.name());
        String statement = t.sql("SHOW CREATE TABLE {t}").get(0);
        t.sql("DROP TABLE {t}");
        sql(statement);
        assertThat(definitionOf(t)).isEqualTo(made);
        assertThat(definitionOf(like)).isEqualTo(made);
    }

    private static TableMeta definitionOf(TestTable t) {
        TableSpec table = TestSpark.cluster("firth").table(TablePath.parse(t.name()));
        return table.meta().toBuilder()
                .clearId()
                .clearUid()
                .clearName()
                .clearCreatedAt()
                .clearLakeLocation()
                .clearOptions()
                .putAllOptions(DeclaredOptions.of(table))
                .build();
    }

    @Test
    void likeTakesAViewsColumnsAndFurtherClauses() {
        TestTable t = TestTable.unused();
        sql("CREATE OR REPLACE TEMP VIEW template AS SELECT 1 AS k, 'a' AS v");
        t.sql("CREATE TABLE {t} LIKE template USING paimon TBLPROPERTIES ('primary.key' = 'k')");
        t.sql("CREATE TABLE IF NOT EXISTS {t} LIKE template");
        t.insert("VALUES (1, 'a'), (1, 'b')");
        assertThat(t.rows()).containsExactly("1|b");
        assertThat(lakeOf(t)).isEqualTo("paimon");
        assertFails(() -> t.sql("CREATE TABLE {t} LIKE template"), "exists already");
    }

    @Test
    void aLocationIsWhereTheLakeGoes() {
        TestTable t = TestTable.unused();
        TestTable saved = TestTable.unused();
        java.nio.file.Path folder = TestSpark.scratch();
        t.sql("CREATE EXTERNAL TABLE {t} (k INT) LOCATION '" + folder.resolve("one") + "'");
        t.insert("VALUES (1)");
        t.call("tier");
        SPARK.range(1).write().option("path", folder.resolve("two").toString()).saveAsTable(saved.name());
        saved.call("tier");
        assertThat(folder.resolve("one/snapshot")).isNotEmptyDirectory();
        assertThat(folder.resolve("two/snapshot")).isNotEmptyDirectory();
    }

    @ParameterizedTest
    @CsvSource({"years, 2026, 2", "months, 2026-01, 3", "days, 2026-01-31, 4", "hours, 2026-01-31-23, 5"})
    void aPeriodIsAPartitionThatFiltersPrune(String unit, String shown, int partitions) {
        TestTable t = TestTable.create(TestTable.Storage.PAIMON, "k INT, at TIMESTAMP / " + unit + "(at)");
        String field = "at_" + unit.substring(0, unit.length() - 1);
        t.insert(
                "SELECT k, timestamp(at) FROM VALUES (1, '2026-01-31 23:59:59.999999'), (2, '2026-01-31 22:00:00'), (3, '2026-01-01'), (4, '2026-02-01'), (5, '1969-12-31 23:59:59') v(k, at)");
        assertThat(t.sql("SHOW PARTITIONS {t}")).hasSize(partitions).contains(field + "=" + shown);
        t.tier();
        t.insert("VALUES (6, NULL)");
        TestSpark.Ran old = t.run("SELECT k FROM {t} WHERE at < '1970-01-01'");
        assertThat(old.rows()).containsExactly("5");
        assertThat(old.nodes()
                        .get(old.nodes().size() - 1)
                        .metrics()
                        .apply("numOutputRows")
                        .value())
                .isEqualTo(1);
        t.sql("ALTER TABLE {t} DROP PARTITION (" + field + " = '" + shown + "')");
        assertThat(t.sql("SELECT k FROM {t} WHERE k IN (1, 5, 6)")).containsExactly("5", "6");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "primary.key=k,p"})
    void aPartitionIsRenamedWithItsRows(String key) {
        TestTable t = TestTable.create(TestTable.Storage.PAIMON, "k INT, p STRING / p", key);
        t.insert("VALUES (1, 'a'), (2, 'b')");
        t.tier();
        t.insert("VALUES (3, 'a')");
        t.sql("ALTER TABLE {t} PARTITION (p = 'a') RENAME TO PARTITION (p = 'c')");
        assertFails(() -> t.sql("ALTER TABLE {t} PARTITION (p = 'b') RENAME TO PARTITION (p = 'c')"), "ALREADY_EXIST");
        assertThat(t.rows()).containsExactly("1|c", "2|b", "3|c");
        assertThat(t.sql("SHOW PARTITIONS {t}")).containsExactly("p=b", "p=c");
    }

    @Test
    void clusteringSortsTheLakeByANestedFieldAndFollowsItsName() {
        TestTable t = TestTable.unused();
        t.sql(
                "CREATE TABLE {t} (k INT, s STRUCT<x: INT, y: INT>) USING paimon CLUSTER BY (s.y, k) TBLPROPERTIES ('bucket.num' = '1')");
        t.sql("ALTER TABLE {t} RENAME COLUMN s.y TO z");
        t.sql("ALTER TABLE {t} RENAME COLUMN s TO inside");
        t.insert(
                "VALUES (1, named_struct('x', 0, 'z', 9)), (3, named_struct('x', 1, 'z', 2)), (4, null), (2, named_struct('x', 2, 'z', 2))");
        t.call("tier");
        assertThat(t.query("SELECT k FROM {t$lake}").collectAsList())
                .map(row -> row.getInt(0))
                .containsExactly(4, 2, 3, 1);
        assertThat(t.sql("DESCRIBE {t}")).contains("inside.z|int|null");
        assertFails(() -> t.sql("ALTER TABLE {t} DROP COLUMN inside.z"), "table.datalake.sort-by");
    }

    @Test
    void onlyWhatMayBeASecretIsHidden() {
        TestTable t =
                TestTable.create("token INT", "primary.key=token", "delta.constraints.c=token > 0", "password=hush");
        assertThat(t.sql("SHOW CREATE TABLE {t}").get(0))
                .contains("'primary.key' = 'token'", "token > 0")
                .doesNotContain("hush");
    }
}
