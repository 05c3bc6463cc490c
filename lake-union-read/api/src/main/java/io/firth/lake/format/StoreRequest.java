package io.firth.lake.format;

import java.util.concurrent.atomic.AtomicLongArray;

/** The kinds of request that S3 charges for, with how many of each this process has sent. Thread-safe. */
public enum StoreRequest {
    GET,
    HEAD,
    LIST,
    PUT,
    DELETE;

    private static final AtomicLongArray SENT = new AtomicLongArray(values().length);

    @SuppressWarnings("EnumOrdinal") // The counts never leave the process.
    void count() {
        SENT.incrementAndGet(ordinal());
    }

    @SuppressWarnings("EnumOrdinal")
    public long sent() {
        return SENT.get(ordinal());
    }
}
