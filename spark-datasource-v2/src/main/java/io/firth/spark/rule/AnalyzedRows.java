package io.firth.spark.rule;

import io.firth.spark.connect.SparkReleases;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.QueryPlanningTracker;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.V2WriteCommand;
import org.apache.spark.sql.catalyst.rules.Rule;

/** Analyzes the rows of a DataFrame's write by name, which {@code writeTo} hands over unresolved, so that the next rules know their columns. */
final class AnalyzedRows extends Rule<LogicalPlan> {
    private final SparkSession session;

    AnalyzedRows(SparkSession session) {
        this.session = session;
    }

    static LogicalPlan analyzed(SparkSession session, LogicalPlan plan) {
        return session.sessionState()
                .analyzer()
                .executeAndCheck(plan, SparkReleases.create(QueryPlanningTracker.class));
    }

    @Override
    public LogicalPlan apply(LogicalPlan plan) {
        return plan instanceof V2WriteCommand write
                        && write.isByName()
                        && !write.query().resolved()
                        && TargetTable.find(session, (LogicalPlan) write.table())
                                .isPresent()
                ? (LogicalPlan) write.withNewQuery(analyzed(session, write.query()))
                : plan;
    }
}
