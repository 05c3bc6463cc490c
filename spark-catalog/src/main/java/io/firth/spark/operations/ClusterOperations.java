package io.firth.spark.operations;

import com.google.common.base.Joiner;
import com.google.common.base.Strings;
import io.firth.client.Connection;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Operations;
import io.firth.client.rpc.ServerSummary;
import io.firth.proto.Rebalance;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.sys.CatalogScope;
import io.firth.spark.sys.ListedTable;
import io.firth.spark.sys.Procedure;
import io.firth.spark.table.SparkFeature;
import io.firth.spec.Option;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Supplier;

/** Servers, rebalances, grants, quotas and subscriptions, as procedures and system tables. */
public final class ClusterOperations implements SparkFeature {
    private static final List<Field> SERVERS = List.of(
            Field.required("id", DataType.INT),
            Field.required("address", DataType.STRING),
            Field.required("alive", DataType.BOOLEAN),
            Field.of("rack", DataType.STRING),
            Field.of("tag", DataType.STRING),
            Field.required("coordinator", DataType.BOOLEAN),
            Field.required("replicas", DataType.INT),
            Field.required("leaders", DataType.INT),
            Field.required("stored_bytes", DataType.BIGINT),
            Field.required("disk_free_bytes", DataType.BIGINT),
            Field.required("release", DataType.STRING));
    private static final Option<Long> GROUP = Option.number("group", 1, Integer.MAX_VALUE);
    private static final List<Field> REBALANCE = List.of(
            Field.required("id", DataType.STRING),
            Field.required("status", DataType.STRING),
            Field.required("progress", DataType.DOUBLE),
            Field.required("moves_done", DataType.INT),
            Field.required("moves", DataType.INT),
            Field.required("goals", DataType.STRING),
            Field.required("started_at", DataType.TIMESTAMP),
            Field.of("finished_at", DataType.TIMESTAMP),
            Field.of("error", DataType.STRING));
    private static final List<Field> GRANTS = List.of(
            Field.required("principal", DataType.STRING),
            Field.required("privilege", DataType.STRING),
            Field.required("scope", DataType.STRING));

    private static final List<Field> QUOTAS = List.of(
            Field.required("principal", DataType.STRING),
            Field.required("traffic", DataType.STRING),
            Field.of("bytes_per_second", DataType.BIGINT));

    private static final List<Field> SUBSCRIPTIONS = List.of(
            Field.required("name", DataType.STRING),
            Field.required("source", DataType.STRING),
            Field.required("created_at", DataType.TIMESTAMP),
            Field.required("consumers", DataType.array(DataType.STRING)),
            Field.required("backlog", DataType.BIGINT),
            Field.required("unacknowledged", DataType.BIGINT),
            Field.required("dead_letters", DataType.BIGINT),
            Field.required("delivered_per_second", DataType.DOUBLE),
            Field.required("acknowledged_per_second", DataType.DOUBLE),
            Field.required("redelivered_per_second", DataType.DOUBLE),
            Field.required("options", DataType.map(DataType.STRING, DataType.STRING)),
            Field.of("last_error", DataType.STRING));

    @Override
    public List<Procedure> procedures(CatalogScope scope) {
        Supplier<Operations> operations = () -> new Operations(scope.cluster());
        List<String> tagging = List.of("ids", "tag");
        List<String> granting = List.of("principal", "privilege", "scope");
        return List.of(
                new Procedure(
                        "rebalance",
                        "Starts moving replicas, leaders and buckets.",
                        List.of("goals"),
                        REBALANCE,
                        arguments -> rebalance(Optional.of(operations.get().rebalance(arguments.get(0))))),
                new Procedure(
                        "list_rebalance",
                        "Shows the latest rebalance.",
                        List.of(),
                        REBALANCE,
                        arguments -> rebalance(operations.get().latestRebalance())),
                new Procedure(
                        "cancel_rebalance",
                        "Stops the rebalance that is running.",
                        List.of(),
                        REBALANCE,
                        arguments -> rebalance(operations.get().cancelRebalance())),
                Procedure.withoutResult(
                        "move_buckets",
                        "Moves a table's buckets from one replica group to another, and waits.",
                        List.of("table", "from_group", "to_group"),
                        given -> operations
                                .get()
                                .moveBuckets(
                                        scope.path(given.get(0)),
                                        GROUP.parse(given.get(1)).intValue(),
                                        GROUP.parse(given.get(2)).intValue())),
                Procedure.withoutResult(
                        "add_server_tag",
                        "Marks servers as going offline.",
                        tagging,
                        given -> operations.get().addTag(given.get(0), given.get(1))),
                Procedure.withoutResult(
                        "remove_server_tag",
                        "Takes that mark off.",
                        tagging,
                        given -> operations.get().removeTag(given.get(0), given.get(1))),
                Procedure.withoutResult(
                        "set_quota",
                        "Limits how fast a principal reads or writes.",
                        List.of("principal", "traffic", "rate"),
                        given -> operations.get().setQuota(given.get(0), given.get(1), given.get(2))),
                Procedure.withoutResult(
                        "grant",
                        "Gives a principal a privilege.",
                        granting,
                        given -> operations.get().grant(given.get(0), given.get(1), given.get(2))),
                Procedure.withoutResult(
                        "revoke",
                        "Takes it back.",
                        granting,
                        given -> operations.get().revoke(given.get(0), given.get(1), given.get(2))));
    }

