package io.firth.client.arrow;

import io.firth.batch.ColumnBuilder;
import io.firth.batch.ColumnData;
import io.firth.row.ExactValues;
import io.firth.row.JavaRow;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.apache.arrow.vector.BaseIntVector;
import org.apache.arrow.vector.DateDayVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.TimeStampVector;
import org.apache.arrow.vector.UInt8Vector;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.pojo.ArrowType;

/** Reads a vector of numbers or times as a column of another type, if no value changes. */
final class ArrowCasts {
    private static final int MAX_SCALE = 76;

    private ArrowCasts() {}

    static boolean mayCast(ArrowType given, DataType type) {
        return switch (type.kind()) {
            case TINYINT, SMALLINT, INT, BIGINT, FLOAT, DOUBLE, DECIMAL ->
                given instanceof ArrowType.Int
                        || (given instanceof ArrowType.FloatingPoint floating
                                && floating.getPrecision() != FloatingPointPrecision.HALF)
                        || (given instanceof ArrowType.Decimal decimal
                                && Math.abs((long) decimal.getScale()) <= MAX_SCALE);
            case DATE, TIMESTAMP, TIMESTAMP_NTZ ->
                given instanceof ArrowType.Date || given instanceof ArrowType.Timestamp;
            default -> false;
        };
    }

    static ColumnData read(FieldVector vector, DataType type, String name, int from, int length) {
        ColumnBuilder column = new ColumnBuilder(type);
        JavaRow view = new JavaRow(List.of(Field.of(name, type)));
        for (int row = from; row < from + length; row++) {
            if (vector.isNull(row)) {
                column.appendNull();
            } else {
                column.append(view.of(Row.of(ExactValues.scalar(name, type, valueOf(vector, row)))), 0);
            }
        }
        return column.view();
    }

    private static Object valueOf(FieldVector vector, int row) {
        if (vector instanceof UInt8Vector unsigned) {
            return new BigDecimal(unsigned.getObjectNoOverflow(row));
        }
        if (vector instanceof BaseIntVector integers) {
            return integers.getValueAsLong(row);
        }
        if (vector instanceof DateDayVector days) {
            return LocalDate.ofEpochDay(days.get(row));
        }
        if (vector instanceof TimeStampVector times
                && vector.getField().getType() instanceof ArrowType.Timestamp type) {
            Instant instant = Instant.EPOCH.plus(
                    times.get(row),
                    switch (type.getUnit()) {
                        case SECOND -> ChronoUnit.SECONDS;
                        case MILLISECOND -> ChronoUnit.MILLIS;
                        case MICROSECOND -> ChronoUnit.MICROS;
                        case NANOSECOND -> ChronoUnit.NANOS;
                    });
            return type.getTimezone() == null ? LocalDateTime.ofInstant(instant, ZoneOffset.UTC) : instant;
        }
        return vector.getObject(row);
    }
}
