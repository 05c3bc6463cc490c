package io.firth.server.cluster;

import static java.util.Comparator.comparingLong;

import io.firth.proto.ReplicaReport;
import io.firth.proto.ServerReport;
import io.firth.proto.Topology;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * What one server knows of all of them at one moment.
 *
 * @param servers by id, itself too, and only those in the topology
 */
public record ObservedCluster(Topology topology, Map<Integer, ObservedServer> servers) {
    /** A server that has not answered for this long counts as down. */
    static final Duration ALIVE = Duration.ofSeconds(3);

    /** When all servers are restarted, the first one up gives the others this much longer to come. */
    private static final Duration START = Duration.ofSeconds(45);

    private static final ObservedServer NEVER =
            new ObservedServer(ServerReport.getDefaultInstance(), Duration.ofDays(1), Duration.ZERO, Duration.ZERO);

    /**
     * The last that was heard of a server.
     *
     * @param age since it was asked for, so all that happened before is in it
     * @param silent since it came, or since the observer began to listen
     * @param unusable since the server was last up and had room
     */
    public record ObservedServer(ServerReport report, Duration age, Duration silent, Duration unusable) {}

    public ObservedServer of(int server) {
        return servers.getOrDefault(server, NEVER);
    }

    public boolean isAlive(int server) {
        ObservedServer last = of(server);
        return last.report().getDiskSize() > 0 && last.silent().compareTo(ALIVE) < 0;
    }

    /** The servers that share the work in the background: those that are up and staying, or else all that are up. */
    public List<Integer> workers() {
        List<Integer> staying = EvenPlacement.receivers(
                topology, server -> isAlive(server) && !of(server).report().getStopping());
        return staying.isEmpty()
                ? servers.keySet().stream().filter(this::isAlive).toList()
                : staying;
    }

    Duration unusableFor(int server) {
        return of(server).unusable();
    }

    public Optional<ReplicaReport> replica(int server, int group) {
        for (ReplicaReport replica : of(server).report().getReplicasList()) {
            if (replica.getGroup() == group) {
                return Optional.of(replica);
            }
        }
        return Optional.empty();
    }

    /** Whether the server is up and has a replica that runs and is not damaged. */
    public boolean isSound(int server, int group) {
        return isAlive(server)
                && replica(server, group)
                        .filter(replica -> replica.getHalt().isEmpty()
                                && replica.getDamage().isEmpty())
                        .isPresent();
    }

    public boolean hasSoundReplica(int group) {
        return group(group).getMembersList().stream().anyMatch(member -> isSound(member, group));
    }

    /** Whether a replica is damaged, and no member that is up could mend it. */
    public boolean isBeyondRepair(int group) {
        return !hasSoundReplica(group)
                && group(group).getMembersList().stream()
                        .flatMap(member -> replica(member, group).stream())
                        .anyMatch(replica -> !replica.getDamage().isEmpty());
    }

    /**
     * How long too few of a group's members have been up to elect a leader. Zero while it has one, or can elect one.
     */
    public Duration majorityLostFor(ReplicaReport group) {
        List<Duration> absences =
                group.getMembersList().stream().map(this::absence).sorted().toList();
        return group.getLeader() != 0 || absences.isEmpty() ? Duration.ZERO : absences.get(absences.size() / 2);
    }

    private Duration absence(int server) {
        ObservedServer last = of(server);
        Duration absent =
                last.report().getDiskSize() > 0 ? last.silent() : last.silent().minus(START);
        return isAlive(server) || absent.isNegative() ? Duration.ZERO : absent;
    }

    /**
     * The best account of a group: that of the latest term, from its leader if possible. It names no leader that is
     * down.
     */
    public ReplicaReport group(int id) {
        ReplicaReport best = servers.keySet().stream()
                .filter(this::isAlive)
                .flatMap(server -> replica(server, id).stream())
                .max(comparingLong(ReplicaReport::getTerm)
                        .thenComparingInt(ReplicaReport::getInSyncCount)
                        .thenComparingInt(ReplicaReport::getLeader))
                .orElseGet(() -> ReplicaReport.newBuilder()
                        .setGroup(id)
                        .addAllMembers(
                                id < topology.getGroupsCount()
                                        ? topology.getGroups(id).getMembersList()
                                        : List.of())
                        .build());
        return isAlive(best.getLeader()) ? best : best.toBuilder().clearLeader().build();
    }

    /** Without those that are still forming. */
    public List<ReplicaReport> groupsInUse() {
        return groups().stream()
                .filter(group -> !Topologies.isForming(topology, group.getGroup()))
                .toList();
    }

    public List<ReplicaReport> groups() {
        return IntStream.range(0, topology.getGroupsCount())
                .mapToObj(this::group)
                .toList();
    }

    /** Whether two replicas have stored different rows in the same commands. */
    public boolean hasDiverged(int group) {
        Map<Long, Long> values = new HashMap<>();
        return servers.keySet().stream()
                .flatMap(server -> replica(server, group).stream())
                .flatMap(replica -> replica.getDigestsList().stream())
                .anyMatch(digest ->
                        values.computeIfAbsent(digest.getCommands(), first -> digest.getValue()) != digest.getValue());
    }

    public boolean isUnderReplicated(ReplicaReport group) {
        long sound = group.getInSyncList().stream()
                .filter(server -> isSound(server, group.getGroup()))
                .count();
        return sound < topology.getGroups(group.getGroup()).getMembersCount();
    }
}
