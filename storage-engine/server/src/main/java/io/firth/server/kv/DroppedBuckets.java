package io.firth.server.kv;

import com.google.protobuf.ByteString;
import java.util.List;
import java.util.NavigableSet;
import java.util.concurrent.ConcurrentSkipListSet;
import org.rocksdb.Range;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.SizeApproximationFlag;
import org.rocksdb.Slice;

/** Buckets whose deleted rows may still be in files. RocksDB by itself only compacts those when more is written. Thread-safe. */
final class DroppedBuckets {
    /** Less is not worth a compaction. */
    private static final long LEAST_BYTES = 1 << 20;

    private final NavigableSet<Long> buckets = new ConcurrentSkipListSet<>();

    void add(long bucket) {
        buckets.add(bucket);
    }

    boolean isEmpty() {
        return buckets.isEmpty();
    }

    /** Compacts buckets together unless many live rows lie between them, so that the work is in proportion to what is freed. */
    void compact(RocksDB db) throws RocksDBException {
        for (Long first = buckets.pollFirst(); first != null; first = buckets.pollFirst()) {
            long end = first + 1;
            for (Long next = buckets.ceiling(end);
                    next != null && bytes(db, end, next) < LEAST_BYTES;
                    next = buckets.ceiling(end)) {
                buckets.remove(next);
                end = next + 1;
            }
            if (bytes(db, first, end) >= LEAST_BYTES) {
                db.compactRange(start(first), start(end));
            }
        }
    }

    private static long bytes(RocksDB db, long fromBucket, long toBucket) {
        try (Slice from = new Slice(start(fromBucket));
                Slice to = new Slice(start(toBucket))) {
            return db.getApproximateSizes(List.of(new Range(from, to)), SizeApproximationFlag.INCLUDE_FILES)[0];
        }
    }

    private static byte[] start(long bucket) {
        return KvStore.key(bucket, ByteString.EMPTY);
    }
}
