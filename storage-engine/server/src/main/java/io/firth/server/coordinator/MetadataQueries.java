package io.firth.server.coordinator;

import static io.firth.ErrorCode.BUCKET_MOVED;
import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.proto.Grant.Right.ADMIN;
import static io.firth.proto.Grant.Right.READ;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import io.firth.commit.Owners;
import io.firth.proto.ChangeToken;
import io.firth.proto.CommitList;
import io.firth.proto.ConnectorList;
import io.firth.proto.ConnectorState;
import io.firth.proto.DatabaseList;
import io.firth.proto.DescribeTableRequest;
import io.firth.proto.LeaseList;
import io.firth.proto.ListCommitsRequest;
import io.firth.proto.ListConnectorsRequest;
import io.firth.proto.ListLeasesRequest;
import io.firth.proto.ListTablesRequest;
import io.firth.proto.Property;
import io.firth.proto.ResolveRequest;
import io.firth.proto.Route;
import io.firth.proto.TableList;
import io.firth.proto.TableProperty;
import io.firth.proto.TableView;
import io.firth.server.cluster.ObservedCluster;
import io.firth.server.cluster.OtherServers;
import io.firth.server.coordinator.catalog.Catalog;
import io.firth.server.coordinator.catalog.ChangedTables;
import io.firth.server.coordinator.connector.ConnectorCatalog;
import io.firth.server.coordinator.connector.ConnectorRights;
import io.firth.server.coordinator.hold.Holds;
import io.firth.server.coordinator.view.ViewRights;
import io.firth.server.metalog.MetadataLog;
import io.firth.server.security.Caller;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import io.firth.table.TablePath;
import io.firth.wire.Router;
import io.firth.wire.UnnamedTables;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/** The questions that the coordinator's leader answers from its state alone. Thread-safe. */
public final class MetadataQueries {
    private final MetadataLog<Metadata> metadata;
    private final OtherServers peers;

    MetadataQueries(MetadataLog<Metadata> metadata, OtherServers peers) {
        this.peers = peers;
        this.metadata = metadata;
    }

    /** Whether it leads, and has stored the cluster's first topology. */
    boolean isReady() {
        return metadata.raft().isLeader()
                && metadata.peek(state -> state.topology.get().getVersion() > 0);
    }

    /** Those in which the caller may see something. */
    public DatabaseList databases(Caller caller) {
        return metadata.read(state -> DatabaseList.newBuilder()
                .addAllDatabases(state.catalog.databases().stream()
                        .filter(database -> database.getName().equals(Catalog.DEFAULT_DATABASE)
                                || caller.seesInto(database.getName()))
                        .toList())
                .build());
    }

    public TableList tables(Caller caller, ListTablesRequest request) {
        if (request.hasSince()) {
            return changedTables(caller, request.getSince());
        }
        return metadata.read(state -> {
            if (request.getDropped()) {
                return TableList.newBuilder()
                        .addAllTables(state.catalog.keptTables().stream()
                                .filter(table -> caller.may(READ, table))
                                .map(TableSpec::meta)
                                .toList())
                        .build();
            }
            String database = request.getDatabase().isEmpty()
                    ? ""
                    : state.catalog.database(request.getDatabase()).getName();
            return list(
                            caller,
                            state,
                            state.catalog.namedTables().stream()
                                    .filter(table -> database.isEmpty()
                                            || database.equals(table.meta().getDatabase())))
                    .build();
        });
    }

    private TableList.Builder list(Caller caller, Metadata state, Stream<TableSpec> tables) {
        TableList.Builder list = TableList.newBuilder();
        if (caller.may(ADMIN, "", "")) {
            list.addAllAbandonedLakes(state.lakes.abandoned()).putAllAbandonedTables(state.lakes.abandonedTables());
        }
        tables.filter(table -> caller.may(READ, table)).forEach(table -> {
            list.addTables(table.meta());
            if (table.hasLake()) {
                list.putTiering(
                        table.id(),
                        state.tiering.status(table.id(), metadata.clock().millis()));
            }
            if (state.lakes.isOnOneServer(table)) {
                list.addOnOneServer(table.id());
            }
        });
        return list;
    }

    /**
     * For tiering workers, which ask all the time. So it is not linearizable, which would take a Raft entry whenever
     * the cluster is idle.
     */
    private TableList changedTables(Caller caller, ChangeToken since) {
        long term = metadata.raft().term();
        ObservedCluster seen = peers.observed();
        return metadata.peek(state -> {
            ChangedTables.Since changes = state.catalog.changes().since(since, term);
            Map<Long, Boolean> changed = changes.tables().orElse(Map.of());
            TableList.Builder list = list(
                    caller,
                    state,
                    changes.tables().isEmpty()
                            ? state.catalog.namedTables().stream()
                            : changed.keySet().stream()
                                    .flatMap(id -> state.catalog.find(id).stream())
                                    .filter(table -> !state.catalog.isStaged(table.id())));
            changed.keySet().stream().filter(id -> !state.catalog.exists(id)).forEach(list::addGone);
            return list.addAllWritten(
                            Iterables.filter(list.getTieringMap().keySet(), id -> changed.getOrDefault(id, true)))
                    .setToken(changes.token())
                    .setPartial(changes.tables().isPresent())
                    .addAllWorkers(seen.workers())
                    .setLeader(seen.group(Router.COORDINATOR).getLeader())
                    .build();
        });
    }

