package io.firth.server.coordinator;

import static io.firth.ErrorCode.PERMISSION_DENIED;
import static io.firth.ErrorCode.UNSUPPORTED;
import static io.firth.proto.Grant.Right.ADMIN;
import static io.firth.proto.Grant.Right.READ;
import static io.firth.proto.Grant.Right.WRITE;

import io.firth.commit.Owners;
import io.firth.proto.Change;
import io.firth.proto.CommitRequest;
import io.firth.proto.CommitStatus;
import io.firth.proto.Grant;
import io.firth.proto.LakeRequest;
import io.firth.proto.LeaseMeta;
import io.firth.proto.PropertyUpdate;
import io.firth.proto.RenameTable;
import io.firth.proto.SubscriptionMeta;
import io.firth.proto.TableMeta;
import io.firth.proto.Turn;
import io.firth.proto.ViewMeta;
import io.firth.server.coordinator.commit.CommitRules;
import io.firth.server.coordinator.connector.ConnectorRights;
import io.firth.server.coordinator.view.ViewRights;
import io.firth.server.security.Caller;
import io.firth.spec.TableSpec;
import java.util.EnumSet;
import java.util.Set;

/** Which grant each change to the catalog needs. */
record ChangeRights(Caller caller, Metadata state) {
    private static final Set<CommitStatus.State> MADE =
            EnumSet.of(CommitStatus.State.DECIDED, CommitStatus.State.PUBLISHED);

    /** With its caller as the owner of the lease, view, subscription or connector that it makes. */
    static Change signed(Change change, Caller caller) {
        Change.Builder signed = change.toBuilder();
        if (change.hasPutLease()) {
            signed.getPutLeaseBuilder().setPrincipal(caller.name());
        } else if (change.hasCreateSubscription()) {
            SubscriptionMeta.Builder made =
                    signed.getCreateSubscriptionBuilder().getSubscriptionBuilder();
            made.setPrincipal(caller.principalOfJob(made.getPrincipal()));
        } else if (change.hasConnector()) {
            ConnectorRights.sign(signed.getConnectorBuilder(), caller);
        } else if (change.getCreateTable().getTable().hasView()) {
            ViewMeta.Builder view =
                    signed.getCreateTableBuilder().getTableBuilder().getViewBuilder();
            // An administrator can bring a view back with the owner that it had. A server has no grants to lose.
            if (view.getOwner().isEmpty() || !caller.may(ADMIN, "", "")) {
                view.setOwner(caller.isServer() ? "" : caller.name());
            }
        }
        return signed.build();
    }

