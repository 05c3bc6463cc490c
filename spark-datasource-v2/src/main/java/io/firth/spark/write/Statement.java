package io.firth.spark.write;

import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.batch.Limits;
import io.firth.client.read.Lease;
import io.firth.client.read.Moment;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.ClusterIdentity;
import io.firth.client.rpc.Renewals;
import io.firth.client.write.StagedCommit;
import io.firth.client.write.StatementTurn;
import io.firth.proto.CommitRequest;
import io.firth.proto.Read;
import io.firth.proto.Selection;
import io.firth.spark.connect.SparkOptions;
import io.firth.spark.scan.FrozenRead;
import io.firth.spark.scan.QueryMoment;
import io.firth.spark.types.Scala;
import io.firth.spec.TableSpec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.jspecify.annotations.Nullable;
import scala.runtime.AbstractFunction1;
import scala.runtime.BoxedUnit;

/** Commits a batch write. One that has read its own table says what it read, and if it has lost a race, it is run again in its turn. */
public final class Statement {
    /** Marks a session as one that runs statements again. As a rule it checks nothing. */
    public static final class Reruns extends AbstractFunction1<LogicalPlan, BoxedUnit> {
        @Override
        public BoxedUnit apply(LogicalPlan plan) {
            return BoxedUnit.UNIT;
        }
    }

    /** What the statement that this thread is running again has. {@code watched} is the moment from which it watches. */
    private record Attempt(StatementTurn turn, Optional<Moment> watched) {}

    private static final ThreadLocal<@Nullable Attempt> ATTEMPT = new ThreadLocal<>();

    private final Cluster cluster;
    private final TableSpec table;
    private final RunningWrite running;
    private final String operation;

    private final boolean replaces;

    /** Those that the written table's cluster can check. */
    private final List<FrozenRead> reads;

    private final boolean readsElsewhere;

    /** {@code alsoRead} are the scans of other queries that ran for it. */
    Statement(WriteSpec write, RunningWrite running, List<FrozenRead> alsoRead) {
        cluster = write.endpoint().cluster();
        table = write.table();
        this.running = running;
        operation = running.operation(write);
        replaces = write.target() == WriteTarget.REPLACEMENT;
        // A lookup that inserts its missing keys reads its own writes, and gives the same whenever it runs.
        List<FrozenRead> all = Scala.concat(running.reads(), alsoRead).stream()
                .filter(read -> read.moment().isPresent()
                        && !SparkOptions.INSERT_MISSING.get(read.spec().options()))
                .toList();
        reads = all.stream()
                .filter(read -> isOwn(read)
                        || ClusterIdentity.sameServersAndRights(
                                read.spec().endpoint().cluster(), cluster))
                .toList();
        readsElsewhere = reads.size() < all.size();
    }

    /** Of the table that is written or replaced, through whichever connection. */
    private boolean isOwn(FrozenRead read) {
        TableSpec source = read.spec().table();
        return (replaces
                        ? source.path().equals(table.path()) && !source.isView()
                        : source.meta().getUid().equals(table.meta().getUid()))
                && ClusterIdentity.sameServers(read.spec().endpoint().cluster(), cluster);
    }

    void commit(StagedCommit commit, CommitRequest.Builder request) {
        request.setOperation(operation).setUneven(!table.keyed() && running.isUneven());
        Optional<FrozenRead> own = reads.stream().filter(this::isOwn).findFirst();
        if (replaces && own.isPresent()) {
            commitInPlaceOf(own.get().spec().table(), commit, request);
        } else {
            commitChecked(commit, request);
        }
    }

    private void commitInPlaceOf(TableSpec old, StagedCommit commit, CommitRequest.Builder request) {
        StatementTurn turn = Replacements.turn(cluster, table, old, tablesRead());
        boolean current;
        try {
            current = succeeds(() -> Replacements.check(cluster, old, turn, asChecked()));
        } catch (FirthException e) {
            throw Replacements.explain(old, e);
        }
        if (current) {
            commit.commit(request);
        } else {
            commit.close();
            run(new Attempt(turn, Optional.empty()));
        }
    }

