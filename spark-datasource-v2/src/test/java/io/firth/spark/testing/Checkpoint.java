package io.firth.spark.testing;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.primitives.Longs;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.disk.Disk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeoutException;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.streaming.DataStreamWriter;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.streaming.StreamingQueryException;
import org.apache.spark.sql.streaming.Trigger;
import org.jspecify.annotations.Nullable;

/** A stream's checkpoint folder, on which queries run until they have caught up. */
public record Checkpoint(Path folder) {
    public Checkpoint() {
        this(TestSpark.scratch());
    }

    @CanIgnoreReturnValue
    public StreamingQuery run(DataStreamWriter<Row> writer, @Nullable TestTable sink) {
        try {
            writer.option("checkpointLocation", folder.toString()).trigger(Trigger.AvailableNow());
            StreamingQuery query = sink == null ? writer.start() : writer.toTable(sink.name());
            try {
                assertThat(query.awaitTermination(120_000))
                        .as("the stream ends")
                        .isTrue();
                return query;
            } finally {
                query.stop();
            }
        } catch (TimeoutException | StreamingQueryException e) {
            throw new IllegalStateException(e);
        }
    }

    public static DataStreamWriter<Row> collecting(Dataset<Row> stream, List<List<String>> batches) {
        return stream.writeStream()
                .foreachBatch((VoidFunction2<Dataset<Row>, Long>) (batch, id) -> batches.add(TestSpark.rows(batch)));
    }

    public List<List<String>> batches(Dataset<Row> stream) {
        List<List<String>> batches = new CopyOnWriteArrayList<>();
        run(collecting(stream, batches), null);
        return batches;
    }

    @CanIgnoreReturnValue
    public List<String> drain(Dataset<Row> stream) {
        return batches(stream).stream().flatMap(List::stream).sorted().toList();
    }

    /** Leaves it as a crash between the sink's commit and Spark's own would. */
    public void forgetLastBatch() throws IOException {
        Path commits = folder.resolve("commits");
        long last = Disk.list(commits).stream()
                .map(file -> Longs.tryParse(file.getFileName().toString()))
                .filter(Objects::nonNull)
                .max(Long::compare)
                .orElseThrow();
        Files.delete(commits.resolve(Long.toString(last)));
        Files.deleteIfExists(commits.resolve("." + last + ".crc"));
    }
}
