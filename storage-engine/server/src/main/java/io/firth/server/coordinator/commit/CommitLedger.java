package io.firth.server.coordinator.commit;

import static io.firth.ErrorCode.COMMIT_ABORTED;
import static io.firth.ErrorCode.OUTCOME_UNKNOWN;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.MultimapBuilder;
import com.google.common.collect.SetMultimap;
import io.firth.FirthException;
import io.firth.commit.RefusalMessages;
import io.firth.proto.CommitRecord;
import io.firth.proto.CommitRequest;
import io.firth.proto.CommitStatus;
import io.firth.proto.CoordinatorState;
import io.firth.proto.DecidedCommit;
import io.firth.proto.OpenCommit;
import io.firth.proto.PropertyUpdate;
import io.firth.proto.Refusal;
import io.firth.server.coordinator.catalog.Catalog;
import io.firth.server.coordinator.catalog.TableListener;
import io.firth.server.coordinator.hold.Holds;
import io.firth.server.coordinator.placement.TablePartitions;
import io.firth.server.coordinator.turn.TurnQueue;
import io.firth.server.metalog.IdSequence;
import io.firth.spec.TableSpec;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The commits that are open, those that are decided and not yet published, and how the latest others ended. */
public final class CommitLedger implements TableListener {

    /** The features that an accepted commit changes. */
    public record Targets(
            TablePartitions partitions,
            CommitHistory history,
            CommitProperties properties,
            Holds holds,
            TurnQueue turns) {}

    private final Catalog catalog;
    private final IdSequence ids;
    private final Targets targets;
    private final SortedMap<Long, OpenCommit> open = new TreeMap<>();

    /** In order of decision. */
    private final Map<Long, DecidedCommit> decided = new LinkedHashMap<>();

    /** By table id: the ids of its decided commits, in order. */
    private final SetMultimap<Long, Long> decidedByTable =
            MultimapBuilder.treeKeys().linkedHashSetValues().build();

    /** By table id: the ids of its open commits. */
    private final SetMultimap<Long, Long> openByTable =
            MultimapBuilder.treeKeys().treeSetValues().build();

    /** By unit: the ids of its decided commits. */
    private final SetMultimap<Long, Long> units = LinkedHashMultimap.create();

    private final CommitOutcomes finished;

    public CommitLedger(Catalog catalog, IdSequence ids, Targets targets, CoordinatorState saved) {
        this.catalog = catalog;
        this.ids = ids;
        this.targets = targets;
        saved.getOpenCommitsList().forEach(this::addOpen);
        saved.getDecidedCommitsList().forEach(this::addDecided);
        finished = new CommitOutcomes(saved);
        catalog.addListener(this);
    }

    public void saveTo(CoordinatorState.Builder state) {
        state.addAllOpenCommits(open.values()).addAllDecidedCommits(decided.values());
        finished.saveTo(state);
    }

    private static CommitStatus status(long id, CommitStatus.State state, long tableId, long number) {
        return CommitStatus.newBuilder()
                .setCommitId(id)
                .setState(state)
                .setTableId(tableId)
                .setNumber(number)
                .build();
    }

    public CommitStatus status(long id) {
        OpenCommit opened = open.get(id);
        if (opened != null) {
            return status(id, CommitStatus.State.OPEN, opened.getTableId(), 0);
        }
        DecidedCommit commit = decided.get(id);
        if (commit != null) {
            return status(id, CommitStatus.State.DECIDED, commit.getTableId(), commit.getNumber());
        }
        return finished.find(id)
                .orElseThrow(() -> OUTCOME_UNKNOWN.error(
                        "The outcome of commit %d is unknown: it is too old, or was never begun.", id));
    }

    /** After it was decided. One that changes no table has nothing to publish. */
    public CommitStatus status(CommitRequest request) {
        return request.getCommitId() == 0
                ? status(0, CommitStatus.State.PUBLISHED, 0, 0)
                : status(request.getCommitId());
    }

    public boolean isOpen(long id) {
        return open.containsKey(id);
    }

    boolean isUnfinished(long id) {
        return open.containsKey(id) || decided.containsKey(id);
    }

    int unfinishedCount() {
        return open.size() + decided.size();
    }

    Optional<OpenCommit> findOpen(long id) {
        return Optional.ofNullable(open.get(id));
    }

