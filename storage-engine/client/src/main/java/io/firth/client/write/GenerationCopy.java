package io.firth.client.write;

import static io.firth.ErrorCode.INTERRUPTED;

import com.google.common.primitives.Ints;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import io.firth.batch.BatchBuilder;
import io.firth.batch.ColumnCursor;
import io.firth.batch.Limits;
import io.firth.batch.Payload;
import io.firth.batch.PayloadWriter;
import io.firth.batch.RowBatch;
import io.firth.client.read.Cut;
import io.firth.client.read.LoggedBatch;
import io.firth.client.read.RangeReader;
import io.firth.client.read.ReadCounters;
import io.firth.client.rpc.Cluster;
import io.firth.filter.Filters;
import io.firth.key.BucketHasher;
import io.firth.proto.KeyScanReply;
import io.firth.proto.KeyScanRequest;
import io.firth.proto.PartitionMeta;
import io.firth.proto.StorageServiceGrpc;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.wire.Threads;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * Gives the next generation of a keyed partition its rows, and then follows the changelog of the present one. Not
 * thread-safe.
 */
final class GenerationCopy {
    private static final long UNSENT_BYTES = 16 << 20;

    private final Cluster cluster;
    private final TableSpec table;
    private final Sender sender;
    private final PartitionMeta next;

    /** By the id of a present bucket: the offset up to which the copy has its changes. */
    private final Map<Long, Long> reached = new HashMap<>();

    /** By index. */
    private final Map<Integer, BatchBuilder> unsent = new HashMap<>();

    private long unsentBytes;

    GenerationCopy(Cluster cluster, TableSpec table, Sender sender, PartitionMeta next) {
        this.cluster = cluster;
        this.table = table;
        this.sender = sender;
        this.next = next;
    }

    /** Brings the copy to the ends of the present buckets. Returns how many records or rows that took. */
    long advanceTo(List<Cut.Entry> present) {
        long copied = 0;
        for (Cut.Entry entry : present) {
            Long from = reached.put(entry.id(), entry.end());
            copied += from == null ? copyRows(entry) : replay(entry, from);
        }
        send();
        return copied;
    }

    /** The rows may be later than the cut. That does no harm, since each key ends as its last record says. */
    private long copyRows(Cut.Entry entry) {
        long copied = 0;
        for (CompletableFuture<KeyScanReply> asked = entry.end() == 0 ? null : page(entry, ByteString.EMPTY);
                asked != null; ) {
            KeyScanReply page = Threads.join(asked);
            asked = page.hasNextKey() ? page(entry, page.getNextKey()) : null;
            copied += page.getPayload().isEmpty()
                    ? 0
                    : add(Payload.of(page.getPayload()).decode(table.schema(), table.allColumns()));
        }
        return copied;
    }

    private CompletableFuture<KeyScanReply> page(Cut.Entry entry, ByteString from) {
        return cluster.sendToBucket(
                table,
                entry.id(),
                entry.bucket().group(),
                StorageServiceGrpc.getScanKeysMethod(),
                route -> KeyScanRequest.newBuilder()
                        .setRoute(route)
                        .setBucket(entry.id())
                        .setMinOffset(entry.end())
                        .setFromKey(from)
                        .addAllColumns(Ints.asList(table.allColumns()))
                        .build());
    }

    private long replay(Cut.Entry entry, long from) {
        long copied = 0;
        RangeReader records = new RangeReader(
                cluster,
                table,
                entry.bucket().range(from, entry.end()),
                table.allColumns(),
                Filters.ALL,
                new ReadCounters());
        for (LoggedBatch batch = records.next(); batch != null; batch = records.next()) {
            copied += add(batch.rows());
        }
        return copied;
    }

    private int add(RowBatch batch) {
        if (Thread.currentThread().isInterrupted()) {
            throw INTERRUPTED.error("The rescale was stopped.");
        }
        BucketHasher hasher = new BucketHasher(table, table.allColumns());
        ColumnCursor cursor = batch.cursor();
        for (int row = 0; row < batch.rows(); row++) {
            if (batch.change(row) != ChangeType.UPDATE_BEFORE) {
                int index = hasher.bucket(cursor.at(row), next);
                BatchBuilder rows = unsent.computeIfAbsent(
                        index, first -> BatchBuilder.lenient(table.schema().columns()));
                unsentBytes -= rows.bytes();
                rows.append(cursor, batch.change(row));
                unsentBytes += rows.bytes();
                if (rows.bytes() >= Limits.BATCH_BYTES || unsentBytes >= UNSENT_BYTES) {
                    send();
                }
            }
        }
        return batch.rows();
    }

    private void send() {
        PayloadWriter encoder = PayloadWriter.forTransfer(table, table.allColumns());
        unsent.forEach((index, rows) -> new BucketRestorer(sender, new Bucket(next, index))
                .store(UnsafeByteOperations.unsafeWrap(encoder.encode(rows.view()))));
        unsent.clear();
        unsentBytes = 0;
    }
}
