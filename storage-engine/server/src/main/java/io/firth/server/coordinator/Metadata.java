package io.firth.server.coordinator;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.WRITE_CONFLICT;
import static java.util.stream.Collectors.toSet;

import io.firth.commit.Owners;
import io.firth.proto.AllocateIds;
import io.firth.proto.Change;
import io.firth.proto.ChangeResult;
import io.firth.proto.CommitStatus;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.CoordinatorState;
import io.firth.proto.CreateTable;
import io.firth.proto.EnsurePartitions;
import io.firth.proto.InstallTable;
import io.firth.proto.LeaseMeta;
import io.firth.proto.SeamReport;
import io.firth.proto.TableView;
import io.firth.row.Cells;
import io.firth.spec.Partitions;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The coordinator's whole state, and what each command does to it. It touches no clock, thread or socket. */
final class Metadata {
    private static final int FORMAT = 2;
    private static final int REMEMBERED_ANSWERS = 1024;
    private static final ChangeResult DONE = ChangeResult.getDefaultInstance();

    final Catalog catalog;
    final Commits commits;
    final CommitProperties properties;
    final Holds holds;
    final Turns turns;
    final SubscriptionCatalog subscriptions;
    final ConnectorCatalog connectors;

    private final Floors floors;
    private final Map<String, ChangeResult> answered = new LinkedHashMap<>();
    /** Never falls, even if a leader's clock does. */
    private long now;

    Metadata(CoordinatorState stored) {
        CoordinatorState saved = stored.getFormat() < FORMAT ? Format1.upgrade(stored) : stored;
        catalog = new Catalog(saved);
        properties = new CommitProperties(saved);
        holds = new Holds(saved);
        floors = new Floors(holds);
        turns = new Turns(saved);
        commits = new Commits(catalog, properties, holds, turns, saved);
        subscriptions = new SubscriptionCatalog(catalog, holds, saved);
        connectors = new ConnectorCatalog(catalog, properties, holds, saved);
        saved.getAnsweredList().forEach(answer -> answered.put(answer.getRequestId(), answer.getResult()));
        now = saved.getTime();
    }

    CoordinatorState save() {
        CoordinatorState.Builder state =
                CoordinatorState.newBuilder().setTime(now).setFormat(FORMAT).addAllConnectors(connectors.all());
        catalog.saveTo(state);
        commits.saveTo(state);
        properties.saveTo(state);
        holds.saveTo(state);
        turns.saveTo(state);
        subscriptions.all().forEach(subscription -> state.addSubscriptions(subscription.save()));
        answered.forEach(
                (id, result) -> state.addAnsweredBuilder().setRequestId(id).setResult(result));
        return state.build();
    }

    /** A {@link FirthException} is a refusal. */
    ChangeResult apply(CoordinatorCommand command) {
        now = Math.max(now, command.getTime());
        return command.getSemantics() == Format1.SEMANTICS
                ? Format1.upgrade(command, this, now).map(this::applyCurrent).orElse(DONE)
                : applyCurrent(command);
    }

    private ChangeResult applyCurrent(CoordinatorCommand command) {
        switch (command.getKindCase()) {
            case CHANGE -> {
                return changeOnce(command.getChange());
            }
            case DECIDE -> {
                return result(commits.decide(command.getDecide(), now));
            }
            case SET_TOPOLOGY -> catalog.setTopology(command.getSetTopology());
            case PUBLISHED_COMMIT -> commits.markPublished(command.getPublishedCommit());
            case RAISE_FLOORS ->
                floors.raise(catalog.table(command.getRaiseFloors().getTableId()), command.getRaiseFloors(), now);
            case LAPSE -> lapse();
            case ACKNOWLEDGE -> subscriptions.acknowledge(command.getAcknowledge());
            case TAKE_TURN -> turns.take(command.getTakeTurn());
            case FORGET_TURN -> turns.forget(command.getForgetTurn());
            case RETIRE ->
                catalog.table(command.getRetire().getTableId())
                        .retire(command.getRetire().getPartitionsList());
            case ALLOCATE_IDS -> {
                AllocateIds request = command.getAllocateIds();
                return ChangeResult.newBuilder()
                        .setFirstId(catalog.table(request.getTableId()).allocateAutoIds(request.getCount()))
                        .build();
            }
            case PURGED_TABLE ->
                catalog.unpurged().remove(command.getPurgedTable().getId());
            case KIND_NOT_SET -> throw new IllegalStateException("A command has no kind.");
        }
        return DONE;
    }

