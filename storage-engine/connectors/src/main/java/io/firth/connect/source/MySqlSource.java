package io.firth.connect.source;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableMap;
import io.firth.connect.job.Database;
import io.firth.connect.job.Sql;
import io.firth.proto.UpstreamFact;
import io.firth.proto.UpstreamTable;
import io.firth.spec.ConnectorRules;
import java.math.BigInteger;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** MySQL or MariaDB, as one of its replicas. */
record MySqlSource(Database database, Sql sql) implements Source {
    private static final String COLUMNS = """
      SELECT c.table_schema, c.table_name, k.names,
        CASE WHEN k.names IS NULL THEN 'has no primary key. Add one'
          WHEN t.table_type <> 'BASE TABLE' THEN 'is system-versioned, so its log has old rows too'
          WHEN %s AND f.name IS NOT NULL
            THEN 'has a foreign key that cascades, which the binary log does not show. Change that, or set ignore.cascades=true' END,
        c.column_name, c.column_type, if(c.is_nullable = 'NO', 2, coalesce(c.column_default, 'NULL') <> 'NULL' OR c.extra <> ''), 0,
              CASE WHEN t.engine NOT IN (SELECT engine FROM information_schema.engines WHERE transactions = 'YES')
                THEN concat('is stored by ', t.engine, ', so reading it would block its writers. Use ALTER TABLE ... ENGINE = InnoDB') END
      FROM information_schema.columns c
        JOIN information_schema.tables t ON t.table_schema = database() AND BINARY t.table_name = c.table_name
        LEFT JOIN (SELECT table_name AS name, group_concat(column_name ORDER BY seq_in_index) AS names FROM information_schema.statistics
          WHERE table_schema = database() AND index_name = 'PRIMARY' GROUP BY table_name) k ON BINARY k.name = c.table_name
        LEFT JOIN (SELECT DISTINCT table_name AS name FROM information_schema.referential_constraints WHERE constraint_schema = database()
          AND (delete_rule IN ('CASCADE', 'SET NULL') OR update_rule IN ('CASCADE', 'SET NULL'))) f ON BINARY f.name = c.table_name
      WHERE c.table_schema = database() AND t.table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')
      ORDER BY 2, c.ordinal_position""";

    private static final Map<String, String> NEEDED = ImmutableMap.of(
            "log_bin",
            "ON",
            "binlog_format",
            "ROW",
            "binlog_row_image",
            "FULL",
            "binlog_row_value_options",
            "",
            "log_bin_compress",
            "OFF");

    private static final int LOCK_WAIT_TIMEOUT = 1205;

    private boolean isMariaDb() throws SQLException {
        return sql.value("SELECT version()").contains("MariaDB");
    }

    @Override
    public void checkSettings() throws SQLException {
        List<String> changes = new ArrayList<>();
        for (List<String> variable : sql.run("SHOW GLOBAL VARIABLES LIKE '%bin%'")) {
            String needed = NEEDED.get(variable.get(0));
            if (needed != null && !needed.equalsIgnoreCase(variable.get(1))) {
                changes.add("%s is '%s' and must be '%s'".formatted(variable.get(0), variable.get(1), needed));
            }
        }
        SqlSources.require(
                changes.isEmpty(),
                "The server's " + String.join(", and ", changes) + ". Change its configuration, and restart it.");
        String grants = sql.run("SHOW GRANTS").stream()
                .map(row -> row.get(0))
                .filter(grant -> grant.contains(" ON *.* "))
                .collect(joining());
        SqlSources.require(
                grants.contains("ALL PRIVILEGES")
                        || Stream.of("RELOAD", "REPLICATION (SLAVE|REPLICA)", "REPLICATION CLIENT|BINLOG MONITOR")
                                .allMatch(right ->
                                        Pattern.compile(right).matcher(grants).find()),
                "The user may not replicate. Run GRANT RELOAD, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO it.");
        SqlSources.require(
                logsReplicatedChanges() || !isReplica(),
                "The server is a replica that leaves what it replicates out of its binary log. Turn on log_slave_updates, and restart it.");
        for (List<String> status : logStatus()) {
            Predicate<String> listsIt =
                    names -> Splitter.on(',').splitToList(names).contains(defaultSchema());
            SqlSources.require(
                    (status.get(2).isEmpty() || listsIt.test(status.get(2))) && !listsIt.test(status.get(3)),
                    "The binary log leaves the database out. Change binlog-do-db or binlog-ignore-db, and restart the server.");
        }
    }

    /** MySQL 8.2 renamed some statements. */
    private boolean isAtLeast82() throws SQLException {
        return !sql.value("SELECT version()").matches("(5|8\\.[01])\\..*|.*MariaDB.*");
    }

