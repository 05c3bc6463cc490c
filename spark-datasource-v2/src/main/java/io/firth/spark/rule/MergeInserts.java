package io.firth.spark.rule;

import io.firth.spark.table.WritableTable;
import io.firth.spark.types.Scala;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Assignment;
import org.apache.spark.sql.catalyst.plans.logical.InsertAction;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.MergeIntoTable;
import org.apache.spark.sql.catalyst.plans.logical.WithCTE;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;

/**
 * Spark turns a MERGE that only inserts into an append, which it then cannot resolve if a value is still marked as CHAR or
 * VARCHAR, since the table's columns no longer are. The values have been padded and checked by then, so the marks can go.
 */
final class MergeInserts extends Rule<LogicalPlan> {
    @Override
    public LogicalPlan apply(LogicalPlan plan) {
        if (plan instanceof MergeIntoTable merge
                && merge.targetTable().collectLeaves().head() instanceof DataSourceV2Relation relation
                && relation.table() instanceof WritableTable) {
            return (LogicalPlan) plan.mapExpressions(
                    part -> part instanceof InsertAction ? part.mapChildren(MergeInserts::withPlainValue) : part);
        }
        return plan instanceof WithCTE ? plan.mapChildren(this::apply) : plan;
    }

    private static Expression withPlainValue(Expression part) {
        return part instanceof Assignment assignment
                ? part.withNewChildren(Scala.seq(List.of(assignment.key(), unmarked(assignment.value()))))
                : part;
    }

    private static Expression unmarked(Expression value) {
        if (value instanceof Alias alias) {
            return unmarked(alias.child());
        }
        return value instanceof AttributeReference column ? CharVarcharUtils.cleanAttrMetadata(column) : value;
    }
}
