package io.firth.server.coordinator.commit;

import static io.firth.ErrorCode.UNAVAILABLE;
import static io.firth.ErrorCode.WRITE_CONFLICT;

import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.FirthException;
import io.firth.commit.RefusalMessages;
import io.firth.proto.CommitRequest;
import io.firth.proto.CommitStatus;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.Decision;
import io.firth.proto.GroupOrder;
import io.firth.proto.PartitionMeta;
import io.firth.proto.Read;
import io.firth.proto.StagedAttempt;
import io.firth.proto.Turn;
import io.firth.server.coordinator.turn.TurnEnforcer;
import io.firth.server.coordinator.turn.TurnQueue;
import io.firth.server.group.GroupClient;
import io.firth.server.metalog.MetadataLog;
import io.firth.spec.TableSpec;
import io.firth.wire.NoLeader;
import io.firth.wire.Protocol;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Checks an open commit with the groups and proposes its decision, for the coordinator's leader. One that has to wait
 * holds no thread. Thread-safe.
 */
public final class CommitProposer implements AutoCloseable {
    private static final Duration CALL_WAIT = Duration.ofSeconds(10);
    private static final Duration HELD_WAIT = Duration.ofSeconds(2);

    private final MetadataLog<CommitState> metadata;
    private final GroupClient groups;
    private final TurnEnforcer turns;
    private final CommitPublisher publisher;
    private final CommitGuard guard;
    private final ExecutorService threads;

    /** By commit id. */
    private final Map<Long, Deciding> deciding = new ConcurrentHashMap<>();

    public CommitProposer(
            MetadataLog<CommitState> metadata,
            GroupClient groups,
            TurnEnforcer turns,
            CommitPublisher publisher,
            CommitGuard guard) {
        this.metadata = metadata;
        this.groups = groups;
        threads = metadata.scheduler().pool("commit", 16);
        this.turns = turns;
        this.publisher = publisher;
        this.guard = guard;
    }

    /** Waits a while for the commit to be decided and published, and says how far it has come. */
    public CompletableFuture<CommitStatus> commit(CommitRequest request, String principal) {
        return commit(request, principal, () -> {});
    }

    /**
     * {@code permission} throws if the commit may no longer be made. It is asked after any wait, just before the
     * decision.
     */
    public CompletableFuture<CommitStatus> commit(CommitRequest request, String principal, Runnable permission) {
        long id = request.getCommitId();
        if (id == 0) {
            return CompletableFuture.completedFuture(
                    propose(Decision.newBuilder().setRequest(request)));
        }

        // If it only seems open, its decision has no effect.
        Function<CommitState, Boolean> isOpen = state -> state.commits().isOpen(id);
        CompletableFuture<?> decided = metadata.peek(isOpen) || metadata.read(isOpen)
                ? decide(request, principal, permission)
                : CompletableFuture.completedFuture(true);
        CompletableFuture<Boolean> finished = decided.thenCompose(done -> publisher.whenFinished(request))
                .thenRun(turns::liftFences)
                .thenApply(lifted -> true);
        return metadata.scheduler()
                .completeOnTimeout(finished, false, CALL_WAIT)
                .thenApply(waited -> {
                    CommitStatus status = metadata.peek(state -> state.commits().status(id));
                    RefusalMessages.throwIfAny(status.getRefusal());
                    return status;
                });
    }

    private CompletableFuture<?> decide(CommitRequest request, String principal, Runnable permission) {
        Deciding begun = new Deciding(request, principal, permission);
        Deciding earlier = deciding.putIfAbsent(request.getCommitId(), begun);
        if (earlier != null) {
            return earlier.done;
        }
        begun.step(begun::begin);
        return begun.done;
    }

    /** For a commit that another command decides: refuses it if it is open and its groups lack some of its batches. */
    public void checkStaged(CommitRequest request) {
        CommitStatus status = metadata.read(state -> state.commits().status(request.getCommitId()));
        if (status.getState() == CommitStatus.State.OPEN) {
            long table = status.getTableId();
            StagedBatches.Counted unused = StagedBatches.count(
                    groups,
                    metadata.peek(state -> state.partitions().hosts(table)),
                    request,
                    metadata.peek(state -> state.catalog().table(table)));
        }
    }

