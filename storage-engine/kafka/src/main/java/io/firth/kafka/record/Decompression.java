package io.firth.kafka.record;

import static io.firth.ErrorCode.INVALID_ROW;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdDecompressCtx;
import com.github.luben.zstd.ZstdException;
import io.firth.row.ByteSink;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.CompressionType;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.utils.internals.BufferSupplier;
import org.xerial.snappy.Snappy;
import org.xerial.snappy.SnappyCodec;

/** Unpacks a batch's records, within a bound. */
final class Decompression {
    /** One largest row, and others beside it. */
    static final int MAX_BYTES = 10 << 20;

    private static final int SNAPPY_HEADER_BYTES = 16;

    private Decompression() {}

    static ByteBuffer of(CompressionType type, ByteBuffer packed) {
        if (type == CompressionType.NONE) {
            return packed;
        }
        ByteSink out = new ByteSink(Math.min(MAX_BYTES, 2 * packed.remaining() + 64));
        try {
            if (type == CompressionType.SNAPPY) {
                snappy(packed, out);
            } else if (type == CompressionType.ZSTD) {
                zstd(packed, out);
            } else {
                stream(type, packed, out);
            }
        } catch (ApiException e) {
            throw e;
        } catch (IOException | RuntimeException e) {
            throw INVALID_ROW.causedBy(e, "A batch does not decompress as %s.", type);
        }
        return ByteBuffer.wrap(out.array(), 0, out.size());
    }

    private static void stream(CompressionType type, ByteBuffer packed, ByteSink out) throws IOException {
        try (InputStream in = Compression.of(type)
                .build()
                .wrapForInput(packed, RecordBatch.MAGIC_VALUE_V2, BufferSupplier.NO_CACHING)) {
            for (int read = 0; read >= 0; read = in.read(out.reserve(1), out.size(), out.array().length - out.size())) {
                out.resize(out.size() + read);
                checkSize(out.size());
            }
        }
    }

    /** In one call, which is faster than a stream. A producer's frame does not say how long its content is. */
    private static void zstd(ByteBuffer packed, ByteSink out) {
        for (int room = out.array().length; ; room = (int) Math.min(MAX_BYTES + 1, 4L * room)) {
            try (ZstdDecompressCtx context = new ZstdDecompressCtx()) {
                out.resize(context.decompressByteArray(
                        out.reserve(room),
                        0,
                        room,
                        packed.array(),
                        packed.arrayOffset() + packed.position(),
                        packed.remaining()));
                checkSize(out.size());
                return;
            } catch (ZstdException e) {
                if (e.getErrorCode() != Zstd.errDstSizeTooSmall()) {
                    throw e;
                }
                checkSize(room);
            }
        }
    }

    /**
     * The library's stream would allocate whatever a block claims. Java's clients send a header and blocks, and
     * librdkafka one bare block.
     */
    private static void snappy(ByteBuffer packed, ByteSink out) throws IOException {
        byte[] magic = SnappyCodec.getMagicHeader();
        boolean framed = packed.remaining() >= SNAPPY_HEADER_BYTES
                && packed.slice(packed.position(), magic.length).equals(ByteBuffer.wrap(magic));
        packed.position(packed.position() + (framed ? SNAPPY_HEADER_BYTES : 0));
        while (packed.hasRemaining()) {
            int length = framed ? packed.getInt() : packed.remaining();
            ByteBuffer block = packed.slice(packed.position(), length);
            int size = Snappy.uncompressedLength(block.array(), block.arrayOffset(), length);
            checkSize(out.size() + Integer.toUnsignedLong(size));
            out.resize(out.size()
                    + Snappy.uncompress(block.array(), block.arrayOffset(), length, out.reserve(size), out.size()));
            packed.position(packed.position() + length);
        }
    }

    private static void checkSize(long bytes) {
        if (bytes > MAX_BYTES) {
            throw Errors.MESSAGE_TOO_LARGE.exception("A batch may have 10 MiB of records before compression.");
        }
    }
}
