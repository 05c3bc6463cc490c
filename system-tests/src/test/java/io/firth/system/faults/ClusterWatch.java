package io.firth.system.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.Iterables;
import io.firth.client.rpc.Cluster;
import io.firth.proto.ClusterStatus;
import io.firth.proto.ClusterView;
import io.firth.proto.Digest;
import io.firth.proto.GroupView;
import io.firth.proto.ServerMeta;
import io.firth.proto.ServerStatus;
import io.firth.system.rig.Child;
import java.util.List;

/** What the cluster says about itself. */
public record ClusterWatch(Cluster client) {
    int groups() {
        return client.view().getGroupsCount();
    }

    public ServerMeta leaderOf(int group) {
        ClusterView view = await().atMost(Child.PATIENCE)
                .until(() -> status().getView(), seen -> seen.getGroups(group).getLeader() != 0);
        return Iterables.find(
                view.getServersList(),
                server -> server.getId() == view.getGroups(group).getLeader());
    }

    /** Fails if two replicas have different digests. */
    ClusterStatus status() {
        ClusterStatus status = client.status();
        assertThat(status.getProblemsList()).noneMatch(problem -> problem.contains("different rows"));
        return status;
    }

    /** Every server and replica is well. A table's tiering may still be pausing after a fault. */
    static boolean isSound(ClusterStatus status) {
        return status.getProblemsList().stream().noneMatch(problem -> problem.matches("(?s)(Server|Group) .*"))
                && status.getServersList().stream()
                                .filter(ServerStatus::getAlive)
                                .count()
                        == ProcessCluster.SIZE;
    }

    void awaitSound() {
        await().atMost(Child.PATIENCE).pollInSameThread().until(this::status, ClusterWatch::isSound);
    }

    /** Once nothing is written any more. */
    public void awaitEqualDigests() {
        awaitSound();
        await().atMost(Child.PATIENCE).untilAsserted(() -> assertEqualDigests(status()));
    }

    private static void assertEqualDigests(ClusterStatus status) {
        for (GroupView group : Iterables.skip(status.getView().getGroupsList(), 1)) {
            List<List<Digest>> digests = status.getServersList().stream()
                    .filter(server ->
                            group.getMembersList().contains(server.getServer().getId()))
                    .flatMap(server -> server.getReport().getReplicasList().stream())
                    .filter(replica -> replica.getGroup() == group.getId())
                    .map(replica -> replica.getDigestsList().stream().limit(1).toList())
                    .toList();
            assertThat(digests)
                    .as("digests of group %d", group.getId())
                    .hasSize(3)
                    .containsOnly(digests.get(0))
                    .doesNotContain(List.of());
        }
    }
}
