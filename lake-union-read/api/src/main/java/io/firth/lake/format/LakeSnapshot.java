package io.firth.lake.format;

import static io.firth.ErrorCode.LAKE_DIVERGED;

import com.google.protobuf.ByteString;
import io.firth.FirthException;
import io.firth.client.read.Cut;
import io.firth.proto.Seam;
import io.firth.proto.SeamReport;
import io.firth.proto.TableView;
import io.firth.spec.TableSpec;
import io.firth.wire.Framing;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** A readable snapshot of a lake table, and where in the log it ends. */
public record LakeSnapshot(long id, Seam seam) {
    public static final Framing SEAM_FILE = new Framing("FSEM", 1);

    /** The first offset of a bucket that is not in the snapshot. */
    public long end(long bucketId) {
        return seam.getEndsOrDefault(bucketId, 0);
    }

    /** Of a log table: the partitions that were overwritten between this snapshot and a cut, so that its rows of them do not count. */
    public Set<ByteString> superseded(Cut cut) {
        return cut.buckets().stream()
                .filter(entry -> entry.offsets().getVisibleStart() > seam.getVisibleStartsOrDefault(entry.id(), 0))
                .map(entry -> entry.bucket().partition().getKey())
                .collect(Collectors.toSet());
    }

    /**
     * The newest snapshot that a cut can be read on: it is of this log's own past, and its seam is not past the cut. That
     * is known of the snapshot that the coordinator was told of, and of those before it. A later one may be from a log that
     * has since been put back from a copy.
     *
     * @param view taken while a lease held the lake's snapshots
     */
    public static Optional<LakeSnapshot> upTo(TableSpec table, LakeTable lake, TableView view, Cut cut)
            throws IOException {
        Optional<LakeSnapshot> current = lake.current();
        check(table, current, view);
        if (!view.hasSeam()) {
            return Optional.empty();
        }
        SeamReport reported = view.getSeam();
        Optional<LakeSnapshot> own = current.filter(snapshot -> snapshot.is(reported));
        if (own.isEmpty()) {
            own = lake.newest(seam -> isWithin(seam, reported)).filter(snapshot -> snapshot.is(reported));
        }
        if (own.isEmpty()) {
            throw LAKE_DIVERGED.error("The lake of %s has lost its seam.", table);
        }
        return isWithin(own.get().seam(), cut)
                ? own
                : lake.newest(seam -> isWithin(seam, reported) && isWithin(seam, cut));
    }

    private boolean is(SeamReport report) {
        return seam.getEndsMap().equals(report.getEndsMap())
                && seam.getVisibleStartsMap().equals(report.getVisibleStartsMap());
    }

    private static boolean isWithin(Seam seam, SeamReport report) {
        return isWithin(seam.getEndsMap(), report.getEndsMap())
                && isWithin(seam.getVisibleStartsMap(), report.getVisibleStartsMap());
    }

    private static boolean isWithin(Map<Long, Long> offsets, Map<Long, Long> limits) {
        return offsets.entrySet().stream()
                .allMatch(offset -> offset.getValue() <= limits.getOrDefault(offset.getKey(), 0L));
    }

    private static boolean isWithin(Seam seam, Cut cut) {
        return cut.buckets().stream()
                .allMatch(entry -> seam.getEndsOrDefault(entry.id(), 0) <= entry.end()
                        && seam.getVisibleStartsOrDefault(entry.id(), 0)
                                <= entry.offsets().getVisibleStart());
    }

    /** Checks that a lake still has what the coordinator was told it has, and belongs to this table. */
    public static void check(TableSpec table, Optional<LakeSnapshot> found, TableView view) {
        String location = table.meta().getLakeLocation();
        if (found.isPresent()
                && !found.get().seam().getTableUid().equals(table.meta().getUid())) {
            throw LAKE_DIVERGED.error(
                    "The lake at %s belongs to another table than %s. Empty that folder, or create the table with another location.",
                    location, table);
        }
        if (view.hasSeam()
                && found.map(LakeSnapshot::id).orElse(-1L) < view.getSeam().getSnapshotId()) {
            throw LAKE_DIVERGED.error(
                    "The lake of %s at %s has lost its seam: snapshot %d was deleted or rolled back. Restore the folder.",
                    table, location, view.getSeam().getSnapshotId());
        }
    }

    /** For a lake that was changed from outside. */
    public static FirthException diverged(TableSpec table, String how) {
        return LAKE_DIVERGED.error(
                "Tiering of %s has stopped: %s. The lake is at %s; the log is kept until it is put right.",
                table, how, table.meta().getLakeLocation());
    }
}
