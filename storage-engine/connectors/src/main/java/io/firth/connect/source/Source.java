package io.firth.connect.source;

import com.fasterxml.jackson.databind.JsonNode;
import io.firth.proto.UpstreamTable;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;

/** What differs between the kinds of database that can be mirrored. */
interface Source {
    /** Fails, saying what to change, unless the server can give its changes to this user. */
    void checkSettings() throws SQLException;

    /** In a fixed order. */
    List<UpstreamTable> tables(TablePatterns patterns) throws SQLException;

    /** Where a name without a schema is. */
    String defaultSchema();

    /** Debezium's, apart from those that every source has. */
    Map<String, String> engineSettings(List<UpstreamTable> tables) throws SQLException;

    /** Whether the engine says at once that a transaction has ended. If not, it can resume after any record. */
    boolean endsTransactions();

    /** Before a copy of the tables. */
    default void prepare(List<UpstreamTable> tables) throws SQLException {}

    /** Whether the server still keeps the changes for this connector, as far as that can be asked. */
    default boolean keepsChanges() throws SQLException {
        return true;
    }

    /** Whether the server has been told that it may forget changes after an offset, as it is once that is from a backup. */
    default boolean hasForgottenPast(JsonNode offset) throws SQLException {
        return false;
    }

    /** Moves the position along while the tables are quiet, if the server would otherwise keep its log. */
    default void nudge() throws SQLException {}

    default void cleanUp() throws SQLException {}
}
