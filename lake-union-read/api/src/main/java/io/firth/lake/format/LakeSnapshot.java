package io.firth.lake.format;

import static io.firth.ErrorCode.LAKE_DIVERGED;

import com.google.protobuf.ByteString;
import io.firth.FirthException;
import io.firth.client.read.Cut;
import io.firth.client.read.LogMarks;
import io.firth.client.rpc.Cluster;
import io.firth.proto.Change;
import io.firth.proto.LogMark;
import io.firth.proto.Seam;
import io.firth.proto.SeamReport;
import io.firth.proto.TableView;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import io.firth.wire.Framing;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongPredicate;
import java.util.stream.Collectors;

/** A readable snapshot of a lake table, and where in the log it ends. */
public record LakeSnapshot(long id, Seam seam) {
    public static final Framing SEAM_FILE = new Framing("FSEM", 1);

    /** The first offset of a bucket that is not in the snapshot. */
    public long end(long bucketId) {
        return seam.getEndsOrDefault(bucketId, 0);
    }

    /** What the coordinator is told of it. */
    public SeamReport report() {
        return SeamReport.newBuilder()
                .setTableId(seam.getTableId())
                .setSnapshotId(id)
                .putAllMarks(seam.getMarksMap())
                .putAllEnds(seam.getEndsMap())
                .putAllVisibleStarts(seam.getVisibleStartsMap())
                .build();
    }

    /**
     * The partitions of which its rows do not count at a cut: a log table's that were overwritten in between, and a
     * keyed table's that were rescaled.
     */
    public Set<ByteString> superseded(Cut cut) {
        return cut.inForce().buckets().stream()
                .filter(entry -> cut.table().keyed()
                        ? entry.bucket().partition().getGeneration() > 0 && end(entry.id()) == 0
                        : entry.offsets().getVisibleStart() > seam.getVisibleStartsOrDefault(entry.id(), 0))
                .map(entry -> entry.bucket().partition().getKey())
                .collect(Collectors.toSet());
    }

    /**
     * The newest snapshot that a cut can be read on: it is of this log's own past, and its seam is not past the cut.
     * The lake may go on with snapshots of writes that the log has lost, if the data folder was put back from a copy.
     *
     * @param view taken while a lease held the lake's snapshots
     * @return empty if there is none, or if the log has every row of a log table and the lake has lost its seam to such writes
     */
    public static Optional<LakeSnapshot> upTo(TableSpec table, LakeTable lake, TableView view, Cut cut)
            throws IOException {
        return upTo(table, lake, view, cut, false);
    }

    /** With {@code keepsColumns}, only one that has no later version of the columns than the table. */
    public static Optional<LakeSnapshot> upTo(
            TableSpec table, LakeTable lake, TableView view, Cut cut, boolean keepsColumns) throws IOException {
        Optional<LakeSnapshot> current = lake.current();
        check(table, current, view);
        Optional<LakeSnapshot> own = current.filter(snapshot -> snapshot.isBefore(cut, view.getSeam()));
        if (own.isEmpty() && view.hasSeam()) {
            own = reported(lake, current.orElseThrow(), view, cut);
            if (own.isEmpty()
                    && (table.keyed()
                            || cut.buckets().stream()
                                    .anyMatch(entry ->
                                            entry.start() > entry.offsets().getVisibleStart()))) {
                throw ahead(table);
            }
        }
        // The newest may have later columns than its seam says, if a round has only just begun.
        if (own.isEmpty() || (isWithin(own.get().seam(), cut) && !keepsColumns)) {
            return own;
        }
        long round = own.get().seam().getRound();
        return lake.newest(seam -> seam.getRound() <= round
                && isWithin(seam, cut)
                && (!keepsColumns || seam.getSchemaId() <= table.schemaId()));
    }

