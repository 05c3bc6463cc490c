package io.firth.connect.source;

import com.google.common.util.concurrent.Uninterruptibles;
import io.firth.connect.job.Database;
import io.firth.connect.job.Sql;
import io.firth.proto.UpstreamTable;
import java.math.BigInteger;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;

/** PostgreSQL, through a replication slot and a publication of its own. */
final class PostgresSource implements Source {
    private static final int RELEASE_ATTEMPTS = 50;
    private static final String OUR_SLOT = " FROM pg_replication_slots WHERE slot_name = ?";

    private final Database database;
    private final Sql sql;
    private final PostgresCatalog catalog;
    private final Publication publication;

    /** Of the slot and of the publication. */
    private final String name;

    PostgresSource(Database database, Sql sql) {
        this.database = database;
        this.sql = sql;
        name = "firth_" + database.meta().getUid();
        catalog = new PostgresCatalog(database, sql);
        publication = new Publication(sql, name);
    }

    @Override
    public void checkSettings() throws SQLException {
        SqlSources.require(
                Integer.parseInt(sql.value("SHOW server_version_num")) >= 130_000,
                "A source needs PostgreSQL 13 or later.");
        SqlSources.require(
                !holds("SELECT pg_is_in_recovery()"),
                "The server is a standby, which cannot have a publication. Name the primary.");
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
                        "SELECT count(*) < current_setting('max_replication_slots')::int FROM pg_replication_slots WHERE slot_name <> ?",
                        name),
                "PostgreSQL has no replication slot left. Raise max_replication_slots, and restart it.");
        SqlSources.require(
                !sql.value("SHOW max_wal_senders").equals("0"),
                "PostgreSQL's max_wal_senders is 0. Raise it, and restart.");
    }

    private boolean holds(String query, Object... values) throws SQLException {
        return sql.value(query, values).startsWith("t");
    }

    @Override
    public List<UpstreamTable> tables(TablePatterns patterns) throws SQLException {
        return catalog.tables(patterns, name);
    }

    @Override
    public String defaultSchema() {
        return "public";
    }

    @Override
    public Map<String, String> engineSettings(List<UpstreamTable> tables, Engine.Purpose purpose) {
        Map<String, String> settings =
                SqlSources.engineSettings(database, "io.debezium.connector.postgresql.PostgresConnector", tables);
        database.tlsSettings().forEach((name, value) -> settings.put("database." + name, value));
        settings.putAll(Map.of(
                "database.dbname",
                database.url().database(),
                "plugin.name",
                "pgoutput",
                "slot.name",
                name,
                "publication.name",
                name,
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
        settings.putAll(Map.of(
                "converters", "text", "text.type", PostgresText.class.getName(), "table.ignore.builtin", "false"));
        SqlSources.leaveOutUnlogged(settings, tables);
        return settings;
    }

    @Override
    public boolean endsTransactions() {
        return true;
    }

    @Override
    public boolean omitsValues() {
        return true;
    }

    /** The engine gives the end of the message's transaction. */
    @Override
    public BigInteger mark() throws SQLException {
        return new BigInteger(sql.value("SELECT pg_logical_emit_message(true, 'firth', '') - '0/0'"));
    }

    @Override
    public void nudge() throws SQLException {
        BigInteger unused = mark();
    }

    @Override
    public BigInteger place(Map<String, ?> offset) {
        return offset.get("lsn") instanceof Number lsn ? BigInteger.valueOf(lsn.longValue()) : BigInteger.ZERO;
    }

    @Override
    public Reading beginReading(List<UpstreamTable> tables) throws SQLException {
        return PostgresReading.begin(database, sql, tables);
    }

    @Override
    public void publish(List<UpstreamTable> tables) throws SQLException {
        publication.add(tables);
    }

    @Override
    public void withdrawOthers(List<UpstreamTable> tables) throws SQLException {
        publication.keepOnly(tables);
    }

    @Override
    public List<UpstreamTable> changedUnseen(List<UpstreamTable> tables) throws SQLException {
        List<UpstreamTable> partitioned =
                tables.stream().filter(table -> !table.getChurn().isEmpty()).toList();
        return !partitioned.isEmpty() && catalog.hasMissedAPartition() ? partitioned : List.of();
    }

    @Override
    public Map<String, ?> begin(List<UpstreamTable> tables, SourcePosition position) throws SQLException {
        dropSlot();
        return Map.of(
                "lsn",
                Long.parseLong(
                        sql.value("SELECT lsn - '0/0' FROM pg_create_logical_replication_slot(?, 'pgoutput')", name)));
    }

    /** A slot starts where it was last confirmed, whatever earlier place is asked for. */
    @Override
    public boolean keepsChangesAfter(Map<String, ?> offset) throws SQLException {
        return holds(
                "SELECT wal_status <> 'lost' AND ? BETWEEN confirmed_flush_lsn - '0/0' AND pg_current_wal_lsn() - '0/0'"
                        + " FROM pg_replication_slots JOIN pg_publication ON pubname = slot_name WHERE slot_name = ?",
                place(offset).longValue(),
                name);
    }

    @Override
    public OptionalLong keptLog() throws SQLException {
        return OptionalLong.of(Long.parseLong(
                sql.value("SELECT coalesce(max(pg_current_wal_lsn() - restart_lsn), 0)" + OUR_SLOT, name)));
    }

    @Override
    public void releaseLog() throws SQLException {
        sql.run("SELECT pg_drop_replication_slot(slot_name)" + OUR_SLOT + " AND NOT active", name);
    }

    private void dropSlot() throws SQLException {
        for (int attempt = 0;
                attempt < RELEASE_ATTEMPTS
                        && !sql.run("SELECT pg_terminate_backend(active_pid)" + OUR_SLOT + " AND active", name)
                                .isEmpty();
                attempt++) {
            Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(100));
        }
        sql.run("SELECT pg_drop_replication_slot(slot_name)" + OUR_SLOT, name);
    }

    @Override
    public void cleanUp() throws SQLException {
        dropSlot();
        publication.drop();
    }
}
