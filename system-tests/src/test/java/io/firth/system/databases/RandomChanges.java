package io.firth.system.databases;

import com.google.common.collect.Lists;
import com.google.common.util.concurrent.Uninterruptibles;
import com.mongodb.MongoException;
import com.mongodb.MongoNamespace;
import com.mongodb.client.model.RenameCollectionOptions;
import com.mongodb.client.model.UpdateOptions;
import io.firth.system.databases.DatabaseServer.Kind;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import org.bson.Document;

/** Random statements on three tables of a database. Their seed decides them, but not their timing. */
final class RandomChanges {
    static final List<String> TABLES = List.of("plain", "shifting", "parts");

    private static final int KEYS = 200;
    private static final int UNKNOWN_XID = 1397;

    private final DatabaseServer database;
    private final Random random;
    private final boolean postgres;
    private int names;

    RandomChanges(DatabaseServer database, Random random) throws SQLException {
        this.database = database;
        this.random = random;
        postgres = database.kind.isPostgres();
        if (database.kind == Kind.MONGODB) {
            TABLES.forEach(table -> database.collection(table).insertOne(new Document("_id", -1)));
            return;
        }
        database.sql(
                create("plain"),
                create("shifting"),
                create("parts")
                        + (postgres
                                ? " PARTITION BY RANGE (id); CREATE TABLE low PARTITION OF parts FOR VALUES FROM (MINVALUE) TO (100); CREATE TABLE high PARTITION OF parts DEFAULT"
                                : " PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (100), PARTITION high VALUES LESS THAN MAXVALUE)"));
    }

    private static String create(String table) {
        return "CREATE TABLE " + table + " (id int PRIMARY KEY, n int, body text)";
    }

    /** One transaction, which a kill, a change of the table or a taken key may fail. For any thread. */
    void writeRows(Random own) {
        try {
            if (database.kind == Kind.MONGODB) {
                writeDocuments(own);
            } else {
                transact(own);
            }
        } catch (SQLException | MongoException expected) {
            Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(50));
        }
    }

    private void writeDocuments(Random own) {
        for (String table : TABLES) {
            database.collection(table)
                    .updateOne(
                            new Document("_id", own.nextInt(KEYS)),
                            new Document("$set", new Document("n", own.nextInt())),
                            new UpdateOptions().upsert(true));
            database.collection(table).deleteOne(new Document("_id", own.nextInt(2 * KEYS)));
        }
    }

    private void transact(Random own) throws SQLException {
        try (java.sql.Connection connection = database.connect();
                java.sql.Statement statement = connection.createStatement()) {
            boolean xa = !postgres && own.nextInt(3) == 0;
            if (!postgres) {
                commitWhatAKillLeftPrepared(statement);
            }
            statement.execute(xa ? "XA START 'rows'" : "BEGIN");
            for (String table : TABLES) {
                int key = own.nextInt(KEYS);
                byte[] body = new byte[own.nextInt(4) == 0 ? 5000 : 2];
                own.nextBytes(body);
                statement.execute(
                        "DELETE FROM %s WHERE id IN (%d, %d, %d)".formatted(table, key, key + 1, own.nextInt(KEYS)));
                statement.execute("INSERT INTO %s (id, n, body) VALUES (%d, %d, '%s')"
                        .formatted(table, key, own.nextInt(1000), HexFormat.of().formatHex(body)));
                // PostgreSQL leaves a large body out of these.
                statement.execute("UPDATE %s SET id = %d WHERE id = %d".formatted(table, key + 1, own.nextInt(KEYS)));
                statement.execute("UPDATE %s SET n = n + 1 WHERE id %% 50 = %d".formatted(table, own.nextInt(50)));
            }
            String end = own.nextInt(10) == 0 ? "ROLLBACK" : "COMMIT";
            if (xa) {
                statement.execute("XA END 'rows'");
                statement.execute("XA PREPARE 'rows'");
            }
            statement.execute(xa ? "XA " + end + " 'rows'" : end);
        }
    }

    private static void commitWhatAKillLeftPrepared(java.sql.Statement statement) throws SQLException {
        try {
            statement.execute("XA COMMIT 'rows'");
        } catch (SQLException e) {
            if (e.getErrorCode() != UNKNOWN_XID) {
                throw e;
            }
        }
    }

    /** Returns what it did. */
    String changeATable() throws SQLException {
        String table = TABLES.get(random.nextInt(TABLES.size()));
        if (database.kind == Kind.MONGODB) {
            return changeACollection(table);
        }
        List<String> choices = Lists.newArrayList(
                "TRUNCATE " + table,
                "ALTER TABLE " + table + " ADD NEW int",
                "ALTER TABLE " + table + " ADD NEW int DEFAULT 5",
                "ALTER TABLE shifting DROP n, ADD n int DEFAULT 1",
                "CREATE INDEX NEW ON " + table + " (n)",
                create("extra_NEW") + "; INSERT INTO extra_NEW VALUES (1, 1, '')");
        choices.addAll(
                postgres
                        ? List.of(
                                "ALTER TABLE " + table + " ALTER n TYPE int USING n / 2",
                                "TRUNCATE low",
                                "ALTER TABLE parts DETACH PARTITION high; UPDATE high SET n = 0; ALTER TABLE parts ATTACH PARTITION high DEFAULT",
                                create("NEW")
                                        + "; INSERT INTO NEW SELECT id, -n, body FROM plain; ALTER TABLE plain RENAME TO old_NEW; ALTER TABLE NEW RENAME TO plain",
                                "VACUUM FULL " + table)
                        : List.of(
                                "ALTER TABLE parts TRUNCATE PARTITION low",
                                "ALTER TABLE " + table + " MODIFY n int AFTER body",
                                create("NEW")
                                        + "; INSERT INTO NEW SELECT id, -n, body FROM plain; RENAME TABLE plain TO old_NEW, NEW TO plain",
                                "XA START 'NEW'; INSERT INTO plain (id, n) VALUES (-2, 0); XA END 'NEW'; XA PREPARE 'NEW'; XA ROLLBACK 'NEW'"));
        String statements = choices.get(random.nextInt(choices.size())).replace("NEW", "x" + ++names);
        database.sql(statements.split("; "));
        return statements;
    }

    private String changeACollection(String name) {
        switch (random.nextInt(3)) {
            case 0 -> {
                database.collection(name).drop();
                database.collection(name).insertOne(new Document("_id", KEYS * 2));
                return "drop " + name;
            }
            case 1 -> {
                database.collection("next").insertOne(new Document("_id", -1));
                rename("next", name);
                return "replace " + name;
            }
            default -> {
                rename(name, "next");
                database.collection("next").insertOne(new Document("_id", KEYS * 2 + ++names));
                rename("next", name);
                return "rename " + name + " and back";
            }
        }
    }

    private void rename(String from, String to) {
        database.collection(from)
                .renameCollection(new MongoNamespace("shop", to), new RenameCollectionOptions().dropTarget(true));
    }
}
