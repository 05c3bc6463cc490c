package io.firth.server.coordinator.catalog;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import io.firth.proto.AllocateIds;
import io.firth.proto.CoordinatorState;
import io.firth.proto.IdRange;
import io.firth.proto.StoredTable;
import io.firth.spec.MergeSpec;
import io.firth.spec.TableSpec;

/** How far each table's auto-increment ids have been given to the groups. */
public final class AutoIncrementIds {
    private final PerTable<Long> lastIds;

    public AutoIncrementIds(Catalog catalog, CoordinatorState saved) {
        lastIds = new PerTable<>(catalog, saved, StoredTable::getLastAutoId);
    }

    public void saveTo(CoordinatorState.Builder state) {
        lastIds.saveTo(state, StoredTable.Builder::setLastAutoId);
    }

    public long last(long tableId) {
        return lastIds.get(tableId);
    }

    public boolean areUsedUp(TableSpec table) {
        MergeSpec merging = table.merging();
        return merging.autoIncrement() >= 0 && lastIds.get(table.id()) >= merging.maxId();
    }

    public IdRange decideAllocate(AllocateIds request) {
        if (request.getCount() < 0 || request.getCount() > Integer.MAX_VALUE) {
            throw INVALID_ARGUMENT.error("%d is not a number of ids to take.", request.getCount());
        }
        long first = lastIds.get(request.getTableId()) + 1;
        return IdRange.newBuilder()
                .setTableId(request.getTableId())
                .setFirst(first)
                .setEnd(first + request.getCount())
                .build();
    }

    public void apply(IdRange allocated) {
        lastIds.set(allocated.getTableId(), allocated.getEnd() - 1);
    }
}
