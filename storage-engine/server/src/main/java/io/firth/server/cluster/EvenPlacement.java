package io.firth.server.cluster;

import static java.util.Comparator.comparingInt;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Iterables;
import com.google.common.collect.Multiset;
import io.firth.proto.GroupPlan;
import io.firth.proto.GroupPlanOrBuilder;
import io.firth.proto.ServerMeta;
import io.firth.proto.Topology;
import io.firth.proto.TopologyOrBuilder;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;

/**
 * Chooses members and leaders so that they lie evenly. The coordinator's group holds little, and does not count as
 * load.
 */
final class EvenPlacement {
    private EvenPlacement() {}

    /** The servers that may be given more. */
    static List<Integer> receivers(TopologyOrBuilder topology, IntPredicate alive) {
        return topology.getServersList().stream()
                .filter(server -> server.getTag() == ServerMeta.Tag.NONE && alive.test(server.getId()))
                .map(ServerMeta::getId)
                .toList();
    }

    static boolean hosts(Topology topology, int server) {
        return topology.getGroupsList().stream()
                .anyMatch(group -> group.getMembersList().contains(server));
    }

    static Multiset<Integer> replicas(TopologyOrBuilder topology) {
        Multiset<Integer> counts = HashMultiset.create();
        topology.getGroupsOrBuilderList().stream().skip(1).forEach(group -> counts.addAll(group.getMembersList()));
        return counts;
    }

    /** By server id. A server without a rack shares it with no other. */
    static Map<Integer, String> racks(TopologyOrBuilder topology) {
        return topology.getServersList().stream()
                .collect(Collectors.toMap(
                        ServerMeta::getId,
                        server -> server.getRack().isEmpty() ? "#" + server.getId() : "=" + server.getRack()));
    }

    /** How many of the group's members, apart from one, are in a server's rack. */
    static int neighbours(Map<Integer, String> racks, GroupPlanOrBuilder group, int server, int apartFrom) {
        int count = 0;
        for (int member : group.getMembersList()) {
            count += member != apartFrom && Objects.equals(racks.get(member), racks.get(server)) ? 1 : 0;
        }
        return count;
    }

    /**
     * In another rack if possible, and then with the least load. {@code leaving} is a member that does not count, or 0.
     */
    static Optional<Integer> bestNewMember(
            TopologyOrBuilder topology, GroupPlanOrBuilder group, int leaving, IntPredicate alive) {
        Map<Integer, String> racks = racks(topology);
        Multiset<Integer> load = replicas(topology);
        return receivers(topology, alive).stream()
                .filter(server -> !group.getMembersList().contains(server))
                .min(Comparator.<Integer>comparingInt(server -> neighbours(racks, group, server, leaving))
                        .thenComparingInt(load::count));
    }

    static void swap(GroupPlan.Builder group, int old, int heir) {
        int position = group.getMembersList().indexOf(old);
        if (position >= 0) {
            group.setMembers(position, heir).setLeader(group.getLeader() == old ? heir : group.getLeader());
        }
    }

    /** Gives a leader to each group whose own may not lead, if it has a member that may. */
    static void replaceLeaders(Topology.Builder topology, IntPredicate alive) {
        List<Integer> able = receivers(topology, alive);
        for (GroupPlan.Builder group : topology.getGroupsBuilderList()) {
            if (!able.contains(group.getLeader())) {
                chooseLeader(topology, group, able);
            }
        }
    }

    static void chooseLeader(TopologyOrBuilder topology, GroupPlan.Builder group, List<Integer> able) {
        Multiset<Integer> load = leaders(topology);
        group.getMembersList().stream()
                .filter(able::contains)
                .min(comparingInt(load::count))
                .ifPresent(group::setLeader);
    }

    private static Multiset<Integer> leaders(TopologyOrBuilder topology) {
        Multiset<Integer> counts = HashMultiset.create();
        topology.getGroupsOrBuilderList().stream().skip(1).forEach(group -> counts.add(group.getLeader()));
        return counts;
    }

    /** As even as the members allow. */
    static void balanceLeaders(Topology.Builder topology, IntPredicate alive) {
        replaceLeaders(topology, alive);
        List<Integer> able = receivers(topology, alive);
        // Each pass lowers the sum of the squares of the counts, so this ends.
        boolean passed = true;
        while (passed) {
            Multiset<Integer> load = leaders(topology);
            passed = able.stream()
                    .anyMatch(busy -> passOn(topology, busy, load.count(busy) - 2, load, new HashSet<>(able)));
        }
    }

    /** Moves one leader off a server, along a chain of groups if need be, to a server that has at most so many. */
    private static boolean passOn(
            Topology.Builder topology, int from, int atMost, Multiset<Integer> load, Set<Integer> unvisited) {
        unvisited.remove(from);
        for (GroupPlan.Builder group : Iterables.skip(topology.getGroupsBuilderList(), 1)) {
            if (group.getLeader() == from) {
                for (int member : group.getMembersList().stream()
                        .sorted(comparingInt(load::count))
                        .toList()) {
                    if (unvisited.contains(member)
                            && (load.count(member) <= atMost || passOn(topology, member, atMost, load, unvisited))) {
                        group.setLeader(member);
                        return true;
                    }
                }
            }
        }
        return false;
    }
}
