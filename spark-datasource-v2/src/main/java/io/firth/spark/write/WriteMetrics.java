package io.firth.spark.write;

import io.firth.spark.scan.ScanMetrics;
import org.apache.spark.sql.connector.metric.CustomMetric;

/** What writes show in Spark's UI. */
public final class WriteMetrics {
    private WriteMetrics() {}

    public static final class RowsWritten extends ScanMetrics.Sum {
        public RowsWritten() {
            super("rowsWritten", "rows written");
        }
    }

    public static final class RowsDeleted extends ScanMetrics.Sum {
        public RowsDeleted() {
            super("rowsDeleted", "rows deleted");
        }
    }

    public static final class BytesSent extends ScanMetrics.Sum {
        public BytesSent() {
            super("bytesSent", "bytes sent to servers");
        }
    }

    static CustomMetric[] all() {
        return new CustomMetric[] {new RowsWritten(), new RowsDeleted(), new BytesSent()};
    }
}
