package io.firth.server.coordinator.commit;

import com.google.common.collect.EvictingQueue;
import io.firth.proto.CommitRecord;
import io.firth.proto.CoordinatorState;
import io.firth.proto.DecidedCommit;
import io.firth.proto.Decision;
import io.firth.proto.StoredTable;
import io.firth.server.coordinator.catalog.Catalog;
import io.firth.server.coordinator.catalog.PerTable;
import java.util.Optional;
import java.util.Queue;

/** Each table's commit numbers, and what statements need to know of its past to find their place in the order. */
public final class CommitHistory {
    private static final int RECENT_COMMITS = 16;

    /** Of one table. */
    private static final class History {
        long lastDecided;
        long lastPublished;
        long statementReads;
        long lastGoneFirst;

        /** The latest last. */
        final Queue<CommitRecord> recent = EvictingQueue.create(RECENT_COMMITS);

        History(StoredTable stored) {
            lastDecided = stored.getLastDecided();
            lastPublished = stored.getLastPublished();
            statementReads = stored.getStatementReads();
            lastGoneFirst = stored.getLastGoneFirst();
            recent.addAll(stored.getRecentCommitsList());
        }
    }

    private final PerTable<History> tables;

    public CommitHistory(Catalog catalog, CoordinatorState saved) {
        tables = new PerTable<>(catalog, saved, History::new);
    }

    public void saveTo(CoordinatorState.Builder state) {
        tables.saveTo(
                state,
                (table, history) -> table.setLastDecided(history.lastDecided)
                        .setLastPublished(history.lastPublished)
                        .setStatementReads(history.statementReads)
                        .setLastGoneFirst(history.lastGoneFirst)
                        .addAllRecentCommits(history.recent));
    }

    long lastDecided(long tableId) {
        return tables.get(tableId).lastDecided;
    }

    public long lastPublished(long tableId) {
        return tables.get(tableId).lastPublished;
    }

    /** Also true once the table is gone, so that nobody waits for it. */
    public boolean isPublished(long tableId, long number) {
        return tables.find(tableId)
                .map(history -> history.lastPublished >= number)
                .orElse(true);
    }

    /** Also true once the table is gone. */
    public boolean isAllPublished(long tableId) {
        return tables.find(tableId)
                .map(history -> history.lastPublished == history.lastDecided)
                .orElse(true);
    }

    /** Rises whenever a statement that read the table is published. */
    public long statementReads(long tableId) {
        return tables.get(tableId).statementReads;
    }

    /** The last commit that was ordered before writes that were made while it ran. */
    long lastGoneFirst(long tableId) {
        return tables.get(tableId).lastGoneFirst;
    }

    Optional<CommitRecord> findRecent(long tableId, long number) {
        return tables.get(tableId).recent.stream()
                .filter(commit -> commit.getNumber() == number)
                .findFirst();
    }

    /** Returns the commit's number. */
    long decided(DecidedCommit commit, Decision decision, long now) {
        History history = tables.get(commit.getTableId());
        long number = ++history.lastDecided;
        // The first release's commits have none, whether a replica has replayed them or not.
        if (!decision.getPrincipal().isEmpty()) {
            history.recent.add(CommitRecord.newBuilder()
                    .setNumber(number)
                    .setDecidedAt(now)
                    .setOperation(decision.getRequest().getOperation())
                    .setPrincipal(decision.getPrincipal())
                    .addAllGroups(commit.getGroupsList())
                    .build());
        }
        if (decision.getGoesFirst()) {
            history.lastGoneFirst = number;
        }
        return number;
    }

    /** Has a new table number its commits on from those of the table that it is restored from. */
    public void continueFrom(long tableId, long number) {
        History history = tables.get(tableId);
        history.lastDecided = number;
        history.lastPublished = number;
    }

    void published(DecidedCommit commit) {
        tables.get(commit.getTableId()).lastPublished = commit.getNumber();
        // Only now, so that a cut counts exactly the statements that it shows.
        commit.getReadTablesList().forEach(id -> tables.find(id).ifPresent(history -> history.statementReads++));
    }
}
