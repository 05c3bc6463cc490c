package io.firth.server.cluster;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.google.common.collect.Multiset;
import io.firth.proto.GroupPlan;
import io.firth.proto.Rebalance;
import io.firth.proto.ServerMeta;
import io.firth.proto.Topology;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Works out where the groups should be for some goals. A later goal never undoes an earlier one. */
final class RebalancePlanner {
    /** One member of a group for another server. */
    private record Change(GroupPlan.Builder group, int from, int to) {}

    private final Topology before;
    private final Topology.Builder topology;
    private final List<Rebalance.Goal> goals;
    private final IntPredicate alive;
    private final Map<Integer, String> racks;
    private final List<Integer> receivers;

    RebalancePlanner(Topology before, List<Rebalance.Goal> goals, IntPredicate alive) {
        this.before = before;
        this.goals = goals;
        this.alive = alive;
        topology = before.toBuilder();
        racks = EvenPlacement.racks(before);
        receivers = EvenPlacement.receivers(before, alive);
    }

    /** The plan of every group. */
    List<GroupPlan> plan() {
        drain();
        // Each step lowers a whole-numbered cost, so this ends.
        for (List<Change> step = bestStep(); !step.isEmpty(); step = bestStep()) {
            step.forEach(change -> EvenPlacement.swap(change.group(), change.from(), change.to()));
        }
        if (goals.contains(Rebalance.Goal.LEADER_DISTRIBUTION)) {
            EvenPlacement.balanceLeaders(topology, alive);
        } else {
            EvenPlacement.replaceLeaders(topology, alive);
        }
        return topology.build().getGroupsList();
    }

    private void drain() {
        for (GroupPlan.Builder group : topology.getGroupsBuilderList()) {
            for (int member : List.copyOf(group.getMembersList())) {
                if (Topologies.tag(before, member) == ServerMeta.Tag.PERMANENT_OFFLINE) {
                    EvenPlacement.swap(
                            group,
                            member,
                            EvenPlacement.bestNewMember(topology, group, member, alive)
                                    .orElseThrow(() -> INVALID_ARGUMENT.error(
                                            "Server %d cannot be drained: group %d needs %d members, and no other live server without a tag is left. Add a server first.",
                                            member, group.getId(), group.getMembersCount())));
                }
            }
        }
    }

    /** One change, or two that trade places, which mends racks and leaves the load as it is. Empty if none helps. */
    private List<Change> bestStep() {
        Multiset<Integer> load = EvenPlacement.replicas(topology);
        List<Change> changes = new ArrayList<>();
        for (GroupPlan.Builder group : topology.getGroupsBuilderList()) {
            for (int from : group.getMembersList()) {
                // A server that is away for a while keeps its replicas.
                if (Topologies.tag(before, from) == ServerMeta.Tag.NONE) {
                    receivers.stream()
                            .filter(to -> !group.getMembersList().contains(to))
                            .forEach(to -> changes.add(new Change(group, from, to)));
                }
            }
        }
        List<Change> single = best(changes.stream().map(List::of), load);
        if (!single.isEmpty()) {
            return single;
        }
        Map<List<Integer>, List<Change>> byServers =
                changes.stream().collect(Collectors.groupingBy(change -> List.of(change.from(), change.to())));
        return best(
                changes.stream()
                        .filter(change -> change.group().getId() != 0 && rackCost(change) < 0)
                        .flatMap(change ->
                                byServers.getOrDefault(List.of(change.to(), change.from()), List.of()).stream()
                                        .filter(back -> back.group().getId() != 0)
                                        .map(back -> List.of(change, back))),
                load);
    }

    private List<Change> best(Stream<List<Change>> steps, Multiset<Integer> load) {
        record Priced(List<Change> step, int[] costs, long newMoves) {}
        int[] nothing = new int[goals.size()];
        return steps.map(step -> new Priced(
                        step,
                        goals.stream().mapToInt(goal -> cost(goal, step, load)).toArray(),
                        step.stream().filter(this::movesData).count()))
                .filter(priced -> Arrays.compare(priced.costs(), nothing) < 0)
                .min(Comparator.comparing(Priced::costs, Arrays::compare).thenComparingLong(Priced::newMoves))
                .map(Priced::step)
                .orElse(List.of());
    }

    /** False if it only sends elsewhere a replica that is moving anyway. */
    private boolean movesData(Change change) {
        return before.getGroups(change.group().getId()).getMembersList().contains(change.from());
    }

    /** How a step changes the pairs of members that share a rack, or the sum of the squares of the servers' loads. */
    private int cost(Rebalance.Goal goal, List<Change> step, Multiset<Integer> load) {
        Change first = step.get(0);
        return switch (goal) {
            case RACK_AWARE -> step.stream().mapToInt(this::rackCost).sum();
            case REPLICA_DISTRIBUTION ->
                step.size() == 2 || first.group().getId() == 0
                        ? 0
                        : load.count(first.to()) - load.count(first.from()) + 1;
            default -> 0;
        };
    }

    private int rackCost(Change change) {
        return EvenPlacement.neighbours(racks, change.group(), change.to(), change.from())
                - EvenPlacement.neighbours(racks, change.group(), change.from(), change.from());
    }
}