    public void checkOpen(long id, long tableId) {
        OpenCommit commit = open.get(id);
        if (commit == null || commit.getTableId() != tableId) {
            throw notOpen(id);
        }
    }

    static FirthException notOpen(long id) {
        return COMMIT_ABORTED.error("Commit %d is no longer open: it was aborted, timed out, or is decided.", id);
    }

    private boolean hasOpen(long tableId) {
        return openByTable.containsKey(tableId);
    }

    public boolean hasUnfinished(long tableId) {
        return decidedByTable.containsKey(tableId) || hasOpen(tableId);
    }

    /** Whether one of them began before this id was given out. */
    public boolean hasUnfinishedBefore(long tableId, long id) {
        return decidedByTable.get(tableId).stream().anyMatch(commit -> commit < id)
                || openByTable.get(tableId).stream().anyMatch(commit -> commit < id);
    }

    Optional<DecidedCommit> findDecided(long id) {
        return Optional.ofNullable(decided.get(id));
    }

    /** The decided commits that no cut has yet, in the order of their decisions. */
    public List<DecidedCommit> unpublished() {
        return List.copyOf(decided.values());
    }

    List<Long> tablesWithDecided() {
        return List.copyOf(decidedByTable.keySet());
    }

    /** The table's decided commits that its groups do not all have, in order. */
    Stream<DecidedCommit> toPublish(long tableId) {
        return decidedByTable.get(tableId).stream().map(decided::get).filter(commit -> !commit.getInGroups());
    }

    /** The open commits that were not renewed in time. */
    public List<Long> lapsed(long now) {
        return open.values().stream()
                .filter(commit -> commit.getExpiresAt() <= now)
                .map(OpenCommit::getId)
                .toList();
    }

    public void apply(CommitEvent event) {
        if (event instanceof CommitEvent.Opened opened) {
            ids.useUpTo(opened.commit().getId());
            addOpen(opened.commit());
        } else if (event instanceof CommitEvent.Aborted aborted) {
            abort(aborted.commitId(), aborted.reason());
        } else if (event instanceof CommitEvent.Accepted accepted) {
            accept(accepted);
        }
    }

    /** Does nothing to a commit that is decided. */
    public void abort(long id) {
        abort(id, Refusal.getDefaultInstance());
    }

    public void abort(long id, Refusal reason) {
        OpenCommit commit = open.get(id);
        if (commit != null) {
            CommitStatus aborted = status(id, CommitStatus.State.ABORTED, commit.getTableId(), 0);
            finish(
                    reason.getCode().isEmpty()
                            ? aborted
                            : aborted.toBuilder().setRefusal(reason).build());
            removeOpen(commit.getTableId(), id);
        }
    }

    public void abortOpen(long tableId, FirthException reason) {
        List.copyOf(openByTable.get(tableId)).forEach(id -> abort(id, RefusalMessages.of(reason)));
    }

    /** From now on the open commit may have copies of its table's rows. */
    public void noteCopies(long id) {
        open.computeIfPresent(
                id, (same, commit) -> commit.toBuilder().setCopies(true).build());
    }

    public void abortCopying(long tableId, FirthException reason) {
        openByTable.get(tableId).stream()
                .filter(id -> requireNonNull(open.get(id)).getCopies())
                .toList()
                .forEach(id -> abort(id, RefusalMessages.of(reason)));
    }

    /** A commit without rows, which no group needs to hear of. It shows once those before it do. */
    public void addVersion(long tableId, CommitRecord.Builder record) {
        long id = ids.next();
        ids.useUpTo(id);
        addDecided(DecidedCommit.newBuilder()
                .setId(id)
                .setUnit(id)
                .setTableId(tableId)
                .setDecidedAt(record.getDecidedAt())
                .setNumber(targets.history().decided(tableId, record, false))
                .setInGroups(true)
                .build());
        showWholeUnits(List.of(tableId));
    }

