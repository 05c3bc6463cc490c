package io.firth.lake.parquet;

import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Sorts entries by their keys, and keeps the last of each key. Spills past a memory cap. Not thread-safe. */
final class ExternalSort implements Closeable {
    private static final long MAX_HEAP_BYTES = 32 << 20;
    private static final int ENTRY_BYTES = 72;

    private final List<SortedRuns.Entry> heap = new ArrayList<>();
    private long heapBytes;
    private @Nullable SortedRuns spilled;

    void add(SortedRuns.Entry entry) throws IOException {
        heap.add(entry);
        heapBytes += ENTRY_BYTES + entry.key().length + entry.row().length;
        if (heapBytes > MAX_HEAP_BYTES) {
            spill();
        }
    }

    private void spill() throws IOException {
        spilled = spilled == null ? new SortedRuns() : spilled;
        spilled.add(sortedHeap());
        heap.clear();
        heapBytes = 0;
    }

    /** The sort is stable, so a key's last entry ends its stretch. */
    private List<SortedRuns.Entry> sortedHeap() {
        heap.sort((a, b) -> Arrays.compareUnsigned(a.key(), b.key()));
        return IntStream.range(0, heap.size())
                .filter(i -> i + 1 == heap.size()
                        || !Arrays.equals(heap.get(i).key(), heap.get(i + 1).key()))
                .mapToObj(heap::get)
                .toList();
    }

    void forEach(SortedRuns.Visitor visitor) throws IOException {
        if (spilled == null) {
            for (SortedRuns.Entry entry : sortedHeap()) {
                visitor.visit(entry);
            }
        } else {
            spill();
            spilled.merge(visitor);
        }
    }

    @Override
    public void close() throws IOException {
        try (SortedRuns runs = spilled) {
            spilled = null;
        }
    }
}