    TableView view(TableState table, boolean withPartitions) {
        TableView view = table.view(withPartitions);
        return withPartitions && table.spec.isView()
                ? view.toBuilder()
                        .setView(ViewRules.state(table, properties, holds))
                        .build()
                : view;
    }

    Optional<ChangeResult> answer(Change change) {
        return Optional.ofNullable(answered.get(change.getRequestId()));
    }

    private ChangeResult changeOnce(Change change) {
        ChangeResult earlier = answered.get(change.getRequestId());
        if (earlier != null) {
            return earlier;
        }
        int dropped = catalog.unpurged().size();
        ChangeResult result = change(change);
        if (catalog.unpurged().size() > dropped) {
            forgetDroppedTables();
        }
        if (!change.getRequestId().isEmpty()) {
            answered.put(change.getRequestId(), result);
            if (answered.size() > REMEMBERED_ANSWERS) {
                answered.remove(answered.keySet().iterator().next());
            }
        }
        return result;
    }

    private ChangeResult change(Change change) {
        switch (change.getKindCase()) {
            case CREATE_DATABASE -> catalog.createDatabase(change.getCreateDatabase());
            case ALTER_DATABASE -> catalog.alterDatabase(change.getAlterDatabase());
            case DROP_DATABASE -> catalog.dropDatabase(change.getDropDatabase());
            case CREATE_TABLE -> {
                return result(create(change.getCreateTable()));
            }
            case INSTALL_TABLE -> install(change.getInstallTable());
            case ALTER_TABLE -> {
                TableState table = catalog.table(change.getAlterTable().getTableId());
                catalog.alter(table, change.getAlterTable());
                return result(table);
            }
            case DROP_TABLE -> drop(catalog.table(change.getDropTable().getId()), change.getForce());
            case CREATE_SUBSCRIPTION -> subscriptions.create(change.getCreateSubscription(), now);
            case DELETE_SUBSCRIPTION -> subscriptions.delete(change.getDeleteSubscription());
            case ABANDON_TABLE ->
                catalog.abandon(catalog.table(change.getAbandonTable().getId()));
            case RENAME_TABLE ->
                catalog.rename(catalog.table(change.getRenameTable().getTableId()), change.getRenameTable());
            case ENSURE_PARTITIONS -> {
                return ensure(change.getEnsurePartitions());
            }
            case PUT_LEASE -> putLease(change.getPutLease());
            case RENEW_LEASE -> holds.renew(change.getRenewLease(), now);
            case RELEASE_LEASE -> holds.release(change.getReleaseLease());
            case RENEW_TURN -> {}
            case END_TURN -> turns.end(change.getEndTurn());
            case BEGIN_COMMIT -> {
                return result(
                        commits.begin(catalog.table(change.getBeginCommit().getId()), now));
            }
            case RENEW_COMMIT -> {
                return result(commits.renew(change.getRenewCommit(), now));
            }
            case ABORT_COMMIT -> {
                return result(commits.abort(change.getAbortCommit()));
            }
            case REPORT_SEAM -> {
                SeamReport report = change.getReportSeam();
                return ChangeResult.newBuilder()
                        .setOldestSnapshot(floors.reportSeam(catalog.table(report.getTableId()), report, now))
                        .build();
            }
            case CLAIM_TIERING -> TieringClaims.claim(catalog, change.getClaimTiering(), now);
            case REQUEST_TIERING -> {
                return ChangeResult.newBuilder()
                        .setTieringRequest(TieringClaims.request(
                                catalog.table(change.getRequestTiering().getId())))
                        .build();
            }
            case REPORT_TIERING ->
                TieringClaims.report(
                        catalog.table(change.getReportTiering().getTableId()), change.getReportTiering(), now);
            case MARK_VIEW ->
                ViewRules.mark(catalog.table(change.getMarkView().getTableId()), change.getMarkView(), properties);
            case CONNECTOR -> {
                return ChangeResult.newBuilder()
                        .setEpoch(connectors.apply(change.getConnector(), now))
                        .build();
            }
            case FORGET_LAKE -> catalog.abandonedLakes().remove(change.getForgetLake());
            case KIND_NOT_SET -> throw new IllegalStateException("A change has no kind.");
        }
        return DONE;
    }

