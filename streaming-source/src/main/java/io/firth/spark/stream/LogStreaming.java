package io.firth.spark.stream;

import io.firth.spark.feed.FeedTasks;
import io.firth.spark.scan.ScanSpec;
import io.firth.spark.table.Streaming;
import io.firth.spark.write.WriteSpec;
import org.apache.spark.sql.connector.read.streaming.MicroBatchStream;
import org.apache.spark.sql.connector.write.streaming.StreamingWrite;

/** The way into this module: streams that follow a table's log, and the sink that commits each epoch once. */
public final class LogStreaming implements Streaming {
    @Override
    public MicroBatchStream read(ScanSpec scan, String checkpoint) {
        return new LogStream(scan, new TableContent(scan), checkpoint);
    }

    @Override
    public MicroBatchStream readFeed(FeedTasks tasks, String checkpoint) {
        return new LogStream(tasks.scan(), new FeedContent(tasks), checkpoint);
    }

    @Override
    public StreamingWrite write(WriteSpec write) {
        return new EpochSink(write);
    }
}
