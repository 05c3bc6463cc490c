package io.firth.kafka.wire;

import static io.firth.ErrorCode.LIMIT_EXCEEDED;

import java.nio.ByteBuffer;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Readable;

/**
 * Lets Kafka's message classes read only so many values. They make an object or a list entry for each, which may take a
 * byte on the wire.
 */
public final class BoundedReader extends ByteBufferAccessor {
    static final int MAX_VALUES = 500_000;
    private int valuesLeft = MAX_VALUES;

    public BoundedReader(ByteBuffer bytes) {
        super(bytes);
    }

    private void count() {
        if (--valuesLeft < 0) {
            throw LIMIT_EXCEEDED.error("A request has more than %,d values.", MAX_VALUES);
        }
    }

    @Override
    public byte readByte() {
        count();
        return super.readByte();
    }

    @Override
    public short readShort() {
        count();
        return super.readShort();
    }

    @Override
    public int readInt() {
        count();
        return super.readInt();
    }

    @Override
    public long readLong() {
        count();
        return super.readLong();
    }

    @Override
    public int readUnsignedVarint() {
        count();
        return super.readUnsignedVarint();
    }

    /** An array's length is checked against this before the array is made. */
    @Override
    public int remaining() {
        return Math.min(super.remaining(), valuesLeft);
    }

    @Override
    public Readable slice() {
        return new BoundedReader(buffer().slice());
    }
}