    @Override
    public List<ListedTable> systemTables(Endpoint endpoint) {
        return List.of(
                ListedTable.system("grants", GRANTS, () -> grants(endpoint.cluster())),
                ListedTable.system("quotas", QUOTAS, () -> quotas(endpoint.cluster())),
                ListedTable.system("servers", SERVERS, () -> servers(endpoint.cluster())),
                ListedTable.system("subscriptions", SUBSCRIPTIONS, () -> subscriptions(endpoint.cluster())));
    }

    private static List<Row> subscriptions(Cluster cluster) {
        return new Connection(cluster)
                .subscriptions().list().stream()
                        .map(one -> Row.of(
                                one.name(),
                                one.source(),
                                one.createdAt(),
                                one.consumers(),
                                one.backlog(),
                                one.unacknowledged(),
                                one.deadLetters(),
                                one.deliveredPerSecond(),
                                one.acknowledgedPerSecond(),
                                one.redeliveredPerSecond(),
                                one.options(),
                                Strings.emptyToNull(one.error())))
                        .toList();
    }

    private static List<Row> servers(Cluster cluster) {
        return ServerSummary.of(cluster.status()).stream()
                .map(server -> Row.of(
                        server.meta().getId(),
                        server.meta().getAddress(),
                        server.alive(),
                        Strings.emptyToNull(server.meta().getRack()),
                        Strings.emptyToNull(server.tag()),
                        server.coordinator(),
                        server.replicas(),
                        server.leaders(),
                        server.storedBytes(),
                        server.freeBytes(),
                        server.meta().getRelease()))
                .toList();
    }

    private static List<Row> rebalance(Optional<Rebalance> latest) {
        return latest.stream()
                .map(run -> Row.of(
                        run.getId(),
                        run.getStatus().name(),
                        progress(run),
                        Operations.movesDone(run),
                        Operations.moves(run),
                        Joiner.on(',').join(run.getGoalsList()),
                        Instant.ofEpochMilli(run.getStartedAt()),
                        run.getFinishedAt() == 0 ? null : Instant.ofEpochMilli(run.getFinishedAt()),
                        Strings.emptyToNull(run.getError())))
                .toList();
    }

    private static double progress(Rebalance run) {
        return run.getStatus() == Rebalance.Status.COMPLETED
                ? 1.0
                : (double) Operations.movesDone(run) / Math.max(1, Operations.moves(run));
    }

    private static List<Row> quotas(Cluster cluster) {
        return new Operations(cluster)
                .quotas().stream()
                        .map(quota -> Row.of(
                                quota.getPrincipal(),
                                quota.getTraffic().name().toLowerCase(Locale.ROOT),
                                quota.getBytesPerSecond() == Long.MAX_VALUE ? null : quota.getBytesPerSecond()))
                        .toList();
    }

    private static List<Row> grants(Cluster cluster) {
        return new Operations(cluster)
                .grants().stream()
                        .map(grant -> Row.of(
                                grant.getPrincipal(),
                                grant.getRight().name().toLowerCase(Locale.ROOT),
                                Operations.scope(grant)))
                        .toList();
    }
}
