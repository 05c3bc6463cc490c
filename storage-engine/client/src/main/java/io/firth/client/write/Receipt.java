package io.firth.client.write;

import java.util.concurrent.CompletableFuture;

/** Says where a batch of a direct writer was stored. It is complete once the batch is sent. */
public final class Receipt {
    private volatile long bucket;
    private final CompletableFuture<Long> firstOffset = new CompletableFuture<>();
    private int rows;
    private long bytes;

    Receipt(long bucket) {
        this.bucket = bucket;
    }

    void moveTo(long successor) {
        bucket = successor;
    }

    void add(long rowBytes) {
        rows++;
        bytes += rowBytes;
    }

    public long bucket() {
        return bucket;
    }

    public int rows() {
        return rows;
    }

    /** Before compression. */
    public long bytes() {
        return bytes;
    }

    /** It completes on a network thread, before the writer's flush returns. */
    public CompletableFuture<Long> firstOffset() {
        return firstOffset;
    }
}
