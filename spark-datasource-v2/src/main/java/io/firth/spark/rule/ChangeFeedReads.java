package io.firth.spark.rule;

import io.firth.spark.connect.SparkOptions;
import io.firth.spark.connect.SparkReleases;
import io.firth.spark.feed.Feed;
import io.firth.spark.types.Scala;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.UnresolvedRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;

/** Has a read with the option {@code readChangeFeed} read {@code t$changes}. Spark gives a catalog no options, and the feed has other columns. */
final class ChangeFeedReads extends Rule<LogicalPlan> {
    private final SparkSession session;

    ChangeFeedReads(SparkSession session) {
        this.session = session;
    }

    @Override
    public LogicalPlan apply(LogicalPlan plan) {
        if (plan instanceof UnresolvedRelation read
                && SparkOptions.isOn(SparkOptions.READ_CHANGE_FEED, read.options())
                && !SparkOptions.hasTimeTravel(read.options())
                && TargetTable.find(session, plan).isPresent()) {
            List<String> name = new ArrayList<>(Scala.list(read.multipartIdentifier()));
            name.add(name.remove(name.size() - 1) + "$" + Feed.CHANGES.suffix());
            return SparkReleases.copy(plan, Map.of("multipartIdentifier", Scala.seq(name)));
        }
        return plan.resolved() ? plan : plan.mapChildren(this::apply);
    }
}
