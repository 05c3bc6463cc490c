package io.firth.system.databases;

import static io.firth.system.databases.ConnectorRig.source;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.common.base.Ascii;
import com.google.common.collect.Iterables;
import io.firth.proto.ConnectorMeta;
import io.firth.system.databases.DatabaseServer.Kind;
import io.firth.system.rig.Child;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What changes PostgreSQL's rows without a word in its log, and what a connector could do to its application. */
@Tag("integration")
@EnabledOnOs(OS.LINUX)
class PostgresMirrorsIT {
    @RegisterExtension
    static final ConnectorServer SERVER = new ConnectorServer();

    private static ConnectorRig rig;

    @BeforeAll
    static void start() throws IOException {
        rig = SERVER.rig();
    }

    @Test
    void theNewestPostgresWithItsExtensions(@TempDir Path folder) throws Exception {
        try (DatabaseServer database = new DatabaseServer(Kind.NEW_POSTGRESQL)) {
            database.execute("root", "shop", "CREATE EXTENSION vector", "CREATE EXTENSION postgis");
            database.sql(
                    "CREATE TABLE stored (id int PRIMARY KEY, n int, twice int GENERATED ALWAYS AS (2 * n) STORED)",
                    "ALTER TABLE stored REPLICA IDENTITY FULL",
                    "INSERT INTO stored VALUES (1, 1)",
                    "CREATE TABLE large (id int PRIMARY KEY, n int, v vector, h halfvec, s sparsevec, g geometry, e geography)",
                    "INSERT INTO large SELECT 1, 0, v, v, v, g, g FROM (SELECT array_agg(random())::vector v, ST_SetSRID(ST_MakeLine(ST_Point(random(), random())), 4326) g FROM generate_series(1, 3000)) made",
                    "CREATE TABLE virtual (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (2 * id) VIRTUAL)",
                    "ALTER TABLE virtual REPLICA IDENTITY FULL");
            assertThatThrownBy(() -> rig.connectors().create(source("newest", database, "public.*")))
                    .hasMessageContaining("public.virtual has a virtual generated column");
            rig.start(source("newest", database, "public.*", "!virtual"));
            assertThat(rig.schema("newest.large"))
                    .isEqualTo(
                            "id INT, n INT, v ARRAY<DOUBLE>, h ARRAY<FLOAT>, s STRING, g STRUCT<wkb: BINARY, srid: INT>, e STRUCT<wkb: BINARY, srid: INT>");

            database.sql(
                    "UPDATE stored SET n = 2",
                    "UPDATE large SET n = 1",
                    "INSERT INTO large SELECT 2, n, v, h, s, g, e FROM large",
                    "UPDATE large SET id = 3 WHERE id = 2");

            rig.eventually(() -> assertThat(rig.rows("newest.stored")).containsExactly("1|2|4"));
            assertThat(Child.firth(
                                    folder,
                                    "sql",
                                    "--servers",
                                    SERVER.process().address(),
                                    "--format",
                                    "csv",
                                    "-e",
                                    "CALL sys.verify_connector('newest')")
                            .finish()
                            .success()
                            .lines())
                    .containsExactly(
                            "source,mirror,rows,differing,keys,repaired",
                            "public.large,newest.large,2,0,[],false",
                            "public.stored,newest.stored,1,0,[],false");
            assertThat(rig.records("newest.large"))
                    .as("an insert, an update, an insert and a move")
                    .isEqualTo(6);
            assertThat(rig.connection().admin().listTables("newest")).hasSize(2);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"POSTGRESQL", "NEW_POSTGRESQL"})
    void aTableThatChangesUnloggedIsCopiedAlone(Kind kind) throws Exception {
        String name = Ascii.toLowerCase(kind.name());
        List<String> partitioned = List.of("attached", "detached", "dropped", "emptied");
        try (DatabaseServer database = new DatabaseServer(kind)) {
            for (String table : partitioned) {
                database.sql(
                        ("CREATE TABLE %1$s (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE %1$s1 PARTITION OF %1$s FOR VALUES IN (1);"
                                        + " CREATE TABLE %1$s2 PARTITION OF %1$s FOR VALUES IN (2); INSERT INTO %1$s VALUES (1), (2)")
                                .formatted(table));
            }
            database.sql(
                    "CREATE TYPE mood AS ENUM ('glad', 'sad')",
                    "CREATE TABLE moods (id int PRIMARY KEY, m mood)",
                    "INSERT INTO moods VALUES (1, 'glad'), (2, 'sad')",
                    "CREATE TABLE recast (id int PRIMARY KEY, n int)",
                    "INSERT INTO recast SELECT g, g FROM generate_series(1, 100) g",
                    "CREATE TABLE quiet (id int PRIMARY KEY)",
                    "INSERT INTO quiet VALUES (1)");
            rig.start(source(name, database, "*ed", "moods", "recast", "quiet"));
            String scans = "SELECT seq_tup_read FROM pg_stat_user_tables WHERE relname = 'quiet'";
            rig.eventually(() -> assertThat(database.rows(scans)).containsExactly("1"));

            database.sql(
                    "BEGIN; CREATE TABLE back.more (LIKE attached INCLUDING ALL); INSERT INTO back.more VALUES (3); ALTER TABLE attached ATTACH PARTITION back.more DEFAULT;"
                            + " ALTER TABLE detached DETACH PARTITION detached1; DROP TABLE dropped1; TRUNCATE emptied1; ALTER TYPE mood RENAME VALUE 'sad' TO 'blue';"
                            + " UPDATE recast SET n = -1 WHERE id = 1; ALTER TABLE recast ALTER n TYPE int USING CASE WHEN id < 3 THEN 0 ELSE n END; INSERT INTO quiet VALUES (2); COMMIT");

            for (String table : Iterables.concat(partitioned, List.of("moods", "recast"))) {
                rig.awaitMirrored(database, name, table);
            }
            rig.eventually(() -> assertThat(rig.rows(name + ".quiet")).containsExactly("1", "2"));
            assertThat(database.rows(scans)).as("no second read").containsExactly("1");
            assertThat(rig.records(name + ".recast"))
                    .as("two rows updated, one of them perhaps twice")
                    .isBetween(104L, 106L);

            // It is gone before the connector can see it.
            database.sql(
                    "CREATE TABLE brief PARTITION OF dropped DEFAULT; INSERT INTO dropped VALUES (7)",
                    "DROP TABLE brief",
                    "INSERT INTO dropped VALUES (2) ON CONFLICT DO NOTHING",
                    "INSERT INTO quiet VALUES (3)");
            rig.eventually(() -> assertThat(rig.rows(name + ".quiet")).hasSize(3));
            rig.awaitMirrored(database, name, "dropped");
        }
    }

