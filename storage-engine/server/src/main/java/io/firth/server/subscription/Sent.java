package io.firth.server.subscription;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.CodedOutputStream;
import java.io.IOException;

/**
 * What became of some records that are not acknowledged. Nobody else gets them before {@code until}.
 *
 * @param holder from {@link #holder(String)}, since a name would cost more than all the rest
 */
record Sent(long holder, long until, int attempts) {
    static final long NOBODY = 0;
    static final Sent NEVER = new Sent(NOBODY, 0, 0);

    static final PackedBlock.Codec<Sent> CODEC = new PackedBlock.Codec<>() {
        @Override
        public Sent first() {
            return NEVER;
        }

        @Override
        public void write(Sent sent, Sent previous, CodedOutputStream out) throws IOException {
            out.writeUInt64NoTag(sent.holder ^ previous.holder);
            out.writeSInt64NoTag(sent.until - previous.until);
            out.writeUInt32NoTag(sent.attempts);
        }

        @Override
        public Sent read(Sent previous, CodedInputStream in) throws IOException {
            return new Sent(previous.holder ^ in.readUInt64(), previous.until + in.readSInt64(), in.readUInt32());
        }
    };

    /** A hash of a consumer's name. The empty name is nobody's. */
    static long holder(String consumer) {
        return consumer.isEmpty()
                ? NOBODY
                : (Hashing.farmHashFingerprint64().hashString(consumer, UTF_8).asLong() >>> 1) | 1;
    }

    boolean isHeld(long now) {
        return until > now && holder != NOBODY;
    }
}
