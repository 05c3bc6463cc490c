package io.firth.server.cluster;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.google.common.base.Ascii;
import io.firth.FirthException;
import io.firth.proto.GroupPlan;
import io.firth.proto.Move;
import io.firth.proto.Rebalance;
import io.firth.proto.ReplicaReport;
import io.firth.proto.ServerMeta;
import io.firth.proto.Topology;
import io.firth.proto.TopologyOrBuilder;
import io.firth.wire.Protocol;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.function.IntPredicate;

/**
 * A rebalance's way through its moves. No fault ends it: one that spoils its plan suspends it, and it is planned anew
 * once that has passed. All of it is in the topology, so any leader of the coordinator can go on with it.
 */
public final class Rebalances {
    /** A move is taken back once a server that it needs has been away or full for this long. */
    static final Duration PATIENCE = Duration.ofMinutes(1);

    private Rebalances() {}

    static boolean isRunning(TopologyOrBuilder topology) {
        return topology.getRebalance().getStatus() == Rebalance.Status.REBALANCING;
    }

    private static boolean isSuspended(TopologyOrBuilder topology) {
        return topology.getRebalance().hasAwaitedServer();
    }

    /** Whether the groups are in their places, and the buckets are next. Servers of the first release move none. */
    public static boolean movesBuckets(TopologyOrBuilder topology) {
        Rebalance rebalance = topology.getRebalance();
        return isRunning(topology)
                && !isSuspended(topology)
                && rebalance.getMovesDone() == rebalance.getMovesCount()
                && rebalance.getGoalsList().contains(Rebalance.Goal.REPLICA_DISTRIBUTION)
                && !rebalance.getBucketsDone()
                && topology.getProtocol() > Protocol.FIRST;
    }

    public static Topology start(Topology topology, Rebalance request, ObservedCluster seen, long now) {
        if (request.getId().equals(topology.getRebalance().getId()) && topology.hasRebalance()) {
            return topology;
        }
        if (request.getGoalsCount() == 0
                || request.getGoalsList().contains(Rebalance.Goal.NO_GOAL)
                || request.getGoalsList().contains(Rebalance.Goal.UNRECOGNIZED)) {
            throw INVALID_ARGUMENT.error(
                    "A rebalance needs goals: RACK_AWARE, REPLICA_DISTRIBUTION or LEADER_DISTRIBUTION.");
        }
        if (isRunning(topology)) {
            throw INVALID_ARGUMENT.error(
                    "Rebalance %s is still running. Wait for it, or cancel it.",
                    topology.getRebalance().getId());
        }
        Rebalance.Builder rebalance = Rebalance.newBuilder()
                .setId(Ascii.truncate(request.getId(), 64, ""))
                .addAllGoals(request.getGoalsList().stream().distinct().toList())
                .setStatus(Rebalance.Status.REBALANCING)
                .setStartedAt(now);
        return move(planned(topology.toBuilder().setRebalance(rebalance).build(), seen, seen::isAlive), seen, now);
    }

    /** With new moves in place of those that are not done. */
    private static Topology planned(Topology topology, ObservedCluster seen, IntPredicate usable) {
        Rebalance old = topology.getRebalance();
        Rebalance.Builder rebalance = old.toBuilder()
                .clearAwaitedServer()
                .clearError()
                .clearMoves()
                .addAllMoves(old.getMovesList().subList(0, old.getMovesDone()));
        for (GroupPlan wanted : new RebalancePlanner(topology, old.getGoalsList(), usable).plan()) {
            GroupPlan planned = topology.getGroups(wanted.getId());
            // One that is on its way already is waited for too, so that "completed" means that all are in their places.
            if (!wanted.equals(planned) || !isReached(topology, wanted, seen)) {
                rebalance.addMovesBuilder().setFrom(planned).setTo(wanted);
            }
        }
        return topology.toBuilder().setRebalance(rebalance).build();
    }

