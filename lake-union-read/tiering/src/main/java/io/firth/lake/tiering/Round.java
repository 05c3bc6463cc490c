package io.firth.lake.tiering;

import static io.firth.ErrorCode.IO_ERROR;
import static io.firth.ErrorCode.LAKE_CONFLICT;
import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import io.firth.FirthException;
import io.firth.client.read.Cut;
import io.firth.client.read.Lease;
import io.firth.client.read.LogMarks;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Renewals;
import io.firth.lake.format.LakeFormat;
import io.firth.lake.format.LakeSnapshot;
import io.firth.lake.format.LakeTable;
import io.firth.proto.Seam;
import io.firth.proto.SplitMeta;
import io.firth.proto.TableView;
import io.firth.proto.TierResult;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.hadoop.conf.Configuration;

/** One round of tiering: everything between the lake's seam and a new cut goes into one lake commit. */
public final class Round {
    static final Duration LEASE_DURATION = Duration.ofMinutes(2);

    private final Cluster cluster;
    private final long tableId;
    private final Configuration hadoop;
    private final BucketRunner runner;

    public Round(Cluster cluster, long tableId, Configuration hadoop, BucketRunner runner) {
        this.cluster = cluster;
        this.tableId = tableId;
        this.hadoop = hadoop;
        this.runner = runner;
    }

    /**
     * A table that is to get another lake gets it first. If that fails, its present lake is still brought up to date.
     */
    public TierResult run() throws IOException {
        TableView view = cluster.describe(tableId);
        if (!view.getTable().hasNextLake()) {
            return run(view);
        }
        try {
            new LakeCopy(cluster, hadoop).run(view);
        } catch (IOException | RuntimeException e) {
            TierResult unused = run(cluster.describe(tableId));
            FirthException failure = FirthException.of(e);
            throw failure.code()
                    .causedBy(
                            e,
                            "%s still has its old lake, and Firth keeps trying to copy it to %s. Set the options back to give that up. %s",
                            cluster.spec(view.getTable()),
                            view.getTable().getNextLake().getLocation(),
                            failure.getMessage());
        }
        return run(cluster.describe(tableId));
    }

    static TableSpec withLake(Cluster cluster, TableView view) {
        TableSpec table = cluster.spec(view.getTable());
        if (!table.hasLake()) {
            throw UNSUPPORTED.error("%s has no lake. Set table.datalake.enabled to true.", table);
        }
        return table;
    }

    private TierResult run(TableView view) throws IOException {
        TableSpec table = withLake(cluster, view);
        // Otherwise a first round would make a lake at the old path of a folder that has moved.
        if (!view.getLakeHost().isEmpty() && !Files.isDirectory(Path.of(view.getLakeHost()))) {
            throw IO_ERROR.error(
                    "The lake of %s is in a server's data folder, %s, which is not there. If it has moved, start that server. Otherwise give the servers a warehouse, and copy the table into a new one.",
                    table, view.getLakeHost());
        }
        // Retention stops at the reported seam by itself, unless another worker moves the seam meanwhile.
        Lease lease = Lease.named(cluster, tableId, "tiering", LEASE_DURATION);
        lease.holdAll();
        TierResult.Builder result = TierResult.newBuilder();
        LakeTable lake;
        LakeSnapshot snapshot;
        try (Renewals.Hold working = lease.keepAlive(true)) {
            LakeClaim.renew(cluster, table.meta().getLakeLocation(), hadoop);
            lake = LakeFormat.openLakeOf(table, hadoop);
            // Checked before recovery too, which would otherwise make a new table where a lost one was.
            Optional<LakeSnapshot> found = lake.current();
            LakeSnapshot.check(table, found, view);
            found.ifPresent(current -> current.checkNotAhead(cluster, Cut.take(cluster, tableId)));
            Optional<LakeSnapshot> base = lake.recover();
            LakeSnapshot.check(table, base, view);
            Cut cut = Cut.take(cluster, tableId);
            // Recovery may have finished a round.
            base.ifPresent(recovered -> recovered.checkNotAhead(cluster, cut));
            if (cut.table().meta().getSchemaId() != table.meta().getSchemaId()
                    || cut.table().meta().getLakeGeneration() != table.meta().getLakeGeneration()) {
                throw LAKE_CONFLICT.error("The schema or the lake of %s changed as its tiering round began.", table);
            }
            snapshot = advance(lake, base, cut, result);
        } finally {
            lease.release();
        }
        result.setSnapshotId(lake.publicId(snapshot.id()))
                .setLocation(lake.identifier().orElse(table.meta().getLakeLocation()));
        LakeCleaner.afterRound(cluster, view, lake, snapshot);
        return result.build();
    }

