package io.firth.server.coordinator;

import static io.firth.ErrorCode.COMMIT_ABORTED;
import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static io.firth.ErrorCode.OUTCOME_UNKNOWN;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Multimaps;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.FirthException;
import io.firth.proto.Clearing;
import io.firth.proto.CommitRequest;
import io.firth.proto.CommitStatus;
import io.firth.proto.CoordinatorState;
import io.firth.proto.DecidedCommit;
import io.firth.proto.Decision;
import io.firth.proto.LeaseMeta;
import io.firth.proto.OpenCommit;
import io.firth.proto.PartitionMeta;
import io.firth.proto.Refusal;
import io.firth.proto.StagedAttempt;
import io.firth.proto.Turn;
import io.firth.spec.Partitions;
import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;

/** Every commit's way from open, to decided or aborted, to published. */
final class Commits {
    /** An open commit that is not renewed for this long is aborted. */
    static final long OPEN_MILLIS = Duration.ofMinutes(10).toMillis();

    private static final int MAX_UNFINISHED = 100_000;
    private static final int REMEMBERED_OUTCOMES = 50_000;

    private final Catalog catalog;
    private final CommitProperties properties;
    private final Holds holds;
    private final Turns turns;
    private final SortedMap<Long, OpenCommit> open = new TreeMap<>();
    /** In order of decision. */
    private final Map<Long, DecidedCommit> decided = new LinkedHashMap<>();

    private final Map<Long, CommitStatus> finished = new LinkedHashMap<>();

    Commits(Catalog catalog, CommitProperties properties, Holds holds, Turns turns, CoordinatorState saved) {
        this.catalog = catalog;
        this.properties = properties;
        this.holds = holds;
        this.turns = turns;
        saved.getOpenCommitsList().forEach(commit -> open.put(commit.getId(), commit));
        saved.getDecidedCommitsList().forEach(commit -> decided.put(commit.getId(), commit));
        saved.getFinishedCommitsList().forEach(commit -> finished.put(commit.getCommitId(), commit));
    }

    void saveTo(CoordinatorState.Builder state) {
        state.addAllOpenCommits(open.values())
                .addAllDecidedCommits(decided.values())
                .addAllFinishedCommits(finished.values());
    }

    private static CommitStatus status(long id, CommitStatus.State state, long tableId, long number) {
        return CommitStatus.newBuilder()
                .setCommitId(id)
                .setState(state)
                .setTableId(tableId)
                .setNumber(number)
                .build();
    }

    CommitStatus status(long id) {
        OpenCommit opened = open.get(id);
        if (opened != null) {
            return status(id, CommitStatus.State.OPEN, opened.getTableId(), 0);
        }
        DecidedCommit commit = decided.get(id);
        if (commit != null) {
            return status(id, CommitStatus.State.DECIDED, commit.getTableId(), commit.getNumber());
        }
        CommitStatus outcome = finished.get(id);
        if (outcome == null) {
            throw OUTCOME_UNKNOWN.error("The outcome of commit %d is unknown: it is too old, or was never begun.", id);
        }
        return outcome;
    }

    boolean isOpen(long id) {
        return open.containsKey(id);
    }

    boolean isUnfinished(long id) {
        return open.containsKey(id) || decided.containsKey(id);
    }

    void checkOpen(long id, long tableId) {
        OpenCommit commit = open.get(id);
        if (commit == null || commit.getTableId() != tableId) {
            throw notOpen(id);
        }
    }

    static FirthException notOpen(long id) {
        return COMMIT_ABORTED.error("Commit %d is no longer open: it was aborted, timed out, or is decided.", id);
    }

    Collection<DecidedCommit> decided() {
        return decided.values();
    }

    CommitStatus begin(TableState table, long now) {
        if (open.size() + decided.size() >= MAX_UNFINISHED) {
            throw LIMIT_EXCEEDED.error("The cluster has its limit of %,d unfinished commits.", MAX_UNFINISHED);
        }
        long id = catalog.allocateIds(1);
        open.put(id, OpenCommit.newBuilder().setId(id).setTableId(table.id()).build());
        return renew(id, now);
    }

    CommitStatus renew(long id, long now) {
        open.computeIfPresent(
                id,
                (same, commit) ->
                        commit.toBuilder().setExpiresAt(now + OPEN_MILLIS).build());
        return status(id);
    }

