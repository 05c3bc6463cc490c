package io.firth.server.coordinator;

import static io.firth.ErrorCode.PERMISSION_DENIED;
import static io.firth.proto.Grant.Right.ADMIN;
import static io.firth.proto.Grant.Right.READ;
import static io.firth.proto.Grant.Right.WRITE;

import io.firth.commit.Owners;
import io.firth.proto.Change;
import io.firth.proto.CommitRequest;
import io.firth.proto.Grant;
import io.firth.proto.LeaseMeta;
import io.firth.proto.PropertyUpdate;
import io.firth.proto.SubscriptionMeta;
import io.firth.proto.TableMeta;
import io.firth.proto.Turn;
import io.firth.server.coordinator.commit.CommitRules;
import io.firth.server.security.Caller;
import io.firth.spec.TableSpec;

/** Which grant each change to the catalog needs. */
record ChangeRights(Caller caller, Metadata state) {
    void check(Change change) {
        switch (change.getKindCase()) {
            case CREATE_DATABASE -> database(change.getCreateDatabase().getName());
            case ALTER_DATABASE -> database(change.getAlterDatabase().getName());
            case DROP_DATABASE -> database(change.getDropDatabase().getName());
            case CREATE_TABLE -> {
                TableMeta table = change.getCreateTable().getTable();
                caller.checkMayCreate(table);
                // A view holds its sources' logs as a named lease does, and reads all else with the rights of whoever
                // refreshes it.
                table.getView().getSourcesList().forEach(source -> table(WRITE, source.getTableId()));
                if (table.getView().getExternal()) {
                    database("");
                }
            }
            case MARK_VIEW -> table(WRITE, change.getMarkView().getTableId());
            case CREATE_SUBSCRIPTION -> {
                SubscriptionMeta subscription = change.getCreateSubscription().getSubscription();
                caller.checkMaySubscribe(state.catalog.table(subscription.getTableId()), subscription.getOptionsMap());
            }
            case DELETE_SUBSCRIPTION -> table(WRITE, state.subscriptions.tableOf(change.getDeleteSubscription()));
            case ALTER_TABLE -> {
                table(ADMIN, change.getAlterTable().getTableId());
                caller.checkMaySet(change.getAlterTable().getSetMap());
            }
            case RENAME_TABLE -> {
                table(ADMIN, change.getRenameTable().getTableId());
                caller.check(
                        ADMIN,
                        change.getRenameTable().getDatabase(),
                        change.getRenameTable().getName());
            }
            case INSTALL_TABLE -> table(ADMIN, change.getInstallTable().getTableId());
            case DROP_TABLE -> table(ADMIN, change.getDropTable().getId());
            case ABANDON_TABLE -> table(ADMIN, change.getAbandonTable().getId());
            case ENSURE_PARTITIONS -> table(WRITE, change.getEnsurePartitions().getTableId());
            case BEGIN_COMMIT -> table(WRITE, change.getBeginCommit().getId());
            case RENEW_COMMIT -> commit(change.getRenewCommit());
            case ABORT_COMMIT -> commit(change.getAbortCommit());
            case RENEW_TURN -> state.turns.find(change.getRenewTurn()).ifPresent(this::turn);
            case END_TURN -> state.turns.find(change.getEndTurn()).ifPresent(this::turn);
            case PUT_LEASE -> {
                lease(change.getPutLease());
                state.holds.findLease(change.getPutLease().getName()).ifPresent(this::lease);
            }
            case RENEW_LEASE ->
                state.holds.findLease(change.getRenewLease()).ifPresent(lease -> table(READ, lease.getTableId()));
            case RELEASE_LEASE ->
                state.holds.findLease(change.getReleaseLease()).ifPresent(this::lease);
            case REQUEST_TIERING -> table(WRITE, change.getRequestTiering().getId());
            case REPORT_SEAM -> table(ADMIN, change.getReportSeam().getTableId());
            case REPORT_TIERING -> table(ADMIN, change.getReportTiering().getTableId());
            case CLAIM_TIERING ->
                state.tiering.concernedBy(change.getClaimTiering()).forEach(table -> caller.check(ADMIN, table));
            case CONNECTOR, FORGET_LAKE, RESTORE, KIND_NOT_SET -> database("");
        }
    }

    private void database(String name) {
        caller.check(ADMIN, name, "");
    }

    void table(Grant.Right right, long id) {
        caller.check(right, state.catalog.table(id));
    }

    /** For a caller who may not learn the name of a table that it cannot read. */
    TableSpec readable(long id) {
        TableSpec table = state.catalog.table(id);
        if (!caller.may(READ, table)) {
            // Without its name, or counting through the ids would list every table.
            throw PERMISSION_DENIED.error("'%s' needs the read grant on the table with id %d.", caller.name(), id);
        }
        return table;
    }

    void turn(Turn turn) {
        turn.getWritesList().stream().filter(state.catalog::exists).forEach(id -> table(WRITE, id));
        turn.getReadsList().stream().filter(state.catalog::exists).forEach(id -> table(READ, id));
    }

    /** A commit may set its table's properties and holds, and short-lived numbers. Any other owner's take an administrator. */
    void commit(CommitRequest request) {
        CommitRules.parts(request).forEach(part -> commit(part.getCommitId()));
        state.turns.find(request.getTurn()).ifPresent(this::turn);
        CommitRules.readsHere(state.catalog, request).forEach(read -> table(READ, read.getTableId()));
        String own = request.getCommitId() == 0
                ? "none"
                : Owners.table(state.commits.status(request.getCommitId()).getTableId());
        if (request.getCommitId() == 0
                || request.getHoldsList().stream()
                        .anyMatch(hold -> !hold.getOwner().equals(own))
                || request.getPropertiesList().stream()
                        .map(PropertyUpdate::getProperty)
                        .anyMatch(given -> given.getOwner().isEmpty()
                                ? !given.getValue().isEmpty()
                                : !given.getOwner().equals(own))) {
            database("");
        }
    }

    private void commit(long id) {
        long tableId = state.commits.status(id).getTableId();
        if (state.catalog.exists(tableId)) {
            table(WRITE, tableId);
        }
    }

    /** A named lease is part of the table's history. The others are what any read takes. */
    private void lease(LeaseMeta lease) {
        table(lease.hasFrozen() ? WRITE : READ, lease.getTableId());
        if (!lease.getOwner().isEmpty()) {
            database("");
        }
    }
}