    /** A check may take longer than a turn lasts by itself. */
    public void renewTurns() {
        deciding.values().forEach(commit -> turns.keep(commit.turnId));
    }

    @CanIgnoreReturnValue
    private CommitStatus propose(Decision.Builder decision) {
        return metadata.propose(CoordinatorCommand.newBuilder().setDecide(decision))
                .getCommit();
    }

    /** One commit on its way. Its steps run one after another. */
    private final class Deciding {
        final CompletableFuture<Boolean> done = new CompletableFuture<>();
        final String turnId;

        private final CommitRequest request;
        private final Runnable permission;
        private List<CommitRequest> parts;
        private final List<TableSpec> tables;
        private final List<Read> reads;
        private final Set<Integer> hosts = new TreeSet<>();
        private final boolean repeated;
        private final boolean needsTurn;
        private final boolean inOwnTurn;
        private final ReadCheck check;
        private final Decision.Builder decision;

        Deciding(CommitRequest request, String principal, Runnable permission) {
            this.permission = permission;
            this.request = request;
            parts = CommitRules.parts(request);
            tables = metadata.peek(state -> parts.stream()
                    .map(part -> state.catalog()
                            .table(state.commits().status(part.getCommitId()).getTableId()))
                    .toList());
            reads = metadata.peek(state -> CommitRules.readsHere(state.catalog(), request));
            CommitRules.check(request, tables, reads, guard);
            boolean tried = IntStream.range(0, parts.size())
                    .anyMatch(i -> StagedBatches.needTrial(parts.get(i), tables.get(i)));
            // A repeat has no effect, so there is nothing to check.
            repeated = metadata.peek(state -> state.properties()
                    .areRepeated(request.getPropertiesList(), metadata.clock().millis()));
            // The first protocol has no turns, and its commits name no reads.
            needsTurn = metadata.protocol() > Protocol.FIRST
                    && !repeated
                    && (!reads.isEmpty()
                            || tried
                            || request.hasLayout()
                            || parts.stream().anyMatch(CommitRequest::hasClearing));
            inOwnTurn = metadata.peek(state ->
                    state.turns().find(request.getTurn()).filter(this::covers).isPresent());
            turnId = inOwnTurn ? request.getTurn() : "commit " + request.getCommitId();
            check = new ReadCheck(metadata, groups, request, tables.get(0), reads);
            decision = Decision.newBuilder()
                    .setPrincipal(principal)
                    .setRequest(request.toBuilder().clearReads());
            // Like a statement, a commit that spans tables ties the order of one to that of another.
            decision.addAllReadTables(
                    tables.size() > 1
                            ? Lists.transform(tables, TableSpec::id)
                            : Lists.transform(reads, Read::getTableId));
            // Appends commute with each other but not with an overwrite, even one that finds no rows to hide.
            long target = tables.get(0).id();
            if (request.hasClearing()
                    && !tables.get(0).keyed()
                    && !decision.getReadTablesList().contains(target)) {
                decision.addReadTables(target);
            }
        }

        private boolean covers(Turn turn) {
            return TurnQueue.isRunning(turn)
                    && turn.getWritesList().equals(Lists.transform(tables, TableSpec::id))
                    && turn.getReadsList().containsAll(Lists.transform(reads, Read::getTableId));
        }

        /** Runs a step, unless the commit has been decided or aborted meanwhile. */
        void step(Runnable step) {
            try {
                if (metadata.peek(state -> state.commits().isOpen(request.getCommitId()))) {
                    step.run();
                } else {
                    finish(null);
                }
            } catch (RuntimeException e) {
                // Its batches may only have seemed to be missing.
                finish(
                        isOutdated()
                                ? UNAVAILABLE.causedBy(
                                        e, "The buckets of %s changed while a commit was checked.", tables.get(0))
                                : e);
            }
        }

