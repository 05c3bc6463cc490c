package io.firth.merge;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.math.LongMath;
import com.google.common.primitives.Bytes;
import io.firth.aggregate.Aggregate;
import io.firth.aggregate.Bitmap;
import io.firth.aggregate.BitmapFormat;
import io.firth.batch.Limits;
import io.firth.row.Cells;
import io.firth.row.JavaValues;
import io.firth.row.Ordering;
import io.firth.row.RowView;
import io.firth.row.Shape;
import io.firth.row.Slice;
import io.firth.table.DataType;
import java.math.BigDecimal;
import java.math.RoundingMode;

/** Folds a written value into a stored one. Writes that overflow are refused after a trial, but a merge must be total: there integers wrap, a decimal is null, and a list stays as it is. Not thread-safe. */
final class ColumnMerger {
    /** A list stops growing here, since no row may grow without bound. */
    private static final int MAX_LIST_BYTES = Limits.MAX_ROW_BYTES;

    private final int id;
    private final DataType type;
    private final Aggregate function;
    private final byte[] delimiter;
    private boolean overflowed;

    ColumnMerger(int id, DataType type, Aggregate function, String delimiter) {
        this.id = id;
        this.type = type;
        this.function = function;
        this.delimiter = delimiter.getBytes(UTF_8);
    }

    static boolean mayOverflow(DataType type, Aggregate function) {
        return switch (function) {
            case SUM, PRODUCT -> !type.equals(DataType.FLOAT) && !type.equals(DataType.DOUBLE);
            case LISTAGG, STRING_AGG -> true;
            default -> false;
        };
    }

    int id() {
        return id;
    }

    /** Whether any merge so far had a result that the column cannot hold. */
    boolean hasOverflowed() {
        return overflowed;
    }

    void merge(RowView stored, RowView written, Cells result) {
        if (function == Aggregate.LAST_VALUE || (function != Aggregate.FIRST_VALUE && stored.isNull(id))) {
            result.refer(id, written);
            return;
        }
        result.refer(id, stored);
        if (written.isNull(id)) {
            return;
        }
        switch (function) {
            case LAST_VALUE, FIRST_VALUE, FIRST_VALUE_IGNORE_NULLS -> {}
            case LAST_VALUE_IGNORE_NULLS -> result.refer(id, written);
            case MIN, BOOL_AND -> result.refer(id, Ordering.compare(type, written, stored, id) < 0 ? written : stored);
            case MAX, BOOL_OR -> result.refer(id, Ordering.compare(type, written, stored, id) > 0 ? written : stored);
            case SUM, PRODUCT -> calculate(stored, written, result);
            case LISTAGG, STRING_AGG -> concatenate(stored.getBytes(id), written.getBytes(id), result);
            case RBM32, RBM64 ->
                unite(function.bitmaps().orElseThrow(), stored.getBytes(id), written.getBytes(id), result);
        }
    }

    private void calculate(RowView stored, RowView written, Cells result) {
        boolean sum = function == Aggregate.SUM;
        if (type.kind() == DataType.Kind.DECIMAL) {
            BigDecimal a = JavaValues.decimal(type, stored, id);
            BigDecimal b = JavaValues.decimal(type, written, id);
            setDecimal((sum ? a.add(b) : a.multiply(b)).setScale(type.scale(), RoundingMode.HALF_UP), result);
            return;
        }
        long a = stored.getLong(id);
        long b = written.getLong(id);

        // Not the raw bits: processors differ in which NaN they make, and replicas must not.
        result.setLong(
                id,
                switch (type.kind()) {
                    case FLOAT ->
                        Float.floatToIntBits(
                                sum
                                        ? Float.intBitsToFloat((int) a) + Float.intBitsToFloat((int) b)
                                        : Float.intBitsToFloat((int) a) * Float.intBitsToFloat((int) b));
                    case DOUBLE ->
                        Double.doubleToLongBits(
                                sum
                                        ? Double.longBitsToDouble(a) + Double.longBitsToDouble(b)
                                        : Double.longBitsToDouble(a) * Double.longBitsToDouble(b));
                    default -> integer(sum, a, b);
                });
    }

    private long integer(boolean sum, long a, long b) {
        int unused = 64 - 8 * Shape.width(type);
        long whole = sum ? a + b : a * b;
        long fitted = (whole << unused) >> unused;
        overflowed |=
                fitted != whole || whole != (sum ? LongMath.saturatedAdd(a, b) : LongMath.saturatedMultiply(a, b));
        return fitted;
    }

    private void setDecimal(BigDecimal value, Cells result) {
        if (value.precision() > type.precision()) {
            overflowed = true;
            result.setNull(id);
        } else if (Shape.of(type) == Shape.NUMBER) {
            result.setLong(id, value.unscaledValue().longValue());
        } else {
            result.setBytes(id, new Slice().setWide(value.unscaledValue()).copy());
        }
    }

    private void concatenate(Slice stored, Slice written, Cells result) {
        if ((long) stored.length() + delimiter.length + written.length() <= MAX_LIST_BYTES) {
            result.setBytes(id, Bytes.concat(stored.copy(), delimiter, written.copy()));
        } else {
            overflowed = true;
        }
    }

    private void unite(BitmapFormat format, Slice stored, Slice written, Cells result) {
        try {
            Bitmap union = format.read(stored.array(), stored.offset(), stored.length(), "A value");
            long before = union.cardinality();
            union.or(format.read(written.array(), written.offset(), written.length(), "A value"));
            if (union.cardinality() != before) {
                result.setBytes(id, union.toBytes());
            }
        } catch (RuntimeException malformed) {
            // Leaders refuse these, but a column can hold them from before it had its function, and an apply must not
            // fail.
        }
    }
}
