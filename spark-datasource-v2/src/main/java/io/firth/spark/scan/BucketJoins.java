package io.firth.spark.scan;

import io.firth.spark.connect.Sessions;
import io.firth.spark.types.Scala;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.planning.ExtractEquiJoinKeys;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;
import org.apache.spark.sql.execution.datasources.v2.V2ScanPartitioningAndOrdering;
import org.apache.spark.sql.execution.dynamicpruning.PartitionPruning;
import org.apache.spark.sql.internal.SQLConf;

/**
 * Groups the tasks of two scans by bucket where that spares their join its shuffle. Spark runs a scan that reports its buckets
 * as one task for each, whatever the query, so no other scan reports them.
 */
public final class BucketJoins extends Rule<LogicalPlan> {
    private static final BucketJoins RULE = new BucketJoins();

    private BucketJoins() {}

    /** As one of the session's own optimizations, since those alone run after scans are made. They also need no extension. */
    public static synchronized void install(SparkSession session) {
        List<Rule<LogicalPlan>> rules = Scala.list(session.experimental().extraOptimizations());
        if (!rules.contains(RULE)) {
            session.experimental().extraOptimizations_$eq(Scala.seq(Scala.concat(rules, List.of(RULE))));
        }
    }

    @Override
    public LogicalPlan apply(LogicalPlan plan) {
        return Sessions.usesBuckets() && group(plan) ? V2ScanPartitioningAndOrdering.apply(plan) : plan;
    }

    /** From the bottom up. Returns whether it grouped any scan. */
    private static boolean group(LogicalPlan plan) {
        boolean grouped = false;
        for (LogicalPlan child : Scala.list(plan.children())) {
            grouped |= group(child);
        }
        return (plan instanceof Join join && groupSides(join)) || grouped;
    }

    private static boolean groupSides(Join join) {
        scala.Option<? extends scala.Product> parts = ExtractEquiJoinKeys.unapply(join);
        if (parts.isEmpty()) {
            return false;
        }
        List<Expression> leftKeys = keys(parts.get().productElement(1));
        List<Expression> rightKeys = keys(parts.get().productElement(2));
        if (leftKeys.size() > 1
                && (Boolean) SQLConf.get().getConf(SQLConf.REQUIRE_ALL_CLUSTER_KEYS_FOR_CO_PARTITION())) {
            return false;
        }
        for (int i = 0; i < leftKeys.size(); i++) {
            TableScan left = bucketedBy(leftKeys.get(i), join.left()).orElse(null);
            TableScan right = bucketedBy(rightKeys.get(i), join.right()).orElse(null);
            if (left != null
                    && right != null
                    && left.hashesLike(right)
                    && !isBroadcast(join)
                    && left.suitsBucketTasks()
                    && right.suitsBucketTasks()) {
                left.groupByBucket();
                right.groupByBucket();
                return true;
            }
        }
        return false;
    }

    @SuppressWarnings("unchecked")
    private static List<Expression> keys(Object side) {
        return Scala.list((scala.collection.Seq<Expression>) side);
    }

    private static boolean isBroadcast(Join join) {
        return PartitionPruning.canPlanAsBroadcastHashJoin(join, SQLConf.get());
    }

    /** The scan whose bucket key this is, if its rows reach the top of the plan without a shuffle. */
    private static Optional<TableScan> bucketedBy(Expression key, LogicalPlan plan) {
        if (!(key instanceof Attribute column) || !plan.outputSet().contains(column)) {
            return Optional.empty();
        }
        int position = Scala.list(plan.output()).stream()
                .map(Attribute::exprId)
                .toList()
                .indexOf(column.exprId());
        if (plan instanceof DataSourceV2ScanRelation relation && relation.scan() instanceof TableScan scan) {
            return Optional.of(scan).filter(found -> found.hasBucketKeyAt(position));
        }
        if (plan instanceof Filter filter) {
            return bucketedBy(column, filter.child());
        }
        if (plan instanceof Project project) {
            return bucketedBy(unaliased((Expression) project.projectList().apply(position)), project.child());
        }
        if (plan instanceof Aggregate groups) {
            return bucketedBy(
                    unaliased((Expression) groups.aggregateExpressions().apply(position)), groups.child());
        }
        if (plan instanceof Join join) {
            return bucketedBy(column, join.left())
                    .or(() -> bucketedBy(column, join.right()))
                    .filter(scan -> scan.groupsByBucket() || isBroadcast(join));
        }
        return Optional.empty();
    }

    private static Expression unaliased(Expression column) {
        return column instanceof Alias alias ? alias.child() : column;
    }
}
