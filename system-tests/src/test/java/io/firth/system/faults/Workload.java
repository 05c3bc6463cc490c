package io.firth.system.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.base.Ascii;
import com.google.common.collect.Lists;
import com.google.common.hash.Hashing;
import com.google.common.util.concurrent.Uninterruptibles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.FirthException;
import io.firth.client.Connection;
import io.firth.client.Table;
import io.firth.client.read.Cut;
import io.firth.client.write.RowWriter;
import io.firth.client.write.StagedCommit;
import io.firth.lake.Plan;
import io.firth.lake.UnionTable;
import io.firth.proto.CommitRequest;
import io.firth.proto.StagedAttempt;
import io.firth.proto.TableView;
import io.firth.row.JavaRow;
import io.firth.spark.races.PassingRefusals;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import io.firth.system.rig.Child;
import io.firth.system.rig.UnionScan;
import io.firth.table.ChangeType;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Predicate;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.function.BooleanSupplier;
import java.util.stream.LongStream;

/** Writes numbered steps to a table of its own, and knows what the table may hold at any moment. */
final class Workload {
    enum Kind {
        APPEND(false, false),
        UPSERT(true, false),
        STAGED_APPEND(false, true),
        STAGED_UPSERT(true, true);

        final boolean keyed;
        final boolean staged;

        Kind(boolean keyed, boolean staged) {
            this.keyed = keyed;
            this.staged = staged;
        }
    }

    private static final int STEP_ROWS = 200;
    /** Not a multiple of a step, so that each step meets keys from two earlier ones. */
    private static final int KEYS = 2_347;

    private final Kind kind;
    private final Connection connection;
    private final TablePath path;
    private final Table table;
    private final History history;
    private final Semaphore hurried = new Semaphore(0);
    private volatile Duration pause = Duration.ZERO;

    Workload(Kind kind, String format, Connection connection) {
        this(kind, format, connection, "1s");
    }

    Workload(Kind kind, String format, Connection connection, String logTtl) {
        this.kind = kind;
        this.connection = connection;
        path = new TablePath("default", Ascii.toLowerCase(kind.name()));
        TableDefinition definition = TableDefinition.of(
                        Field.of("id", DataType.BIGINT), Field.of("number", DataType.BIGINT))
                .withOption("bucket.num", "3")
                .withOption(kind.keyed ? "primary.key" : "bucket.key", "id")
                .withOption("table.log.ttl", logTtl)
                .withOption("table.datalake.enabled", "true")
                .withOption("table.datalake.format", format)
                .withOption("table.datalake.freshness", "2s");
        table = connection.admin().createTable(path, definition);
        history = new History(path.toString(), STEP_ROWS, kind.staged);
    }

    long acknowledgedSteps() {
        return history.steps();
    }

    long acknowledgedRows() {
        return history.steps() * STEP_ROWS;
    }

    Kind kind() {
        return kind;
    }

    TablePath path() {
        return path;
    }

    History history() {
        return history;
    }

    /** Between steps, so that the table stays small enough to read after each fault. */
    void pace(Duration between) {
        pause = between;
    }

    /** It does not rest before its next steps. */
    void hurry(int steps) {
        hurried.drainPermits();
        hurried.release(steps);
    }

    /** One writer lasts through all crashes, and repeats what it has no answer to. */
    void writeWhile(BooleanSupplier wanted) {
        TableSpec spec = connection.cluster().table(path);
        RowWriter direct = RowWriter.direct(connection.cluster(), spec, spec.allColumns());
        for (long first = acknowledgedRows(); wanted.getAsBoolean(); first += STEP_ROWS) {
            history.begin();
            List<Row> rows = LongStream.range(first, first + STEP_ROWS)
                    .mapToObj(n -> Row.of(idOf(n), n))
                    .toList();
            while (!tryWrite(spec, direct, rows)) {
                Uninterruptibles.sleepUninterruptibly(Duration.ofSeconds(1));
                if (!kind.staged) {
                    // Some buckets may have taken their rows, or be about to.
                    await().atMost(Child.PATIENCE).until(direct::isIdle);
                    rows = unwritten(rows, first);
                    direct = RowWriter.direct(connection.cluster(), spec, spec.allColumns());
                }
            }
            history.acknowledge();
            boolean unused = Uninterruptibles.tryAcquireUninterruptibly(hurried, pause);
        }
    }

    /** False if it was refused for now. */
    private boolean tryWrite(TableSpec spec, RowWriter direct, List<Row> rows) {
        try {
            if (kind.staged) {
                commit(spec, rows);
            } else {
                write(spec, direct, rows);
            }
            return true;
        } catch (FirthException e) {
            if (!PassingRefusals.explain(e)) {
                throw e;
            }
            return false;
        }
    }

    private static void write(TableSpec spec, RowWriter writer, List<Row> rows) {
        JavaRow view = new JavaRow(spec.schema().columns());
        rows.forEach(row -> writer.write(view.of(row), ChangeType.INSERT));
        writer.flush();
    }

