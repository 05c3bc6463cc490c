package io.firth.spark;

import static io.firth.spark.testing.TestSpark.sql;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import com.google.common.base.Throwables;
import io.firth.FirthException;
import io.firth.spark.testing.Checkpoint;
import io.firth.spark.testing.TestSpark;
import io.firth.spark.testing.TestTable;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Likely mistakes in Spark. Each gets a message that names it and the way out. The command line's are in {@code MistakesIT}. */
class MistakesTest {
    @BeforeAll
    static void createTables() {
        sql("CREATE DATABASE mistakes");
        sql("CREATE TABLE mistakes.log (id INT, v INT)");
        sql("CREATE TABLE mistakes.keyed (id INT, v INT) TBLPROPERTIES ('primary.key' = 'id')");
        sql(
                "CREATE TABLE mistakes.sums (id INT, v INT) TBLPROPERTIES ('primary.key' = 'id', 'table.merge-engine' = 'aggregation')");
        sql("INSERT INTO mistakes.sums VALUES (1, 1)");
    }

    private static void assertTold(ThrowingCallable attempt, String cause, String wayOut) {
        Throwable failure = catchThrowable(attempt);
        assertThat(Throwables.getCausalChain(failure))
                .filteredOn(FirthException.class::isInstance)
                .as("%s", failure)
                .last()
                .satisfies(own -> assertThat(own).hasMessageContainingAll(cause, wayOut));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            CREATE TABLE t (id INT) TBLPROPERTIES ('primary-key' = 'id')                       | primary-key   | 'primary.key'
            CREATE TABLE t (id INT) TBLPROPERTIES ('primary.key' = 'idd')                      | idd           | Did you mean 'id'?
            CREATE TABLE t (id INT) TBLPROPERTIES ('table.log.ttl' = 'a week')                 | a week        | 7d
            CREATE TABLE t (id INT) TBLPROPERTIES ('table.datalake.format' = 'hudi')           | hudi          | iceberg
            CREATE TABLE t (id INT, d INT) PARTITIONED BY (d) TBLPROPERTIES ('primary.key' = 'id') | 'd' | must include
            CREATE TABLE t (id INT, ts TIMESTAMP) PARTITIONED BY (weeks(ts)) | weeks | days
            CREATE TABLE t (id INT) TBLPROPERTIES ('table.datalake.enabled' = 'true', 'table.datalake.format' = 'lance') | lance | firth-lake-lance.jar
            SELECT * FROM mistakes.log WITH ('scan.startup.mod' = 'full')                      | startup.mod'  | 'scan.startup.mode'
            RESTORE TABLE mistakes.log TO VERSION AS OF 99 | no version 99 | latest
            UNDROP TABLE mistakes.never | mistakes.never | sys.dropped_tables
            ALTER TABLE mistakes.keyed ALTER COLUMN v TYPE STRING | every value | new column
            INSERT INTO mistakes.`keyed$lake` VALUES (1, 1)                                    | read-only     | Write to
            CALL sys.tier('mistakes.log')                                                      | no lake       | table.datalake.enabled
            CALL sys.teir('mistakes.log')                                                      | teir          | sys.tier
            """)
    void inSql(String statement, String cause, String wayOut) {
        assertTold(() -> sql(statement), cause, wayOut);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            bootstrap.server  | 127.0.0.1:1        | bootstrap.server' | 'bootstrap.servers'
            bootstrap.servers | http://localhost:1 | not an address    | HOST:PORT
            path              | s3a://bucket/firth | local folder      | warehouse
            kv.memory         | 1gb                | exactly one       | 'path'
            """)
    void inACatalogsOptions(String option, String value, String cause, String wayOut) {
        String name = TestTable.unused().name();
        String prefix = "spark.sql.catalog." + name;
        TestSpark.withSettings(
                Map.of(prefix, FirthCatalog.class.getName(), prefix + "." + option, value),
                () -> assertTold(() -> sql("SHOW DATABASES IN " + name), cause, wayOut));
    }

    @Test
    void aStreamWhoseOffsetHasExpired() {
        TestTable t = TestTable.create("k INT", "table.log.ttl=1ms");
        Checkpoint checkpoint = new Checkpoint();
        t.insert("VALUES (1)");
        checkpoint.drain(t.stream("", "scan.stream.lease.duration=1s"));
        t.insert("VALUES (2)");
        await().atMost(Duration.ofMinutes(1)).pollInSameThread().until(() -> {
            t.expire();
            return t.sql("SELECT count(*) FROM {t}").equals(List.of("0"));
        });
        assertTold(() -> checkpoint.drain(t.stream("")), "expired", "checkpointLocation");
    }
}
