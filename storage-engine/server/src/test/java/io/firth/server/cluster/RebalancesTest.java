package io.firth.server.cluster;

import static io.firth.server.cluster.PlacementTest.found;
import static io.firth.server.cluster.PlacementTest.join;
import static io.firth.server.cluster.PlacementTest.spread;
import static io.firth.server.cluster.PlacementTest.tag;
import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import io.firth.ErrorCode;
import io.firth.proto.GroupPlan;
import io.firth.proto.Rebalance;
import io.firth.proto.ReplicaReport;
import io.firth.proto.ServerMeta;
import io.firth.proto.ServerReport;
import io.firth.proto.Topology;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntPredicate;
import org.junit.jupiter.api.Test;

/** A rebalance through faults. At each step, every group reaches its plan unless one of its new members is down. */
class RebalancesTest {
    private static final Duration BRIEFLY = Duration.ofSeconds(10);
    private static final Duration OVERDUE = Rebalances.PATIENCE.multipliedBy(2);
    private static final Duration LOST = Duration.ofHours(1);

    private final Map<Integer, Duration> downFor = new HashMap<>();
    private Topology topology = join(found(8, "", "", ""), "");
    private List<GroupPlan> reached = new ArrayList<>(topology.getGroupsList());

    private Duration down(int server) {
        return downFor.getOrDefault(server, Duration.ZERO);
    }

    private ObservedCluster seen() {
        ServerReport.Builder report = ServerReport.newBuilder().setDiskSize(1);
        reached.forEach(group -> report.addReplicas(ReplicaReport.newBuilder()
                .setGroup(group.getId())
                .setLeader(group.getLeader())
                .addAllMembers(group.getMembersList())
                .setSettled(true)));
        return new ObservedCluster(
                topology,
                Maps.toMap(
                        Lists.transform(topology.getServersList(), ServerMeta::getId),
                        id -> new ObservedCluster.ObservedServer(report.build(), Duration.ZERO, down(id), down(id))));
    }

    private void start(String id) {
        Rebalance request = Rebalance.newBuilder()
                .setId(id)
                .addGoals(Rebalance.Goal.REPLICA_DISTRIBUTION)
                .addGoals(Rebalance.Goal.LEADER_DISTRIBUTION)
                .build();
        topology = Rebalances.start(topology, request, seen(), 1);
    }

    private void run(int steps) {
        IntPredicate lost = server -> down(server).equals(LOST);
        for (int step = 0; step < steps; step++) {
            for (GroupPlan plan : topology.getGroupsList()) {
                List<Integer> members = reached.get(plan.getId()).getMembersList();
                if (plan.getMembersList().stream().allMatch(id -> members.contains(id) || down(id).isZero())) {
                    reached.set(plan.getId(), plan);
                }
            }
            if (Rebalances.movesBuckets(topology)) {
                topology = topology.toBuilder()
                        .setRebalance(topology.getRebalance().toBuilder().setBucketsDone(true))
                        .build();
            }
            topology = Topologies.repair(Rebalances.advance(topology, seen(), lost, 2), seen()::isAlive, lost);
        }
    }

    /** It comes back at its address, with an empty folder. */
    private void wipe(ServerMeta server) {
        topology = Topologies.register(
                topology,
                server.toBuilder().clearId().setUid(server.getUid() + "'").build(),
                seen()::isAlive);
    }

    private void assertCompletesEvenly() {
        run(40);
        assertThat(topology.getRebalance().getStatus()).isEqualTo(Rebalance.Status.COMPLETED);
        assertThat(topology.getRebalance().getError()).isEmpty();
        assertThat(reached).isEqualTo(topology.getGroupsList());
        assertThat(spread(topology, GroupPlan::getMembersList)).isLessThanOrEqualTo(1);
    }

    private boolean hosts(int server) {
        return EvenPlacement.hosts(topology, server);
    }

