package io.firth.spark.stream;

import static io.firth.ErrorCode.UNSUPPORTED;

import java.util.Map;
import java.util.UUID;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * The streaming query that the calling thread runs, of which Spark tells a connector nothing. Its class is in another
 * package from Spark 4.1 on, so it is reached by name.
 */
final class RunningQuery {
    private RunningQuery() {}

    /** With its sources, once they are all made. */
    static LogicalPlan plan() {
        return (LogicalPlan) get("logicalPlan");
    }

    static Path checkpoint() {
        return new Path((String) get("resolvedCheckpointRoot"));
    }

    /** With {@code Trigger.Once}. */
    static boolean hasOneBatch() {
        return get("trigger").getClass().getSimpleName().startsWith("OneTimeTrigger");
    }

    private static Object get(String property) {
        SparkSession session = SparkSession.active();
        Map<UUID, ?> queries = session.sharedState().activeStreamingQueries();
        String id = session.sparkContext().getLocalProperty("sql.streaming.queryId");
        Object query = id == null ? null : queries.get(UUID.fromString(id));
        if (query == null) {
            throw UNSUPPORTED.error("A stream of Firth runs only in the micro-batches of a streaming query.");
        }
        try {
            return query.getClass().getMethod(property).invoke(query);
        } catch (ReflectiveOperationException e) {
            throw UNSUPPORTED.causedBy(e, "This Spark is newer than this Firth knows (%s). Upgrade Firth.", e);
        }
    }
}
