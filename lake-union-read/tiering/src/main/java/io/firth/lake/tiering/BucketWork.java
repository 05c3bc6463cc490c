package io.firth.lake.tiering;

import static io.firth.ErrorCode.INTERRUPTED;

import io.firth.client.read.LoggedBatch;
import io.firth.client.read.RangeReader;
import io.firth.client.read.ReadCounters;
import io.firth.client.rpc.Cluster;
import io.firth.filter.Filters;
import io.firth.lake.format.Batches;
import io.firth.lake.format.LakeTable;
import io.firth.lake.read.KeyRangeReader;
import io.firth.lake.read.ReadContext;
import io.firth.proto.KeyRange;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import java.io.IOException;
import java.io.Serializable;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;

/**
 * One bucket's share of a round: the log in [from, to), or in a keyed table's first round its whole state at {@code to}.
 * It needs only a connection and the lake, so any process can do it.
 */
public record BucketWork(Bucket bucket, long from, long to, boolean wholeState) implements Serializable {
    /** Less than a scan gets, since a node tiers within its own heap. */
    private static final long OVERLAY_BYTES = 32 << 20;

    /** Files for the round's commit. */
    public record Written(byte[] files, long rows) {}

    public Written run(Cluster cluster, TableSpec table, LakeTable lake) throws IOException {
        ReadContext context = new ReadContext(cluster, table, OVERLAY_BYTES, new ReadCounters());
        AtomicLong rows = new AtomicLong();
        try (Batches changes = wholeState ? state(context) : changes(context)) {
            byte[] files = lake.write(bucket, changes.map(batch -> {
                if (Thread.currentThread().isInterrupted()) {
                    throw INTERRUPTED.error("The tiering round was stopped.");
                }
                rows.addAndGet(IntStream.range(0, batch.rows())
                        .filter(row -> batch.change(row) != ChangeType.UPDATE_BEFORE)
                        .count());
                return batch;
            }));
            return new Written(files, rows.get());
        }
    }

    private Batches state(ReadContext context) {
        return new KeyRangeReader(
                context,
                KeyRange.newBuilder()
                        .setBucket(bucket.id())
                        .setGroup(bucket.group())
                        .setOffset(to)
                        .build(),
                context.table().allColumns(),
                Filters.ALL);
    }

    private Batches changes(ReadContext context) {
        RangeReader reader = context.log(bucket.range(from, to), context.table().allColumns(), Filters.ALL);
        return () -> {
            LoggedBatch batch = reader.next();
            return batch == null ? null : batch.rows();
        };
    }
}
