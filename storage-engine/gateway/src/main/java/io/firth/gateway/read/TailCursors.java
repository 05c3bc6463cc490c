package io.firth.gateway.read;

import static com.google.common.base.Preconditions.checkArgument;
import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.CodedOutputStream;
import io.firth.FirthException;
import io.firth.client.read.Cut;
import io.firth.client.read.ForgottenLog;
import io.firth.client.read.LogMarks;
import io.firth.proto.TailCursor;
import io.firth.wire.Framing;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Base64;
import java.util.Map;
import java.util.TreeMap;
import java.util.zip.DeflaterOutputStream;
import java.util.zip.InflaterInputStream;

/** A tail's place as text that fits into a URL. */
public final class TailCursors {
    private static final Framing PLAIN = new Framing("FCUR", 1);
    private static final Framing PACKED = new Framing("FCUR", 2);
    /** Deflating fewer gains nothing. */
    private static final int MANY_BUCKETS = 64;

    private static final int MAX_BUCKETS = 1 << 18;

    private TailCursors() {}
    /** For the records that follow a cut of all buckets. */
    public static String after(Cut cut) {
        return write(TailCursor.newBuilder()
                .setTableUid(cut.table().meta().getUid())
                .putAllOffsets(ForgottenLog.skipped(cut.view(), cut.offsets(Cut.Entry::end)))
                .putAllMarks(LogMarks.of(cut))
                .build());
    }

    static String write(TailCursor cursor) {
        return Base64.getUrlEncoder()
                .withoutPadding()
                .encodeToString(
                        cursor.getOffsetsCount() < MANY_BUCKETS
                                ? PLAIN.wrap(cursor)
                                : PACKED.wrap(cursor.toBuilder()
                                        .clearOffsets()
                                        .setPackedOffsets(pack(cursor.getOffsetsMap()))
                                        .build()));
    }

    private static ByteString pack(Map<Long, Long> offsets) {
        ByteString.Output packed = ByteString.newOutput();
        try (OutputStream deflating = new DeflaterOutputStream(packed)) {
            CodedOutputStream out = CodedOutputStream.newInstance(deflating);
            long before = 0;
            for (Map.Entry<Long, Long> offset : new TreeMap<>(offsets).entrySet()) {
                out.writeUInt64NoTag(offset.getKey() - before);
                out.writeUInt64NoTag(offset.getValue());
                before = offset.getKey();
            }
            out.flush();
        } catch (IOException e) {
            throw FirthException.of(e);
        }
        return packed.toByteString();
    }

    static TailCursor read(String text) {
        try {
            TailCursor.Builder cursor =
                    PACKED.unwrap(Base64.getUrlDecoder().decode(text), TailCursor.parser(), "The cursor").toBuilder();
            if (!cursor.getPackedOffsets().isEmpty()) {
                unpack(cursor);
            }
            return cursor.clearPackedOffsets().build();
        } catch (IllegalArgumentException | FirthException | IOException e) {
            throw INVALID_ARGUMENT.causedBy(e, "The cursor is damaged, or is not from a tail of this release.");
        }
    }

    private static void unpack(TailCursor.Builder cursor) throws IOException {
        try (InputStream inflating =
                new InflaterInputStream(cursor.getPackedOffsets().newInput())) {
            CodedInputStream in = CodedInputStream.newInstance(inflating);
            long bucket = 0;
            for (int count = 0; !in.isAtEnd(); count++) {
                checkArgument(count < MAX_BUCKETS);
                bucket += in.readUInt64();
                cursor.putOffsets(bucket, in.readUInt64());
            }
        }
    }
}
