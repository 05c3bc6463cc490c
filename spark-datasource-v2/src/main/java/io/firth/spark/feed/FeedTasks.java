package io.firth.spark.feed;

import static java.util.Objects.requireNonNull;

import io.firth.client.read.Lease;
import io.firth.client.read.LoggedBatch;
import io.firth.client.read.RangeReader;
import io.firth.client.read.ReadCounters;
import io.firth.proto.BucketRange;
import io.firth.proto.Filter;
import io.firth.proto.SplitMeta;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.scan.ScanSpec;
import io.firth.spark.scan.ScanTask;
import io.firth.spark.scan.SplitTasks;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.jspecify.annotations.Nullable;

/** Turns ranges of the log, and a table's current rows, into tasks that give a feed's rows. Not thread-safe. */
public final class FeedTasks {
    private record LogTask(
            Endpoint endpoint,
            long tableId,
            int revision,
            FeedOutput output,
            Filter filter,
            BucketRange[] ranges,
            @Nullable String lease,
            Duration leaseDuration)
            implements ScanTask {
        @Override
        public List<Piece.Source> pieces(ReadCounters counters) {
            List<Piece.Source> pieces = Arrays.stream(ranges)
                    .<Piece.Source>map(range -> () -> open(range, counters))
                    .toList();
            return lease == null
                    ? pieces
                    : List.of(() -> Piece.concat(
                            pieces,
                            new Lease(endpoint.cluster(), tableId, requireNonNull(lease), leaseDuration)
                                    .keepAlive(false)::close));
        }

        private Piece open(BucketRange range, ReadCounters counters) {
            RangeReader reader = new RangeReader(
                    endpoint.cluster(),
                    endpoint.cluster().table(tableId, revision),
                    range,
                    output.stored().columns(),
                    filter,
                    counters);
            return () -> {
                LoggedBatch logged = reader.nextWhole();
                ColumnarBatch batch = logged == null ? null : output.ofLog(logged, range);
                counters.logRows += batch == null ? 0 : batch.numRows();
                return batch;
            };
        }
    }

    private record CurrentTask(ScanTask table, FeedOutput output) implements ScanTask {
        @Override
        public List<Piece.Source> pieces(ReadCounters counters) {
            return List.of(() -> Piece.concat(table.pieces(counters), () -> {}).map(output::ofCurrent));
        }
    }

    private final ScanSpec scan;
    private final FeedOutput output;
    private final SplitTasks splits;

    FeedTasks(ScanSpec scan, FeedOutput output) {
        this.scan = scan;
        this.output = output;
        splits = new SplitTasks(scan);
    }

    /** The scan of the table that is under the feed. */
    public ScanSpec scan() {
        return scan;
    }

    public InputPartition[] currentRows(List<SplitMeta> parts) {
        return Arrays.stream(splits.of(parts))
                .map(task -> new CurrentTask((ScanTask) task, output))
                .toArray(InputPartition[]::new);
    }

    /** The tasks renew the lease while they read. A stream renews its own. */
    public InputPartition[] changes(List<BucketRange> ranges, Optional<Lease> lease) {
        return SplitTasks.groupRanges(ranges).stream()
                .map(group -> new LogTask(
                        scan.endpoint(),
                        scan.table().id(),
                        scan.table().meta().getRevision(),
                        output,
                        scan.request().filter(),
                        group.toArray(BucketRange[]::new),
                        lease.map(Lease::name).orElse(null),
                        lease.map(Lease::duration).orElse(Duration.ZERO)))
                .toArray(InputPartition[]::new);
    }

    public Feed feed() {
        return output.feed();
    }
}
