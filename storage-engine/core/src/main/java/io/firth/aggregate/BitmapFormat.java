package io.firth.aggregate;

import static com.google.common.base.Preconditions.checkArgument;
import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.INVALID_ROW;

import io.firth.FirthException;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Locale;
import org.roaringbitmap.RoaringBitmap;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/** Roaring's two portable formats. */
public enum BitmapFormat {
    RBM32,
    RBM64;

    public Bitmap empty() {
        return this == RBM32 ? new Narrow(new RoaringBitmap()) : new Wide(wideValues());
    }

    /** Unsigned, and without Roaring's cache of counts, which goes stale in its operations. */
    private static Roaring64NavigableMap wideValues() {
        return new Roaring64NavigableMap(/* signedLongs= */ false, /* cacheCardinalities= */ false);
    }

    /** Refuses bytes that are anything but one whole bitmap. {@code source} is what the error calls them. */
    public Bitmap read(byte[] bytes, int offset, int length, String source) {
        ByteArrayInputStream in = new ByteArrayInputStream(bytes, offset, length);
        try {
            Bitmap bitmap;
            if (this == RBM32) {
                RoaringBitmap values = new RoaringBitmap();
                values.deserialize(new DataInputStream(in));
                bitmap = new Narrow(values);
            } else {
                Roaring64NavigableMap values = wideValues();
                values.deserializePortable(new DataInputStream(in));
                bitmap = new Wide(values);
            }
            checkArgument(in.available() == 0);
            return bitmap;
        } catch (IOException | RuntimeException e) {
            throw malformed(e, source);
        }
    }

    /** Refuses what {@link #read} does, and also a bitmap that is out of order inside. For values that will be stored. */
    public void check(byte[] bytes, int offset, int length, String source) {
        ByteArrayInputStream in = new ByteArrayInputStream(bytes, offset, length);
        try {
            if (this == RBM32) {
                BitmapRules.check32(new DataInputStream(in));
            } else {
                BitmapRules.check64(new DataInputStream(in));
            }
            checkArgument(in.available() == 0);
        } catch (IOException | RuntimeException e) {
            throw malformed(e, source);
        }
    }

    private FirthException malformed(Exception cause, String source) {
        String name = name().toLowerCase(Locale.ROOT);
        return INVALID_ROW.causedBy(
                cause,
                "%s is not an %s bitmap in Roaring's portable format. Make one with sys.%s_build.",
                source,
                name,
                name);
    }

    private record Narrow(RoaringBitmap values) implements Bitmap {
        /** Takes a signed or an unsigned 32-bit number. */
        @Override
        public void add(long value) {
            if (value < Integer.MIN_VALUE || value > 0xFFFF_FFFFL) {
                throw INVALID_ARGUMENT.error("%d does not fit an rbm32 bitmap. Use rbm64.", value);
            }
            values.add((int) value);
        }

        @Override
        public long cardinality() {
            return values.getLongCardinality();
        }

        @Override
        public void or(Bitmap other) {
            values.or(((Narrow) other).values);
        }

        @Override
        public void and(Bitmap other) {
            values.and(((Narrow) other).values);
        }

        @Override
        public void andNot(Bitmap other) {
            values.andNot(((Narrow) other).values);
        }

        @Override
        public byte[] toBytes() {
            values.runOptimize();
            ByteBuffer out = ByteBuffer.allocate(values.serializedSizeInBytes());
            values.serialize(out);
            return out.array();
        }
    }

    private record Wide(Roaring64NavigableMap values) implements Bitmap {
        @Override
        public void add(long value) {
            values.addLong(value);
        }

        @Override
        public long cardinality() {
            return values.getLongCardinality();
        }

        @Override
        public void or(Bitmap other) {
            values.or(((Wide) other).values);
        }

        @Override
        public void and(Bitmap other) {
            values.and(((Wide) other).values);
        }

        @Override
        public void andNot(Bitmap other) {
            values.andNot(((Wide) other).values);
        }

        @Override
        public byte[] toBytes() {
            values.runOptimize();
            ByteArrayOutputStream out = new ByteArrayOutputStream();
            try {
                values.serializePortable(new DataOutputStream(out));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            return out.toByteArray();
        }
    }
}
