package io.firth.spark.table;

import static io.firth.spark.testing.TestSpark.SPARK;
import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestSpark.sql;
import static io.firth.spark.testing.TestTable.KEYED;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.PlainSession;
import io.firth.spark.testing.TestTable;
import java.util.Map;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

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
            CREATE TABLE {t} (k INT DEFAULT 5)                                      | default value
            CREATE TABLE {t} (k INT, g INT GENERATED ALWAYS AS (k + 1))             | generated columns
            CREATE TABLE {t} (k BIGINT GENERATED ALWAYS AS IDENTITY)                | identity column
            CREATE TABLE {t} (k INT) CLUSTER BY (k)                                 | cluster_by
            CREATE TABLE {t} (k INT) CLUSTERED BY (k) SORTED BY (k) INTO 2 BUCKETS  | bucket.key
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
        Map.of(
                        "ADD COLUMNS (a INT, b INT DEFAULT 5)", "with a DEFAULT",
                        "ALTER COLUMN v SET DEFAULT 5", "UpdateColumnDefaultValue",
                        "ALTER COLUMN v COMMENT 'x'", "UpdateColumnComment",
                        "ALTER COLUMN v FIRST", "UpdateColumnPosition",
                        "ALTER COLUMN k DROP NOT NULL", "UpdateColumnNullability",
                        "REPLACE COLUMNS (a INT)", "DeleteColumn",
                        "CLUSTER BY (v)", "ClusterBy",
                        "SET LOCATION '/elsewhere'", "no LOCATION",
                        "SET TBLPROPERTIES ('table.log.ttl' = '6 M')", "30d or 1min")
                .forEach((change, told) -> assertFails(() -> t.sql("ALTER TABLE {t} " + change), told));
        assertThat(t.query("TABLE {t}").columns()).containsExactly("k", "v");
    }

    @Test
    void aMergeWithSchemaEvolutionIsRefusedInsteadOfDroppingAColumn() {
        TestTable t = TestTable.create("k INT", KEYED);
        String merge = "WITH s AS (SELECT 1 AS k, 'x' AS more) MERGE WITH SCHEMA EVOLUTION INTO " + t.name()
                + " t USING s ON t.k = s.k WHEN NOT MATCHED THEN INSERT *";
        assertFails(() -> SPARK.sql(merge), "ADD COLUMNS");
        assertFails(() -> PlainSession.SPARK.sql(merge), "ADD COLUMNS");
        assertFails(
                () -> SPARK.sql("SELECT 1 AS k, 'x' AS more")
                        .mergeInto(t.name(), expr("false"))
                        .withSchemaEvolution()
                        .whenNotMatched()
                        .insertAll()
                        .merge(),
                "ADD COLUMNS");
        assertThat(t.rows()).isEmpty();
    }
}