    @Test
    void aMirrorFollowsColumnChangesWithoutACopy() throws Exception {
        try (DatabaseServer database = new DatabaseServer(Kind.POSTGRESQL)) {
            database.sql(
                    "CREATE TABLE people (id int PRIMARY KEY, a text, b text, gone int, price numeric(5, 2), n int)",
                    "INSERT INTO people SELECT g, 'a', 'b', g, 1.5, g FROM generate_series(1, 100) g");
            rig.start(source("columns", database, "people"));
            String scans = "SELECT seq_tup_read FROM pg_stat_user_tables WHERE relname = 'people'";
            rig.eventually(() -> assertThat(database.rows(scans)).containsExactly("100"));
            // Rows on both sides of the change, which the connector finds only afterwards.
            rig.pause("columns");
            database.sql(
                    "INSERT INTO people VALUES (101, 'early a', 'early b', 1, 1, 1)",
                    "BEGIN; ALTER TABLE people RENAME a TO c; ALTER TABLE people RENAME b TO a; ALTER TABLE people RENAME c TO b; ALTER TABLE people DROP gone; COMMIT",
                    "INSERT INTO people VALUES (102, 'late b', 'late a', 1, 1)");
            rig.connectors().resume("columns", false);
            rig.eventually(() -> assertThat(rig.rows("columns.people"))
                    .hasSize(102)
                    .contains("101|early a|early b|1.00|1", "102|late b|late a|1.00|1"));
            database.sql(
                    "ALTER TABLE people ALTER price TYPE numeric(12, 2)",
                    "INSERT INTO people VALUES (103, 'x', 'y', 1000000, 1)");
            rig.eventually(() -> assertThat(rig.rows("columns.people")).contains("103|x|y|1000000.00|1"));
            assertThat(rig.schema("columns.people"))
                    .isEqualTo("id INT, b STRING, a STRING, price DECIMAL(12,2), n INT");
            assertThat(database.rows(scans)).as("no second read").containsExactly("100");
            // PostgreSQL rewrites the table for the one, and the other is in the key.
            database.sql(
                    "ALTER TABLE people ALTER n TYPE bigint",
                    "ALTER TABLE people RENAME id TO person",
                    "INSERT INTO people VALUES (104, 'x', 'y', 1, 5000000000)");
            rig.awaitMirrored(database, "columns", "people");
            assertThat(rig.schema("columns.people")).startsWith("person INT").endsWith("n BIGINT");
            assertThat(rig.records("columns.people")).as("only the inserts").isEqualTo(104);
            aSinkFollowsToo(database);
        }
    }

