package io.firth.server.coordinator;

import io.firth.proto.ChangeResult;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.CoordinatorState;
import io.firth.proto.TableView;
import io.firth.server.cluster.Topologies;
import io.firth.server.coordinator.catalog.AutoIncrementIds;
import io.firth.server.coordinator.catalog.Catalog;
import io.firth.server.coordinator.catalog.CatalogDecisions;
import io.firth.server.coordinator.catalog.DroppedTables;
import io.firth.server.coordinator.catalog.LakeChanges;
import io.firth.server.coordinator.catalog.LakeFolders;
import io.firth.server.coordinator.commit.CommitDecisions;
import io.firth.server.coordinator.commit.CommitHistory;
import io.firth.server.coordinator.commit.CommitLedger;
import io.firth.server.coordinator.commit.CommitProperties;
import io.firth.server.coordinator.connector.ConnectorCatalog;
import io.firth.server.coordinator.hold.Holds;
import io.firth.server.coordinator.hold.LeaseDecisions;
import io.firth.server.coordinator.placement.LayoutDecisions;
import io.firth.server.coordinator.placement.StoredTopology;
import io.firth.server.coordinator.placement.TablePartitions;
import io.firth.server.coordinator.retention.Floors;
import io.firth.server.coordinator.retention.SpentPartitions;
import io.firth.server.coordinator.tiering.Seams;
import io.firth.server.coordinator.tiering.TieringClaims;
import io.firth.server.coordinator.turn.TurnQueue;
import io.firth.server.coordinator.view.MaterializedViews;
import io.firth.server.metalog.IdSequence;
import io.firth.server.subscription.SubscriptionCatalog;
import io.firth.spec.TableSpec;
import io.firth.wire.Protocol;
import java.util.List;
import java.util.Optional;

/** The coordinator's whole state: its features, each made from a checkpoint and saved to one. Not thread-safe. */
final class Metadata {
    private static final int FORMAT = 2;

    final IdSequence ids;
    final StoredTopology topology;
    final Catalog catalog;
    final LakeFolders lakes;
    final LakeChanges lakeChanges;
    final DroppedTables dropped;
    final AutoIncrementIds autoIds;
    final TablePartitions partitions;
    final Holds holds;
    final Seams seams;
    final TieringClaims tiering;
    final Floors floors;
    final TurnQueue turns;
    final CommitHistory history;
    final CommitProperties properties;
    final CommitLedger commits;
    final SpentPartitions spent;
    final MaterializedViews views;
    final ConnectorCatalog connectors;
    final SubscriptionCatalog subscriptions;
    final AnsweredChanges answered;

    final CatalogDecisions catalogDecisions;
    final CommitDecisions commitDecisions;
    final LeaseDecisions leaseDecisions;
    final LayoutDecisions layouts;

    private final CommandRouter router = new CommandRouter(this);

    /** Never falls, even if a leader's clock does. */
    private long now;

    Metadata(CoordinatorState stored) {
        CoordinatorState saved = stored.getFormat() < FORMAT ? Format1.upgrade(stored) : stored;
        now = saved.getTime();
        ids = new IdSequence(saved);
        topology = new StoredTopology(saved);
        catalog = new Catalog(ids, saved);
        lakes = new LakeFolders(catalog, topology::get, saved);
        autoIds = new AutoIncrementIds(catalog, saved);
        dropped = new DroppedTables(catalog, lakes);
        partitions = new TablePartitions(catalog, ids, topology, saved);
        holds = new Holds(catalog, saved);
        seams = new Seams(catalog, holds, saved);
        tiering = new TieringClaims(catalog, saved);
        floors = new Floors(catalog, lakes, holds, seams, saved);
        turns = new TurnQueue(saved);
        history = new CommitHistory(catalog, saved);
        properties = new CommitProperties(catalog, saved);
        CommitLedger.Targets targets = new CommitLedger.Targets(partitions, history, properties, holds, turns);
        commits = new CommitLedger(catalog, ids, targets, saved);
        spent = new SpentPartitions(catalog, ids, new SpentPartitions.Parts(partitions, floors, holds, commits), saved);
        views = new MaterializedViews(catalog, properties, holds, saved);
        connectors = new ConnectorCatalog(ids, properties, holds, saved);
        SubscriptionLink link = new SubscriptionLink(catalog, partitions, floors, holds, ids, saved);
        subscriptions = link.subscriptions;
        answered = new AnsweredChanges(saved);

        lakeChanges = new LakeChanges(catalog, lakes, new LakeDecisions(this));
        catalogDecisions =
                new CatalogDecisions(catalog, lakes, lakeChanges, ids, List.of(partitions, link, turns, views, lakes));
        layouts = new LayoutDecisions(partitions, ids, topology);
        commitDecisions = new CommitDecisions(catalog, ids, commits, targets, layouts);
        leaseDecisions = new LeaseDecisions(catalog, holds, floors::of, connectors::isOwner);
    }

