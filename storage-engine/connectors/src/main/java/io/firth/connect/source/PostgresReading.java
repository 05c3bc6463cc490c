package io.firth.connect.source;

import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.stream.Collectors.toSet;

import com.google.common.util.concurrent.Uninterruptibles;
import io.debezium.snapshot.spi.SnapshotLock;
import io.firth.connect.job.Database;
import io.firth.connect.job.Sql;
import io.firth.proto.UpstreamTable;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * A read in a snapshot whose transactions are known exactly. An update may leave values out, so none may be applied twice.
 *
 * @param exporter holds the snapshot
 * @param next the first transaction that had not begun
 */
record PostgresReading(Sql exporter, String snapshot, long next, Set<Integer> running) implements Reading {
    private static final Duration LONGEST_WRITER = Duration.ofMinutes(10);
    private static final String JOIN = "firth.join";

    /** The engine's only way to run a statement at the start of its read. It locks nothing. */
    public static final class Joining implements SnapshotLock {
        private Optional<String> statement = Optional.empty();

        @Override
        public String name() {
            return JOIN;
        }

        @Override
        public void configure(Map<String, ?> settings) {
            statement = Optional.ofNullable(settings.get(JOIN)).map(Object::toString);
        }

        /** It is asked for each table. */
        @Override
        public Optional<String> tableLockingStatement(Duration timeout, String table) {
            Optional<String> once = statement;
            statement = Optional.empty();
            return once;
        }
    }

    static PostgresReading begin(Database database, Sql sql, List<UpstreamTable> tables) throws SQLException {
        awaitWriters(sql, tables);
        Sql exporter = new Sql(database.jdbc());
        exporter.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
        List<String> row = exporter.run("SELECT pg_export_snapshot(), pg_snapshot_xmax(pg_current_snapshot())")
                .get(0);
        return new PostgresReading(
                exporter,
                row.get(0),
                Long.parseLong(row.get(1)),
                exporter.run("SELECT pg_snapshot_xip(pg_current_snapshot())").stream()
                        .map(id -> (int) Long.parseLong(id.get(0)))
                        .collect(toSet()));
    }

    /** What they wrote before a table was published is not in the log, so it has to be in the snapshot. */
    private static void awaitWriters(Sql sql, List<UpstreamTable> tables) throws SQLException {
        String query =
                "SELECT virtualtransaction FROM pg_locks WHERE mode = 'RowExclusiveLock' AND coalesce(pg_partition_root(relation), relation) = ANY (?::oid[])"
                        + " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
        long started = System.nanoTime();
        Set<List<String>> writers = new HashSet<>(sql.run(query, PostgresCatalog.oids(tables)));
        while (!writers.isEmpty()) {
            if (System.nanoTime() - started > LONGEST_WRITER.toNanos()) {
                throw UNAVAILABLE.error(
                        "A transaction that wrote to its tables has been open for ten minutes, and they can be read only after it.");
            }
            Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(200));
            writers.retainAll(sql.run(query, PostgresCatalog.oids(tables)));
        }
    }

    /** The log has only the low 32 bits of a transaction's id. */
    @Override
    public boolean has(EngineRecord change) {
        int transaction = ((Number) change.origin("txId").orElseThrow()).intValue();
        return transaction - (int) next < 0 && !running.contains(transaction);
    }

    private String application() {
        return "firth read " + snapshot;
    }

    @Override
    public Map<String, String> engineSettings() {
        return Map.of(
                "snapshot.locking.mode",
                "custom",
                "snapshot.locking.mode.custom.name",
                JOIN,
                // Its default waits for a moment at which no serializable transaction writes.
                "snapshot.isolation.mode",
                "repeatable_read",
                JOIN,
                "COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '%s'; SET application_name = '%s';"
                        .formatted(snapshot, application()));
    }

    @Override
    public boolean isInTheWay() throws SQLException {
        // A transaction sees the sessions as they were when it first asked.
        exporter.run("SELECT pg_stat_clear_snapshot()");
        return !exporter.run(
                        "SELECT 1 FROM pg_locks waiting JOIN pg_stat_activity reader ON reader.pid = ANY (pg_blocking_pids(waiting.pid)) WHERE NOT waiting.granted AND reader.application_name = ?",
                        application())
                .isEmpty();
    }

    @Override
    public void end() throws SQLException {
        exporter.connection().close();
    }
}
