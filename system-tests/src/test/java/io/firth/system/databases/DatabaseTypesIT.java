package io.firth.system.databases;

import static io.firth.system.databases.ConnectorRig.sink;
import static io.firth.system.databases.ConnectorRig.source;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.common.base.Ascii;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.mongodb.MongoNamespace;
import io.firth.client.Admin;
import io.firth.client.AppendWriter;
import io.firth.client.Table;
import io.firth.client.UpsertWriter;
import io.firth.system.databases.DatabaseServer.Kind;
import io.firth.system.rig.Child;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.SoftAssertions;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.bson.Document;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What each kind of database gives and takes: its types, and its changes other than plain writes. */
@Tag("integration")
@EnabledOnOs(OS.LINUX)
class DatabaseTypesIT {
    private static final String LARGE = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 400) n)";

    @RegisterExtension
    static final ConnectorServer SERVER = new ConnectorServer();

    private static ConnectorRig rig;

    @BeforeAll
    static void start() throws IOException {
        rig = SERVER.rig();
    }

    /** The columns of one table, a line for each: its type, a value, and what these become. */
    private record Columns(String lines) {
        List<String> part(int index) {
            return lines.lines().map(line -> line.split("\\|")[index].strip()).toList();
        }

        String numbered(int index) {
            return IntStream.range(0, part(0).size())
                    .mapToObj(i -> "c" + i + " " + part(index).get(i))
                    .collect(joining(", "));
        }

        String insert(int id) {
            return "INSERT INTO typed VALUES (" + id + ", " + String.join(", ", part(1)) + ")";
        }

        /** The first row has come by the copy, and the second comes by the log. */
        void check(DatabaseServer database, String mirror) throws Exception {
            database.sql(insert(2), "INSERT INTO typed (id) VALUES (3)");
            rig.eventually(() -> assertThat(rig.rows(mirror)).hasSize(3));
            List<String> rows = rig.rows(mirror);
            String values = String.join("|", part(3));
            SoftAssertions.assertSoftly(all -> {
                all.assertThat(rig.schema(mirror)).isEqualTo("id INT, " + numbered(2));
                all.assertThat(rows.subList(0, 2)).containsExactly("1|" + values, "2|" + values);
                all.assertThat(rows.get(2)).matches("3(\\|null)+");
            });
            assertThat(rig.lakeRows(mirror)).isEqualTo(rows);
            assertThat(rig.differences(TablePath.parse(mirror).database())).isEmpty();
        }
    }

    @Test
    void postgresql() throws Exception {
        Columns columns = new Columns("""
        bigint          | -9223372036854775808 | BIGINT | -9223372036854775808
        numeric(38,10)  | 9999999999999999999999999999.0000000001 | DECIMAL(38,10) | 9999999999999999999999999999.0000000001
        numeric         | 1e40 + 0.5 | STRING | 10000000000000000000000000000000000000000.5
        numeric(5)      | 12345 | DECIMAL(5,0) | 12345
        real            | 1.2345678 | FLOAT | 1.2345678
        float8          | 'NaN' | DOUBLE | NaN
        money           | -12.5 | DECIMAL(21,4) | -12.5000
        boolean         | true | BOOLEAN | true
        text            | 'é😀''"' | STRING | é😀'"
        bytea           | '\\x00ff' | BINARY | 00ff
        uuid            | 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11' | STRING | a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11
        jsonb           | '{"a": 1.50}' | STRING | {"a": 1.50}
        date            | '1500-03-01' | DATE | 1500-03-01
        timestamp       | '1500-03-01 02:30:00.000001' | TIMESTAMP_NTZ | 1500-03-01T02:30:00.000001
        timestamp(0)    | '1969-12-31 23:59:59' | TIMESTAMP_NTZ | 1969-12-31T23:59:59
        timestamptz     | '2026-03-29 02:30:00.000001+02' | TIMESTAMP | 2026-03-29T00:30:00.000001Z
        time            | '23:59:59.000001' | STRING | 23:59:59.000001
        interval        | '1 year 2 days 0.5 seconds' | STRING | P1Y0M2DT0H0M0.5S
        mood            | 'glad' | STRING | glad
        inet            | '10.0.0.0/8' | STRING | 10.0.0.0/8
        int[]           | '{1,NULL}' | ARRAY<INT> | [1, null]
        text[]          | '{"a,b","NULL","{"}' | ARRAY<STRING> | [a,b, NULL, {]
        numeric(4,2)[]  | '{1.5}' | ARRAY<DECIMAL(4,2)> | [1.50]
        bytea[]         | ARRAY['\\x00ff'::bytea] | ARRAY<BINARY> | [00ff]
        boolean[]       | '{t,f}' | ARRAY<BOOLEAN> | [true, false]
        mood[]          | '{glad}' | ARRAY<STRING> | [glad]
        timestamptz[]   | '{"2026-01-01 00:00:00.000001+01"}' | ARRAY<TIMESTAMP> | [2025-12-31T23:00:00.000001Z]
        tsvector        | 'a' | STRING | 'a'
        pair            | ROW(1) | BINARY | 283129""");
        try (DatabaseServer database = new DatabaseServer(Kind.POSTGRESQL)) {
            database.sql(
                    "CREATE TYPE mood AS ENUM ('glad')",
                    "CREATE TYPE pair AS (n int)",
                    "CREATE TABLE typed (id int PRIMARY KEY, " + columns.numbered(0) + ")",
                    columns.insert(1),
                    "CREATE TABLE docs (id int PRIMARY KEY, n int DEFAULT 7, body text, raw bytea, vector float8[])",
                    "CREATE TABLE \"Odd, \"\"name\" (\"A b\" int, k text, PRIMARY KEY (k, \"A b\"))",
                    "CREATE TABLE keyless (n int)");
            String password = "--password=file:"
                    + Files.writeString(
                            SERVER.passwords().resolve("shop"), "\uFEFF" + DatabaseServer.PASSWORD + "\r\n");
            assertThat(SERVER.firth("create", "pg", "--source", database.url(), "--tables", "public.*", password)
                            .err())
                    .contains("public.keyless has no primary key");
            SERVER.firth(
                            "create",
                            "pg",
                            "--source",
                            database.url(),
                            "--tables",
                            "public.*,!KEYLESS",
                            "--into",
                            "pg",
                            "-o",
                            "bucket.num=2",
                            password)
                    .success();
            rig.awaitState("pg", "RUNNING");
            columns.check(database, "pg.typed");
            assertThat(rig.rows("pg.odd___name")).isEmpty();
            rig.eventually(
                    () -> assertThat(rig.connectors().describe("pg").lagMs()).isZero());
            largeValuesSurviveUpdatesThatLeaveThemOut(database);
            aRestartLosesNothingOfATransactionThatBeganBeforeIt(database);
            columnsAndTruncationFollow(database);
            aRowThatDoesNotFitStopsIt(database);
            aSinkTakesEveryType(database, "\\x00ff|t|2025-12-31 23:00:00.000001+00", "[1, null]");

            SERVER.firth("drop", "pg").success();
            assertThat(
                            database.rows(
                                    "SELECT slot_name::text FROM pg_replication_slots UNION SELECT pubname FROM pg_publication"))
                    .isEmpty();
            database.execute("root", "shop", "ALTER SYSTEM SET wal_level = replica", "CHECKPOINT");
            database.restart();
            assertThatThrownBy(() -> rig.connectors().create(source("pg", database, "docs")))
                    .hasMessageContaining("wal_level = logical");
        }
    }

    private static void largeValuesSurviveUpdatesThatLeaveThemOut(DatabaseServer database) throws Exception {
        database.sql("INSERT INTO docs VALUES (1, NULL, " + LARGE + ", " + LARGE
                + "::bytea, (SELECT array_agg(sqrt(n)) FROM generate_series(1, 2000) n))");
        rig.eventually(() -> assertThat(rig.rows("pg.docs")).hasSize(1));
        String large = rig.rows("pg.docs").get(0).substring("1|null".length());
        // The second transaction is larger than the heap that is kept for it.
        database.sql(
                "UPDATE docs SET n = 1",
                "BEGIN; INSERT INTO docs SELECT g, 0, body, raw, vector FROM docs, generate_series(2, 1000) g; UPDATE docs SET id = -id, n = 2 WHERE id <= 2;"
                        + " DELETE FROM docs WHERE id > 0; COMMIT");
        rig.eventually(() -> assertThat(rig.rows("pg.docs")).containsExactly("-1|2" + large, "-2|2" + large));
    }

    private static void aRestartLosesNothingOfATransactionThatBeganBeforeIt(DatabaseServer database) throws Exception {
        try (java.sql.Connection open = database.connect();
                java.sql.Statement statement = open.createStatement()) {
            open.setAutoCommit(false);
            statement.execute("INSERT INTO docs VALUES (11)");
            database.sql("INSERT INTO docs VALUES (12)");
            // Its record begins where that commit's ends.
            statement.execute("INSERT INTO docs VALUES (13)");
            await().atMost(Child.PATIENCE).until(() -> rig.rows("pg.docs").size() == 3);
            rig.connectors().pause("pg");
            rig.eventually(
                    () -> assertThat(rig.connectors().describe("pg").server()).isNull());
            open.commit();
        }
        rig.connectors().resume("pg", false);
        rig.eventually(() -> assertThat(rig.rows("pg.docs")).hasSize(5));

        String written = database.rows("SELECT pg_current_wal_lsn()").get(0);
        rig.eventually(() -> assertThat(
                        database.rows("SELECT confirmed_flush_lsn > '" + written + "' FROM pg_replication_slots"))
                .containsExactly("t"));
    }

    private static void columnsAndTruncationFollow(DatabaseServer database) throws Exception {
        database.sql(
                "BEGIN; INSERT INTO docs VALUES (5); TRUNCATE docs; INSERT INTO docs VALUES (6); ALTER TABLE docs ADD added text; INSERT INTO docs (id, added) VALUES (7, 'x'); COMMIT");
        rig.eventually(() ->
                assertThat(rig.rows("pg.docs")).containsExactly("6|7|null|null|null|null", "7|7|null|null|null|x"));
        // The log has no rows for these.
        database.sql(
                "ALTER TABLE docs ADD filled int DEFAULT 9",
                "CREATE TABLE later AS SELECT 1 AS id; ALTER TABLE later ADD PRIMARY KEY (id)");
        rig.eventually(() ->
                assertThat(rig.rows("pg.docs")).containsExactly("6|7|null|null|null|null|9", "7|7|null|null|null|x|9"));
        rig.eventually(() -> assertThat(rig.rows("pg.later")).containsExactly("1"));
    }

    private static void aRowThatDoesNotFitStopsIt(DatabaseServer database) throws Exception {
        database.sql("BEGIN; INSERT INTO later VALUES (2); INSERT INTO typed (id, c1) VALUES (41, 'NaN'); COMMIT");
        assertThat(rig.awaitState("pg", "FAILED").lastError()).contains("(id=41) of public.typed", "'c1'");
        assertThat(SERVER.firth("list").success()).contains("FAILED", "id=41");
        await().atMost(Child.PATIENCE).until(() -> SERVER.process().metrics().contains("firth_connectors_failing 1.0"));
        assertThat(rig.rows("pg.later")).containsExactly("1");

        database.sql("UPDATE typed SET c1 = 0 WHERE id = 41");
        SERVER.firth("resume", "pg", "--copy").success();
        rig.eventually(() -> assertThat(rig.rows("pg.later")).containsExactly("1", "2"));
    }

    @ParameterizedTest
    @EnumSource(names = {"MYSQL", "MARIADB"})
    void mysql(Kind kind) throws Exception {
        Columns columns = new Columns("""
        tinyint unsigned  | 255 | SMALLINT | 255
        int unsigned      | 4294967295 | BIGINT | 4294967295
        bigint unsigned   | 18446744073709551615 | DECIMAL(20,0) | 18446744073709551615
        boolean           | 2 | SMALLINT | 2
        decimal(38,10)    | -9999999999999999999999999999.0000000001 | DECIMAL(38,10) | -9999999999999999999999999999.0000000001
        decimal(65,2)     | 10000000000000000000000000000000000000000.5 | STRING | 10000000000000000000000000000000000000000.50
        float             | 1.2345678 | FLOAT | 1.2345678
        double            | 0.1 | DOUBLE | 0.1
        text              | 'é😀''' | STRING | é😀'
        varchar(9) character set latin1 | 'é' | STRING | é
        binary(3)         | x'00ff00' | BINARY | 00ff00
        blob              | x'00ff' | BINARY | 00ff
        json              | '"a"' | STRING | "a"
        enum('a,b','c')   | 'a,b' | STRING | a,b
        set('x','y')      | 'x,y' | STRING | x,y
        date              | '0050-03-01' | DATE | 0050-03-01
        date              | '0000-00-00' | DATE | null
        datetime(6)       | '1500-03-01 02:30:00.000001' | TIMESTAMP_NTZ | 1500-03-01T02:30:00.000001
        timestamp(6) null | from_unixtime(1.000001) | TIMESTAMP | 1970-01-01T00:00:01.000001Z
        time(6)           | '-838:59:58.000001' | STRING | -838:59:58.000001
        bit(9)            | 257 | BINARY | 0101
                year              | 2026 | INT | 2026""");
        String name = Ascii.toLowerCase(kind.name());
        try (DatabaseServer database = new DatabaseServer(kind)) {
            database.sql(
                    "CREATE TABLE typed (id int PRIMARY KEY, " + columns.numbered(0) + ")",
                    columns.insert(1),
                    "CREATE TABLE plain (id varchar(9) PRIMARY KEY, n int DEFAULT 7)");
            createSaysWhatToChange(database);
            rig.start(source(name, database, "typed", "shop.pla*"));
            columns.check(database, name + ".typed");

            database.sql(
                    "INSERT INTO plain VALUES ('x', 1)",
                    "TRUNCATE plain",
                    "INSERT INTO plain VALUES ('a', NULL)",
                    "ALTER TABLE plain ADD added boolean",
                    "UPDATE plain SET id = 'A', added = 3");
            rig.eventually(() -> assertThat(rig.rows(name + ".plain")).containsExactly("A|null|3"));
            long reported = rig.connectors().withPosition(name).getNow();
            rig.eventually(() -> assertThat(
                            rig.connectors().withPosition(name).getConnectors(0).getReportedAt())
                    .as("an idle server's heartbeat")
                    .isGreaterThan(reported + 2000));
            database.sql(
                    "CREATE TABLE other LIKE plain",
                    "INSERT INTO other VALUES ('swapped', 1, 1)",
                    "RENAME TABLE plain TO gone, other TO plain");
            rig.eventually(() -> assertThat(rig.rows(name + ".plain")).containsExactly("swapped|1|1"));
            aSinkTakesEveryType(
                    database, "00FF|1|2025-12-31 23:00:00.000001", kind == Kind.MYSQL ? "[1, null]" : "[1,null]");
        }
    }

    private static void createSaysWhatToChange(DatabaseServer database) throws Exception {
        ThrowingCallable creation = () -> rig.connectors().create(source("refused", database, "child"));
        database.sql(
                "CREATE TABLE child (id int PRIMARY KEY, FOREIGN KEY (id) REFERENCES typed (id) ON DELETE CASCADE)");
        assertThatThrownBy(creation).hasMessageContaining("ignore.cascades=true");
        database.sql("DROP TABLE child");
        database.execute(
                "root", "", "SET GLOBAL binlog_row_image = MINIMAL", "REVOKE RELOAD ON *.* FROM app@'127.0.0.1'");
        assertThatThrownBy(creation).hasMessageContaining("binlog_row_image is 'MINIMAL' and must be 'FULL'");
        database.execute("root", "", "SET GLOBAL binlog_row_image = FULL");
        assertThatThrownBy(creation).hasMessageContaining("GRANT RELOAD");
        database.execute("root", "", "GRANT RELOAD ON *.* TO app@'127.0.0.1'");
    }

    /** Sinks a log table, and a keyed one whose names need quoting. Returns that one. */
    private static Table tablesForSink(DatabaseServer database) {
        String space = "to_" + Ascii.toLowerCase(database.kind.name());
        Admin admin = rig.connection().admin();
        admin.createDatabase(space);
        Table keyed = admin.createTable(
                new TablePath(space, "order"),
                TableDefinition.of(
                                Field.of("k\"`ey", DataType.STRING),
                                Field.of("raw", DataType.BINARY),
                                Field.of("flag", DataType.BOOLEAN),
                                Field.of("at", DataType.TIMESTAMP),
                                Field.of("sum", DataType.decimal(30, 2)),
                                Field.of("list", DataType.array(DataType.INT)),
                                Field.of("ratio", DataType.DOUBLE))
                        .withPrimaryKey("k\"`ey"));
        Table log = admin.createTable(new TablePath(space, "clicks"), TableDefinition.of(Field.of("n", DataType.INT)));
        try (UpsertWriter writer = keyed.newUpsertWriter();
                AppendWriter appender = log.newAppendWriter()) {
            for (String key : List.of("'); --", "a", "A", "a ")) {
                writer.upsert(Row.of(
                        key,
                        new byte[] {0, -1},
                        true,
                        Instant.parse("2025-12-31T23:00:00.000001Z"),
                        new BigDecimal("1234567890123456789012345.67"),
                        Arrays.asList(1, null),
                        0.5));
                appender.append(Row.of(1));
            }
        }
        rig.start(sink(space, database, space + ".order", space + ".clicks"));
        admin.addColumns(log.path(), Field.of("added", DataType.INT));
        try (UpsertWriter writer = keyed.newUpsertWriter();
                AppendWriter appender = rig.connection().table(log.path()).newAppendWriter()) {
            writer.delete(Row.of("A"));
            appender.append(Row.of(1, 5));
        }
        return keyed;
    }

    private static void aSinkTakesEveryType(DatabaseServer database, String values, String list) throws Exception {
        rig.connectors().list().forEach(connector -> rig.connectors().pause(connector.name()));
        Table keyed = tablesForSink(database);
        String query = "SELECT \"k\"\"`ey\", " + (database.kind == Kind.POSTGRESQL ? "raw" : "hex(raw)")
                + ", flag, at, sum, list FROM \"order\"";
        rig.eventually(() -> assertThat(database.rows(query))
                .isEqualTo(Stream.of("'); --", "a ", "a")
                        .map(key -> key + "|" + values + "|1234567890123456789012345.67|" + list)
                        .toList()));
        rig.eventually(() -> assertThat(database.rows("SELECT count(*), sum(added) FROM clicks"))
                .containsExactly("5|5"));
        String sink = keyed.path().database();
        rig.eventually(() -> assertThat(rig.connectors().describe(sink).lagMs()).isZero());

        try (UpsertWriter writer = keyed.newUpsertWriter("k\"`ey", "ratio")) {
            writer.upsert(Row.of("bad\0", Double.NaN));
        }
        assertThat(rig.awaitState(sink, "FAILED").lastError()).contains("ey=\"bad", "cannot be written");
        rig.connectors().drop(sink, false);
        assertThat(rig.connection().cluster().leases())
                .noneMatch(lease -> lease.getName().startsWith("connector")
                        && lease.getTableId()
                                == rig.connection()
                                        .cluster()
                                        .table(keyed.path())
                                        .id());
    }

    @Test
    void mongodb() throws Exception {
        try (DatabaseServer database = new DatabaseServer(Kind.MONGODB)) {
            String fields =
                    "\"n\": {\"$numberLong\": \"9007199254740993\"}, \"d\": {\"$numberDecimal\": \"1.10\"}, \"b\": {\"$binary\": \"AP8=\", \"$type\": \"00\"}, \"l\": [1.5, null]}";
            database.collection("typed").insertOne(Document.parse("{_id: 1, " + fields));
            rig.start(source("mongo", database, "typed"));
            database.collection("typed").insertOne(Document.parse("{_id: '1', " + fields));
            rig.eventually(() -> assertThat(Lists.transform(rig.rows("mongo.typed"), row -> row.replace(" ", "")))
                    .containsExactly(
                            ("\"1\"|{\"_id\":\"1\"," + fields).replace(" ", ""),
                            ("1|{\"_id\":1," + fields).replace(" ", "")));

            database.collection("typed").drop();
            database.collection("typed").insertOne(Document.parse("{_id: 2}"));
            rig.eventually(() -> assertThat(rig.rows("mongo.typed")).containsExactly("2|{\"_id\": 2}"));
            assertThat(rig.differences("mongo")).isEmpty();

            database.collection("typed").renameCollection(new MongoNamespace("shop", "aside"));
            database.collection("aside").insertOne(Document.parse("{_id: 3}"));
            database.collection("aside").renameCollection(new MongoNamespace("shop", "typed"));
            rig.eventually(
                    () -> assertThat(rig.rows("mongo.typed")).containsExactly("2|{\"_id\": 2}", "3|{\"_id\": 3}"));

            Table keyed = tablesForSink(database);
            rig.eventually(() -> assertThat(database.collection("order").distinct("_id", String.class))
                    .containsExactlyInAnyOrder("'); --", "a", "a "));
            assertThat(database.collection("order").find().first())
                    .containsEntry("sum", org.bson.types.Decimal128.parse("1234567890123456789012345.67"))
                    .containsEntry("list", Arrays.asList(1, null));
            rig.eventually(() ->
                    assertThat(database.collection("clicks").countDocuments()).isEqualTo(5));
            aSinkThatWakesUpWritesNothing(database, keyed);
        }
    }

    /** The process cannot tell this from a successor that took over while it was frozen. */
    private static void aSinkThatWakesUpWritesNothing(DatabaseServer database, Table keyed) throws Exception {
        rig.pause("mongo");
        rig.awaitState("to_mongodb", "RUNNING");
        ProcessHandle sink = Iterables.getOnlyElement(SERVER.process()
                .child()
                .process()
                .children()
                .filter(child -> child.info().commandLine().orElse("").contains("to_mongodb"))
                .toList());
        database.collection("_firth_fences")
                .updateMany(new Document(), Document.parse("{$set: {writer: 'successor'}}"));

        try (UpsertWriter writer = keyed.newUpsertWriter()) {
            writer.delete(Row.of("a"));
        }

        await().atMost(Child.PATIENCE).until(() -> !sink.isAlive());
        assertThat(database.collection("order").distinct("_id", String.class)).contains("a");
        rig.eventually(() -> assertThat(database.collection("order").distinct("_id", String.class))
                .doesNotContain("a"));
    }
}
