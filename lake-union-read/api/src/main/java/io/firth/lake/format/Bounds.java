package io.firth.lake.format;

import com.google.protobuf.ByteString;
import io.firth.batch.ColumnStats;
import io.firth.filter.RowFilter;
import io.firth.proto.ColumnBounds;
import io.firth.proto.LakeFile;
import io.firth.proto.Literal;
import io.firth.row.Cells;
import io.firth.row.Ordering;
import io.firth.row.RowView;
import io.firth.row.Shape;
import io.firth.row.Slice;
import io.firth.spec.SortFields;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Schema;
import java.math.BigInteger;
import java.util.Arrays;

/** Makes and uses what is known of a column in a file. */
public final class Bounds {
    /** The first columns of a table have statistics in its lake, and so have those that it is sorted by. */
    private static final int COLUMNS = 100;

    private Bounds() {}

    public static int[] columnsOf(TableSpec table) {
        int[] first = Arrays.copyOf(
                table.allColumns(), Math.min(COLUMNS, table.schema().size()));
        return Arrays.stream(TableSpec.union(first, TableSpec.union(table.storedKey(), SortFields.columns(table))))
                .filter(id -> Shape.of(table.schema().column(id).type()).isScalar())
                .toArray();
    }

    public static boolean isKnown(ColumnBounds bounds) {
        return bounds.hasMin() && bounds.hasMax();
    }

    public static boolean isFloating(DataType type) {
        return type.kind() == DataType.Kind.FLOAT || type.kind() == DataType.Kind.DOUBLE;
    }

    /** A row of just this value. */
    public static RowView row(DataType type, Literal value) {
        Cells cell = new Cells(1);
        cell.set(0, type, value);
        return cell;
    }

    public static Literal literal(DataType type, RowView row, int index) {
        return Shape.of(type) == Shape.NUMBER
                ? number(row.getLong(index))
                : bytes(row.getBytes(index).copy());
    }

    public static Literal number(long value) {
        return Literal.newBuilder().setNumber(value).build();
    }

    public static Literal bytes(byte[] value) {
        return Literal.newBuilder().setBytes(ByteString.copyFrom(value)).build();
    }

    public static Literal decimal(DataType type, BigInteger unscaled) {
        return Shape.of(type) == Shape.NUMBER
                ? number(unscaled.longValueExact())
                : bytes(new Slice().setWide(unscaled).copy());
    }

    /** For a format that orders -0.0 before 0.0, which SQL takes for equal. */
    public static ColumnBounds withBothZeros(DataType type, ColumnBounds bounds) {
        if (!isFloating(type) || !isKnown(bounds)) {
            return bounds;
        }
        long negativeZero = type.kind() == DataType.Kind.FLOAT ? Integer.MIN_VALUE : Long.MIN_VALUE;
        return bounds.toBuilder()
                .setMin(Ordering.rank(type, bounds.getMin().getNumber()) == 0 ? number(negativeZero) : bounds.getMin())
                .setMax(Ordering.rank(type, bounds.getMax().getNumber()) == 0 ? number(0) : bounds.getMax())
                .build();
    }

    /** False only if the file's bounds rule out every row. */
    public static boolean mayMatch(RowFilter filter, Schema schema, LakeFile file) {
        // Only whether none, some or all are null matters, so two rows stand for the file.
        return filter.mayMatch(2, id -> {
            ColumnBounds bounds = file.getBoundsOrDefault(id, ColumnBounds.getDefaultInstance());
            DataType type = schema.column(id).type();
            int nulls =
                    !bounds.hasNulls() ? 1 : bounds.getNulls() == 0 ? 0 : bounds.getNulls() == file.getRows() ? 2 : 1;
            return isKnown(bounds)
                    ? new ColumnStats(
                            nulls,
                            Ordering.bytes(type, row(type, bounds.getMin()), 0),
                            Ordering.bytes(type, row(type, bounds.getMax()), 0))
                    : new ColumnStats(nulls, null, null);
        });
    }
}
