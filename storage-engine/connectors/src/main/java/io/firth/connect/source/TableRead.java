package io.firth.connect.source;

import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import io.firth.FirthException;
import io.firth.proto.UpstreamTable;
import io.firth.wire.Threads;
import java.io.IOException;
import java.math.BigInteger;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;

/**
 * Whole tables, read without a lock while they are written.
 *
 * @param mirrors those of the tables that were still there
 * @param end the rows show no change from after this place
 */
record TableRead(Reading reading, List<Mirror> mirrors, TableCopies rows, BigInteger end, long endedAt) {
    static void checkPossible(List<UpstreamTable> tables) {
        tables.forEach(table -> SourceTables.refuse(table, table.getCopyProblem()));
    }

    static TableRead of(Source source, List<Mirror> mirrors, TableCopies rows, Engine.Chore meanwhile)
            throws SQLException, IOException {
        List<UpstreamTable> tables = mirrors.stream().map(Mirror::source).toList();
        checkPossible(tables);
        Map<String, Mirror> byName = Maps.uniqueIndex(mirrors, mirror -> MirrorTables.name(mirror.source()));
        Reading reading = source.beginReading(tables);
        Properties settings = Engine.settings(source, tables, Engine.Purpose.READ);
        settings.putAll(reading.engineSettings());
        try (Engine engine = new Engine(tables, new SourcePosition(), Optional.empty())) {
            engine.start(settings, records -> {
                for (EngineRecord record : records) {
                    if (record.isRead()) {
                        Mirror mirror = requireNonNull(byName.get(record.table()), record::table);
                        try {
                            mirror.apply(source.change(record), false, rows);
                        } catch (OutdatedMirror e) {
                            throw unreadable(mirror, e);
                        }
                    } else if (record.isBoundary(source.endsTransactions())) {
                        engine.checkSound();
                        mirrors.forEach(mirror -> shape(source, mirror));
                        engine.finish(record.offset());
                        break;
                    }
                }
                return -1;
            });
            watch(engine, reading, meanwhile);
        }
        reading.end();
        return new TableRead(
                reading,
                mirrors.stream().filter(mirror -> mirror.table().isPresent()).toList(),
                rows,
                source.mark(),
                System.currentTimeMillis());
    }

    /** The chore has a thread of its own, since it may have to wait for the very statement that waits for the read. */
    private static void watch(Engine engine, Reading reading, Engine.Chore meanwhile) throws SQLException {
        ExecutorService thread = Threads.pool("chore", 1);
        AtomicReference<Future<?>> chore = new AtomicReference<>(CompletableFuture.completedFuture(true));
        engine.await(() -> {
            if (reading.isInTheWay()) {
                throw UNAVAILABLE.error(
                        "Reading the tables gave way to a statement that needs one of them to itself, such as ALTER TABLE.");
            }
            if (requireNonNull(chore.get()).isDone()) {
                Threads.join(requireNonNull(chore.get()));
                chore.set(thread.submit(() -> {
                    meanwhile.run();
                    return true;
                }));
            }
        });
        // The engine's transaction has ended, or is about to.
        Threads.join(requireNonNull(chore.get()));
        thread.shutdown();
    }

    /** An empty table has had no record. */
    private static void shape(Source source, Mirror mirror) {
        try {
            source.shape(mirror);
        } catch (OutdatedMirror e) {
            throw unreadable(mirror, e);
        }
    }

    private static FirthException unreadable(Mirror mirror, OutdatedMirror cause) {
        return UNAVAILABLE.causedBy(
                cause, "%s cannot be read. %s", MirrorTables.name(mirror.source()), cause.getMessage());
    }
}
