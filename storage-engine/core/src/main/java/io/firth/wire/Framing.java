package io.firth.wire;

import static io.firth.ErrorCode.CORRUPT_DATA;
import static io.firth.ErrorCode.UNKNOWN_VERSION;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;
import io.firth.batch.Checksums;
import io.firth.row.ByteSink;
import io.firth.row.LittleEndian;

/**
 * Wraps a message that is stored by itself: four letters that say what it is, a version, a checksum, then the message. It writes
 * {@code version}, and reads every version up to that.
 */
public record Framing(String magic, int version) {
    private static final int HEADER_BYTES = 12;

    public byte[] wrap(MessageLite message) {
        byte[] body = message.toByteArray();
        ByteSink out = new ByteSink(HEADER_BYTES + body.length + 8);
        out.put(magic.getBytes(UTF_8));
        out.putInt(version);
        out.putInt(Checksums.of(body, 0, body.length));
        out.put(body);
        return out.copy();
    }

    /** {@code source} is what errors call the bytes. */
    public <T> T unwrap(byte[] bytes, Parser<T> parser, Object source) {
        if (bytes.length < HEADER_BYTES || !magic.equals(new String(bytes, 0, 4, UTF_8))) {
            throw CORRUPT_DATA.error("%s is damaged, or was not written by Firth.", source);
        }
        int found = LittleEndian.getInt(bytes, 4);
        if (found < 1 || found > version) {
            throw UNKNOWN_VERSION.error(
                    "%s has format version %d, but this Firth reads version %d. Upgrade it.", source, found, version);
        }
        if (LittleEndian.getInt(bytes, 8) != Checksums.of(bytes, HEADER_BYTES, bytes.length - HEADER_BYTES)) {
            throw CORRUPT_DATA.error("%s fails its checksum.", source);
        }
        try {
            return parser.parseFrom(bytes, HEADER_BYTES, bytes.length - HEADER_BYTES);
        } catch (InvalidProtocolBufferException e) {
            throw CORRUPT_DATA.causedBy(e, "%s cannot be read: %s", source, e.getMessage());
        }
    }
}
