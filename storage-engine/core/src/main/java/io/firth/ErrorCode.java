package io.firth;

import com.google.errorprone.annotations.FormatMethod;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Why an operation failed. */
public enum ErrorCode {
    INVALID_ARGUMENT,
    INVALID_OPTION,
    INVALID_SCHEMA,
    INVALID_ROW,
    UNSUPPORTED,
    LIMIT_EXCEEDED,
    DATABASE_NOT_FOUND,
    DATABASE_EXISTS,
    DATABASE_NOT_EMPTY,
    TABLE_NOT_FOUND,
    TABLE_EXISTS,
    PARTITION_EXISTS,
    LEASE_NOT_FOUND,
    OFFSET_EXPIRED,
    COMMIT_ABORTED,
    /** The commit may or may not have taken effect. */
    OUTCOME_UNKNOWN,
    OUT_OF_SEQUENCE,
    CORRUPT_DATA,
    UNKNOWN_VERSION,
    DISK_FULL,
    FOLDER_IN_USE,
    IO_ERROR,
    /** Another worker committed to the lake first. */
    LAKE_CONFLICT,
    /** The lake was changed from outside so that it no longer matches the log. */
    LAKE_DIVERGED,
    ROWS_DELETED,
    INTERRUPTED,
    /** The caller gave no credentials, or wrong ones. */
    UNAUTHENTICATED,
    /** The caller lacks a grant. */
    PERMISSION_DENIED,
    /** The server cannot be reached, is busy, or does not lead the group. Clients retry it for a while. */
    UNAVAILABLE,
    /** The request was routed by an old placement. Clients refresh theirs and retry. */
    BUCKET_MOVED,
    INTERNAL,
    SUBSCRIPTION_NOT_FOUND,
    SUBSCRIPTION_EXISTS,
    /** A table has subscriptions or views, a subscription has consumers, or a connector's state does not allow the change. */
    IN_USE,
    /** An idempotency key was used for other content before. */
    KEY_REUSED,
    /** Another refresh of a materialized view committed first. */
    REFRESH_CONFLICT,
    CONNECTOR_NOT_FOUND,
    CONNECTOR_EXISTS,
    /** Another write changed what a statement or a conditional write had read. It changed nothing, and can be run again. */
    WRITE_CONFLICT,
    /** An update moved a row onto the key of another. It changed nothing. */
    DUPLICATE_KEY,
    /** The caller has read or written faster than its quota allows. Clients wait for as long as they are told, and do not report it. */
    QUOTA_EXCEEDED,
    /** The table is held for a statement. Clients wait for as long as that lasts, and do not report it. */
    TABLE_BUSY,
    /** A bucket of the table was on servers that were lost for good. */
    DATA_LOST,
    /** The caller's cluster has been recovered from one of its servers, which made it a new cluster. */
    CLUSTER_REPLACED,
    /** The table's columns or rules have changed in a way that a running read or write cannot follow. It can be started again. */
    COLUMNS_CHANGED;

    @Internal
    @FormatMethod
    public FirthException error(String format, @Nullable Object... values) {
        return new FirthException(this, String.format(Locale.ROOT, format, values), null);
    }

    @Internal
    @FormatMethod
    public FirthException causedBy(Throwable cause, String format, @Nullable Object... values) {
        return new FirthException(this, String.format(Locale.ROOT, format, values), cause);
    }
}
