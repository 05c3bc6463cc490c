package io.firth.spark.connect;

import java.time.ZoneId;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.execution.QueryExecution;
import org.jspecify.annotations.Nullable;

/** What Firth needs of the driver's Spark session. Much of it is Spark's internal API, so it is kept here. */
public final class Sessions {
    private Sessions() {}

    public static Configuration hadoop() {
        return SparkSession.active().sessionState().newHadoopConf();
    }

    public static ZoneId timeZone() {
        return DateTimeUtils.getZoneId(
                org.apache.spark.sql.internal.SQLConf.get().sessionLocalTimeZone());
    }

    public static int parallelism() {
        return SparkSession.active().sparkContext().defaultParallelism();
    }

    /** Whether Spark uses a scan's buckets in joins. */
    public static boolean usesBuckets() {
        return org.apache.spark.sql.internal.SQLConf.get().v2BucketingEnabled();
    }

    public static boolean isInMicroBatch() {
        return SparkSession.active().sparkContext().getLocalProperty("sql.streaming.queryId") != null;
    }

    /** The one that the calling thread runs, or works for. */
    public static Optional<QueryExecution> runningQuery() {
        return query(executionId());
    }

    /** Tells, from any thread, whether the query that the calling thread runs is still running. */
    public static BooleanSupplier currentQuery() {
        String id = executionId();
        return () -> query(id).isPresent();
    }

    private static @Nullable String executionId() {
        return SparkSession.active()
                .sparkContext()
                .getLocalProperty(org.apache.spark.sql.execution.SQLExecution.EXECUTION_ID_KEY());
    }

    private static Optional<QueryExecution> query(@Nullable String id) {
        return Optional.ofNullable(id)
                .map(known -> org.apache.spark.sql.execution.SQLExecution.getQueryExecution(Long.parseLong(known)));
    }
}
