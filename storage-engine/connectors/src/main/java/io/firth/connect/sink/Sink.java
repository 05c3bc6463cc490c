package io.firth.connect.sink;

import static io.firth.ErrorCode.INVALID_ROW;

import io.firth.FirthException;
import io.firth.connect.job.Keys;
import io.firth.table.Field;
import io.firth.table.Row;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;

/** One table in the other database. Not thread-safe. */
interface Sink {
    /**
     * The rows that a table is written as.
     *
     * @param key positions among the columns
     */
    record Shape(String name, List<Field> columns, int[] key) {
        Row keyOf(Row row) {
            return Row.of(Arrays.stream(key).mapToObj(row::get).toArray());
        }

        FirthException refusal(Row row, String reason, Throwable cause) {
            String named =
                    Keys.describe(Arrays.stream(key).mapToObj(columns::get).toList(), keyOf(row));
            return INVALID_ROW.causedBy(cause, "The row (%s) of %s cannot be written. %s", named, name, reason);
        }
    }

    /** Fails, saying what to change, unless such rows can be written. It changes nothing. */
    void check(Shape shape) throws SQLException;

    /** Ends the writes of any earlier process of the connector, as far as the database can. */
    default void takeOver() throws SQLException {}

    /** Makes the table, or adds the columns that it lacks. */
    default void prepare(Shape shape) throws SQLException {}

    /** No key is there twice. Doing it again changes nothing. */
    void write(Shape shape, List<Row> upserts, List<Row> deletes) throws SQLException;

    /** Takes a column out of the rows that have been written, unless that is done. */
    void drop(String column) throws SQLException;

    /** Gives a column the name and the type that it has at a position of the shape, unless that is done. */
    void change(Shape shape, Field old, int position) throws SQLException;
}