    /** Returns false for a conflict after which this call is to run the statement again. */
    private boolean succeeds(Runnable commit) {
        try {
            commit.run();
            return true;
        } catch (FirthException e) {
            if (e.code() != ErrorCode.WRITE_CONFLICT) {
                throw e;
            }
            running.refreshCaches();
            if (ATTEMPT.get() != null || !running.mayRunAgain()) {
                throw e;
            }
            return false;
        }
    }

    private Set<Long> tablesRead() {
        return reads.stream().map(read -> read.spec().table().id()).collect(Collectors.toCollection(TreeSet::new));
    }

    private void commitChecked(StagedCommit commit, CommitRequest.Builder request) {
        // One that changes nothing is ordered at the moment that it read.
        if (commit.hasChanges() && reads.stream().anyMatch(this::isOwn)) {
            request.addAllReads(asChecked());
        }
        Attempt attempt = ATTEMPT.get();
        if (attempt != null) {
            attempt.turn()
                    .addTo(
                            request,
                            attempt.watched().isPresent()
                                    && reads.stream()
                                            .allMatch(read -> read.moment().equals(attempt.watched())));
        }
        if (!succeeds(() -> commit.commit(request))) {
            runInTurn();
        }
    }

    /** One for each table and moment. */
    private List<Read> asChecked() {
        Map<List<Object>, List<FrozenRead>> byCut = reads.stream()
                .collect(Collectors.groupingBy(read -> List.of(
                        read.moment(),
                        read.spec().table().id(),
                        read.spec().table().schemaId())));
        List<Read> checked = byCut.values().stream()
                .map(same -> same.get(0)
                        .moment()
                        .orElseThrow()
                        .cut(same.get(0).spec().table().id())
                        .in(same.get(0).spec().table())
                        .read(bounded(same.stream()
                                .flatMap(read -> read.selections().stream())
                                .distinct()
                                .toList())))
                .toList();
        // A read of no table counts as one that has changed.
        return readsElsewhere ? Scala.concat(checked, List.of(Read.getDefaultInstance())) : checked;
    }

    /** Reading more than was read is safe, and the whole request must fit in one call. */
    private List<Selection> bounded(List<Selection> selections) {
        return selections.stream().mapToLong(Selection::getSerializedSize).sum() <= Limits.BATCH_BYTES
                ? selections
                : selections.stream()
                        .map(selection -> Selection.newBuilder()
                                .setFilter(selection.getFilter())
                                .build())
                        .distinct()
                        .toList();
    }

    /** First beside the other writers, and if their writes cannot be ordered after it, while they wait. */
    private void runInTurn() {
        Set<Long> tables = tablesRead();
        tables.add(table.id());
        try (StatementTurn turn = new StatementTurn(cluster, table.id(), tables)) {
            for (int held = 0; ; held++) {
                try {
                    if (held == 0) {
                        runWatching(turn, tables);
                    } else {
                        turn.hold();
                        run(new Attempt(turn, Optional.empty()));
                    }
                    return;
                } catch (FirthException e) {
                    if (e.code() != ErrorCode.WRITE_CONFLICT
                            || held == StatementTurn.MAX_HOLDING_ATTEMPTS
                            || insertsIntoItsTable()) {
                        throw e;
                    }
                }
            }
        }
    }

    /** Such a statement would wait for itself. */
    private boolean insertsIntoItsTable() {
        return running.reads().stream()
                .anyMatch(read -> SparkOptions.INSERT_MISSING.get(read.spec().options())
                        && read.spec().table().id() == table.id());
    }

    private void runWatching(StatementTurn turn, Set<Long> tables) {
        List<Renewals.Hold> leases = new ArrayList<>();
        try {
            tables.forEach(id -> leases.add(
                    Lease.named(cluster, id, "scan", Duration.ofSeconds(30)).holdAllForNow()));
            Moment moment = turn.watch();
            QueryMoment.use(cluster, moment, () -> run(new Attempt(turn, Optional.of(moment))));
        } finally {
            leases.forEach(Renewals.Hold::close);
        }
    }

    private void run(Attempt attempt) {
        ATTEMPT.set(attempt);
        try {
            running.runAgain();
        } finally {
            ATTEMPT.remove();
        }
    }
}
