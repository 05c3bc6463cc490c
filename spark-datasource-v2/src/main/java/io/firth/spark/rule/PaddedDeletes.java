package io.firth.spark.rule;

import io.firth.spark.connect.SparkReleases;
import io.firth.spark.table.WritableTable;
import java.util.Map;
import org.apache.spark.sql.catalyst.plans.logical.DeleteFromTable;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.SubqueryAlias;
import org.apache.spark.sql.catalyst.plans.logical.WithCTE;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;

/**
 * Spark 4.0.1 pads the CHAR columns of a DELETE's table as if it were read, and then no longer finds the table under the
 * padding. Spark's writes have padded the values already, so it can go.
 */
final class PaddedDeletes extends Rule<LogicalPlan> {
    @Override
    public LogicalPlan apply(LogicalPlan plan) {
        if (plan instanceof DeleteFromTable) {
            return plan.mapChildren(PaddedDeletes::unpadded);
        }
        return plan instanceof WithCTE ? plan.mapChildren(this::apply) : plan;
    }

    private static LogicalPlan unpadded(LogicalPlan target) {
        if (target instanceof Project padding
                && padding.child() instanceof DataSourceV2Relation relation
                && relation.table() instanceof WritableTable) {
            return SparkReleases.copy(relation, Map.of("output", padding.output()));
        }
        return target instanceof SubqueryAlias ? target.mapChildren(PaddedDeletes::unpadded) : target;
    }
}
