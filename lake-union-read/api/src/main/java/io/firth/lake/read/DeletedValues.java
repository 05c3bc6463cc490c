package io.firth.lake.read;

import com.google.common.primitives.Ints;
import io.firth.filter.Filters;
import io.firth.lake.format.Bounds;
import io.firth.proto.Filter;
import io.firth.proto.Literal;
import io.firth.row.Ordering;
import io.firth.row.RowView;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import java.util.Arrays;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Sums up the rows that deletes name, as a filter that rules out most files and batches without them. Not thread-safe. */
final class DeletedValues {
    private static final int MAX_LISTED = 64;
    private static final int MAX_VALUE_BYTES = 256;

    private static final class Column {
        final int id;
        final int position;
        final DataType type;
        final NavigableMap<byte[], Literal> values = new TreeMap<>(Arrays::compareUnsigned);
        boolean hasNull;
        boolean listed = true;
        boolean bounded = true;

        Column(int id, int position, DataType type) {
            this.id = id;
            this.position = position;
            this.type = type;
        }

        void add(RowView row) {
            if (row.isNull(position)) {
                hasNull = true;
                return;
            }
            byte[] order = Ordering.bytes(type, row, position);
            bounded &= order.length <= MAX_VALUE_BYTES;
            if (bounded && (listed || values.floorKey(order) == null || values.ceilingKey(order) == null)) {
                values.put(order, Bounds.literal(type, row, position));
                listed &= values.size() <= MAX_LISTED;
                if (!listed) {
                    values.subMap(values.firstKey(), false, values.lastKey(), false)
                            .clear();
                }
            }
        }

        Filter.Builder test(Filter.Op op) {
            return Filter.newBuilder().setOp(op).setColumn(id);
        }

        Filter filter() {
            Filter.Builder either = Filter.newBuilder().setOp(Filter.Op.OR);
            if (hasNull) {
                either.addChildren(test(Filter.Op.IS_NULL));
            }
            return (listed
                            ? either.addChildren(test(Filter.Op.IN).addAllValues(values.values()))
                            : either.addChildren(Filters.and(
                                    test(Filter.Op.GE)
                                            .addValues(values.firstEntry().getValue())
                                            .build(),
                                    test(Filter.Op.LE)
                                            .addValues(values.lastEntry().getValue())
                                            .build())))
                    .build();
        }
    }

    private final List<Column> columns;

    /** For rows that have these columns. */
    DeletedValues(TableSpec table, int[] rowColumns) {
        columns = Arrays.stream(DeletedRows.boundedColumns(table))
                .filter(id -> Ints.contains(rowColumns, id))
                .mapToObj(id -> new Column(
                        id,
                        Ints.indexOf(rowColumns, id),
                        table.schema().column(id).type()))
                .toList();
    }

    void add(RowView row) {
        columns.forEach(column -> column.add(row));
    }

    Filter filter() {
        return columns.stream()
                .filter(column -> column.bounded)
                .map(Column::filter)
                .reduce(Filters.ALL, Filters::and);
    }
}
