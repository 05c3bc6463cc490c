package io.firth.batch;

import static io.firth.ErrorCode.CORRUPT_DATA;

import com.google.common.io.ByteArrayDataOutput;
import com.google.common.io.ByteStreams;
import com.google.protobuf.ByteString;
import io.firth.FirthException;
import java.io.DataInputStream;
import java.io.IOException;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/** Sets of log offsets as bytes. The empty set has none. */
public final class OffsetSets {
    private OffsetSets() {}

    public static ByteString encode(Roaring64NavigableMap offsets) {
        ByteArrayDataOutput out = ByteStreams.newDataOutput();
        try {
            offsets.serializePortable(out);
        } catch (IOException e) {
            throw FirthException.of(e);
        }
        return offsets.isEmpty() ? ByteString.EMPTY : ByteString.copyFrom(out.toByteArray());
    }

    public static Roaring64NavigableMap decode(ByteString bytes) {
        Roaring64NavigableMap offsets = new Roaring64NavigableMap();
        try {
            if (!bytes.isEmpty()) {
                offsets.deserializePortable(new DataInputStream(bytes.newInput()));
            }
            return offsets;
        } catch (IOException e) {
            throw CORRUPT_DATA.causedBy(e, "A set of offsets is damaged.");
        }
    }
}