    /** Does nothing to a commit that is decided. */
    @CanIgnoreReturnValue
    CommitStatus abort(long id) {
        abort(id, Refusal.getDefaultInstance());
        return status(id);
    }

    private void abort(long id, Refusal reason) {
        OpenCommit commit = open.remove(id);
        if (commit != null) {
            CommitStatus aborted = status(id, CommitStatus.State.ABORTED, commit.getTableId(), 0);
            finish(
                    reason.getCode().isEmpty()
                            ? aborted
                            : aborted.toBuilder().setRefusal(reason).build());
            removeUnusedPartitions(commit.getTableId());
        }
    }

    /** One for each table that a commit changes. */
    static List<CommitRequest> parts(CommitRequest request) {
        return request.getCommitId() == 0
                ? List.of()
                : ImmutableList.copyOf(Iterables.concat(List.of(request), request.getTogetherList()));
    }

    /** A refusal changes nothing. The commit stays open, to be decided again, if a turn is in its way. */
    @CanIgnoreReturnValue
    CommitStatus decide(Decision decision, long now) {
        CommitRequest request = decision.getRequest();
        long id = request.getCommitId();
        if (decision.hasRefusal()) {
            parts(request).forEach(part -> abort(part.getCommitId(), decision.getRefusal()));
        } else if (id == 0 || (isOpen(id) && isItsTurn(decision))) {
            takeEffect(decision, now);
        }
        return id == 0 ? status(0, CommitStatus.State.PUBLISHED, 0, 0) : status(id);
    }

    private TableState tableOf(CommitRequest part) {
        long tableId = status(part.getCommitId()).getTableId();
        checkOpen(part.getCommitId(), tableId);
        return catalog.table(tableId);
    }

    private Optional<Turn> turnOf(Decision decision) {
        return turns.all().stream()
                .filter(turn -> Turns.isRunning(turn) && turn.getVersion() == decision.getTurnVersion())
                .findFirst();
    }

    private boolean isItsTurn(Decision decision) {
        return decision.getTurnVersion() > 0
                ? turnOf(decision).isPresent()
                : parts(decision.getRequest()).stream()
                        .noneMatch(part -> turns.holds(tableOf(part).id()));
    }

    private record Effect(
            CommitRequest part, TableState table, List<PartitionMeta> written, Set<PartitionMeta> cleared) {}

    Set<PartitionMeta> clearedBy(CommitRequest part) {
        return effectOf(part).cleared();
    }

    private Effect effectOf(CommitRequest part) {
        TableState table = tableOf(part);
        Clearing clearing = part.getClearing();
        Set<PartitionMeta> cleared = new LinkedHashSet<>(partitions(table, clearing.getPartitionsList()));
        if (clearing.hasMatching()) {
            cleared.addAll(Partitions.matching(table.spec, table.usedPartitions(), clearing.getMatching()));
        }
        return new Effect(part, table, partitions(table, part.getWrittenPartitionsList()), cleared);
    }

    private void takeEffect(Decision decision, long now) {
        CommitRequest given = decision.getRequest();
        // A repeat becomes an empty commit, so it returns only after the first one is published.
        CommitRequest request = properties.areRepeated(given.getPropertiesList(), now) ? emptied(given) : given;
        properties.checkRoom(request.getPropertiesList());
        for (LeaseMeta hold : request.getHoldsList()) {
            if (holds.find(hold.getOwner(), hold.getTableId()).isEmpty()) {
                throw INVALID_ARGUMENT.error("A commit moves a hold that its table does not have.");
            }
        }
        List<Effect> effects = parts(request).stream().map(this::effectOf).toList();

        effects.forEach(effect -> apply(effect, decision, now));
        properties.set(
                request.getPropertiesList(),
                effects.isEmpty() ? 0 : effects.get(0).table().lastDecided,
                now);
        request.getHoldsList()
                .forEach(hold -> holds.set(hold.toBuilder().clearName().build()));

        turnOf(decision)
                .filter(turn -> !given.getReplaced())
                .ifPresent(turn -> turns.decided(turn, request.getCommitId()));
    }

    private static CommitRequest emptied(CommitRequest request) {
        return CommitRequest.newBuilder()
                .setCommitId(request.getCommitId())
                .addAllTogether(Lists.transform(request.getTogetherList(), Commits::emptied))
                .build();
    }

