package io.firth.spark.write;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import io.firth.spark.types.Catalyst;
import io.firth.spark.types.Scala;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BindReferences;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.execution.LogicalRDD;

/** Expressions that were resolved on the driver, for tasks to work out row by row. */
public record RowProjection(ArrayList<ArrayList<Expression>> steps) implements Serializable {
    /** For projections over {@link Catalyst#unknownRows}. {@code subject} is what an error calls their SQL. */
    public static RowProjection of(LogicalPlan plan, String subject) {
        ArrayList<ArrayList<Expression>> steps = new ArrayList<>();
        LogicalPlan node = Catalyst.dataset(plan).queryExecution().optimizedPlan();
        for (;
                node instanceof Project project && project.subqueries().isEmpty();
                node = node.children().head()) {
            steps.add(
                    0,
                    new ArrayList<>(Scala.<Expression>list(BindReferences.bindReferences(
                            project.expressions(),
                            org.apache.spark.sql.catalyst.expressions.package$.MODULE$.AttributeSeq(
                                    project.child().output())))));
        }
        if (!(node instanceof LogicalRDD)) {
            throw INVALID_ARGUMENT.error(
                    "%s may only use the values of one row: no subquery, aggregate, window or generator.", subject);
        }
        return new RowProjection(steps);
    }

    /** Not thread-safe. Each result is valid until the next. */
    public UnaryOperator<InternalRow> open(int partition) {
        List<UnsafeProjection> projections = steps.stream()
                .map(step -> UnsafeProjection.create(Scala.<Expression>seq(step)))
                .toList();
        projections.forEach(projection -> projection.initialize(partition));
        return row -> {
            InternalRow result = row;
            for (UnsafeProjection projection : projections) {
                result = projection.apply(result);
            }
            return result;
        };
    }
}
