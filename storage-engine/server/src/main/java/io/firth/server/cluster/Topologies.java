package io.firth.server.cluster;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static io.firth.ErrorCode.UNKNOWN_VERSION;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Comparator.comparing;

import com.google.common.collect.Lists;
import com.google.common.hash.Hashing;
import com.google.common.primitives.Ints;
import io.firth.FirthException;
import io.firth.proto.Greeting;
import io.firth.proto.GroupPlan;
import io.firth.proto.ProtocolRange;
import io.firth.proto.ServerMeta;
import io.firth.proto.TagServers;
import io.firth.proto.Topology;
import io.firth.proto.TopologyOrBuilder;
import io.firth.wire.Protocol;
import java.util.List;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Reads and changes a {@link Topology}. Nothing here touches a clock or a socket, or raises its version. */
public final class Topologies {
    public static final int MAX_SERVERS = 100;

    /** With three members each, a server then has six replicas and leads two of them. */
    public static final int GROUPS_PER_SERVER = 2;

    private Topologies() {}

    public static Optional<ServerMeta> server(TopologyOrBuilder topology, int id) {
        return topology.getServersList().stream()
                .filter(server -> server.getId() == id)
                .findFirst();
    }

    public static Optional<ServerMeta> withUid(Topology topology, String uid) {
        return topology.getServersList().stream()
                .filter(server -> server.getUid().equals(uid))
                .findFirst();
    }

    /** The replica groups that can have buckets. */
    public static List<Integer> formedGroups(TopologyOrBuilder topology) {
        return IntStream.range(1, topology.getGroupsCount())
                .filter(group -> !isForming(topology, group))
                .boxed()
                .toList();
    }

    /** Whether it was added and has had no leader yet. Nothing needs it so far. */
    public static boolean isForming(TopologyOrBuilder topology, int group) {
        return topology.getFormingList().stream().anyMatch(founding -> founding.getGroup() == group);
    }

    /** A server that is not in the topology has left for good. */
    public static ServerMeta.Tag tag(TopologyOrBuilder topology, int id) {
        return server(topology, id).map(ServerMeta::getTag).orElse(ServerMeta.Tag.PERMANENT_OFFLINE);
    }

    /** Every founder gets the same from the same greetings. */
    static Topology found(List<Greeting> founders) {
        List<Greeting> ordered = founders.stream()
                .sorted(comparing(founder -> founder.getServer().getAddress()))
                .toList();
        Greeting first = ordered.get(0);
        String uids =
                ordered.stream().map(founder -> founder.getServer().getUid()).collect(Collectors.joining());
        Topology.Builder topology = Topology.newBuilder()
                .setVersion(1)
                .setUid(Hashing.sha256().hashString(uids, UTF_8).asLong() | 1)
                .setReplicationFactor(first.getReplicationFactor())
                .setLastServerId(ordered.size());
        ordered.forEach(
                founder -> topology.addServers(founder.getServer().toBuilder().setId(topology.getServersCount() + 1)));
        topology.setProtocol(Protocol.agree(Protocol.SPOKEN, protocols(topology)));
        for (int group = 0; group <= first.getGroups(); group++) {
            topology.addGroupsBuilder().setId(group);
        }
        fill(topology, any -> true);
        EvenPlacement.balanceLeaders(topology, any -> true);
        return topology.build();
    }

    /** What every server speaks. */
    public static ProtocolRange protocols(TopologyOrBuilder topology) {
        List<ProtocolRange> ranges = Lists.transform(topology.getServersList(), ServerMeta::getProtocols);
        return ProtocolRange.newBuilder()
                .setOldest(
                        ranges.stream().mapToInt(ProtocolRange::getOldest).max().orElseThrow())
                .setNewest(
                        ranges.stream().mapToInt(ProtocolRange::getNewest).min().orElseThrow())
                .build();
    }

    /** The version rises when the last older server has been upgraded, or has left. */
    private static Topology withCommonProtocol(Topology.Builder topology) {
        return topology.setProtocol(
                        Math.max(topology.getProtocol(), protocols(topology).getNewest()))
                .build();
    }

    public static void checkSpeaks(Topology topology, ServerMeta server) {
        if (!Protocol.includes(server.getProtocols(), topology.getProtocol())) {
            throw UNKNOWN_VERSION.error(
                    "The cluster is at protocol version %d, but the server at %s speaks %d to %d. Use a release that the cluster runs.",
                    topology.getProtocol(),
                    server.getAddress(),
                    server.getProtocols().getOldest(),
                    server.getProtocols().getNewest());
        }
    }

    /**
     * Records what a known server says of itself, or adds a new one. That takes the place of any that had its address.
     */
    public static Topology register(Topology before, ServerMeta given, IntPredicate alive) {
        checkSpeaks(before, given);
        Topology.Builder topology = before.toBuilder();
        Optional<ServerMeta> known = withUid(before, given.getUid());
        if (known.isPresent()) {
            topology.setServers(
                    before.getServersList().indexOf(known.get()),
                    given.toBuilder()
                            .setId(known.get().getId())
                            .setTag(known.get().getTag()));
        } else if (given.getId() != 0) {
            throw removed(given.getId());
        } else {
            int id = before.getLastServerId() + 1;
            topology.setLastServerId(id).addServers(given.toBuilder().setId(id).clearTag());
            before.getServersList().stream()
                    .filter(old -> old.getAddress().equals(given.getAddress()))
                    .forEach(old -> replace(topology, old.getId(), id));
            if (topology.getServersCount() > MAX_SERVERS) {
                throw LIMIT_EXCEEDED.error("The cluster has its limit of %d servers.", MAX_SERVERS);
            }
            if (topology.getServersCount() > before.getServersCount()) {
                int groups = Math.max(before.getWantedGroups(), before.getGroupsCount() - 1);
                long staying = topology.getServersList().stream()
                        .filter(server -> server.getTag() != ServerMeta.Tag.PERMANENT_OFFLINE)
                        .count();
                topology.setWantedGroups(
                        Ints.constrainToRange(GROUPS_PER_SERVER * (int) staying, groups, groups + GROUPS_PER_SERVER));
            }
            if (!Rebalances.isRunning(topology)) {
                fill(topology, server -> server == id || alive.test(server));
            }
        }
        return withCommonProtocol(topology);
    }

