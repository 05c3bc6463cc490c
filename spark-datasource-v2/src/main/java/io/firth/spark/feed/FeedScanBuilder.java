package io.firth.spark.feed;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.filter.Filters;
import io.firth.lake.plan.ScanRequest;
import io.firth.lake.plan.Version;
import io.firth.proto.BucketRange;
import io.firth.proto.Filter;
import io.firth.proto.FrozenTable;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.connect.SparkOptions;
import io.firth.spark.scan.ScanOutput;
import io.firth.spark.scan.ScanSpec;
import io.firth.spark.types.SparkPredicates;
import io.firth.spec.TableSpec;
import io.firth.table.Schema;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.function.BiFunction;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.SupportsPushDownRequiredColumns;
import org.apache.spark.sql.connector.read.SupportsPushDownV2Filters;
import org.apache.spark.sql.connector.read.streaming.MicroBatchStream;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import org.jspecify.annotations.Nullable;

/** Takes Spark's columns and predicates for a feed. The predicates only prune, and Spark evaluates them all again. */
public final class FeedScanBuilder implements SupportsPushDownV2Filters, SupportsPushDownRequiredColumns {
    private static final Schema POSITION = Schema.of(Feed.LOG_OFFSET, Feed.COMMIT_TIMESTAMP);

    private final Endpoint endpoint;
    private final TableSpec table;
    private final Feed feed;
    private final SortedMap<String, String> options;
    private final BiFunction<FeedTasks, String, MicroBatchStream> streams;
    private final List<Predicate> pushed = new ArrayList<>();
    private @Nullable List<BucketRange> given;
    private StructType wanted;
    private Filter rows = Filters.ALL;
    private Filter position = Filters.ALL;

    /** {@code streams} opens the feed as a stream with a checkpoint location. */
    public FeedScanBuilder(
            Endpoint endpoint,
            TableSpec table,
            Feed feed,
            CaseInsensitiveStringMap options,
            BiFunction<FeedTasks, String, MicroBatchStream> streams) {
        this.endpoint = endpoint;
        this.table = table;
        this.feed = feed;
        this.options = SparkOptions.ofOperation(SparkOptions.READ, options, endpoint);
        this.streams = streams;
        // Spark prunes no columns of a stream, and takes the bucket from after the last if it wants it.
        wanted = feed.schema(table).add(ScanOutput.BUCKET, DataTypes.IntegerType);
    }

    /** Reads just these ranges, which the caller holds. */
    @CanIgnoreReturnValue
    public FeedScanBuilder within(List<BucketRange> ranges) {
        given = ranges;
        return this;
    }

    @Override
    public void pruneColumns(StructType required) {
        wanted = required;
    }

    @Override
    public Predicate[] pushPredicates(Predicate[] predicates) {
        for (Predicate predicate : predicates) {
            Optional<Filter> onPosition = new SparkPredicates(POSITION).translate(predicate);
            Optional<Filter> onRows = feed != Feed.BINLOG
                    ? new SparkPredicates(table.schema()).translate(predicate)
                    : onImages(predicate);
            position = Filters.and(position, onPosition.orElse(Filters.ALL));
            rows = Filters.and(rows, onRows.orElse(Filters.ALL));
            if (onPosition.isPresent() || onRows.isPresent()) {
                pushed.add(predicate);
            }
        }
        return predicates;
    }

    /** Key columns are the same in both images. A test for null also holds where an image is absent, so it cannot prune. */
    private Optional<Filter> onImages(Predicate predicate) {
        return new SparkPredicates(table.schema(), Set.of(Feed.BEFORE, Feed.AFTER))
                .translate(predicate)
                .filter(filter -> SparkPredicates.readsOnly(filter, table.primaryKey()) && !matchesNull(filter));
    }

    private static boolean matchesNull(Filter filter) {
        return filter.getOp() == Filter.Op.IS_NULL
                || filter.getChildrenList().stream().anyMatch(FeedScanBuilder::matchesNull);
    }

    @Override
    public Predicate[] pushedPredicates() {
        return pushed.toArray(Predicate[]::new);
    }

    @Override
    public Scan build() {
        FeedOutput output = FeedOutput.of(feed, table, wanted);
        ScanSpec scan = new ScanSpec(
                endpoint,
                ScanRequest.everything(table)
                        .select(output.stored().columns())
                        .where(rows)
                        .at(given == null ? Version.NOW : new Version.AtCut(FrozenTable.getDefaultInstance())),
                options,
                output.stored());
        return new FeedScan(
                new FeedTasks(scan, output),
                output.schema(),
                position,
                given,
                "Firth " + feed.suffix() + " of " + table + ", PushedFilters: " + pushed,
                streams);
    }
}
