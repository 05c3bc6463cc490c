package io.firth.lake.tiering;

import static io.firth.ErrorCode.IN_USE;
import static io.firth.ErrorCode.IO_ERROR;
import static io.firth.ErrorCode.LAKE_CONFLICT;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.util.concurrent.Uninterruptibles;
import io.firth.FirthException;
import io.firth.batch.OffsetSets;
import io.firth.client.read.Cut;
import io.firth.client.read.Lease;
import io.firth.client.read.ReadCounters;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Renewals;
import io.firth.client.write.Scrubbing;
import io.firth.lake.format.LakeFormat;
import io.firth.lake.format.LakeSnapshot;
import io.firth.lake.format.LakeTable;
import io.firth.lake.read.DeletedRows;
import io.firth.lake.read.ReadContext;
import io.firth.proto.BucketRange;
import io.firth.proto.Change;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.EraseRequest;
import io.firth.proto.ForgetHistory;
import io.firth.proto.LakeMeta;
import io.firth.proto.Nothing;
import io.firth.proto.ScrubRequest;
import io.firth.proto.SplitMeta;
import io.firth.proto.TableId;
import io.firth.proto.TableList;
import io.firth.proto.TableMeta;
import io.firth.proto.TierResult;
import io.firth.spec.ColumnVersions;
import io.firth.spec.Lakes;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;

/**
 * Forgets a table's history, and takes its deleted and overwritten values out of every file. {@code round} runs one and
 * waits for it.
 */
public record Purge(Cluster cluster, long tableId, Configuration hadoop, Supplier<TierResult> round) {
    private static final long OVERLAY_BYTES = 32 << 20;
    private static final int LAKE_ATTEMPTS = 3;
    /** For a stream, a round or a backup that is about to move on. */
    private static final Duration HOLD_WAIT = Duration.ofSeconds(5);

    private static final Duration DELETION_WAIT = Duration.ofMinutes(10);
    private static final Duration PAUSE = Duration.ofMillis(200);

    public void run() throws IOException {
        Optional<TableMeta> dropped = cluster.droppedTables().stream()
                .filter(table -> table.getId() == tableId)
                .findAny();
        TableSpec table =
                new TableSpec(dropped.orElseGet(() -> cluster.describe(tableId).getTable()));
        if (dropped.isPresent()) {
            cluster.changeOnce(Change.newBuilder()
                    .setDropTable(TableId.newBuilder().setId(tableId))
                    .setForce(true)
                    .setPurge(true));
        } else {
            purgeRows(table);
        }
        Set<String> lakes =
                Lakes.all(table.meta()).stream().map(LakeMeta::getLocation).collect(toSet());
        try {
            erase(cluster, table.keyed(), (lake, owner) -> lakes.contains(lake) || owner.getId() == tableId);
        } catch (FirthException e) {
            throw dropped.isEmpty()
                    ? e
                    : e.code()
                            .causedBy(
                                    e,
                                    "%s %s is no longer kept, so use sys.purge_dropped for that.",
                                    e.getMessage(),
                                    table);
        }
    }

    /** Erases what is left of all tables that were dropped and are no longer kept. */
    public static void ofDroppedTables(Cluster cluster) {
        erase(cluster, true, (lake, owner) -> true);
    }

    private void purgeRows(TableSpec table) throws IOException {
        checkLakes(table);
        Cut cut = Cut.take(cluster, tableId);
        // What a log table has only in its log stays there, without the rows that are gone.
        boolean keepsLog =
                !table.keyed() && (!table.hasLake() || !cut.view().getLakeHost().isEmpty());
        boolean hasDropped = ColumnVersions.hasEverDropped(table);
        ForgetHistory.Builder forget = ForgetHistory.newBuilder()
                .setTableId(tableId)
                .setCommit(cut.view().getCommit())
                .putAllEnds(cut.offsets(entry -> keepsLog
                        ? Math.max(
                                entry.offsets().getVisibleStart(),
                                Math.min(
                                        entry.end(),
                                        entry.offsets().getDeletions().getTo()))
                        : entry.end()))
                .putAllFloors(cut.offsets(entry -> keepsLog ? entry.offsets().getVisibleStart() : entry.end()));
        if (table.hasLake()) {
            forget.setSnapshotId(rewriteLake(table, hasDropped));
        }
        forget(forget);
        cluster.ask(
                CoordinatorServiceGrpc.getExpireMethod(),
                TableId.newBuilder().setId(tableId).build());
        Cut trimmed = Cut.take(cluster, tableId);
        Map<Long, Long> ends = cut.offsets(Cut.Entry::end);
        for (Cut.Entry entry : trimmed.buckets()) {
            if (ends.containsKey(entry.id())) {
                scrub(
                        trimmed.table(),
                        entry,
                        ends.getOrDefault(entry.id(), 0L),
                        table.keyed()
                                && entry.bucket().isClosed()
                                && entry.bucket().partition().getClosing().getCommit()
                                        <= cut.view().getCommit());
            }
        }
        if (table.hasLake()) {
            LakeFormat.openLakeOf(trimmed.table(), hadoop).eraseBefore(forget.getSnapshotId());
        }
    }

