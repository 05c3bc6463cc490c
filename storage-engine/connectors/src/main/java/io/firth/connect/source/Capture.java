package io.firth.connect.source;

import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.FirthException;
import io.firth.connect.job.Assignment;
import io.firth.proto.ConnectorProgress;
import io.firth.proto.ConnectorState;
import io.firth.proto.VerifiedTable;
import io.firth.table.ChangeType;
import java.io.IOException;
import java.math.BigInteger;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * Takes the changes in the log, and commits them together with the source's position, between transactions. The changes of tables that were
 * just read go over those rows instead, and nothing is committed until the log is past the read.
 */
final class Capture implements Engine.Handler {
    private static final Duration LONGEST_SILENCE = Duration.ofMinutes(1);

    private final Assignment assignment;
    private final Source source;
    private final Engine engine;
    private final Coverage coverage;
    private final Staging staging;
    private final Map<String, Mirror> mirrors;
    private final BigInteger start;

    private volatile Optional<TableRead> read;

    /** Empty while a batch is being handled. */
    private volatile OptionalLong waitingSince = OptionalLong.of(System.nanoTime());

    /** See {@link Source#rereadsFrom}. */
    private boolean rereading;

    private boolean inTransaction;
    private long rows;
    private long reached;
    private long reportedAt = System.nanoTime() - Assignment.REPORTS.toNanos();

    Capture(Assignment assignment, Source source, Engine engine, Coverage coverage, Optional<TableRead> read)
            throws IOException {
        this.assignment = assignment;
        this.source = source;
        this.engine = engine;
        this.coverage = coverage;
        this.read = read;
        staging = new Staging(assignment, source.omitsValues());
        Map<String, ?> offset = engine.position.offset();
        start = source.place(offset);
        rereading = source.rereadsFrom(offset);
        MirrorTables targets = new MirrorTables(assignment.cluster(), assignment.meta());
        mirrors = engine.tables.stream()
                .collect(toMap(MirrorTables::name, table -> new Mirror(targets, table, Mirror.Use.FOLLOW)));
    }

    boolean isCopying() {
        return read.isPresent();
    }

    @Override
    public synchronized int handle(List<EngineRecord> records) throws IOException {
        waitingSince = OptionalLong.empty();
        int last = lastBoundary(records);
        boolean committed = false;
        try {
            for (int i = 0; i < records.size(); i++) {
                take(records.get(i));
                committed |= i == last && commitIfDue(records.get(i).offset());
            }
            staging.flush();
        } catch (IOException | RuntimeException e) {
            staging.abandon();
            throw e;
        }
        waitingSince = OptionalLong.of(System.nanoTime());
        return committed ? last : -1;
    }

    /** For any thread. */
    void checkAlive() {
        if (source.endsSilently()
                && waitingSince.stream().anyMatch(since -> System.nanoTime() - since > LONGEST_SILENCE.toNanos())) {
            throw UNAVAILABLE.error("The database has sent no heartbeat for a minute.");
        }
    }

    /** Leaves the outdated tables to the next process. */
    synchronized void handOver() {
        staging.abandon();
        assignment.save(engine.position.setTables(coverage.stored(false)));
        if (coverage.needsCopy()) {
            assignment.report(ConnectorState.Phase.COPYING);
        }
    }

    private int lastBoundary(List<EngineRecord> records) {
        boolean open = inTransaction;
        int last = -1;
        for (int i = 0; i < records.size(); i++) {
            open = records.get(i).opensTransaction().orElse(open);
            last = !open && records.get(i).isBoundary(source.endsTransactions()) ? i : last;
        }
        inTransaction = open;
        return last;
    }

    private void take(EngineRecord record) throws IOException {
        rereading = rereading
                && record.opensTransaction().isEmpty()
                && source.place(record.offset()).compareTo(start) <= 0;
        if (!record.isOfRows()) {
            return;
        }
        String table = record.table();
        Optional<TableRead> copy = read.filter(any -> coverage.isCopying(table));
        if (coverage.isOutdated(table)
                || (copy.isPresent() && copy.get().reading().has(record))) {
            return;
        }
        Mirror mirror =
                requireNonNull(mirrors.get(table), () -> "A record is of " + table + ", which is not mirrored.");
        Destination destination = copy.isPresent() ? copy.get().rows() : staging;
        try {
            if (record.isTruncation()) {
                mirror.clear(destination);
            } else {
                mirror.apply(
                        source.change(record),
                        ColumnLineage.isPending(mirror.source(), source.place(record.offset())),
                        destination);
            }
        } catch (OutdatedMirror e) {
            coverage.doubt(table);
        } catch (WidenedMirror e) {
            coverage.interrupt(table);
        }
        rows += copy.isPresent() ? 0 : 1;
        reached = (Long) record.origin("ts_ms").orElse(0L);
    }

    /** Returns whether the position has moved to the offset. */
    @CanIgnoreReturnValue
    synchronized boolean commitIfDue(Map<String, ?> offset) throws IOException {
        Optional<TableRead> copy = read;
        // A copy is worth committing even if other tables have to wait for theirs.
        boolean due = copy.isPresent()
                ? source.place(offset).compareTo(copy.get().end()) >= 0
                : !coverage.hasOutdated()
                        && (rows > 0 || System.nanoTime() - reportedAt >= Assignment.REPORTS.toNanos());
        if (!due) {
            return false;
        }
        engine.checkSound();
        if (copy.isPresent()) {
            stageDifferences(copy.get());
            reached = copy.get().endedAt();
        }
        if (!rereading) {
            coverage.pass(source.place(offset));
        }
        staging.commit(rereading ? Map.of() : engine.position.moveTo(offset, coverage.stored(true)));
        coverage.copiesAreCommitted();
        read = Optional.empty();
        assignment.report(ConnectorProgress.newBuilder()
                .setPhase(coverage.needsCopy() ? ConnectorState.Phase.COPYING : ConnectorState.Phase.RUNNING)
                .setRows(rows)
                .setReached(reached)
                .setCaughtUp(copy.isEmpty() && (rows == 0 || reached == 0)));
        rows = 0;
        reportedAt = System.nanoTime();
        return !rereading;
    }

    private void stageDifferences(TableRead copy) throws IOException {
        try (TableCopies copies = copy.rows()) {
            for (Mirror mirror : copy.mirrors()) {
                if (!coverage.isOutdated(MirrorTables.name(mirror.source()))) {
                    stageDifferences(copies, mirror);
                }
            }
        }
    }

    private void stageDifferences(TableCopies copies, Mirror mirror) throws IOException {
        try (MirrorRows mirrored = new MirrorRows(
                assignment.cluster(), mirror.table().orElseThrow().id())) {
            Layout layout = mirrored.layout;
            copies.compare(mirrored, (difference, key, row) -> {
                try {
                    staging.write(
                            layout,
                            layout.unpack(row),
                            difference == VerifiedTable.Difference.EXTRA ? ChangeType.DELETE : ChangeType.UPDATE_AFTER);
                } catch (FirthException e) {
                    throw Mirror.blamed(e, mirror.source(), layout.describe(key));
                }
                rows++;
            });
            staging.closeWriters();
        }
    }
}