    private void apply(Effect effect, Decision decision, long now) {
        TableState table = effect.table();
        CommitRequest part = effect.part();
        if (part.getClearing().getDrop() && table.spec.partitionColumns().length > 0) {
            effect.cleared().forEach(partition -> table.setState(partition, PartitionMeta.State.DROPPED));
        }
        effect.written().forEach(partition -> table.setState(partition, PartitionMeta.State.LIVE));
        long number = table.record(decision, now);
        SortedSet<Integer> groups = new TreeSet<>(decision.getGroupsList());
        effect.cleared().forEach(partition -> groups.addAll(partition.getBucketPlacementsList()));
        open.remove(part.getCommitId());
        decided.put(
                part.getCommitId(),
                DecidedCommit.newBuilder()
                        .setId(part.getCommitId())
                        .setTableId(table.id())
                        .setNumber(number)
                        .setDecidedAt(now)
                        .addAllAttempts(Lists.transform(part.getAttemptsList(), StagedAttempt::getAttempt))
                        .addAllCleared(effect.cleared())
                        .setRetention(part.getClearing().getRetention())
                        .addAllGroups(groups)
                        .setUnit(decision.getRequest().getCommitId())
                        .setWatchedBy(turns.writing(table.id())
                                .filter(turn -> turn.getMode() == Turn.Mode.WATCH)
                                .map(Turn::getNumber)
                                .orElse(0L))
                        .setYields(decision.getYields())
                        .addAllReadTables(decision.getReadTablesList())
                        .build());
        removeUnusedPartitions(table.id());
    }

    private static List<PartitionMeta> partitions(TableState table, List<Long> ids) {
        if (!table.partitions.keySet().containsAll(ids)) {
            throw INVALID_ARGUMENT.error("A commit names a partition that %s does not have.", table.spec);
        }
        return ids.stream().map(table.partitions::get).toList();
    }

    private void removeUnusedPartitions(long tableId) {
        if (catalog.exists(tableId) && !hasOpen(tableId)) {
            catalog.table(tableId).removePendingPartitions();
        }
    }

    boolean hasOpen(long tableId) {
        return open.values().stream().anyMatch(commit -> commit.getTableId() == tableId);
    }

    boolean hasUnfinished(long tableId) {
        return hasOpen(tableId) || decided.values().stream().anyMatch(commit -> commit.getTableId() == tableId);
    }

    /** Its groups have it. */
    void markPublished(long id) {
        decided.computeIfPresent(
                id, (same, commit) -> commit.toBuilder().setInGroups(true).build());
        showWholeUnits();
    }

    /** Cuts go by each table's last published commit, so those of a unit's tables rise in one step. */
    private void showWholeUnits() {
        Set<Long> waiting = new HashSet<>();
        for (Collection<DecidedCommit> unit : Multimaps.index(decided.values(), DecidedCommit::getUnit)
                .asMap()
                .values()) {
            if (unit.stream().allMatch(commit -> commit.getInGroups() && !waiting.contains(commit.getTableId()))) {
                for (DecidedCommit commit : unit) {
                    decided.remove(commit.getId());
                    catalog.table(commit.getTableId()).lastPublished = commit.getNumber();
                    // Only now, so that a cut counts exactly the statements that it shows.
                    commit.getReadTablesList().stream()
                            .filter(catalog::exists)
                            .forEach(id -> catalog.table(id).statementReads++);
                    finish(status(
                            commit.getId(), CommitStatus.State.PUBLISHED, commit.getTableId(), commit.getNumber()));
                }
            } else {
                unit.forEach(commit -> waiting.add(commit.getTableId()));
            }
        }
    }

    List<Long> lapsed(long now) {
        return open.values().stream()
                .filter(commit -> commit.getExpiresAt() <= now)
                .map(OpenCommit::getId)
                .toList();
    }

    void abortThoseOfDroppedTables() {
        open.values().stream()
                .filter(commit -> !catalog.exists(commit.getTableId()))
                .toList()
                .forEach(commit -> abort(commit.getId()));
        for (DecidedCommit commit : List.copyOf(decided.values())) {
            if (!catalog.exists(commit.getTableId())) {
                decided.remove(commit.getId());
                finish(status(commit.getId(), CommitStatus.State.ABORTED, commit.getTableId(), 0));
            }
        }
        showWholeUnits();
    }

    private void finish(CommitStatus outcome) {
        turns.commitFinished(outcome.getCommitId());
        finished.put(outcome.getCommitId(), outcome);
        if (finished.size() > REMEMBERED_OUTCOMES) {
            finished.remove(finished.keySet().iterator().next());
        }
    }
}
