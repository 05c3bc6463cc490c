package io.firth.system.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.base.Joiner;
import com.google.common.collect.Lists;
import com.google.common.primitives.Bytes;
import com.google.common.primitives.Longs;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Operations;
import io.firth.disk.Disk;
import io.firth.proto.ClusterStatus;
import io.firth.proto.ClusterView;
import io.firth.proto.Rebalance;
import io.firth.proto.ServerStatus;
import io.firth.system.rig.Child;
import io.firth.system.rig.ServerProcess;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.stream.Stream;

/** Does one thing to a cluster, and later undoes it. */
final class Faults {
    enum Kind {
        KILL,
        PAUSE,
        ISOLATE,
        WIPE,
        CORRUPT,
        CUT_ONE_LINK,
        RESTART,
        KILL_ALL
    }

    interface Undo {
        void run() throws Exception;
    }

    private final ProcessCluster cluster;
    private final Cluster client;
    private final Random random;

    Faults(ProcessCluster cluster, Cluster client, Random random) {
        this.cluster = cluster;
        this.client = client;
        this.random = random;
    }

    /** The leader of some group, as a number in the cluster. */
    int someLeader() {
        return leaderOf(random.nextInt(client.view().getGroupsCount()));
    }

    int leaderOf(int group) {
        ClusterView view = await().atMost(Child.PATIENCE)
                .until(
                        () -> client.status().getView(),
                        seen -> seen.getGroups(group).getLeader() != 0);
        return cluster.numberOf(view.getServersList().stream()
                .filter(server -> server.getId() == view.getGroups(group).getLeader())
                .findFirst()
                .orElseThrow());
    }

    Undo inject(Kind kind, int victim) throws Exception {
        ServerProcess server = cluster.server(victim);
        Undo restart = () -> {
            cluster.launch(victim);
            server.awaitHealthy();
        };
        Undo mend = () -> cluster.cut((from, to) -> false);
        switch (kind) {
            case KILL -> server.kill();
            case RESTART -> {
                server.child().signal("TERM");
                server.child().finish();
            }
            case WIPE -> {
                server.kill();
                Disk.deleteTree(server.data());
            }
            case KILL_ALL -> {
                cluster.killAll();
                cluster.startAll();
                return () -> {};
            }
            case PAUSE -> {
                server.child().signal("STOP");
                return () -> server.child().signal("CONT");
            }
            case ISOLATE -> {
                cluster.cut((from, to) -> from == victim || to == victim);
                return mend;
            }
            case CUT_ONE_LINK -> {
                int other = (victim + 1 + random.nextInt(ProcessCluster.SIZE - 1)) % ProcessCluster.SIZE;
                cluster.cut((from, to) -> from == victim && to == other);
                return mend;
            }
            case CORRUPT -> {
                return corrupt(server);
            }
        }
        return restart;
    }

    /** Undone once the damaged file is gone, which the server has to bring about by itself. */
    private Undo corrupt(ServerProcess server) {
        return await().atMost(Child.PATIENCE)
                .ignoreExceptions()
                .pollInSameThread()
                .until(
                        () -> {
                            List<Path> segments;
                            try (Stream<Path> files = Files.walk(server.data().resolve("live"))) {
                                segments = files.filter(file -> file.toString().endsWith(".log")
                                                && file.getParent().endsWith("log")
                                                && file.toFile().length() > 1000)
                                        .sorted()
                                        .toList();
                            }
                            Path segment = segments.get(random.nextInt(segments.size()));
                            int position = random.nextInt((int) Files.size(segment) - 8);
                            long junk = random.nextLong();
                            try (FileChannel file = FileChannel.open(segment, StandardOpenOption.WRITE)) {
                                file.write(ByteBuffer.wrap(Longs.toByteArray(junk)), position);
                            }
                            return () -> await().atMost(Child.PATIENCE)
                                    .ignoreExceptions()
                                    .until(() -> !Files.exists(segment)
                                            || Bytes.indexOf(Files.readAllBytes(segment), Longs.toByteArray(junk)) < 0);
                        },
                        Objects::nonNull);
    }

    /** Unless one is running: drains another server than the last time, onto the one that was drained then. */
    void startRebalance() {
        Operations operations = new Operations(client);
        if (operations
                .latestRebalance()
                .filter(run -> run.getStatus() == Rebalance.Status.REBALANCING)
                .isPresent()) {
            return;
        }
        List<Integer> ids = Lists.transform(
                awaitSound().getServersList(), server -> server.getServer().getId());
        operations.removeTag(Joiner.on(',').join(ids), "PERMANENT_OFFLINE");
        // One time in three none is drained, and the replicas spread over all four.
        if (random.nextInt(3) > 0) {
            operations.addTag(String.valueOf(ids.get(random.nextInt(ids.size()))), "PERMANENT_OFFLINE");
        }
        operations.rebalance("REPLICA_DISTRIBUTION,LEADER_DISTRIBUTION");
    }

    /** Fails at once if two replicas have different digests. */
    @CanIgnoreReturnValue
    ClusterStatus awaitSound() {
        return await().atMost(Child.PATIENCE).pollInSameThread().until(client::status, status -> {
            assertThat(status.getProblemsList()).noneMatch(problem -> problem.contains("different rows"));
            return status.getProblemsCount() == 0
                    && status.getServersList().stream()
                                    .filter(ServerStatus::getAlive)
                                    .count()
                            == ProcessCluster.SIZE;
        });
    }
}