    CoordinatorState save() {
        CoordinatorState.Builder state =
                CoordinatorState.newBuilder().setTime(now).setFormat(FORMAT);
        ids.saveTo(state);
        topology.saveTo(state);
        // Before the features that add to its tables.
        catalog.saveTo(state);
        lakes.saveTo(state);
        autoIds.saveTo(state);
        partitions.saveTo(state);
        holds.saveTo(state);
        seams.saveTo(state);
        tiering.saveTo(state);
        floors.saveTo(state);
        turns.saveTo(state);
        history.saveTo(state);
        properties.saveTo(state);
        commits.saveTo(state);
        spent.saveTo(state);
        views.saveTo(state);
        connectors.saveTo(state);
        subscriptions.saveTo(state);
        answered.saveTo(state);
        return state.build();
    }

    /** A {@link FirthException} is a refusal. */
    ChangeResult apply(CoordinatorCommand given) {
        now = Math.max(now, given.getTime());
        Optional<CoordinatorCommand> command =
                given.getSemantics() == Protocol.FIRST ? Format1.upgrade(given, this, now) : Optional.of(given);
        if (command.isEmpty()) {
            return ChangeResult.getDefaultInstance();
        }
        ChangeResult result = decide(command.get()).apply();
        answered.remember(command.get().getChange().getRequestId(), result);
        return result;
    }

    /** May refuse, and changes nothing. */
    Effect decide(CoordinatorCommand command) {
        return answered.find(command.getChange())
                .map(earlier -> Effect.NONE.answering(result -> result.mergeFrom(earlier)))
                .orElseGet(() -> router.decide(command, Math.max(now, command.getTime())));
    }

    /** A table as clients see it, but for its tiering. */
    TableView describe(long tableId, boolean withPartitions) {
        TableSpec table = catalog.table(tableId);
        TableView.Builder view = TableView.newBuilder()
                .setTable(table.meta())
                .setCommit(history.lastPublished(tableId))
                .setStatementReads(history.statementReads(tableId));
        if (withPartitions) {
            view.addAllPartitions(partitions.used(tableId)).putAllFloors(floors.of(tableId));
            seams.latest(tableId).ifPresent(view::setSeam);
            spent.find(tableId).ifPresent(view::setForgotten);
        }
        return view.build();
    }

    /** As {@link #describe}, and with its partitions a materialized view also has its state. */
    TableView describeForReading(long tableId, boolean withPartitions) {
        TableSpec table = catalog.table(tableId);
        TableView view = describe(tableId, withPartitions);
        return withPartitions && table.isView()
                ? view.toBuilder().setView(views.state(table)).build()
                : view;
    }

    /** The groups that have a table's buckets, or all of them if it can get more partitions. */
    List<Integer> mayHost(long tableId) {
        return catalog.find(tableId)
                        .filter(table -> table.partitionColumns().length > 0)
                        .isPresent()
                ? Topologies.formedGroups(topology.get())
                : partitions.hosts(tableId);
    }

    /** Whether {@link #removeLapsed} has anything to do. */
    boolean hasLapsed(long time) {
        return !commits.lapsed(time).isEmpty()
                || !abandonedTables(time).isEmpty()
                || holds.anyLapsed(time)
                || !dropped.lapsed(time).isEmpty()
                || !lakeChanges.withoutLapsed(time).isEmpty();
    }

    void removeLapsed(long time) {
        commits.lapsed(time).forEach(commits::abort);
        catalog.apply(new Catalog.Dropped(abandonedTables(time)));
        holds.removeLapsed(time);
        catalog.apply(new Catalog.Dropped(dropped.lapsed(time)));
        lakeChanges.withoutLapsed(time).forEach(catalog::apply);
    }

    private List<TableSpec> abandonedTables(long time) {
        return catalog.overdue(time).stream()
                .filter(table -> !commits.hasUnfinished(table.id()))
                .toList();
    }
}
