package io.firth.server.coordinator.tiering;

import com.google.common.collect.Streams;
import io.firth.proto.CoordinatorState;
import io.firth.proto.LeaseMeta;
import io.firth.proto.SeamReport;
import io.firth.proto.StoredTable;
import io.firth.server.coordinator.catalog.Catalog;
import io.firth.server.coordinator.catalog.PerTable;
import io.firth.server.coordinator.hold.Holds;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The last few seams that were reported for each table. */
public final class Seams {
    /** How long the log stays after it has reached the lake. */
    public static final long GRACE_MILLIS = Duration.ofMinutes(10).toMillis();

    private static final int KEPT = 3;

    /** The seams to keep, the latest last, and the oldest lake snapshot that is still needed. */
    public record Reported(long tableId, List<SeamReport> seams, long oldestSnapshot) {}

    private final Holds holds;
    private final PerTable<List<SeamReport>> tables;

    public Seams(Catalog catalog, Holds holds, CoordinatorState saved) {
        this.holds = holds;
        tables = new PerTable<>(catalog, saved, StoredTable::getSeamsList);
    }

    public void saveTo(CoordinatorState.Builder state) {
        tables.saveTo(state, StoredTable.Builder::addAllSeams);
    }

    public Optional<SeamReport> latest(long tableId) {
        return latestBy(tableId, Long.MAX_VALUE);
    }

    /** Of those that were reported at that time or before. */
    public Optional<SeamReport> latestBy(long tableId, long time) {
        return Streams.findLast(tables.get(tableId).stream().filter(seam -> seam.getReportedAt() <= time));
    }

    public Reported decideReport(SeamReport report, long now) {
        List<SeamReport> seams = new ArrayList<>(tables.get(report.getTableId()));
        int size = seams.size();
        if (size == 0 || report.getSnapshotId() > seams.get(size - 1).getSnapshotId()) {
            // Kept seams are a grace period apart, so the oldest of three is always old enough to trim to.
            if (size >= 2
                    && seams.get(size - 1).getReportedAt() - seams.get(size - 2).getReportedAt() < GRACE_MILLIS) {
                seams.remove(size - 1);
            }
            seams.add(report.toBuilder().setReportedAt(now).build());
            if (seams.size() > KEPT) {
                seams.remove(0);
            }
        }
        long oldestSnapshot = holds.on(report.getTableId(), now).stream()
                .filter(LeaseMeta::hasSnapshotId)
                .mapToLong(LeaseMeta::getSnapshotId)
                .reduce(report.getSnapshotId(), Math::min);
        return new Reported(report.getTableId(), List.copyOf(seams), oldestSnapshot);
    }

    public void apply(Reported reported) {
        tables.set(reported.tableId(), reported.seams());
    }
}
