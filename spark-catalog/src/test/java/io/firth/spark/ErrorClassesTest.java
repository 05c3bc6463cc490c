package io.firth.spark;

import static io.firth.spark.testing.TestSpark.SPARK;
import static io.firth.spark.testing.TestSpark.sql;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.firth.FirthException;
import io.firth.client.UpsertWriter;
import io.firth.spark.testing.Checkpoint;
import io.firth.spark.testing.PlainSession;
import io.firth.spark.testing.TestSpark;
import io.firth.spark.testing.TestTable;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.Authority;
import io.firth.testing.FreePorts;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.spark.SparkThrowable;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.streaming.StreamingQueryException;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each way out of Firth ends in one of Spark's exceptions. Only the outermost counts, since PySpark looks at no other. */
class ErrorClassesTest {
    private static final String BAD_OPTION = "IllegalArgumentException FIRTH_INVALID_OPTION 42616";

    @BeforeAll
    static void createTables() {
        sql("CREATE DATABASE errors");
        sql("CREATE TABLE errors.log (k INT, v INT)");
        sql("CREATE TABLE errors.keyed (k INT, v INT) TBLPROPERTIES ('primary.key' = 'k', 'bucket.num' = '1')");
        sql("CREATE TABLE errors.small (s STRING) TBLPROPERTIES ('table.record.max-size' = '1kb')");
        sql("INSERT INTO errors.keyed VALUES (1, 1), (2, 2)");
    }

    private static void assertRaises(String expected, ThrowingCallable attempt) {
        assertIs(expected, catchThrowable(attempt));
    }

