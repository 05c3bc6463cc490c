package io.firth.gateway.read;

import com.google.common.io.Closer;
import io.firth.batch.RowBatch;
import io.firth.client.read.ReadCounters;
import io.firth.client.rpc.Cluster;
import io.firth.lake.format.Batches;
import io.firth.lake.read.SplitParts;
import io.firth.proto.SplitMeta;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import org.jspecify.annotations.Nullable;

/** One split's rows, from any position on. Its methods block. Not thread-safe. */
public final class SplitRows implements Closeable {
    /** More changed keys spill to disk. */
    private static final long OVERLAY_BYTES = 16 << 20;
    /** A scan of keys has only those that changed after it was planned. */
    private static final long KEY_SCAN_OVERLAY_BYTES = 2 << 20;

    private static final RowBatch NO_ROWS = new RowBatch(0, List.of());
    private final Cluster cluster;
    private final SplitMeta split;
    private final Supplier<Configuration> hadoop;
    private final Closer opened = Closer.create();
    private @Nullable Batches batches;
    private RowBatch batch = NO_ROWS;
    /** Rows of the split before {@link #batch}, and before the next that it gives. */
    private long batchStart;

    private long position;
    /** A scan of keys can only begin at 0, since the order of its rows depends on the writes beside it. */
    public SplitRows(Cluster cluster, SplitMeta split, long position, Supplier<Configuration> hadoop) {
        this.cluster = cluster;
        this.split = split;
        this.position = position;
        this.hadoop = hadoop;
    }

    public boolean hasNext() throws IOException {
        if (batches == null) {
            SplitParts parts = opened.register(new SplitParts(
                    cluster,
                    split,
                    hadoop,
                    split.hasKeys() ? KEY_SCAN_OVERLAY_BYTES : OVERLAY_BYTES,
                    new ReadCounters()));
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
    /** Only after {@link #hasNext}. It has one row, or keeps to both bounds. */
    public RowBatch next(long maxRows, long maxBytes) {
        int from = (int) (position - batchStart);
        int to = from + (int) Math.min(maxRows, batch.rows() - from);
        while (to - from > 1 && batch.bytesOf(from, to) > maxBytes) {
            to = from + (to - from) / 2;
        }
        position += to - from;
        return to - from == batch.rows()
                ? batch
                : batch.gather(IntStream.range(from, to).toArray());
    }
    /**
     * Frees the readers' memory. They are opened again when needed, and skip what was given. A scan of keys stays open.
     */
    public void rest() throws IOException {
        if (!split.hasKeys()) {
            close();
        }
    }
    /** What it keeps while it rests: for a scan of keys its overlay, its page and the next one. */
    public long restingBytes() {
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
