package io.firth.lake.parquet;

import static io.firth.ErrorCode.CORRUPT_DATA;
import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.hash.Hashing;
import io.firth.proto.DeletionVector;
import io.firth.proto.FileDeletes;
import io.firth.proto.LakeFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.Path;
import org.roaringbitmap.RoaringBitmap;

/** Bitmaps of deleted positions, which Delta and Iceberg store alike: a length, a magic number, a 64-bit Roaring bitmap and a checksum. */
public final class DeletionVectors {
    /** The length and the checksum. */
    public static final int FRAME_BYTES = 8;

    private static final int MAGIC = 1681511377;

    private DeletionVectors() {}

    /** With its frame. */
    public static byte[] encode(RoaringBitmap positions) {
        RoaringBitmap compact = positions.clone();
        compact.runOptimize();
        // A file has fewer than 2^32 rows, so there is one 32-bit bitmap, under the key 0.
        ByteBuffer bitmap = ByteBuffer.allocate(16 + compact.serializedSizeInBytes())
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(MAGIC)
                .putLong(1)
                .putInt(0);
        compact.serialize(bitmap);
        return ByteBuffer.allocate(bitmap.capacity() + FRAME_BYTES)
                .putInt(bitmap.capacity())
                .put(bitmap.array())
                .putInt(checksum(bitmap.array()))
                .array();
    }

    /** For a commit: where a file's positions were written, with their frame. */
    public static FileDeletes describe(LakeFile target, RoaringBitmap positions, Path file, long offset, int length) {
        return FileDeletes.newBuilder()
                .setTarget(target)
                .setFile(LakeFile.newBuilder()
                        .setPath(file.toString())
                        .setRows(positions.getLongCardinality())
                        .setVector(DeletionVector.newBuilder()
                                .setPath(file.toString())
                                .setOffset(offset)
                                .setLength(length)))
                .build();
    }

    private static int checksum(byte[] bitmap) {
        return Hashing.crc32().hashBytes(bitmap).asInt();
    }

    static RoaringBitmap read(LakeFolder folder, DeletionVector vector) throws IOException {
        if (!vector.getInline().isEmpty()) {
            return decode(vector.getInline().toByteArray(), "the lake's log");
        }
        byte[] framed = new byte[vector.getLength()];
        Path path = new Path(vector.getPath());
        try (FSDataInputStream in = path.getFileSystem(folder.hadoop()).open(path)) {
            in.readFully(vector.getOffset(), framed);
        }
        byte[] bitmap = Arrays.copyOfRange(framed, 4, framed.length - 4);
        if (ByteBuffer.wrap(framed).getInt(framed.length - 4) != checksum(bitmap)) {
            throw CORRUPT_DATA.error("A deletion vector in %s fails its checksum.", path);
        }
        return decode(bitmap, path);
    }

    private static RoaringBitmap decode(byte[] bytes, Object source) throws IOException {
        ByteBuffer in = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
        long bitmaps = in.getInt() == MAGIC ? in.getLong() : -1;
        if (bitmaps != 0 && (bitmaps != 1 || in.getInt() != 0)) {
            throw UNSUPPORTED.error("A deletion vector in %s has a form that Firth cannot read.", source);
        }
        RoaringBitmap positions = new RoaringBitmap();
        if (bitmaps == 1) {
            positions.deserialize(in);
        }
        return positions;
    }
}
