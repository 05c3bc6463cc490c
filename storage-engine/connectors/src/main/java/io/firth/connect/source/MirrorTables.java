package io.firth.connect.source;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.INVALID_SCHEMA;
import static io.firth.ErrorCode.TABLE_EXISTS;
import static java.util.stream.Collectors.toSet;

import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.Admin;
import io.firth.client.Connection;
import io.firth.client.rpc.Cluster;
import io.firth.proto.ConnectorMeta;
import io.firth.proto.UpstreamTable;
import io.firth.spec.ConnectorRules;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import io.firth.table.Schema;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Which Firth table mirrors a source's table, and making that table or adding columns to it. */
record MirrorTables(Cluster cluster, ConnectorMeta connector) {
    static String name(UpstreamTable table) {
        return table.getSchema() + "." + table.getName();
    }

    TablePath path(UpstreamTable table) {
        return new TablePath(
                connector.getInto().isEmpty() ? "default" : connector.getInto(),
                table.getName().replaceAll("[^\\p{L}\\p{N}_-]", "_"));
    }

    /** It marks the table as one whose rows the connector may replace. */
    private String comment(UpstreamTable table) {
        return "Mirrors " + name(table) + " for the connector " + connector.getName() + ".";
    }

    private Admin admin() {
        return new Connection(cluster).admin();
    }

    private Optional<TableSpec> find(TablePath path) {
        return admin().listDatabases().contains(path.database()) ? cluster.findTable(path) : Optional.empty();
    }

    boolean isMirrored(UpstreamTable table) {
        return find(path(table))
                .filter(found -> found.meta().getComment().equals(comment(table)))
                .isPresent();
    }

    void checkFree(List<UpstreamTable> tables) {
        Map<TablePath, UpstreamTable> byPath = new HashMap<>();
        for (UpstreamTable table : tables) {
            UpstreamTable other = byPath.put(path(table), table);
            if (other != null) {
                throw INVALID_ARGUMENT.error(
                        "%s and %s would both go to %s. Give each its own connector and database.",
                        name(other), name(table), path(table));
            }
            if (find(path(table)).isPresent() && !isMirrored(table)) {
                throw TABLE_EXISTS.error(
                        "%s exists, and is not this connector's mirror of %s. Drop it, or choose another database with --into.",
                        path(table), name(table));
            }
        }
    }

    /** Returns the mirror, with at least these columns. */
    TableSpec open(UpstreamTable table, List<String> key, List<Field> columns) {
        TablePath path = path(table);
        checkFree(List.of(table));
        TableSpec mirror = find(path).orElseGet(() -> create(table, key, columns));
        if (!Arrays.equals(
                mirror.primaryKey(),
                key.stream()
                        .mapToInt(mirror.schema().names().stream()
                                .map(MirrorTables::folded)
                                .toList()::indexOf)
                        .toArray())) {
            throw INVALID_SCHEMA.error(
                    "The key of %s is now %s, which is not that of %s. Drop that table and resume, and it is copied anew.",
                    name(table), key, path);
        }
        Set<String> present =
                mirror.schema().names().stream().map(MirrorTables::folded).collect(toSet());
        Field[] missing = columns.stream()
                .filter(column -> !present.contains(folded(column.name())))
                .toArray(Field[]::new);
        if (missing.length == 0) {
            return mirror;
        }
        admin().addColumns(path, missing);
        return cluster.table(path);
    }

    static String folded(String column) {
        return column.toLowerCase(Locale.ROOT);
    }

    private TableSpec create(UpstreamTable table, List<String> key, List<Field> columns) {
        TablePath path = path(table);
        try {
            admin().createDatabase(path.database());
        } catch (FirthException e) {
            if (e.code() != ErrorCode.DATABASE_EXISTS) {
                throw e;
            }
        }
        String[] keyColumns = key.stream()
                .flatMap(part -> columns.stream()
                        .map(Field::name)
                        .filter(name -> folded(name).equals(part)))
                .toArray(String[]::new);
        admin().createTable(
                        path,
                        new TableDefinition(
                                        new Schema(columns),
                                        List.of(),
                                        Map.of(TableOptions.LAKE_ENABLED.name(), "true"),
                                        comment(table))
                                .withPrimaryKey(keyColumns)
                                .withOptions(ConnectorRules.tableOptions(connector)));
        return cluster.table(path);
    }
}
