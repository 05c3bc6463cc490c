package io.firth.spec;

import static io.firth.ErrorCode.INVALID_ROW;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.primitives.Ints;
import io.firth.batch.ColumnCursor;
import io.firth.batch.RowBatch;
import io.firth.filter.RowFilter;
import io.firth.proto.Check;
import io.firth.row.JavaValues;
import io.firth.row.Projection;
import io.firth.row.RowView;
import io.firth.row.Shape;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Schema;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** What a table asks of each row that is written: its size, that a JSON value is JSON, and its constraints. */
public final class RecordRules {
    private final TableSpec table;
    private final List<Field> fields;
    private final long maxBytes;
    private final int jsonPosition;
    private final List<Constraint> constraints = new ArrayList<>();

    private record Constraint(
            Check check, List<Field> fields, RowFilter violation, Projection values, boolean isPartial) {}

    /** For rows that have these columns. */
    public RecordRules(TableSpec table, int[] columns) {
        this.table = table;
        fields = table.fields(columns);
        maxBytes = table.find(TableOptions.MAX_RECORD_SIZE).orElse(Long.MAX_VALUE);
        jsonPosition = Ints.indexOf(columns, Schemaless.jsonColumn(table));
        for (Check check : table.meta().getChecksList()) {
            int[] used = table.resolve(check.getName(), check.getColumnsList());
            int[] positions = TableSpec.positions(used, columns);
            boolean partial = table.keyed() && Ints.contains(positions, -1);
            // A partial update that sets none of them leaves a stored row as it was, and a new one with its defaults.
            boolean untouched = partial && Arrays.stream(used).allMatch(id -> !Ints.contains(columns, id));
            if (check.hasViolation() || partial) {
                Schema own = new Schema(table.fields(used));
                RowFilter violation = new RowFilter(
                        check.getViolation(),
                        own,
                        IntStream.range(0, used.length).toArray());
                if (!untouched || violation.matches(new Projection(used).of(ValueRules.defaults(table)))) {
                    constraints.add(
                            new Constraint(check, own.columns(), violation, new Projection(positions), partial));
                }
            }
        }
    }

    public boolean hasAny() {
        return maxBytes < Long.MAX_VALUE || jsonPosition >= 0 || !constraints.isEmpty();
    }

    public void check(RowBatch batch) {
        ColumnCursor cursor = batch.cursor();
        for (int row = 0; hasAny() && row < batch.rows(); row++) {
            if (batch.change(row).isAfterImage()) {
                check(cursor.at(row));
            }
        }
    }

    public void check(RowView row) {
        for (int i = 0; i < constraints.size(); i++) {
            check(constraints.get(i), row);
        }
        long bytes = maxBytes < Long.MAX_VALUE ? size(fields, false, row) : 0;
        if (bytes > maxBytes) {
            throw LIMIT_EXCEEDED.error(
                    "A record has %,d bytes, but the table.record.max-size of %s is %,d.", bytes, table, maxBytes);
        }
        if (jsonPosition >= 0 && !row.isNull(jsonPosition)) {
            JsonText.fault(new String(row.getBytes(jsonPosition).copy(), UTF_8)).ifPresent(fault -> {
                throw INVALID_ROW.error("Column 'value' of %s must be JSON. %s", table, fault);
            });
        }
    }

    private void check(Constraint constraint, RowView row) {
        Check check = constraint.check();
        if (constraint.isPartial()) {
            throw INVALID_ROW.error(
                    "A write to %s must set all of %s, since its constraint %s uses them.",
                    table, check.getColumnsList(), check.getName());
        }
        if (constraint.violation().matches(constraint.values().of(row))) {
            throw ValueRules.violated(
                    table,
                    check.getName(),
                    check.getSql(),
                    check.getColumnsList() + " = " + JavaValues.toRow(constraint.fields(), constraint.values()));
        }
    }

    private static long size(List<Field> fields, boolean list, RowView values) {
        long bytes = 0;
        for (int i = 0; i < values.size(); i++) {
            DataType type = fields.get(list ? 0 : i).type();
            Shape shape = Shape.of(type);
            if (!values.isNull(i)) {
                bytes += switch (shape) {
                    case NUMBER -> Shape.width(type);
                    case BYTES -> values.getBytes(i).length();
                    case LIST, STRUCT -> size(type.children(), shape == Shape.LIST, values.getNested(i));
                };
            }
        }
        return bytes;
    }
}
