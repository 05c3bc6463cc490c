package io.firth.batch;

import static io.firth.ErrorCode.CORRUPT_DATA;
import static io.firth.ErrorCode.UNKNOWN_VERSION;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdCompressCtx;
import com.github.luben.zstd.ZstdDecompressCtx;
import io.firth.row.ByteSink;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Objects;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import net.jpountz.lz4.LZ4FrameInputStream;
import net.jpountz.lz4.LZ4FrameOutputStream;

/** How the buffers of a payload are compressed. */
public enum Codec {
    NONE(0),
    LZ4_FRAME(1),
    ZSTD(2),
    GZIP(3);

    private static final int ZSTD_LEVEL = 1;
    private static final int POOLED_CONTEXTS = 16;
    private static final int GZIP_BUFFER_BYTES = 16 << 10;
    // Contexts hold native memory, so they are pooled with a bound and not kept per thread.
    private static final BlockingQueue<ZstdCompressCtx> COMPRESSORS = new ArrayBlockingQueue<>(POOLED_CONTEXTS);
    private static final BlockingQueue<ZstdDecompressCtx> DECOMPRESSORS = new ArrayBlockingQueue<>(POOLED_CONTEXTS);

    private final byte code;

    Codec(int code) {
        this.code = (byte) code;
    }

    byte code() {
        return code;
    }

    static Codec ofCode(byte code) {
        for (Codec codec : values()) {
            if (codec.code == code) {
                return codec;
            }
        }
        throw UNKNOWN_VERSION.error("A batch uses compression %d, which is from a newer Firth.", code);
    }

    /** Appends the first {@code length} bytes, compressed. */
    public void compress(byte[] source, int length, ByteSink out) {
        switch (this) {
            case NONE -> out.put(source, 0, length);
            case LZ4_FRAME, GZIP -> out.put(framed(source, length));
            case ZSTD -> {
                ZstdCompressCtx context = Objects.requireNonNullElseGet(
                        COMPRESSORS.poll(), () -> new ZstdCompressCtx().setLevel(ZSTD_LEVEL));
                try {
                    int bound = (int) Zstd.compressBound(length);
                    out.resize(out.size()
                            + context.compressByteArray(out.reserve(bound), out.size(), bound, source, 0, length));
                } finally {
                    if (!COMPRESSORS.offer(context)) {
                        context.close();
                    }
                }
            }
        }
    }

    /** Fills the whole target. */
    public void decompress(byte[] source, int offset, int length, byte[] target) {
        int produced;
        try {
            produced = switch (this) {
                case NONE -> -1;
                case LZ4_FRAME, GZIP -> unframe(source, offset, length, target);
                case ZSTD -> unZstd(source, offset, length, target);
            };
        } catch (IOException | RuntimeException e) {
            // LZ4 has no exception of its own for a broken header.
            throw CORRUPT_DATA.causedBy(e, "A buffer does not decompress: %s.", e.getMessage());
        }
        if (produced != target.length) {
            throw CORRUPT_DATA.error("A buffer decompresses to %d bytes instead of %d.", produced, target.length);
        }
    }

    private byte[] framed(byte[] source, int length) {
        ByteArrayOutputStream frame = new ByteArrayOutputStream(length / 2);
        try (OutputStream out = this == GZIP
                ? new GZIPOutputStream(frame, GZIP_BUFFER_BYTES)
                : new LZ4FrameOutputStream(frame, LZ4FrameOutputStream.BLOCKSIZE.SIZE_64KB)) {
            out.write(source, 0, length);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return frame.toByteArray();
    }

    private int unframe(byte[] source, int offset, int length, byte[] target) throws IOException {
        InputStream frame = new ByteArrayInputStream(source, offset, length);
        try (InputStream in =
                this == GZIP ? new GZIPInputStream(frame, GZIP_BUFFER_BYTES) : new LZ4FrameInputStream(frame)) {
            return in.readNBytes(target, 0, target.length);
        }
    }

    private static int unZstd(byte[] source, int offset, int length, byte[] target) {
        ZstdDecompressCtx context = Objects.requireNonNullElseGet(DECOMPRESSORS.poll(), ZstdDecompressCtx::new);
        try {
            return context.decompressByteArray(target, 0, target.length, source, offset, length);
        } finally {
            if (!DECOMPRESSORS.offer(context)) {
                context.close();
            }
        }
    }
}
