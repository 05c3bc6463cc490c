package io.firth.spark.rule;

import static io.firth.ErrorCode.UNSUPPORTED;

import io.firth.proto.ValueRule;
import io.firth.spark.types.Catalyst;
import io.firth.spark.types.Scala;
import io.firth.spark.write.ValueSql;
import io.firth.spec.TableSpec;
import io.firth.spec.ValueRules;
import io.firth.table.Field;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Assignment;
import org.apache.spark.sql.catalyst.plans.logical.InsertAction;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.MergeAction;
import org.apache.spark.sql.catalyst.plans.logical.MergeIntoTable;
import org.apache.spark.sql.catalyst.plans.logical.SubqueryAlias;
import org.apache.spark.sql.catalyst.plans.logical.UpdateAction;
import org.apache.spark.sql.catalyst.plans.logical.UpdateStarAction;
import org.apache.spark.sql.catalyst.plans.logical.UpdateTable;
import org.apache.spark.sql.catalyst.rules.Rule;

/** Keeps an UPDATE or a MERGE to what the table says of its generated and identity columns. */
final class RuledColumns extends Rule<LogicalPlan> {
    private final SparkSession session;

    RuledColumns(SparkSession session) {
        this.session = session;
    }

    @Override
    public LogicalPlan apply(LogicalPlan plan) {
        LogicalPlan statement = TargetTable.statement(plan);
        if (!(statement instanceof UpdateTable || statement instanceof MergeIntoTable) || statement.resolved()) {
            return plan;
        }
        Optional<TableSpec> found =
                TargetTable.find(session, statement.children().head()).map(TargetTable::spec);
        if (found.isEmpty()) {
            return plan;
        }
        TableSpec table = found.get();
        String qualifier = statement.children().head() instanceof SubqueryAlias target
                ? target.alias()
                : table.meta().getName();
        for (Expression part : Scala.<Expression>list(statement.expressions())) {
            if (part instanceof UpdateStarAction) {
                Arrays.stream(table.allColumns())
                        .filter(column -> ValueRules.of(table, column).hasIdentity())
                        .forEach(column -> checkUpdate(table, column));
            } else if (part instanceof UpdateAction || part instanceof Assignment) {
                keys(part)
                        .map(name -> column(table, qualifier, name))
                        .filter(column -> column >= 0)
                        .forEach(column -> checkUpdate(table, column));
            }
        }
        return TargetTable.mapStatement(plan, same -> (LogicalPlan) same.mapExpressions(
                part -> part instanceof InsertAction insert ? completed(table, qualifier, insert) : part));
    }

    /** The names that a statement's assignments set. */
    static List<List<String>> assigned(LogicalPlan statement) {
        return Scala.<Expression>list(statement.expressions()).stream()
                .flatMap(RuledColumns::keys)
                .toList();
    }

    private static Stream<List<String>> keys(Expression part) {
        if (part instanceof Assignment assignment) {
            return assignment.key() instanceof UnresolvedAttribute name
                    ? Stream.of(Scala.list(name.nameParts()))
                    : Stream.empty();
        }
        return part instanceof MergeAction
                ? Scala.list(part.children()).stream().flatMap(RuledColumns::keys)
                : Stream.empty();
    }

    /** As Spark reads a name: the column after the table's alias or name, or else its first part. -1 if there is none. */
    private static int column(TableSpec table, String qualifier, List<String> name) {
        for (int part = name.size() - 1; part > 0; part--) {
            int column = table.schema().find(name.get(part));
            if (column >= 0 && name.get(part - 1).equalsIgnoreCase(qualifier)) {
                return column;
            }
        }
        return table.schema().find(name.get(0));
    }

    private static void checkUpdate(TableSpec table, int column) {
        ValueRule rule = ValueRules.of(table, column);
        if (rule.hasGeneratedSql() || (rule.hasIdentity() && !rule.getIdentity().getMayBeGiven())) {
            throw UNSUPPORTED.error(
                    "Column '%s' of %s is GENERATED ALWAYS, so an update cannot set it. Name only the other columns.",
                    table.schema().column(column).name(), table);
        }
    }

    /** Spark fills in defaults and nulls itself. */
    private static Expression completed(TableSpec table, String qualifier, InsertAction insert) {
        List<Assignment> assignments = new ArrayList<>(Scala.list(insert.assignments()));
        Map<String, Expression> given = new HashMap<>();
        for (Assignment assignment : assignments) {
            int column = keys(assignment)
                    .mapToInt(name -> column(table, qualifier, name))
                    .findFirst()
                    .orElse(-1);
            if (column < 0) {
                return insert;
            }
            given.put(table.schema().column(column).name(), assignment.value());
        }
        for (int column : table.allColumns()) {
            Field field = table.schema().column(column);
            if (!given.containsKey(field.name())
                    && !field.nullable()
                    && !ValueRules.of(table, column).hasDefaultSql()) {
                ValueSql.omitted(table, column, name -> Optional.ofNullable(given.get(name)))
                        .ifPresent(value -> assignments.add(new Assignment(Catalyst.column(field.name()), value)));
            }
        }
        return new InsertAction(insert.condition(), Scala.seq(assignments));
    }
}
