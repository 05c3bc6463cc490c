package io.firth.spark.scan;

import java.util.Collections;
import java.util.stream.LongStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;

/**
 * The rows in which a count is handed to Spark. Spark asks a source for {@code count(*)} also when the query has
 * {@code count(DISTINCT constant)}, and then adds up only the distinct parts. So the parts must answer both: all of them add up
 * to the count, and the distinct ones to 1, or to 0 for an empty table.
 */
final class PartialCounts {
    private PartialCounts() {}

    /** Each row has its part once for each of the query's counts. */
    static InternalRow[] of(long count, int copies) {
        LongStream parts = count == 0 ? LongStream.of(0) : LongStream.of(count - 1, count - 1, 2 - count);
        return parts.mapToObj(part ->
                        new GenericInternalRow(Collections.nCopies(copies, part).toArray()))
                .toArray(InternalRow[]::new);
    }
}
