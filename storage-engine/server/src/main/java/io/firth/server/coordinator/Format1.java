package io.firth.server.coordinator;

import static io.firth.ErrorCode.LIMIT_EXCEEDED;

import io.firth.commit.Conditions;
import io.firth.commit.Owners;
import io.firth.proto.Change;
import io.firth.proto.CommitRequest;
import io.firth.proto.ConnectorChange;
import io.firth.proto.ConnectorMeta;
import io.firth.proto.ConnectorState;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.CoordinatorState;
import io.firth.proto.Decision;
import io.firth.proto.EnsurePartitions;
import io.firth.proto.Format1Command;
import io.firth.proto.Format1Commit;
import io.firth.proto.Format1State;
import io.firth.proto.LeaseMeta;
import io.firth.proto.StoredTable;
import io.firth.proto.Topology;
import io.firth.proto.ViewState;
import io.firth.server.coordinator.connector.ConnectorCatalog;
import io.firth.server.coordinator.hold.LeaseDecisions;
import io.firth.server.coordinator.placement.TablePartitions;
import io.firth.server.coordinator.view.MaterializedViews;
import io.firth.server.subscription.SubscriptionCatalog;
import io.firth.spec.TableSpec;
import io.firth.wire.MessageViews;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Brings what release 0.1.0 stores and sends to today's form: its checkpoints, its commands and its clients' commits. */
final class Format1 {
    private Format1() {}

    /** Epochs, idempotency keys, refreshes and positions become properties, and all that kept a log becomes holds. */
    static CoordinatorState upgrade(CoordinatorState saved) {
        Format1State old = MessageViews.as(saved, Format1State.parser());
        CoordinatorState.Builder state = saved.toBuilder();
        old.getIdempotencyKeysList()
                .forEach(key -> state.addProperties(
                        Conditions.idempotencyKey(key.getKey(), key.getContent()).getProperty().toBuilder()
                                .setSetAt(key.getUsedAt())));
        old.getTablesList()
                .forEach(table -> table.getEpochsMap()
                        .forEach((writer, epoch) -> state.addProperties(
                                Conditions.epoch(table.getMeta().getId(), writer, epoch).getProperty().toBuilder()
                                        .setSetAt(saved.getTime()))));
        state.getDecidedCommitsBuilderList()
                .forEach(commit -> commit.setUnit(commit.getId()).addAllGroups(allGroups(saved.getTopology())));
        state.getHoldsBuilderList()
                .forEach(lease -> lease.setOwner(ownerOf(lease.getName(), saved.getConnectorsList())));
        state.getTablesBuilderList().forEach(table -> upgradeView(table, state));
        saved.getSubscriptionsList().forEach(stored -> state.addHolds(SubscriptionCatalog.holdOf(stored)));
        for (ConnectorState.Builder connector : state.getConnectorsBuilderList()) {
            connector
                    .getPositionMap()
                    .forEach((key, value) -> state.addProperties(
                            Conditions.position(connector.getMeta(), key, value).getProperty()));
            state.addProperties(ConnectorCatalog.claim(connector.clearPosition()));
        }
        return state.build();
    }

    private static void upgradeView(StoredTable.Builder table, CoordinatorState.Builder state) {
        ViewState last = table.getView();
        if (last.getRefresh() == 0) {
            state.addAllHolds(MaterializedViews.firstHolds(table.getMeta()));
            return;
        }
        CommitRequest.Builder refresh = CommitRequest.newBuilder();
        Conditions.refresh(new TableSpec(table.getMeta()), last, refresh);
        state.addAllHolds(refresh.getHoldsList())
                .addProperties(refresh.getProperties(0).getProperty().toBuilder()
                        .setCommit(last.getCommit())
                        .setSetAt(last.getRefreshedAt()));
        table.setView(ViewState.newBuilder()
                .setRefresh(last.getRefresh())
                .setPaused(last.getPaused())
                .setError(last.getError()));
    }

    private static List<Integer> allGroups(Topology topology) {
        return IntStream.range(1, topology.getGroupsCount()).boxed().toList();
    }

    /** A sink's leases were known by their names. */
    private static String ownerOf(String lease, Collection<ConnectorState> connectors) {
        return connectors.stream()
                .map(ConnectorState::getMeta)
                .filter(connector -> lease.startsWith("connector-" + connector.getUid() + "-"))
                .map(Owners::connector)
                .findFirst()
                .orElse("");
    }

