package io.firth.spark.view;

import static java.util.stream.Collectors.joining;

import io.firth.spark.connect.SparkReleases;
import io.firth.spark.types.Catalyst;
import io.firth.spark.types.Scala;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.ApplyFunctionExpression;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.V2Aggregator;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.connector.catalog.functions.AggregateFunction;
import org.apache.spark.sql.connector.catalog.functions.ScalarFunction;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/**
 * Adds floating-point numbers without rounding, so that a sum does not depend on their order, and one can be taken out again. It takes a
 * number with a weight of 1 or -1, or an earlier result, and gives its state as text. The state is of the JDK's classes, since Spark reads it
 * back without Firth's.
 */
record ExactSum() implements AggregateFunction<BigDecimal[], UTF8String> {
    private static final int SUM = 0;
    private static final int COUNT = 1;
    private static final int NAN = 2;
    private static final int ABOVE = 3;
    private static final int BELOW = 4;

    /** The arguments are a double, an int and a string. */
    static V2Aggregator<?, ?> of(List<Expression> arguments) {
        return SparkReleases.create(V2Aggregator.class, new ExactSum(), Scala.seq(arguments));
    }

    /** The sum or the mean that a state stands for. */
    static Expression result(Expression state, boolean mean) {
        return new ApplyFunctionExpression(new Result(mean), Scala.seq(List.of(state)));
    }

    /** Whether it is a sum or an average whose value depends on the order of its rows. */
    static boolean rounds(AggregateExpression call) {
        return call.aggregateFunction().prettyName().matches("(try_)?(sum|avg|mean)")
                && isFloating(call.aggregateFunction().children().head().dataType());
    }

    static boolean isFloating(DataType type) {
        return type.equals(DataTypes.DoubleType) || type.equals(DataTypes.FloatType);
    }

    static LogicalPlan inPlaceOfRoundingSums(LogicalPlan plan) {
        return Plans.rewrite(
                plan,
                node -> !(node instanceof Aggregate)
                        ? node
                        : node.mapExpressions(expression -> Catalyst.replace(
                                expression,
                                part -> part instanceof AggregateExpression call && rounds(call)
                                        ? Optional.of(exact(call))
                                        : Optional.empty())));
    }

    private static Expression exact(AggregateExpression call) {
        Expression value =
                new Cast(call.aggregateFunction().children().head(), DataTypes.DoubleType, scala.Option.empty());
        Expression state = of(List.of(value, Plans.number(1), new Literal(null, DataTypes.StringType)))
                .toAggregateExpression(call.isDistinct(), call.filter());
        return result(state, !call.aggregateFunction().prettyName().endsWith("sum"));
    }

    @Override
    public String name() {
        return "firth_exact_sum";
    }

    @Override
    public String canonicalName() {
        return name();
    }

    @Override
    public DataType[] inputTypes() {
        return new DataType[] {DataTypes.DoubleType, DataTypes.IntegerType, DataTypes.StringType};
    }

    @Override
    public DataType resultType() {
        return DataTypes.StringType;
    }

    @Override
    public BigDecimal[] newAggregationState() {
        return Collections.nCopies(BELOW + 1, BigDecimal.ZERO).toArray(BigDecimal[]::new);
    }

    @Override
    public BigDecimal[] update(BigDecimal[] state, InternalRow input) {
        if (!input.isNullAt(0)) {
            double value = input.getDouble(0);
            BigDecimal weight = BigDecimal.valueOf(input.getInt(1));
            int place = Double.isFinite(value) ? SUM : Double.isNaN(value) ? NAN : value > 0 ? ABOVE : BELOW;
            state[place] = state[place].add(place == SUM ? new BigDecimal(value * input.getInt(1)) : weight);
            state[COUNT] = state[COUNT].add(weight);
        }
        return input.isNullAt(2) ? state : merge(state, parse(input.getUTF8String(2)));
    }

    @Override
    public BigDecimal[] merge(BigDecimal[] left, BigDecimal[] right) {
        Arrays.setAll(left, i -> left[i].add(right[i]));
        return left;
    }

    @Override
    public UTF8String produceResult(BigDecimal[] state) {
        return UTF8String.fromString(Arrays.stream(state)
                .map(part -> part.stripTrailingZeros().toString())
                .collect(joining(" ")));
    }

    private static BigDecimal[] parse(UTF8String text) {
        return Arrays.stream(text.toString().split(" ")).map(BigDecimal::new).toArray(BigDecimal[]::new);
    }

    private record Result(boolean mean) implements ScalarFunction<Object> {
        @Override
        public String name() {
            return mean ? "firth_mean" : "firth_total";
        }

        @Override
        public String canonicalName() {
            return name();
        }

        @Override
        public DataType[] inputTypes() {
            return new DataType[] {DataTypes.StringType};
        }

        @Override
        public DataType resultType() {
            return DataTypes.DoubleType;
        }

        @Override
        public @Nullable Object produceResult(InternalRow input) {
            BigDecimal[] state = input.isNullAt(0) ? null : parse(input.getUTF8String(0));
            if (state == null || state[COUNT].signum() == 0) {
                return null;
            }
            double sum = state[SUM].doubleValue()
                    + (state[NAN].signum() > 0 ? Double.NaN : 0)
                    + (state[ABOVE].signum() > 0 ? Double.POSITIVE_INFINITY : 0)
                    + (state[BELOW].signum() > 0 ? Double.NEGATIVE_INFINITY : 0);
            return mean ? sum / state[COUNT].doubleValue() : sum;
        }
    }
}