    private List<List<String>> logStatus() throws SQLException {
        return sql.run(isAtLeast82() ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS");
    }

    private boolean logsReplicatedChanges() throws SQLException {
        return sql.run(
                        "SHOW GLOBAL VARIABLES WHERE variable_name IN ('log_slave_updates', 'log_replica_updates') AND value = 'OFF'")
                .isEmpty();
    }

    /** MariaDB lists its primaries only to a user with one more right. */
    private boolean isReplica() throws SQLException {
        return !sql.run(
                        isMariaDb()
                                ? "SHOW GLOBAL STATUS WHERE variable_name = 'Slaves_running' AND value <> '0'"
                                : isAtLeast82() ? "SHOW REPLICA STATUS" : "SHOW SLAVE STATUS")
                .isEmpty();
    }

    @Override
    public List<UpstreamTable> tables(TablePatterns patterns) throws SQLException {
        List<UpstreamTable> tables = SqlSources.tables(
                database, sql, patterns, COLUMNS.formatted(!database.option(ConnectorRules.IGNORE_CASCADES)));
        if (!isMariaDb()) {
            return tables;
        }
        // It may have replicated for a while, and stopped again.
        UpstreamFact replicated = UpstreamFact.newBuilder()
                .setValue(logsReplicatedChanges() ? "" : sql.value("SELECT @@gtid_slave_pos"))
                .build();
        return tables.stream()
                .map(table ->
                        table.toBuilder().putFacts("replicated", replicated).build())
                .toList();
    }

    @Override
    public String defaultSchema() {
        return database.url().database();
    }

    @Override
    public Map<String, String> engineSettings(List<UpstreamTable> tables, Engine.Purpose purpose) throws SQLException {
        boolean maria = isMariaDb();
        Map<String, String> settings = SqlSources.engineSettings(
                database,
                maria ? "io.debezium.connector.mariadb.MariaDbConnector" : "io.debezium.connector.mysql.MySqlConnector",
                tables);
        // Its default streams the rows.
        settings.remove("snapshot.fetch.size");
        settings.putAll(Map.of(
                "database.include.list",
                TablePatterns.exactly(defaultSchema()),
                "database.server.id",
                Long.toString(
                        1_000_000 + Long.parseLong(database.meta().getUid().substring(0, 7), 16)),
                "database.ssl.mode",
                maria
                        ? database.byTls("disable", "trust", "verify-full")
                        : database.byTls("disabled", "required", "verify_identity"),
                "database.allowPublicKeyRetrieval",
                "true",
                "database.initial.statements",
                "SET time_zone = '+00:00'",
                "bigint.unsigned.handling.mode",
                "precise",
                "schema.history.internal.store.only.captured.databases.ddl",
                "true",
                // Its own reconnecting can resume in the middle of a transaction.
                "connect.keep.alive",
                "false",
                // It also sets how often an idle server speaks.
                "connect.keep.alive.interval.ms",
                "2500",
                "snapshot.query.mode",
                "custom"));
        settings.putAll(Map.of(
                "converters",
                "text",
                "text.type",
                MySqlText.class.getName(),
                "snapshot.query.mode.custom.name",
                MySqlCopyQuery.NAME,
                "text.binary.json",
                Boolean.toString(!maria),
                "snapshot.locking.mode",
                "none"));
        if (purpose != Engine.Purpose.READ) {
            settings.putAll(Map.of("snapshot.mode", "custom", "snapshot.mode.custom.name", BinlogTap.NAME));
        }
        if (!maria) {
            settings.put("database.connectionTimeZone", "UTC");
        }
        return settings;
    }

    @Override
    public boolean endsTransactions() {
        return true;
    }

    /** The offset at a transaction's end is that of its start, with a count. After a start from one, heartbeats lack the count. */
    @Override
    public boolean rereadsFrom(Map<String, ?> offset) {
        return isInTransaction(offset);
    }

    static boolean isInTransaction(Map<String, ?> offset) {
        return offset.get("transaction_id") != null;
    }

    @Override
    public boolean endsSilently() {
        return true;
    }

    /** MariaDB's servers have no random id. */
    @Override
    public String origin() throws SQLException {
        return sql.value(
                isMariaDb()
                        ? "SELECT concat_ws(' ', @@server_id, @@hostname, @@port, @@datadir)"
                        : "SELECT @@server_uuid");
    }

    /** The start of a new file, which MySQL begins only once the transactions in the last one are committed. */
    @Override
    public BigInteger mark() throws SQLException {
        sql.run("FLUSH LOCAL BINARY LOGS");
        return place(logStatus().get(0).get(0), 0);
    }

    @Override
    public BigInteger place(Map<String, ?> offset) {
        return placeOf(offset);
    }

    static BigInteger placeOf(Map<String, ?> offset) {
        return offset.get("file") instanceof String file && offset.get("pos") instanceof Number position
                ? place(file, position.longValue())
                : BigInteger.ZERO;
    }

    static BigInteger place(String file, long position) {
        return new BigInteger(file.substring(file.lastIndexOf('.') + 1))
                .shiftLeft(Long.SIZE)
                .add(BigInteger.valueOf(position));
    }

    /** A transaction is in the log a moment before queries see it. They see all before this place. */
    private BigInteger visible() throws SQLException {
        if (!isMariaDb()) {
            return mark();
        }
        sql.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
        sql.run("START TRANSACTION WITH CONSISTENT SNAPSHOT");
        List<List<String>> status = sql.run("SHOW STATUS LIKE 'binlog_snapshot_%'");
        sql.run("COMMIT");
        return place(status.get(0).get(1), Long.parseLong(status.get(1).get(1)));
    }

    @Override
    public Reading beginReading(List<UpstreamTable> tables) throws SQLException {
        BigInteger start = visible();
        Sql probe = new Sql(database.jdbc());
        probe.run("SET SESSION lock_wait_timeout = 1");
        return new ProbedReading(new Reading.From(start, this), probe, tables, LOCK_WAIT_TIMEOUT);
    }

    @Override
    public Optional<BinlogStatements> statements(Coverage coverage, Map<String, ?> start, Optional<Reading> reading)
            throws SQLException {
        return Optional.of(new BinlogStatements(
                defaultSchema(),
                Long.parseLong(sql.value("SELECT @@server_id")),
                coverage,
                start,
                reading.map(ProbedReading.class::cast)));
    }
}
