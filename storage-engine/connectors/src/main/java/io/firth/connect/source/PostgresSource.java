package io.firth.connect.source;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.util.concurrent.Uninterruptibles;
import io.firth.connect.job.Database;
import io.firth.connect.job.Sql;
import io.firth.proto.UpstreamTable;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** PostgreSQL, through a replication slot and a publication of its own. */
record PostgresSource(Database database, Sql sql) implements Source {
    private static final String COLUMNS = """
      SELECT n.nspname, c.relname, concat(c.oid, ' ', k.indkey),
        CASE WHEN k.indexrelid IS NULL THEN 'has no primary key. Add one'
          WHEN NOT k.indimmediate THEN 'has a deferrable primary key, which cannot identify a changed row'
          WHEN c.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid) THEN 'is inherited from. Mirror its children'
          WHEN c.relpersistence <> 'p' THEN 'is not logged. Use ALTER TABLE ... SET LOGGED'
          WHEN c.relreplident NOT IN ('d', 'f') THEN 'does not log its key. Use ALTER TABLE ... REPLICA IDENTITY DEFAULT'
          WHEN NOT pg_has_role(c.relowner, 'USAGE') THEN 'can be published only by its owner. Grant the user the role ' || c.relowner::regrole
          WHEN row_security_active(c.oid) THEN 'hides rows from the user. Give that BYPASSRLS' END,
        a.attname, concat(a.attnum, ' ', format_type(a.atttypid, a.atttypmod)),
        (a.atthasdef OR a.attnotnull OR a.atthasmissing)::int, (a.attgenerated <> '')::int
      FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
        LEFT JOIN pg_index k ON k.indrelid = c.oid AND k.indisprimary
      WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND n.nspname !~ '^pg_|^information_schema$'
      ORDER BY 1, 2, a.attnum""";

    private static final int RELEASE_ATTEMPTS = 50;

    /** Of the slot and of the publication. */
    private String name() {
        return "firth_" + database.meta().getUid();
    }

    @Override
    public void checkSettings() throws SQLException {
        SqlSources.require(
                Integer.parseInt(sql.value("SHOW server_version_num")) >= 130_000,
                "A source needs PostgreSQL 13 or later.");
        String level = sql.value("SHOW wal_level");
        SqlSources.require(
                level.equals("logical"),
                "PostgreSQL's wal_level is '" + level + "'. Run ALTER SYSTEM SET wal_level = logical, and restart it.");
        SqlSources.require(
                holds(
                        "SELECT rolsuper OR rolreplication OR EXISTS (SELECT FROM pg_roles r WHERE r.rolname = 'rds_replication' AND pg_has_role(r.oid, 'USAGE'))"
                                + " FROM pg_roles WHERE rolname = current_user"),
                "The user may not replicate. Run ALTER ROLE "
                        + sql.quoted(database.url().user()) + " REPLICATION.");
        SqlSources.require(
                holds("SELECT has_database_privilege(current_database(), 'CREATE')"),
                "The user may not make a publication. Grant it CREATE on the database.");
        SqlSources.require(
                holds(
                        "SELECT count(*) < current_setting('max_replication_slots')::int FROM pg_replication_slots WHERE slot_name <> '"
                                + name() + "'"),
                "PostgreSQL has no replication slot left. Raise max_replication_slots, and restart it.");
        SqlSources.require(
                !sql.value("SHOW max_wal_senders").equals("0"),
                "PostgreSQL's max_wal_senders is 0. Raise it, and restart.");
    }

    private boolean holds(String query) throws SQLException {
        return sql.value(query).startsWith("t");
    }

    @Override
    public List<UpstreamTable> tables(TablePatterns patterns) throws SQLException {
        return SqlSources.tables(sql, patterns, COLUMNS);
    }

    @Override
    public String defaultSchema() {
        return "public";
    }

    @Override
    public Map<String, String> engineSettings(List<UpstreamTable> tables) {
        Map<String, String> settings =
                SqlSources.engineSettings(database, "io.debezium.connector.postgresql.PostgresConnector", tables);
        database.tlsSettings().forEach((name, value) -> settings.put("database." + name, value));
        settings.putAll(Map.of(
                "database.dbname",
                database.url().database(),
                "plugin.name",
                "pgoutput",
                "slot.name",
                name(),
                "publication.name",
                name(),
                "publication.autocreate.mode",
                "disabled",
                "include.unknown.datatypes",
                "true",
                "interval.handling.mode",
                "string",
                "time.precision.mode",
                "adaptive_time_microseconds",
                "status.update.interval.ms",
                "2000"));
        settings.putAll(Map.of("converters", "text", "text.type", PostgresText.class.getName()));
        SqlSources.leaveOutUnlogged(settings, tables);
        return settings;
    }

    @Override
    public boolean endsTransactions() {
        return true;
    }

    /** Only a new slot starts exactly where a copy ends. */
    @Override
    public void prepare(List<UpstreamTable> tables) throws SQLException {
        cleanUp();
        List<String> names = new ArrayList<>();
        for (UpstreamTable table : tables) {
            names.add("ONLY " + sql.quoted(table.getSchema(), table.getName()));
        }
        sql.run("CREATE PUBLICATION " + name() + " FOR TABLE " + String.join(", ", names)
                + " WITH (publish_via_partition_root = true)");
    }

    @Override
    public boolean keepsChanges() throws SQLException {
        return holds(
                "SELECT wal_status <> 'lost' FROM pg_replication_slots JOIN pg_publication ON pubname = slot_name WHERE slot_name = '"
                        + name() + "'");
    }

    /** A slot starts where it was last confirmed, whatever earlier place is asked for. */
    @Override
    public boolean hasForgottenPast(JsonNode offset) throws SQLException {
        return holds("SELECT confirmed_flush_lsn - '0/0' > "
                + offset.path("lsn").asLong() + " FROM pg_replication_slots WHERE slot_name = '" + name() + "'");
    }

    @Override
    public void nudge() throws SQLException {
        sql.run("SELECT pg_logical_emit_message(true, 'firth', '')");
    }

    @Override
    public void cleanUp() throws SQLException {
        String ours = " FROM pg_replication_slots WHERE slot_name = ?";
        for (int attempt = 0;
                attempt < RELEASE_ATTEMPTS
                        && !sql.run("SELECT pg_terminate_backend(active_pid)" + ours + " AND active", name())
                                .isEmpty();
                attempt++) {
            Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(100));
        }
        sql.run("SELECT pg_drop_replication_slot(slot_name)" + ours, name());
        sql.run("DROP PUBLICATION IF EXISTS " + name());
    }
}
