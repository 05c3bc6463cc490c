package io.firth.connect.source;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.proto.UpstreamTable;
import java.io.IOException;
import java.math.BigInteger;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/** What differs between the kinds of database that can be mirrored. A place is a number that grows along the database's log. */
interface Source {
    /** Fails, saying what to change, unless the server can give its changes to this user. */
    void checkSettings() throws SQLException;

    /** In a fixed order. */
    List<UpstreamTable> tables(TablePatterns patterns) throws SQLException;

    /** Where a name without a schema is. */
    String defaultSchema();

    /** Debezium's, apart from those that every source has. */
    Map<String, String> engineSettings(List<UpstreamTable> tables, Engine.Purpose purpose) throws SQLException;

    /** Whether the engine says at once that a transaction has ended. If not, it can resume after any record. */
    boolean endsTransactions();

    /** Whether an engine that starts there passes over a transaction again, and meanwhile gives offsets that are behind this one. */
    default boolean rereadsFrom(Map<String, ?> offset) {
        return false;
    }

    /** Whether the log's reader ends without a word when its connection is closed. */
    default boolean endsSilently() {
        return false;
    }

    /** Whether an update may lack a large value that it leaves as it was. */
    default boolean omitsValues() {
        return false;
    }

    /** Whether its records have the columns that the table had when they were written. */
    default boolean followsColumnChanges() {
        return true;
    }

    /** A place that the engine reaches soon, and only once it is past every change that has been committed so far. */
    BigInteger mark() throws SQLException;

    /** Of an offset of the engine. Zero if it names none. */
    BigInteger place(Map<String, ?> offset);

    /** Just before the engine reads these tables' rows. */
    Reading beginReading(List<UpstreamTable> tables) throws SQLException;

    /** Tells servers apart whose places mean different things. */
    default String origin() throws SQLException {
        return "";
    }

    /** Has the server log the changes of these tables from now on. */
    default void publish(List<UpstreamTable> tables) throws SQLException {}

    /** Undoes {@link #publish} for all but these. */
    default void withdrawOthers(List<UpstreamTable> tables) throws SQLException {}

    /** The offset of the log's end. The position is given what else the engine needs to follow it from there. */
    default Map<String, ?> begin(List<UpstreamTable> tables, SourcePosition position) throws SQLException, IOException {
        return Engine.findEnd(this, tables, position);
    }

    default boolean canResumeFrom(Map<String, ?> offset) {
        return true;
    }

    default RowChange change(EngineRecord record) {
        return record.rowChange(omitsValues());
    }

    /** Makes the mirror fit a table of which the running engine may have given no record. */
    default void shape(Mirror mirror) {
        EngineSchemas.fit(mirror);
    }

    /** Those of the tables whose rows may have changed since the last call, in a way that neither the log nor the catalog shows. */
    @CanIgnoreReturnValue
    default List<UpstreamTable> changedUnseen(List<UpstreamTable> tables) throws SQLException {
        return List.of();
    }

    /** What listens to the log beside the engine. The engine goes on from {@code start}. */
    default Optional<BinlogStatements> statements(Coverage coverage, Map<String, ?> start, Optional<Reading> reading)
            throws SQLException {
        return Optional.empty();
    }

    /** Before these tables are copied, for an engine that would not learn from the log how they have changed. */
    default void forgetDefinitions(List<UpstreamTable> tables, SourcePosition position) throws IOException {}

    /** As far as that can be asked. An offset from a backup may be too old, and one of a database that was put back too new. */
    default boolean keepsChangesAfter(Map<String, ?> offset) throws SQLException {
        return true;
    }

    /** How many bytes of log the server keeps for this connector, if it keeps any for it. */
    default OptionalLong keptLog() throws SQLException {
        return OptionalLong.empty();
    }

    /** Lets the server delete that log, unless it is being read. */
    default void releaseLog() throws SQLException {}

    /** Moves the position along while the tables are quiet, if the server would otherwise keep its log. */
    default void nudge() throws SQLException {}

    default void cleanUp() throws SQLException {}
}