    void check(Change change) {
        switch (change.getKindCase()) {
            case CREATE_DATABASE -> database(change.getCreateDatabase().getName());
            case ALTER_DATABASE -> database(change.getAlterDatabase().getName());
            case DROP_DATABASE -> {
                String name = change.getDropDatabase().getName();
                database(name);
                state.catalog.namedTables().stream()
                        .filter(table -> table.meta().getDatabase().equalsIgnoreCase(name))
                        .forEach(this::losesName);
            }
            case CREATE_TABLE -> {
                TableMeta table = change.getCreateTable().getTable();
                caller.checkMayCreate(table);
                // A view holds its sources' logs as a named lease does. What else it reads, no grant can tell.
                table.getView().getSourcesList().forEach(source -> table(WRITE, source.getTableId()));
                if (table.getView().getExternal()) {
                    caller.checkAdministersCluster("make a view that reads anything but ordinary tables");
                }
            }
            case MARK_VIEW -> {
                table(WRITE, change.getMarkView().getTableId());
                if (change.getMarkView().hasError()) {
                    views().checkMayReadSources(
                                    state.catalog.table(change.getMarkView().getTableId()));
                }
            }
            case CREATE_SUBSCRIPTION -> {
                SubscriptionMeta subscription = change.getCreateSubscription().getSubscription();
                caller.checkMaySubscribe(state.catalog.table(subscription.getTableId()), subscription.getOptionsMap());
            }
            case DELETE_SUBSCRIPTION -> {
                String name = change.getDeleteSubscription();
                TableMeta table =
                        state.catalog.table(state.subscriptions.tableOf(name)).meta();
                caller.checkSubscription(WRITE, name, table.getDatabase(), table.getName());
            }
            case ALTER_TABLE -> {
                table(ADMIN, change.getAlterTable().getTableId());
                caller.checkMaySet(change.getAlterTable().getSetMap());
            }
            case RENAME_TABLE -> rename(change.getRenameTable());
            case INSTALL_TABLE -> {
                long id = change.getInstallTable().getTableId();
                table(ADMIN, id);
                if (change.getInstallTable().getReplace()) {
                    state.catalog.find(state.catalog.table(id).path()).ifPresent(this::losesName);
                }
            }
            case DROP_TABLE -> {
                TableSpec table = namedOrKept(change.getDropTable().getId());
                caller.checkById(ADMIN, table);
                losesName(table);
            }
            case UNDROP_TABLE -> rename(change.getUndropTable());
            case TAKE_IDS -> table(WRITE, change.getTakeIds().getTableId());
            case ABANDON_TABLE -> table(ADMIN, change.getAbandonTable().getId());
            case TRIM_LOG -> table(ADMIN, change.getTrimLog().getTableId());
            case ENSURE_PARTITIONS -> table(WRITE, change.getEnsurePartitions().getTableId());
            case BEGIN_COMMIT -> writes(change.getBeginCommit().getId());
            case RENEW_COMMIT -> commit(change.getRenewCommit());
            case ABORT_COMMIT -> commit(change.getAbortCommit());
            case RENEW_TURN -> state.turns.find(change.getRenewTurn()).ifPresent(this::turn);
            case END_TURN -> state.turns.find(change.getEndTurn()).ifPresent(this::turn);
            case PUT_LEASE -> {
                takes(change.getPutLease());
                state.holds.findLease(change.getPutLease().getName()).ifPresent(this::changes);
            }
            case RENEW_LEASE -> state.holds.findLease(change.getRenewLease()).ifPresent(lease -> keeps(READ, lease));
            case RELEASE_LEASE ->
                state.holds.findLease(change.getReleaseLease()).ifPresent(this::changes);
            case REQUEST_TIERING -> table(WRITE, change.getRequestTiering().getId());
            case REPORT_SEAM -> table(ADMIN, change.getReportSeam().getTableId());
            case SWITCH_LAKE -> table(ADMIN, change.getSwitchLake().getTableId());
            case REPORT_TIERING -> table(ADMIN, change.getReportTiering().getTableId());
            case CLAIM_TIERING ->
                state.tiering.concernedBy(change.getClaimTiering()).forEach(table -> caller.checkById(ADMIN, table));
            case PREPARE_LAYOUT,
                    FORGET_HISTORY,
                    CHECK_SEAM,
                    DETACH_TABLE,
                    CONNECTOR,
                    FORGET_LAKE,
                    MOVE_LAKES,
                    RESTORE,
                    KIND_NOT_SET -> database("");
        }
    }

    private TableSpec namedOrKept(long id) {
        return state.catalog.findKept(id).orElseGet(() -> state.catalog.table(id));
    }

    void check(LakeRequest request) {
        caller.checkById(
                request.getKind() == LakeRequest.Kind.ROUND ? WRITE : ADMIN, namedOrKept(request.getTableId()));
        if (request.getKind() == LakeRequest.Kind.DETACH) {
            losesName(state.catalog.table(request.getTableId()));
        }
    }

    private void database(String name) {
        caller.check(ADMIN, name, "");
    }

    void table(Grant.Right right, long id) {
        caller.checkById(right, state.catalog.table(id));
    }

    TableSpec readable(long id) {
        table(READ, id);
        return state.catalog.table(id);
    }

    private ViewRights views() {
        return new ViewRights(caller, state.catalog);
    }

    private void writes(long id) {
        table(WRITE, id);
        views().checkMayRefresh(state.catalog.table(id));
    }

    private void losesName(TableSpec table) {
        views().checkNoneHidden(table, state.views.reading(table.id()));
    }

