package io.firth.server.coordinator.retention;

import com.google.common.collect.ImmutableSortedMap;
import io.firth.proto.CoordinatorState;
import io.firth.proto.LeaseMeta;
import io.firth.proto.RaiseFloors;
import io.firth.proto.SeamReport;
import io.firth.proto.StoredTable;
import io.firth.server.coordinator.catalog.Catalog;
import io.firth.server.coordinator.catalog.LakeFolders;
import io.firth.server.coordinator.catalog.PerTable;
import io.firth.server.coordinator.hold.Holds;
import io.firth.server.coordinator.tiering.Seams;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * The offset of each bucket before which its log may go. It rises no further than the table's seam and its holds. They are in one
 * state machine, so a floor and a new hold cannot cross.
 */
public final class Floors {
    /** {@code floors} are by bucket id, and only those that rise. */
    public record Raised(long tableId, SortedMap<Long, Long> floors) {}

    private final Catalog catalog;
    private final LakeFolders lakes;
    private final Holds holds;
    private final Seams seams;
    private final PerTable<SortedMap<Long, Long>> tables;

    public Floors(Catalog catalog, LakeFolders lakes, Holds holds, Seams seams, CoordinatorState saved) {
        this.catalog = catalog;
        this.lakes = lakes;
        this.holds = holds;
        this.seams = seams;
        tables = new PerTable<>(catalog, saved, table -> new TreeMap<>(table.getFloorsMap()));
    }

    public void saveTo(CoordinatorState.Builder state) {
        tables.saveTo(state, StoredTable.Builder::putAllFloors);
    }

    /** A copy, by bucket id. A missing bucket has 0. */
    public SortedMap<Long, Long> of(long tableId) {
        return ImmutableSortedMap.copyOfSorted(tables.get(tableId));
    }

    public long of(long tableId, long bucket) {
        return tables.get(tableId).getOrDefault(bucket, 0L);
    }

    public Raised decideRaise(RaiseFloors request, long now) {
        TableSpec table = catalog.table(request.getTableId());
        if (!table.keyed() && lakes.isOnOneServer(table)) {
            // The log is the only replicated copy of its rows.
            return new Raised(table.id(), new TreeMap<>());
        }
        SeamReport seam = seams.latestBy(table.id(), now - request.getGrace()).orElse(SeamReport.getDefaultInstance());
        List<LeaseMeta> holding = holds.on(table.id(), now);
        SortedMap<Long, Long> raised = new TreeMap<>();
        request.getWantedMap().forEach((bucket, wanted) -> {
            long floor = table.hasLake() ? Math.min(wanted, seam.getEndsOrDefault(bucket, 0)) : wanted;
            for (LeaseMeta hold : holding) {
                floor = Math.min(floor, hold.getPinsOrDefault(bucket, hold.getHoldsOtherBuckets() ? 0 : floor));
            }
            if (floor > of(table.id(), bucket)) {
                raised.put(bucket, floor);
            }
        });
        return new Raised(table.id(), raised);
    }

    void forget(long tableId, List<Bucket> buckets) {
        buckets.forEach(bucket -> tables.get(tableId).remove(bucket.id()));
    }

    public void apply(Raised raised) {
        tables.get(raised.tableId()).putAll(raised.floors());
    }
}
