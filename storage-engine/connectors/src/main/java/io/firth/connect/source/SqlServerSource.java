package io.firth.connect.source;

import com.google.common.base.Suppliers;
import io.firth.connect.job.Database;
import io.firth.connect.job.Sql;
import io.firth.proto.UpstreamTable;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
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
        c.name, CONCAT(c.column_id, ' ', c.user_type_id, ' ', c.precision, ' ', c.scale), 1, CAST(c.is_computed AS INT)
      FROM sys.tables t JOIN sys.schemas s ON s.schema_id = t.schema_id JOIN sys.columns c ON c.object_id = t.object_id
      WHERE t.is_ms_shipped = 0
      ORDER BY 1, 2, c.column_id""";

    private final Database database;
    private final Supplier<Sql> sql;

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
        return SqlSources.tables(sql.get(), patterns, COLUMNS);
    }

    @Override
    public String defaultSchema() {
        return "dbo";
    }

    @Override
    public Map<String, String> engineSettings(List<UpstreamTable> tables) {
        Map<String, String> settings =
                SqlSources.engineSettings(database, "io.debezium.connector.sqlserver.SqlServerConnector", tables);
        database.tlsSettings().forEach((name, value) -> settings.put("driver." + name, value));
        // As numbers, its times would overflow after the year 2262.
        settings.putAll(Map.of("database.names", database.url().database(), "time.precision.mode", "isostring"));
        SqlSources.leaveOutUnlogged(settings, tables);
        return settings;
    }

    @Override
    public boolean endsTransactions() {
        return false;
    }
}
