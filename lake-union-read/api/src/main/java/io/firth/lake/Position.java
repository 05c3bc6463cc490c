package io.firth.lake;

import io.firth.proto.FollowPosition;
import io.firth.wire.Framing;
import java.io.Serializable;

/** How far a {@link Follower} has read. {@link SplitReader#resume} goes on from it, in any process. Immutable. */
public final class Position implements Serializable {
    private static final long serialVersionUID = 1L;
    private static final Framing SERIALIZED = new Framing("FPOS", 2);

    private final byte[] bytes;

    Position(FollowPosition meta) {
        bytes = SERIALIZED.wrap(meta);
    }

    /** Reads what {@link #toBytes} wrote, in this release or an earlier one. */
    public static Position fromBytes(byte[] bytes) {
        return new Position(decode(bytes));
    }

    /** In a versioned form, for {@link #fromBytes}. */
    public byte[] toBytes() {
        return bytes.clone();
    }

    /** The lease that keeps the rows after it. {@code Admin.releaseLease} ends it once nothing will resume. */
    public String leaseName() {
        return meta().getLeft().getLease();
    }

    FollowPosition meta() {
        return decode(bytes);
    }

    private static FollowPosition decode(byte[] bytes) {
        return SERIALIZED.unwrap(bytes, FollowPosition.parser(), "A position");
    }
}