    private TableState create(CreateTable request) {
        TableState table = catalog.create(
                request.getTable(),
                now,
                request.getStaged() ? now + Duration.ofDays(1).toMillis() : 0);
        if (table.spec.partitionColumns().length == 0) {
            Placement.ensure(
                    catalog,
                    table,
                    EnsurePartitions.newBuilder()
                            .addKeys(Partitions.key(table.spec, new Cells(0)))
                            .build());
        }
        ViewRules.firstHolds(table.spec.meta()).forEach(holds::set);
        return table;
    }

    private void putLease(LeaseMeta lease) {
        if (!lease.getOwner().isEmpty() && !connectors.isOwner(lease.getOwner())) {
            throw INVALID_ARGUMENT.error("There is no %s to own lease '%s'.", lease.getOwner(), lease.getName());
        }
        holds.put(catalog.table(lease.getTableId()), lease, now);
    }

    private void install(InstallTable request) {
        TableState table = catalog.table(request.getTableId());
        if (request.getReplace() && table.isStaged()) {
            catalog.find(table.spec.path()).ifPresent(subscriptions::checkNone);
            if (!request.getTurn().isEmpty()
                    && turns.find(request.getTurn()).filter(Turns::isRunning).isEmpty()) {
                throw WRITE_CONFLICT.error(
                        "WRITE_CONFLICT: %s was not replaced, because the statement lost its turn and other writers may have changed the table. Run it again.",
                        table.spec);
            }
        }
        catalog.install(table, request.getReplace());
    }

    private void drop(TableState table, boolean force) {
        ViewRules.checkUnread(catalog, List.of(table));
        if (!force) {
            subscriptions.checkNone(table);
        }
        catalog.drop(table);
    }

    private ChangeResult ensure(EnsurePartitions request) {
        TableState table = catalog.table(request.getTableId());
        if (request.getCommitId() != 0) {
            commits.checkOpen(request.getCommitId(), table.id());
        }
        return ChangeResult.newBuilder()
                .addAllPartitions(Placement.ensure(catalog, table, request))
                .build();
    }

    private static ChangeResult result(TableState table) {
        return ChangeResult.newBuilder().setTable(table.spec.meta()).build();
    }

    private static ChangeResult result(CommitStatus status) {
        return ChangeResult.newBuilder().setCommit(status).build();
    }

    boolean hasLapsed(long time) {
        return !commits.lapsed(time).isEmpty()
                || !abandonedTables(time).isEmpty()
                || holds.leases().stream().anyMatch(lease -> Holds.hasLapsed(lease, time));
    }

    private List<TableState> abandonedTables(long time) {
        return catalog.tables().stream()
                .filter(table -> table.isStaged() && table.abandonedAt <= time && !commits.hasUnfinished(table.id()))
                .toList();
    }

    private void lapse() {
        commits.lapsed(now).forEach(commits::abort);
        abandonedTables(now).forEach(catalog::drop);
        holds.removeIf(hold -> Holds.hasLapsed(hold, now));

        forgetDroppedTables();
    }

    private void forgetDroppedTables() {
        commits.abortThoseOfDroppedTables();
        subscriptions.forgetThoseOfDroppedTables();
        Set<String> dropped = catalog.unpurged().stream().map(Owners::table).collect(toSet());
        dropped.forEach(properties::forget);
        holds.removeIf(hold -> !catalog.exists(hold.getTableId()) || dropped.contains(hold.getOwner()));
    }
}