    /** Whether its marks show that it is of the same log as a cut, without asking the servers. */
    private boolean isBefore(Cut cut, SeamReport reported) {
        Map<Integer, LogMark> unreported = LogMarks.beyond(seam.getMarksMap(), reported.getMarksMap());
        return !unreported.isEmpty()
                && LogMarks.beyond(unreported, LogMarks.of(cut)).isEmpty();
    }

    /**
     * The coordinator asks the groups before it accepts a seam. A cut asks them again, since a copy may be of several
     * moments.
     */
    private static Optional<LakeSnapshot> reported(LakeTable lake, LakeSnapshot current, TableView view, Cut cut)
            throws IOException {
        SeamReport report = view.getSeam();
        if (cut.buckets().stream().anyMatch(entry -> entry.offsets().getDisowned())) {
            return Optional.empty();
        }
        if (current.is(report)) {
            return Optional.of(current);
        }
        // Earlier seams have buckets that the table has forgotten since.
        Set<Long> known =
                Bucket.of(view.getPartitionsList()).stream().map(Bucket::id).collect(Collectors.toSet());
        LongPredicate counts = bucket -> bucket > view.getForgotten().getLastId() || known.contains(bucket);
        return lake.newest(seam -> isWithin(seam.getEndsMap(), report.getEndsMap(), counts)
                        && isWithin(seam.getVisibleStartsMap(), report.getVisibleStartsMap(), counts))
                .filter(snapshot -> snapshot.is(report));
    }

    private boolean is(SeamReport report) {
        return seam.getEndsMap().equals(report.getEndsMap())
                && seam.getVisibleStartsMap().equals(report.getVisibleStartsMap())
                && seam.getMarksMap().equals(report.getMarksMap());
    }

    private static boolean isWithin(Map<Long, Long> offsets, Map<Long, Long> limits, LongPredicate counts) {
        return offsets.entrySet().stream()
                .filter(offset -> counts.test(offset.getKey()))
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
                    "The lake at %s belongs to another table than %s. Give one of the two another table.datalake.location.",
                    location, table);
        }
        if (view.hasSeam()
                && found.map(LakeSnapshot::id).orElse(-1L) < view.getSeam().getSnapshotId()) {
            throw LAKE_DIVERGED.error(
                    "The lake of %s at %s has lost its seam: snapshot %d was deleted or rolled back. Restore the folder, or try sys.repair_lake.",
                    table, location, view.getSeam().getSnapshotId());
        }
    }

    /** Or of another copy of this cluster's data folders. Its table need not exist. */
    public boolean isOfAnotherCluster(Cluster cluster) {
        try {
            cluster.change(Change.newBuilder().setCheckSeam(report()));
            return false;
        } catch (FirthException e) {
            if (e.code() != LAKE_DIVERGED) {
                throw e;
            }
            return true;
        }
    }

    /** Checks that it has no write that the log of a later cut has lost. */
    public void checkNotAhead(Cluster cluster, Cut cut) {
        if (LogMarks.isLost(cluster, cut, seam.getEndsMap(), seam.getMarksMap())) {
            throw ahead(cut.table());
        }
    }

    private static FirthException ahead(TableSpec table) {
        return LAKE_DIVERGED.error(
                "The lake of %s at %s is ahead of its log, which has lost writes, as when a data folder is restored from a backup. The log is kept, and tiering has stopped. To keep the lake's rows, copy `%s$salvage` into a new table. Otherwise restore the lake from the same moment.",
                table, table.meta().getLakeLocation(), table.path().name());
    }

    /** For a lake whose rows or columns another tool has changed. */
    public static FirthException overwritten(TableSpec table, String how) {
        return diverged(table, "%s. CALL sys.repair_lake('%s') undoes that".formatted(how, table));
    }

    /** For a lake that was changed from outside. */
    public static FirthException diverged(TableSpec table, String how) {
        return LAKE_DIVERGED.error(
                "Tiering of %s has stopped: %s. The lake is at %s; the log is kept until it is put right.",
                table, how, table.meta().getLakeLocation());
    }
}
