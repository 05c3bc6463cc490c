package io.firth.batch;

import static io.firth.ErrorCode.CORRUPT_DATA;

import io.firth.row.ByteSink;
import io.firth.row.ByteSource;
import io.firth.row.LittleEndian;
import java.util.Arrays;

/**
 * Writes and reads runs of bytes and of integers, compressed where that helps. See docs/internals/formats.md. Not
 * thread-safe.
 */
final class Buffers {
    private static final int MIN_COMPRESSED_BYTES = 128;

    /**
     * Setting up an LZ4 frame costs as much as compressing several times this, and a batch of wide rows has thousands
     * of buffers.
     */
    private static final int MIN_FRAMED_BYTES = 4 << 10;

    private final Codec codec;
    private long budget;
    /** Shared by a batch's columns, so that they stay in the processor's cache. */
    private long[] integers = new long[0];

    private byte[] plane = ColumnData.NO_BYTES;

    /** Reading fails once the decoded buffers together pass the budget. */
    Buffers(Codec codec, long budget) {
        this.codec = codec;
        this.budget = budget;
    }

    boolean compresses() {
        return codec != Codec.NONE;
    }

    /**
     * The reader can work out a buffer's length, so only its stored length is written; the two are equal when it is
     * raw.
     */
    void write(byte[] buffer, int length, ByteSink out) {
        write(
                buffer,
                length,
                length >= (codec == Codec.LZ4_FRAME ? MIN_FRAMED_BYTES : MIN_COMPRESSED_BYTES) && compresses(),
                out);
    }

    private void write(byte[] buffer, int length, boolean compress, ByteSink out) {
        if (length == 0) {
            return;
        }
        out.putInt(length);
        int start = out.size();
        if (compress) {
            codec.compress(buffer, length, out);
            if (out.size() - start < length) {
                LittleEndian.setInt(out.array(), start - 4, out.size() - start);
                return;
            }
            out.resize(start);
        }
        out.put(buffer, 0, length);
    }

    byte[] read(long length, ByteSource in) {
        byte[] buffer = allocate(length);
        fill(buffer, in);
        return buffer;
    }

    byte[] allocate(long length) {
        budget -= length;
        if (budget < 0) {
            throw CORRUPT_DATA.error("A batch decodes to more bytes than any batch may have.");
        }
        return length == 0 ? ColumnData.NO_BYTES : new byte[(int) length];
    }

    private void fill(byte[] buffer, ByteSource in) {
        if (buffer.length == 0) {
            return;
        }
        int stored = in.getInt();
        int start = in.take(stored);
        if (stored == buffer.length) {
            System.arraycopy(in.array(), start, buffer, 0, stored);
        } else {
            codec.decompress(in.array(), start, stored, buffer);
        }
    }

    /** Room for exactly this many, until the next call of this or of {@link #readIntegers}. */
    long[] integers(int count) {
        if (integers.length != count) {
            integers = new long[count];
            plane = new byte[count];
        }
        return integers;
    }

    /**
     * Writes what is in {@link #integers}, as their minimum, and a buffer for each byte that their distances from it
     * need. A compressor does far better on those.
     */
    void writeIntegers(ByteSink out) {
        long[] values = integers;
        long min = values[0];
        long max = min;
        for (long value : values) {
            if (value < min) {
                min = value;
            } else if (value > max) {
                max = value;
            }
        }
        int planes = (71 - Long.numberOfLeadingZeros(max - min)) / 8;
        out.putLong(min);
        out.putByte(planes);

        for (int shift = 0; shift < 8 * planes; shift += 8) {
            for (int i = 0; i < values.length; i++) {
                plane[i] = (byte) ((values[i] - min) >>> shift);
            }
            // LZ4 finds only repeats, and costs more than it saves on buffers this small.
            write(plane, plane.length, codec != Codec.LZ4_FRAME, out);
        }
    }

    /** The caller has allocated a buffer for them, so their count is within the budget. */
    long[] readIntegers(int count, ByteSource in) {
        long[] values = integers(count);
        Arrays.fill(values, in.getLong());
        int planes = in.getByte();
        if (planes < 0 || planes > 8) {
            throw CORRUPT_DATA.error("A column has integers of %d bytes.", planes);
        }
        for (int shift = 0; shift < 8 * planes; shift += 8) {
            fill(plane, in);
            for (int i = 0; i < count; i++) {
                values[i] += (plane[i] & 0xFFL) << shift;
            }
        }
        return values;
    }
}
