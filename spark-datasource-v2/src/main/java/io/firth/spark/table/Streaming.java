package io.firth.spark.table;

import com.google.common.base.Suppliers;
import io.firth.spark.feed.FeedTasks;
import io.firth.spark.scan.ScanSpec;
import io.firth.spark.write.WriteSpec;
import java.util.ServiceLoader;
import java.util.function.Supplier;
import org.apache.spark.sql.connector.read.streaming.MicroBatchStream;
import org.apache.spark.sql.connector.write.streaming.StreamingWrite;

/** Turns a table's scans and writes into streams. The module {@code streaming-source} provides it, by {@link ServiceLoader}. */
public interface Streaming {
    Supplier<Streaming> PROVIDED =
            Suppliers.memoize(() -> ServiceLoader.load(Streaming.class, Streaming.class.getClassLoader())
                    .findFirst()
                    .orElseThrow());

    MicroBatchStream read(ScanSpec scan, String checkpoint);

    MicroBatchStream readFeed(FeedTasks tasks, String checkpoint);

    StreamingWrite write(WriteSpec write);
}
