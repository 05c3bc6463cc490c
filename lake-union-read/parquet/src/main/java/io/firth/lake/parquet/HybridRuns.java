package io.firth.lake.parquet;

import io.firth.row.LittleEndian;
import java.util.Arrays;
import org.apache.parquet.io.ParquetDecodingException;

/**
 * Decodes Parquet's levels and dictionary indexes, which are runs of one value and runs of packed bits. Not
 * thread-safe.
 */
final class HybridRuns {
    private final byte[] bytes;
    private final int end;
    private final int width;
    private int at;
    private long left;
    private int repeated;

    /** Of the next packed value, or -1 in a run of one value. */
    private long bit = -1;

    HybridRuns(byte[] bytes, int at, int end, int width) {
        if (width > Integer.SIZE || end < at || end > bytes.length) {
            throw new ParquetDecodingException("A page is damaged.");
        }
        this.bytes = bytes;
        this.at = at;
        this.end = end;
        this.width = width;
    }

    /** Passes so many values if it can tell at once that all are this one. */
    boolean skipIfAll(int value, int count) {
        beginRun();
        boolean all = bit < 0 && repeated == value && left >= count;
        left -= all ? count : 0;
        return all;
    }

    void read(int[] values, int count) {
        long mask = (1L << width) - 1;
        for (int from = 0; from < count; ) {
            beginRun();
            int to = from + (int) Math.min(left, count - from);
            if (bit < 0) {
                Arrays.fill(values, from, to, repeated);
            } else {
                long next = bit;
                for (int i = from; i < to; i++, next += width) {
                    int first = (int) (next >>> 3);
                    long word = first <= end - Long.BYTES
                            ? LittleEndian.getLong(bytes, first)
                            : LittleEndian.getPrefix(bytes, first, end - first);
                    values[i] = (int) ((word >>> (next & 7)) & mask);
                }
                bit = next;
                if (bit > 8L * end) {
                    throw cutShort();
                }
            }
            left -= to - from;
            from = to;
        }
    }

    private void beginRun() {
        while (left == 0) {
            long header = 0;
            for (int shift = 0, next = 0x80; next >= 0x80; shift += 7) {
                if (at >= end || shift > 28) {
                    throw cutShort();
                }
                next = bytes[at++] & 0xFF;
                header |= (next & 0x7FL) << shift;
            }
            boolean packed = (header & 1) == 1;
            long size = packed ? (header >>> 1) * width : (width + 7) / 8;
            if (!packed && size > end - at) {
                throw cutShort();
            }
            left = packed ? 8 * (header >>> 1) : header >>> 1;
            bit = packed ? 8L * at : -1;
            repeated = packed ? 0 : (int) LittleEndian.getPrefix(bytes, at, (int) size);

            // Some writers leave out the padding of the last run.

            at = (int) Math.min(end, at + size);
        }
    }

    private static ParquetDecodingException cutShort() {
        return new ParquetDecodingException("A page has fewer values than it claims.");
    }
}
