package io.firth.server.coordinator.commit;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.proto.ChangeResult;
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
import io.firth.spec.TableSpec;
import io.firth.wire.Protocol;
import io.firth.wire.Threads;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Drives the groups to publish each table's decided commits, in order. All that a table has waiting go in one step to
 * each group that they touch, and one command marks them as published. No thread waits for a step. Thread-safe.
 */
public final class CommitPublisher implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(CommitPublisher.class);
    private static final int THREADS = 2;
    private static final int MAX_COMMITS_PER_STEP = 256;

    /** A commit of many tasks or buckets counts as several. */
    private static final int BYTES_PER_COMMIT = 4 << 10;

    private final MetadataLog<CommitState> metadata;
    private final GroupClient groups;
    private final ExecutorService threads;
    private final Set<Long> busyTables = new HashSet<>();

    /** By commit id. */
    private final Map<Long, CompletableFuture<Void>> awaited = new ConcurrentHashMap<>();

    /**
     * The commits that their groups have, until they are finished. Only these can be finished by another's publication.
     */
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
        releaseFinished(List.of(commitId));
        return finished.copy();
    }

    /** Takes up what another leader, a restart or a failure left. */
    public void resume() {
        metadata.peek(state -> state.commits().tablesWithDecided()).forEach(this::wake);
        releaseFinished(Sets.union(awaited.keySet(), publishedInGroups));
    }

    private void releaseFinished(Collection<Long> commitIds) {
        for (long id : metadata.peek(state -> commitIds.stream()
                .filter(one -> !state.commits().isUnfinished(one))
                .toList())) {
            publishedInGroups.remove(id);
            CompletableFuture<Void> waiting = awaited.remove(id);
            if (waiting != null) {
                waiting.complete(null);
            }
        }
    }

    private synchronized void wake(long tableId) {
        if (metadata.raft().isLeader() && busyTables.add(tableId)) {
            threads.execute(() -> start(tableId));
        }
    }

    private void start(long tableId) {
        List<DecidedCommit> commits;
        synchronized (this) {
            commits = next(tableId);
            if (commits.isEmpty()) {
                busyTables.remove(tableId);
                return;
            }
        }
        Future<?> unused = CompletableFuture.completedFuture(commits)
                .thenCompose(all -> step(
                        all,
                        all.stream()
                                .flatMap(commit -> commit.getGroupsList().stream())
                                .distinct()
                                .toList()))
                .thenCompose(inGroups -> markPublished(commits))
                .whenCompleteAsync(
                        (marked, failure) -> {
                            if (failure == null) {
                                // They may have been the last that others were waiting for.
                                releaseFinished(publishedInGroups);
                                start(tableId);
                            } else {
                                giveUp(tableId, FirthException.of(failure));
                            }
                        },
                        threads);
    }

    private synchronized void giveUp(long tableId, FirthException failure) {
        // The cluster's status tells of a group without a leader.

        if (!threads.isShutdown() && failure.code() != ErrorCode.UNAVAILABLE) {
            log.warn(
                    "Publishing a commit of table {} failed, and will be tried again: {}",
                    tableId,
                    failure.getMessage());
        }
        busyTables.remove(tableId);
    }

    /**
     * They end before one that needs a group without a leader, or its other groups would log the same step again and
     * again.
     */
    private List<DecidedCommit> next(long tableId) {
        int most = metadata.protocol() == Protocol.FIRST ? 1 : MAX_COMMITS_PER_STEP;
        List<DecidedCommit> next = new ArrayList<>();
        int weight = 0;
        for (DecidedCommit commit : metadata.peek(
                state -> state.commits().toPublish(tableId).limit(most).toList())) {
            weight += 1 + commit.getSerializedSize() / BYTES_PER_COMMIT;

            // No group may go on from a change of buckets before all have made it.

            boolean full = !next.isEmpty()
                    && (weight > most || next.get(next.size() - 1).getBucketChangesCount() > 0);
            if (full || !commit.getGroupsList().stream().allMatch(groups::isLed)) {
                break;
            }
            next.add(commit);
        }
        return metadata.raft().isLeader() ? next : List.of();
    }

    private CompletableFuture<?> step(List<DecidedCommit> commits, List<Integer> unfinished) {
        long tableId = commits.get(0).getTableId();
        Optional<TableSpec> table = commits.stream()
                        .anyMatch(commit -> commit.getClearedCount() + commit.getBucketChangesCount() > 0)
                ? metadata.peek(state ->
                        state.catalog().find(tableId).or(() -> state.catalog().findKept(tableId)))
                : Optional.empty();
        Map<Integer, CompletableFuture<GroupAnswer>> steps = Maps.toMap(unfinished, group -> {
            List<Publish> own = commits.stream()
                    .filter(commit -> commit.getGroupsList().contains(group))
                    .map(commit -> command(commit, group))
                    .toList();
            PublishOrder.Builder order =
                    PublishOrder.newBuilder().setCommit(own.get(0)).addAllLaterCommits(own.subList(1, own.size()));
            table.ifPresent(known -> order.setTable(known.meta()));
            return groups.send(
                    GroupOrder.newBuilder().setGroup(group).setPublish(order).build());
        });
        return CompletableFuture.allOf(steps.values().toArray(CompletableFuture<?>[]::new))
                .thenComposeAsync(
                        answered -> {
                            List<Integer> left = List.copyOf(Maps.filterValues(
                                            steps, answer -> answer.join().getUnfinished())
                                    .keySet());
                            return left.isEmpty()
                                    ? CompletableFuture.completedFuture(true)
                                    : step(commits, left).thenApply(done -> true);
                        },
                        threads);
    }

    private CompletableFuture<ChangeResult> markPublished(List<DecidedCommit> commits) {
        List<Long> ids = Lists.transform(commits, DecidedCommit::getId);
        publishedInGroups.addAll(ids);
        return metadata.proposeLater(CoordinatorCommand.newBuilder()
                .setPublishedCommit(ids.get(0))
                .addAllAlsoPublished(ids.subList(1, ids.size())));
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
                .addAllBucketChanges(
                        Iterables.filter(commit.getBucketChangesList(), change -> change.getGroup() == group))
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
