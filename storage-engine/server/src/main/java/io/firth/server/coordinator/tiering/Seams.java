package io.firth.server.coordinator.tiering;

import static io.firth.ErrorCode.LAKE_CONFLICT;

import com.google.common.collect.Streams;
import io.firth.proto.CoordinatorState;
import io.firth.proto.LeaseMeta;
import io.firth.proto.SeamReport;
import io.firth.proto.StoredTable;
import io.firth.server.coordinator.catalog.Catalog;
import io.firth.server.coordinator.catalog.PerTable;
import io.firth.server.coordinator.catalog.TableListener;
import io.firth.server.coordinator.hold.Holds;
import io.firth.spec.Lakes;
import io.firth.spec.TableSpec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The last few seams that were reported for each table. */
public final class Seams implements TableListener {
    /** How long the log stays after it has reached the lake. */
    public static final long GRACE_MILLIS = Duration.ofMinutes(10).toMillis();

    private static final int KEPT = 3;

    /** The seams to keep, the latest last, and the oldest lake snapshot that is still needed. */
    public record Reported(long tableId, List<SeamReport> seams, long oldestSnapshot) {}

    private final Catalog catalog;
    private final Holds holds;
    private final PerTable<List<SeamReport>> tables;

    public Seams(Catalog catalog, Holds holds, CoordinatorState saved) {
        this.holds = holds;
        this.catalog = catalog;
        tables = new PerTable<>(catalog, saved, StoredTable::getSeamsList);
        catalog.addListener(this);
    }

    /** A lake that the table has left no longer says how much log may go. */
    @Override
    public void altered(TableSpec table) {
        tables.set(
                table.id(),
                tables.get(table.id()).stream()
                        .filter(seam -> isOfPresentLake(table, seam))
                        .toList());
    }

    private static boolean isOfPresentLake(TableSpec table, SeamReport seam) {
        return Lakes.generationOf(seam.getSnapshotId()) == table.meta().getLakeGeneration();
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
        TableSpec table = catalog.table(report.getTableId());
        if (!isOfPresentLake(table, report)) {
            throw LAKE_CONFLICT.error("%s has left the lake that the round wrote to.", table);
        }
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
        return new Reported(
                report.getTableId(),
                List.copyOf(seams),
                Math.min(report.getSnapshotId(), oldestHeld(report.getTableId(), now)));
    }

    /** The first of a lake that the table switches to. */
    public Reported decideFirst(SeamReport report, long now) {
        return new Reported(
                report.getTableId(),
                List.of(report.toBuilder().setReportedAt(now).build()),
                0);
    }

    /** The oldest lake snapshot that a hold needs, or {@link Long#MAX_VALUE}. */
    public long oldestHeld(long tableId, long now) {
        return holds.on(tableId, now).stream()
                .filter(LeaseMeta::hasSnapshotId)
                .mapToLong(LeaseMeta::getSnapshotId)
                .min()
                .orElse(Long.MAX_VALUE);
    }

    public void apply(Reported reported) {
        tables.set(reported.tableId(), reported.seams());
        catalog.changes().noteWritten(reported.tableId());
    }
}
