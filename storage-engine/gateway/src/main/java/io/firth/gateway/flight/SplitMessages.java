package io.firth.gateway.flight;

import com.google.common.io.Closer;
import io.firth.batch.Limits;
import io.firth.batch.RowBatch;
import io.firth.client.arrow.ArrowBatches;
import io.firth.client.arrow.ArrowTypes;
import io.firth.client.read.ReadCounters;
import io.firth.client.rpc.Cluster;
import io.firth.lake.format.Batches;
import io.firth.lake.read.SplitParts;
import io.firth.proto.SplitMeta;
import io.firth.table.Field;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.arrow.flight.impl.Flight.FlightData;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.hadoop.conf.Configuration;
import org.jspecify.annotations.Nullable;

/** A split's rows as Arrow messages of bounded size. Its methods block. Not thread-safe. */
final class SplitMessages implements Closeable {
    /** A message has one row, or at most this much. */
    private static final long MESSAGE_BYTES = 2L * Limits.BATCH_BYTES;

    /** More changed keys spill to disk. */
    private static final long OVERLAY_BYTES = 16 << 20;

    /** A scan of keys has only those that changed after it was planned. */
    private static final long KEY_SCAN_OVERLAY_BYTES = 2 << 20;

    private static final RowBatch NO_ROWS = new RowBatch(0, List.of());

    private final Cluster cluster;
    private final SplitMeta split;
    private final List<Field> columns;
    private final Supplier<Configuration> hadoop;
    private final BufferAllocator allocator;
    private final Closer opened = Closer.create();

    private @Nullable Batches batches;
    private RowBatch batch = NO_ROWS;

    /** Rows of the split before {@link #batch}, and before the next message. */
    private long batchStart;

    private long position;

    SplitMessages(
            Cluster cluster,
            SplitMeta split,
            List<Field> columns,
            Supplier<Configuration> hadoop,
            BufferAllocator allocator) {
        this.cluster = cluster;
        this.split = split;
        this.columns = columns;
        this.hadoop = hadoop;
        this.allocator = allocator;
    }

    boolean hasNext() throws IOException {
        if (batches == null) {
            long overlay = split.hasKeys() ? KEY_SCAN_OVERLAY_BYTES : OVERLAY_BYTES;
            SplitParts parts = opened.register(new SplitParts(cluster, split, hadoop, overlay, new ReadCounters()));
            batches = opened.register(parts.exactRows());
        }
        while (position >= batchStart + batch.rows()) {
            RowBatch next = batches.next();
            if (next == null) {
                return false;
            }
            batchStart += batch.rows();
            batch = next;
        }
        return true;
    }

    /** Only after {@link #hasNext}. */
    FlightData next() throws IOException {
        int from = (int) (position - batchStart);
        int to = batch.rows();
        while (to - from > 1 && batch.bytesOf(from, to) > MESSAGE_BYTES) {
            to = from + (to - from) / 2;
        }
        position += to - from;
        RowBatch rows = to - from == batch.rows()
                ? batch
                : batch.gather(IntStream.range(from, to).toArray());
        try (VectorSchemaRoot root = VectorSchemaRoot.create(ArrowTypes.schema(columns), allocator)) {
            ArrowBatches.load(rows, root, allocator);
            return ArrowMessages.batchMessage(root);
        }
    }

    /**
     * Frees the readers' memory. They are opened again when needed, and skip what was sent. A scan of keys stays open, since the order
     * of its rows depends on the writes beside it.
     */
    void rest() throws IOException {
        if (!split.hasKeys()) {
            close();
        }
    }

    /** What it keeps while it rests: for a scan of keys its overlay, its page and the next one. */
    long restingBytes() {
        return split.hasKeys() ? KEY_SCAN_OVERLAY_BYTES + 2 * batch.bytesOf(0, batch.rows()) : 0;
    }

    @Override
    public void close() throws IOException {
        batches = null;
        batch = NO_ROWS;
        batchStart = 0;
        opened.close();
    }
}
