package io.firth.lake.tiering;

import static io.firth.ErrorCode.INTERRUPTED;
import static io.firth.ErrorCode.LAKE_CONFLICT;

import io.firth.batch.ColumnCursor;
import io.firth.client.read.Cut;
import io.firth.client.read.Lease;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Renewals;
import io.firth.key.BucketHasher;
import io.firth.lake.format.Batches;
import io.firth.lake.format.LakeFormat;
import io.firth.lake.format.LakeSnapshot;
import io.firth.lake.format.LakeTable;
import io.firth.proto.Change;
import io.firth.proto.Seam;
import io.firth.proto.TableView;
import io.firth.spec.Bucket;
import io.firth.spec.Lakes;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;

/** Copies a table's lake to the next one that it was given, with the same seam, and then has the table switch. */
record LakeCopy(Cluster cluster, Configuration hadoop) {
    void run(TableView view) throws IOException {
        TableSpec table = cluster.spec(view.getTable());
        TableSpec next = Lakes.alone(table.meta(), table.meta().getNextLake());
        try (Renewals.Hold copying = Lease.named(cluster, table.id(), "tiering", Round.LEASE_DURATION)
                .holdAllForNow()) {
            LakeTable source = LakeFormat.openLakeOf(table, hadoop);
            Optional<LakeSnapshot> found = source.current();
            LakeSnapshot.check(table, found, view);
            found.orElseThrow().checkNotAhead(cluster, Cut.take(cluster, table.id()));
            // It refuses a lake with another tool's rows, which the copy would leave behind.
            LakeClaim.renew(cluster, table.meta().getLakeLocation(), hadoop);
            LakeSnapshot snapshot = source.recover().orElseThrow();
            Cut cut = Cut.take(cluster, table.id());

            // The rows of shared files go to the open buckets, where those deletes would not find them.

            if (cut.buckets().stream()
                    .anyMatch(entry -> entry.bucket().isClosed()
                            && entry.deletesFrom(snapshot.end(entry.id())).isPresent())) {
                throw LAKE_CONFLICT.error("The deletes from before the rescale of %s must be tiered first.", table);
            }
            LakeClaim.renew(cluster, next.meta().getLakeLocation(), hadoop);
            LakeTable target = LakeFormat.openLakeOf(next, hadoop);
            LakeSnapshot.check(next, target.current(), TableView.getDefaultInstance());
            Optional<LakeSnapshot> base = emptied(target, snapshot.seam());
            List<byte[]> written = new ArrayList<>();
            try {
                for (Cut.Entry entry : cut.inForceAt(snapshot::end).buckets()) {
                    copy(source, snapshot, table, entry.bucket(), target).ifPresent(written::add);
                }
                LakeClaim.renew(cluster, next.meta().getLakeLocation(), hadoop);
            } catch (IOException | RuntimeException e) {
                target.discard(written);
                throw e;
            }
            long round = 1
                    + Math.max(
                            snapshot.seam().getRound(),
                            base.map(earlier -> earlier.seam().getRound()).orElse(0L));
            cluster.change(Change.newBuilder()
                    .setSwitchLake(target.commit(
                                    base,
                                    snapshot.seam().toBuilder()
                                            .setSchemaId(table.schemaId())
                                            .setRound(round)
                                            .build(),
                                    written,
                                    Set.of())
                            .report()));
        }
    }

    /**
     * An earlier attempt may have ended between its commit and the switch. The seam of no rows fits the lake's
     * beginning.
     */
    private static Optional<LakeSnapshot> emptied(LakeTable target, Seam seam) throws IOException {
        Optional<LakeSnapshot> earlier = target.recover();
        if (earlier.isEmpty()) {
            return earlier;
        }
        Seam ofNothing = seam.toBuilder()
                .clearEnds()
                .clearVisibleStarts()
                .setExpiredAt(Long.MAX_VALUE)
                .setRound(earlier.get().seam().getRound() + 1)
                .build();
        LakeSnapshot unused = target.commit(
                earlier, ofNothing, List.of(), target.partitions(earlier.get().id()));
        return target.recover();
    }

    private static Optional<byte[]> copy(
            LakeTable source, LakeSnapshot snapshot, TableSpec table, Bucket bucket, LakeTable target)
            throws IOException {
        boolean hashed = table.bucketKey().length > 0;
        BucketHasher hasher = new BucketHasher(table, table.allColumns());
        List<Batches.Source> parts = source
                .files(snapshot.id(), Set.of(bucket.partition().getKey()))
                .stream()
                .filter(file -> bucket.mayHaveRowsIn(
                        table, file.hasBucket() ? OptionalInt.of(file.getBucket()) : OptionalInt.empty()))
                .<Batches.Source>map(file ->
                        () -> source.liveRows(file, table.allColumns()).map(batch -> {
                            if (Thread.currentThread().isInterrupted()) {
                                throw INTERRUPTED.error("The copy of the lake was stopped.");
                            }
                            ColumnCursor cursor = batch.cursor();
                            return file.hasBucket() || !hashed
                                    ? batch
                                    : batch.filter(
                                            row -> hasher.bucket(cursor.at(row), bucket.partition()) == bucket.index());
                        }))
                .toList();
        try (Batches rows = Batches.concat(parts)) {
            return parts.isEmpty() ? Optional.empty() : Optional.of(target.write(bucket, rows));
        }
    }
}
