package io.firth.server.coordinator.commit;

import static java.util.Comparator.comparingLong;

import com.google.common.primitives.Ints;
import io.firth.proto.CommitRecord;
import io.firth.proto.CoordinatorState;
import io.firth.proto.DecidedCommit;
import io.firth.proto.StoredTable;
import io.firth.server.coordinator.catalog.Catalog;
import io.firth.server.coordinator.catalog.PerTable;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Each table's commit numbers, and what statements need to know of its past to find their place in the order. */
public final class CommitHistory {
    /** A table remembers its share of these, within the bounds below. */
    private static final int RECORDS_OF_ALL = 1_000_000;

    private static final int LEAST_RECORDS = 16;
    private static final int MOST_RECORDS = 10_000;

    /** Of one table. */
    private static final class History {
        long lastDecided;
        long lastPublished;
        long statementReads;
        long lastGoneFirst;
        long lastLayout;
        /**
         * By number. Plain appends are kept apart, so that a busy stream does not push out the statements that one may
         * want to undo.
         */
        final NavigableMap<Long, CommitRecord> appends = new TreeMap<>();

        final NavigableMap<Long, CommitRecord> others = new TreeMap<>();

        void add(CommitRecord commit) {
            (commit.getCleared() || commit.getRewrote() || commit.getRowsWritten() == 0 ? others : appends)
                    .put(commit.getNumber(), commit);
        }

        void keep(int count) {
            while (appends.size() + others.size() > count) {
                (appends.size() > count / 2 ? appends : others).pollFirstEntry();
            }
        }

        List<CommitRecord> between(long first, long last) {
            return first > last
                    ? List.of()
                    : Stream.of(appends, others)
                            .flatMap(records -> records.subMap(first, true, last, true).values().stream())
                            .sorted(comparingLong(CommitRecord::getNumber))
                            .toList();
        }

        History(StoredTable stored) {
            lastDecided = stored.getLastDecided();
            lastPublished = stored.getLastPublished();
            statementReads = stored.getStatementReads();
            lastGoneFirst = stored.getLastGoneFirst();
            lastLayout = stored.getLastLayout();
            stored.getRecentCommitsList().forEach(this::add);
        }
    }

    private final PerTable<History> tables;
    private final Catalog catalog;

    public CommitHistory(Catalog catalog, CoordinatorState saved) {
        this.catalog = catalog;
        tables = new PerTable<>(catalog, saved, History::new);
    }

    public void saveTo(CoordinatorState.Builder state) {
        tables.saveTo(
                state,
                (table, history) -> table.setLastDecided(history.lastDecided)
                        .setLastPublished(history.lastPublished)
                        .setStatementReads(history.statementReads)
                        .setLastGoneFirst(history.lastGoneFirst)
                        .setLastLayout(history.lastLayout)
                        .addAllRecentCommits(history.between(0, Long.MAX_VALUE)));
    }

    long lastDecided(long tableId) {
        return tables.get(tableId).lastDecided;
    }

    public long lastPublished(long tableId) {
        return tables.get(tableId).lastPublished;
    }

    /** Also true once the table is gone, so that nobody waits for it. */
    public boolean isPublished(long tableId, long number) {
        return !catalog.exists(tableId) || lastPublished(tableId) >= number;
    }

    /** Also true once the table is gone. */
    public boolean isAllPublished(long tableId) {
        return !catalog.exists(tableId) || lastPublished(tableId) == lastDecided(tableId);
    }

    /** Rises whenever a statement that read the table is published. */
    public long statementReads(long tableId) {
        return tables.get(tableId).statementReads;
    }

    /** The last commit that was ordered before writes that were made while it ran. */
    long lastGoneFirst(long tableId) {
        return tables.get(tableId).lastGoneFirst;
    }

    /** The last commit that rescaled the table or moved its buckets. It is 0 once the table is gone. */
    long lastLayout(long tableId) {
        return tables.find(tableId).map(history -> history.lastLayout).orElse(0L);
    }

    /** Says that the last decided commit is such a one. */
    void noteLayout(long tableId) {
        tables.get(tableId).lastLayout = lastDecided(tableId);
    }

    Optional<CommitRecord> findRecent(long tableId, long number) {
        return tables.get(tableId).between(number, number).stream().findFirst();
    }

    /** Those that it remembers, the oldest first. Both numbers count. */
    public List<CommitRecord> published(long tableId, long first, long last) {
        return tables.get(tableId).between(first, Math.min(last, lastPublished(tableId)));
    }

    public void forgetBefore(long tableId, long number) {
        History history = tables.get(tableId);
        history.appends.headMap(number).clear();
        history.others.headMap(number).clear();
    }

    /** Returns the commit's number. */
    long decided(long tableId, CommitRecord.Builder commit, boolean goesFirst) {
        History history = tables.get(tableId);
        long number = ++history.lastDecided;
        // The first release's commits have none, whether a replica has replayed them or not.
        if (!commit.getPrincipal().isEmpty()) {
            history.add(commit.setNumber(number)
                    .setSchemaId(catalog.table(tableId).schemaId())
                    .build());
            history.keep(Ints.constrainToRange(RECORDS_OF_ALL / catalog.tables().size(), LEAST_RECORDS, MOST_RECORDS));
        }
        if (goesFirst) {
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
        catalog.changes().noteWritten(commit.getTableId());
        tables.get(commit.getTableId()).lastPublished = commit.getNumber();
        // Only now, so that a cut counts exactly the statements that it shows.
        commit.getReadTablesList().forEach(id -> tables.find(id).ifPresent(history -> history.statementReads++));
    }
}
