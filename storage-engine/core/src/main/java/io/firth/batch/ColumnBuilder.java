package io.firth.batch;

import static io.firth.ErrorCode.INVALID_ROW;

import com.google.common.collect.Sets;
import com.google.common.primitives.Ints;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.row.ByteSink;
import io.firth.row.LittleEndian;
import io.firth.row.RowPacker;
import io.firth.row.RowView;
import io.firth.row.Shape;
import io.firth.row.Slice;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Appends values to the Arrow buffers of one column. Not thread-safe. */
public final class ColumnBuilder {
    /** So many bytes are copied faster as two numbers. */
    private static final int SHORT_BYTES = 16;

    private final DataType type;
    private final Shape shape;
    private final boolean nullable;
    private final boolean checksVariant;
    private final String name;
    private final int width;
    private final ByteSink validity = new ByteSink();
    private final ByteSink offsets = new ByteSink();
    private final ByteSink values = new ByteSink();
    private final ColumnBuilder[] children;
    /** Of a map whose keys are checked. An entry's first field is its key. */
    private final @Nullable RowPacker keyPacker;

    private int length;
    private int nullCount;

    /** Takes a null anywhere. */
    public ColumnBuilder(DataType type) {
        this(Field.of("unchecked", type), "", false);
    }

    /** {@code name} is what errors call the column. */
    ColumnBuilder(Field field, String name, boolean checked) {
        this.type = field.type();
        this.nullable = field.nullable() || !checked;
        this.name = name;
        checksVariant = checked && type.kind() == DataType.Kind.VARIANT;
        keyPacker = checked && type.kind() == DataType.Kind.MAP
                ? new RowPacker(type.child(0).children().subList(0, 1))
                : null;
        shape = Shape.of(type);
        width = (int) ColumnData.fixedBytes(type, 1);
        children = type.children().stream()
                .map(child -> new ColumnBuilder(child, name + "." + child.name(), checked))
                .toArray(ColumnBuilder[]::new);
        offsets.putInt(0);
    }

    String name() {
        return name;
    }

    /** Returns about how many bytes the value takes. After a failure, {@link #truncate} must follow. */
    @CanIgnoreReturnValue
    public long append(RowView row, int index) {
        if (row.isNull(index)) {
            if (!nullable) {
                throw INVALID_ROW.error("Column '%s' cannot be null.", name);
            }
            return appendNull();
        }
        long bytes = switch (shape) {
            case NUMBER -> appendNumber(row.getLong(index));
            case BYTES -> appendBytes(row.getBytes(index));
            case LIST -> appendList(row.getNested(index));
            case STRUCT -> appendStruct(row.getNested(index));
        };
        markValid(1);
        return bytes;
    }

    /**
     * Appends numbers that are not null, each as {@link RowView#getLong} gives it. Returns about how many bytes they
     * take.
     */
    @CanIgnoreReturnValue
    public long appendNumbers(long[] numbers, int count) {
        if (width == 16 || type.kind() == DataType.Kind.BOOLEAN) {
            for (int i = 0; i < count; i++) {
                appendNumber(numbers[i]);
                markValid(1);
            }
        } else {
            byte[] out = values.reserve(width * count + Long.BYTES);
            int start = values.size();
            for (int i = 0; i < count; i++) {
                LittleEndian.setLong(out, start + width * i, numbers[i]);
            }
            values.resize(start + width * count);
            markValid(count);
        }
        return (long) width * count;
    }

    /**
     * Appends strings or binaries that are not null. Each is a stretch of the source. Returns about how many bytes they
     * take.
     */
    @CanIgnoreReturnValue
    public long appendStretches(byte[] source, int[] starts, int[] lengths, int count) {
        long total = 0;
        for (int i = 0; i < count; i++) {
            total += lengths[i];
        }
        byte[] out = values.reserve(Ints.saturatedCast(total + SHORT_BYTES));
        byte[] ends = offsets.reserve(4 * count);
        int at = values.size();
        int firstEnd = offsets.size();
        for (int i = 0; i < count; i++) {
            if (lengths[i] <= SHORT_BYTES && starts[i] <= source.length - SHORT_BYTES) {
                LittleEndian.setLong(out, at, LittleEndian.getLong(source, starts[i]));
                LittleEndian.setLong(out, at + 8, LittleEndian.getLong(source, starts[i] + 8));
            } else {
                System.arraycopy(source, starts[i], out, at, lengths[i]);
            }
            at += lengths[i];
            LittleEndian.setInt(ends, firstEnd + 4 * i, at);
        }
        values.resize(at);
        offsets.resize(firstEnd + 4 * count);
        markValid(count);
        return total + 4L * count;
    }

    private void markValid(int count) {
        if (nullCount == 0) {
            length += count;
            return;
        }
        for (int i = 0; i < count; i++) {
            putBit(validity, 1);
            length++;
        }
    }

