package io.firth.cli.sql;

import com.google.common.base.Suppliers;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.cli.output.Format;
import io.firth.cli.spark.EmittedChanges;
import io.firth.cli.spark.FollowedQuery;
import io.firth.cli.spark.LocalSpark;
import io.firth.cli.spark.Results;
import io.firth.cli.text.Printable;
import io.firth.cli.text.Progress;
import io.firth.spark.view.ViewRunner;
import io.firth.spark.view.ViewStatements;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.apache.spark.SparkStageInfo;
import org.apache.spark.SparkStatusTracker;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.jspecify.annotations.Nullable;

/** Runs statements and prints their results. Spark starts with the first, so a faulty script is refused at once. */
public final class SqlSession implements AutoCloseable {
    private final Map<String, String> catalogOptions;
    private final Format format;
    private final Writer out;
    private final Supplier<Path> scratch = Suppliers.memoize(LocalSpark::newScratchFolder);
    private volatile @Nullable SparkSession spark;
    private volatile boolean cancelled;

    public SqlSession(Map<String, String> catalogOptions, Format format, Writer out) {
        this.catalogOptions = catalogOptions;
        this.format = format;
        this.out = out;
    }

    public void run(String sql) throws Exception {
        cancelled = false;

        try (Progress progress = new Progress(this::state)) {
            Optional<FollowedQuery> followed = FollowedQuery.of(spark(), sql);
            Optional<String> changing = EmittedChanges.queryOf(sql);
            if (changing.isPresent()) {
                EmittedChanges.print(
                        ViewStatements.in(spark(), "firth"),
                        changing.get(),
                        format,
                        progress.before(out),
                        () -> cancelled);
            } else if (followed.isPresent()) {
                followed.get().print(scratch.get().resolve("follow"), format, progress.before(out), () -> cancelled);
            } else {
                Results.print(spark().sql(sql), format, progress.before(out));
            }
        }
    }

    /** Reports each refresh. Returns whether no view has failed. */
    public boolean runViews(boolean once) {
        PrintWriter lines = new PrintWriter(out, true);
        ViewRunner runner =
                new ViewRunner(ViewStatements.in(spark(), "firth"), line -> lines.println(Printable.of(line)));
        if (once) {
            return runner.runOnce();
        }
        runner.runUntilStopped();
        return true;
    }

    private String state() {
        SparkSession started = spark;
        return started == null
                ? "Starting Spark"
                : started.streams().active().length > 0 ? "Waiting for rows" : tasksOf(started);
    }

    /** Fails if Firth cannot be reached. */
    void connect() {
        collect("SHOW DATABASES IN firth");
    }

    @CanIgnoreReturnValue
    List<Row> collect(String sql) {
        return spark().sql(sql).collectAsList();
    }

    /** Fails the statement that is running. For any thread. */
    void cancel() {
        cancelled = true;
        SparkSession started = spark;
        if (started == null) {
            return;
        }
        try {
            for (StreamingQuery stream : started.streams().active()) {
                stream.stop();
            }
        } catch (TimeoutException e) {
            System.err.println("The stream is slow to stop. Press Ctrl-C again.");
        }
        started.sparkContext().cancelAllJobs();
    }

    private SparkSession spark() {
        if (spark == null) {
            spark = LocalSpark.start(scratch.get(), catalogOptions);
        }
        return spark;
    }

    @Override
    public void close() {
        if (spark != null) {
            spark.stop();
        }
    }

    /** Such as "3 of 8 tasks", for the stages that are running. */
    private static String tasksOf(SparkSession spark) {
        SparkStatusTracker tracker = spark.sparkContext().statusTracker();
        int done = 0;
        int all = 0;
        for (int id : tracker.getActiveStageIds()) {
            scala.Option<SparkStageInfo> stage = tracker.getStageInfo(id);
            if (stage.isDefined()) {
                done += stage.get().numCompletedTasks();
                all += stage.get().numTasks();
            }
        }
        return all == 0 ? "Working" : "%d of %d tasks done".formatted(done, all);
    }
}
