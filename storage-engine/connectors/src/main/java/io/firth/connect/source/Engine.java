package io.firth.connect.source;

import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.Objects.requireNonNull;

import com.google.common.util.concurrent.Uninterruptibles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.debezium.connector.common.BaseSourceTask;
import io.debezium.embedded.async.AsyncEmbeddedEngine;
import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.pipeline.ErrorHandler;
import io.firth.proto.UpstreamTable;
import io.firth.wire.Threads;
import java.io.Closeable;
import java.io.IOException;
import java.lang.reflect.Method;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/** A Debezium engine. A process runs one at a time. */
final class Engine implements Closeable {
    enum Purpose {
        /** Finds the log's end, and learns the tables' definitions there. */
        BEGIN("no_data"),
        /** Reads whole tables. */
        READ("initial_only"),
        /** Follows the log from an offset. */
        FOLLOW("no_data");

        private final String snapshotMode;

        Purpose(String snapshotMode) {
            this.snapshotMode = snapshotMode;
        }
    }

    interface Handler {
        /** Returns the index of the record up to which the source may forget its log, or -1. */
        int handle(List<EngineRecord> records) throws IOException;
    }

    /** What the thread that waits for an engine does meanwhile. */
    interface Chore {
        void run() throws SQLException;
    }

    private static final Duration CHORES = Duration.ofMillis(250);

    /** The engine makes its parts by their class names, so they can only find it here. */
    private static final AtomicReference<Engine> CURRENT = new AtomicReference<>();

    private static final AtomicInteger RUNS = new AtomicInteger();

    final List<UpstreamTable> tables;
    final SourcePosition position;
    final Optional<BinlogStatements> statements;

    private final CompletableFuture<Map<String, ?>> ended = new CompletableFuture<>();
    private @Nullable AsyncEmbeddedEngine<?> running;

    Engine(List<UpstreamTable> tables, SourcePosition position, Optional<BinlogStatements> statements) {
        this.tables = tables;
        this.position = position;
        this.statements = statements;
    }

    static Engine current() {
        return requireNonNull(CURRENT.get());
    }

    static Properties settings(Source source, List<UpstreamTable> tables, Purpose purpose) throws SQLException {
        Properties settings = new Properties();
        settings.putAll(Map.of(
                "name",
                "firth",
                "topic.prefix",
                "firth",
                "offset.storage",
                StoredOffsets.class.getName(),
                "offset.flush.interval.ms",
                "0",
                "tombstones.on.delete",
                "false",
                "skipped.operations",
                "none",
                "provide.transaction.metadata",
                Boolean.toString(source.endsTransactions()),
                // The server starts the process again, from the committed position.
                "errors.max.retries",
                "0",
                "heartbeat.interval.ms",
                "1000",
                "poll.interval.ms",
                "50"));
        settings.putAll(Map.of(
                "max.batch.size",
                "8192",
                "max.queue.size",
                "16384",
                "max.queue.size.in.bytes",
                Integer.toString(32 << 20),
                "record.processing.threads",
                "1",
                "extended.headers.enabled",
                "false",
                "snapshot.mode",
                purpose.snapshotMode,
                // Or it would wait for an earlier engine to give up the names of its metrics.
                "custom.metric.tags",
                "run=" + RUNS.incrementAndGet()));
        settings.putAll(source.engineSettings(tables, purpose));
        return settings;
    }

    static Map<String, ?> findEnd(Source source, List<UpstreamTable> tables, SourcePosition position)
            throws SQLException, IOException {
        try (Engine engine = new Engine(tables, position, Optional.empty())) {
            engine.start(settings(source, tables, Purpose.BEGIN), records -> {
                records.stream()
                        .filter(record ->
                                record.isBoundary(source.endsTransactions()) && source.canResumeFrom(record.offset()))
                        .findFirst()
                        .ifPresent(record -> engine.finish(record.offset()));
                return -1;
            });
            return engine.await(() -> {});
        }
    }

    void start(Properties settings, Handler handler) {
        DebeziumEngine<ChangeEvent<SourceRecord, SourceRecord>> engine = DebeziumEngine.create(
                        io.debezium.embedded.Connect.class)
                .using(settings)
                .using((success, message, failure) ->
                        ended.completeExceptionally(failure != null ? failure : UNAVAILABLE.error("%s", message)))
                .notifying((events, committer) -> {
                    int forgettable = handle(handler, events);
                    if (forgettable >= 0) {
                        committer.markProcessed(events.get(forgettable));
                        committer.markBatchFinished();
                    }
                })
                .build();
        running = (AsyncEmbeddedEngine<?>) engine;
        CURRENT.set(this);
        Threads.named("engine").newThread(engine).start();
    }

    private int handle(Handler handler, List<ChangeEvent<SourceRecord, SourceRecord>> events) {
        if (ended.isDone()) {
            return -1;
        }
        try {
            List<EngineRecord> logged = events.stream()
                    .map(event -> new EngineRecord(event.value()))
                    .toList();
            List<EngineRecord> committed = statements
                    .map(heard -> heard.transactions.inCommitOrder(logged))
                    .orElse(logged);
            int forgettable = handler.handle(committed);
            return forgettable < 0 ? -1 : logged.lastIndexOf(committed.get(forgettable));
        } catch (IOException | RuntimeException e) {
            ended.completeExceptionally(e);
            return -1;
        }
    }

    /** Its handler gets no more records, and {@link #await} returns this offset. */
    void finish(Map<String, ?> offset) {
        ended.complete(offset);
    }

    /** Fails with {@link CompletionException} if the engine or its handler does. */
    @CanIgnoreReturnValue
    Map<String, ?> await(Chore chore) throws SQLException {
        while (true) {
            try {
                return requireNonNull(Uninterruptibles.getUninterruptibly(ended, CHORES));
            } catch (TimeoutException notYet) {
                chore.run();
            } catch (ExecutionException e) {
                throw new CompletionException(e.getCause());
            }
        }
    }

    Object task() {
        List<Object> tasks = new ArrayList<>();
        requireNonNull(running).runWithTask(tasks::add);
        return tasks.get(0);
    }

    /** A reader that has failed can go on past the row, and some of what it reads then arrives before its failure does. */
    void checkSound() {
        if (running == null) {
            return;
        }

        statements.ifPresent(BinlogStatements::checkSound);
        try {
            Method accessor = BaseSourceTask.class.getDeclaredMethod("getErrorHandler");
            accessor.setAccessible(true);
            ((Optional<?>) accessor.invoke(task()))
                    .map(handler -> ((ErrorHandler) handler).getProducerThrowable())
                    .ifPresent(failure -> {
                        throw new CompletionException(failure);
                    });
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("This Debezium does not show its reader's failure.", e);
        }
    }

    /** One that has not finished ends with the process, which is sooner. */
    @Override
    public void close() throws IOException {
        if (running != null && ended.isDone() && !ended.isCompletedExceptionally()) {
            running.close();
        }
    }
}
