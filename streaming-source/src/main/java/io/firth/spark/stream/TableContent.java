package io.firth.spark.stream;

import static io.firth.ErrorCode.ROWS_DELETED;

import com.google.common.primitives.Bytes;
import io.firth.FirthException;
import io.firth.batch.RowBatch;
import io.firth.client.read.LoggedBatch;
import io.firth.client.read.RangeReader;
import io.firth.client.read.ReadCounters;
import io.firth.filter.Filters;
import io.firth.lake.format.Batches;
import io.firth.proto.BucketRange;
import io.firth.proto.CommitRecord;
import io.firth.proto.SplitMeta;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.connect.SparkOptions;
import io.firth.spark.scan.ScanOutput;
import io.firth.spark.scan.ScanSpec;
import io.firth.spark.scan.ScanTask;
import io.firth.spark.scan.SplitTasks;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.connector.read.InputPartition;

/** A stream of a table: its inserted and updated rows. */
public final class TableContent implements StreamContent {
    private record Task(
            Endpoint endpoint,
            long tableId,
            int revision,
            ScanOutput output,
            boolean ignoresDeletes,
            long[] skippedCommits,
            BucketRange[] ranges)
            implements ScanTask {
        @Override
        public List<Piece.Source> pieces(ReadCounters counters) {
            return Arrays.stream(ranges)
                    .<Piece.Source>map(range ->
                            () -> Piece.of(open(range, counters), rows -> output.batch(rows, range.getIndex())))
                    .toList();
        }

        private Batches open(BucketRange range, ReadCounters counters) {
            TableSpec table = endpoint.cluster().table(tableId, revision);
            RangeReader reader =
                    new RangeReader(endpoint.cluster(), table, range, output.columns(), Filters.ALL, counters);
            return () -> {
                LoggedBatch batch = reader.next();
                if (batch == null) {
                    return null;
                }
                RowBatch records = Arrays.binarySearch(skippedCommits, batch.commit()) >= 0
                        ? batch.rows().filter(row -> false)
                        : batch.rows();
                if (!ignoresDeletes && Bytes.contains(records.changes(), ChangeType.DELETE.code())) {
                    throw deleted(table);
                }
                RowBatch rows = records.changes().length == 0
                        ? records
                        : records.filter(row -> records.change(row).isAfterImage());
                counters.logRows += rows.rows();
                return rows;
            };
        }
    }

    private final ScanSpec scan;
    private final SplitTasks splits;
    private final boolean ignoresDeletes;

    public TableContent(ScanSpec scan) {
        this.scan = scan;
        splits = new SplitTasks(scan);
        ignoresDeletes =
                SparkOptions.IGNORE_DELETES.get(scan.options()) || SparkOptions.SKIP_CHANGE_COMMITS.get(scan.options());
    }

    private static FirthException deleted(TableSpec table) {
        return ROWS_DELETED.error(
                "Rows of %s were deleted or overwritten, which a stream of the table cannot show. Read %s$changelog instead, or set scan.ignore-deletes or skipChangeCommits to true.",
                table, table);
    }

    @Override
    public SparkOptions.StartupMode defaultMode() {
        return SparkOptions.StartupMode.FULL;
    }

    @Override
    public InputPartition[] currentRows(List<SplitMeta> parts) {
        return splits.of(parts);
    }

    @Override
    public InputPartition[] changes(List<BucketRange> ranges, long startCommit) {
        long[] skipped = !SparkOptions.SKIP_CHANGE_COMMITS.get(scan.options())
                ? new long[0]
                : scan.endpoint().cluster().commits(scan.table().id(), startCommit + 1, Long.MAX_VALUE).stream()
                        .filter(commit -> commit.getRewrote() || commit.getCleared())
                        .mapToLong(CommitRecord::getNumber)
                        .toArray();
        return SplitTasks.groupRanges(ranges).stream()
                .map(group -> new Task(
                        scan.endpoint(),
                        scan.table().id(),
                        scan.table().meta().getRevision(),
                        scan.output(),
                        ignoresDeletes,
                        skipped,
                        group.toArray(BucketRange[]::new)))
                .toArray(InputPartition[]::new);
    }

    @Override
    public void checkOverwrite() {
        if (!ignoresDeletes) {
            throw deleted(scan.table());
        }
    }
}
