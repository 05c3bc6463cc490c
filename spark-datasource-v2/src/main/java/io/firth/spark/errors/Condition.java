package io.firth.spark.errors;

import static io.firth.spark.errors.Condition.Kind.ANALYSIS;
import static io.firth.spark.errors.Condition.Kind.ILLEGAL_ARGUMENT;
import static io.firth.spark.errors.Condition.Kind.RUNTIME;
import static io.firth.spark.errors.Condition.Kind.UNSUPPORTED_OPERATION;

import io.firth.ErrorCode;

/** What Spark's users see of an error code. Programs go by all three parts, so a released one never changes. */
record Condition(String name, Kind kind, String sqlState) {
    /** The exception classes that PySpark has a class of its own for. */
    enum Kind {
        ANALYSIS,
        ILLEGAL_ARGUMENT,
        UNSUPPORTED_OPERATION,
        RUNTIME
    }

    static Condition of(ErrorCode code) {
        String own = "FIRTH_" + code.name();
        return switch (code) {
            // Spark has names for these, and a program should not have to know who noticed first.
            case DATABASE_NOT_FOUND -> new Condition("SCHEMA_NOT_FOUND", ANALYSIS, "42704");
            case DATABASE_EXISTS -> new Condition("SCHEMA_ALREADY_EXISTS", ANALYSIS, "42P06");
            case DATABASE_NOT_EMPTY -> new Condition("SCHEMA_NOT_EMPTY", ANALYSIS, "2BP01");
            case TABLE_NOT_FOUND -> new Condition("TABLE_OR_VIEW_NOT_FOUND", ANALYSIS, "42P01");
            case TABLE_EXISTS -> new Condition("TABLE_OR_VIEW_ALREADY_EXISTS", ANALYSIS, "42P07");
            case PARTITION_EXISTS -> new Condition("PARTITIONS_ALREADY_EXIST", ANALYSIS, "428FT");

            case COLUMNS_CHANGED -> new Condition(own, RUNTIME, "KD007");
            case INVALID_SCHEMA -> new Condition(own, ANALYSIS, "42P16");
            case LEASE_NOT_FOUND, SUBSCRIPTION_NOT_FOUND, CONNECTOR_NOT_FOUND -> new Condition(own, ANALYSIS, "42704");
            case SUBSCRIPTION_EXISTS, CONNECTOR_EXISTS -> new Condition(own, ANALYSIS, "42710");
            case INVALID_ARGUMENT, KEY_REUSED -> new Condition(own, ILLEGAL_ARGUMENT, "22023");
            case INVALID_OPTION -> new Condition(own, ILLEGAL_ARGUMENT, "42616");
            case UNSUPPORTED, UNKNOWN_VERSION -> new Condition(own, UNSUPPORTED_OPERATION, "0A000");

            case UNAVAILABLE, BUCKET_MOVED -> new Condition(own, RUNTIME, "08006");
            case INVALID_ROW -> new Condition(own, RUNTIME, "22000");
            case DUPLICATE_KEY -> new Condition(own, RUNTIME, "23505");
            case UNAUTHENTICATED -> new Condition(own, RUNTIME, "28000");
            case COMMIT_ABORTED -> new Condition(own, RUNTIME, "40000");
            case WRITE_CONFLICT, REFRESH_CONFLICT, LAKE_CONFLICT -> new Condition(own, RUNTIME, "40001");
            case OUTCOME_UNKNOWN -> new Condition(own, RUNTIME, "40003");
            case PERMISSION_DENIED -> new Condition(own, RUNTIME, "42501");
            case QUOTA_EXCEEDED -> new Condition(own, RUNTIME, "53400");
            case DISK_FULL -> new Condition(own, RUNTIME, "53100");
            case LIMIT_EXCEEDED -> new Condition(own, RUNTIME, "54000");
            case OUT_OF_SEQUENCE, LAKE_DIVERGED, ROWS_DELETED -> new Condition(own, RUNTIME, "55000");
            case IN_USE, FOLDER_IN_USE, TABLE_BUSY -> new Condition(own, RUNTIME, "55006");
            case INTERRUPTED -> new Condition(own, RUNTIME, "57014");
            case IO_ERROR -> new Condition(own, RUNTIME, "58030");
            case OFFSET_EXPIRED -> new Condition(own, RUNTIME, "72000");
            case CLUSTER_REPLACED -> new Condition(own, RUNTIME, "08004");
            case INTERNAL -> new Condition(own, RUNTIME, "XX000");
            case CORRUPT_DATA, DATA_LOST -> new Condition(own, RUNTIME, "XX001");
        };
    }
}
