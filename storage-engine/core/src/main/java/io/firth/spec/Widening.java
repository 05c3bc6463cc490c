package io.firth.spec;

import com.google.common.math.LongMath;
import io.firth.row.JavaValues;
import io.firth.row.RowView;
import io.firth.table.DataType;
import io.firth.table.DataType.Kind;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The changes of type that keep every value. */
public final class Widening {
    private static final List<Kind> INTEGERS = List.of(Kind.TINYINT, Kind.SMALLINT, Kind.INT, Kind.BIGINT);
    private static final List<Integer> DIGITS = List.of(3, 5, 10, 20);
    private static final Pattern LIMITED = Pattern.compile("(var)?char\\((\\d{1,9})\\)");
    private static final long MICROS_A_DAY = 86_400_000_000L;

    private Widening() {}

    /** Whether values of the two are stored alike, nested fields aside. */
    public static boolean isSame(DataType a, DataType b) {
        return a.kind() == b.kind() && a.precision() == b.precision() && a.scale() == b.scale();
    }

    public static boolean widens(DataType from, DataType to) {
        int integer = INTEGERS.indexOf(from.kind());
        return widensInEveryLake(from, to)
                || switch (to.kind()) {
                    case DOUBLE -> integer >= 0 && from.kind() != Kind.BIGINT;
                    // Delta counts every integer up to an INT as ten digits.
                    case DECIMAL ->
                        integer >= 0
                                ? to.precision() - to.scale() >= Math.max(10, DIGITS.get(integer))
                                : from.kind() == Kind.DECIMAL
                                        && to.scale() >= from.scale()
                                        && to.precision() - to.scale() >= from.precision() - from.scale();
                    case TIMESTAMP_NTZ -> from.kind() == Kind.DATE;
                    default -> false;
                };
    }

    /** Iceberg and Paimon have only these. */
    public static boolean widensInEveryLake(DataType from, DataType to) {
        return from.equals(to)
                || switch (from.kind()) {
                    case TINYINT, SMALLINT, INT -> INTEGERS.indexOf(to.kind()) > INTEGERS.indexOf(from.kind());
                    case FLOAT -> to.kind() == Kind.DOUBLE;
                    case DECIMAL ->
                        to.kind() == Kind.DECIMAL && to.scale() == from.scale() && to.precision() > from.precision();
                    case STRING -> to.kind() == Kind.STRING && widensText(from, to);
                    default -> false;
                };
    }

    private static boolean widensText(DataType from, DataType to) {
        Matcher before = LIMITED.matcher(from.annotation());
        Matcher after = LIMITED.matcher(to.annotation());
        if (!before.matches()) {
            // Only the collation may differ.
            return !to.annotation().contains("char(");
        }
        return after.matches()
                ? after.group(1) != null && Integer.parseInt(after.group(2)) >= Integer.parseInt(before.group(2))
                : to.equals(DataType.STRING);
    }

    /** A value as {@link RowView#getLong} has it in the wider type. */
    static long number(DataType from, DataType to, RowView row, int index) {
        long value = row.getLong(index);
        return switch (to.kind()) {
            case DOUBLE ->
                Double.doubleToRawLongBits(
                        from.kind() == Kind.FLOAT ? Float.intBitsToFloat((int) value) : (double) value);
            case DECIMAL -> value * LongMath.pow(10, to.scale() - from.scale());
            case TIMESTAMP_NTZ -> LongMath.saturatedMultiply(value, MICROS_A_DAY);
            default -> value;
        };
    }

    /** The unscaled value of a decimal with more than 18 digits. */
    static BigInteger wideDecimal(DataType from, DataType to, RowView row, int index) {
        return JavaValues.decimal(from, row, index)
                .setScale(to.scale(), RoundingMode.UNNECESSARY)
                .unscaledValue();
    }
}
