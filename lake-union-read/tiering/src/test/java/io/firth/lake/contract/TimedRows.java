package io.firth.lake.contract;

import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.List;
import java.util.stream.Stream;

/** Tables that are partitioned by each type of time. */
public final class TimedRows {
    public static final TableDefinition LOG = TableDefinition.of(
                    Field.required("id", DataType.BIGINT),
                    Field.required("day", DataType.DATE),
                    Field.required("at", DataType.TIMESTAMP),
                    Field.required("clock", DataType.TIMESTAMP_NTZ))
            .partitionedBy("day", "at", "clock")
            .withOption("bucket.num", "1");
    public static final TableDefinition KEYED = LOG.withPrimaryKey("id", "day", "at", "clock");

    private TimedRows() {}

    /** The two instants at which New York's clocks show the same, a wall clock that they skip, and a day that Java's old calendar lacks. */
    public static List<Row> withId(long id) {
        return Stream.of(
                        "2026-11-01T05:30:00Z",
                        "2026-11-01T06:30:00Z",
                        "2026-03-08T02:30:00Z",
                        "1582-10-10T00:00:00.000001Z")
                .map(Instant::parse)
                .map(at -> Row.of(
                        id, LocalDate.ofInstant(at, ZoneOffset.UTC), at, LocalDateTime.ofInstant(at, ZoneOffset.UTC)))
                .toList();
    }
}