    private void accept(CommitEvent.Accepted accepted) {
        for (CommitEvent.Part part : accepted.parts()) {
            long tableId = part.commit().getTableId();
            targets.partitions().apply(part.partitions());
            part.altered().ifPresent(table -> catalog.apply(new Catalog.Altered(table)));
            DecidedCommit.Builder commit = part.commit().toBuilder();
            addDecided((commit.getId() == commit.getUnit() ? withReplaced(commit, accepted) : commit)
                    .setNumber(targets.history()
                            .decided(
                                    tableId,
                                    part.record().toBuilder(),
                                    accepted.decision().getGoesFirst()))
                    .build());
            if (part.commit().getBucketChangesCount() > 0) {
                targets.history().noteLayout(tableId);
            }
            removeOpen(tableId, part.commit().getId());
        }
        long number = accepted.parts().isEmpty()
                ? 0
                : targets.history().lastDecided(accepted.parts().get(0).commit().getTableId());
        targets.properties().set(accepted.properties(), number, accepted.at());
        accepted.holds().forEach(targets.holds()::set);
        long id = accepted.decision().getRequest().getCommitId();
        accepted.turn().ifPresent(turn -> targets.turns().commitDecided(turn, id));
    }

    private DecidedCommit.Builder withReplaced(DecidedCommit.Builder commit, CommitEvent.Accepted accepted) {
        accepted.properties().stream()
                .map(PropertyUpdate::getProperty)
                .filter(given -> !given.getOwner().isEmpty())
                .forEach(given -> commit.addReplacedProperties(
                        targets.properties().get(given.getOwner(), given.getName()).toBuilder()
                                .setOwner(given.getOwner())
                                .setName(given.getName())));
        accepted.holds()
                .forEach(hold -> targets.holds()
                        .findUnnamed(hold.getOwner(), hold.getTableId())
                        .ifPresent(commit::addReplacedHolds));
        return commit;
    }

    private void addDecided(DecidedCommit commit) {
        decided.put(commit.getId(), commit);
        decidedByTable.put(commit.getTableId(), commit.getId());
        units.put(commit.getUnit(), commit.getId());
    }

    private void addOpen(OpenCommit commit) {
        open.put(commit.getId(), commit);
        openByTable.put(commit.getTableId(), commit.getId());
    }

    private void removeOpen(long tableId, long id) {
        open.remove(id);
        openByTable.remove(tableId, id);
        targets.partitions().removePending(tableId, id, !hasOpen(tableId));
    }

    /** Its groups have it. */
    public void markPublished(long id) {
        DecidedCommit commit = decided.computeIfPresent(
                id, (same, known) -> known.toBuilder().setInGroups(true).build());
        if (commit != null) {
            showWholeUnits(List.of(commit.getTableId()));
        }
    }

    /** Cuts go by each table's last published commit, so those of a unit's tables rise in one step. */
    private void showWholeUnits(List<Long> changedTables) {
        Deque<Long> tables = new ArrayDeque<>(changedTables);
        for (Long table = tables.poll(); table != null; table = tables.poll()) {
            List<DecidedCommit> unit = firstDecided(table).stream()
                    .flatMap(first -> units.get(first.getUnit()).stream())
                    .map(decided::get)
                    .toList();
            if (unit.stream()
                    .allMatch(commit -> commit.getInGroups()
                            && firstDecided(commit.getTableId()).orElseThrow().getId() == commit.getId())) {
                for (DecidedCommit commit : unit) {
                    targets.history().published(commit);
                    finishDecided(commit, CommitStatus.State.PUBLISHED, commit.getNumber());
                    tables.add(commit.getTableId());
                }
            }
        }
    }

    private Optional<DecidedCommit> firstDecided(long tableId) {
        return decidedByTable.get(tableId).stream().findFirst().map(decided::get);
    }

    @Override
    public void dropped(List<TableSpec> tables) {
        open.values().stream()
                .filter(commit -> !catalog.exists(commit.getTableId()))
                .toList()
                .forEach(commit -> abort(commit.getId()));
    }

    /** A table that is kept has its decided commits published, or it would come back with a part of one. */
    @Override
    public void deleted(List<TableSpec> tables) {
        Set<Long> gone = tables.stream().map(TableSpec::id).collect(toSet());
        decided.values().stream()
                .filter(commit -> gone.contains(commit.getTableId()))
                .toList()
                .forEach(commit -> finishDecided(commit, CommitStatus.State.ABORTED, 0));
        showWholeUnits(tablesWithDecided());
    }

    private void finishDecided(DecidedCommit commit, CommitStatus.State state, long number) {
        decided.remove(commit.getId());
        units.remove(commit.getUnit(), commit.getId());
        decidedByTable.remove(commit.getTableId(), commit.getId());
        finish(status(commit.getId(), state, commit.getTableId(), number));
    }

    private void finish(CommitStatus outcome) {
        targets.turns().commitFinished(outcome.getCommitId());
        finished.add(outcome);
    }
}
