package io.firth.server.subscription;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.CodedOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;

/**
 * Some pieces in ascending order, as varints. Each has its distance from the one before, and twice its size. That is one more if its
 * value follows, which it only does where it changes. Immutable.
 */
final class PackedBlock<V> {
    /** Packs a value, perhaps as its difference from the one before it in the block. */
    interface Codec<V> {
        /** What a block's first value is compared with. */
        V first();

        void write(V value, V previous, CodedOutputStream out) throws IOException;

        V read(V previous, CodedInputStream in) throws IOException;
    }

    private final Codec<V> codec;
    private final ByteString bytes;
    private final long from;
    private final int pieceCount;
    private final long offsetCount;

    /** There is at least one. */
    PackedBlock(List<Piece<V>> pieces, Codec<V> codec) {
        this.codec = codec;
        bytes = pack(pieces, codec);
        from = pieces.get(0).from();
        pieceCount = pieces.size();
        offsetCount = pieces.stream().mapToLong(Piece::size).sum();
    }

    static <V> ByteString pack(List<Piece<V>> pieces, Codec<V> codec) {
        ByteString.Output bytes = ByteString.newOutput();
        CodedOutputStream out = CodedOutputStream.newInstance(bytes, 256);
        long end = 0;
        V previous = codec.first();
        try {
            for (Piece<V> piece : pieces) {
                boolean differs = !piece.value().equals(previous);
                out.writeUInt64NoTag(piece.from() - end);
                out.writeUInt64NoTag((piece.size() << 1) | (differs ? 1 : 0));
                if (differs) {
                    codec.write(piece.value(), previous, out);
                }
                end = piece.to();
                previous = piece.value();
            }
            out.flush();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        // One array, and not a rope of the stream's buffers.
        return ByteString.copyFrom(bytes.toByteString().toByteArray());
    }

    static <V> List<Piece<V>> unpack(ByteString bytes, Codec<V> codec) {
        List<Piece<V>> pieces = new ArrayList<>();
        CodedInputStream in = bytes.newCodedInput();
        long end = 0;
        V value = codec.first();
        try {
            while (!in.isAtEnd()) {
                long from = end + in.readUInt64();
                long sizeAndFlag = in.readUInt64();
                value = (sizeAndFlag & 1) == 0 ? value : codec.read(value, in);
                end = from + (sizeAndFlag >>> 1);
                pieces.add(new Piece<>(from, end, value));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return pieces;
    }

    List<Piece<V>> unpack() {
        return unpack(bytes, codec);
    }

    long from() {
        return from;
    }

    int pieceCount() {
        return pieceCount;
    }

    long offsetCount() {
        return offsetCount;
    }
}
