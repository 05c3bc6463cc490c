package io.firth.filter;

import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static io.firth.ErrorCode.UNSUPPORTED;
import static java.util.Comparator.comparingInt;

import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import io.firth.proto.Filter;
import io.firth.proto.Filter.Op;
import io.firth.proto.Literal;
import io.firth.row.Cells;
import io.firth.row.JavaValues;
import io.firth.row.RowView;
import io.firth.row.Shape;
import io.firth.row.Slice;
import io.firth.table.Field;
import io.firth.table.Predicate;
import io.firth.table.Schema;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Makes and inspects {@link Filter}s. */
public final class Filters {
    public static final Filter ALL = Filter.getDefaultInstance();
    public static final Filter NONE = Filter.newBuilder().setOp(Op.NONE).build();

    // Protobuf refuses messages that nest 100 deep.
    private static final int MAX_DEPTH = 64;

    private Filters() {}

    /** Resolves names, converts values, and pushes negations down to the comparisons. */
    public static Filter bind(Predicate predicate, Schema schema) {
        Filter filter = bind(predicate, schema, false);
        if (depth(filter) > MAX_DEPTH) {
            throw LIMIT_EXCEEDED.error("A predicate alternates AND and OR more than %d levels deep.", MAX_DEPTH);
        }
        return filter;
    }

    private static int depth(Filter filter) {
        return 1
                + filter.getChildrenList().stream()
                        .mapToInt(Filters::depth)
                        .max()
                        .orElse(0);
    }

    private static Filter bind(Predicate predicate, Schema schema, boolean negated) {
        Op op = switch (predicate.test()) {
            case NOT -> Op.NONE;
            case AND -> negated ? Op.OR : Op.AND;
            case OR -> negated ? Op.AND : Op.OR;
            case IN -> negated ? Op.NOT_IN : Op.IN;
            case LT -> negated ? Op.GE : Op.LT;
            case LE -> negated ? Op.GT : Op.LE;
            case GT -> negated ? Op.LE : Op.GT;
            case GE -> negated ? Op.LT : Op.GE;
            case IS_NULL -> negated ? Op.NOT_NULL : Op.IS_NULL;
            case STARTS_WITH -> negated ? Op.NOT_STARTS_WITH : Op.STARTS_WITH;
        };
        if (op == Op.NONE) {
            return bind(predicate.operands().get(0), schema, !negated);
        }
        if (op == Op.AND || op == Op.OR) {
            return combine(
                    op,
                    predicate.operands().stream()
                            .map(operand -> bind(operand, schema, negated))
                            .toList());
        }
        int id = schema.indexOf(predicate.column());
        Filter.Builder leaf = Filter.newBuilder().setOp(op).setColumn(id);
        predicate.values().forEach(value -> leaf.addValues(literal(schema.column(id), value)));
        return leaf.build();
    }

    private static Literal literal(Field column, Object value) {
        Shape shape = Shape.of(column.type());
        if (!shape.isScalar() || column.type().collated()) {
            throw UNSUPPORTED.error(
                    "Column '%s' is nested or has a collation, so it can only be tested for null.", column.name());
        }
        if (shape == Shape.NUMBER) {
            return Literal.newBuilder()
                    .setNumber(JavaValues.toLong(column.name(), column.type(), value))
                    .build();
        }
        Slice bytes = JavaValues.toBytes(column.name(), column.type(), value, new Slice());
        return Literal.newBuilder()
                .setBytes(ByteString.copyFrom(bytes.array(), bytes.offset(), bytes.length()))
                .build();
    }

    public static Filter and(Filter first, Filter second) {
        return combine(Op.AND, List.of(first, second));
    }

    private static Filter combine(Op op, List<Filter> operands) {
        Filter neutral = op == Op.AND ? ALL : NONE;
        Filter.Builder combined = Filter.newBuilder().setOp(op);
        for (Filter operand : operands) {
            if (operand.getOp() == op) {
                combined.addAllChildren(operand.getChildrenList());
            } else if (operand.getOp() == Op.ALL || operand.getOp() == Op.NONE) {
                if (operand.getOp() != neutral.getOp()) {
                    return operand;
                }
            } else {
                combined.addChildren(operand);
            }
        }
        return switch (combined.getChildrenCount()) {
            case 0 -> neutral;
            case 1 -> combined.getChildren(0);
            default -> combined.build();
        };
    }