    private void rename(RenameTable change) {
        TableSpec table = namedOrKept(change.getTableId());
        caller.checkById(ADMIN, table);
        caller.check(ADMIN, change.getDatabase(), change.getName());
        losesName(table);
        if (table.hasLake()
                && !state.catalog
                        .database(change.getDatabase())
                        .getName()
                        .equals(table.meta().getDatabase())) {
            throw UNSUPPORTED.error(
                    "%s cannot move to another database on a cluster with grants, because its lake would stay in %s, for whoever may read that folder. Copy it with CREATE TABLE ... AS SELECT, and drop it.",
                    table, table.meta().getLakeLocation());
        }
    }

    void turn(Turn turn) {
        turn.getWritesList().stream().filter(state.catalog::exists).forEach(id -> table(WRITE, id));
        turn.getReadsList().stream().filter(state.catalog::exists).forEach(id -> table(READ, id));
    }

    /**
     * A commit may set its table's properties and holds, and short-lived numbers. Any other owner's take an
     * administrator.
     */
    void commit(CommitRequest request) {
        // To refuse the repeated call of one that is decided would report a failure, and leave its rows.
        if (request.getCommitId() != 0
                && MADE.contains(state.commits.status(request.getCommitId()).getState())) {
            return;
        }
        CommitRules.parts(request).stream()
                .map(part -> state.commits.status(part.getCommitId()).getTableId())
                .filter(state.catalog::exists)
                .forEach(this::writes);
        if (request.hasLayout()) {
            caller.checkAdministersCluster("commit a change of buckets");
        }
        state.turns.find(request.getTurn()).ifPresent(this::turn);
        CommitRules.readsHere(state.catalog, request).forEach(read -> table(READ, read.getTableId()));
        String own = request.getCommitId() == 0
                ? "none"
                : Owners.table(state.commits.status(request.getCommitId()).getTableId());
        if (request.getCommitId() == 0
                || request.getHoldsList().stream()
                        .anyMatch(hold ->
                                !hold.getOwner().equals(own) || !hold.getName().isEmpty())
                || request.getPropertiesList().stream()
                        .map(PropertyUpdate::getProperty)
                        .anyMatch(given -> given.getOwner().isEmpty()
                                ? !given.getValue().isEmpty()
                                : !given.getOwner().equals(own))) {
            caller.checkAdministersCluster("set properties or holds that are not those of the commit's table");
            new ConnectorRights(caller.rights()).checkCommit(request, state.connectors);
        }
    }

    private void commit(long id) {
        long tableId = state.commits.status(id).getTableId();
        if (state.catalog.exists(tableId)) {
            table(WRITE, tableId);
        }
    }

    /** A named lease is part of the table's history. The others are what any read takes. */
    private static Grant.Right rightFor(LeaseMeta lease) {
        return lease.hasFrozen() ? WRITE : READ;
    }

    private void takes(LeaseMeta lease) {
        table(rightFor(lease), lease.getTableId());
        checkNotOfConnector(lease);
    }

    private void changes(LeaseMeta lease) {
        keeps(rightFor(lease), lease);
        checkNotOfConnector(lease);
    }

    /** One without a principal was taken while clients did not log in, or in release 0.1.0. */
    private void keeps(Grant.Right right, LeaseMeta lease) {
        TableSpec table = state.catalog.table(lease.getTableId());
        caller.check(right, table, "the table of lease '" + lease.getName() + "'");
        if (!lease.getPrincipal().isEmpty()
                && !lease.getPrincipal().equals(caller.name())
                && !caller.may(ADMIN, table)) {
            throw PERMISSION_DENIED.error(
                    "Lease '%s' is of '%s', so '%s' needs the admin grant on %s to move, renew or release it.",
                    lease.getName(), lease.getPrincipal(), caller.name(), table);
        }
    }

    private void checkNotOfConnector(LeaseMeta lease) {
        if (!lease.getOwner().isEmpty()) {
            caller.checkAdministersCluster("change a connector's lease");
        }
    }
}
