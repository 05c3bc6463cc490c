package io.firth.key;

import static io.firth.ErrorCode.UNKNOWN_VERSION;

import com.google.common.hash.HashFunction;
import com.google.common.hash.Hashing;
import io.firth.proto.PartitionMeta;
import io.firth.row.ByteSink;
import io.firth.row.LittleEndian;
import io.firth.row.RowView;
import io.firth.row.Shape;
import io.firth.row.Slice;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.List;

/**
 * Chooses a row's bucket. The hash is the one Paimon takes of its binary rows, so that a keyed table's buckets are
 * Paimon's own. Not thread-safe.
 */
public final class BucketHasher {
    /** The hash modulo the bucket count, for keyed tables. */
    public static final int MODULO = 1;
    /** Each bucket has an equal range of the unsigned hashes, for log tables. */
    public static final int RANGE = 2;

    private static final HashFunction MURMUR = Hashing.murmur3_32_fixed(42);
    private static final int MAX_INLINE_BYTES = 7;

    private final DataType[] types;
    private final int[] positions;
    private final int headerBytes;
    private final ByteSink image = new ByteSink(64);

    /** For rows that have these columns. */
    public BucketHasher(TableSpec table, int[] rowColumns) {
        this(table.fields(table.bucketKey()), TableSpec.positions(table.bucketKey(), rowColumns));
    }

    /** {@code positions} says where each of the key's fields is in the rows to come. */
    public BucketHasher(List<Field> key, int[] positions) {
        this.types = key.stream().map(Field::type).toArray(DataType[]::new);
        this.positions = positions;
        headerBytes = (types.length + 71) / 64 * 8;
    }

    public int bucket(RowView row, PartitionMeta partition) {
        return bucket(hash(row), partition);
    }

    public static int bucket(int hash, PartitionMeta partition) {
        return bucket(hash, partition.getHashFunction(), partition.getBucketPlacementsCount());
    }

    /** The function that a table's new partitions get. */
    public static int functionOf(TableSpec table) {
        return table.keyed() ? MODULO : RANGE;
    }

    public static int bucket(int hash, int function, int buckets) {
        return switch (function) {
            case MODULO -> Math.abs(hash % buckets);
            case RANGE -> (int) ((Integer.toUnsignedLong(hash) * buckets) >>> 32);
            default ->
                throw UNKNOWN_VERSION.error("Hash function %d is from a newer Firth. Upgrade this client.", function);
        };
    }

    /** Says which hashes go to a bucket. */
    public static String describe(Bucket bucket) {
        int count = bucket.partition().getBucketPlacementsCount();
        if (bucket.partition().getHashFunction() == MODULO) {
            return bucket.index() + " mod " + count;
        }
        return "[" + rangeStart(bucket.index(), count) + ", " + rangeStart(bucket.index() + 1, count) + ")";
    }

    /** The lowest unsigned hash that goes to a bucket under {@link #RANGE}. */
    public static long rangeStart(long index, int count) {
        return ((index << 32) + count - 1) / count;
    }

    public int hash(RowView row) {
        image.resize(0);
        image.putZeros(headerBytes + 8 * types.length);
        for (int i = 0; i < types.length; i++) {
            if (row.isNull(positions[i])) {
                image.array()[1 + (i >> 3)] |= (byte) (1 << (i & 7));
            } else {
                long slot = slot(types[i], row, positions[i]);
                LittleEndian.setLong(image.array(), headerBytes + 8 * i, slot);
            }
        }
        return MURMUR.hashBytes(image.array(), 0, image.size()).asInt();
    }

    /** Returns a field's eight bytes, after appending what does not fit there. */
    private long slot(DataType type, RowView row, int position) {
        long outside = (long) image.size() << 32;
        if (type.kind() == DataType.Kind.TIMESTAMP || type.kind() == DataType.Kind.TIMESTAMP_NTZ) {
            long micros = row.getLong(position);
            image.putLong(Math.floorDiv(micros, 1000));
            return outside | (Math.floorMod(micros, 1000) * 1000L);
        }
        if (Shape.of(type) == Shape.NUMBER) {
            return row.getLong(position) & (-1L >>> (64 - 8 * Shape.width(type)));
        }
        Slice bytes = row.getBytes(position);
        if (type.kind() == DataType.Kind.DECIMAL) {
            byte[] shortest = bytes.toBigInteger().toByteArray();
            image.put(shortest);
            image.putZeros(16 - shortest.length);
            return outside | shortest.length;
        }
        if (bytes.length() > MAX_INLINE_BYTES) {
            image.put(bytes);
            image.putZeros(-bytes.length() & 7);
            return outside | bytes.length();
        }
        long inline = (long) (0x80 | bytes.length()) << 56;
        for (int i = 0; i < bytes.length(); i++) {
            inline |= (bytes.array()[bytes.offset() + i] & 0xFFL) << (8 * i);
        }
        return inline;
    }
}
