package io.firth.lake.parquet;

import static io.firth.ErrorCode.INVALID_ROW;
import static io.firth.ErrorCode.LAKE_DIVERGED;

import com.google.common.primitives.UnsignedLong;
import io.firth.row.LittleEndian;
import io.firth.row.Shape;
import io.firth.row.Slice;
import io.firth.table.DataType;
import java.math.BigInteger;
import java.time.LocalDate;
import org.apache.parquet.io.api.Binary;
import org.apache.parquet.io.api.PrimitiveConverter;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.DateLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.DecimalLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.TimeUnit;
import org.apache.parquet.schema.LogicalTypeAnnotation.TimestampLogicalTypeAnnotation;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.parquet.schema.Type;

/**
 * Takes a value in any encoding that a lake's other writers may choose, or of a narrower type that its column once had.
 */
final class ScalarConverter extends PrimitiveConverter {
    private static final long JULIAN_DAY_OF_EPOCH = 2_440_588;
    private static final long MICROS_A_DAY = 86_400_000_000L;

    /** From these on, the hybrid calendar and its time zones agree with today's. */
    private static final long FIRST_COMMON_DAY = LocalDate.of(1582, 10, 15).toEpochDay();

    private static final long FIRST_COMMON_MICRO = LocalDate.of(1900, 1, 1).toEpochDay() * MICROS_A_DAY;

    /** {@code content} is a byte array, or anything else for a number. */
    interface Target {
        void set(long number, Object content);
    }

    private final DataType type;
    private final String name;
    private final boolean exactTimes;
    private final Target target;
    private final long earliest;
    private final long multiplier;
    private final boolean nanos;
    private final boolean unsigned;

    /** What a decimal's digits are multiplied by. */
    private final BigInteger rescaling;

    ScalarConverter(DataType type, Type stored, boolean hybridCalendar, boolean exactTimes, Target target) {
        name = stored.getName();
        this.exactTimes = exactTimes;
        this.type = type;
        this.target = target;
        LogicalTypeAnnotation meaning = stored.getLogicalTypeAnnotation();
        TimeUnit unit = meaning instanceof TimestampLogicalTypeAnnotation time ? time.getUnit() : TimeUnit.MICROS;
        boolean wasDate = meaning instanceof DateLogicalTypeAnnotation && type.kind() == DataType.Kind.TIMESTAMP_NTZ;
        multiplier = wasDate ? MICROS_A_DAY : unit == TimeUnit.MILLIS ? 1000 : 1;
        unsigned = meaning instanceof LogicalTypeAnnotation.IntLogicalTypeAnnotation integer && !integer.isSigned();
        nanos = unit == TimeUnit.NANOS;
        rescaling = BigInteger.TEN.pow(Math.max(
                0, type.scale() - (meaning instanceof DecimalLogicalTypeAnnotation decimal ? decimal.getScale() : 0)));
        earliest = !hybridCalendar
                ? Long.MIN_VALUE
                : type.kind() == DataType.Kind.DATE
                        ? FIRST_COMMON_DAY
                        : type.kind() == DataType.Kind.TIMESTAMP ? FIRST_COMMON_MICRO : Long.MIN_VALUE;
    }

    /** Whether each value is stored with the bits that a column has for it, so that it needs no converter. */
    boolean keepsValues(PrimitiveType stored) {
        boolean asItIs = multiplier == 1
                && !nanos
                && !unsigned
                && earliest == Long.MIN_VALUE
                && rescaling.equals(BigInteger.ONE);
        return asItIs
                && switch (stored.getPrimitiveTypeName()) {
                    case INT32, INT64 -> Shape.of(type) == Shape.NUMBER && type.kind() != DataType.Kind.DOUBLE;
                    case FLOAT -> type.kind() == DataType.Kind.FLOAT;
                    case DOUBLE -> type.kind() == DataType.Kind.DOUBLE;
                    case BINARY -> type.kind() == DataType.Kind.STRING || type.kind() == DataType.Kind.BINARY;
                    default -> false;
                };
    }

    @Override
    public void addLong(long value) {
        if (type.kind() == DataType.Kind.DOUBLE) {
            addDouble((double) value);
        } else if (type.kind() == DataType.Kind.DECIMAL
                && (Shape.of(type) == Shape.BYTES || !rescaling.equals(BigInteger.ONE))) {
            addDecimal(unsigned ? UnsignedLong.fromLongBits(value).bigIntegerValue() : BigInteger.valueOf(value));
        } else {
            addNumber(nanos ? micros(value) : value * multiplier);
        }
    }

    private long micros(long nanoseconds) {
        if (exactTimes && nanoseconds % 1000 != 0) {
            throw INVALID_ROW.error(
                    "Column '%s' has nanoseconds, which would be lost. Round it to microseconds first.", name);
        }
        return Math.floorDiv(nanoseconds, 1000);
    }

    private void addNumber(long value) {
        if (value < earliest) {
            throw LAKE_DIVERGED.error(
                    "A file has ancient dates in the calendar of Spark 2. Rewrite it with Spark's rebase mode CORRECTED.");
        }
        target.set(value, this);
    }

    private void addDecimal(BigInteger stored) {
        BigInteger unscaled = stored.multiply(rescaling);
        if (Shape.of(type) == Shape.BYTES) {
            target.set(0, new Slice().setWide(unscaled).copy());
        } else {
            target.set(unscaled.longValueExact(), this);
        }
    }

    @Override
    public void addInt(int value) {
        addLong(unsigned ? Integer.toUnsignedLong(value) : value);
    }

    @Override
    public void addBoolean(boolean value) {
        target.set(value ? 1 : 0, this);
    }

    @Override
    public void addFloat(float value) {
        if (type.kind() == DataType.Kind.DOUBLE) {
            addDouble(value);
        } else {
            target.set(Float.floatToRawIntBits(value), this);
        }
    }

    @Override
    public void addDouble(double value) {
        target.set(Double.doubleToRawLongBits(value), this);
    }

    @Override
    public void addBinary(Binary value) {
        byte[] bytes = value.getBytes();
        if (type.kind() == DataType.Kind.DECIMAL) {
            addDecimal(new BigInteger(bytes));
        } else if (Shape.of(type) == Shape.BYTES) {
            target.set(0, bytes);
        } else {
            // INT96: the nanosecond of the day, then the Julian day.
            addNumber((LittleEndian.getInt(bytes, 8) - JULIAN_DAY_OF_EPOCH) * MICROS_A_DAY
                    + micros(LittleEndian.getLong(bytes, 0)));
        }
    }
}
