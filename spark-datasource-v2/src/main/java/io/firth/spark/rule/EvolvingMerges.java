package io.firth.spark.rule;

import io.firth.spark.table.SchemaEvolution;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.MergeIntoTable;
import org.apache.spark.sql.catalyst.plans.logical.WithCTE;
import org.apache.spark.sql.catalyst.rules.Rule;

/** Finds a MERGE with {@link SchemaEvolution} in the plan, where one that is made from a DataFrame shows too. */
final class EvolvingMerges extends Rule<LogicalPlan> {
    private final SparkSession session;

    EvolvingMerges(SparkSession session) {
        this.session = session;
    }

    @Override
    public LogicalPlan apply(LogicalPlan plan) {
        if (plan instanceof MergeIntoTable merge && merge.withSchemaEvolution()) {
            TargetTables.find(session, merge.targetTable()).ifPresent(table -> {
                throw SchemaEvolution.refusal(table);
            });
        }
        return plan instanceof WithCTE ? plan.mapChildren(this::apply) : plan;
    }
}
