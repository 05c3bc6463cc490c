package io.firth.connect.source;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import io.firth.connect.job.Database;
import io.firth.connect.job.Sql;
import io.firth.proto.UpstreamColumn;
import io.firth.proto.UpstreamTable;
import io.firth.spec.ConnectorRules;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What the SQL sources share. */
final class SqlSources {
    private SqlSources() {}

    /** The query gives a row for each column: schema, table, identity, problem, name, type, 1 or 0 for filled and for unlogged, and the copy's problem. A 2 for filled says that the column is required too. */
    static List<UpstreamTable> tables(Database database, Sql sql, TablePatterns patterns, String query)
            throws SQLException {
        Map<List<String>, UpstreamTable.Builder> tables = new LinkedHashMap<>();
        Map<List<String>, Boolean> taken = new HashMap<>();
        for (List<String> row : sql.run(query)) {
            if (taken.computeIfAbsent(row.subList(0, 2), name -> patterns.takes(name.get(0), name.get(1)))) {
                UpstreamTable.Builder table = tables.computeIfAbsent(
                        row.subList(0, 2),
                        name -> UpstreamTable.newBuilder()
                                .setSchema(name.get(0))
                                .setName(name.get(1))
                                .setIdentity(row.get(2))
                                .setCopyProblem(row.get(8)));
                table.setProblem(table.getProblem().isEmpty() ? row.get(3) : table.getProblem());
                table.addColumnsBuilder()
                        .setName(row.get(4))
                        .setType(row.get(5))
                        .setFilled(!row.get(6).equals("0"))
                        .setRequired(row.get(6).equals("2"))
                        .setUnlogged(row.get(7).equals("1"));
                if (row.get(7).equals("1") && !database.option(ConnectorRules.IGNORE_GENERATED)) {
                    table.setCopyProblem(
                            "has the generated column '" + row.get(4)
                                    + "', which the database does not log. Set ignore.generated=true to mirror the other columns");
                }
            }
        }
        return tables.values().stream().map(UpstreamTable.Builder::build).toList();
    }

    static Map<String, String> engineSettings(Database database, String connector, List<UpstreamTable> tables) {
        Map<String, String> settings = new HashMap<>();
        settings.put("connector.class", connector);
        settings.put("database.hostname", database.url().host());
        settings.put("database.port", Integer.toString(database.url().port()));
        settings.put("database.user", database.url().user());
        settings.put("database.password", database.password());
        settings.put("table.include.list", TablePatterns.exactly(tables));
        // Only text has room for NaN, and for more than 38 digits.
        settings.put("decimal.handling.mode", "string");
        settings.put("column.propagate.source.type", ".*");
        settings.put("event.converting.failure.handling.mode", "fail");
        settings.put("unavailable.value.placeholder", OmittedValues.MARK);
        settings.put("snapshot.fetch.size", "256");
        settings.put("post.processors", "schemas");
        settings.put("post.processors.schemas.type", EngineSchemas.class.getName());
        settings.put("schema.history.internal", StoredHistory.class.getName());
        return settings;
    }

    /** They would have values in the copy, and nulls in every later change. */
    static void leaveOutUnlogged(Map<String, String> settings, List<UpstreamTable> tables) {
        tables.forEach(table -> table.getColumnsList().stream()
                .filter(UpstreamColumn::getUnlogged)
                .forEach(column -> settings.merge(
                        "column.exclude.list",
                        TablePatterns.exactly(table.getSchema(), table.getName(), column.getName()),
                        (all, one) -> all + "," + one)));
    }

    static void require(boolean met, String advice) {
        if (!met) {
            throw INVALID_ARGUMENT.error("%s", advice);
        }
    }
}
