package io.firth.spark.view;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.spark.function.Packing;
import io.firth.spark.types.Scala;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.IntegralType;

/**
 * What a view keeps of a group so that its aggregates can go on from there. It is SQL over the aggregates' inputs {@code x0}, {@code x1}
 * and so on, and a {@code weight}. The parts are called {@code p0}, {@code p1} and so on, and the first counts the rows.
 */
final class GroupState {
    /** A sum of these has room for ten billion rows. */
    private static final int MAX_SUMMED_PRECISION = 28;

    /** {@code merging} has a {@code %s} for the part's name. */
    private record Part(String ofRows, String merging) {}

    private final List<Expression> inputs = new ArrayList<>();
    private final List<Part> parts = new ArrayList<>();
    private final List<Function<List<Attribute>, Expression>> values = new ArrayList<>();

    /** By an extreme's part: the most extreme of the values that went. If that was the extreme itself, the next is not known. */
    private final SortedMap<Integer, Part> removed = new TreeMap<>();

    private GroupState() {
        count("weight");
    }

    /** Only counts the rows. */
    static GroupState none() {
        return new GroupState();
    }

    /** Empty unless all of the aggregates can go on from a state. */
    static Optional<GroupState> of(List<AggregateExpression> calls) {
        GroupState state = new GroupState();
        return calls.stream().allMatch(state::add) ? Optional.of(state) : Optional.empty();
    }

    private boolean add(AggregateExpression call) {
        Expression function = call.aggregateFunction();
        if (call.isDistinct()
                || function.children().size() != 1
                || function.prettyName().startsWith("try_")) {
            return false;
        }
        Expression given = function.children().head();
        DataType type = given.dataType();
        inputs.add(call.filter().isEmpty() ? given : new If(call.filter().get(), given, new Literal(null, type)));
        String input = "x" + (inputs.size() - 1);
        String counted = "if(%s IS NULL, 0, weight)".formatted(input);
        if (function instanceof Count) {
            int count = count(counted);
            values.add(state -> state.get(count));
        } else if ((function instanceof Min || function instanceof Max) && Packing.takes(type)) {
            addExtreme(function instanceof Min ? "min" : "max", input);
        } else if (ExactSum.rounds(call)) {
            int sum = part(
                    "firth_exact_sum(double(%s), weight, string(NULL))".formatted(input),
                    "firth_exact_sum(double(NULL), 0, %s)");
            values.add(state -> ExactSum.result(state.get(sum), function instanceof Average));
        } else if ((function instanceof Sum || function instanceof Average)
                && (type instanceof IntegralType
                        || (type instanceof DecimalType decimal && decimal.precision() <= MAX_SUMMED_PRECISION))) {
            addSum(function, input, count(counted));
        } else {
            return false;
        }
        return true;
    }

    private void addExtreme(String function, String input) {
        int kept = part("%s(if(weight > 0, %s, NULL))".formatted(function, input), function + "(%s)");
        removed.put(kept, new Part("%s(if(weight < 0, %s, NULL))".formatted(function, input), function + "(%s)"));
        values.add(state -> state.get(kept));
    }

    private void addSum(Expression function, String input, int count) {
        DataType type = function.children().head().dataType();
        // An average of BIGINTs does not overflow where their sum would.
        String wide = type instanceof DecimalType decimal
                ? "DECIMAL(38, " + decimal.scale() + ")"
                : function instanceof Average && type.equals(DataTypes.LongType) ? "DECIMAL(38, 0)" : "BIGINT";
        int sum = part("sum(if(weight > 0, cast(%s AS %s), -cast(%1$s AS %2$s)))".formatted(input, wide), "sum(%s)");
        values.add(state -> {
            Expression value = cast(state.get(sum), function.dataType());
            if (function instanceof Average average) {
                // Spark's own division, for its rounding.
                List<Attribute> buffer = Scala.list(average.aggBufferAttributes());
                value = Plans.substitute(
                        average.evaluateExpression(),
                        buffer,
                        List.of(cast(state.get(sum), buffer.get(0).dataType()), state.get(count)));
            }
            return new If(
                    new EqualTo(state.get(count), new Literal(0L, DataTypes.LongType)),
                    new Literal(null, function.dataType()),
                    value);
        });
    }

    private static Expression cast(Expression value, DataType type) {
        return new Cast(value, type, scala.Option.empty());
    }

    @CanIgnoreReturnValue
    private int count(String weight) {
        return part("coalesce(sum(" + weight + "), 0)", "coalesce(sum(%s), 0)");
    }

    private int part(String ofRows, String merging) {
        parts.add(new Part(ofRows, merging));
        return parts.size() - 1;
    }

    List<Expression> inputs() {
        return inputs;
    }

    List<String> names() {
        return Plans.names("p", parts.size());
    }

    /** The parts, and then for changes what they have taken from the extremes. */
    List<String> ofRows(boolean changes) {
        return select(Part::ofRows, changes);
    }

    List<String> merging() {
        return select(Part::merging, true);
    }

    private List<String> select(Function<Part, String> sql, boolean withRemoved) {
        Map<String, Part> named = new LinkedHashMap<>();
        IntStream.range(0, parts.size()).forEach(i -> named.put("p" + i, parts.get(i)));
        if (withRemoved) {
            removed.forEach((kept, part) -> named.put("removed" + kept, part));
        }
        return named.entrySet().stream()
                .map(part -> sql.apply(part.getValue()).replace("%s", part.getKey()) + " AS " + part.getKey())
                .toList();
    }

    /** A condition on merged parts: the group has to be computed from its rows. */
    String lostAnExtreme() {
        return removed.keySet().stream()
                .map(kept -> "coalesce(removed%s = p%<s, false)".formatted(kept))
                .collect(joining(" OR ", "(", removed.isEmpty() ? "false)" : ")"));
    }

    /** The value of each aggregate, in their order. */
    List<Expression> values(List<Attribute> state) {
        return Lists.transform(values, value -> value.apply(state));
    }
}
