package io.firth.spark.catalog;

import static io.firth.ErrorCode.TABLE_NOT_FOUND;

import io.firth.FirthException;
import io.firth.client.rpc.Cluster;
import io.firth.lake.follow.Backlog;
import io.firth.proto.TableList;
import io.firth.proto.TableMeta;
import io.firth.proto.TieringStatus;
import io.firth.spark.view.ViewStatus;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;

/** The tables of the database {@code sys}. */
public final class SystemTables {
    public static final String DATABASE = "sys";
    public static final List<String> NAMES =
            List.of("connectors", "grants", "leases", "servers", "subscriptions", "tiering", "views");

    private static final List<Field> LEASES = List.of(
            Field.required("name", DataType.STRING),
            Field.of("table", DataType.STRING),
            Field.required("kind", DataType.STRING),
            Field.required("expires_at", DataType.TIMESTAMP),
            Field.required("pinned_buckets", DataType.INT),
            Field.of("snapshot_id", DataType.BIGINT));
    private static final List<Field> TIERING = List.of(
            Field.required("table", DataType.STRING),
            Field.required("format", DataType.STRING),
            Field.required("location", DataType.STRING),
            Field.required("worker", DataType.STRING),
            Field.required("freshness_ms", DataType.BIGINT),
            Field.required("lag_records", DataType.BIGINT),
            Field.required("lag_ms", DataType.BIGINT),
            Field.of("snapshot_id", DataType.BIGINT),
            Field.of("last_round_at", DataType.TIMESTAMP),
            Field.of("last_error", DataType.STRING),
            Field.of("last_error_at", DataType.TIMESTAMP));
    private static final Instant END_OF_TIME = Instant.parse("9999-12-31T00:00:00Z");

    private SystemTables() {}

    static ListedTable load(Cluster cluster, String name) {
        return switch (name) {
            case "connectors" ->
                new ListedTable("sys.connectors", ConnectorProcedures.FIELDS, () -> ConnectorProcedures.rows(cluster));
            case "grants" -> new ListedTable("sys.grants", ClusterTables.GRANTS, () -> ClusterTables.grants(cluster));
            case "servers" ->
                new ListedTable("sys.servers", ClusterTables.SERVERS, () -> ClusterTables.servers(cluster));
            case "subscriptions" ->
                new ListedTable(
                        "sys.subscriptions", ClusterTables.SUBSCRIPTIONS, () -> ClusterTables.subscriptions(cluster));
            case "views" -> new ListedTable("sys.views", ViewStatus.FIELDS, () -> ViewStatus.rows(cluster, ""));
            case "leases" -> new ListedTable("sys.leases", LEASES, () -> leases(cluster));
            case "tiering" -> new ListedTable("sys.tiering", TIERING, () -> tiering(cluster));
            default -> throw TABLE_NOT_FOUND.error("There is no table sys.%s.", name);
        };
    }

    private static List<Row> tiering(Cluster cluster) {
        TableList tables = cluster.tables("");
        List<Row> rows = new ArrayList<>();
        for (TableMeta table : tables.getTablesList()) {
            try {
                if (tables.containsTiering(table.getId())) {
                    rows.add(tiering(
                            cluster.spec(table),
                            tables.getTieringOrThrow(table.getId()),
                            Backlog.of(cluster, table.getId())));
                }
            } catch (FirthException e) {
                if (e.code() != TABLE_NOT_FOUND) {
                    throw e;
                }
            }
        }
        return rows;
    }

    private static Row tiering(TableSpec table, TieringStatus status, Backlog backlog) {
        long now = System.currentTimeMillis();
        boolean failing = !status.getErrorCode().isEmpty();
        return Row.of(
                table.meta().getDatabase() + "." + table.meta().getName(),
                table.get(TableOptions.LAKE_FORMAT).name().toLowerCase(Locale.ROOT),
                table.meta().getLakeLocation(),
                status.getOwner().isEmpty() ? "node" : status.getOwner(),
                table.get(TableOptions.LAKE_FRESHNESS).toMillis(),
                backlog.records(),
                Math.max(0, now - backlog.since().orElse(now)),
                status.hasResult() ? status.getResult().getSnapshotId() : null,
                status.hasResult() ? Instant.ofEpochMilli(status.getSucceededAt()) : null,
                failing ? status.getError() : null,
                failing ? Instant.ofEpochMilli(status.getFailedAt()) : null);
    }

    private static List<Row> leases(Cluster cluster) {
        Map<Long, String> tables = cluster.tables("").getTablesList().stream()
                .collect(Collectors.toMap(TableMeta::getId, table -> table.getDatabase() + "." + table.getName()));
        return cluster.leases().stream()
                .map(lease -> Row.of(
                        lease.getName(),
                        tables.get(lease.getTableId()),
                        lease.hasFrozen() ? "named" : lease.getName().split("-", 2)[0],
                        Instant.ofEpochMilli(Math.min(lease.getExpiresAt(), END_OF_TIME.toEpochMilli())),
                        lease.getPinsCount(),
                        lease.getSnapshotId() > 0 ? lease.getSnapshotId() : null))
                .toList();
    }
}
