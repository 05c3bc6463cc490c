package io.firth.spark.write;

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

    /** Waits for the old table's turn, unless the new one has it already. */
    static StatementTurn hold(Cluster cluster, TableSpec staged, TableSpec old, Set<Long> reads) {
        StatementTurn turn =
                TURNS.computeIfAbsent(staged.meta().getUid(), absent -> new StatementTurn(cluster, old.id(), reads));
        turn.hold();
        return turn;
    }

    /** It is refused with a conflict if the reads are out of date. */
    static void check(Cluster cluster, TableSpec old, StatementTurn turn, List<Read> reads) {
        CommitRequest.Builder empty = CommitRequest.newBuilder()
                .setOperation("REPLACE TABLE")
                .setReplaced(true)
                .addAllReads(reads);
        turn.addTo(empty, false);
        new StagedCommit(cluster, old).commit(empty);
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
