package io.firth.server.log;

import static io.firth.ErrorCode.CORRUPT_DATA;
import static io.firth.ErrorCode.UNKNOWN_VERSION;

import io.firth.batch.Checksums;
import io.firth.row.ByteSink;
import io.firth.row.ByteSource;
import io.firth.row.LittleEndian;

/**
 * What the server writes in front of each payload. See docs/internals/formats.md.
 *
 * @param position where the envelope starts in its file
 * @param length of the envelope itself, with any extensions
 */
public record Envelope(
        long position, int length, boolean control, int payloadLength, int rows, long baseOffset, Stamp stamp)
        implements Mark {
    static final int BYTES = 76;
    private static final byte VERSION = 1;
    private static final int FLAG_CONTROL = 1;

    @Override
    public long endOffset() {
        return baseOffset + rows;
    }

    @Override
    public long timestamp() {
        return stamp.timestamp();
    }

    @Override
    public long commit() {
        return stamp.commit();
    }

    @Override
    public long decidedAt() {
        return stamp.decidedAt();
    }

    /** Where the last batch up to this one ends that a commit published. */
    long publishedEnd() {
        return direct() ? stamp.publishedEnd() : endOffset();
    }

    public boolean direct() {
        return stamp.writer() != 0;
    }

    long payloadPosition() {
        return position + length;
    }

    long endPosition() {
        return payloadPosition() + payloadLength;
    }

    Envelope placedAt(long shift, Stamp published) {
        return new Envelope(position, length, control, payloadLength, rows, baseOffset + shift, published);
    }

    byte[] encode() {
        ByteSink out = new ByteSink(BYTES + 8);
        out.putInt(0);
        out.putNumber(BYTES, 2);
        out.putByte(VERSION);
        out.putByte(control ? FLAG_CONTROL : 0);
        out.putInt(0);
        out.putInt(payloadLength);
        out.putInt(rows);
        out.putLong(baseOffset);
        out.putLong(stamp.timestamp());
        out.putLong(stamp.commit());
        out.putLong(stamp.decidedAt());
        out.putLong(stamp.publishedEnd());
        out.putLong(stamp.writer());
        out.putLong(stamp.sequence());
        LittleEndian.setInt(out.array(), 0, Checksums.of(out.array(), 4, BYTES - 4));
        return out.copy();
    }

    /** The length that an envelope claims in its first bytes. */
    static int length(byte[] start) {
        return Math.max(BYTES, Short.toUnsignedInt(LittleEndian.getShort(start, 4)));
    }

    static Envelope decode(byte[] bytes, long position) {
        ByteSource in = new ByteSource().pointTo(bytes, 0, bytes.length);
        if (in.getInt() != Checksums.of(bytes, 4, bytes.length - 4)) {
            throw CORRUPT_DATA.error("A batch's envelope fails its checksum.");
        }
        in.take(2);
        byte version = in.getByte();
        boolean control = (in.getByte() & FLAG_CONTROL) != 0;
        int requiredFeatures = in.getInt();
        if (version != VERSION || requiredFeatures != 0) {
            throw UNKNOWN_VERSION.error(
                    "A batch has envelope version %d and needs features %#x, from a newer Firth.",
                    version, requiredFeatures);
        }
        return new Envelope(
                position,
                bytes.length,
                control,
                in.getInt(),
                in.getInt(),
                in.getLong(),
                new Stamp(in.getLong(), in.getLong(), in.getLong(), in.getLong(), in.getLong(), in.getLong()));
    }
}