    /** {@code expected} has Spark's class, the condition and the SQLSTATE, with spaces between them. */
    private static void assertIs(String expected, Throwable thrown) {
        assertThat(thrown).isInstanceOf(SparkThrowable.class).hasCauseInstanceOf(FirthException.class);
        SparkThrowable error = (SparkThrowable) thrown;
        assertThat(new String[] {
                    thrown.getClass().getSuperclass().getSimpleName(), error.getCondition(), error.getSqlState()
                })
                .as("%s", thrown)
                .containsExactly(expected.split(" +"));
        assertThat(thrown).hasMessageContaining(thrown.getCause().getMessage());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            IllegalArgumentException      FIRTH_INVALID_OPTION    42616 | CREATE TABLE errors.t (k INT) TBLPROPERTIES ('bucket.num' = '0')
            IllegalArgumentException      FIRTH_INVALID_OPTION    42616 | CREATE TABLE errors.t TBLPROPERTIES ('table.nope' = '1') AS SELECT 1 k
            AnalysisException             FIRTH_INVALID_SCHEMA    42P16 | CREATE MATERIALIZED VIEW errors.v (a) AS SELECT k, v FROM errors.log
            UnsupportedOperationException FIRTH_UNSUPPORTED       0A000 | CREATE DATABASE placed LOCATION '/placed'
            UnsupportedOperationException FIRTH_UNSUPPORTED       0A000 | ALTER TABLE errors.keyed SET LOCATION '/placed'
            AnalysisException             SCHEMA_NOT_FOUND        42704 | ALTER TABLE errors.log RENAME TO absent.log
            IllegalArgumentException      FIRTH_INVALID_ARGUMENT  22023 | SELECT * FROM errors.`log$nope`
            IllegalArgumentException      FIRTH_INVALID_OPTION    42616 | SELECT * FROM errors.log WITH ('nope' = '1')
            IllegalArgumentException      FIRTH_INVALID_OPTION    42616 | SELECT * FROM errors.`log$changelog` WITH ('nope' = '1')
            AnalysisException             FIRTH_LEASE_NOT_FOUND   42704 | SELECT * FROM errors.log VERSION AS OF 'absent'
            IllegalArgumentException      FIRTH_INVALID_OPTION    42616 | INSERT INTO errors.log WITH ('replaceWhere' = 'k = 1') VALUES (1, 1)
            SparkRuntimeException FIRTH_INVALID_ROW 22000 | ALTER TABLE errors.keyed ADD CONSTRAINT low CHECK (k < 0)
            SparkRuntimeException         FIRTH_LIMIT_EXCEEDED    54000 | INSERT INTO errors.small VALUES (repeat('x', 5000))
            SparkRuntimeException         FIRTH_DUPLICATE_KEY     23505 | UPDATE errors.keyed SET k = 2 WHERE k = 1
            SparkRuntimeException         FIRTH_INVALID_ROW       22000 | SELECT sys.rbm32_cardinality(X'01')
            SparkRuntimeException         FIRTH_INVALID_ROW       22000 | SELECT sys.rbm32_or_agg(CAST(string(id) AS BINARY)) FROM range(1)
            IllegalArgumentException      FIRTH_INVALID_ARGUMENT  22023 | CALL sys.nope()
            AnalysisException             TABLE_OR_VIEW_NOT_FOUND 42P01 | CALL sys.tier('errors.absent')
            AnalysisException             FIRTH_LEASE_NOT_FOUND   42704 | CALL sys.release_lease('absent')
            AnalysisException             TABLE_OR_VIEW_NOT_FOUND 42P01 | REFRESH MATERIALIZED VIEW errors.absent
            IllegalArgumentException      FIRTH_INVALID_ARGUMENT  22023 | DROP MATERIALIZED VIEW errors.`a b`
            UnsupportedOperationException FIRTH_UNSUPPORTED       0A000 | CREATE MATERIALIZED VIEW errors.v AS SELECT k, rand() r FROM errors.log
            """)
    void inSql(String expected, String statement) {
        assertRaises(expected, () -> sql(statement));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            TABLE_OR_VIEW_NOT_FOUND      | SELECT * FROM errors.absent
            TABLE_OR_VIEW_ALREADY_EXISTS | CREATE TABLE errors.log (k INT)
            SCHEMA_NOT_FOUND             | CREATE TABLE absent.t (k INT)
            SCHEMA_ALREADY_EXISTS        | CREATE DATABASE errors
            SCHEMA_NOT_EMPTY             | DROP DATABASE errors
            """)
    void sparksOwnErrorsStayItsOwn(String condition, String statement) {
        SparkThrowable error = (SparkThrowable) catchThrowable(() -> sql(statement));
        assertThat(error.getCondition()).isEqualTo(condition);
        assertThat(error.getMessageParameters()).doesNotContainKey("code");
    }

    private static DataFrameReader format(String table) {
        return SPARK.read()
                .format("firth")
                .option("path", SPARK.conf().get("spark.sql.catalog.firth.path"))
                .option("table", table);
    }

    @Test
    void withoutACatalog() {
        assertRaises(BAD_OPTION, () -> format("errors.log").option("nope", 1).load());
        assertRaises(
                "AnalysisException TABLE_OR_VIEW_NOT_FOUND 42P01",
                () -> format("errors.absent").load());
    }

    private static void withCatalog(Map<String, String> options, Consumer<String> use) {
        String name = TestTable.unused().name();
        Map<String, String> settings = new HashMap<>(Map.of("spark.sql.catalog." + name, FirthCatalog.class.getName()));
        options.forEach((option, value) -> settings.put("spark.sql.catalog." + name + "." + option, value));
        TestSpark.withSettings(settings, () -> use.accept(name));
    }

    @Test
    void aCatalogsSettings() {
        withCatalog(Map.of("nope", "1"), catalog -> {
            assertRaises(BAD_OPTION, () -> sql("SHOW DATABASES IN " + catalog));
            assertRaises(BAD_OPTION, () -> sql("SHOW MATERIALIZED VIEWS IN " + catalog));
        });
    }

