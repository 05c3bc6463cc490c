package io.firth.server.cluster;

import io.firth.proto.ClusterStatus;
import io.firth.proto.ClusterView;
import io.firth.proto.ReplicaReport;
import io.firth.proto.ServerMeta;
import io.firth.proto.ServerReport;
import io.firth.proto.Topology;
import java.util.ArrayList;
import java.util.List;

/** What clients and operators are told of the cluster. */
public final class ClusterDescriptions {
    private ClusterDescriptions() {}

    /** {@code listener} is empty for the main one. */
    public static ClusterView cluster(ObservedCluster seen, String listener) {
        Topology topology = seen.topology();
        ClusterView.Builder view = ClusterView.newBuilder()
                .setUid(topology.getUid())
                .setEpoch(topology.getEpoch())
                .addAllFormerUids(topology.getFormerUidsList())
                .setPlacementEpoch(topology.getVersion())
                .setProtocols(Topologies.protocols(topology));
        for (ServerMeta server : topology.getServersList()) {
            view.addServers(server.toBuilder().setAddress(server.getListenersOrDefault(listener, server.getAddress())));
        }
        for (ReplicaReport group : seen.groups()) {
            view.addGroupsBuilder()
                    .setId(group.getGroup())
                    .setTerm(group.getTerm())
                    .setLeader(group.getLeader())
                    .setMajorityLostMillis(seen.majorityLostFor(group).toMillis())
                    .addAllMembers(group.getMembersList())
                    .addAllInSync(group.getInSyncList().stream().sorted().toList());
        }
        return view.build();
    }

    public static ClusterStatus status(ObservedCluster seen) {
        Topology topology = seen.topology();
        ClusterStatus.Builder status = ClusterStatus.newBuilder().setView(cluster(seen, ""));
        if (topology.hasRebalance()) {
            status.setRebalance(topology.getRebalance());
        }
        for (ServerMeta server : topology.getServersList()) {
            int id = server.getId();
            status.addServersBuilder()
                    .setServer(server)
                    .setAlive(seen.isAlive(id))
                    .setReport(seen.of(id).report());
            if (seen.isAlive(id)) {
                status.addAllProblems(problems(id, seen.of(id).report()));
            } else if (EvenPlacement.hosts(topology, id)) {
                status.addProblems("Server %d at %s does not answer.".formatted(id, server.getAddress()));
            }
        }
        for (ReplicaReport group : seen.groupsInUse()) {
            if (group.getLeader() == 0) {
                status.addProblems("Group %d has no leader.".formatted(group.getGroup()));
            } else if (seen.isUnderReplicated(group)) {
                status.addProblems("Group %d should be on servers %s, but is sound and in sync on fewer."
                        .formatted(
                                group.getGroup(),
                                topology.getGroups(group.getGroup()).getMembersList()));
            }
            if (seen.hasDiverged(group.getGroup())) {
                status.addProblems("The replicas of group %d hold different rows.".formatted(group.getGroup()));
            }
        }
        return status.build();
    }

    private static List<String> problems(int server, ServerReport report) {
        List<String> problems = new ArrayList<>();
        if (report.getDiskLow()) {
            problems.add("Server %d has less free disk than its reserve.".formatted(server));
        }
        for (ReplicaReport replica : report.getReplicasList()) {
            String reason = replica.getDamage().isEmpty() ? replica.getHalt() : replica.getDamage();
            if (!reason.isEmpty()) {
                problems.add("Server %d's replica of group %d: %s".formatted(server, replica.getGroup(), reason));
            }
        }
        return problems;
    }
}
