package io.firth.system.databases;

import static io.firth.system.databases.ConnectorRig.source;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Ascii;
import io.firth.system.databases.DatabaseServer.Kind;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What changes the rows of MySQL and MariaDB without rows in the log, and servers that are not what they seem. */
@Tag("integration")
@EnabledOnOs(OS.LINUX)
class MySqlMirrorsIT {
    @RegisterExtension
    static final ConnectorServer SERVER = new ConnectorServer();

    private static ConnectorRig rig;

    @BeforeAll
    static void start() throws IOException {
        rig = SERVER.rig();
    }

    private static void create(DatabaseServer database, int value, String... tables) throws SQLException {
        for (String table : tables) {
            database.sql(
                    "CREATE TABLE " + table + " (id int PRIMARY KEY, n int)",
                    "INSERT INTO " + table + " VALUES (1, " + value + "), (2, NULL)");
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"MYSQL", "MARIADB"})
    void statementsWithoutRowsAreFollowedByCopies(Kind kind) throws Exception {
        String name = Ascii.toLowerCase(kind.name());
        try (DatabaseServer database = new DatabaseServer(kind)) {
            create(database, 1, "readded", "undone", "kept");
            database.sql(
                    "CREATE TABLE docs (id int PRIMARY KEY, j json)",
                    "CREATE TABLE locking (id int PRIMARY KEY) ENGINE = MyISAM");
            assertThatThrownBy(() -> rig.connectors().create(source(name, database, "*")))
                    .hasMessageContaining("shop.locking is stored by MyISAM");
            rig.start(source(name, database, "*", "!locking"));

            onlyCommittedXaRowsArrive(database, name);
            database.sql(
                    "INSERT INTO docs VALUES (1, '{\"b\": [1.50, 2e23, 0.1, 18446744073709551615, null], \"a\": \"é\\\\n/\"}'), (2, JSON_ARRAY(1.10, 0.12345678901234567890123))");
            rig.eventually(() -> assertThat(rig.rows(name + ".docs")).hasSize(2));

            database.sql("ALTER TABLE readded DROP COLUMN n, ADD COLUMN n int");
            rig.awaitMirrored(database, name, "readded");
            assertThat(rig.records(name + ".readded"))
                    .as("two inserts, and one row updated")
                    .isEqualTo(4);
            assertThat(rig.differences(name)).isEmpty();
            assertThat(rig.records(name + ".docs")).isEqualTo(2);

            // No transaction follows it.
            database.sql("TRUNCATE undone");
            rig.awaitMirrored(database, name, "undone");

            database.execute("root", "shop", "SET binlog_format = STATEMENT", "UPDATE kept SET n = 7");
            rig.awaitMirrored(database, name, "kept");

            rig.pause(name);
            database.execute("root", "", "DROP DATABASE shop", "CREATE DATABASE shop");
            create(database, 9, "kept");
            rig.connectors().resume(name, false);
            rig.awaitMirrored(database, name, "kept");
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"MYSQL", "MARIADB"})
    void aMirrorFollowsColumnChangesWithoutACopy(Kind kind) throws Exception {
        String name = "columns_" + Ascii.toLowerCase(kind.name());
        try (DatabaseServer database = new DatabaseServer(kind)) {
            database.sql(
                    "CREATE TABLE t (id int PRIMARY KEY, a int, gone int, n int NOT NULL DEFAULT 0)",
                    "INSERT INTO t VALUES (1, 1, 1, 1)");
            rig.start(source(name, database, "t"));
            // A copy would find it.
            database.execute("root", "shop", "SET sql_log_bin = 0", "INSERT INTO t VALUES (99, 0, 0, 0)");
            List<String> changes =
                    List.of("RENAME COLUMN a TO b", "DROP COLUMN gone", "CHANGE n wide BIGINT NOT NULL DEFAULT 0");
            for (int i = 0; i < changes.size(); i++) {
                int rows = 3 + 2 * i;
                database.sql(
                        "INSERT INTO t (id) VALUES (" + (rows - 1) + ")",
                        "ALTER TABLE t " + changes.get(i),
                        "INSERT INTO t (id, b) VALUES (" + rows + ", 7)");
                rig.eventually(() -> assertThat(rig.rows(name + ".t")).hasSize(rows));
                // The connector's position passes the change.
                database.sql("UPDATE t SET b = " + rows + " WHERE id = 1");
                rig.eventually(() -> assertThat(rig.rows(name + ".t").get(0)).startsWith("1|" + rows));
            }
            database.sql("UPDATE t SET wide = 5000000000 WHERE id = 1");
            rig.eventually(
                    () -> assertThat(rig.rows(name + ".t")).isEqualTo(database.rows("SELECT * FROM t WHERE id < 99")));
            assertThat(rig.schema(name + ".t")).isEqualTo("id INT, b INT, wide BIGINT");
            // The catalog shows this as a rename.
            database.sql("ALTER TABLE t DROP COLUMN wide, ADD COLUMN other BIGINT");
            rig.awaitMirrored(database, name, "t");
        }
    }

