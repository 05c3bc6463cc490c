package io.firth.spark.scan;

import static java.util.Objects.requireNonNull;

import com.google.common.primitives.Ints;
import io.firth.proto.Filter;
import io.firth.row.Cells;
import io.firth.row.JavaValues;
import io.firth.row.Shape;
import io.firth.spark.types.SparkTypes;
import io.firth.spec.ColumnVersions;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.List;
import java.util.Optional;
import java.util.function.BinaryOperator;
import java.util.function.IntFunction;
import org.apache.spark.sql.sources.And;
import org.apache.spark.sql.sources.GreaterThan;
import org.apache.spark.sql.sources.GreaterThanOrEqual;
import org.apache.spark.sql.sources.In;
import org.apache.spark.sql.sources.IsNotNull;
import org.apache.spark.sql.sources.IsNull;
import org.apache.spark.sql.sources.LessThan;
import org.apache.spark.sql.sources.LessThanOrEqual;
import org.apache.spark.sql.sources.Not;
import org.apache.spark.sql.sources.Or;
import org.apache.spark.sql.sources.StringStartsWith;

/**
 * Makes the filter by which Spark's Parquet reader skips row groups and pages. It keeps every row that the scan's filter
 * keeps. Spark's own conversion does not: it takes dates through the Julian calendar, and drops a side of an OR that it cannot convert.
 *
 * @param columns the ids of the columns that are read from the files
 * @param storedNames gives a column's name in the files, by its id
 */
record FileFilters(TableSpec table, int[] columns, IntFunction<String> storedNames) {
    /** Empty if nothing can be skipped. A {@link Filter} has negations only in its leaves, so any part may be taken to hold. */
    Optional<org.apache.spark.sql.sources.Filter> of(Filter filter) {
        List<org.apache.spark.sql.sources.Filter> children = filter.getChildrenList().stream()
                .flatMap(child -> of(child).stream())
                .toList();
        return switch (filter.getOp()) {
            case ALL, NONE -> Optional.empty();
            case AND -> join(children, And::new);
            case OR -> children.size() == filter.getChildrenCount() ? join(children, Or::new) : Optional.empty();
            default -> canSkipBy(filter.getColumn()) ? Optional.of(leaf(filter)) : Optional.empty();
        };
    }

    /** As a balanced tree, since its readers recurse. */
    private static Optional<org.apache.spark.sql.sources.Filter> join(
            List<org.apache.spark.sql.sources.Filter> parts, BinaryOperator<org.apache.spark.sql.sources.Filter> both) {
        int half = parts.size() / 2;
        return half == 0
                ? parts.stream().findFirst()
                : Optional.of(both.apply(
                        join(parts.subList(0, half), both).orElseThrow(),
                        join(parts.subList(half, parts.size()), both).orElseThrow()));
    }

    /** Parquet takes a column that is not read for null, and its statistics disagree with Spark about NaN and the two zeros. */
    private boolean canSkipBy(int column) {
        DataType type = table.schema().column(column).type();
        return Ints.contains(columns, column)
                && Shape.of(type).isScalar()
                && !ColumnVersions.wasWidened(table, column)
                && !type.equals(DataType.FLOAT)
                && !type.equals(DataType.DOUBLE);
    }

    private org.apache.spark.sql.sources.Filter leaf(Filter filter) {
        Field column = table.schema().column(filter.getColumn());
        String name =
                SparkTypes.reference(storedNames.apply(filter.getColumn())).describe();
        Cells cell = new Cells(1);
        Object[] values = filter.getValuesList().stream()
                .map(literal -> {
                    cell.set(0, column.type(), literal);
                    return requireNonNull(JavaValues.get(column.type(), cell, 0));
                })
                .toArray();
        return switch (filter.getOp()) {
            case IS_NULL -> new IsNull(name);
            case NOT_NULL -> new IsNotNull(name);
            case IN -> new In(name, values);
            case NOT_IN -> new Not(new In(name, values));
            case LT -> new LessThan(name, values[0]);
            case LE -> new LessThanOrEqual(name, values[0]);
            case GT -> new GreaterThan(name, values[0]);
            case GE -> new GreaterThanOrEqual(name, values[0]);
            case STARTS_WITH -> new StringStartsWith(name, (String) values[0]);
            case NOT_STARTS_WITH -> new Not(new StringStartsWith(name, (String) values[0]));
            default -> throw new IllegalArgumentException("Not a test of one column: " + filter.getOp());
        };
    }
}
