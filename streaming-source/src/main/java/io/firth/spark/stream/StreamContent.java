package io.firth.spark.stream;

import io.firth.proto.BucketRange;
import io.firth.proto.SplitMeta;
import io.firth.spark.connect.SparkOptions;
import java.util.List;
import org.apache.spark.sql.connector.read.InputPartition;

/** What a stream makes of its starting plan and of the log. */
public interface StreamContent {
    SparkOptions.StartupMode defaultMode();

    InputPartition[] currentRows(List<SplitMeta> parts);

    /** The records of commits up to {@code startCommit} are among the rows that the stream starts with. */
    InputPartition[] changes(List<BucketRange> ranges, long startCommit);

    /** Called when a log table was overwritten within a batch. */
    void checkOverwrite();
}
