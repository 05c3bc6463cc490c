package io.firth.spark.stream;

import static io.firth.ErrorCode.ROWS_DELETED;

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
    public InputPartition[] changes(List<BucketRange> ranges, long startCommit) {
        return tasks.changes(ranges, Optional.empty());
    }

    /** The log has no records of that. The feed under Delta's name promises every delete, and the others go on with the new rows. */
    @Override
    public void checkOverwrite() {
        if (tasks.feed() == Feed.CHANGES
                && !SparkOptions.IGNORE_DELETES.get(tasks.scan().options())) {
            throw ROWS_DELETED.error(
                    "Whole partitions of %s were overwritten, and its feed has no records of their old rows. Set scan.ignore-deletes to true to go on with the new ones.",
                    tasks.scan().table());
        }
    }
}
