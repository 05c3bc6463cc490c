package io.firth.kafka.wire;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.MessageSizeAccumulator;
import org.apache.kafka.common.protocol.ObjectSerializationCache;
import org.apache.kafka.common.requests.ResponseHeader;

/** Serializes a response around its records, which it does not copy. */
final class SplicedWriter extends ByteBufferAccessor {
    private final List<ByteBuffer> parts = new ArrayList<>();
    private int partStart;

    private SplicedWriter(int bytes) {
        super(ByteBuffer.allocate(bytes));
    }

    static List<ByteBuffer> serialize(ResponseHeader header, ApiMessage response, short version) {
        ObjectSerializationCache cache = new ObjectSerializationCache();
        MessageSizeAccumulator size = new MessageSizeAccumulator();
        header.data().addSize(size, cache, header.headerVersion());
        response.addSize(size, cache, version);
        SplicedWriter out = new SplicedWriter(size.sizeExcludingZeroCopy());
        header.data().write(out, cache, header.headerVersion());
        response.write(out, cache, version);
        out.endPart();
        return out.parts;
    }

    @Override
    public void writeByteBuffer(ByteBuffer bytes) {
        endPart();
        parts.add(bytes.duplicate());
    }

    private void endPart() {
        parts.add(buffer().slice(partStart, buffer().position() - partStart));
        partStart = buffer().position();
    }
}
