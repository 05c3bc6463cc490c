package io.firth.node;

import static io.firth.ErrorCode.LAKE_DIVERGED;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import io.firth.batch.BatchBuilder;
import io.firth.batch.ColumnCursor;
import io.firth.batch.Limits;
import io.firth.batch.PayloadWriter;
import io.firth.batch.RowBatch;
import io.firth.client.read.Cut;
import io.firth.client.read.Lease;
import io.firth.client.read.ReadCounters;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Renewals;
import io.firth.key.BucketHasher;
import io.firth.lake.format.Batches;
import io.firth.lake.plan.FrozenPlan;
import io.firth.lake.plan.Planner;
import io.firth.lake.plan.ScanRequest;
import io.firth.lake.plan.Version;
import io.firth.lake.read.SplitParts;
import io.firth.proto.SplitMeta;
import io.firth.proto.TableView;
import io.firth.server.group.LakeRows;
import io.firth.spec.Bucket;
import io.firth.spec.Partitions;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Reads a keyed bucket's rows from its table's lake, for a group that evicts them. */
record EvictedRows(Cluster cluster, Supplier<org.apache.hadoop.conf.Configuration> hadoop) implements LakeRows {
    private static final Duration LEASE_DURATION = Duration.ofMinutes(2);

    @Override
    public void read(long tableId, long bucketId, long end, Consumer<ByteString> payloads) throws IOException {
        Lease lease = Lease.named(cluster, tableId, "reload", LEASE_DURATION);
        try (Renewals.Hold reading = lease.holdAllForNow()) {
            TableView view = cluster.describe(tableId);
            Bucket bucket = Bucket.of(view.getPartitionsList()).stream()
                    .filter(one -> one.id() == bucketId)
                    .findFirst()
                    .orElseThrow();
            Cut cut = Cut.take(cluster, view, List.of(bucket), OptionalLong.empty());
            if (cut.buckets().get(0).end() != end) {
                return;
            }
            TableSpec table = cut.table();
            ScanRequest request =
                    ScanRequest.everything(table).select(table.allColumns()).at(new Version.AtMoment(cut));
            FrozenPlan plan = new Planner(request, lease, hadoop).planHoldingAll();
            if (plan.snapshot()
                    .filter(snapshot -> snapshot.end(bucketId) == end)
                    .isEmpty()) {
                throw LAKE_DIVERGED.error(
                        "The lake of %s has lost the snapshot with its retired partition %s. Restore the lake's folder, or a backup of the table.",
                        table, Partitions.name(table, bucket.partition().getKey()));
            }
            for (SplitMeta split : plan.splits()) {
                // The key-value store must not stand in, since this is how it learns that the lake has its rows.
                SplitMeta ofLake = split.toBuilder().clearStandby().build();
                try (SplitParts parts = new SplitParts(cluster, ofLake, hadoop, 0, new ReadCounters());
                        Batches rows = parts.exactRows()) {
                    pass(table, bucket, rows, payloads);
                }
            }
        }
    }

    private static void pass(TableSpec table, Bucket bucket, Batches rows, Consumer<ByteString> payloads)
            throws IOException {
        // A file that another tool has compacted may have rows of any bucket.
        BucketHasher hasher = new BucketHasher(table, table.allColumns());
        PayloadWriter encoder = PayloadWriter.forTransfer(table, table.allColumns());
        BatchBuilder own = BatchBuilder.lenient(table.schema().columns());
        Runnable send = () -> {
            payloads.accept(UnsafeByteOperations.unsafeWrap(encoder.encode(own.view())));
            own.clear();
        };
        for (RowBatch batch = rows.next(); batch != null; batch = rows.next()) {
            ColumnCursor cursor = batch.cursor();
            for (int row = 0; row < batch.rows(); row++) {
                if (hasher.bucket(cursor.at(row), bucket.partition()) == bucket.index()) {
                    own.append(cursor);
                }
                if (own.bytes() >= Limits.BATCH_BYTES) {
                    send.run();
                }
            }
        }
        if (own.rows() > 0) {
            send.run();
        }
    }
}
