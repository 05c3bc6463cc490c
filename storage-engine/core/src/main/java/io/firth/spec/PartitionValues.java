package io.firth.spec;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.proto.PartitionTransform;
import io.firth.row.Projection;
import io.firth.row.RowView;
import io.firth.row.Slice;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.List;
import java.util.stream.IntStream;

/** Shows the values of a row's partition. Not thread-safe. */
public final class PartitionValues implements RowView {
    private final Projection columns;
    private final PartitionTransform.Unit[] units;
    private final List<Field> fields;

    /** For rows that have these columns. */
    public PartitionValues(TableSpec table, int[] rowColumns) {
        columns = new Projection(TableSpec.positions(table.partitionColumns(), rowColumns));
        fields = table.fields(table.partitionColumns());
        units = IntStream.range(0, fields.size())
                .mapToObj(i -> table.transform(i).getUnit())
                .toArray(PartitionTransform.Unit[]::new);
    }

    @CanIgnoreReturnValue
    public PartitionValues of(RowView row) {
        columns.of(row);
        return this;
    }

    @Override
    public int size() {
        return units.length;
    }

    @Override
    public boolean isNull(int index) {
        return columns.isNull(index);
    }

    @Override
    public long getLong(int index) {
        if (units[index] == PartitionTransform.Unit.IDENTITY) {
            return columns.getLong(index);
        }
        DataType type = fields.get(index).type();
        return Periods.start(units[index], type, Periods.ordinal(units[index], type, columns.getLong(index)));
    }

    @Override
    public Slice getBytes(int index) {
        return columns.getBytes(index);
    }

    @Override
    public RowView getNested(int index) {
        return columns.getNested(index);
    }
}