    public TableView describe(Caller caller, DescribeTableRequest request) {
        return metadata.read(state -> {
            TableSpec table = request.getId() != 0
                    ? new ChangeRights(caller, state).readable(request.getId())
                    : state.catalog.table(new TablePath(request.getDatabase(), request.getName()));
            caller.check(READ, table);
            return new ViewRights(caller, state.catalog)
                    .shown(state.describeForReading(table.id(), request.getWithPartitions())).toBuilder()
                            .setLakeHost(state.lakes.hostOf(table).orElse(""))
                            .setTiering(state.tiering.status(
                                    table.id(), metadata.clock().millis()))
                            .build();
        });
    }

    public CommitList commits(Caller caller, ListCommitsRequest request) {
        return metadata.read(state -> CommitList.newBuilder()
                .addAllCommits(state.history.published(
                        new ChangeRights(caller, state)
                                .readable(request.getTableId())
                                .id(),
                        request.getFirst(),
                        request.getLast()))
                .build());
    }

    /** Of a table. */
    public Property property(Caller caller, TableProperty wanted) {
        return metadata.read(state -> state.properties.get(
                Owners.table(new ChangeRights(caller, state)
                        .readable(wanted.getTableId())
                        .id()),
                wanted.getName()));
    }

    public LeaseList leases(Caller caller, ListLeasesRequest request) {
        long now = metadata.clock().millis();
        return metadata.read(state -> LeaseList.newBuilder()
                .addAllLeases((request.getName().isEmpty()
                                ? state.holds.leases().stream()
                                : Stream.of(state.holds.lease(request.getName())))
                        .filter(lease -> !Holds.hasLapsed(lease, now)
                                && caller.may(READ, state.catalog.table(lease.getTableId())))
                        .toList())
                .build());
    }

    public ConnectorList connectors(Caller caller, ListConnectorsRequest request) {
        caller.check(ADMIN, "", "");
        Function<Metadata, ConnectorList> list = state -> ConnectorList.newBuilder()
                .setNow(metadata.clock().millis())
                .addAllConnectors(
                        Lists.transform(wanted(state.connectors, request), new ConnectorRights(caller.rights())::shown))
                .build();
        return request.getMayBeStale() && isReady() ? metadata.peek(list) : metadata.read(list);
    }

    private static List<ConnectorState> wanted(ConnectorCatalog connectors, ListConnectorsRequest request) {
        String name = request.getName();
        return name.isEmpty()
                ? connectors.all()
                : List.of(request.getWithoutPosition() ? connectors.get(name) : connectors.withPosition(name));
    }

    /** A table as a replica group needs to know it. */
    public record Resolved(TableSpec table, boolean idsUsedUp) {}

    /** Like {@link #peek}, but linearizable. */
    public Resolved resolve(ResolveRequest request) {
        metadata.raft().catchUp();
        return peek(request.getRoute(), request.getBucketsList(), request.getCommitId());
    }

    /**
     * Checks that the routed group hosts these buckets of the table, and that the commit, unless it is 0, is open. The
     * caller's grants are not known here, so a refusal does not name the table.
     */
    public Resolved peek(Route route, List<Long> buckets, long commitId) {
        return metadata.peek(state -> {
            TableSpec table = state.catalog.table(route.getTableId());
            if (commitId != 0) {
                state.commits.checkOpen(commitId, table.id());
            }
            for (long id : buckets) {
                Bucket bucket = state.partitions
                        .bucket(table.id(), id)
                        .orElseThrow(() -> id > table.id()
                                        && id <= state.spent.of(table.id()).getLastId()
                                ? Bucket.forgotten(id)
                                : INVALID_ARGUMENT.error(
                                        "The %s has no bucket with id %d.", UnnamedTables.of(table.id()), id));
                if (bucket.isLost()) {
                    throw bucket.lost(UnnamedTables.of(table.id()));
                }
                if (bucket.group() != route.getGroup()) {
                    throw BUCKET_MOVED.error(
                            "Bucket %d of the %s is in group %d, not %d.",
                            id, UnnamedTables.of(table.id()), bucket.group(), route.getGroup());
                }
            }
            return new Resolved(table, state.autoIds.areUsedUp(table));
        });
    }
}