    /** The ids of the columns that a filter reads. */
    public static int[] columns(Filter filter) {
        return switch (filter.getOp()) {
            case ALL, NONE, AND, OR ->
                filter.getChildrenList().stream()
                        .flatMapToInt(child -> Arrays.stream(columns(child)))
                        .distinct()
                        .toArray();
            default -> new int[] {filter.getColumn()};
        };
    }

    /**
     * Every combination of values that these columns can have in a matching row, if the filter names them all and there
     * are no more than {@code limit}.
     */
    public static Optional<List<RowView>> combinations(Filter filter, Schema schema, int[] columns, int limit) {
        List<List<Literal>> choices = new ArrayList<>();
        long count = 1;
        for (int column : columns) {
            Optional<Set<Literal>> values = values(filter, column);
            if (values.isEmpty()) {
                return Optional.empty();
            }
            count *= values.get().size();
            if (count > limit) {
                return Optional.empty();
            }
            choices.add(List.copyOf(values.get()));
        }
        List<RowView> rows = new ArrayList<>();
        for (List<Literal> choice : Lists.cartesianProduct(choices)) {
            Cells row = new Cells(columns.length);
            for (int i = 0; i < columns.length; i++) {
                row.set(i, schema.column(columns[i]).type(), choice.get(i));
            }
            rows.add(row);
        }
        return Optional.of(rows);
    }

    private static Optional<Set<Literal>> values(Filter filter, int column) {
        List<Optional<Set<Literal>>> ofChildren = filter.getChildrenList().stream()
                .map(child -> values(child, column))
                .toList();
        return switch (filter.getOp()) {
            case IN ->
                filter.getColumn() == column
                        ? Optional.of(new LinkedHashSet<>(filter.getValuesList()))
                        : Optional.empty();
            case AND -> ofChildren.stream().flatMap(Optional::stream).min(comparingInt(Set::size));
            case OR ->
                ofChildren.contains(Optional.<Set<Literal>>empty())
                        ? Optional.empty()
                        : Optional.of(ofChildren.stream()
                                .flatMap(values -> values.orElseThrow().stream())
                                .collect(Collectors.toCollection(LinkedHashSet::new)));
            default -> Optional.empty();
        };
    }

    /** Matches just the rows that a filter does not, those in which it is null too. */
    public static Filter complement(Filter filter) {
        Filter.Op opposite = switch (filter.getOp()) {
            case ALL -> Filter.Op.NONE;
            case NONE -> Filter.Op.ALL;
            case AND -> Filter.Op.OR;
            case OR -> Filter.Op.AND;
            case IS_NULL -> Filter.Op.NOT_NULL;
            case NOT_NULL -> Filter.Op.IS_NULL;
            case IN -> Filter.Op.NOT_IN;
            case NOT_IN -> Filter.Op.IN;
            case LT -> Filter.Op.GE;
            case GE -> Filter.Op.LT;
            case LE -> Filter.Op.GT;
            case GT -> Filter.Op.LE;
            case STARTS_WITH -> Filter.Op.NOT_STARTS_WITH;
            case NOT_STARTS_WITH -> Filter.Op.STARTS_WITH;
            case UNRECOGNIZED -> throw new IllegalArgumentException("An unknown test: " + filter);
        };
        Filter negated = filter.toBuilder()
                .setOp(opposite)
                .clearChildren()
                .addAllChildren(filter.getChildrenList().stream()
                        .map(Filters::complement)
                        .toList())
                .build();
        return filter.getValuesCount() == 0
                ? negated
                : Filter.newBuilder()
                        .setOp(Filter.Op.OR)
                        .addChildren(negated)
                        .addChildren(
                                Filter.newBuilder().setOp(Filter.Op.IS_NULL).setColumn(filter.getColumn()))
                        .build();
    }
}
