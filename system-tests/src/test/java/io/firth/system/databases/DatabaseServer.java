package io.firth.system.databases;

import static java.util.stream.Collectors.joining;
import static org.awaitility.Awaitility.await;

import com.google.common.base.Ascii;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import io.firth.disk.Disk;
import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.testing.FreePorts;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.bson.Document;

/** A real database on loopback, with the database {@code shop} and the schema {@code back}. {@code .ci/full} installs the programs. */
final class DatabaseServer implements AutoCloseable {
    enum Kind {
        POSTGRESQL,
        MYSQL,
        MARIADB,
        MONGODB
    }

    /** That of the user {@code app}, which has only the rights that the manual asks for. MongoDB has no users here. */
    static final String PASSWORD = "s3cr&t p@ss/?";

    private static final boolean ROOT = System.getProperty("user.name").equals("root");
    private static final Path CONDA = Checkout.HOME.resolve("target/databases");

    final Kind kind;
    private final Path folder = Files.createTempDirectory("firth-db");
    private final Path data = folder.resolve("data");
    private final int port = FreePorts.next();
    private final MongoClient mongo;
    private Child child;

    DatabaseServer(Kind kind) throws Exception {
        this.kind = kind;
        mongo = kind == Kind.MONGODB
                ? MongoClients.create("mongodb://127.0.0.1:" + port + "/?serverSelectionTimeoutMS=500")
                : null;
        switch (kind) {
            case POSTGRESQL -> {
                if (ROOT) {
                    Files.setOwner(
                            folder,
                            folder.getFileSystem()
                                    .getUserPrincipalLookupService()
                                    .lookupPrincipalByName("nobody"));
                }
                run(postgres(
                        "initdb", "-D", data, "-U", "root", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"));
                Files.write(
                        data.resolve("pg_hba.conf"),
                        List.of("host all root 127.0.0.1/32 trust", "host all all 127.0.0.1/32 scram-sha-256"));
                Files.write(data.resolve("postgresql.auto.conf"), List.of("wal_level = logical"));
            }
            case MYSQL -> run(mysqld("--initialize-insecure"));
            case MARIADB ->
                run(List.of(
                        "mariadb-install-db",
                        "--no-defaults",
                        "--datadir=" + data,
                        "--auth-root-authentication-method=normal",
                        "--skip-test-db"));
            case MONGODB -> Files.createDirectories(data);
        }
        start();
        if (kind == Kind.POSTGRESQL) {
            execute(
                    "root",
                    "postgres",
                    "CREATE USER app REPLICATION PASSWORD '" + PASSWORD + "'",
                    "CREATE DATABASE shop OWNER app");
            sql("CREATE SCHEMA back");
        } else if (kind != Kind.MONGODB) {
            execute(
                    "root",
                    "",
                    "CREATE DATABASE shop CHARACTER SET utf8mb4",
                    "CREATE USER app@'127.0.0.1' IDENTIFIED BY '" + PASSWORD + "'",
                    "GRANT ALL ON shop.* TO app@'127.0.0.1'",
                    "CREATE DATABASE back",
                    "GRANT ALL ON back.* TO app@'127.0.0.1'",
                    "GRANT RELOAD, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO app@'127.0.0.1'");
        }
    }

    private void run(List<?> command) throws Exception {
        new Child(folder, Map.of(), command).finish().success();
    }

    /** PostgreSQL refuses to run as root. */
    private static List<Object> postgres(String program, Object... arguments) throws IOException {
        List<Object> command = new ArrayList<>(
                ROOT ? List.of("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups") : List.of());
        command.add(Collections.max(Disk.list(Path.of("/usr/lib/postgresql"))).resolve("bin/" + program));
        command.addAll(List.of(arguments));
        return command;
    }

    /** In a zone of its own, which must not show in any value. */
    private List<Object> mysqld(String last) {
        return List.of(
                kind == Kind.MYSQL ? CONDA.resolve("mysql/bin/mysqld") : "/usr/sbin/mariadbd",
                "--no-defaults",
                "--user=" + System.getProperty("user.name"),
                "--datadir=" + data,
                "--socket=" + folder.resolve("socket"),
                "--bind-address=127.0.0.1",
                "--port=" + port,
                "--server-id=1",
                "--log-bin=binlog",
                "--binlog-format=ROW",
                "--default-time-zone=+05:30",
                "--performance-schema=OFF",
                "--loose-mysqlx=OFF",
                last);
    }

    void start() throws IOException {
        child = new Child(
                folder,
                Map.of(),
                switch (kind) {
                    case POSTGRESQL ->
                        postgres(
                                "postgres",
                                "-D",
                                data,
                                "-h",
                                "127.0.0.1",
                                "-p",
                                port,
                                "-k",
                                "",
                                "-c",
                                "timezone=Asia/Kolkata");
                    case MYSQL, MARIADB -> mysqld("--sync-binlog=1");
                    case MONGODB ->
                        List.of(
                                CONDA.resolve("mongodb/bin/mongod"),
                                "--dbpath",
                                data,
                                "--bind_ip",
                                "127.0.0.1",
                                "--port",
                                port,
                                "--replSet",
                                "one",
                                "--nounixsocket",
                                "--wiredTigerCacheSizeGB",
                                "0.25");
                });
        child.awaitThat(this::isUp);
    }

    private boolean isUp() {
        try {
            if (kind != Kind.MONGODB) {
                execute("root", kind == Kind.POSTGRESQL ? "postgres" : "");
                return true;
            }
            Document hello = mongo.getDatabase("admin").runCommand(new Document("hello", 1));
            if (!hello.containsKey("setName")) {
                mongo.getDatabase("admin")
                        .runCommand(Document.parse("{replSetInitiate: {_id: 'one', members: [{_id: 0, host: '127.0.0.1:"
                                + port + "'}]}}"));
            }
            return hello.getBoolean("isWritablePrimary");
        } catch (SQLException | com.mongodb.MongoException notYet) {
            return false;
        }
    }

    /** With SIGKILL. */
    void restart() throws IOException {
        List<ProcessHandle> helpers = child.process().descendants().toList();
        child.close();
        // PostgreSQL does not start while one of them has its memory.
        await().atMost(Child.PATIENCE)
                .until(() -> helpers.stream()
                        .noneMatch(helper -> helper.info().command().isPresent()));
        start();
    }

    String url() {
        return Ascii.toLowerCase(kind.name()) + "://" + (kind == Kind.MONGODB ? "" : "app@") + "127.0.0.1:" + port
                + "/shop";
    }

    com.mongodb.client.MongoCollection<Document> collection(String name) {
        return collection("shop", name);
    }

    com.mongodb.client.MongoCollection<Document> collection(String database, String name) {
        return mongo.getDatabase(database).getCollection(name).withWriteConcern(com.mongodb.WriteConcern.MAJORITY);
    }

    /** Double quotes are for names in every kind. */
    private java.sql.Connection connect(String user, String database) throws SQLException {
        String address = "://127.0.0.1:" + port + "/" + database;
        return DriverManager.getConnection(
                kind == Kind.POSTGRESQL
                        ? "jdbc:postgresql" + address
                        : "jdbc:mariadb" + address
                                + "?allowPublicKeyRetrieval=true&sessionVariables=sql_mode=ANSI_QUOTES",
                user,
                user.equals("app") ? PASSWORD : "");
    }

    java.sql.Connection connect() throws SQLException {
        return connect("app", "shop");
    }

    void execute(String user, String database, String... statements) throws SQLException {
        try (java.sql.Connection connection = connect(user, database);
                java.sql.Statement statement = connection.createStatement()) {
            for (String one : statements) {
                statement.execute(one);
            }
        }
    }

    void sql(String... statements) throws SQLException {
        execute("app", "shop", statements);
    }

    /** Each row as its values with bars between them, in sorted order. */
    List<String> rows(String query) throws SQLException {
        try (java.sql.Connection connection = connect();
                java.sql.Statement statement = connection.createStatement();
                ResultSet result = statement.executeQuery(query)) {
            List<String> rows = new ArrayList<>();
            while (result.next()) {
                List<String> cells = new ArrayList<>();
                for (int i = 1; i <= result.getMetaData().getColumnCount(); i++) {
                    cells.add(result.getString(i));
                }
                rows.add(cells.stream().map(String::valueOf).collect(joining("|")));
            }
            return rows.stream().sorted().toList();
        }
    }

    @Override
    public void close() throws IOException {
        if (mongo != null) {
            mongo.close();
        }
        child.close();
        Disk.deleteTree(folder);
    }
}
