package io.firth.connect.source;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableMap;
import io.firth.connect.job.Database;
import io.firth.connect.job.Sql;
import io.firth.proto.UpstreamTable;
import io.firth.spec.ConnectorRules;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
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
        c.column_name, c.column_type, c.is_nullable = 'NO' OR coalesce(c.column_default, 'NULL') <> 'NULL' OR c.extra <> '', 0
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
        boolean renamed = !isMariaDb() && !sql.value("SELECT version()").matches("(5|8\\.[01])\\..*");
        for (List<String> status : sql.run(renamed ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS")) {
            Predicate<String> listsIt =
                    names -> Splitter.on(',').splitToList(names).contains(defaultSchema());
            SqlSources.require(
                    (status.get(2).isEmpty() || listsIt.test(status.get(2))) && !listsIt.test(status.get(3)),
                    "The binary log leaves the database out. Change binlog-do-db or binlog-ignore-db, and restart the server.");
        }
    }

    @Override
    public List<UpstreamTable> tables(TablePatterns patterns) throws SQLException {
        return SqlSources.tables(sql, patterns, COLUMNS.formatted(!database.option(ConnectorRules.IGNORE_CASCADES)));
    }

    @Override
    public String defaultSchema() {
        return database.url().database();
    }

    @Override
    public Map<String, String> engineSettings(List<UpstreamTable> tables) throws SQLException {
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
                MySqlCopyQuery.NAME));
        if (!maria) {
            settings.put("database.connectionTimeZone", "UTC");
        }
        return settings;
    }

    @Override
    public boolean endsTransactions() {
        return true;
    }
}
