package io.firth.spark.table;

import io.firth.proto.BucketRange;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.feed.Feed;
import io.firth.spark.feed.FeedScanBuilder;
import io.firth.spec.TableSpec;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.connector.catalog.MetadataColumn;
import org.apache.spark.sql.connector.catalog.SupportsMetadataColumns;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import org.jspecify.annotations.Nullable;

/** {@code t$changelog} or {@code t$binlog}. */
record FeedTable(
        Endpoint endpoint,
        TableSpec table,
        Feed feed,
        StructType columnTypes,
        @Nullable List<BucketRange> ranges) implements SupportsRead, SupportsMetadataColumns {
    FeedTable(Endpoint endpoint, TableSpec table, Feed feed) {
        this(endpoint, table, feed, feed.schema(table), null);
    }

    @Override
    public String name() {
        return table + "$" + feed.suffix();
    }

    @Override
    @SuppressWarnings("deprecation") // Spark 4.0 still requires it.
    public StructType schema() {
        return columnTypes;
    }

    @Override
    public MetadataColumn[] metadataColumns() {
        return new MetadataColumn[] {ReadableTable.BUCKET};
    }

    @Override
    public Set<TableCapability> capabilities() {
        return Set.of(TableCapability.BATCH_READ, TableCapability.MICRO_BATCH_READ);
    }

    @Override
    public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
        FeedScanBuilder scan = new FeedScanBuilder(
                endpoint,
                table,
                feed,
                options,
                (tasks, checkpoint) -> Streaming.PROVIDED.get().readFeed(tasks, checkpoint));
        return ranges == null ? scan : scan.within(ranges);
    }

    @Override
    public String toString() {
        return name();
    }
}