    /** Appends a null even where the field allows none, as under a null struct. */
    @CanIgnoreReturnValue
    public long appendNull() {
        long bytes = 4;
        if (ColumnData.hasOffsets(type)) {
            offsets.putInt(shape == Shape.LIST ? children[0].length : values.size());
        } else if (shape == Shape.STRUCT) {
            for (ColumnBuilder child : children) {
                bytes += child.appendNull();
            }
        } else {
            bytes = appendNumber(0);
        }
        // Most columns have no null, so the bits are only kept from the first one on.
        if (nullCount == 0) {
            Arrays.fill(validity.reserve(ColumnData.bitmapBytes(length)), (byte) -1);
            truncateBits(validity);
        }
        putBit(validity, 0);
        nullCount++;
        length++;
        return bytes;
    }

    private int appendNumber(long value) {
        if (width == 16) {
            values.putLong(value);
            values.putLong(value >> 63);
        } else if (type.kind() == DataType.Kind.BOOLEAN) {
            putBit(values, (int) value);
        } else {
            values.putNumber(value, width);
        }
        return width;
    }

    private int appendBytes(Slice bytes) {
        if (width == 16) {
            values.putLong(Long.reverseBytes(LittleEndian.getLong(bytes.array(), bytes.offset() + 8)));
            values.putLong(Long.reverseBytes(LittleEndian.getLong(bytes.array(), bytes.offset())));
            return 16;
        }
        values.put(bytes);
        offsets.putInt(values.size());
        return 4 + bytes.length();
    }

    private long appendList(RowView elements) {
        long bytes = 4;
        for (int i = 0, count = elements.size(); i < count; i++) {
            bytes += children[0].append(elements, i);
        }
        if (keyPacker != null && elements.size() > 1) {
            checkKeys(elements, keyPacker);
        }
        offsets.putInt(children[0].length);
        return bytes;
    }

    /** Readers disagree on which value of a repeated key counts. */
    private void checkKeys(RowView entries, RowPacker packer) {
        Set<ByteBuffer> keys = Sets.newHashSetWithExpectedSize(entries.size());
        for (int i = 0; i < entries.size(); i++) {
            if (!keys.add(ByteBuffer.wrap(packer.pack(entries.getNested(i))))) {
                throw INVALID_ROW.error("A map in column '%s' has a key twice. Give each key once.", name);
            }
        }
    }

    private long appendStruct(RowView fields) {
        long bytes = 0;
        for (int i = 0; i < children.length; i++) {
            bytes += children[i].append(fields, i);
        }
        if (checksVariant) {
            checkVariant(fields);
        }
        return bytes;
    }

    /** Lakes refuse any other, which would stop tiering. */
    private void checkVariant(RowView parts) {
        boolean hasValue = parts.getBytes(0).length() > 0;
        Slice metadata = parts.getBytes(1);
        if (!hasValue || metadata.length() == 0 || (metadata.array()[metadata.offset()] & 0x0F) != 1) {
            throw INVALID_ROW.error("A value of column '%s' is not a variant in version 1 of the encoding.", name);
        }
    }

    private void putBit(ByteSink bitmap, int bit) {
        if ((length & 7) == 0) {
            bitmap.putByte(bit);
        } else {
            bitmap.array()[length >> 3] |= (byte) (bit << (length & 7));
        }
    }

    /** Keeps the first values only, and drops any part of one that failed to append. */
    public void truncate(int kept) {
        if (kept == 0) {
            nullCount = 0;
        }
        for (int i = kept; i < length && nullCount > 0; i++) {
            nullCount -= 1 - ((validity.array()[i >> 3] >> (i & 7)) & 1);
        }
        length = kept;
        if (nullCount > 0) {
            truncateBits(validity);
        } else {
            validity.resize(0);
        }
        int childLength = kept;
        if (ColumnData.hasOffsets(type)) {
            offsets.resize(4 * (kept + 1));
            childLength = LittleEndian.getInt(offsets.array(), 4 * kept);
            values.resize(shape == Shape.LIST ? 0 : childLength);
        } else if (type.kind() == DataType.Kind.BOOLEAN) {
            truncateBits(values);
        } else {
            values.resize(width * kept);
        }
        for (ColumnBuilder child : children) {
            child.truncate(childLength);
        }
    }

    private void truncateBits(ByteSink bitmap) {
        bitmap.resize(ColumnData.bitmapBytes(length));
        if ((length & 7) != 0) {
            bitmap.array()[length >> 3] &= (byte) ((1 << (length & 7)) - 1);
        }
    }

    /** The values so far. They share the builder's memory, so they are valid until it is truncated. */
    public ColumnData view() {
        return new ColumnData(
                type,
                length,
                nullCount,
                validity.array(),
                offsets.array(),
                values.array(),
                Arrays.stream(children).map(ColumnBuilder::view).toList());
    }

    void reserve(int bytes) {
        values.reserve(bytes);
    }
}
