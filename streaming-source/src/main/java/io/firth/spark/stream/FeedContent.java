package io.firth.spark.stream;

import io.firth.proto.BucketRange;
import io.firth.proto.SplitMeta;
import io.firth.spark.connect.SparkOptions;
import io.firth.spark.feed.Feed;
import io.firth.spark.feed.FeedTasks;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.connector.read.InputPartition;

/** A stream of a change feed. */
public record FeedContent(FeedTasks tasks) implements StreamContent {
    @Override
    public SparkOptions.StartupMode defaultMode() {
        return tasks.feed() == Feed.CHANGES ? SparkOptions.StartupMode.FULL : SparkOptions.StartupMode.EARLIEST;
    }

    @Override
    public InputPartition[] currentRows(List<SplitMeta> parts) {
        return tasks.currentRows(parts);
    }

    @Override
    public InputPartition[] changes(List<BucketRange> ranges) {
        return tasks.changes(ranges, Optional.empty());
    }

    /** A log table's feed has no records of that, and goes on with the new rows. */
    @Override
    public void checkOverwrite() {}
}