    /** {@code lost} says which servers have been down for so long that others get their replicas. */
    public static Topology advance(Topology before, ObservedCluster seen, IntPredicate lost, long now) {
        if (!isSuspended(before)) {
            return move(before, seen, now);
        }
        int awaited = before.getRebalance().getAwaitedServer();
        boolean isBack = seen.isAlive(awaited) && !seen.of(awaited).report().getDiskLow();
        if (!isBack && !lost.test(awaited) && Topologies.tag(before, awaited) == ServerMeta.Tag.NONE) {
            return before;
        }
        try {
            // A server that is only restarting counts, or the rebalance would complete without it.
            return move(planned(before, seen, server -> !lost.test(server) && !isOverdue(server, seen)), seen, now);
        } catch (FirthException noPlan) {
            Topology.Builder topology = before.toBuilder();
            topology.getRebalanceBuilder().setError(String.valueOf(noPlan.getMessage()));
            return topology.build();
        }
    }

    private static boolean isOverdue(int server, ObservedCluster seen) {
        return seen.unusableFor(server).compareTo(PATIENCE) > 0;
    }

    private static Topology move(Topology before, ObservedCluster seen, long now) {
        Topology.Builder topology = before.toBuilder();
        while (isRunning(topology)) {
            Rebalance.Builder rebalance = topology.getRebalanceBuilder();
            if (movesBuckets(topology)) {
                break;
            }
            if (rebalance.getMovesDone() == rebalance.getMovesCount()) {
                rebalance.setStatus(Rebalance.Status.COMPLETED).setFinishedAt(now);
                break;
            }
            Move move = current(topology);
            GroupPlan wanted = move.getTo();
            topology.setGroups(wanted.getId(), wanted);
            if (!isReached(before, wanted, seen)) {
                List<Integer> members = seen.group(wanted.getId()).getMembersList();
                wanted.getMembersList().stream()
                        .filter(server -> !members.contains(server) && isOverdue(server, seen))
                        .findFirst()
                        .ifPresent(server -> suspend(
                                topology.setGroups(wanted.getId(), move.getFrom()),
                                server,
                                "Waiting for server %d, which is down or full. Group %d was moving to it."
                                        .formatted(server, wanted.getId())));
                break;
            }
            rebalance.setMovesDone(rebalance.getMovesDone() + 1);
        }
        return topology.build();
    }

    private static boolean isReached(Topology topology, GroupPlan plan, ObservedCluster seen) {
        ReplicaReport group = seen.group(plan.getId());
        boolean mayLead =
                seen.isAlive(plan.getLeader()) && Topologies.tag(topology, plan.getLeader()) == ServerMeta.Tag.NONE;
        return group.getSettled()
                && Set.copyOf(group.getMembersList()).equals(Set.copyOf(plan.getMembersList()))
                && (group.getLeader() == plan.getLeader() || !mayLead);
    }

    /** The moves that are done stay. So does the one under way, if its new members have their data. */
    public static Topology cancel(Topology before, ObservedCluster seen, long now) {
        if (!isRunning(before)) {
            return before;
        }
        Topology.Builder topology = before.toBuilder();
        if (!isSuspended(before)
                && before.getRebalance().getMovesDone() < before.getRebalance().getMovesCount()) {
            Move move = current(topology);
            if (!seen.group(move.getTo().getId())
                    .getMembersList()
                    .containsAll(move.getTo().getMembersList())) {
                topology.setGroups(move.getFrom().getId(), move.getFrom());
            }
        }
        topology.getRebalanceBuilder()
                .setStatus(Rebalance.Status.CANCELED)
                .setFinishedAt(now)
                .clearAwaitedServer()
                .clearError();
        return topology.build();
    }

    /**
     * For a change to the groups' plans that the moves do not know of. The rebalance goes on once the server can take
     * replicas.
     */
    static void suspend(Topology.Builder topology, int awaited, String reason) {
        if (isRunning(topology)) {
            topology.getRebalanceBuilder().setAwaitedServer(awaited).setError(reason);
        }
    }

    /** After a repair. One that waits for a server goes on waiting. */
    static void planAnew(Topology.Builder topology) {
        if (!isSuspended(topology)) {
            suspend(topology, 0, "");
        }
    }

    private static Move current(TopologyOrBuilder topology) {
        return topology.getRebalance().getMoves(topology.getRebalance().getMovesDone());
    }
}
