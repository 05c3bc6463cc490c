package io.firth.connect.source;

import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Throwables;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.primitives.Ints;
import io.firth.connect.job.Assignment;
import io.firth.connect.job.Database;
import io.firth.proto.ConnectorState;
import io.firth.proto.UpstreamTable;
import io.firth.proto.UpstreamTables;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.math.BigInteger;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletionException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One process's run of a source. It copies the tables that need it, and follows the log until one needs that again. */
final class Mirroring {
    private static final Logger log = LoggerFactory.getLogger(Mirroring.class);
    private static final Duration CATALOG_CHECKS = Duration.ofSeconds(5);
    private static final Duration LOG_REPORTS = Duration.ofSeconds(20);

    private final Assignment assignment;
    private final Database database;
    private final SourceTables upstream;
    private final Source source;
    private final MirrorTables mirrors;
    private long checkedAt = System.nanoTime();
    private long measuredAt = System.nanoTime() - LOG_REPORTS.toNanos();

    Mirroring(Assignment assignment, Database database, SourceTables upstream) {
        this.assignment = assignment;
        this.database = database;
        this.upstream = upstream;
        source = upstream.source();
        mirrors = new MirrorTables(assignment.cluster(), assignment.meta());
    }

    /** Returns to be started again. */
    void run() throws SQLException, IOException {
        List<UpstreamTable> found = upstream.tended();
        if (found.isEmpty()) {
            throw UNAVAILABLE.error("None of its tables is in %s any more.", database);
        }
        mirrors.checkFree(found);
        Optional<SourcePosition> stored =
                SourcePosition.stored(assignment.claimed().getPositionMap());
        if (stored.isPresent() && !stored.get().isKeptBy(source)) {
            forgetPosition();
            stored = Optional.empty();
        }
        source.publish(found);
        // From here on, what changes is seen.
        source.changedUnseen(found);
        List<UpstreamTable> tables = upstream.tended();
        if (!identities(tables).equals(identities(found))) {
            // One of them may not have been published.
            return;
        }
        if (stored.isPresent() && !followColumns(stored.get(), tables)) {
            return;
        }
        Map<String, UpstreamTable> covered =
                stored.map(position -> covered(position.tables(), tables)).orElse(Map.of());
        List<UpstreamTable> toCopy = tables.stream()
                .filter(table -> !covered.containsKey(MirrorTables.name(table)))
                .toList();
        TableRead.checkPossible(toCopy);
        Coverage coverage = new Coverage(
                tables.stream().map(table -> pending(table, covered)).toList(),
                toCopy,
                assignment.claimed().getCopyRequestsMap(),
                source.origin());
        if (stored.isPresent()) {
            source.forgetDefinitions(toCopy, stored.get());
        }
        Optional<SourcePosition> position = covered.isEmpty() ? begin(tables, coverage) : stored;
        if (position.isPresent()) {
            Optional<TableRead> read =
                    toCopy.isEmpty() ? Optional.empty() : Optional.of(read(toCopy, position.get(), coverage));
            // The log's records are older than the catalog, so they may lack a column that it has.
            List<UpstreamTable> followed = tables.stream()
                    .map(table -> covered.getOrDefault(MirrorTables.name(table), table))
                    .toList();
            follow(followed, position.get(), coverage, read, read.isPresent() && !covered.isEmpty());
        }
    }

    /** With the former columns that the position has for it. */
    private static UpstreamTable pending(UpstreamTable table, Map<String, UpstreamTable> covered) {
        UpstreamTable old = covered.getOrDefault(MirrorTables.name(table), table);
        return table.toBuilder()
                .addAllFormerColumns(old.getFormerColumnsList())
                .setFormerUntil(old.getFormerUntil())
                .build();
    }

    /** Drops and renames the mirrors' columns as the tables have. Returns false if those have changed again meanwhile. */
    private boolean followColumns(SourcePosition position, List<UpstreamTable> tables) throws SQLException {
        Map<String, UpstreamTable> byName = Maps.uniqueIndex(tables, MirrorTables::name);
        for (UpstreamTable old : position.tables().getTablesList()) {
            ColumnLineage lineage = ColumnLineage.between(old, byName.getOrDefault(MirrorTables.name(old), old));
            Optional<TableSpec> mirror = lineage.hasChanges() ? mirrors.findMirror(old) : Optional.empty();
            if (mirror.isEmpty()) {
                continue;
            }
            BigInteger mark = source.mark();
            if (!Lists.transform(upstream.tended(), UpstreamTable::getColumnsList)
                    .equals(Lists.transform(tables, UpstreamTable::getColumnsList))) {
                return false;
            }
            // A change of names cannot be made twice, so a crash in between must lead to a copy.
            UpstreamTables others = position.tables().toBuilder()
                    .clearTables()
                    .addAllTables(Iterables.filter(position.tables().getTablesList(), table -> !table.equals(old)))
                    .build();
            assignment.save(position.setTables(others));
            if (new MirrorColumns(assignment.cluster(), mirror.get()).follow(lineage)
                    && source.followsColumnChanges()
                    && lineage.keepsRows()
                    && keepsKeyNames(lineage, mirror.get())) {
                assignment.save(position.setTables(others.toBuilder()
                        .addTables(lineage.pendingUntil(mark).toBuilder().setChurn(old.getChurn()))
                        .build()));
            }
        }
        return true;
    }

    /** The engine asks the catalog for the key, and would not find its present name in an earlier record. */
    private static boolean keepsKeyNames(ColumnLineage lineage, TableSpec mirror) {
        return lineage.columns().stream()
                .filter(former -> Ints.contains(
                        mirror.primaryKey(),
                        mirror.schema().find(former.getColumn().getName())))
                .allMatch(former ->
                        former.getSuccessor().equals(former.getColumn().getName()));
    }

