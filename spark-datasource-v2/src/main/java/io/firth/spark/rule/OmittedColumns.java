package io.firth.spark.rule;

import io.firth.spark.connect.SparkReleases;
import io.firth.spark.table.WritableTable;
import io.firth.spark.types.Catalyst;
import io.firth.spark.types.Scala;
import io.firth.spark.write.ValueSql;
import io.firth.spec.TableSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.plans.logical.InsertIntoStatement;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.V2WriteCommand;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.types.DataTypes;
import scala.jdk.javaapi.CollectionConverters;

/** Gives the columns that a write by name leaves out their defaults, or null, which Spark 4.0 does only for its own tables. */
final class OmittedColumns extends Rule<LogicalPlan> {
    private final SparkSession session;

    OmittedColumns(SparkSession session) {
        this.session = session;
    }

    @Override
    public LogicalPlan apply(LogicalPlan plan) {
        if (plan instanceof InsertIntoStatement insert) {
            return fill(insert);
        }
        if (plan instanceof V2WriteCommand write) {
            return fill(write);
        }
        return plan.resolved() ? plan : plan.mapChildren(this::apply);
    }

    private static LogicalPlan fill(InsertIntoStatement insert) {
        boolean listed = insert.userSpecifiedCols().nonEmpty();
        if (!(insert.table() instanceof DataSourceV2Relation relation
                        && relation.table() instanceof WritableTable target)
                || !insert.query().resolved()
                || (listed
                        ? insert.userSpecifiedCols().size()
                                != insert.query().output().size()
                        : !insert.byName())) {
            return insert;
        }
        List<String> given = new ArrayList<>(
                listed
                        ? CollectionConverters.asJava(insert.userSpecifiedCols())
                        : List.of(insert.query().schema().fieldNames()));
        Map<String, Expression> values = byName(given, insert.query());
        CollectionConverters.asJava(insert.partitionSpec()).forEach((name, value) -> {
            if (value.isDefined()) {
                values.put(name, Literal.create(value.get(), DataTypes.StringType));
            }
        });
        List<Alias> omitted = omitted(target.spec(), values);
        omitted.forEach(column -> given.add(column.name()));
        return omitted.isEmpty()
                ? insert
                : SparkReleases.copy(
                        insert,
                        Map.of(
                                "userSpecifiedCols",
                                listed ? Scala.seq(given) : insert.userSpecifiedCols(),
                                "query",
                                with(insert.query(), omitted)));
    }

    /** Spark resolves a DataFrame's target and checks its columns in one go, so this has to find the table first. */
    private LogicalPlan fill(V2WriteCommand write) {
        return !write.isByName() || !write.query().resolved()
                ? (LogicalPlan) write
                : TargetTable.find(session, (LogicalPlan) write.table())
                        .map(target -> fill(write, target.spec()))
                        .orElse((LogicalPlan) write);
    }

    static LogicalPlan fill(V2WriteCommand write, TableSpec table) {
        List<Alias> omitted =
                omitted(table, byName(List.of(write.query().schema().fieldNames()), write.query()));
        return (LogicalPlan) (omitted.isEmpty() ? write : write.withNewQuery(with(write.query(), omitted)));
    }

    private static Map<String, Expression> byName(List<String> names, LogicalPlan query) {
        Map<String, Expression> values = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        IntStream.range(0, names.size())
                .forEach(i -> values.put(names.get(i), query.output().apply(i)));
        return values;
    }

    private static List<Alias> omitted(TableSpec table, Map<String, Expression> given) {
        // With a mistyped name among them, Spark's own error says the most.
        boolean allKnown =
                given.keySet().stream().allMatch(name -> table.schema().find(name) >= 0);
        return table.schema().names().stream()
                .filter(name -> allKnown && !given.containsKey(name))
                .flatMap(name -> ValueSql.omitted(
                        table, table.schema().indexOf(name), read -> Optional.ofNullable(given.get(read)))
                        .map(value -> Catalyst.alias(value, name))
                        .stream())
                .toList();
    }

    private static LogicalPlan with(LogicalPlan query, List<Alias> omitted) {
        return Catalyst.project(Scala.<NamedExpression>concat(Scala.list(query.output()), omitted), query);
    }
}