    private static void aSinkFollowsToo(DatabaseServer database) throws Exception {
        rig.start(ConnectorRig.sink("onward", database, "columns.people").setInto("back"));
        database.sql(
                "ALTER TABLE people DROP b",
                "ALTER TABLE people RENAME a TO name",
                "ALTER TABLE people ALTER price TYPE numeric(20, 2)",
                "INSERT INTO people VALUES (105, 'z', 100000000000000, 1)");
        rig.eventually(() -> assertThat(database.rows("SELECT * FROM back.people"))
                .isEqualTo(database.rows("SELECT * FROM people")));
        assertThat(database.rows("SELECT name FROM back.people WHERE person = 1"))
                .containsExactly("b");
    }

    @Test
    void theApplicationComesFirst() throws Exception {
        try (DatabaseServer database = new DatabaseServer(Kind.POSTGRESQL)) {
            database.sql(
                    "CREATE TABLE a (id int PRIMARY KEY, n int, twice int GENERATED ALWAYS AS (2 * n) STORED)",
                    "INSERT INTO a VALUES (1, 1)",
                    "CREATE TABLE b (id int PRIMARY KEY)");
            ConnectorMeta.Builder connector =
                    source("polite", database, "a", "b").putOptions("source.log.limit", "8mb");
            assertThatThrownBy(() -> rig.connectors().create(connector))
                    .hasMessageContaining("generated column 'twice'");
            rig.start(connector.putOptions("ignore.generated", "true"));
            assertThat(rig.rows("polite.a")).containsExactly("1|1");
            aReadGivesWay(database);

            database.sql("ALTER TABLE a DROP CONSTRAINT a_pkey");
            assertThat(rig.awaitState("polite", "FAILED").lastError()).contains("public.a has no primary key");
            database.sql("UPDATE a SET n = 2", "ALTER TABLE a ADD PRIMARY KEY (id)");

            await().atMost(Child.PATIENCE)
                    .until(() -> SERVER.process()
                            .metrics()
                            .contains("firth_connector_source_log_bytes{connector=\"polite\"}"));
            assertThat(rig.connectors().describe("polite").sourceLogBytes()).isBetween(1L, 8L << 20);
            database.sql(
                    "SELECT pg_logical_emit_message(true, 'filler', repeat('x', 9000000))", "INSERT INTO b VALUES (1)");
            await().atMost(Child.PATIENCE)
                    .pollInterval(Duration.ofSeconds(1))
                    .until(() ->
                            database.rows("SELECT 1 FROM pg_replication_slots").isEmpty());
            rig.connectors().resume("polite", false);
            rig.awaitMirrored(database, "polite", "b");
            assertThat(rig.rows("polite.a")).containsExactly("1|2");
        }
    }

    /** The lock on the second table keeps the read going, with the first in hand. */
    private static void aReadGivesWay(DatabaseServer database) throws Exception {
        try (java.sql.Connection holder = database.connect();
                java.sql.Statement statement = holder.createStatement()) {
            statement.execute("BEGIN; LOCK b");
            CompletableFuture<?> verifying = CompletableFuture.supplyAsync(() -> rig.differences("polite"));
            rig.eventually(() -> assertThat(
                            database.rows("SELECT 1 FROM pg_locks WHERE relation = 'b'::regclass AND NOT granted"))
                    .hasSize(1));

            database.sql("SET lock_timeout = '60s'", "ALTER TABLE a ALTER n SET DEFAULT 0");

            assertThatThrownBy(verifying::get).hasMessageContaining("gave way");
        }
    }
}
