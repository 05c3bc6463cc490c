package io.firth.connect.source;

import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Suppliers;
import com.google.common.util.concurrent.Uninterruptibles;
import io.debezium.document.DocumentReader;
import io.debezium.relational.TableId;
import io.debezium.relational.history.HistoryRecord;
import io.firth.connect.job.Database;
import io.firth.connect.job.Sql;
import io.firth.proto.UpstreamFact;
import io.firth.proto.UpstreamTable;
import java.io.IOException;
import java.math.BigInteger;
import java.sql.SQLException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/** SQL Server, through the change tables of its own change data capture. */
final class SqlServerSource implements Source {
    private static final String COLUMNS = """
      SELECT s.name, t.name,
        CONCAT(t.object_id, ' ', (SELECT CONVERT(VARCHAR(30), MIN(x.create_date), 126) FROM cdc.change_tables x WHERE x.source_object_id = t.object_id)),
        CASE WHEN OBJECTPROPERTY(t.object_id, 'TableHasPrimaryKey') = 0 THEN 'has no primary key. Add one'
          WHEN t.is_tracked_by_cdc = 0 THEN 'is not captured. Run sys.sp_cdc_enable_table for it'
          WHEN c.is_computed = 0 AND TYPE_NAME(c.user_type_id) IN ('geography', 'geometry', 'hierarchyid', 'sql_variant')
            THEN 'has a column of a type that Debezium leaves out'
          WHEN c.is_computed = 0 AND NOT EXISTS (SELECT 1 FROM cdc.change_tables x JOIN cdc.captured_columns y ON y.object_id = x.object_id
              WHERE x.source_object_id = t.object_id AND y.column_id = c.column_id)
            THEN 'has a column that is not captured. Run sys.sp_cdc_enable_table with a new capture instance' END,
        c.name, CONCAT(c.column_id, ' ', c.user_type_id, ' ', c.precision, ' ', c.scale), 1, CAST(c.is_computed AS INT),
              (SELECT 'cannot be read without blocking its writers. Run ALTER DATABASE CURRENT SET ALLOW_SNAPSHOT_ISOLATION ON'
                FROM sys.databases WHERE name = DB_NAME() AND snapshot_isolation_state <> 1)
      FROM sys.tables t JOIN sys.schemas s ON s.schema_id = t.schema_id JOIN sys.columns c ON c.object_id = t.object_id
      WHERE t.is_ms_shipped = 0
      ORDER BY 1, 2, c.column_id""";

    /** Switching a partition captures no rows, and the engine gives a default for a null where it thinks that there can be none. */
    private static final String FACTS = """
        SELECT SCHEMA_NAME(t.schema_id), t.name, CONCAT('partition ', p.partition_number), p.partition_id
          FROM sys.tables t JOIN sys.partitions p ON p.object_id = t.object_id AND p.index_id <= 1 WHERE t.is_tracked_by_cdc = 1
        UNION ALL SELECT SCHEMA_NAME(t.schema_id), t.name, CONCAT('nullable ', c.column_id), CAST(c.is_nullable AS BIGINT)
          FROM sys.tables t JOIN sys.columns c ON c.object_id = t.object_id WHERE t.is_tracked_by_cdc = 1""";

    private static final int LOCK_TIMEOUT = 1222;

    /** The capture job notes its progress every five minutes, also when nothing has changed. */
    private static final Duration LONGEST_CAPTURE = Duration.ofMinutes(10);

    private final Database database;
    private final Supplier<Sql> sql;
    private Set<List<String>> mirrored = Set.of();

    SqlServerSource(Database database) {
        this.database = database;
        sql = Suppliers.memoize(() -> new Sql(database.jdbc()));
    }

    @Override
    public void checkSettings() throws SQLException {
        SqlSources.require(
                sql.get()
                        .value("SELECT CAST(is_cdc_enabled AS INT) FROM sys.databases WHERE name = DB_NAME()")
                        .equals("1"),
                "The database does not capture changes. Run sys.sp_cdc_enable_db in it, with SQL Server Agent running.");
    }

    @Override
    public List<UpstreamTable> tables(TablePatterns patterns) throws SQLException {
        List<UpstreamTable> tables = SqlSources.tables(database, sql.get(), patterns, COLUMNS);
        mirrored = tables.stream()
                .map(table -> List.of(table.getSchema(), table.getName()))
                .collect(toSet());
        Map<List<String>, UpstreamTable.Builder> byName = new LinkedHashMap<>();
        tables.forEach(table -> byName.put(List.of(table.getSchema(), table.getName()), table.toBuilder()));
        for (List<String> fact : sql.get().run(FACTS)) {
            UpstreamTable.Builder table = byName.get(fact.subList(0, 2));
            if (table != null) {
                table.putFacts(
                        fact.get(2),
                        UpstreamFact.newBuilder().setValue(fact.get(3)).build());
            }
        }
        return byName.values().stream().map(UpstreamTable.Builder::build).toList();
    }