    private static List<String> identities(List<UpstreamTable> tables) {
        return tables.stream()
                .map(table -> MirrorTables.name(table) + " " + table.getIdentity())
                .toList();
    }

    /** The tables that need no copy, by name, as the position has them. */
    private Map<String, UpstreamTable> covered(UpstreamTables stored, List<UpstreamTable> tables) {
        Map<String, UpstreamTable> covered = new HashMap<>();
        for (UpstreamTable table : tables) {
            Coverage.covered(stored, table, assignment.claimed().getCopyRequestsMap())
                    .filter(old -> old.getChurn().isEmpty() || old.getChurn().equals(table.getChurn()))
                    .ifPresent(old -> covered.put(MirrorTables.name(table), old));
        }
        mirrors.withoutTable(tables).forEach(table -> covered.remove(MirrorTables.name(table)));
        return covered;
    }

    /** At the log's end, since no mirror needs anything before it. Empty if the tables' columns changed just then. */
    private Optional<SourcePosition> begin(List<UpstreamTable> tables, Coverage coverage)
            throws SQLException, IOException {
        forgetPosition();
        SourcePosition position = new SourcePosition();
        Map<String, ?> offset = source.begin(tables, position);
        if (!Lists.transform(upstream.tended(), UpstreamTable::getColumnsList)
                .equals(Lists.transform(tables, UpstreamTable::getColumnsList))) {
            return Optional.empty();
        }
        assignment.save(position.moveTo(offset, coverage.stored(false)));
        return Optional.of(position);
    }

    private TableRead read(List<UpstreamTable> tables, SourcePosition position, Coverage coverage)
            throws SQLException, IOException {
        // Or a later process could take an empty table that this one has made for a finished mirror.
        assignment.save(position.setTables(coverage.stored(false)));
        assignment.report(ConnectorState.Phase.COPYING);
        log.info(
                "Copying {}, which the database's log alone cannot bring up to date.",
                Lists.transform(tables, MirrorTables::name));
        TableRead read;
        try {
            read = TableRead.of(
                    source,
                    tables.stream()
                            .map(table -> new Mirror(mirrors, table, Mirror.Use.COPY))
                            .toList(),
                    TableCopies.ofRows(),
                    () -> tend(coverage));
        } catch (CompletionException e) {
            throw EngineFailures.explained(e);
        }
        Set<String> complete = read.mirrors().stream()
                .map(mirror -> MirrorTables.name(mirror.source()))
                .collect(toSet());
        tables.stream()
                .map(MirrorTables::name)
                .filter(name -> !complete.contains(name))
                .forEach(name -> coverage.outdate(name, name + " was not there to be read."));
        checkCatalog(coverage);
        return read;
    }

    /** If it {@code skipsRecords}, those may be of tables that the engine can make no sense of any more. */
    private void follow(
            List<UpstreamTable> tables,
            SourcePosition position,
            Coverage coverage,
            Optional<TableRead> read,
            boolean skipsRecords)
            throws SQLException, IOException {
        Engine engine = new Engine(
                tables, position, source.statements(coverage, position.offset(), read.map(TableRead::reading)));
        Capture capture = new Capture(assignment, source, engine, coverage, read);
        if (read.isPresent()) {
            // A quiet SQL Server may have nothing for the engine to pass.
            capture.commitIfDue(position.offset());
        }
        engine.start(Engine.settings(source, tables, Engine.Purpose.FOLLOW), capture);
        try {
            engine.await(() -> {
                capture.checkAlive();
                engine.statements.ifPresent(BinlogStatements::checkUnbroken);
                tend(coverage);
                if (coverage.hasOutdated() && coverage.doubted().isEmpty() && !capture.isCopying()) {
                    engine.finish(Map.of());
                }
            });
        } catch (CompletionException e) {
            if (EngineFailures.isOfTheLog(e, skipsRecords && capture.isCopying())) {
                forgetPosition();
                throw UNAVAILABLE.causedBy(
                        e,
                        "The log of %s cannot be followed from the connector's position, so its tables are copied again. %s",
                        database,
                        Throwables.getRootCause(e).getMessage());
            }
            throw EngineFailures.explained(e);
        }
        capture.handOver();
        if (!coverage.blame().isEmpty()) {
            throw UNAVAILABLE.error("%s", coverage.blame());
        }
    }

    private void tend(Coverage coverage) throws SQLException {
        if (System.nanoTime() - measuredAt >= LOG_REPORTS.toNanos()) {
            source.keptLog().ifPresent(assignment::reportSourceLog);
            measuredAt = System.nanoTime();
        }
        if (System.nanoTime() - checkedAt >= CATALOG_CHECKS.toNanos()
                || !coverage.doubted().isEmpty()) {
            source.nudge();
            checkCatalog(coverage);
        }
    }

    private void checkCatalog(Coverage coverage) throws SQLException {
        Set<String> doubts = coverage.doubted();
        List<UpstreamTable> now = upstream.tended();
        coverage.compare(now, assignment.current().getCopyRequestsMap(), doubts);
        source.changedUnseen(now).forEach(table -> coverage.outdate(MirrorTables.name(table)));
        mirrors.withoutTable(now.stream()
                        .filter(table -> !coverage.isCopying(MirrorTables.name(table)))
                        .toList())
                .forEach(table -> coverage.outdate(MirrorTables.name(table)));
        checkedAt = System.nanoTime();
    }

    private void forgetPosition() {
        assignment.save(SourcePosition.ERASED);
        assignment.report(ConnectorState.Phase.COPYING);
    }
}