        private <T> void after(CompletableFuture<T> waiting, Consumer<T> next) {
            Future<?> unused = waiting.whenCompleteAsync(
                    (result, failure) -> {
                        if (failure != null) {
                            finish(failure);
                        } else {
                            step(() -> next.accept(result));
                        }
                    },
                    threads);
        }

        private void finish(@Nullable Throwable failure) {
            FirthException reason = failure == null ? null : FirthException.of(failure);
            try {
                List<Long> aborted = List.of();
                if (reason != null && CommitRules.ABORTING.contains(reason.code())) {
                    // Stored, so that a client which has missed this answer is given the reason too.
                    propose(decision.setRefusal(RefusalMessages.of(reason)));
                    aborted = metadata.peek(state -> parts.stream()
                            .map(CommitRequest::getCommitId)
                            .filter(id -> !state.commits().isUnfinished(id))
                            .toList());
                    reason = null;
                }
                // A client keeps its turn for its next attempt.
                if (needsTurn && !inOwnTurn) {
                    turns.end(turnId);
                }
                aborted.forEach(id ->
                        groups.tryEach(hosts, group -> GroupOrder.newBuilder().setDiscardCommit(id)));
            } catch (RuntimeException e) {
                reason = FirthException.of(e);
            }
            deciding.remove(request.getCommitId(), this);
            if (reason == null) {
                done.complete(true);
            } else {
                done.completeExceptionally(reason);
            }
        }

        /** The groups must agree with the coordinator on where the buckets are, and which are closed. */
        void begin() {
            Predicate<CommitState> settled = state -> tables.stream()
                    .allMatch(table -> state.history()
                            .isPublished(table.id(), state.history().lastLayout(table.id())));
            OptionalLong layouts = metadata.peek(state ->
                    settled.test(state) ? OptionalLong.of(state.decisions().layoutsOf(request)) : OptionalLong.empty());
            if (layouts.isEmpty()) {
                metadata.raft().checkLeader();
                after(metadata.when(settled, HELD_WAIT, threads), met -> begin());
                return;
            }
            decision.setLayouts(layouts.getAsLong()).clearGroups();
            parts = CommitRules.parts(request);
            List<StagedBatches.Counted> counted =
                    parts.stream().map(this::count).toList();
            if (counted.stream().allMatch(part -> part.closed().isEmpty())) {
                restageAndDecide(counted);
            } else {
                // That may take longer than a call waits.
                after(CompletableFuture.completedFuture(counted), this::restageAndDecide);
            }
        }

        private StagedBatches.Counted count(CommitRequest part) {
            if (!metadata.peek(state -> state.commits().isOpen(part.getCommitId()))) {
                throw CommitLedger.notOpen(part.getCommitId());
            }
            TableSpec table = tables.get(parts.indexOf(part));
            List<Integer> own = metadata.peek(state -> state.partitions().hosts(table.id()));
            hosts.addAll(own);
            return StagedBatches.count(groups, own, part, table);
        }

        /** Whether buckets were closed or moved since its batches were counted. */
        private boolean isOutdated() {
            return decision.hasLayouts()
                    && metadata.peek(state -> state.decisions().layoutsOf(request)) != decision.getLayouts();
        }

        private void restageAndDecide(List<StagedBatches.Counted> counted) {
            SortedSet<Integer> staging = new TreeSet<>();
            List<CommitRequest> restaged = new ArrayList<>();
            for (int i = 0; i < parts.size(); i++) {
                Restaging again = new Restaging(metadata, groups, tables.get(i), parts.get(i));
                restaged.add(again.run(counted.get(i)));
                staging.addAll(Sets.union(counted.get(i).groups(), again.groups()));
            }
            parts = restaged;
            decision.addAllGroups(staging)
                    .setRequest(parts.get(0).toBuilder()
                            .clearReads()
                            .clearTogether()
                            .addAllTogether(parts.subList(1, parts.size())));
            if (!needsTurn && !inOwnTurn) {
                decideWhenUnheld();
                return;
            }
            // A commit that cannot be made now must not hold the writers of the other groups again and again.
            checkNeedsNone(groups.leaderless());
            if (!inOwnTurn) {
                // A turn that lacks one of its tables would keep it waiting for itself.
                turns.end(request.getTurn());
                // The log is searched before any writer has to wait, and a loser needs no turn.
                boolean unused = check.goesFirst();
            }
            decideInTurn();
        }

