package io.firth.server.log;

import static java.util.Objects.requireNonNull;

import java.io.Closeable;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Walks the batches that overlap a range of offsets. Not thread-safe. */
public final class LogCursor implements Closeable {
    private final BucketLog log;
    private final long to;
    private long position;
    private long segmentEnd;
    private boolean skipped;
    private @Nullable SegmentReader reader;
    private @Nullable Envelope current;

    /** The log must have reached {@code to}. */
    public LogCursor(BucketLog log, long from, long to) {
        this.log = log;
        this.position = from;
        this.to = to;
    }

    /** The next batch of rows, or null at the end. */
    public @Nullable Envelope next() throws IOException {
        Envelope batch = nextOrGap();
        while (batch != null && batch.control()) {
            skipped = true;
            batch = nextOrGap();
        }
        return batch;
    }

    public @Nullable Envelope nextOrGap() throws IOException {
        if (position >= to) {
            return null;
        }
        long wanted = position;
        if (reader != null && current != null && wanted < segmentEnd) {
            current = reader.after(current);
        } else {
            close();
            Segment segment = log.segmentWith(wanted);
            segmentEnd = segment.endOffset();
            reader = log.open(segment, wanted);
            current = reader.first(mark -> mark.endOffset() > wanted);
        }
        position = current.endOffset();
        return current;
    }

    /** The offset after the last batch or gap that it has passed. */
    public long position() {
        return position;
    }

    /** Whether it has passed a gap. */
    public boolean hasSkipped() {
        return skipped;
    }

    /** Reads the batch that {@link #next} returned last. */
    public SegmentReader reader() {
        return requireNonNull(reader);
    }

    @Override
    public void close() throws IOException {
        if (reader != null) {
            reader.close();
        }
    }
}
