package io.firth.spark.write;

import static io.firth.ErrorCode.WRITE_CONFLICT;

import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.StagedCommit;
import io.firth.client.write.StatementTurn;
import io.firth.proto.CommitRequest;
import io.firth.proto.Read;
import io.firth.spec.TableSpec;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Keeps a table still from the check of what {@code REPLACE TABLE t AS SELECT ... FROM t} has read until the new table has its name.
 * Spark does the two in separate calls, which have only the new table in common. Thread-safe.
 */
public final class Replacements {
    /** By the new table's uid. */
    private static final Map<String, StatementTurn> TURNS = new ConcurrentHashMap<>();

    private Replacements() {}

    static StatementTurn turn(Cluster cluster, TableSpec staged, TableSpec old, Set<Long> reads) {
        return TURNS.computeIfAbsent(staged.meta().getUid(), absent -> new StatementTurn(cluster, old.id(), reads));
    }

    /** Waits for the turn, and is refused with a conflict if the reads are out of date. */
    static void check(Cluster cluster, TableSpec old, StatementTurn turn, List<Read> reads) {
        turn.hold();
        CommitRequest.Builder empty = CommitRequest.newBuilder()
                .setOperation("REPLACE TABLE")
                .setReplaced(true)
                .addAllReads(reads);
        turn.addTo(empty, false);
        try (StagedCommit commit = new StagedCommit(cluster)) {
            commit.begin(old);
            commit.commit(empty);
        }
    }

    /** The statement's plan names the table that is gone, so it cannot be run again. */
    static FirthException explain(TableSpec old, FirthException failure) {
        return failure.code() == ErrorCode.TABLE_NOT_FOUND
                ? WRITE_CONFLICT.causedBy(
                        failure,
                        "WRITE_CONFLICT: This REPLACE TABLE of %s changed nothing, because another statement replaced or dropped that table meanwhile. Run it again.",
                        old)
                : failure;
    }

    /** Empty if the new table's rows do not come from the old one. */
    public static String turnOf(TableSpec staged) {
        return Optional.ofNullable(TURNS.get(staged.meta().getUid()))
                .map(StatementTurn::id)
                .orElse("");
    }

    public static void end(TableSpec staged) {
        Optional.ofNullable(TURNS.remove(staged.meta().getUid())).ifPresent(StatementTurn::close);
    }
}
