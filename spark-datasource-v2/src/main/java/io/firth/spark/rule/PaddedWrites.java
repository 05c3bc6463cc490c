package io.firth.spark.rule;

import io.firth.spark.table.WritableTable;
import io.firth.spark.types.Catalyst;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.V2WriteCommand;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;

/**
 * Works around a fault of Spark 4.0, whose optimizer fails on a UNION that is written to a CHAR or VARCHAR column. It lifts the padded values' metadata to the top of the plan,
 * where that no longer matches the table. Nothing needs it once the values are padded.
 */
final class PaddedWrites extends Rule<LogicalPlan> {
    @Override
    public LogicalPlan apply(LogicalPlan plan) {
        if (plan.resolved()
                && plan instanceof V2WriteCommand write
                && write.table() instanceof DataSourceV2Relation relation
                && relation.table() instanceof WritableTable
                && write.query() instanceof Project outer
                && outer.child() instanceof Project padded) {
            LogicalPlan plain = (LogicalPlan) padded.mapExpressions(value -> value instanceof Alias named
                            && named.explicitMetadata()
                                    .exists(metadata -> CharVarcharUtils.getRawType(metadata)
                                            .isDefined())
                    ? Catalyst.alias(named.child(), named.name(), named.exprId())
                    : value);
            return (LogicalPlan) write.withNewQuery(outer.mapChildren(any -> plain));
        }
        return plan;
    }
}
