package io.firth.spark.catalog;

import static io.firth.spark.testing.TestSpark.SPARK;
import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestSpark.sql;
import static io.firth.spark.testing.TestTable.KEYED;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.TestTable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CatalogTest {
    @Test
    void databasesAreCreatedDescribedAndDropped() {
        sql("CREATE DATABASE Shop COMMENT 'orders'");
        sql("ALTER DATABASE shop SET DBPROPERTIES ('team' = 'web')");
        sql("CREATE TABLE shop.orders (id INT)");
        assertThat(sql("SHOW DATABASES")).contains("default", "shop");
        assertThat(sql("DESCRIBE DATABASE EXTENDED shop")).contains("Comment|orders", "Properties|((team,web))");
        assertThat(sql("SHOW TABLES IN shop")).containsExactly("shop|orders|false");
        assertFails(() -> sql("CREATE DATABASE shop"), "SCHEMA_ALREADY_EXISTS");
        assertFails(() -> sql("DROP DATABASE shop"), "SCHEMA_NOT_EMPTY");
        sql("DROP DATABASE shop CASCADE");
        assertFails(() -> sql("CREATE TABLE shop.orders (id INT)"), "SCHEMA_NOT_FOUND");
    }

    @Test
    void aTableShowsWhatItWasGivenAndCanBeMadeAgainFromThat() {
        TestTable t = TestTable.create("k INT COMMENT 'the key', p STRING, v VARCHAR(3) / p", "primary.key=k,p");
        t.sql("ALTER TABLE {t} SET TBLPROPERTIES ('Table.Log.TTL' = ' 3 min ')");
        t.sql("COMMENT ON TABLE {t} IS 'notes'");
        assertThat(t.sql("SHOW TBLPROPERTIES {t}"))
                .containsExactly("bucket.num|3", "primary.key|k,p", "table.log.ttl|3 min");
        assertThat(t.sql("DESCRIBE EXTENDED {t}")).contains("k|int|the key", "v|varchar(3)|null", "Comment|notes|");
        String definition = t.sql("SHOW CREATE TABLE {t}").get(0);
        t.sql("DROP TABLE {t}");
        sql(definition);
        assertThat(t.sql("SHOW CREATE TABLE {t}")).containsExactly(definition);
        t.sql("ALTER TABLE {t} UNSET TBLPROPERTIES ('table.log.ttl')");
        assertThat(t.sql("SHOW TBLPROPERTIES {t}")).contains("table.log.ttl|7d");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            ALTER TABLE {t} SET TBLPROPERTIES ('bucket.num' = '9') | bucket.num
            ALTER TABLE {t} SET TBLPROPERTIES ('table.log.tll' = '1d') | Did you mean 'table.log.ttl'
            ALTER TABLE {t} ALTER COLUMN v TYPE STRING | does not hold every value
            ALTER TABLE {t} ADD COLUMNS (w INT NOT NULL) | 'w' cannot be added
            ALTER TABLE {t} ADD COLUMNS (w INTERVAL DAY) | Column 'w' has the type INTERVAL DAY
            INSERT INTO {t$changelog} SELECT * FROM {t$changelog} | read-only
            DROP TABLE {t$buckets} | read-only
            SELECT * FROM {t$lake} | has no lake
            SELECT * FROM {t$binlog} | primary.key
            SELECT * FROM {t$changlog} | Did you mean $changelog
            SELECT * FROM {t} WITH ('scan.startup.mod' = 'full') | Did you mean 'scan.startup.mode'
            SELECT * FROM {t} WITH ('scan.startup.mode' = 'latest') | use a stream
            CALL sys.teir('x') | Did you mean firth.sys.tier
            CALL sys.tier('default.nothing') | no table default.nothing
            CREATE TABLE other (k INT) PARTITIONED BY (truncate(4, k)) | cannot partition by truncate
            CREATE TABLE other (k DOUBLE) TBLPROPERTIES ('primary.key' = 'k') | Column 'k' is DOUBLE
            """)
    void aMistakeIsRefusedByName(String statement, String named) {
        TestTable t = TestTable.create("k INT, v INT");
        assertFails(() -> t.sql(statement), named);
    }

    @Test
    void createAndReplaceFromAQueryAreAtomic() {
        TestTable t = TestTable.unused();
        String failing = " AS SELECT if(id = 9, raise_error('late'), id) AS k FROM range(0, 10, 1, 2)";
        assertFails(() -> t.sql("CREATE TABLE {t}" + failing), "late");
        assertThat(SPARK.catalog().tableExists(t.name())).isFalse();
        t.sql("CREATE TABLE {t} AS SELECT id AS k FROM range(3)");
        assertFails(() -> t.sql("REPLACE TABLE {t}" + failing), "late");
        assertThat(t.rows()).containsExactly("0", "1", "2");
        t.sql("REPLACE TABLE {t} TBLPROPERTIES ('primary.key' = 'k') AS SELECT k % 2 AS k, 'x' AS v FROM {t}");
        assertThat(t.rows()).containsExactly("0|x", "1|x");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "primary.key=k,p,q"})
    void partitionsAreAddedListedEmptiedAndDropped(String key) {
        TestTable t = TestTable.create("k INT, p DATE, q STRING / p, q", key);
        t.sql("ALTER TABLE {t} ADD PARTITION (p = '2026-01-01', q = 'empty')");
        t.insert("VALUES (1, DATE '2026-01-01', 'a'), (2, DATE '2026-01-02', 'a'), (3, DATE '2026-01-02', 'b')");
        assertThat(t.sql("SHOW PARTITIONS {t} PARTITION (q = 'a')"))
                .containsExactly("p=2026-01-01/q=a", "p=2026-01-02/q=a");
        assertFails(
                () -> t.sql("ALTER TABLE {t} ADD PARTITION (p = '2026-01-01', q = 'a')"), "PARTITIONS_ALREADY_EXIST");
        t.sql("TRUNCATE TABLE {t} PARTITION (p = '2026-01-01')");
        t.sql("ALTER TABLE {t} DROP PARTITION (p = '2026-01-02', q = 'a')");
        assertThat(t.rows()).containsExactly("3|2026-01-02|b");
        assertThat(t.sql("SHOW PARTITIONS {t}"))
                .containsExactly("p=2026-01-01/q=a", "p=2026-01-01/q=empty", "p=2026-01-02/q=b");
        t.sql("DELETE FROM {t} WHERE q = 'b'");
        assertThat(t.rows()).isEmpty();
    }

    @Test
    void bucketsShowTheLogAndTheSeam() {
        TestTable t =
                TestTable.create(TestTable.Storage.PAIMON, "k BIGINT", KEYED, "bucket.num=1", "table.log.ttl=1ms");
        t.insert("SELECT * FROM range(10)");
        t.tier();
        t.insert("SELECT * FROM range(10, 15)");
        t.expire();
        assertThat(
                        t.sql(
                                "SELECT partition, bucket, hash_range, log_start_offset, lake_offset, log_end_offset, leader, replicas[0] FROM {t$buckets}"))
                .containsExactly("null|0|0 mod 1|10|10|15|1|1");
        assertThat(t.sql("SELECT max(k), max(_bucket) FROM {t$lake}")).containsExactly("9|0");
    }
}
