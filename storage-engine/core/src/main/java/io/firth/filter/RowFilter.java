package io.firth.filter;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.google.common.primitives.Ints;
import io.firth.batch.ColumnStats;
import io.firth.batch.Payload;
import io.firth.proto.Filter;
import io.firth.proto.Filter.Op;
import io.firth.row.ByteSink;
import io.firth.row.Cells;
import io.firth.row.Ordering;
import io.firth.row.RowView;
import io.firth.table.DataType;
import io.firth.table.Schema;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.Set;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** A filter made ready to test rows and batches. Not thread-safe. */
public final class RowFilter {
    private static final Set<Op> COMPARISONS =
            EnumSet.of(Op.LT, Op.LE, Op.GT, Op.GE, Op.STARTS_WITH, Op.NOT_STARTS_WITH);

    private final Op op;
    private final int column;
    private final int position;
    private final DataType type;
    /** Ascending, in the form of {@link Ordering}. */
    private final byte[][] values;

    private final RowFilter[] children;
    private final ByteSink cell = new ByteSink();

    /** Rows to test will have these columns. A condition on any other column is taken to hold. */
    public RowFilter(Filter filter, Schema schema, int[] rowColumns) {
        op = filter.getOp();
        column = filter.getColumn();
        if (op == Op.UNRECOGNIZED || column < 0 || column >= schema.size()) {
            throw INVALID_ARGUMENT.error("A filter has an unknown operator or column.");
        }
        if (COMPARISONS.contains(op) && filter.getValuesCount() != 1) {
            throw INVALID_ARGUMENT.error("The filter operator %s takes one value.", op);
        }
        position = Ints.indexOf(rowColumns, column);
        type = schema.column(column).type();
        children = filter.getChildrenList().stream()
                .map(child -> new RowFilter(child, schema, rowColumns))
                .toArray(RowFilter[]::new);
        Cells literal = new Cells(1);
        values = new byte[filter.getValuesCount()][];
        for (int i = 0; i < values.length; i++) {
            literal.set(0, type, filter.getValues(i));
            values[i] = Ordering.bytes(type, literal, 0);
        }
        Arrays.sort(values, Arrays::compareUnsigned);
    }

    public boolean matches(RowView row) {
        return switch (op) {
            case ALL -> true;
            case NONE -> false;
            case AND -> !anyChildIs(false, row);
            case OR -> anyChildIs(true, row);
            case IS_NULL -> position < 0 || row.isNull(position);
            case NOT_NULL -> position < 0 || !row.isNull(position);
            default -> position < 0 || (!row.isNull(position) && compares(row));
        };
    }

    private boolean anyChildIs(boolean result, RowView row) {
        for (RowFilter child : children) {
            if (child.matches(row) == result) {
                return true;
            }
        }
        return false;
    }

    private boolean compares(RowView row) {
        cell.resize(0);
        Ordering.put(type, row, position, cell);
        return switch (op) {
            case IN -> isListed();
            case NOT_IN -> !isListed();
            case LT -> compareTo(values[0]) < 0;
            case LE -> compareTo(values[0]) <= 0;
            case GT -> compareTo(values[0]) > 0;
            case GE -> compareTo(values[0]) >= 0;
            case STARTS_WITH -> hasPrefix(cell.array(), cell.size());
            default -> !hasPrefix(cell.array(), cell.size());
        };
    }

    private int compareTo(byte[] value) {
        return Arrays.compareUnsigned(cell.array(), 0, cell.size(), value, 0, value.length);
    }

    private boolean isListed() {
        int low = 0;
        int high = values.length - 1;
        while (low <= high) {
            int middle = (low + high) >>> 1;
            int order = compareTo(values[middle]);
            if (order == 0) {
                return true;
            }
            if (order < 0) {
                high = middle - 1;
            } else {
                low = middle + 1;
            }
        }
        return false;
    }

    private boolean hasPrefix(byte[] bytes, int length) {
        int prefix = values[0].length;
        return length >= prefix && Arrays.equals(bytes, 0, prefix, values[0], 0, prefix);
    }

    /** False only if the batch's statistics rule out every row. */
    public boolean mayMatch(Payload batch) {
        return mayMatch(batch.rows(), batch::stats);
    }

    /** The same for any rows, given their statistics by column id. */
    public boolean mayMatch(int rows, IntFunction<ColumnStats> stats) {
        return switch (op) {
            case ALL -> true;
            case NONE -> false;
            case AND -> Arrays.stream(children).allMatch(child -> child.mayMatch(rows, stats));
            case OR -> Arrays.stream(children).anyMatch(child -> child.mayMatch(rows, stats));
            case IS_NULL -> stats.apply(column).nullCount() > 0;
            default -> {
                ColumnStats known = stats.apply(column);
                yield known.nullCount() < rows && mayCompare(known.min(), known.max());
            }
        };
    }

    private boolean mayCompare(byte @Nullable [] min, byte @Nullable [] max) {
        if (min == null || max == null) {
            return true;
        }
        return switch (op) {
            case IN ->
                Arrays.stream(values)
                        .anyMatch(value ->
                                Arrays.compareUnsigned(min, value) <= 0 && Arrays.compareUnsigned(value, max) <= 0);
            case NOT_IN ->
                !Arrays.equals(min, max) || Arrays.stream(values).noneMatch(value -> Arrays.equals(value, min));
            case LT -> Arrays.compareUnsigned(min, values[0]) < 0;
            case LE -> Arrays.compareUnsigned(min, values[0]) <= 0;
            case GT -> Arrays.compareUnsigned(max, values[0]) > 0;
            case GE -> Arrays.compareUnsigned(max, values[0]) >= 0;
            case STARTS_WITH ->
                Arrays.compareUnsigned(max, values[0]) >= 0
                        && (Arrays.compareUnsigned(min, values[0]) <= 0 || hasPrefix(min, min.length));
            default -> true;
        };
    }
}
