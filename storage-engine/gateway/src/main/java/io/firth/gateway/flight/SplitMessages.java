package io.firth.gateway.flight;

import com.google.common.collect.Iterators;
import io.firth.batch.Limits;
import io.firth.batch.RowBatch;
import io.firth.client.arrow.ArrowBatches;
import io.firth.client.arrow.ArrowTypes;
import io.firth.client.rpc.Cluster;
import io.firth.gateway.read.SplitRows;
import io.firth.proto.SplitList;
import io.firth.table.Field;
import java.io.Closeable;
import java.io.IOException;
import java.util.Iterator;
import java.util.List;
import java.util.function.Supplier;
import org.apache.arrow.flight.impl.Flight.FlightData;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.hadoop.conf.Configuration;

/** An endpoint's rows as Arrow messages of bounded size. Its methods block. Not thread-safe. */
final class SplitMessages implements Closeable {
    /** A message has one row, or at most this much. */
    private static final long MESSAGE_BYTES = 2L * Limits.BATCH_BYTES;

    private final Iterator<SplitRows> splits;
    private final List<Field> columns;
    private final BufferAllocator allocator;
    private SplitRows rows;
    private long wanted;

    SplitMessages(
            Cluster cluster,
            SplitList list,
            List<Field> columns,
            Supplier<Configuration> hadoop,
            BufferAllocator allocator) {
        this.columns = columns;
        this.allocator = allocator;
        splits =
                Iterators.transform(list.getSplitsList().iterator(), split -> new SplitRows(cluster, split, 0, hadoop));
        rows = splits.next();
        wanted = list.hasLimit() ? list.getLimit() : Long.MAX_VALUE;
    }

    boolean hasNext() throws IOException {
        while (wanted > 0 && !rows.hasNext()) {
            if (!splits.hasNext()) {
                return false;
            }
            rows.close();
            rows = splits.next();
        }
        return wanted > 0;
    }
    /** Only after {@link #hasNext}. */
    FlightData next() throws IOException {
        RowBatch batch = rows.next(wanted, MESSAGE_BYTES);
        wanted -= batch.rows();
        try (VectorSchemaRoot root = VectorSchemaRoot.create(ArrowTypes.schema(columns), allocator)) {
            ArrowBatches.load(batch, root, allocator);
            return ArrowMessages.batchMessage(root);
        }
    }

    void rest() throws IOException {
        rows.rest();
    }

    long restingBytes() {
        return rows.restingBytes();
    }

    @Override
    public void close() throws IOException {
        rows.close();
    }
}