    @Test
    void aRepeatedStartChangesNothingAndASecondIsRefused() {
        start("one");
        Topology running = topology;
        start("one");
        assertThat(topology).isEqualTo(running);
        assertRefused(ErrorCode.INVALID_ARGUMENT, "still running", () -> start("two"));
    }

    @Test
    void itGoesOnAfterAnyServerComesBackWithoutItsData() {
        start("one");
        run(2);
        wipe(topology.getServers(1));
        assertCompletesEvenly();
    }

    @Test
    void itTakesItsMoveBackWhileItsTargetIsDownAndGoesOnWhenThatReturns() {
        start("one");
        downFor.put(4, Rebalances.PATIENCE);
        run(3);
        assertThat(hosts(4)).isTrue();

        downFor.put(4, OVERDUE);
        run(3);
        assertThat(hosts(4)).isFalse();
        assertThat(topology.getRebalance().getStatus()).isEqualTo(Rebalance.Status.REBALANCING);
        assertThat(topology.getRebalance().getError()).contains("server 4");

        downFor.clear();
        assertCompletesEvenly();
    }

    @Test
    void aLostServerIsReplacedWhileAMoveIsStuck() {
        topology = join(topology, "");
        start("one");
        downFor.putAll(Map.of(4, BRIEFLY, 2, LOST));
        run(5);
        assertThat(hosts(2)).isFalse();

        downFor.remove(4);
        run(40);
        assertThat(topology.getRebalance().getStatus()).isEqualTo(Rebalance.Status.COMPLETED);
        assertThat(hosts(2)).isFalse();
    }

    @Test
    void aDrainThatHasLostItsOnlySpareWaitsForAnother() {
        topology = tag(topology, 1, ServerMeta.Tag.PERMANENT_OFFLINE);
        start("one");
        downFor.put(4, LOST);
        run(3);
        assertThat(topology.getRebalance().getError()).contains("Add a server");

        topology = join(topology, "");
        run(40);
        assertThat(topology.getRebalance().getStatus()).isEqualTo(Rebalance.Status.COMPLETED);
        assertThat(hosts(1)).isFalse();
    }

    @Test
    void cancellingOneThatWaitsDoesNotBringAReplacedServerBack() {
        start("one");
        wipe(topology.getServers(1));
        topology = Rebalances.cancel(topology, seen(), 2);
        run(3);
        assertThat(topology.getRebalance().getStatus()).isEqualTo(Rebalance.Status.CANCELED);
        assertThat(hosts(2)).isFalse();
    }

    @Test
    void itCompletesOnceRandomFaultsHavePassed() {
        for (int seed = 0; seed < 60; seed++) {
            Random random = new Random(seed);
            topology = join(join(found(1 + random.nextInt(8), "", "", ""), ""), "");
            topology = seed % 2 == 0 ? topology : tag(topology, 1, ServerMeta.Tag.PERMANENT_OFFLINE);
            reached = new ArrayList<>(topology.getGroupsList());
            start("seed " + seed);
            for (int fault = 0; fault < 5; fault++) {
                ServerMeta server = topology.getServers(random.nextInt(topology.getServersCount()));
                if (random.nextInt(3) == 0) {
                    wipe(server);
                } else {
                    downFor.put(server.getId(), random.nextBoolean() ? BRIEFLY : OVERDUE);
                }
                run(random.nextInt(3));
                downFor.clear();
            }
            run(40);
            assertThat(topology.getRebalance().getStatus()).as("seed %d", seed).isEqualTo(Rebalance.Status.COMPLETED);
            assertThat(reached)
                    .isEqualTo(topology.getGroupsList())
                    .allSatisfy(group -> assertThat(group.getMembersList())
                            .hasSize(3)
                            .doesNotHaveDuplicates()
                            .allMatch(id -> Topologies.tag(topology, id) == ServerMeta.Tag.NONE));
        }
    }
}