    @Test
    void aServerThatCannotBeReached() {
        String address = "127.0.0.1:" + FreePorts.next();
        withCatalog(
                Map.of("bootstrap.servers", address, "client.connect.timeout", "1ms"),
                catalog -> Stream.of(
                                "SHOW DATABASES IN %s", "SELECT * FROM %s.default.t", "SELECT * FROM %s.sys.leases")
                        .forEach(statement -> assertRaises(
                                "SparkRuntimeException FIRTH_UNAVAILABLE 08006",
                                () -> sql(statement.formatted(catalog)))));
    }

    @Test
    @Tag("slow")
    void aMissingGrant() throws Exception {
        Authority authority = new Authority(TestSpark.scratch());
        Map<String, String> options =
                new HashMap<>(Map.of("path", TestSpark.scratch().toString(), "security.authentication", "certificate"));
        options.putAll(authority.issue("tls.", "server"));
        options.putAll(authority.issue("client.tls.", "guest"));
        withCatalog(
                options,
                catalog -> assertRaises(
                        "SparkRuntimeException FIRTH_PERMISSION_DENIED 42501",
                        () -> sql("CREATE DATABASE " + catalog + ".mine")));
    }

    @Test
    void aStatementThatLoses() {
        TestTable t = TestTable.create("k INT, v INT", TestTable.KEYED);
        t.insert("VALUES (1, 1)");
        PlainSession.SPARK.sql("CACHE TABLE " + t.name());
        try (UpsertWriter writer =
                TestSpark.connection().table(TablePath.parse(t.name())).newUpsertWriter()) {
            writer.upsert(Row.of(1, 2));
        }
        assertRaises(
                "SparkRuntimeException FIRTH_WRITE_CONFLICT 40001",
                () -> PlainSession.SPARK.sql("INSERT INTO %s SELECT k, v + 1 FROM %1$s".formatted(t.name())));
        PlainSession.SPARK.sql("UNCACHE TABLE " + t.name());
    }

    @Test
    void aTaskWhoseRowsHaveExpired() {
        TestTable t = TestTable.create("k INT", "table.log.ttl=1ms");
        t.insert("VALUES (1)");
        Dataset<?> planned = t.query("SELECT * FROM {t}");
        planned.collect();
        t.expire();
        assertRaises("SparkRuntimeException FIRTH_OFFSET_EXPIRED 72000", planned::collect);
    }

    @Test
    @Tag("slow")
    void aTaskWhoseLakeFileIsGone() throws IOException {
        Path lake = TestSpark.scratch();
        TestTable t = TestTable.create(TestTable.Storage.PAIMON, "k INT", "table.datalake.location=" + lake);
        t.insert("VALUES (1)");
        t.tier();
        try (Stream<Path> files = Files.walk(lake)) {
            for (Path file :
                    files.filter(file -> file.toString().endsWith(".parquet")).toList()) {
                Files.delete(file);
            }
        }
        assertRaises("SparkRuntimeException FIRTH_IO_ERROR 58030", () -> t.sql("SELECT k FROM {t$lake}"));
    }

    @Test
    void aLookupJoinsTask() {
        TestTable t = TestTable.create("k STRING, v INT", TestTable.KEYED, "table.record.max-size=1kb");
        assertRaises(
                "SparkRuntimeException FIRTH_LIMIT_EXCEEDED 54000",
                () -> t.sql(
                        "SELECT v FROM range(1) JOIN {t} WITH ('lookup.insert-if-not-exists' = 'true') ON k = repeat(string(id), 5000)"));
    }

    @Test
    void aStreamFailsAsSparksDoWithFirthsErrorAsTheCause() {
        Throwable failed = catchThrowable(() -> new Checkpoint()
                        .run(
                                SPARK.readStream()
                                        .table("errors.keyed")
                                        .selectExpr("nullif(k, 1) k", "v")
                                        .writeStream(),
                                TestTable.create("k INT, v INT", TestTable.KEYED)))
                .getCause();
        assertThat(failed).isInstanceOf(StreamingQueryException.class).hasMessageContaining("[FIRTH_INVALID_ROW]");
        assertIs("SparkRuntimeException FIRTH_INVALID_ROW 22000", failed.getCause());
    }
}
