package io.firth.server.coordinator;

import static io.firth.ErrorCode.WRITE_CONFLICT;

import io.firth.FirthException;
import io.firth.proto.Change;
import io.firth.proto.DetachTable;
import io.firth.proto.PartitionMeta;
import io.firth.proto.SeamReport;
import io.firth.proto.TableMeta;
import io.firth.proto.Turn;
import io.firth.server.coordinator.catalog.Catalog;
import io.firth.server.coordinator.catalog.LakeChanges;
import io.firth.server.coordinator.turn.TurnQueue;
import io.firth.spec.TableSpec;
import java.util.List;
import java.util.Optional;

/** The decisions about a table's lake that take several features. */
record LakeDecisions(Metadata state) implements LakeChanges.Readers {
    @Override
    public boolean hasSeam(long tableId) {
        return state.seams.latest(tableId).isPresent();
    }

    /** A keyed table's groups may also have evicted partitions that are no longer retired, which the leader asks them about. */
    @Override
    public boolean isOnlyCopy(TableSpec table) {
        if (table.keyed()) {
            return state.partitions.used(table.id()).stream()
                    .anyMatch(partition -> partition.getState() == PartitionMeta.State.RETIRED);
        }
        SeamReport seam = state.seams.latest(table.id()).orElse(SeamReport.getDefaultInstance());
        return hasSeam(table.id())
                && state.floors.of(table.id()).entrySet().stream()
                        .anyMatch(floor -> floor.getValue() > seam.getVisibleStartsOrDefault(floor.getKey(), 0));
    }

    @Override
    public long oldestHeld(long tableId, long now) {
        return state.seams.oldestHeld(tableId, now);
    }

    Effect switchLake(SeamReport report, long now) {
        return Effect.together(List.of(
                Effect.of(
                        state.lakeChanges.decideSwitch(report, state.floors.of(report.getTableId()), now),
                        state.catalog::apply),
                Effect.of(state.seams.decideFirst(report, now), state.seams::apply)));
    }

    Effect detach(DetachTable request) {
        TableSpec table = state.catalogDecisions.decideDetach(request.getTableId());
        if (request.getTurn().isEmpty()) {
            return Effect.NONE;
        }
        boolean held = state.turns
                .find(request.getTurn())
                .filter(turn -> TurnQueue.isRunning(turn)
                        && turn.getMode() == Turn.Mode.HOLD
                        && turn.getWritesList().contains(table.id())
                        && turn.getMissedGroupsCount() == 0)
                .isPresent();
        if (!held || !state.history.isAllPublished(table.id())) {
            throw WRITE_CONFLICT.error(
                    "WRITE_CONFLICT: %s was not detached, because its writers could not be held off until its last round was done. Try again.",
                    table);
        }
        return Effect.of(new Catalog.Dropped(List.of(table)), state.catalog::apply);
    }

    /** What a change would do to lakes, for the checks that only the leader can make. Empty if it will be refused, or was made already. */
    Optional<LakeOperations.Proposal> proposal(Change change, long now) {
        if (state.answered.find(change).isPresent()) {
            return Optional.empty();
        }
        try {
            if (change.hasCreateTable()) {
                TableSpec made = state.catalogDecisions
                        .decideCreate(state.catalogDecisions.numbered(change.getCreateTable(), now), false)
                        .table();
                return Optional.of(new LakeOperations.Proposal(TableMeta.getDefaultInstance(), made.meta()));
            }
            return Optional.of(new LakeOperations.Proposal(
                    state.catalog.table(change.getAlterTable().getTableId()).meta(),
                    state.catalogDecisions
                            .decideAlter(change.getAlterTable(), now)
                            .table()
                            .meta()));
        } catch (FirthException refusal) {
            return Optional.empty();
        }
    }
}
