package io.firth.server.coordinator;

import io.firth.proto.LeaseMeta;
import io.firth.proto.RaiseFloors;
import io.firth.proto.SeamReport;
import java.time.Duration;
import java.util.List;

/** How far retention may go: to a table's seam and its holds. They are in one state machine, so a floor and a new hold cannot cross. */
record Floors(Holds holds) {
    static final long SEAM_GRACE_MILLIS = Duration.ofMinutes(10).toMillis();

    private static final int KEPT_SEAMS = 3;

    /** Returns the oldest lake snapshot that must be kept. */
    long reportSeam(TableState table, SeamReport report, long now) {
        List<SeamReport> seams = table.seams;
        int size = seams.size();
        if (size == 0 || report.getSnapshotId() > seams.get(size - 1).getSnapshotId()) {
            // Kept seams are a grace period apart, so the oldest of three is always old enough to trim to.
            if (size >= 2
                    && seams.get(size - 1).getReportedAt() - seams.get(size - 2).getReportedAt() < SEAM_GRACE_MILLIS) {
                seams.remove(size - 1);
            }
            seams.add(report.toBuilder().setReportedAt(now).build());
            if (seams.size() > KEPT_SEAMS) {
                seams.remove(0);
            }
        }
        return holds.on(table.id(), now).stream()
                .filter(LeaseMeta::hasSnapshotId)
                .mapToLong(LeaseMeta::getSnapshotId)
                .reduce(report.getSnapshotId(), Math::min);
    }

    void raise(TableState table, RaiseFloors request, long now) {
        SeamReport seam = table.seams.stream()
                .filter(report -> report.getReportedAt() + request.getGrace() <= now)
                .reduce(SeamReport.getDefaultInstance(), (older, newer) -> newer);
        List<LeaseMeta> holding = holds.on(table.id(), now);
        request.getWantedMap().forEach((bucket, wanted) -> {
            long floor = table.spec.hasLake() ? Math.min(wanted, seam.getEndsOrDefault(bucket, 0)) : wanted;
            for (LeaseMeta hold : holding) {
                floor = Math.min(floor, hold.getPinsOrDefault(bucket, hold.getHoldsOtherBuckets() ? 0 : floor));
            }
            if (floor > 0) {
                table.floors.merge(bucket, floor, Math::max);
            }
        });
    }
}
