package io.firth.spark.rule;

import io.firth.spark.connect.SparkReleases;
import io.firth.spark.table.CreateStatement;
import io.firth.spark.table.ReadableTable;
import io.firth.spark.types.Scala;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.analysis.ResolvedTable;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.ShowCreateTable;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.unsafe.types.UTF8String;

/** Answers SHOW CREATE TABLE with a {@link CreateStatement}. */
final class ShownDefinitions extends Rule<LogicalPlan> {
    @Override
    public LogicalPlan apply(LogicalPlan plan) {
        if (plan instanceof ShowCreateTable show
                && !show.asSerde()
                && show.child() instanceof ResolvedTable resolved
                && resolved.table() instanceof ReadableTable table) {
            InternalRow row = new GenericInternalRow(
                    new Object[] {UTF8String.fromString(CreateStatement.of(resolved.name(), table))});
            return SparkReleases.create(LocalRelation.class, show.output(), Scala.seq(List.of(row)));
        }
        return plan;
    }
}
