package io.firth.spark.connect;

/**
 * The methods of Spark's API whose meaning a connector cannot learn from what it is given. Spark hands them over exactly as
 * it does statements that mean something else, so the call stack is all that tells them apart.
 */
public enum CallingApi {
    SAVE_AS_TABLE("DataFrameWriter", "saveAsTable"),
    /** From Spark 4.1 on, the part of {@code saveAsTable} that makes its plan. Spark Connect calls it alone. */
    PLAN_SAVE_AS_TABLE("DataFrameWriter", "saveAsTableCommand"),
    INSERT_INTO("DataFrameWriter", "insertInto"),
    STREAM_TO_TABLE("DataStreamWriter", "toTable"),
    CREATE_TABLE("Catalog", "createTable");

    private final String className;
    private final String method;

    CallingApi(String className, String method) {
        this.className = "org.apache.spark.sql.classic." + className;
        this.method = method;
    }

    /** Whether this thread is inside the method. */
    public boolean isRunning() {
        return StackWalker.getInstance()
                .walk(frames -> frames.anyMatch(frame -> frame.getClassName().equals(className)
                        && frame.getMethodName().equals(method)));
    }
}