    private static void onlyCommittedXaRowsArrive(DatabaseServer database, String name) throws Exception {
        prepare(database, "late", "UPDATE undone SET n = 5 WHERE id = 1");
        prepare(database, "never", "INSERT INTO undone VALUES (3, 3)");
        database.sql("XA START 'one'", "INSERT INTO undone VALUES (4, 4)", "XA END 'one'", "XA COMMIT 'one' ONE PHASE");
        rig.eventually(() -> assertThat(rig.rows(name + ".undone")).contains("4|4"));
        assertThat(rig.rows(name + ".undone")).containsExactly("1|1", "2|null", "4|4");

        database.sql("XA ROLLBACK 'never'", "XA COMMIT 'late'");
        rig.awaitMirrored(database, name, "undone");
        assertThat(rig.records(name + ".undone"))
                .as("three inserts, and one row updated")
                .isEqualTo(5);
        assertThat(rig.connectors().describe(name).lastError()).isNull();

        // The log is never quiet, and has nothing but XA.
        rig.eventually(() -> {
            prepare(database, "busy", "UPDATE kept SET n = n + 1 WHERE id = 1");
            Thread.sleep(300);
            database.sql("XA COMMIT 'busy'");
            assertThat(rig.rows(name + ".kept")).doesNotContain("1|1");
        });

        prepare(database, "restarted", "INSERT INTO undone VALUES (6, 6)");
        database.sql("INSERT INTO kept VALUES (3, 3)");
        rig.awaitMirrored(database, name, "kept");
        rig.pause(name);
        database.sql("XA COMMIT 'restarted'");
        rig.connectors().resume(name, false);
        rig.awaitMirrored(database, name, "undone");
    }

    private static void prepare(DatabaseServer database, String xid, String statement) throws SQLException {
        database.sql("XA START '" + xid + "'", statement, "XA END '" + xid + "'", "XA PREPARE '" + xid + "'");
    }

    @Test
    void aReplicaMustLogWhatItReplicates() throws Exception {
        try (DatabaseServer primary = new DatabaseServer(Kind.MARIADB);
                DatabaseServer replica = new DatabaseServer(Kind.MARIADB)) {
            primary.execute("root", "", "RESET MASTER");
            create(primary, 1, "t");
            replica.execute(
                    "root",
                    "",
                    "CHANGE MASTER TO master_host = '127.0.0.1', master_port = " + primary.port()
                            + ", master_user = 'root'",
                    "START SLAVE");
            rig.eventually(() -> assertThat(replica.rows("SELECT * FROM t")).hasSize(2));
            assertThatThrownBy(() -> rig.connectors().create(source("replica", replica, "t")))
                    .hasMessageContaining("log_slave_updates");

            replica.restart("--log-slave-updates");
            rig.start(source("replica", replica, "t"));
            primary.sql("INSERT INTO t VALUES (3, 3)");
            rig.awaitMirrored(primary, "replica", "t");

            replica.restart();
            assertThat(rig.awaitState("replica", "FAILED").lastError()).contains("log_slave_updates");
        }
    }

    /** The two logs have the same names and lengths, so the old position is a valid one on the new server. */
    @Test
    void aFailoverIsNoticed() throws Exception {
        try (DatabaseServer first = new DatabaseServer(Kind.MARIADB);
                DatabaseServer second = new DatabaseServer(Kind.MARIADB)) {
            create(first, 1, "t");
            create(second, 2, "t");
            rig.start(source("failover", first, "t"));
            second.execute("root", "", "FLUSH BINARY LOGS");

            second.takeAddressOf(first);

            rig.awaitMirrored(second, "failover", "t");
            aReadGivesWay(second);
        }
    }

    private static void aReadGivesWay(DatabaseServer database) throws SQLException {
        try (java.sql.Connection holder = database.connect();
                java.sql.Statement statement = holder.createStatement()) {
            statement.execute("LOCK TABLES t WRITE");

            assertThatThrownBy(() -> rig.differences("failover")).hasMessageContaining("gave way");
        }
    }
}
