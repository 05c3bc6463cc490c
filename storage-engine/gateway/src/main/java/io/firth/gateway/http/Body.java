package io.firth.gateway.http;

import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static io.firth.ErrorCode.UNSUPPORTED;

import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Locale;
import java.util.zip.GZIPInputStream;

/** Unpacks a request's body, and fails once that has passed the limit. */
final class Body extends FilterInputStream {
    private static final long MAX_BYTES = 64 << 20;

    private long bytes;

    private Body(InputStream source) {
        super(source);
    }

    static void checkLength(long declared) {
        if (declared > MAX_BYTES) {
            throw new TooLarge();
        }
    }

    /** Not a {@link FirthException} itself, or it would be blamed on the row that was being read. */
    static final class TooLarge extends RuntimeException {
        private static final long serialVersionUID = 1L;

        TooLarge() {
            super(
                    LIMIT_EXCEEDED.error(
                            "The body passes the limit of 64 MiB. Nothing was written. Send the rows in parts, or through Arrow Flight."));
        }
    }

    static InputStream of(InputStream source, String encoding) throws IOException {
        return switch (encoding.strip().toLowerCase(Locale.ROOT)) {
            case "identity" -> source;
            case "gzip" -> new Body(gunzip(source));
            default -> throw UNSUPPORTED.error("A body's Content-Encoding can only be gzip, not '%s'.", encoding);
        };
    }

    /** By itself, the reader takes anything after a member for the end. */
    private static InputStream gunzip(InputStream packed) throws IOException {
        return new GZIPInputStream(packed, 1 << 16) {
            @Override
            public int read(byte[] target, int offset, int length) throws IOException {
                int count = super.read(target, offset, length);
                if (count < 0 && packed.read() >= 0) {
                    throw new IOException("More follows its gzip data.");
                }
                return count;
            }
        };
    }

    @Override
    public int read() throws IOException {
        int next = in.read();
        checkLength(bytes += next < 0 ? 0 : 1);
        return next;
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
        int count = in.read(target, offset, length);
        checkLength(bytes += Math.max(0, count));
        return count;
    }
}
