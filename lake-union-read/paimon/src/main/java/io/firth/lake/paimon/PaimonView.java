package io.firth.lake.paimon;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.row.RowView;
import io.firth.row.Shape;
import io.firth.row.Slice;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.paimon.data.DataGetters;
import org.apache.paimon.data.Decimal;
import org.apache.paimon.data.GenericArray;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalArray;
import org.apache.paimon.data.InternalMap;
import org.apache.paimon.data.InternalRow;

/** Shows a Paimon row or array as a view. Not thread-safe. */
final class PaimonView implements RowView {
    private final List<Field> fields;
    private final boolean list;
    private final Slice slice = new Slice();
    private DataGetters source = new GenericRow(0);
    private int size;

    PaimonView(List<Field> fields) {
        this(fields, false);
    }

    private PaimonView(List<Field> fields, boolean list) {
        this.fields = fields;
        this.list = list;
    }

    @CanIgnoreReturnValue
    PaimonView of(InternalRow row) {
        return of(row, fields.size());
    }

    private PaimonView of(DataGetters values, int count) {
        source = values;
        size = count;
        return this;
    }

    private DataType type(int index) {
        return fields.get(list ? 0 : index).type();
    }

    @Override
    public int size() {
        return size;
    }

    @Override
    public boolean isNull(int index) {
        return source.isNullAt(index);
    }

    @Override
    public long getLong(int index) {
        return switch (type(index).kind()) {
            case BOOLEAN -> source.getBoolean(index) ? 1 : 0;
            case TINYINT -> source.getByte(index);
            case SMALLINT -> source.getShort(index);
            case INT, DATE -> source.getInt(index);
            case FLOAT -> Float.floatToRawIntBits(source.getFloat(index));
            case DOUBLE -> Double.doubleToRawLongBits(source.getDouble(index));
            case DECIMAL -> decimal(index).toUnscaledLong();
            case TIMESTAMP, TIMESTAMP_NTZ ->
                source.getTimestamp(index, PaimonValues.TIME_PRECISION).toMicros();
            default -> source.getLong(index);
        };
    }

    private Decimal decimal(int index) {
        return source.getDecimal(index, type(index).precision(), type(index).scale());
    }

    @Override
    public Slice getBytes(int index) {
        return switch (type(index).kind()) {
            case STRING -> slice.set(source.getString(index).toBytes());
            case DECIMAL -> slice.setWide(decimal(index).toBigDecimal().unscaledValue());
            default -> slice.set(source.getBinary(index));
        };
    }

    @Override
    public RowView getNested(int index) {
        DataType type = type(index);
        PaimonView nested = new PaimonView(type.children(), Shape.of(type) == Shape.LIST);
        return switch (type.kind()) {
            case ARRAY ->
                nested.of(source.getArray(index), source.getArray(index).size());
            case MAP ->
                nested.of(
                        entries(type, source.getMap(index)),
                        source.getMap(index).size());
            case VARIANT ->
                nested.of(GenericRow.of(
                        source.getVariant(index).value(),
                        source.getVariant(index).metadata()));
            default -> nested.of(source.getRow(index, type.children().size()));
        };
    }

    private static GenericArray entries(DataType type, InternalMap map) {
        InternalArray.ElementGetter key = InternalArray.createElementGetter(
                PaimonTypes.of(type.child(0).children().get(0)));
        InternalArray.ElementGetter value = InternalArray.createElementGetter(
                PaimonTypes.of(type.child(0).children().get(1)));
        InternalArray keys = map.keyArray();
        InternalArray values = map.valueArray();
        return new GenericArray(IntStream.range(0, map.size())
                .mapToObj(i -> GenericRow.of(key.getElementOrNull(keys, i), value.getElementOrNull(values, i)))
                .toArray());
    }
}
