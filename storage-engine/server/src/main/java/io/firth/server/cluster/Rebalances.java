package io.firth.server.cluster;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.google.common.base.Ascii;
import io.firth.proto.GroupPlan;
import io.firth.proto.Move;
import io.firth.proto.Rebalance;
import io.firth.proto.ReplicaReport;
import io.firth.proto.ServerMeta;
import io.firth.proto.Topology;
import io.firth.proto.TopologyOrBuilder;
import java.time.Duration;
import java.util.List;
import java.util.Set;

/** A rebalance's way through its moves. All of it is in the topology, so any leader of the coordinator can go on with it. */
public final class Rebalances {
    /** A move fails once a server that it needs has been away or full for this long. */
    static final Duration PATIENCE = Duration.ofMinutes(1);

    private Rebalances() {}

    static boolean isRunning(TopologyOrBuilder topology) {
        return topology.getRebalance().getStatus() == Rebalance.Status.REBALANCING;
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
        List<Rebalance.Goal> goals = request.getGoalsList().stream().distinct().toList();
        Rebalance.Builder rebalance = Rebalance.newBuilder()
                .setId(Ascii.truncate(request.getId(), 64, ""))
                .addAllGoals(goals)
                .setStatus(Rebalance.Status.REBALANCING)
                .setStartedAt(now);
        for (GroupPlan wanted : new RebalancePlanner(topology, goals, seen::isAlive).plan()) {
            GroupPlan planned = topology.getGroups(wanted.getId());
            // One that is on its way already is waited for too, so that "completed" means that all are in their places.
            if (!wanted.equals(planned) || !isReached(topology, wanted, seen)) {
                rebalance.addMovesBuilder().setFrom(planned).setTo(wanted);
            }
        }
        return advance(topology.toBuilder().setRebalance(rebalance).build(), seen, now);
    }

    public static Topology advance(Topology before, ObservedCluster seen, long now) {
        Topology.Builder topology = before.toBuilder();
        while (isRunning(topology)) {
            Rebalance.Builder rebalance = topology.getRebalanceBuilder();
            if (rebalance.getMovesDone() == rebalance.getMovesCount()) {
                rebalance.setStatus(Rebalance.Status.COMPLETED);
                break;
            }
            GroupPlan wanted = rebalance.getMoves(rebalance.getMovesDone()).getTo();
            topology.setGroups(wanted.getId(), wanted);
            if (!isReached(before, wanted, seen)) {
                List<Integer> members = seen.group(wanted.getId()).getMembersList();
                wanted.getMembersList().stream()
                        .filter(server -> !members.contains(server)
                                && seen.unusableFor(server).compareTo(PATIENCE) > 0)
                        .findFirst()
                        .ifPresent(server -> fail(
                                topology,
                                "Server %d, which group %d was moving to, is down or full."
                                        .formatted(server, wanted.getId())));
                break;
            }
            rebalance.setMovesDone(rebalance.getMovesDone() + 1);
        }
        if (topology.hasRebalance()
                && !isRunning(topology)
                && topology.getRebalance().getFinishedAt() == 0) {
            topology.getRebalanceBuilder().setFinishedAt(now);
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
        Move move = current(topology);
        if (!seen.group(move.getTo().getId())
                .getMembersList()
                .containsAll(move.getTo().getMembersList())) {
            topology.setGroups(move.getFrom().getId(), move.getFrom());
        }
        topology.getRebalanceBuilder().setStatus(Rebalance.Status.CANCELED).setFinishedAt(now);
        return topology.build();
    }

    static void fail(Topology.Builder topology, String reason) {
        if (isRunning(topology)) {
            GroupPlan back = current(topology).getFrom();
            topology.setGroups(back.getId(), back)
                    .getRebalanceBuilder()
                    .setStatus(Rebalance.Status.FAILED)
                    .setError(reason);
        }
    }

    private static Move current(TopologyOrBuilder topology) {
        return topology.getRebalance().getMoves(topology.getRebalance().getMovesDone());
    }
}
