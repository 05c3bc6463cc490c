package io.firth.gateway.http;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import org.eclipse.jetty.util.BufferUtil;

/** Keeps a body in large pieces, however small its chunks are, since an object for each chunk would take more heap than its bytes. */
final class GatheredBytes {
    private static final int PIECE_BYTES = 32 << 10;

    private final ByteArrayOutputStream piece = new ByteArrayOutputStream();
    private ByteString pieces = ByteString.EMPTY;

    void add(ByteBuffer chunk) {
        piece.writeBytes(BufferUtil.toArray(chunk));
        if (piece.size() >= PIECE_BYTES) {
            pieces = all();
            piece.reset();
        }
    }

    int size() {
        return pieces.size() + piece.size();
    }

    ByteString all() {
        return pieces.concat(UnsafeByteOperations.unsafeWrap(piece.toByteArray()));
    }
}
