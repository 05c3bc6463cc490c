package io.firth.spark.feed;

import com.google.common.math.LongMath;
import io.firth.client.read.Lease;
import io.firth.lake.plan.Planner;
import io.firth.lake.plan.ScanRequest;
import io.firth.lake.plan.Splits;
import io.firth.proto.BucketRange;
import io.firth.proto.Filter;
import io.firth.proto.LeaseMeta;
import io.firth.proto.SplitMeta;
import io.firth.spark.connect.SparkOptions;
import io.firth.spark.connect.StartupPoint;
import io.firth.spark.scan.FreezingScan;
import io.firth.spark.scan.ScanMetrics;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.streaming.MicroBatchStream;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** A read of a feed. As a batch it is frozen once, and gives what a stream with the same start would give up to now. */
final class FeedScan extends FreezingScan {
    private final FeedTasks tasks;
    private final StructType schema;
    private final Filter position;
    private final @Nullable List<BucketRange> given;
    private final String description;
    private final BiFunction<FeedTasks, String, MicroBatchStream> streams;
    private List<SplitMeta> currentRows = List.of();
    private List<BucketRange> ranges = List.of();
    private Optional<Lease> logLease = Optional.empty();

    /** {@code position} is a filter on the offset as column 0 and the timestamp as column 1. */
    FeedScan(
            FeedTasks tasks,
            StructType schema,
            Filter position,
            @Nullable List<BucketRange> given,
            String description,
            BiFunction<FeedTasks, String, MicroBatchStream> streams) {
        super(tasks.scan());
        this.tasks = tasks;
        this.schema = schema;
        this.position = position;
        this.given = given;
        this.description = description;
        this.streams = streams;
    }

    @Override
    protected void freeze(ScanRequest request, Lease lease) {
        StartupPoint start = StartupPoint.of(tasks.scan().options(), SparkOptions.StartupMode.EARLIEST);
        if (given != null) {
            ranges = given;
        } else if (start.mode() == SparkOptions.StartupMode.FULL) {
            SparkOptions.checkHasNoEnd(tasks.scan().options());
            currentRows = new Planner(request, lease, tasks.scan().endpoint()::hadoop)
                    .plan()
                    .splits();
        } else if (start.mode() != SparkOptions.StartupMode.LATEST) {
            Bounds since = start.time().isPresent()
                    ? new Bounds(LongMath.saturatedMultiply(start.time().getAsLong(), 1000), Long.MAX_VALUE)
                    : Bounds.ANY;
            Map<String, String> options = tasks.scan().options();
            Bounds until = SparkOptions.ENDING_TIMESTAMP
                    .find(options)
                    .map(time ->
                            new Bounds(Long.MIN_VALUE, StartupPoint.micros(SparkOptions.ENDING_TIMESTAMP.name(), time)))
                    .orElse(Bounds.ANY);
            Bounds versions = new Bounds(
                    start.version().orElse(Long.MIN_VALUE),
                    SparkOptions.ENDING_VERSION.find(options).orElse(Long.MAX_VALUE));
            ranges = new FeedPlanner(
                            request,
                            Bounds.of(position, 0),
                            Bounds.of(position, 1).and(since).and(until),
                            versions,
                            Optional.of(since.and(until))
                                    .filter(any -> start.version().isPresent()
                                            || SparkOptions.STARTING_TIMESTAMP
                                                    .find(options)
                                                    .isPresent()))
                    .plan(lease);
            logLease = Optional.of(lease);
        } else {
            lease.put(LeaseMeta.newBuilder());
        }
    }

    @Override
    protected long estimatedRows() {
        return currentRows.stream().mapToLong(Splits::rows).sum()
                + ranges.stream()
                        .mapToLong(range -> range.getTo() - range.getFrom())
                        .sum();
    }

    @Override
    protected InputPartition[] tasks() {
        return currentRows.isEmpty() ? tasks.changes(ranges, logLease) : tasks.currentRows(currentRows);
    }

    @Override
    protected CustomTaskMetric[] planMetrics() {
        return ScanMetrics.ofPlan(currentRows.size() + ranges.size(), currentRows);
    }

    @Override
    protected MicroBatchStream stream(String checkpointLocation) {
        return streams.apply(tasks, checkpointLocation);
    }

    @Override
    public StructType readSchema() {
        return schema;
    }

    @Override
    public String description() {
        return description;
    }
}
