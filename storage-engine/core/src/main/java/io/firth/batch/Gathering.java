package io.firth.batch;

import io.firth.row.LittleEndian;
import io.firth.row.Shape;
import java.util.List;

/** Copies some rows of a column. Values that are neither null nor nested are copied a run at a time. */
final class Gathering {
    private Gathering() {}

    /** The position -1 gives a null. */
    static ColumnData of(ColumnData column, int[] positions) {
        ColumnBuilder copy = new ColumnBuilder(column.type());
        boolean numbers = Shape.of(column.type()) == Shape.NUMBER;
        boolean stretches =
                ColumnData.hasOffsets(column.type()) && column.children().isEmpty();
        long[] values = new long[numbers ? positions.length : 0];
        int[] starts = new int[stretches ? positions.length : 0];
        int[] lengths = new int[starts.length];
        ColumnCursor cursor = new ColumnCursor(List.of(column));
        for (int from = 0; from < positions.length; ) {
            int to = from;
            while (to < positions.length && positions[to] >= 0 && !column.isNull(positions[to])) {
                to++;
            }
            if (to == from) {
                copy.appendNull();
                to++;
            } else if (numbers) {
                fill(column, positions, from, to, values);
                copy.appendNumbers(values, to - from);
            } else if (stretches) {
                for (int i = from; i < to; i++) {
                    starts[i - from] = column.offset(positions[i]);
                    lengths[i - from] = column.offset(positions[i] + 1) - starts[i - from];
                }
                copy.appendStretches(column.values(), starts, lengths, to - from);
            } else {
                for (int i = from; i < to; i++) {
                    copy.append(cursor.at(positions[i]), 0);
                }
            }
            from = to;
        }
        return copy.view();
    }

    private static void fill(ColumnData column, int[] positions, int from, int to, long[] values) {
        byte[] bytes = column.values();
        long width = ColumnData.fixedBytes(column.type(), 1);
        for (int i = from; i < to; i++) {
            values[i - from] = width == 8
                    ? LittleEndian.getLong(bytes, 8 * positions[i])
                    : width == 4 ? LittleEndian.getInt(bytes, 4 * positions[i]) : column.getLong(positions[i]);
        }
    }
}
