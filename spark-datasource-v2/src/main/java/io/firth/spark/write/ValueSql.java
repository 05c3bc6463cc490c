package io.firth.spark.write;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.INVALID_SCHEMA;

import com.google.protobuf.ByteString;
import io.firth.filter.Filters;
import io.firth.proto.Check;
import io.firth.proto.ValueRule;
import io.firth.row.RowPacker;
import io.firth.spark.types.Catalyst;
import io.firth.spark.types.Scala;
import io.firth.spark.types.SparkPredicates;
import io.firth.spark.types.SparkRow;
import io.firth.spark.types.SparkTypes;
import io.firth.spec.TableSpec;
import io.firth.spec.ValueRules;
import io.firth.table.Field;
import io.firth.table.Schema;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute;
import org.apache.spark.sql.catalyst.analysis.UnresolvedExtractValue;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.UserDefinedExpression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.catalyst.util.V2ExpressionBuilder;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.execution.LogicalRDD;
import org.apache.spark.sql.types.CharType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructType;

/** Reads the SQL of a default, a generated column or a check, into what a table stores of it. */
public final class ValueSql {
    private ValueSql() {}

    private static LogicalPlan over(List<Field> columns, Expression value) {
        return Catalyst.project(
                List.of(Catalyst.alias(value, "value")),
                Catalyst.unknownRows(SparkTypes.struct(columns).asNullable()));
    }

    private static Expression analyzed(List<Field> columns, String sql, String subject) {
        LogicalPlan plan = over(columns, Catalyst.parse(sql));
        RowProjection unused = RowProjection.of(plan, subject);
        return Catalyst.dataset(plan).queryExecution().analyzed().expressions().head();
    }

    /** The names of the columns that it uses, as the table spells them. */
    static List<String> columnsOf(List<Field> columns, String sql, String subject) {
        return used(columns, analyzed(columns, sql, subject));
    }

    private static List<String> used(List<Field> columns, Expression value) {
        return columns.stream()
                .map(Field::name)
                .filter(name -> value.exists(part -> part instanceof AttributeReference column
                        && column.name().equalsIgnoreCase(name)))
                .toList();
    }

    private static boolean varies(Expression value) {
        return !value.deterministic() || value.containsPattern(TreePattern.CURRENT_LIKE());
    }

    /** Another session may lack a user's function, or have another under its name. */
    private static Expression lasting(List<Field> columns, String sql, String subject) {
        Expression value = analyzed(columns, sql, subject);
        if (!value.deterministic() || value.exists(UserDefinedExpression.class::isInstance)) {
            throw INVALID_ARGUMENT.error("%s must be deterministic, and use only Spark's own functions.", subject);
        }
        return value;
    }

    public static ValueRule byDefault(Field column, String sql) {
        String subject = "The default of '" + column.name() + "'";
        Expression value = analyzed(List.of(), sql, subject);
        StructType type = SparkTypes.struct(List.of(column)).asNullable();
        if (!Cast.canANSIStoreAssign(value.dataType(), type.apply(0).dataType())
                && !(value.dataType() instanceof StringType)) {
            throw INVALID_SCHEMA.error(
                    "%s is %s, and the column is %s.", subject, value.dataType().sql(), column.type());
        }
        Expression stored = CharVarcharUtils.stringLengthCheck(
                Catalyst.cast(Catalyst.parse(sql), type.apply(0).dataType()),
                SparkTypes.declared(List.of(column)).apply(0).dataType());
        InternalRow row =
                RowProjection.of(over(List.of(), stored), subject).open(0).apply(InternalRow.empty());
        ValueRule.Builder rule = ValueRule.newBuilder().setDefaultSql(sql);
        return (varies(value)
                        ? rule
                        : rule.setConstant(
                                ByteString.copyFrom(new RowPacker(List.of(column)).pack(new SparkRow(type).of(row)))))
                .build();
    }

    public static ValueRule generated(List<Field> columns, String name, String sql) {
        String subject = "The generated column '" + name + "'";
        Expression value = lasting(columns, sql, subject);
        if (varies(value)) {
            throw INVALID_ARGUMENT.error(
                    "%s cannot depend on the current time or user. Use a DEFAULT for that.", subject);
        }
        return ValueRule.newBuilder()
                .setGeneratedSql(sql)
                .addAllReads(used(columns, value))
                .build();
    }

    public static Check check(List<Field> columns, String name, String sql) {
        String subject = "The constraint " + name;
        Expression condition = lasting(columns, sql, subject);
        if (!condition.dataType().equals(DataTypes.BooleanType)) {
            throw INVALID_ARGUMENT.error(
                    "%s must be a condition, but is %s.",
                    subject, condition.dataType().sql());
        }
        List<String> names = used(columns, condition);
        List<Field> read =
                columns.stream().filter(column -> names.contains(column.name())).toList();
        Check.Builder check = Check.newBuilder().setName(name).setSql(sql).addAllColumns(names);
        LogicalPlan kept = Catalyst.dataset(new org.apache.spark.sql.catalyst.plans.logical.Filter(
                        Catalyst.parse(sql),
                        Catalyst.unknownRows(SparkTypes.struct(read).asNullable())))
                .queryExecution()
                .optimizedPlan();
        // Servers compare a CHAR without its padding.
        if (!varies(condition)
                && !SparkTypes.declared(read).existsRecursively(CharType.class::isInstance)
                && kept instanceof org.apache.spark.sql.catalyst.plans.logical.Filter filter
                && filter.child() instanceof LogicalRDD
                && new V2ExpressionBuilder(filter.condition(), true).build().getOrElse(() -> null)
                        instanceof Predicate predicate) {
            new SparkPredicates(new Schema(read))
                    .translate(predicate)
                    .map(Filters::complement)
                    .ifPresent(check::setViolation);
        }
        return check.build();
    }

    /** What a statement gives a column that it leaves out, if anything. {@code given} finds the values that it has, by name. */
    public static Optional<Expression> omitted(
            TableSpec table, int column, Function<String, Optional<Expression>> given) {
        ValueRule rule = ValueRules.of(table, column);
        StructType types = SparkTypes.struct(table.schema().columns());
        org.apache.spark.sql.types.DataType type = types.apply(column).dataType();
        if (rule.hasDefaultSql()) {
            return Optional.of(Catalyst.cast(Catalyst.parse(rule.getDefaultSql()), type));
        }
        if (table.schema().column(column).nullable()) {
            return Optional.of(new Literal(null, type));
        }
        if (rule.hasIdentity()) {
            return Optional.of(Literal.create(
                    type.equals(DataTypes.LongType) ? (Object) RowRules.NO_IDENTITY : (Object) Integer.MIN_VALUE,
                    type));
        }
        if (!rule.hasGeneratedSql()) {
            return Optional.empty();
        }
        return Optional.of(Catalyst.cast(
                Catalyst.replace(Catalyst.parse(rule.getGeneratedSql()), part -> {
                    int read = part instanceof UnresolvedAttribute name
                            ? table.schema().find(name.nameParts().head())
                            : -1;
                    return read < 0
                            ? Optional.empty()
                            : given.apply(table.schema().column(read).name())
                                    .or(() -> omitted(table, read, given))
                                    .map(value -> field(
                                            Catalyst.cast(
                                                    value, types.apply(read).dataType()),
                                            Scala.list(((UnresolvedAttribute) part).nameParts())));
                }),
                type));
    }

    private static Expression field(Expression column, List<String> path) {
        Expression value = column;
        for (String step : path.subList(1, path.size())) {
            value = new UnresolvedExtractValue(value, Literal.create(step, DataTypes.StringType));
        }
        return value;
    }
}
