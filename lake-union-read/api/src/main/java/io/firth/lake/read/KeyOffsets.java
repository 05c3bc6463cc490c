package io.firth.lake.read;

import com.google.common.primitives.Longs;
import io.firth.batch.Limits;
import io.firth.row.ByteSink;
import java.io.Closeable;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Keys with a log offset each. Spills past a memory cap. Not thread-safe. */
public final class KeyOffsets implements Closeable {
    private static final long MAX_HEAP_BYTES = 1 << 30;

    private final long heapBytes;
    private final byte[] spilledOffset = new byte[Long.BYTES];
    private HeapKeys heap = new HeapKeys();
    private @Nullable ScratchStore spilled;
    private long spilledKeys;

    public KeyOffsets(long heapBytes) {
        this.heapBytes = Math.min(heapBytes, MAX_HEAP_BYTES);
    }

    public void put(ByteSink key, long offset) throws IOException {
        heap.put(key, offset);
        if (heap.bytes() > heapBytes && (heap.size() >= 256 || heap.bytes() > Limits.BATCH_BYTES)) {
            ScratchStore store = spilled == null ? new ScratchStore() : spilled;
            spilled = store;
            heap.forEach((bytes, position) -> store.put(bytes, Longs.toByteArray(position)));
            spilledKeys += heap.size();
            heap = new HeapKeys();
        }
    }

    /** -1 for a key that is not here. */
    public long get(ByteSink key) {
        long offset = heap.get(key);
        return offset >= 0 || spilled == null || !spilled.get(key, spilledOffset)
                ? offset
                : Longs.fromByteArray(spilledOffset);
    }

    public boolean isEmpty() {
        return heap.size() == 0 && spilled == null;
    }

    long spilledKeys() {
        return spilledKeys;
    }

    @Override
    public void close() throws IOException {
        if (spilled != null) {
            spilled.close();
        }
    }
}