    public static FirthException removed(int id) {
        return INVALID_ARGUMENT.error(
                "Server %d was removed from its cluster. To bring it back, empty its folder and use --join.", id);
    }

    private static void replace(Topology.Builder topology, int old, int heir) {
        Rebalances.suspend(topology, heir, "Waiting for server %d, which has replaced server %d.".formatted(heir, old));
        for (GroupPlan.Builder group : topology.getGroupsBuilderList()) {
            EvenPlacement.swap(group, old, heir);
        }
        forget(topology, old);
    }

    private static void forget(Topology.Builder topology, int id) {
        List<ServerMeta> others = topology.getServersList().stream()
                .filter(server -> server.getId() != id)
                .toList();
        topology.clearServers().addAllServers(others);
    }

    /** Gives each group as many members as it should have, as far as there are servers. */
    private static void fill(Topology.Builder topology, IntPredicate alive) {
        for (GroupPlan.Builder group : topology.getGroupsBuilderList()) {
            while (group.getMembersCount() < topology.getReplicationFactor()) {
                Optional<Integer> best = EvenPlacement.bestNewMember(topology, group, 0, alive);
                if (best.isEmpty()) {
                    break;
                }
                group.addMembers(best.get());
            }
        }
    }

    /**
     * Fills groups that lack members, moves those of lost servers to others, and forgets a lost server that has none.
     */
    public static Topology repair(Topology before, IntPredicate alive, IntPredicate lost) {
        Topology.Builder topology = before.toBuilder();
        fill(topology, alive);
        for (ServerMeta server : before.getServersList()) {
            int id = server.getId();
            if (!lost.test(id) || server.getTag() == ServerMeta.Tag.TEMPORARY_OFFLINE) {
                continue;
            }
            // In a later step than the move, so that it stays known while the groups still count on it.
            if (server.getTag() == ServerMeta.Tag.PERMANENT_OFFLINE && !EvenPlacement.hosts(before, id)) {
                forget(topology, id);
            }
            for (GroupPlan.Builder group : topology.getGroupsBuilderList()) {
                if (group.getMembersList().contains(id)) {
                    EvenPlacement.bestNewMember(topology, group, id, alive)
                            .ifPresent(heir -> EvenPlacement.swap(group, id, heir));
                }
            }
        }
        if (!topology.build().equals(before)) {
            Rebalances.planAnew(topology);
        }
        return withCommonProtocol(topology);
    }

    /**
     * Adds the groups that are wanted, each founded by the servers with the least load, and lets those that have a
     * leader take buckets.
     */
    public static Topology grow(Topology before, ObservedCluster seen) {
        Topology.Builder topology = before.toBuilder().clearForming();
        before.getFormingList().stream()
                .filter(founding -> seen.group(founding.getGroup()).getLeader() == 0)
                .forEach(topology::addForming);
        List<Integer> able = EvenPlacement.receivers(before, seen::isAlive);

        // Not before the server that joined has been heard from, which would get no share of them.

        boolean ready = before.getProtocol() > Protocol.FIRST
                && !Rebalances.isRunning(before)
                && (able.contains(before.getLastServerId())
                        || tag(before, before.getLastServerId()) != ServerMeta.Tag.NONE)
                && able.size() >= Math.min(before.getReplicationFactor(), before.getServersCount());
        while (ready && topology.getGroupsCount() <= before.getWantedGroups()) {
            int id = topology.getGroupsCount();
            GroupPlan.Builder group = topology.addGroupsBuilder().setId(id);
            fill(topology, seen::isAlive);
            EvenPlacement.chooseLeader(topology, group, able);
            topology.addFormingBuilder()
                    .setGroup(id)
                    .addAllFounders(Lists.transform(
                            group.getMembersList(),
                            member -> server(before, member).orElseThrow()));
        }
        return topology.build();
    }

    public static Topology retag(Topology before, TagServers change, boolean add) {
        if (change.getIdsCount() == 0 || change.getTagValue() <= 0 || change.getTag() == ServerMeta.Tag.UNRECOGNIZED) {
            throw INVALID_ARGUMENT.error("Name at least one server, and a tag.");
        }
        Topology.Builder topology = before.toBuilder();
        for (int id : change.getIdsList()) {
            ServerMeta server = server(before, id)
                    .orElseThrow(() -> INVALID_ARGUMENT.error(
                            "There is no server %d. The servers are %s.",
                            id, Lists.transform(before.getServersList(), ServerMeta::getId)));
            if (!add && server.getTag() != change.getTag() && server.getTag() != ServerMeta.Tag.NONE) {
                throw INVALID_ARGUMENT.error("Server %d has the tag %s, not %s.", id, server.getTag(), change.getTag());
            }
            topology.getServersBuilder(before.getServersList().indexOf(server))
                    .setTag(add ? change.getTag() : ServerMeta.Tag.NONE);
        }
        return topology.build();
    }
}
