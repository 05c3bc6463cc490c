package io.firth.spark.write;

import static io.firth.ErrorCode.INVALID_OPTION;
import static io.firth.ErrorCode.INVALID_ROW;

import com.google.common.primitives.Ints;
import io.firth.proto.Check;
import io.firth.proto.ValueRule;
import io.firth.spark.types.Catalyst;
import io.firth.spark.types.Scala;
import io.firth.spark.types.SparkTypes;
import io.firth.spec.TableSpec;
import io.firth.spec.ValueRules;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Coalesce;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** Works out the {@link RowRules} of a write, on the driver. */
final class RowRulesBuilder {
    private final TableSpec table;
    private final WriteColumns given;
    private final RowRules.Origin origin;
    private final StructType types;
    /** By column, in the order of the completed rows. */
    private final Map<Integer, Expression> values = new LinkedHashMap<>();

    private final List<Expression> failures = new ArrayList<>();
    private final ArrayList<RowRules.Demand> demands = new ArrayList<>();

    RowRulesBuilder(TableSpec table, WriteColumns given, RowRules.Origin origin) {
        this.table = table;
        this.given = given;
        this.origin = origin;
        types = SparkTypes.struct(table.schema().columns());
    }

    private String name(int column) {
        return table.schema().column(column).name();
    }

    private Expression typed(Expression value, int column) {
        return Catalyst.cast(
                value,
                ValueRules.of(table, column).hasIdentity()
                        ? DataTypes.LongType
                        : types.apply(column).dataType().asNullable());
    }

    /** For a value that Spark has not padded to its CHAR, or held to its VARCHAR. */
    private Expression made(String sql, int column) {
        return CharVarcharUtils.stringLengthCheck(
                typed(Catalyst.parse(sql), column),
                SparkTypes.declared(List.of(table.schema().column(column)))
                        .apply(0)
                        .dataType());
    }

    RowRules build(Optional<String> region) {
        LogicalPlan input = Catalyst.unknownRows(given.input().asNullable());
        for (int i = 0; i < given.ids().length; i++) {
            values.put(given.ids()[i], typed(input.output().apply(given.positions()[i]), given.ids()[i]));
        }
        for (int column : table.allColumns()) {
            fillIn(column);
        }
        LogicalPlan filled = named(input, List.of());
        values.replaceAll((column, value) -> Catalyst.column(name(column)));
        Map<Integer, Expression> generated = new LinkedHashMap<>();
        for (int column : table.allColumns()) {
            generate(column).ifPresent(value -> generated.put(column, value));
        }
        values.putAll(generated);
        LogicalPlan completed = named(filled, List.of());
        values.replaceAll((column, value) -> Catalyst.column(name(column)));
        generated.keySet().forEach(this::demandGenerated);
        for (Check check : table.meta().getChecksList()) {
            if (covers(check.getColumnsList(), "the constraint " + check.getName(), check.hasViolation())) {
                demand(check.getName(), check.getSql(), check.getColumnsList(), Catalyst.parse(check.getSql()));
            }
        }
        region.ifPresent(sql -> demand(
                "replaceWhere",
                sql,
                ValueSql.columnsOf(table.schema().columns(), sql, "replaceWhere"),
                Catalyst.parse(sql)));
        int[] ids = Ints.toArray(values.keySet());
        LogicalPlan checked = named(completed, failures);
        StructType schema =
                new StructType(Arrays.copyOf(Catalyst.dataset(checked).schema().fields(), ids.length));
        boolean isNew = origin == RowRules.Origin.NEW || origin == RowRules.Origin.PARTIAL;
        return new RowRules(
                new WriteColumns(schema, ids, IntStream.range(0, ids.length).toArray(), given.plainStrings()),
                RowProjection.of(checked, "A condition on written rows"),
                IntStream.range(0, ids.length)
                        .filter(i -> isNew && ValueRules.of(table, ids[i]).hasIdentity())
                        .toArray(),
                demands);
    }

    private LogicalPlan named(LogicalPlan child, List<Expression> more) {
        List<Alias> columns = new ArrayList<>();
        // The metadata has Spark compare a CHAR as it does in a query.
        values.forEach((column, value) -> columns.add(Catalyst.alias(value, types.apply(column))));
        more.forEach(value -> columns.add(Catalyst.alias(value, "broken")));
        return Catalyst.project(columns, child);
    }

    /** A keyed table keeps what a write leaves out, and its servers give a new key the constant defaults. */
    private void fillIn(int column) {
        ValueRule rule = ValueRules.of(table, column);
        if (values.containsKey(column)) {
            return;
        }
        if (origin == RowRules.Origin.PARTIAL && rule.hasIdentity()) {
            throw INVALID_OPTION.error(
                    "write.columns must name the identity column '%s' of %s, or new keys would have none.",
                    name(column), table);
        }
        if (rule.hasDefaultSql()
                && (!table.keyed()
                        || (origin == RowRules.Origin.NEW && rule.getConstant().isEmpty()))) {
            values.put(column, made(rule.getDefaultSql(), column));
        } else if (rule.hasIdentity() || !table.keyed()) {
            values.put(column, typed(new Literal(null, DataTypes.NullType), column));
        }
    }

    private Optional<Expression> generate(int column) {
        ValueRule rule = ValueRules.of(table, column);
        if (!rule.hasGeneratedSql()
                || origin == RowRules.Origin.RESTORED
                || !covers(
                        rule.getReadsList(),
                        "the generated column " + name(column),
                        !values.containsKey(column) && !mentions(rule.getReadsList()))) {
            return Optional.empty();
        }
        Expression made = made(rule.getGeneratedSql(), column);
        return Optional.of(
                origin == RowRules.Origin.UPDATED || !values.containsKey(column)
                        ? made
                        : new Coalesce(Scala.seq(List.of(Catalyst.column(name(column)), made))));
    }

    private void demandGenerated(int column) {
        ValueRule rule = ValueRules.of(table, column);
        if (Ints.contains(given.ids(), column) && origin != RowRules.Origin.UPDATED) {
            demand(
                    "of the generated column " + name(column),
                    rule.getGeneratedSql(),
                    Scala.concat(List.of(name(column)), rule.getReadsList()),
                    new EqualNullSafe(Catalyst.column(name(column)), made(rule.getGeneratedSql(), column)));
        }
    }

    private boolean mentions(List<String> columns) {
        return columns.stream().map(table.schema()::indexOf).anyMatch(values::containsKey);
    }

    /** Whether the rows have all of the columns. If not, the write is refused, unless the rule {@code mayBeLeft} to the servers or to the stored row. */
    private boolean covers(List<String> columns, String rule, boolean mayBeLeft) {
        Optional<String> missing = columns.stream()
                .filter(column -> !values.containsKey(table.schema().indexOf(column)))
                .findFirst();
        if (missing.isPresent() && !mayBeLeft) {
            throw INVALID_ROW.error(
                    "This write to %s must set the column '%s' too, because %s uses it.", table, missing.get(), rule);
        }
        return missing.isEmpty();
    }

    /** As in Delta, a condition that is null is broken. */
    private void demand(String name, String sql, List<String> shown, Expression condition) {
        int[] ids = Ints.toArray(values.keySet());
        demands.add(new RowRules.Demand(name, sql, TableSpec.positions(table.resolve(name, shown), ids)));
        failures.add(new Not(new EqualNullSafe(condition, Literal.TrueLiteral())));
    }
}