    private LakeSnapshot advance(LakeTable lake, Optional<LakeSnapshot> base, Cut cut, TierResult.Builder result)
            throws IOException {
        TableSpec table = cut.table();
        Set<ByteString> replaced =
                base.map(snapshot -> snapshot.superseded(cut)).orElse(Set.of());
        List<BucketWork> work = new ArrayList<>();
        Map<ByteString, SplitMeta.Builder> deletes = new HashMap<>();
        for (Cut.Entry entry : cut.inForce().buckets()) {
            boolean onLake = !replaced.contains(entry.bucket().partition().getKey());

            // An adopted lake has the rows from before the log.
            boolean wholeState = table.keyed()
                    && (!onLake
                            || (base.isEmpty()
                                    && (!table.meta().hasAdoption()
                                            || table.meta().getAdoption().getRewrites())));
            long from = wholeState
                    ? 0
                    : base.map(snapshot -> Math.max(
                                    snapshot.end(entry.id()), entry.offsets().getVisibleStart()))
                            .orElse(entry.visibleStart());
            if (wholeState ? entry.end() > 0 : entry.recordsFrom(from) > 0) {
                work.add(new BucketWork(
                        entry.bucket(), from, entry.end(), wholeState, SplitMeta.getDefaultInstance(), onLake));
                entry.deletesFrom(from)
                        .ifPresent(range -> deletes.computeIfAbsent(
                                        entry.bucket().partition().getKey(), key -> SplitMeta.newBuilder())
                                .addTails(entry.bucket().range(from, entry.end()))
                                .addDeletes(range));
            }
        }
        work.replaceAll(plain -> {
            ByteString partition = plain.bucket().partition().getKey();
            SplitMeta all =
                    deletes.getOrDefault(partition, SplitMeta.newBuilder()).build();
            return all.getTailsList().stream()
                            .noneMatch(
                                    tail -> tail.getBucket() == plain.bucket().id())
                    ? plain
                    : new BucketWork(
                            plain.bucket(),
                            plain.from(),
                            plain.to(),
                            false,
                            all,
                            base.isPresent() && !replaced.contains(partition));
        });
        if (base.isPresent()
                && cut.buckets().stream()
                        .allMatch(entry -> entry.end() <= base.get().end(entry.id()))
                && replaced.isEmpty()
                && table.hasVersion(base.get().seam().getSchemaId())) {
            return base.get();
        }
        Seam seam = Seam.newBuilder()
                .setTableId(tableId)
                .setTableUid(table.meta().getUid())
                .setSchemaId(table.schemaId())
                .setRound(base.map(snapshot -> snapshot.seam().getRound()).orElse(0L) + 1)
                .setExpiredAt(
                        base.map(snapshot -> snapshot.seam().getExpiredAt()).orElseGet(() -> expiredAt(cut)))
                .putAllLineages(LogMarks.lineages(cluster, cut))
                .putAllMarks(LogMarks.of(cut))
                .putAllEnds(cut.offsets(Cut.Entry::end))
                .putAllVisibleStarts(cut.offsets(entry -> entry.offsets().getVisibleStart()))
                .build();
        List<BucketWork.Written> written = writeAll(lake, table, work);
        result.setRows(written.stream().mapToLong(BucketWork.Written::rows).sum());
        return lake.commit(base, seam, Lists.transform(written, BucketWork.Written::files), replaced);
    }

    private static long expiredAt(Cut cut) {
        return cut.buckets().stream()
                .filter(entry -> !cut.table().keyed() && entry.start() > 0)
                .mapToLong(entry -> entry.offsets().getTrimmedAt())
                .max()
                .orElse(0);
    }

    private List<BucketWork.Written> writeAll(LakeTable lake, TableSpec table, List<BucketWork> work)
            throws IOException {
        Queue<BucketWork.Written> written = new ConcurrentLinkedQueue<>();
        try {
            runner.run(table, lake, work, written::add);
            // A table that was dropped meanwhile must not commit, since its location may be a new table's by now.
            cluster.describe(tableId);
            LakeClaim.renew(cluster, table.meta().getLakeLocation(), hadoop);
            return List.copyOf(written);
        } catch (FirthException e) {
            lake.discard(written.stream().map(BucketWork.Written::files).toList());
            throw e;
        }
    }
}