    @Override
    public String defaultSchema() {
        return "dbo";
    }

    @Override
    public Map<String, String> engineSettings(List<UpstreamTable> tables, Engine.Purpose purpose) {
        Map<String, String> settings =
                SqlSources.engineSettings(database, "io.debezium.connector.sqlserver.SqlServerConnector", tables);
        database.tlsSettings().forEach((name, value) -> settings.put("driver." + name, value));
        // As numbers, its times would overflow after the year 2262.
        settings.putAll(Map.of("database.names", database.url().database(), "time.precision.mode", "isostring"));
        settings.putAll(Map.of("snapshot.isolation.mode", "snapshot", "snapshot.locking.mode", "none"));
        // With a limit, it gives no heartbeat until a table has changed.
        settings.put("max.iteration.transactions", "0");
        SqlSources.leaveOutUnlogged(settings, tables);
        return settings;
    }

    @Override
    public boolean endsTransactions() {
        return false;
    }

    /** The engine's offset moves only with the changes of its own tables, so this is the last of those. */
    @Override
    public BigInteger mark() throws SQLException {
        awaitCapture();
        BigInteger last = BigInteger.ZERO;
        for (List<String> instance : sql.get()
                .run(
                        "SELECT OBJECT_SCHEMA_NAME(source_object_id), OBJECT_NAME(source_object_id), OBJECT_NAME(object_id) FROM cdc.change_tables")) {
            if (mirrored.contains(instance.subList(0, 2))) {
                last = last.max(
                        lsn("SELECT MAX([__$start_lsn]) FROM " + sql.get().quoted("cdc", instance.get(2))));
            }
        }
        return last;
    }

    private void awaitCapture() throws SQLException {
        String now = sql.get().value("SELECT CONVERT(VARCHAR(30), GETDATE(), 126)");
        long started = System.nanoTime();
        while (!sql.get()
                .value(
                        "SELECT CASE WHEN sys.fn_cdc_map_lsn_to_time(sys.fn_cdc_get_max_lsn()) > CONVERT(DATETIME, ?, 126) THEN 1 END",
                        now)
                .equals("1")) {
            if (System.nanoTime() - started > LONGEST_CAPTURE.toNanos()) {
                throw UNAVAILABLE.error(
                        "SQL Server has captured nothing for ten minutes. Is SQL Server Agent running?");
            }
            Uninterruptibles.sleepUninterruptibly(Duration.ofSeconds(1));
        }
    }

    private BigInteger lsn(String query) throws SQLException {
        return new BigInteger("0" + sql.get().value("SELECT CONVERT(VARCHAR(20), (" + query + "), 2)"), 16);
    }

    @Override
    public BigInteger place(Map<String, ?> offset) {
        return offset.get("commit_lsn") instanceof String lsn && !lsn.equals("NULL")
                ? new BigInteger(lsn.replace(":", ""), 16)
                : BigInteger.ZERO;
    }

    @Override
    public Reading beginReading(List<UpstreamTable> tables) throws SQLException {
        BigInteger start = lsn("SELECT sys.fn_cdc_get_max_lsn()");
        Sql probe = new Sql(database.jdbc());
        // A prepared statement's settings would end with it.
        try (java.sql.Statement statement = probe.connection().createStatement()) {
            statement.execute("SET LOCK_TIMEOUT 1000");
        }
        return new ProbedReading(new Reading.From(start, this), probe, tables, LOCK_TIMEOUT);
    }

    /** The engine asks the catalog about a table that its history lacks. */
    @Override
    public void forgetDefinitions(List<UpstreamTable> tables, SourcePosition position) throws IOException {
        Set<String> ids = tables.stream()
                .map(table -> new TableId(database.url().database(), table.getSchema(), table.getName())
                        .toDoubleQuotedString())
                .map(MirrorTables::folded)
                .collect(toSet());
        for (String statement : position.history()) {
            if (DocumentReader.defaultReader()
                    .read(statement)
                    .getArray(HistoryRecord.Fields.TABLE_CHANGES)
                    .streamValues()
                    .anyMatch(change ->
                            ids.contains(MirrorTables.folded(change.asDocument().getString("id"))))) {
                position.forget(statement);
            }
        }
    }

    @Override
    public boolean keepsChangesAfter(Map<String, ?> offset) throws SQLException {
        return place(offset).compareTo(lsn("SELECT sys.fn_cdc_get_max_lsn()")) <= 0;
    }

    /** They have those of a capture instance. */
    @Override
    public boolean followsColumnChanges() {
        return false;
    }
}
