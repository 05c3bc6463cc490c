package io.firth.batch;

import static io.firth.ErrorCode.CORRUPT_DATA;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.row.ByteSink;
import io.firth.row.ByteSource;
import io.firth.row.LittleEndian;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * One column's Arrow buffers as a block of bytes: its nodes depth first, each buffer compressed by itself. Before that, a long
 * node's numbers, offsets and repeated strings are packed as small integers. See docs/internals/formats.md.
 */
final class ColumnBlocks {
    private static final int MIN_PACKED_VALUES = 128;
    /** These stand where a buffer's stored length would. */
    private static final int PACKED = -1;

    private static final int DICTIONARY = -2;

    private final Buffers buffers;

    ColumnBlocks(Buffers buffers) {
        this.buffers = buffers;
    }

    /** Returns a column with the same least and greatest value, which may be far shorter. */
    @CanIgnoreReturnValue
    ColumnData write(ColumnData column, ByteSink out) {
        out.putVarint(column.nullCount());
        buffers.write(column.validity(), column.validityBytes(), out);
        boolean packs = buffers.compresses() && column.length() >= MIN_PACKED_VALUES;
        if (packs && isText(column.type())) {
            Dictionary dictionary = new Dictionary(column.type());
            int[] numbers = new int[column.length()];
            if (dictionary.add(column, numbers, column.length() / 3)) {
                ColumnData entries = dictionary.entries(dictionary.size());
                writeDictionary(entries, numbers, out);
                return column.nullCount() == 0 ? entries : column;
            }
        }
        writeOffsets(column, packs, out);
        writeValues(column, packs, out);
        column.children().forEach(child -> write(child, out));
        return column;
    }

    private static boolean isText(DataType type) {
        return ColumnData.hasOffsets(type) && type.children().isEmpty();
    }

    private void writeDictionary(ColumnData entries, int[] numbers, ByteSink out) {
        out.putInt(DICTIONARY);
        out.putVarint(entries.length());
        writeOffsets(entries, entries.length() >= MIN_PACKED_VALUES, out);
        buffers.write(entries.values(), entries.valueBytes(), out);
        long[] widened = buffers.integers(numbers.length);
        for (int i = 0; i < numbers.length; i++) {
            widened[i] = numbers[i];
        }
        buffers.writeIntegers(out);
    }

    private void writeOffsets(ColumnData column, boolean packs, ByteSink out) {
        if (!packs || column.offsetBytes() == 0) {
            buffers.write(column.offsets(), column.offsetBytes(), out);
            return;
        }
        long[] lengths = buffers.integers(column.length());
        for (int i = 0; i < lengths.length; i++) {
            lengths[i] = (long) column.offset(i + 1) - column.offset(i);
        }
        out.putInt(PACKED);
        buffers.writeIntegers(out);
    }

    private void writeValues(ColumnData column, boolean packs, ByteSink out) {
        if (packs && NumberPacking.suits(column.type())) {
            out.putInt(PACKED);
            if (NumberPacking.write(column, buffers, out)) {
                return;
            }
            out.resize(out.size() - 4);
        }
        buffers.write(column.values(), column.valueBytes(), out);
    }

    ColumnData read(DataType type, int length, ByteSource in) {
        int nullCount = in.getCount();
        byte[] validity = buffers.read(nullCount == 0 ? 0 : ColumnData.bitmapBytes(length), in);
        if (isText(type) && in.takeIf(DICTIONARY)) {
            return readDictionary(type, length, nullCount, validity, in);
        }
        byte[] offsets = ColumnData.hasOffsets(type) ? readOffsets(length, in) : ColumnData.NO_BYTES;
        int inner = offsets.length == 0 ? length : LittleEndian.getInt(offsets, 4 * length);
        byte[] values = length > 0 && NumberPacking.suits(type) && in.takeIf(PACKED)
                ? NumberPacking.read(type, length, buffers, in)
                : buffers.read(isText(type) ? inner : ColumnData.fixedBytes(type, length), in);
        List<ColumnData> children = new ArrayList<>(type.children().size());
        for (Field child : type.children()) {
            children.add(read(child.type(), inner, in));
        }
        return new ColumnData(type, length, nullCount, validity, offsets, values, children);
    }

    private ColumnData readDictionary(DataType type, int length, int nullCount, byte[] validity, ByteSource in) {
        int count = in.getCount();
        byte[] starts = readOffsets(count, in);
        // With room to copy sixteen bytes of any entry.
        byte[] entries = buffers.read(LittleEndian.getInt(starts, 4 * count), in);
        entries = Arrays.copyOf(entries, entries.length + 16);
        byte[] offsets = buffers.allocate(4 * (length + 1L));
        long[] numbers = buffers.readIntegers(length, in);
        long total = 0;
        for (int i = 0; i < length; i++) {
            if (numbers[i] < 0 || numbers[i] >= count) {
                throw CORRUPT_DATA.error("A column names entry %d of a dictionary of %d.", numbers[i], count);
            }
            int at = 4 * (int) numbers[i];
            total += LittleEndian.getInt(starts, at + 4) - LittleEndian.getInt(starts, at);
            LittleEndian.setInt(offsets, 4 * i + 4, (int) total);
        }
        byte[] values = buffers.allocate(total + 16);
        for (int i = 0; i < length; i++) {
            int from = LittleEndian.getInt(starts, 4 * (int) numbers[i]);
            int to = LittleEndian.getInt(offsets, 4 * i);
            int size = LittleEndian.getInt(offsets, 4 * i + 4) - to;
            if (size <= 16) {
                // What this copies too much, the next value overwrites.
                LittleEndian.setLong(values, to, LittleEndian.getLong(entries, from));
                LittleEndian.setLong(values, to + 8, LittleEndian.getLong(entries, from + 8));
            } else {
                System.arraycopy(entries, from, values, to, size);
            }
        }
        return new ColumnData(type, length, nullCount, validity, offsets, values, List.of());
    }

    /** Checks them too, so that no accessor needs to. */
    private byte[] readOffsets(int length, ByteSource in) {
        byte[] offsets;
        if (in.takeIf(PACKED)) {
            offsets = buffers.allocate(4 * (length + 1L));
            long[] lengths = buffers.readIntegers(length, in);
            for (int i = 0, end = 0; i < length; i++) {
                end += (int) lengths[i];
                LittleEndian.setInt(offsets, 4 * i + 4, end);
            }
        } else {
            offsets = buffers.read(4 * (length + 1L), in);
        }
        int previous = LittleEndian.getInt(offsets, 0);
        boolean broken = previous != 0;
        for (int at = 4; at < offsets.length; at += 4) {
            int offset = LittleEndian.getInt(offsets, at);
            broken |= offset < previous;
            previous = offset;
        }
        if (broken) {
            throw CORRUPT_DATA.error("A column's offsets do not rise from 0.");
        }
        return offsets;
    }
}
