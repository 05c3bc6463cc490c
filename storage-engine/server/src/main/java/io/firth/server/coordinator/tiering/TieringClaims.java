package io.firth.server.coordinator.tiering;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.google.common.base.Ascii;
import com.google.common.math.LongMath;
import io.firth.ErrorCode;
import io.firth.proto.ClaimTiering;
import io.firth.proto.CoordinatorState;
import io.firth.proto.StoredTable;
import io.firth.proto.TieringReport;
import io.firth.proto.TieringStatus;
import io.firth.server.coordinator.catalog.Catalog;
import io.firth.server.coordinator.catalog.PerTable;
import io.firth.spec.TableSpec;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Which job tiers which table, and how its rounds went. A claim only saves work: the lake itself fences a second worker. */
public final class TieringClaims {
    private static final int MAX_ERROR_CHARS = 2000;

    public record Changed(long tableId, TieringStatus status) {}

    private final Catalog catalog;
    private final PerTable<TieringStatus> tables;

    public TieringClaims(Catalog catalog, CoordinatorState saved) {
        this.catalog = catalog;
        tables = new PerTable<>(catalog, saved, StoredTable::getTiering);
    }

    public void saveTo(CoordinatorState.Builder state) {
        tables.saveTo(state, StoredTable.Builder::setTiering);
    }

    /** It has no owner if the claim has lapsed. */
    public TieringStatus status(long tableId, long now) {
        TieringStatus status = tables.get(tableId);
        return status.getOwnedUntil() > now ? status : unowned(status);
    }

    private static TieringStatus unowned(TieringStatus status) {
        return status.toBuilder().clearOwner().clearOwnedUntil().build();
    }

    /** Whether the last round found writes in the lake that the log has lost. */
    public boolean hasDiverged(long tableId) {
        return tables.get(tableId).getErrorCode().equals(ErrorCode.LAKE_DIVERGED.name());
    }

    /** The tables that a claim could take or give back. */
    public List<TableSpec> concernedBy(ClaimTiering claim) {
        Set<Long> wanted = new HashSet<>(claim.getTableIdsList());
        return catalog.tables().stream()
                .filter(table -> {
                    String owner = tables.get(table.id()).getOwner();
                    return wanted.contains(table.id()) || (!owner.isEmpty() && owner.equals(claim.getOwner()));
                })
                .toList();
    }

    public List<Changed> decideClaim(ClaimTiering claim, long now) {
        if (claim.getOwner().isBlank()) {
            throw INVALID_ARGUMENT.error("A claim on tiering needs an owner.");
        }
        Set<Long> wanted = new HashSet<>(claim.getTableIdsList());
        List<Changed> changes = new ArrayList<>();
        for (TableSpec table : concernedBy(claim)) {
            TieringStatus status = status(table.id(), now);
            boolean own = status.getOwner().equals(claim.getOwner());
            if (wanted.contains(table.id()) && (own || status.getOwner().isEmpty())) {
                changes.add(new Changed(
                        table.id(),
                        status.toBuilder()
                                .setOwner(claim.getOwner())
                                .setOwnedUntil(LongMath.saturatedAdd(now, claim.getDuration()))
                                .build()));
            } else if (own) {
                changes.add(new Changed(table.id(), unowned(status)));
            }
        }
        return changes;
    }

    /** Asks the table's owner for a round. */
    public Changed decideRequest(long tableId) {
        TieringStatus status = tables.get(tableId);
        return new Changed(
                tableId,
                status.toBuilder().setRequested(status.getRequested() + 1).build());
    }

    public Changed decideReport(TieringReport report, long now) {
        TieringStatus.Builder status = tables.get(report.getTableId()).toBuilder();
        status.setAnswered(Math.max(status.getAnswered(), Math.min(report.getAnswers(), status.getRequested())));
        switch (report.getOutcomeCase()) {
            case RESULT ->
                status.setResult(report.getResult())
                        .setSucceededAt(now)
                        .clearError()
                        .clearErrorCode()
                        .clearFailedAt();
            case ERROR ->
                status.setError(Ascii.truncate(report.getError(), MAX_ERROR_CHARS, "..."))
                        .setErrorCode(report.getErrorCode())
                        .setFailedAt(now);
            case SWEPT -> status.setSweptAt(now);
            case OUTCOME_NOT_SET -> throw INVALID_ARGUMENT.error("A report on tiering needs an outcome.");
        }
        return new Changed(report.getTableId(), status.build());
    }

    public void apply(Changed changed) {
        tables.set(changed.tableId(), changed.status());
    }
}
