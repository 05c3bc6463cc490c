package io.firth.kafka.record;

import static io.firth.ErrorCode.INVALID_ROW;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import io.firth.gateway.backend.Backend;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import java.util.function.IntConsumer;
import org.apache.kafka.common.record.internal.BaseRecords;
import org.apache.kafka.common.record.internal.DefaultRecordBatch;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.MutableRecordBatch;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.jspecify.annotations.Nullable;

/** What a produce request has for one partition. */
public final class WireBatch {
    private final DefaultRecordBatch header;
    private final ByteBuffer records;

    /** It checks all but the records. */
    public WireBatch(@Nullable BaseRecords given) {
        List<MutableRecordBatch> batches = given instanceof MemoryRecords memory
                ? ImmutableList.copyOf(Iterables.limit(memory.batches(), 2))
                : List.of();
        if (!(given instanceof MemoryRecords memory)
                || batches.size() != 1
                || !(batches.get(0) instanceof DefaultRecordBatch batch)
                || batch.magic() != RecordBatch.MAGIC_VALUE_V2
                || batch.sizeInBytes() != memory.sizeInBytes()) {
            throw INVALID_ROW.error("A produce request has exactly one batch in format 2 for each of its partitions.");
        }
        batch.ensureValid();
        if (batch.isControlBatch()
                || count(batch) < 1
                || batch.lastOffset() - batch.baseOffset() + 1 != count(batch)
                || (batch.hasProducerId()
                        ? batch.baseSequence() < 0 || batch.producerEpoch() < 0
                        : batch.isTransactional())) {
            throw INVALID_ROW.error("A batch has no records, or its header does not fit them or its producer.");
        }
        header = batch;
        records = memory.buffer()
                .position(memory.buffer().position() + DefaultRecordBatch.RECORD_BATCH_OVERHEAD)
                .slice();
    }

    private static int count(DefaultRecordBatch batch) {
        return Objects.requireNonNullElse(batch.countOrNull(), 0);
    }

    public DefaultRecordBatch header() {
        return header;
    }

    public int count() {
        return count(header);
    }

    /** Whether its records may take far more memory than a small request does. */
    public boolean mayBeLarge() {
        return header.isCompressed() || records.remaining() > Backend.SMALL_BYTES;
    }

    /**
     * Tells {@code expect} the records' bytes, then points the record at each in turn and gives the visitor its place.
     */
    public void forEach(WireRecord record, IntConsumer expect, IntConsumer visitor) {
        ByteBuffer bytes = Decompression.of(header.compressionType(), records.duplicate());
        expect.accept(bytes.remaining());
        for (int place = 0; place < count(); place++) {
            record.read(bytes, header.baseTimestamp(), place);
            visitor.accept(place);
        }
        if (bytes.hasRemaining()) {
            throw INVALID_ROW.error("A batch has more than its %d records.", count());
        }
    }
}
