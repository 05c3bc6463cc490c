package io.firth.batch;

import static io.firth.ErrorCode.LIMIT_EXCEEDED;

import io.firth.FirthException;

/** Sizes that clients and servers agree on. */
public final class Limits {
    public static final int MAX_ROW_BYTES = 8 << 20;
    /** A batch is closed once its rows take this much memory. */
    public static final int BATCH_BYTES = 1 << 20;
    /** Room for a full batch, one largest row, and the validity bits and statistics of both. */
    public static final int MAX_REQUEST_BYTES = 14 << 20;
    /** Merged rows can outgrow written ones, so stored batches have a wider bound. */
    public static final int MAX_DECODED_BYTES = 512 << 20;

    /** The largest payload that a backup takes and a restore gives back. */
    public static final int MAX_RESTORED_BYTES = 64 << 20;

    private Limits() {}

    public static FirthException rowTooLarge(String column) {
        return LIMIT_EXCEEDED.error("A row is too large: it passes the limit of 8 MiB at column '%s'.", column);
    }
}