    /** Does the part of a command that has no counterpart today, and returns the rest. It refuses what was refused then. */
    static Optional<CoordinatorCommand> upgrade(CoordinatorCommand command, Metadata state, long now) {
        Format1Command old = MessageViews.as(command, Format1Command.parser());
        CoordinatorCommand.Builder upgraded = command.toBuilder();
        Change change = command.getChange();
        if (old.hasDecide()) {
            upgraded.setDecide(decision(request(old.getDecide(), state), state));
        } else if (change.getConnector().hasProgress()
                && state.answered.find(change).isEmpty()) {
            Decision decision = decision(progress(change.getConnector(), old.getChange(), state), state);
            Effect.ofAll(state.commitDecisions.decide(decision, now), state.commits::apply)
                    .apply();
        } else if (change.hasEnsurePartitions() && state.answered.find(change).isEmpty()) {
            checkRoom(change.getEnsurePartitions(), state);
        } else if (change.hasCreateSubscription()) {
            // A replica of that release stores none, and changes none when a connector is resumed.
            upgraded.getChangeBuilder()
                    .getCreateSubscriptionBuilder()
                    .getSubscriptionBuilder()
                    .clearPrincipal();
        } else if ((change.getConnector().hasSetPaused()
                        || change.getConnector().hasCopyAgain())
                && state.answered.find(change).isEmpty()) {
            ConnectorMeta connector =
                    state.connectors.get(change.getConnector().getName()).getMeta();
            upgraded.getChangeBuilder().getConnectorBuilder().setPrincipal(connector.getPrincipal());
        } else if (change.hasPutLease()) {
            upgraded.getChangeBuilder()
                    .getPutLeaseBuilder()
                    .setOwner(ownerOf(change.getPutLease().getName(), state.connectors.all()));
        } else if (change.hasRenewLease()) {
            state.holds.set(LeaseDecisions.extended(state.holds.lease(change.getRenewLease()), now));
            return Optional.empty();
        } else if (change.hasReleaseLease()) {
            disown(state.holds.lease(change.getReleaseLease()), state);
        } else if (change.getConnector().hasDelete()) {
            String owner = Owners.connector(ConnectorMeta.newBuilder()
                    .setUid(change.getConnector().getDelete())
                    .build());
            List.copyOf(state.holds.leases()).stream()
                    .filter(lease -> lease.getOwner().equals(owner))
                    .forEach(lease -> disown(lease, state));
        }
        return Optional.of(upgraded.build());
    }

    /** A sink's lease could be released, and outlived its sink if it was not. */
    private static void disown(LeaseMeta lease, Metadata state) {
        state.holds.set(lease.toBuilder().clearOwner().build());
    }

    /** Those that an older connector sends with its progress. */
    static List<CommitRequest> commitsIn(Change change) {
        return MessageViews.as(change, Format1Command.Change.parser()).getCommitsList().stream()
                .map(commit -> MessageViews.as(commit, CommitRequest.parser()))
                .toList();
    }

    /** Dropped partitions counted toward the limit. */
    private static void checkRoom(EnsurePartitions request, Metadata state) {
        TableSpec table = state.catalog.table(request.getTableId());
        if (state.partitions.countAfter(state.partitions.decideEnsure(table, request))
                > TablePartitions.MAX_PARTITIONS) {
            throw LIMIT_EXCEEDED.error("%s would pass the limit of partitions.", table);
        }
    }

    private static Decision decision(CommitRequest request, Metadata state) {
        return Decision.newBuilder()
                .setRequest(request)
                .addAllGroups(allGroups(state.topology.get()))
                .build();
    }

    private static CommitRequest request(Format1Commit old, Metadata state) {
        CommitRequest request = withConditions(
                CommitRequest.newBuilder()
                        .setCommitId(old.getCommitId())
                        .addAllAttempts(old.getAttemptsList())
                        .addAllWrittenPartitions(old.getWrittenPartitionsList())
                        .setClearing(old.getClearing()),
                old,
                state);
        tableOfOpen(old, state).ifPresent(table -> MaterializedViews.checkCommit(table, request));
        return request;
    }

    /** A request in the first protocol keeps its old fields too, so it can still be logged in that form. */
    static CommitRequest upgrade(CommitRequest request, Metadata state) {
        return withConditions(request.toBuilder(), MessageViews.as(request, Format1Commit.parser()), state);
    }

    private static CommitRequest withConditions(CommitRequest.Builder request, Format1Commit old, Metadata state) {
        tableOfOpen(old, state).ifPresent(table -> {
            if (!old.getQueryId().isEmpty()) {
                request.addProperties(Conditions.epoch(table.id(), old.getQueryId(), old.getEpoch()));
            }
            if (old.hasIdempotency()) {
                request.addProperties(Conditions.idempotencyKey(
                        old.getIdempotency().getKey(), old.getIdempotency().getContent()));
            }
            if (old.hasView()) {
                Conditions.refresh(table, old.getView(), request);
            }
        });
        return request.build();
    }

    private static Optional<TableSpec> tableOfOpen(Format1Commit commit, Metadata state) {
        return Optional.of(commit.getCommitId())
                .filter(state.commits::isOpen)
                .map(id -> state.catalog.table(state.commits.status(id).getTableId()));
    }

    private static CommitRequest progress(ConnectorChange change, Format1Command.Change old, Metadata state) {
        ConnectorMeta connector = state.connectors.get(change.getName()).getMeta();
        List<CommitRequest> tables = old.getCommitsList().stream()
                .map(commit -> request(commit, state))
                .toList();
        tables.forEach(table -> state.commits.checkOpen(
                table.getCommitId(), state.commits.status(table.getCommitId()).getTableId()));
        CommitRequest.Builder request =
                Conditions.together(tables).addProperties(Conditions.claim(connector, change.getEpoch()));
        old.getConnector()
                .getProgress()
                .getPositionMap()
                .forEach((key, value) -> request.addProperties(Conditions.position(connector, key, value)));
        return request.build();
    }
}
