package io.firth.system.faults;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Ascii;
import com.google.common.collect.Lists;
import com.google.common.hash.Hashing;
import com.google.common.util.concurrent.Uninterruptibles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.client.AppendWriter;
import io.firth.client.BucketInfo;
import io.firth.client.Connection;
import io.firth.client.Table;
import io.firth.client.UpsertWriter;
import io.firth.client.write.RowWriter;
import io.firth.client.write.StagedCommit;
import io.firth.lake.Plan;
import io.firth.lake.UnionTable;
import io.firth.proto.CommitRequest;
import io.firth.proto.StagedAttempt;
import io.firth.row.JavaRow;
import io.firth.spec.TableSpec;
import io.firth.system.rig.UnionScan;
import io.firth.table.ChangeType;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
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

    TablePath path() {
        return path;
    }

    History history() {
        return history;
    }

    /** Between steps, so that a long run's table stays small enough to read after each fault. */
    void pace(Duration between) {
        pause = between;
    }

    /** One writer lasts through all crashes, and repeats what it has no answer to. */
    void writeWhile(BooleanSupplier wanted) {
        if (kind.staged) {
            repeat(wanted, this::commit);
        } else if (kind.keyed) {
            try (UpsertWriter writer = table.newUpsertWriter()) {
                repeat(wanted, rows -> {
                    rows.forEach(writer::upsert);
                    writer.flush();
                });
            }
        } else {
            try (AppendWriter writer = table.newAppendWriter()) {
                repeat(wanted, rows -> {
                    rows.forEach(writer::append);
                    writer.flush();
                });
            }
        }
    }

    private void repeat(BooleanSupplier wanted, Consumer<List<Row>> write) {
        for (long step = history.steps(); wanted.getAsBoolean(); step++) {
            write.accept(LongStream.range(step * STEP_ROWS, (step + 1) * STEP_ROWS)
                    .mapToObj(n -> Row.of(idOf(n), n))
                    .toList());
            history.acknowledge();
            Uninterruptibles.sleepUninterruptibly(pause);
        }
    }

    private long idOf(long number) {
        return kind.keyed ? number % KEYS : number;
    }

    /** As Spark does it: two tasks, and an attempt that lost. */
    private void commit(List<Row> rows) {
        TableSpec spec = connection.cluster().table(path);
        StagedCommit commit = new StagedCommit(connection.cluster());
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

    private RowWriter stage(TableSpec spec, StagedCommit commit, int attempt, List<Row> rows) {
        RowWriter writer =
                RowWriter.staged(connection.cluster(), spec, spec.allColumns(), commit.begin(spec), attempt, 0);
        JavaRow view = new JavaRow(spec.schema().columns());
        rows.forEach(row -> writer.write(view.of(row), ChangeType.INSERT));
        writer.flush();
        return writer;
    }

    /** Also while it writes: each acknowledged row is there once or has been replaced, and no commit is there in part. */
    void check() throws IOException {
        long began = System.nanoTime();
        try (Plan plan = plan()) {
            record("a scan", began, plan);
        }
        assertThat(history.violations()).isEmpty();
    }

    Plan plan() {
        return UnionTable.open(connection, path).scan().plan();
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
        assertThat(connection.admin().listBuckets(path).stream()
                        .mapToLong(BucketInfo::endOffset)
                        .sum())
                .as("log records of %s", path)
                .isEqualTo(rows + updates);

        connection.admin().tier(path);
        connection.admin().expire(path);
        assertThat(connection.admin().listBuckets(path))
                .allMatch(bucket -> bucket.lakeOffset().orElse(-1) == bucket.endOffset());
        check();
    }
}
