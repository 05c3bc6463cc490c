package io.firth.spark.rule;

import com.google.common.collect.Lists;
import io.firth.spark.connect.Sessions;
import io.firth.spark.connect.SparkOptions;
import io.firth.spark.connect.SparkReleases;
import io.firth.spark.table.SchemaEvolution;
import io.firth.spark.table.Tables;
import io.firth.spark.types.Catalyst;
import io.firth.spark.types.Scala;
import io.firth.spec.TableSpec;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.UnresolvedRelation;
import org.apache.spark.sql.catalyst.analysis.UnresolvedStar;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.plans.logical.AppendData;
import org.apache.spark.sql.catalyst.plans.logical.Assignment;
import org.apache.spark.sql.catalyst.plans.logical.InsertAction;
import org.apache.spark.sql.catalyst.plans.logical.InsertStarAction;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.MergeIntoTable;
import org.apache.spark.sql.catalyst.plans.logical.OverwriteByExpression;
import org.apache.spark.sql.catalyst.plans.logical.OverwritePartitionsDynamic;
import org.apache.spark.sql.catalyst.plans.logical.UpdateAction;
import org.apache.spark.sql.catalyst.plans.logical.UpdateStarAction;
import org.apache.spark.sql.catalyst.plans.logical.V2WriteCommand;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.command.ExplainCommand;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import scala.jdk.javaapi.CollectionConverters;

/** Applies {@link SchemaEvolution} for a MERGE with that clause and for a write with {@code mergeSchema}, before Spark checks their columns. */
final class EvolvingWrites extends Rule<LogicalPlan> {
    /** Names the source's columns in assignments, where their own names could be the target's too. */
    private static final String FROM_SOURCE = "_firth_source_";

    private final SparkSession session;

    EvolvingWrites(SparkSession session) {
        this.session = session;
    }

    @Override
    public LogicalPlan apply(LogicalPlan plan) {
        LogicalPlan statement = TargetTable.statement(plan);
        if (statement instanceof MergeIntoTable merge
                && (merge.withSchemaEvolution()
                        || (SparkOptions.mergesSchema(Map.of())
                                && merge.targetTable().collectLeaves().head() instanceof UnresolvedRelation))) {
            return TargetTable.find(session, merge.targetTable())
                    .map(target -> evolve(plan, merge, target))
                    .orElse(plan);
        }
        if (statement instanceof V2WriteCommand write
                && write.isByName()
                && write.query().resolved()
                && wantsMerge(statement)) {
            return TargetTable.find(session, (LogicalPlan) write.table())
                    .map(target -> evolve(
                            plan,
                            target,
                            write.query().schema(),
                            columns -> OmittedColumns.fill(write.withNewTable(target.relation(columns)), columns)))
                    .orElse(plan);
        }
        return plan;
    }

    private static boolean wantsMerge(LogicalPlan write) {
        scala.collection.Map<String, String> options = write instanceof AppendData append
                ? append.writeOptions()
                : write instanceof OverwriteByExpression overwrite
                        ? overwrite.writeOptions()
                        : write instanceof OverwritePartitionsDynamic overwrite ? overwrite.writeOptions() : null;
        return options != null && SparkOptions.mergesSchema(CollectionConverters.asJava(options));
    }

    /** The table changes only if Spark finds no fault with the statement, and not for an EXPLAIN. */
    private LogicalPlan evolve(
            LogicalPlan plan, TargetTable target, StructType data, Function<TableSpec, LogicalPlan> statement) {
        TableSpec preview = SchemaEvolution.preview(Tables.checkWritable(target.spec()), data);
        if (preview.schemaId() == target.spec().schemaId()) {
            return TargetTable.statement(plan) instanceof MergeIntoTable
                    ? TargetTable.mapStatement(plan, any -> statement.apply(preview))
                    : plan;
        }
        LogicalPlan tried =
                AnalyzedRows.analyzed(session, TargetTable.mapStatement(plan, any -> statement.apply(preview)));
        if (Sessions.runningQuery()
                .filter(query -> query.logical() instanceof ExplainCommand)
                .isPresent()) {
            return tried;
        }
        TableSpec evolved = SchemaEvolution.merge(target.table().endpoint(), target.spec(), data);
        return TargetTable.mapStatement(plan, any -> statement.apply(evolved));
    }

    /** As in Delta, the table gets the source's columns that an action sets, and a star stands for the source's columns. */
    private LogicalPlan evolve(LogicalPlan plan, MergeIntoTable merge, TargetTable target) {
        List<StructField> source =
                List.of(AnalyzedRows.analyzed(session, TargetTable.mapStatement(plan, any -> merge.sourceTable()))
                        .schema()
                        .fields());
        List<Assignment> all = source.stream()
                .map(column ->
                        new Assignment(Catalyst.column(column.name()), Catalyst.column(FROM_SOURCE + column.name())))
                .toList();
        LogicalPlan explicit = (LogicalPlan) merge.mapExpressions(action -> action instanceof UpdateStarAction update
                ? SparkReleases.create(UpdateAction.class, update.condition(), Scala.seq(all))
                : action instanceof InsertStarAction insert
                        ? new InsertAction(insert.condition(), Scala.seq(all))
                        : action);
        List<List<String>> assigned = RuledColumns.assigned(explicit);
        // An explicit assignment may set a column from anything, so the source's type says nothing about it.
        boolean widens = !explicit.equals(merge);
        StructType data = new StructType(source.stream()
                .filter(column -> widens
                        || !(column.dataType() instanceof NumericType)
                        || target.spec().schema().find(column.name()) < 0)
                .filter(column -> assigned.stream()
                        .anyMatch(name -> name.get(name.size() - 1).equalsIgnoreCase(column.name())
                                && (name.size() == 1
                                        || (name.size() == 2
                                                && target.spec().schema().find(name.get(0)) < 0))))
                .toArray(StructField[]::new));
        LogicalPlan renamed = Catalyst.project(
                Scala.<NamedExpression>concat(
                        List.of(new UnresolvedStar(scala.Option.empty())),
                        Lists.transform(
                                source,
                                column -> Catalyst.alias(Catalyst.column(column.name()), FROM_SOURCE + column.name()))),
                merge.sourceTable());
        return evolve(
                plan,
                target,
                data,
                columns -> SparkReleases.copy(
                        explicit,
                        Map.of(
                                "targetTable",
                                target.replaceIn(merge.targetTable(), columns),
                                "sourceTable",
                                renamed,
                                "withSchemaEvolution",
                                false)));
    }
}
