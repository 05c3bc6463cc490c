package io.firth.server.coordinator;

import com.google.common.collect.Maps;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.DecidedCommit;
import io.firth.proto.GroupAnswer;
import io.firth.proto.GroupOrder;
import io.firth.proto.Publish;
import io.firth.proto.PublishOrder;
import io.firth.proto.TableMeta;
import io.firth.spec.Bucket;
import io.firth.wire.Threads;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Drives the groups to publish each table's decided commits, in order. Tables take turns step by step. */
final class Publisher implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(Publisher.class);
    private static final int THREADS = 8;

    private final MetadataLog metadata;
    private final Groups groups;
    private final ExecutorService threads = Threads.pool("publisher", THREADS);
    private final Set<Long> busyTables = new HashSet<>();
    /** By commit id. */
    private final Map<Long, CompletableFuture<Void>> awaited = new ConcurrentHashMap<>();

    Publisher(MetadataLog metadata, Groups groups) {
        this.metadata = metadata;
        this.groups = groups;
    }

    /** Completes when the commit is no longer just decided. */
    CompletableFuture<Void> whenFinished(long commitId) {
        CompletableFuture<Void> finished = awaited.computeIfAbsent(commitId, id -> new CompletableFuture<>());
        wakeAll();
        releaseIfFinished(commitId);
        return finished.copy();
    }

    /** Takes up what another leader, a restart or a failure left. */
    void resume() {
        wakeAll();
        awaited.keySet().forEach(this::releaseIfFinished);
    }

    private void wakeAll() {
        metadata.peek(state -> state.commits.decided().stream()
                        .map(DecidedCommit::getTableId)
                        .distinct()
                        .toList())
                .forEach(this::wake);
    }

    private void releaseIfFinished(long commitId) {
        if (!metadata.peek(state -> state.commits.isUnfinished(commitId))) {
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
        metadata.peek(state -> state.commits.decided().stream()
                        .filter(commit -> commit.getTableId() == tableId && !commit.getInGroups())
                        .findFirst())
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
                if (!threads.isShutdown()) {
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
            metadata.peek(state -> state.catalog.exists(commit.getTableId())
                            ? Optional.of(state.catalog
                                    .table(commit.getTableId())
                                    .spec
                                    .meta())
                            : Optional.<TableMeta>empty())
                    .ifPresent(order::setTable);
        }
        Map<Integer, GroupAnswer> steps = groups.ask(
                unfinished, group -> GroupOrder.newBuilder().setPublish(order.setCommit(command(commit, group))));
        List<Integer> left =
                List.copyOf(Maps.filterValues(steps, GroupAnswer::getUnfinished).keySet());
        if (!left.isEmpty()) {
            schedule(commit, left);
            return;
        }
        metadata.propose(CoordinatorCommand.newBuilder().setPublishedCommit(commit.getId()));
        // It may have been the last that others were waiting for.
        awaited.keySet().forEach(this::releaseIfFinished);
        startNext(commit.getTableId());
    }

    private static Publish command(DecidedCommit commit, int group) {
        return Publish.newBuilder()
                .setCommitId(commit.getId())
                .setTableId(commit.getTableId())
                .setNumber(commit.getNumber())
                .setDecidedAt(commit.getDecidedAt())
                .addAllAttempts(commit.getAttemptsList())
                .setRetention(commit.getRetention())
                .setWatchedBy(commit.getWatchedBy())
                .setYields(commit.getYields())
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
