package io.firth.spark.types;

import java.util.BitSet;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarArray;
import org.apache.spark.sql.vectorized.ColumnarMap;
import org.apache.spark.unsafe.types.UTF8String;

/** A struct column whose fields are other vectors, and that is null in some rows. */
public final class StructVector extends ColumnVector {
    private final ColumnVector[] fields;
    private final BitSet nulls;

    public StructVector(StructType type, ColumnVector[] fields, BitSet nulls) {
        super(type);
        this.fields = fields;
        this.nulls = nulls;
    }

    @Override
    public void close() {}

    @Override
    public boolean hasNull() {
        return !nulls.isEmpty();
    }

    @Override
    public int numNulls() {
        return nulls.cardinality();
    }

    @Override
    public boolean isNullAt(int row) {
        return nulls.get(row);
    }

    @Override
    public ColumnVector getChild(int ordinal) {
        return fields[ordinal];
    }

    private static IllegalStateException notAScalar() {
        return new IllegalStateException("It is a struct.");
    }

    @Override
    public boolean getBoolean(int row) {
        throw notAScalar();
    }

    @Override
    public byte getByte(int row) {
        throw notAScalar();
    }

    @Override
    public short getShort(int row) {
        throw notAScalar();
    }

    @Override
    public int getInt(int row) {
        throw notAScalar();
    }

    @Override
    public long getLong(int row) {
        throw notAScalar();
    }

    @Override
    public float getFloat(int row) {
        throw notAScalar();
    }

    @Override
    public double getDouble(int row) {
        throw notAScalar();
    }

    @Override
    public Decimal getDecimal(int row, int precision, int scale) {
        throw notAScalar();
    }

    @Override
    public UTF8String getUTF8String(int row) {
        throw notAScalar();
    }

    @Override
    public byte[] getBinary(int row) {
        throw notAScalar();
    }

    @Override
    public ColumnarArray getArray(int row) {
        throw notAScalar();
    }

    @Override
    public ColumnarMap getMap(int row) {
        throw notAScalar();
    }
}