    private static void checkLakes(TableSpec table) {
        if (table.meta().hasNextLake()) {
            throw IN_USE.error("%s cannot be purged while its lake is being copied.", table);
        }
    }

    /** Returns the first snapshot that has no deleted value. */
    private long rewriteLake(TableSpec table, boolean all) throws IOException {
        for (int attempt = 1; ; attempt++) {
            TierResult unused = round.get();
            try (Renewals.Hold working = Lease.named(cluster, tableId, "tiering", Round.LEASE_DURATION)
                    .holdAllForNow()) {
                Cut cut = Cut.take(cluster, tableId);
                LakeClaim.renew(cluster, table.meta().getLakeLocation(), hadoop);
                LakeTable lake = LakeRepair.ownLake(cluster, cut.table(), hadoop);
                LakeSnapshot base = lake.recover().orElseThrow();
                List<byte[]> written = new ArrayList<>();
                for (Cut.Entry entry : cut.inForceAt(base::end).buckets()) {
                    written.add(lake.rewrite(entry.bucket(), all));
                }
                LakeSnapshot rewritten = commitAgain(lake, base, written);
                lake.compactMetadata();
                // Files are told from those of a later round by their times, which an object store has in whole
                // seconds.
                Uninterruptibles.sleepUninterruptibly(Duration.ofSeconds(1));
                LakeSnapshot clean = commitAgain(
                        lake,
                        lake.recover()
                                .filter(found -> found.seam().equals(rewritten.seam()))
                                .orElseThrow(
                                        () -> LAKE_CONFLICT.error("Another worker has tiered %s meanwhile.", table)),
                        List.of());
                long unusedOldest = LakeCleaner.report(cluster, clean);
                return clean.id();
            } catch (FirthException e) {
                if (e.code() != LAKE_CONFLICT || attempt == LAKE_ATTEMPTS) {
                    throw e;
                }
            }
        }
    }

    private static LakeSnapshot commitAgain(LakeTable lake, LakeSnapshot base, List<byte[]> written)
            throws IOException {
        return lake.commit(
                Optional.of(base),
                base.seam().toBuilder().setRound(base.seam().getRound() + 1).build(),
                written,
                Set.of());
    }

    private void forget(ForgetHistory.Builder request) {
        for (long began = System.nanoTime(); ; Uninterruptibles.sleepUninterruptibly(PAUSE)) {
            try {
                cluster.changeOnce(Change.newBuilder().setForgetHistory(request));
                return;
            } catch (FirthException e) {
                if (e.code() != IN_USE || System.nanoTime() - began > HOLD_WAIT.toNanos()) {
                    throw e;
                }
            }
        }
    }

    private void scrub(TableSpec table, Cut.Entry entry, long end, boolean dropsRows) throws IOException {
        ScrubRequest.Builder first =
                ScrubRequest.newBuilder().setResolvedTo(end).setDropsRows(dropsRows);
        Optional<BucketRange> deletes = entry.deletesFrom(entry.visibleStart()).filter(range -> range.getFrom() < end);
        if (deletes.isPresent()) {
            SplitMeta log = SplitMeta.newBuilder()
                    .addTails(entry.bucket().range(entry.visibleStart(), end))
                    .addDeletes(deletes.get().toBuilder()
                            .setTo(Math.min(end, deletes.get().getTo())))
                    .build();
            DeletedRows.Found taken = DeletedRows.in(
                    new ReadContext(cluster, table, OVERLAY_BYTES, new ReadCounters()),
                    log,
                    () -> LakeFormat.openLakeOf(table, hadoop));
            first.setErased(OffsetSets.encode(requireNonNull(taken.offsets().get(entry.id()))));
        }
        Scrubbing.run(cluster, table, entry.bucket(), first);
    }

    /**
     * The lakes that a table has left, or had when it was dropped, are deleted in the background. It waits for the
     * chosen ones.
     */
    private static void erase(Cluster cluster, boolean compacts, BiPredicate<String, TableMeta> chosen) {
        Nothing unused = cluster.askWithoutDeadline(
                CoordinatorServiceGrpc.getEraseFilesMethod(),
                EraseRequest.newBuilder().setCompacts(compacts).build());
        for (long began = System.nanoTime(); ; Uninterruptibles.sleepUninterruptibly(PAUSE)) {
            TableList catalog = cluster.tables("");
            List<String> left = catalog.getAbandonedLakesList().stream()
                    .filter(lake -> chosen.test(
                            lake, catalog.getAbandonedTablesOrDefault(lake, TableMeta.getDefaultInstance())))
                    .toList();
            if (left.isEmpty()) {
                return;
            }
            if (System.nanoTime() - began > DELETION_WAIT.toNanos()) {
                throw IO_ERROR.error(
                        "The purge is done, but for the former lake at %s, which Firth has not been able to delete. It keeps trying.",
                        left.get(0));
            }
        }
    }
}