        /** Refuses for now a commit that reads, clears or writes a bucket of its tables in one of these groups. */
        private void checkNeedsNone(Set<Integer> unreachable) {
            if (unreachable.isEmpty() || repeated) {
                return;
            }
            Set<Integer> needed = new TreeSet<>(decision.getGroupsList());
            needed.addAll(check.groupsReadInTarget());
            for (CommitRequest part : parts) {
                metadata.peek(state -> state.decisions().clearedBy(part))
                        .forEach(partition -> needed.addAll(partition.getBucketPlacementsList()));
            }
            needed.retainAll(unreachable);
            if (!needed.isEmpty()) {
                throw NoLeader.of(needed.iterator().next());
            }
        }

        private void decideWhenUnheld() {
            Predicate<CommitState> unheld =
                    state -> tables.stream().noneMatch(table -> state.turns().holds(table.id()));
            if (isOutdated()) {
                begin();
            } else if (metadata.peek(unheld::test) && proposeDecision()) {
                finish(null);
            } else {
                metadata.raft().checkLeader();
                after(metadata.when(unheld, HELD_WAIT, threads), met -> decideWhenUnheld());
            }
        }

        private void decideInTurn() {
            Turn wanted = Turn.newBuilder()
                    .setId(turnId)
                    .addAllWrites(Lists.transform(tables, TableSpec::id))
                    .addAllReads(Lists.transform(reads, Read::getTableId))
                    .setMode(Turn.Mode.HOLD)
                    .build();
            after(turns.take(wanted), taken -> {
                if (isOutdated()) {
                    begin();
                } else if (taken.filter(held -> held.turn().getMode() == Turn.Mode.HOLD && decides(held))
                        .isPresent()) {
                    finish(null);
                } else {
                    decideInTurn();
                }
            });
        }

        private boolean decides(TurnEnforcer.Taken held) {
            checkNeedsNone(held.unfenced());
            if (request.hasLayout()
                    && (request.getLayout().getTurn() != held.turn().getNumber()
                            || !Collections.disjoint(hosts, held.turn().getMissedGroupsList()))) {
                throw WRITE_CONFLICT.error(
                        "WRITE_CONFLICT: %s keeps the buckets that it had, because its writers could not be held off until they were copied.",
                        tables.get(0));
            }
            decision.setTurnVersion(held.turn().getVersion());
            if (!repeated) {
                // With no other statement in between, one that watched is ordered at its moment.
                boolean yields = request.getWatchedIn() == held.turn().getNumber()
                        && !held.spoiled()
                        && decision.getGroupsList().stream()
                                .noneMatch(held.turn().getMissedGroupsList()::contains)
                        && request.getAttemptsList().stream().noneMatch(StagedAttempt::getMoved)
                        && !request.hasClearing()
                        && !request.getReplaced();
                decision.setYields(yields).setGoesFirst(yields || check.goesFirst());
                for (int i = 0; i < parts.size(); i++) {
                    CommitRequest part = parts.get(i);
                    Set<PartitionMeta> cleared =
                            metadata.peek(state -> state.decisions().clearedBy(part));
                    StagedBatches.checkMayClear(groups, tables.get(i), cleared);
                    if (StagedBatches.needTrial(part, tables.get(i))) {
                        StagedBatches.tryOut(
                                groups,
                                decision.getGroupsList(),
                                part,
                                tables.get(i).id(),
                                cleared,
                                held.turn());
                    }
                }
            }
            return proposeDecision();
        }

        /** Returns whether that has ended the commit's being open. */
        private boolean proposeDecision() {
            permission.run();
            return propose(decision).getState() != CommitStatus.State.OPEN;
        }
    }

    @Override
    public void close() {
        Threads.stop(threads);
    }
}