    private List<Row> unwritten(List<Row> rows, long first) {
        Set<Long> written = new HashSet<>();
        try {
            UnionScan.read(
                    connection,
                    UnionTable.open(connection, path).scan().filter(Predicate.ge("number", first)),
                    (id, number) -> written.add(number));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return rows.stream().filter(row -> !written.contains((Long) row.get(1))).toList();
    }

    private long idOf(long number) {
        return kind.keyed ? number % KEYS : number;
    }

    /** As Spark does it: two tasks, and an attempt that lost. */
    private void commit(TableSpec spec, List<Row> rows) {
        try (StagedCommit commit = new StagedCommit(connection.cluster())) {
            stage(spec, commit, 0, List.of(Row.of(-1L, -1L)));
            int attempt = 1;
            for (List<Row> half : Lists.partition(rows, STEP_ROWS / 2)) {
                RowWriter task = stage(spec, commit, attempt, half);
                commit.accept(
                        spec,
                        StagedAttempt.newBuilder().setAttempt(attempt++).setBatches(task.batchesSent()),
                        task.partitionIds());
            }
            commit.commit(CommitRequest.newBuilder());
        }
    }

    @CanIgnoreReturnValue
    private RowWriter stage(TableSpec spec, StagedCommit commit, int attempt, List<Row> rows) {
        RowWriter writer =
                RowWriter.staged(connection.cluster(), spec, spec.allColumns(), commit.begin(spec), attempt, 0);
        write(spec, writer, rows);
        return writer;
    }

    /**
     * Also while it writes: each acknowledged row is there once or has been replaced, and no commit is there in part.
     */
    void check() throws IOException {
        long began = System.nanoTime();
        try (Plan plan = plan()) {
            record("a scan", began, plan);
        }
        assertThat(history.violations()).isEmpty();
    }

    /** Its lease outlasts any jump of a clock. */
    Plan plan() {
        return UnionTable.open(connection, path)
                .scan()
                .leaseDuration(Duration.ofHours(6))
                .plan();
    }

    /** Returns the numbers by id, and adds any other rows to the strays. */
    private Map<Long, Long> read(Plan plan, List<String> strays) throws IOException {
        Map<Long, Long> found = new HashMap<>();
        UnionScan.read(connection, plan, (id, number) -> {
            if ((id < 0 || id != idOf(number) || found.put(id, number) != null) && strays.size() < 10) {
                strays.add(id + ", " + number);
            }
        });
        return found;
    }

    /** Reads a plan that was begun at some time. Returns a digest of its rows. */
    @CanIgnoreReturnValue
    long record(String what, long began, Plan plan) throws IOException {
        List<String> strays = new ArrayList<>();
        Map<Long, Long> found = read(plan, strays);
        long end = found.values().stream().mapToLong(number -> number + 1).max().orElse(0);
        long firstMissing = LongStream.range(0, end)
                .filter(n -> found.getOrDefault(idOf(n), -1L) < n)
                .findFirst()
                .orElse(end);
        history.record(new History.Read(what, began, System.nanoTime(), end, firstMissing, strays));
        return found.entrySet().stream()
                .mapToLong(row -> Hashing.murmur3_128()
                        .hashLong(31 * row.getKey() + row.getValue())
                        .asLong())
                .sum();
    }

    /** A key's latest acknowledged value must be there, whichever server thinks that it leads. */
    void checkLookup() {
        long last = history.rowsAcknowledgedBy(System.nanoTime()) - 1;
        if (kind.keyed && last >= 0) {
            assertThat(table.newLookup()
                            .get(Row.of(idOf(last)))
                            .map(row -> (Long) row.get(1))
                            .orElse(-1L))
                    .as("a lookup in %s", path)
                    .isGreaterThanOrEqualTo(last);
        }
    }

    /** Once it has stopped. The log's length shows a lost or doubled upsert even if its key was written again. */
    void checkAtRest() throws IOException {
        check();
        long rows = acknowledgedRows();
        long updates = kind.keyed ? Math.max(0, rows - KEYS) : 0;
        TableView view =
                connection.cluster().describe(connection.cluster().table(path).id());
        Cut all = Cut.take(
                connection.cluster(),
                view,
                Bucket.of(view.getPartitionsList().stream()
                        .filter(partition -> partition.getPreparedBy() == 0)
                        .toList()),
                OptionalLong.empty());
        assertThat(all.buckets().stream()
                        .mapToLong(entry ->
                                entry.end() - entry.bucket().partition().getFirstOffset())
                        .sum())
                .as("log records of %s", path)
                .isEqualTo(rows + updates);

        connection.admin().tier(path);
        connection.admin().expire(path);
        assertThat(isAllInTheLake()).as("all of %s is in the lake", path).isTrue();
        check();
    }

    /** Once it has stopped: the lake catches up without being asked. */
    void awaitTiered() {
        await("the lake of " + path).atMost(Child.PATIENCE).until(() -> isTieringPaused() || isAllInTheLake());
    }

    /** After a round that failed or was cut short, until the pause is over or a round is asked for. */
    boolean isTieringPaused() {
        return !connection
                .cluster()
                .tiering(connection.cluster().table(path).id())
                .getError()
                .isEmpty();
    }

    private boolean isAllInTheLake() {
        return connection.admin().listBuckets(path).stream()
                .allMatch(bucket -> bucket.lakeOffset().orElse(-1) == bucket.endOffset());
    }
}
