package io.firth.connect.job;

/** What can be asked of a connector. Its process does one of these and ends, which closes all that it has opened. */
public interface Job {
    /** Before the connector exists. It changes nothing, and a failure says what to change. */
    void check() throws Exception;

    /** Returns only to be started again. */
    void run() throws Exception;

    /** Releases what it holds, here and in the other database. */
    default void cleanUp() throws Exception {}
}
