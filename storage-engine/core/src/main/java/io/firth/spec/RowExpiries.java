package io.firth.spec;

import static io.firth.ErrorCode.INVALID_OPTION;

import io.firth.proto.PartitionTransform;
import io.firth.row.RowView;
import io.firth.table.DataType;
import java.util.EnumSet;
import java.util.Set;

/** When the rows of a keyed table expire. */
public final class RowExpiries {
    private static final Set<DataType.Kind> TIMES =
            EnumSet.of(DataType.Kind.DATE, DataType.Kind.TIMESTAMP, DataType.Kind.TIMESTAMP_NTZ);

    private RowExpiries() {}

    /** -1 if its rows never expire. */
    public static int column(TableSpec table) {
        return MergeSpec.single(table, TableOptions.ROW_TIME);
    }

    /** The row has all columns. A date counts from the end of its day, and a wall clock is taken for UTC. */
    public static boolean isBefore(TableSpec table, int column, RowView row, long micros) {
        boolean date = table.schema().column(column).type().kind() == DataType.Kind.DATE;
        return !row.isNull(column)
                && row.getLong(column)
                        < (date ? Periods.ordinal(PartitionTransform.Unit.DAY, DataType.TIMESTAMP, micros) : micros);
    }

    static void check(TableSpec table) {
        int column = column(table);
        if (table.has(TableOptions.ROW_TTL) != (column >= 0)) {
            throw INVALID_OPTION.error("Give both table.row.ttl and table.row.ttl.column, or neither.");
        }
        if (column >= 0 && (!table.keyed() || table.isView())) {
            throw INVALID_OPTION.error(
                    "table.row.ttl is for keyed tables. A log table has table.log.ttl, and a view has the rows of its query.");
        }
        if (column >= 0 && !TIMES.contains(table.schema().column(column).type().kind())) {
            throw INVALID_OPTION.error(
                    "table.row.ttl.column names '%s', which is neither a date nor a timestamp.",
                    table.schema().column(column).name());
        }
    }
}
