package io.firth.spark.write;

/** How Spark came by the table that it writes, which decides what it has already done about the write's settings. */
public enum WriteTarget {
    /** Loaded from a catalog, or new in it. */
    CATALOG,
    /** Given by {@code format("firth")}, where Spark cannot look up functions. */
    FORMAT,
    /** One that exists, whose rows {@code saveAsTable} overwrites. */
    SAVED_OVER,
    /** A new one that takes the place of any other of its name. */
    REPLACEMENT;

    /** Whether Spark asks to overwrite every row without having looked at its own {@code partitionOverwriteMode}. */
    boolean passesOverSetting() {
        return this == FORMAT || this == SAVED_OVER;
    }
}
