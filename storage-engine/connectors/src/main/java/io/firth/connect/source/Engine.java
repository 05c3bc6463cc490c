package io.firth.connect.source;

import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.Objects.requireNonNull;

import io.debezium.connector.common.BaseSourceTask;
import io.debezium.embedded.async.AsyncEmbeddedEngine;
import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.pipeline.ErrorHandler;
import io.firth.FirthException;
import io.firth.proto.UpstreamTable;
import io.firth.wire.Threads;
import java.lang.reflect.Method;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.connect.source.SourceRecord;

/** The one Debezium engine of this process. */
final class Engine {
    /** The engine makes its stores by their class names, so they can only find it here. */
    private static final AtomicReference<SourcePosition> POSITION = new AtomicReference<>();

    private static final AtomicReference<AsyncEmbeddedEngine<?>> RUNNING = new AtomicReference<>();

    private Engine() {}

    static SourcePosition position() {
        return requireNonNull(POSITION.get());
    }

    /** A reader that has failed can go on past the row, and some of what it reads then arrives before its failure does. */
    static void checkSound() {
        requireNonNull(RUNNING.get()).runWithTask(task -> {
            try {
                Method accessor = BaseSourceTask.class.getDeclaredMethod("getErrorHandler");
                accessor.setAccessible(true);
                ((Optional<?>) accessor.invoke(task))
                        .map(handler -> ((ErrorHandler) handler).getProducerThrowable())
                        .ifPresent(failure -> {
                            throw FirthException.of(failure);
                        });
            } catch (ReflectiveOperationException e) {
                throw new LinkageError("This Debezium does not show its reader's failure.", e);
            }
        });
    }

    static Properties settings(Source source, List<UpstreamTable> tables) throws SQLException {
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
                "false"));
        settings.putAll(source.engineSettings(tables));
        return settings;
    }

    /** The result fails when the engine does. */
    static CompletableFuture<Void> start(Properties settings, SourcePosition position, Capture capture) {
        POSITION.set(position);
        CompletableFuture<Void> ended = new CompletableFuture<>();
        DebeziumEngine<ChangeEvent<SourceRecord, SourceRecord>> engine = DebeziumEngine.create(
                        io.debezium.embedded.Connect.class)
                .using(settings)
                .using((success, message, failure) ->
                        ended.completeExceptionally(failure != null ? failure : UNAVAILABLE.error("%s", message)))
                .notifying((events, committer) -> {
                    try {
                        capture.handleBatch(events, committer);
                    } catch (RuntimeException e) {
                        // Without waiting for the engine to stop.
                        ended.completeExceptionally(e);
                        throw e;
                    }
                })
                .build();
        RUNNING.set((AsyncEmbeddedEngine<?>) engine);
        Threads.named("engine").newThread(engine).start();
        return ended;
    }
}
