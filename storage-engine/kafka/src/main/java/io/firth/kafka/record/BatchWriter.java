package io.firth.kafka.record;

import io.firth.row.ByteSink;
import io.firth.row.RowView;
import io.firth.row.Slice;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;
import org.apache.kafka.common.record.internal.DefaultRecordBatch;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.utils.internals.ByteUtils;
import org.jspecify.annotations.Nullable;

/** Writes one partition's record batches, uncompressed, straight from the columns. Not thread-safe. */
public final class BatchWriter {
    private static final int HEADER_BYTES = DefaultRecordBatch.RECORD_BATCH_OVERHEAD;
    private static final int CHECKED_FROM = DefaultRecordBatch.CRC_OFFSET + Integer.BYTES;
    private static final short APPEND_TIME = 0x08;

    private final ByteSink out = new ByteSink();
    private int limit;
    private boolean takesOne;
    private int start;
    private long baseOffset;
    private boolean appendTime;
    private int count;
    private long firstTime;
    private long latestTime;

    /** With {@code takesOne} the next record fits whatever its size, so that a consumer gets past a large one. */
    public void allow(int moreBytes, int expectedBytes, boolean takesOne) {
        limit = out.size() + moreBytes;
        this.takesOne = takesOne;
        out.reserve(Math.max(0, Math.min(moreBytes, expectedBytes)));
    }

    void begin(long offset, boolean hasAppendTime) {
        start = out.size();
        baseOffset = offset;
        appendTime = hasAppendTime;
        count = 0;
        firstTime = RecordBatch.NO_TIMESTAMP;
        latestTime = RecordBatch.NO_TIMESTAMP;
        out.putZeros(HEADER_BYTES);
    }

    /** Returns false, and adds nothing, if it does not fit. */
    boolean add(long offset, long time, @Nullable Slice key, @Nullable Slice value, @Nullable RowView headers) {
        long timeDelta = count == 0 ? 0 : time - firstTime;
        int offsetDelta = (int) (offset - baseOffset);
        int headerCount = headers == null ? 0 : headers.size();
        int size = 1
                + ByteUtils.sizeOfVarlong(timeDelta)
                + ByteUtils.sizeOfVarint(offsetDelta)
                + sizeOf(key)
                + sizeOf(value)
                + ByteUtils.sizeOfVarint(headerCount);
        for (int i = 0; headers != null && i < headerCount; i++) {
            size += sizeOf(headerPart(headers, i, 0)) + sizeOf(headerPart(headers, i, 1));
        }
        if (!takesOne && out.size() + ByteUtils.sizeOfVarint(size) + size > limit) {
            return false;
        }
        putNumber(size);
        out.putByte(0);
        putNumber(timeDelta);
        putNumber(offsetDelta);
        put(key);
        put(value);
        putNumber(headerCount);
        for (int i = 0; headers != null && i < headerCount; i++) {
            put(headerPart(headers, i, 0));
            put(headerPart(headers, i, 1));
        }

        // Consumers give every record of such a batch its latest time, and these may be from before the setting.
        appendTime &= timeDelta == 0;
        firstTime = count++ == 0 ? time : firstTime;
        latestTime = Math.max(latestTime, time);
        takesOne = false;
        return true;
    }

    /** SQL can leave out a header's key, which Kafka cannot. */
    private static @Nullable Slice headerPart(RowView headers, int header, int part) {
        boolean isNull = headers.isNull(header) || headers.getNested(header).isNull(part);
        return !isNull ? headers.getNested(header).getBytes(part) : part == 0 ? new Slice() : null;
    }

    private static int sizeOf(@Nullable Slice bytes) {
        return bytes == null ? 1 : ByteUtils.sizeOfVarint(bytes.length()) + bytes.length();
    }

    private void put(@Nullable Slice bytes) {
        putNumber(bytes == null ? -1 : bytes.length());
        if (bytes != null) {
            out.put(bytes);
        }
    }

    private void putNumber(long value) {
        out.putVarint((value << 1) ^ (value >> 63));
    }

    /** The batch reaches up to this offset, so a consumer goes past those that have no record. */
    void end(long nextOffset) {
        if (nextOffset <= baseOffset) {
            out.resize(start);
            return;
        }
        ByteBuffer header = ByteBuffer.wrap(out.array(), start, HEADER_BYTES)
                .putLong(baseOffset)
                .putInt(out.size() - start - Long.BYTES - Integer.BYTES)
                .putInt(RecordBatch.NO_PARTITION_LEADER_EPOCH)
                .put(RecordBatch.MAGIC_VALUE_V2)
                .putInt(0)
                .putShort(appendTime ? APPEND_TIME : 0)
                .putInt((int) (nextOffset - 1 - baseOffset))
                .putLong(firstTime)
                .putLong(latestTime)
                .putLong(RecordBatch.NO_PRODUCER_ID)
                .putShort(RecordBatch.NO_PRODUCER_EPOCH)
                .putInt(RecordBatch.NO_SEQUENCE)
                .putInt(count);
        CRC32C checksum = new CRC32C();
        checksum.update(out.array(), start + CHECKED_FROM, out.size() - start - CHECKED_FROM);
        header.putInt(start + DefaultRecordBatch.CRC_OFFSET, (int) checksum.getValue());
    }

    /** Tells a consumer that there is no record before this offset. */
    public void skipTo(long offset) {
        begin(offset - 1, false);
        end(offset);
    }

    public int size() {
        return out.size();
    }

    public MemoryRecords records() {
        return MemoryRecords.readableRecords(ByteBuffer.wrap(out.array(), 0, out.size()));
    }
}
