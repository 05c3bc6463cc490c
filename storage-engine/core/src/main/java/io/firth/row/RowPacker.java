package io.firth.row;

import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Writes the packed row format: a field count, a null bitmap, then the values that are not null. Trailing null fields
 * of a row are left out, so a row packs to the same bytes after columns are added. Not thread-safe.
 */
public final class RowPacker {
    private final DataType[] types;
    private final boolean list;
    private final boolean oneNan;
    private final @Nullable RowPacker[] nested;
    private final ByteSink scratch = new ByteSink();

    public RowPacker(List<Field> fields) {
        this(fields, false, false);
    }

    /** Packs all NaNs alike, since Parquet's writers may change one into another. */
    public static RowPacker forComparing(List<Field> fields) {
        return new RowPacker(fields, false, true);
    }

    private RowPacker(List<Field> fields, boolean list, boolean oneNan) {
        this.oneNan = oneNan;
        this.list = list;
        types = fields.stream().map(Field::type).toArray(DataType[]::new);
        nested = new RowPacker[types.length];
        for (int i = 0; i < types.length; i++) {
            Shape shape = Shape.of(types[i]);
            nested[i] = shape.isScalar() ? null : new RowPacker(types[i].children(), shape == Shape.LIST, oneNan);
        }
    }

    public byte[] pack(RowView row) {
        return packInScratch(row).copy();
    }

    /** Like {@link #pack}, but the result is only valid until the next call. */
    public ByteSink packInScratch(RowView row) {
        scratch.resize(0);
        pack(row, scratch);
        return scratch;
    }

    public void pack(RowView row, ByteSink out) {
        int count = list ? row.size() : types.length;
        while (!list && count > 0 && row.isNull(count - 1)) {
            count--;
        }
        out.putVarint(count);
        int bitmap = out.size();
        out.putZeros((count + 7) / 8);
        for (int i = 0; i < count; i++) {
            if (row.isNull(i)) {
                out.array()[bitmap + (i >> 3)] |= (byte) (1 << (i & 7));
            } else {
                packValue(row, i, list ? 0 : i, out);
            }
        }
    }

    private void packValue(RowView row, int index, int field, ByteSink out) {
        DataType type = types[field];
        RowPacker inner = nested[field];
        if (inner != null) {
            ByteSink packed = inner.packInScratch(row.getNested(index));
            out.putVarint(packed.size());
            out.put(packed.array(), 0, packed.size());
        } else if (Shape.of(type) == Shape.BYTES) {
            Slice bytes = row.getBytes(index);
            out.putVarint(bytes.length());
            out.put(bytes);
        } else if (type.kind() == DataType.Kind.FLOAT || type.kind() == DataType.Kind.DOUBLE) {
            long bits = row.getLong(index);
            out.putNumber(
                    !oneNan
                            ? bits
                            : type.kind() == DataType.Kind.FLOAT
                                    ? Float.floatToIntBits(Float.intBitsToFloat((int) bits))
                                    : Double.doubleToLongBits(Double.longBitsToDouble(bits)),
                    Shape.width(type));
        } else {
            long value = row.getLong(index);
            out.putVarint((value << 1) ^ (value >> 63));
        }
    }
}
