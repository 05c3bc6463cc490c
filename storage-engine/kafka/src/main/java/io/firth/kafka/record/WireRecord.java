package io.firth.kafka.record;

import static com.google.common.base.Preconditions.checkArgument;
import static io.firth.ErrorCode.INVALID_ROW;

import com.google.common.base.Utf8;
import com.google.common.primitives.Ints;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.row.Cells;
import io.firth.row.RowView;
import io.firth.row.Slice;
import io.firth.spec.Topics;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.OptionalLong;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.utils.internals.ByteUtils;
import org.jspecify.annotations.Nullable;

/**
 * Shows one record of a batch as a row with the columns of {@link Topics#RECORD}, without copying it. Kafka's own
 * reader would make an object of each header, however many a record claims. Not thread-safe.
 */
public final class WireRecord implements RowView {
    private static final long MAX_MILLIS = Instant.parse("9999-12-31T23:59:59Z").toEpochMilli();
    private static final int MAX_HEADERS = 10_000;

    private final OptionalLong appendTime;
    private final Slice slice = new Slice();
    private final Headers headers = new Headers();
    private byte[] bytes = new byte[0];

    /**
     * A start and a length, which is -1 for null: of the key, of the value, and then of each header's key and value.
     */
    private int[] parts = new int[4];

    private int headerCount;
    private long millis;

    /** The columns after a record's own. */
    private RowView further = new Cells(Topics.RECORD.size());

    /** With {@code appendTime}, that is every record's timestamp. */
    public WireRecord(OptionalLong appendTime) {
        this.appendTime = appendTime;
    }

    /** From now on it is as long as the row, and has that row's values after its own. */
    @CanIgnoreReturnValue
    public WireRecord followedBy(RowView row) {
        further = row;
        return this;
    }

    @SuppressWarnings("ByteBufferBackingArray") // Each part begins at the buffer's offset.
    void read(ByteBuffer in, long baseTimestamp, int place) {
        try {
            int length = ByteUtils.readVarint(in);
            int end = in.position() + length;
            byte unusedAttributes = in.get();
            millis = baseTimestamp + ByteUtils.readVarlong(in);
            checkArgument(ByteUtils.readVarint(in) == place);
            bytes = in.array();
            readPart(in, 0);
            readPart(in, 1);
            headerCount = ByteUtils.readVarint(in);
            checkArgument(headerCount >= 0);
            if (headerCount > MAX_HEADERS) {
                throw INVALID_ROW.error("Record %d of a batch has more than %,d headers.", place, MAX_HEADERS);
            }
            parts = Ints.ensureCapacity(parts, 4 + 4 * headerCount, 0);
            for (int part = 2; part < 2 + 2 * headerCount; part += 2) {
                readPart(in, part);
                readPart(in, part + 1);
                checkArgument(
                        parts[2 * part + 1] >= 0 && Utf8.isWellFormed(bytes, parts[2 * part], parts[2 * part + 1]));
            }
            checkArgument(in.position() == end);
        } catch (BufferUnderflowException | IllegalArgumentException e) {
            throw INVALID_ROW.causedBy(e, "Record %d of a batch is malformed.", place);
        }
    }

    private void readPart(ByteBuffer in, int part) {
        int length = ByteUtils.readVarint(in);
        checkArgument(length >= -1 && length <= in.remaining());
        parts[2 * part] = in.arrayOffset() + in.position();
        parts[2 * part + 1] = length;
        in.position(in.position() + Math.max(0, length));
    }

    private boolean lacks(int part) {
        return parts[2 * part + 1] < 0;
    }

    private Slice part(int part) {
        return slice.set(bytes, parts[2 * part], parts[2 * part + 1]);
    }

    /** A copy of the key or the value. */
    byte @Nullable [] copyOf(int column) {
        return lacks(column) ? null : part(column).copy();
    }

    @Override
    public int size() {
        return further.size();
    }

    @Override
    public boolean isNull(int index) {
        return index <= Topics.VALUE ? lacks(index) : index > Topics.TIMESTAMP && further.isNull(index);
    }

    @Override
    public long getLong(int index) {
        if (index != Topics.TIMESTAMP) {
            return further.getLong(index);
        }
        long time = appendTime.orElse(millis);
        if (time < -1 || time > MAX_MILLIS) {
            throw Errors.INVALID_TIMESTAMP.exception(
                    "The timestamp %d is not one in milliseconds from 1970 to 9999.".formatted(time));
        }
        return time * 1000;
    }

    @Override
    public Slice getBytes(int index) {
        return index <= Topics.VALUE ? part(index) : further.getBytes(index);
    }

    @Override
    public RowView getNested(int index) {
        return index == Topics.HEADERS ? headers : further.getNested(index);
    }

    private final class Headers implements RowView {
        private final Header header = new Header();

        @Override
        public int size() {
            return headerCount;
        }

        @Override
        public boolean isNull(int index) {
            return false;
        }

        @Override
        public long getLong(int index) {
            throw new IllegalArgumentException("A header is no number.");
        }

        @Override
        public Slice getBytes(int index) {
            throw new IllegalArgumentException("A header is no bytes.");
        }

        @Override
        public RowView getNested(int index) {
            header.first = 2 + 2 * index;
            return header;
        }
    }

    private final class Header implements RowView {
        int first;

        @Override
        public int size() {
            return 2;
        }

        @Override
        public boolean isNull(int index) {
            return lacks(first + index);
        }

        @Override
        public long getLong(int index) {
            throw new IllegalArgumentException("A header has no number.");
        }

        @Override
        public Slice getBytes(int index) {
            return part(first + index);
        }

        @Override
        public RowView getNested(int index) {
            throw new IllegalArgumentException("A header has nothing nested.");
        }
    }
}
