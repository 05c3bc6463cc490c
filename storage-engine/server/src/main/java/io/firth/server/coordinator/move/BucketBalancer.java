package io.firth.server.coordinator.move;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.IN_USE;
import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimaps;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.proto.BucketLoad;
import io.firth.proto.BucketOffsets;
import io.firth.proto.GroupAnswer;
import io.firth.proto.GroupOrder;
import io.firth.proto.MoveBuckets;
import io.firth.proto.Nothing;
import io.firth.proto.OffsetsRequest;
import io.firth.proto.Route;
import io.firth.proto.Topology;
import io.firth.server.cluster.OtherServers;
import io.firth.server.cluster.Rebalances;
import io.firth.server.coordinator.commit.CommitState;
import io.firth.server.coordinator.placement.LayoutDecisions;
import io.firth.server.coordinator.placement.TopologyController;
import io.firth.server.group.GroupClient;
import io.firth.server.metalog.MetadataLog;
import io.firth.spec.Bucket;
import io.firth.spec.Purges;
import io.firth.spec.TableSpec;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Moves buckets between the groups: as the last stage of a rebalance, which a new leader plans anew, and on request.
 */
public final class BucketBalancer {
    private static final Logger log = LoggerFactory.getLogger(BucketBalancer.class);

    /** A table's writers wait for a few round trips for each. */
    private static final int BUCKETS_PER_COMMIT = 32;

    private static final int MAX_ATTEMPTS = 3;

    private final MetadataLog<CommitState> metadata;
    private final GroupClient groups;
    private final OtherServers peers;
    private final TopologyController topology;
    private final BucketMover mover;
    private final Deque<List<BucketPlanner.Move>> left = new ArrayDeque<>();

    /** The rebalance and the term that the plan is for. */
    private List<Object> plannedFor = List.of();

    private int failures;

    public BucketBalancer(
            MetadataLog<CommitState> metadata,
            GroupClient groups,
            OtherServers peers,
            TopologyController topology,
            BucketMover mover) {
        this.metadata = metadata;
        this.groups = groups;
        this.peers = peers;
        this.topology = topology;
        this.mover = mover;
    }

    /** Goes on until the stage is over, or has to wait. One thread calls it. */
    public void advance() {
        String id = peers.topology().getRebalance().getId();
        if (!isRunning(id) || peers.topology().getFormingCount() > 0) {
            return;
        }
        try {
            if (!plannedFor.equals(List.of(id, metadata.raft().term()))) {
                plan(id);
            }
            while (!left.isEmpty() && isRunning(id)) {
                int moved = move(id, left.element());
                left.remove();
                failures = 0;
                topology.report(
                        id,
                        progress -> progress.setBucketsMoved(progress.getBucketsMoved() + moved)
                                .clearError());
            }
            topology.report(id, progress -> progress.setBucketsDone(left.isEmpty()));
        } catch (FirthException e) {
            if (isRunning(id)) {
                topology.report(id, progress -> progress.setError("Waiting to move buckets. " + e.getMessage()));
            }
        }
    }

    /** Any thread may call it. */
    public void moveAll(MoveBuckets request) {
        long tableId = request.getTableId();
        TableSpec table = metadata.read(state -> state.catalog().table(tableId));
        if (!groups.ids().containsAll(List.of(request.getFrom(), request.getTo()))
                || request.getFrom() == request.getTo()) {
            throw INVALID_ARGUMENT.error(
                    "Name two different groups, from 1 to %d.", groups.ids().size());
        }
        if (!metadata.peek(state -> mayMove(state, table))) {
            throw IN_USE.error(
                    "The buckets of %s cannot move while its lake has diverged, or for an hour after a purge.", table);
        }
        List<Long> buckets = metadata.peek(state -> Bucket.of(state.partitions().used(tableId))).stream()
                .filter(bucket -> bucket.group() == request.getFrom() && LayoutDecisions.isMovable(bucket))
                .map(Bucket::id)
                .toList();
        Set<Long> evicted = groups
                .askOne(
                        request.getFrom(),
                        GroupOrder.newBuilder()
                                .setOffsets(OffsetsRequest.newBuilder()
                                        .setRoute(Route.newBuilder().setTableId(tableId))
                                        .setCommit(Long.MAX_VALUE)
                                        .addAllBuckets(buckets)))
                .getOffsets()
                .getBucketsList()
                .stream()
                .filter(BucketOffsets::getEvicted)
                .map(BucketOffsets::getBucket)
                .collect(toSet());
        for (List<Long> some : Iterables.partition(
                Iterables.filter(buckets, bucket -> !evicted.contains(bucket)), BUCKETS_PER_COMMIT)) {
            mover.move(tableId, Maps.toMap(some, bucket -> request.getTo()), () -> {});
        }
    }

    private boolean isRunning(String id) {
        Topology now = peers.topology();
        return metadata.raft().isLeader()
                && Rebalances.movesBuckets(now)
                && now.getRebalance().getId().equals(id);
    }

    private void plan(String id) {
        SortedMap<Integer, List<BucketLoad>> loads = Maps.transformValues(
                groups.tryEach(
                                groups.ids(),
                                group -> GroupOrder.newBuilder().setListLoads(Nothing.getDefaultInstance()))
                        .all(),
                GroupAnswer::getLoadsList);
        List<BucketPlanner.Move> moves = BucketPlanner.plan(
                loads, load -> find(load.getTableId(), load.getBucket()).isPresent());
        left.clear();
        Multimaps.index(moves, BucketPlanner.Move::tableId)
                .asMap()
                .values()
                .forEach(ofTable ->
                        Iterables.partition(ofTable, BUCKETS_PER_COMMIT).forEach(left::add));
        topology.report(
                id,
                progress -> progress.setBucketsPlanned(progress.getBucketsMoved() + moves.size())
                        .clearError());
        plannedFor = List.of(id, metadata.raft().term());
    }

    /** Empty unless it may move. */
    private Optional<Bucket> find(long tableId, long bucket) {
        return metadata.peek(state -> state.catalog()
                .find(tableId)
                .filter(table -> mayMove(state, table))
                .flatMap(table -> state.partitions().bucket(tableId, bucket))
                .filter(LayoutDecisions::isMovable));
    }

    /** The groups of a lake that has diverged know where it did. */
    private boolean mayMove(CommitState state, TableSpec table) {
        return !Purges.mayBeErasing(table, metadata.clock().millis())
                && !state.catalog().isStaged(table.id())
                && !state.hasDiverged().test(table.id());
    }

    /** Returns how many it has moved. A table whose moves keep meeting other changes stays as it is. */
    private int move(String id, List<BucketPlanner.Move> moves) {
        long tableId = moves.get(0).tableId();
        Map<Long, Integer> targets = new TreeMap<>();
        moves.stream()
                .filter(move -> find(tableId, move.bucket())
                        .filter(bucket -> bucket.group() != move.to())
                        .isPresent())
                .forEach(move -> targets.put(move.bucket(), move.to()));
        try {
            if (!targets.isEmpty()) {
                mover.move(tableId, targets, () -> {
                    if (!isRunning(id)) {
                        throw UNAVAILABLE.error("The rebalance has stopped.");
                    }
                });
            }
            return targets.size();
        } catch (FirthException e) {
            if (e.code() == ErrorCode.UNAVAILABLE || e.code() == ErrorCode.INTERRUPTED || ++failures < MAX_ATTEMPTS) {
                throw e;
            }
            log.warn("The buckets {} of table {} stay in their groups: {}", targets.keySet(), tableId, e.getMessage());
            return 0;
        }
    }
}
