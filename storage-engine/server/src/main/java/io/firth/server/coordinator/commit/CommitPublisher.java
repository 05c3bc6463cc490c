package io.firth.server.coordinator.commit;

import com.google.common.collect.Maps;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.proto.CommitRequest;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.DecidedCommit;
import io.firth.proto.GroupAnswer;
import io.firth.proto.GroupOrder;
import io.firth.proto.Publish;
import io.firth.proto.PublishOrder;
import io.firth.server.group.GroupClient;
import io.firth.server.metalog.MetadataLog;
import io.firth.spec.Bucket;
import io.firth.wire.Threads;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Drives the groups to publish each table's decided commits, in order. Tables take turns step by step. */
public final class CommitPublisher implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(CommitPublisher.class);
    private static final int THREADS = 8;

    private final MetadataLog<CommitState> metadata;
    private final GroupClient groups;
    private final ExecutorService threads;
    private final Set<Long> busyTables = new HashSet<>();
    /** By commit id. */
    private final Map<Long, CompletableFuture<Void>> awaited = new ConcurrentHashMap<>();

    /** The commits that their groups have, until they are finished. Only these can be finished by another's publication. */
    private final Set<Long> publishedInGroups = ConcurrentHashMap.newKeySet();

    public CommitPublisher(MetadataLog<CommitState> metadata, GroupClient groups) {
        this.metadata = metadata;
        this.groups = groups;
        threads = metadata.scheduler().pool("publisher", THREADS);
    }

    /** Completes when the commit is no longer just decided. */
    CompletableFuture<Void> whenFinished(CommitRequest request) {
        long commitId = request.getCommitId();
        CompletableFuture<Void> finished = awaited.computeIfAbsent(commitId, id -> new CompletableFuture<>());
        metadata.peek(state -> CommitRules.parts(request).stream()
                        .flatMap(part -> state.commits().findDecided(part.getCommitId()).stream())
                        .toList())
                .forEach(commit -> wake(commit.getTableId()));
        releaseIfFinished(commitId);
        return finished.copy();
    }

    /** Takes up what another leader, a restart or a failure left. */
    public void resume() {
        List<DecidedCommit> waiting = metadata.peek(state -> state.commits().tablesWithDecided().stream()
                .flatMap(table -> state.commits().nextToPublish(table).stream())
                .toList());
        // Or a commit's other groups would log the same step again and again.
        Set<Integer> leaderless = waiting.isEmpty() ? Set.of() : groups.leaderless();
        waiting.stream()
                .filter(commit -> Collections.disjoint(commit.getGroupsList(), leaderless))
                .forEach(commit -> wake(commit.getTableId()));
        awaited.keySet().forEach(this::releaseIfFinished);
        publishedInGroups.forEach(this::releaseIfFinished);
    }

    private void releaseIfFinished(long commitId) {
        if (!metadata.peek(state -> state.commits().isUnfinished(commitId))) {
            publishedInGroups.remove(commitId);
            CompletableFuture<Void> waiting = awaited.remove(commitId);
            if (waiting != null) {
                waiting.complete(null);
            }
        }
    }

    private synchronized void wake(long tableId) {
        if (!busyTables.contains(tableId)) {
            startNext(tableId);
        }
    }

    private synchronized void startNext(long tableId) {
        busyTables.remove(tableId);
        metadata.peek(state -> state.commits().nextToPublish(tableId))
                .filter(commit -> metadata.raft().isLeader())
                .ifPresent(commit -> {
                    busyTables.add(tableId);
                    schedule(commit, commit.getGroupsList());
                });
    }

    private void schedule(DecidedCommit commit, List<Integer> unfinished) {
        threads.execute(() -> {
            try {
                step(commit, unfinished);
            } catch (RuntimeException e) {
                // The cluster's status tells of a group without a leader.
                if (!threads.isShutdown() && FirthException.of(e).code() != ErrorCode.UNAVAILABLE) {
                    log.warn(
                            "Publishing commit {} failed, and will be tried again: {}", commit.getId(), e.getMessage());
                }
                synchronized (this) {
                    busyTables.remove(commit.getTableId());
                }
            }
        });
    }

    private void step(DecidedCommit commit, List<Integer> unfinished) {
        PublishOrder.Builder order = PublishOrder.newBuilder();
        if (commit.getClearedCount() > 0) {
            metadata.peek(state -> state.catalog()
                            .find(commit.getTableId())
                            .or(() -> state.catalog().findKept(commit.getTableId())))
                    .ifPresent(table -> order.setTable(table.meta()));
        }
        Map<Integer, GroupAnswer> steps = groups.ask(
                unfinished, group -> GroupOrder.newBuilder().setPublish(order.setCommit(command(commit, group))));
        List<Integer> left =
                List.copyOf(Maps.filterValues(steps, GroupAnswer::getUnfinished).keySet());
        if (!left.isEmpty()) {
            schedule(commit, left);
            return;
        }
        publishedInGroups.add(commit.getId());
        metadata.propose(CoordinatorCommand.newBuilder().setPublishedCommit(commit.getId()));
        // It may have been the last that others were waiting for.
        publishedInGroups.forEach(this::releaseIfFinished);
        startNext(commit.getTableId());
    }

    /** What a group is told of a commit. */
    public static Publish command(DecidedCommit commit, int group) {
        return Publish.newBuilder()
                .setCommitId(commit.getId())
                .setTableId(commit.getTableId())
                .setNumber(commit.getNumber())
                .setDecidedAt(commit.getDecidedAt())
                .addAllAttempts(commit.getAttemptsList())
                .setRetention(commit.getRetention())
                .setWatchedBy(commit.getWatchedBy())
                .setYields(commit.getYields())
                .setUneven(commit.getUneven())
                .addAllClearedBuckets(Bucket.of(commit.getClearedList()).stream()
                        .filter(bucket -> bucket.group() == group)
                        .map(Bucket::id)
                        .toList())
                .build();
    }

    @Override
    public void close() {
        Threads.stop(threads);
    }
}
