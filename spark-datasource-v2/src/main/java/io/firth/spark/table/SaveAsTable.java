package io.firth.spark.table;

import io.firth.spark.connect.CallingApi;

/** Tells {@code saveAsTable} from the CREATE and REPLACE statements that Spark turns it into. */
final class SaveAsTable {
    /** Spark Connect makes the plan in one call and runs it in the next, on a thread that serves only that request. */
    private static final ThreadLocal<Boolean> PLANNED = ThreadLocal.withInitial(() -> false);

    private SaveAsTable() {}

    /** For when a table is loaded for a write, which is how {@code saveAsTable} begins. */
    static void noteLoad() {
        if (CallingApi.PLAN_SAVE_AS_TABLE.isRunning() && !CallingApi.SAVE_AS_TABLE.isRunning()) {
            PLANNED.set(true);
        }
    }

    static boolean isRunning() {
        return PLANNED.get() || CallingApi.SAVE_AS_TABLE.isRunning();
    }
}
