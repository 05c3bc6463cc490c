package io.firth.spark.scan;

import io.firth.client.read.Lease;
import io.firth.lake.plan.ScanRequest;
import java.util.OptionalLong;
import org.apache.spark.sql.connector.metric.CustomMetric;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.Statistics;
import org.apache.spark.sql.connector.read.SupportsReportStatistics;
import org.apache.spark.sql.connector.read.streaming.MicroBatchStream;

/** A scan that, as a batch, is frozen with the others of its query when Spark first asks about any of them. */
public abstract class FreezingScan implements FirthScan, SupportsReportStatistics, Batch {
    private record Estimate(OptionalLong sizeInBytes, OptionalLong numRows) implements Statistics {}

    private final FrozenRead read;
    private volatile boolean streaming;

    protected FreezingScan(ScanSpec spec) {
        read = FrozenRead.of(spec, (request, lease) -> {
            freeze(request, lease);
            return true;
        });
    }

    /** Called before any of the next three, with the scan's request at its query's moment. */
    protected abstract void freeze(ScanRequest request, Lease held);

    protected abstract long estimatedRows();

    protected abstract InputPartition[] tasks();

    protected abstract CustomTaskMetric[] planMetrics();

    protected abstract MicroBatchStream stream(String checkpointLocation);

    @Override
    public final FrozenRead read() {
        return read;
    }

    @Override
    public final Statistics estimateStatistics() {
        if (streaming) {
            return new Estimate(OptionalLong.empty(), OptionalLong.empty());
        }
        read.freeze();
        long rows = estimatedRows();
        return new Estimate(OptionalLong.of(rows * (8L + readSchema().defaultSize())), OptionalLong.of(rows));
    }

    @Override
    public final ColumnarSupportMode columnarSupportMode() {
        return ColumnarSupportMode.SUPPORTED;
    }

    @Override
    public final Batch toBatch() {
        return this;
    }

    @Override
    public final InputPartition[] planInputPartitions() {
        read.freezeForGood();
        return tasks();
    }

    @Override
    public final PartitionReaderFactory createReaderFactory() {
        return ScanTask.READERS;
    }

    @Override
    public final MicroBatchStream toMicroBatchStream(String checkpointLocation) {
        streaming = true;
        return stream(checkpointLocation);
    }

    @Override
    public final CustomMetric[] supportedCustomMetrics() {
        return ScanMetrics.all();
    }

    /** Also the one call that Spark makes each time a planned query runs. */
    @Override
    public final CustomTaskMetric[] reportDriverMetrics() {
        if (streaming) {
            return new CustomTaskMetric[0];
        }
        read.freezeForGood();
        return planMetrics();
    }
}
