package io.firth.spark.rule;

import io.firth.spark.connect.SparkReleases;
import io.firth.spark.table.WritableTable;
import io.firth.spark.types.Scala;
import io.firth.spark.types.SparkTypes;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.plans.logical.InsertIntoStatement;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.V2WriteCommand;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.types.StructField;
import scala.jdk.javaapi.CollectionConverters;

/** Writes null to the nullable columns that a write by name leaves out, which Spark 4.0 does only for its own tables. */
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
        List<String> constant = CollectionConverters.asJava(insert.partitionSpec()).entrySet().stream()
                .filter(column -> column.getValue().isDefined())
                .map(Map.Entry::getKey)
                .toList();
        List<Field> omitted = omitted(
                target.spec(), Stream.concat(given.stream(), constant.stream()).toList());
        omitted.forEach(column -> given.add(column.name()));
        return omitted.isEmpty()
                ? insert
                : SparkReleases.copy(
                        insert,
                        Map.of(
                                "userSpecifiedCols",
                                listed ? Scala.seq(given) : insert.userSpecifiedCols(),
                                "query",
                                withNulls(insert.query(), omitted)));
    }

    /** Spark resolves a DataFrame's target and checks its columns in one go, so this has to find the table first. */
    private LogicalPlan fill(V2WriteCommand write) {
        List<Field> omitted = List.of();
        if (write.isByName() && write.query().resolved()) {
            Optional<TableSpec> target = TargetTables.find(session, (LogicalPlan) write.table());
            omitted = target.map(table ->
                            omitted(table, List.of(write.query().schema().fieldNames())))
                    .orElse(omitted);
        }
        return (LogicalPlan) (omitted.isEmpty() ? write : write.withNewQuery(withNulls(write.query(), omitted)));
    }

    private static List<Field> omitted(TableSpec table, List<String> given) {
        // With a mistyped name among them, Spark's own error says the most.
        boolean allKnown = given.stream().allMatch(name -> table.schema().find(name) >= 0);
        return table.schema().columns().stream()
                .filter(column ->
                        allKnown && column.nullable() && given.stream().noneMatch(column.name()::equalsIgnoreCase))
                .toList();
    }

    private static LogicalPlan withNulls(LogicalPlan query, List<Field> omitted) {
        List<NamedExpression> columns = new ArrayList<>(CollectionConverters.asJava(query.output()));
        for (StructField column : SparkTypes.struct(omitted).fields()) {
            columns.add(new Alias(
                    new org.apache.spark.sql.catalyst.expressions.Literal(null, column.dataType()),
                    column.name(),
                    NamedExpression.newExprId(),
                    Scala.seq(List.of()),
                    scala.Option.empty(),
                    Scala.seq(List.of())));
        }
        return new Project(Scala.seq(columns), query);
    }
}
