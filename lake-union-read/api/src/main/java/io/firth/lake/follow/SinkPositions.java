package io.firth.lake.follow;

import com.google.protobuf.ByteString;
import io.firth.proto.FollowPosition;
import io.firth.spec.TableSpec;
import io.firth.wire.Framing;

/** How a sink connector's position says where it is in each of its tables. */
public final class SinkPositions {
    private static final Framing POSITION = new Framing("FSNK", 1);

    private SinkPositions() {}

    /** It has the id, so that a table which was replaced is not taken for the old one. */
    public static String key(TableSpec table) {
        return table + " " + table.id();
    }

    public static ByteString encode(FollowPosition position) {
        return ByteString.copyFrom(POSITION.wrap(position));
    }

    public static FollowPosition decode(ByteString stored) {
        return POSITION.unwrap(stored.toByteArray(), FollowPosition.parser(), "The connector's position");
    }
}
