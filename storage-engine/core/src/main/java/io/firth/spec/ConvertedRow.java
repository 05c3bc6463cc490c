package io.firth.spec;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.row.Cells;
import io.firth.row.RowView;
import io.firth.row.Shape;
import io.firth.row.Slice;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Shows a row of one version of a table's columns as a row of another. Not thread-safe. */
public final class ConvertedRow implements RowView {
    private final FieldOrigin[] fields;
    private final boolean list;
    private final @Nullable ConvertedRow[] nested;
    private final Slice slice = new Slice();
    private RowView source = new Cells(0);

    ConvertedRow(List<FieldOrigin> fields, boolean list) {
        this.fields = fields.toArray(FieldOrigin[]::new);
        this.list = list;
        nested = fields.stream()
                .map(field -> field.children().isEmpty() || field.keepsBytes()
                        ? null
                        : new ConvertedRow(
                                field.children(), Shape.of(field.target().type()) == Shape.LIST))
                .toArray(ConvertedRow[]::new);
    }

    @CanIgnoreReturnValue
    public ConvertedRow of(RowView row) {
        source = row;
        return this;
    }

    private FieldOrigin field(int index) {
        return fields[list ? 0 : index];
    }

    private int position(int index) {
        return list ? index : fields[index].position();
    }

    @Override
    public int size() {
        return list ? source.size() : fields.length;
    }

    @Override
    public boolean isNull(int index) {
        return position(index) < 0 || source.isNull(position(index));
    }

    @Override
    public long getLong(int index) {
        FieldOrigin field = field(index);
        return field.isRetyped()
                ? Widening.number(field.source().type(), field.target().type(), source, position(index))
                : source.getLong(position(index));
    }

    @Override
    public Slice getBytes(int index) {
        FieldOrigin field = field(index);
        return field.isRetyped()
                ? slice.setWide(Widening.wideDecimal(
                        field.source().type(), field.target().type(), source, position(index)))
                : source.getBytes(position(index));
    }

    @Override
    public RowView getNested(int index) {
        ConvertedRow inner = nested[list ? 0 : index];
        RowView value = source.getNested(position(index));
        return inner == null ? value : inner.of(value);
    }
}
