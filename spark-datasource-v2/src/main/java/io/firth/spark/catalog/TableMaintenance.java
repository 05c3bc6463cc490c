package io.firth.spark.catalog;

import static io.firth.ErrorCode.TABLE_NOT_FOUND;

import com.google.common.base.Strings;
import io.firth.FirthException;
import io.firth.client.TieringResult;
import io.firth.client.rpc.Cluster;
import io.firth.lake.follow.Backlog;
import io.firth.lake.plan.NamedLeases;
import io.firth.proto.TableList;
import io.firth.proto.TableMeta;
import io.firth.proto.TieringStatus;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.sys.CatalogScope;
import io.firth.spark.sys.ListedTable;
import io.firth.spark.sys.Procedure;
import io.firth.spark.table.CachedQueries;
import io.firth.spark.table.SparkFeature;
import io.firth.spec.Option;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;

/** The procedures that tier, expire, rescale and pin a table, with {@code sys.tiering} and {@code sys.leases}. */
public final class TableMaintenance implements SparkFeature {
    private static final Option<Duration> LEASE_DURATION = Option.duration("duration", "1ms");

    private static final List<Field> LEASES = List.of(
            Field.required("name", DataType.STRING),
            Field.of("table", DataType.STRING),
            Field.required("kind", DataType.STRING),
            Field.required("expires_at", DataType.TIMESTAMP),
            Field.required("pinned_buckets", DataType.INT),
            Field.of("snapshot_id", DataType.BIGINT),
            Field.of("principal", DataType.STRING));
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
            Field.of("last_error_at", DataType.TIMESTAMP),
            Field.required("failures", DataType.INT),
            Field.of("next_attempt_at", DataType.TIMESTAMP));
    static final Instant END_OF_TIME = Instant.parse("9999-12-31T00:00:00Z");

    @Override
    public List<Procedure> procedures(CatalogScope scope) {
        return List.of(
                new Procedure(
                        "tier",
                        "Runs a tiering round now, and waits for it.",
                        List.of("table"),
                        List.of(
                                Field.required("snapshot_id", DataType.BIGINT),
                                Field.required("rows", DataType.BIGINT),
                                Field.required("location", DataType.STRING)),
                        arguments -> {
                            TieringResult round = scope.admin().tier(scope.path(arguments.get(0)));
                            CachedQueries.refreshLake(scope.cluster().table(scope.path(arguments.get(0))));
                            return List.of(Row.of(round.snapshotId(), round.rows(), round.location()));
                        }),
                Procedure.withoutResult("expire", "Applies retention now.", List.of("table"), arguments -> {
                    scope.admin().expire(scope.path(arguments.get(0)));
                    CachedQueries.refresh(scope.cluster().table(scope.path(arguments.get(0))));
                }),
                Procedure.withoutResult(
                        "rescale",
                        "Changes a table's number of buckets while it is in use, and waits.",
                        List.of("table", "buckets"),
                        arguments -> {
                            scope.admin()
                                    .rescale(
                                            scope.path(arguments.get(0)),
                                            TableOptions.BUCKET_NUM
                                                    .parse(arguments.get(1))
                                                    .intValue());
                            CachedQueries.refresh(scope.cluster().table(scope.path(arguments.get(0))));
                        }),
                Procedure.withoutResult(
                        "acquire_lease",
                        "Pins a table as it is now, for VERSION AS OF.",
                        List.of("table", "name", "duration"),
                        arguments -> {
                            NamedLeases.acquire(
                                    scope.cluster(),
                                    scope.cluster().table(scope.path(arguments.get(0))),
                                    arguments.get(1),
                                    LEASE_DURATION.parse(arguments.get(2)),
                                    scope.endpoint()::hadoop);
                            CachedQueries.refreshLease(arguments.get(1));
                        }),
                Procedure.withoutResult("release_lease", "Ends a lease.", List.of("name"), arguments -> {
                    scope.admin().releaseLease(arguments.get(0));
                    CachedQueries.refreshLease(arguments.get(0));
                }));
    }

    @Override
    public List<ListedTable> systemTables(Endpoint endpoint) {
        return List.of(
                ListedTable.system("leases", LEASES, () -> leases(endpoint.cluster())),
                ListedTable.system("tiering", TIERING, () -> tiering(endpoint.cluster())));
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
                failing ? Instant.ofEpochMilli(status.getFailedAt()) : null,
                status.getFailures(),
                status.getFailures() > 0 ? Instant.ofEpochMilli(status.getRetryAt()) : null);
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
                        lease.getPinsCount() + lease.getPooledPins(),
                        lease.getSnapshotId() > 0 ? lease.getSnapshotId() : null,
                        Strings.emptyToNull(lease.getPrincipal())))
                .toList();
    }
}
