package io.firth.server.simulation;

import com.google.protobuf.ByteString;
import io.firth.proto.Topology;
import io.firth.server.kv.KvMemory;
import io.firth.wire.Protocol;
import io.firth.wire.Router;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Three servers, the consensus and the network between them, and the faults that strike them. */
final class SimulatedCluster implements AutoCloseable {
    static final List<Integer> SERVER_IDS = List.of(1, 2, 3);

    /** Longer than an open commit lasts, and than the log stays after it has reached the lake. */
    static final Duration LARGEST_CLOCK_ERROR = Duration.ofMinutes(30);

    private interface DiskWork {
        void run() throws IOException;
    }

    private final EventLoop loop;
    private final Faults faults;
    private final Model model;
    private final Defect defect;
    private final KvMemory memory = new KvMemory(64 << 20);
    private final List<Consensus> groups = new ArrayList<>();
    private final List<SimulatedServer> servers = new ArrayList<>();
    private final Network network;

    SimulatedCluster(EventLoop loop, Faults faults, Model model, Defect defect, Path folder) {
        this.loop = loop;
        this.faults = faults;
        this.model = model;
        this.defect = defect;
        network = new Network(loop, faults, servers);
        for (int last = loop.oneOf(List.of(2, 3)); groups.size() <= last; ) {
            groups.add(new Consensus(groups.size(), loop, faults));
        }
        SERVER_IDS.forEach(id -> servers.add(new SimulatedServer(id, this, folder.resolve("server-" + id), memory)));
    }

    void start() {
        servers.forEach(server -> onDisk(server::start));
        faults.add(Fault.LEADER_CHANGED, 0.004, () -> depose(Duration.ZERO, loop.millis(1, 50)));
        faults.add(Fault.LEADER_DEPOSED_UNAWARE, 0.003, () -> depose(loop.millis(20, 2000), loop.millis(1, 20)));
        faults.add(Fault.GROUP_LEADERLESS, 0.0007, () -> depose(loop.millis(1, 500), loop.millis(200, 15_000)));
        faults.add(Fault.FOLLOWER_LAGGING, 0.002, () -> loop.oneOf(groups).lagFollower(loop.millis(50, 10_000)));
        faults.add(Fault.SERVER_CRASHED, 0.0008, () -> crash(loop.oneOf(servers)));
        faults.add(Fault.SERVER_REPLACED, 0.0002, this::replace);
        faults.add(
                Fault.ALL_SERVERS_CRASHED,
                0.0001,
                () -> servers.stream().filter(this::crash).toList().size() > 0);
        faults.add(Fault.CLOCK_JUMPED, 0.001, () -> {
            Duration error = loop.millis(100, (double) LARGEST_CLOCK_ERROR.toMillis());
            loop.oneOf(servers).setClockError(loop.chance(0.5) ? error : error.negated());
            return true;
        });
        checkpointNowAndThen();
    }

    private boolean depose(Duration unaware, Duration leaderless) {
        // The coordinator's leader has the most to lose.
        return (loop.chance(0.3) ? groups.get(Router.COORDINATOR) : loop.oneOf(groups)).depose(unaware, leaderless);
    }

    private boolean crash(SimulatedServer server) {
        if (!server.isUp()) {
            return false;
        }
        loop.note("crashed", server.id());
        if (loop.chance(0.5)) {
            checkpoint(server, loop.random().nextInt(groups.size()));
        }
        onDisk(server::crash);
        network.breakConnectionsTo(server.process());
        loop.after(loop.millis(10, 3000), () -> onDisk(server::start));
        return true;
    }

    /** A server loses its disk, and starts from the checkpoints of another. */
    private boolean replace() {
        int index = loop.random().nextInt(servers.size());
        SimulatedServer lost = servers.get(index);
        SimulatedServer other = servers.get((index + 1) % servers.size());
        if (!crash(lost)) {
            return false;
        }
        onDisk(() -> {
            for (int group = 0; group < groups.size(); group++) {
                lost.replicas().get(group).copyCheckpointOf(other.replicas().get(group));
            }
        });
        return true;
    }

    private void checkpointNowAndThen() {
        loop.after(loop.millis(200, 3000), () -> {
            SimulatedServer server = loop.oneOf(servers);
            if (server.isUp()) {
                checkpoint(server, loop.random().nextInt(groups.size()));
            }
            if (!faults.areOver()) {
                checkpointNowAndThen();
            }
        });
    }

    private void checkpoint(SimulatedServer server, int group) {
        loop.note("checkpoint", server.id(), group);
        onDisk(() -> {
            Path folder = server.replicas().get(group).checkpoint();
            if (group != Router.COORDINATOR) {
                defect.checkpointed(folder);
            }
        });
    }

    private static void onDisk(DiskWork work) {
        try {
            work.run();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Whether every server is up, and every replica has all of its group's log. */
    boolean isSettled() {
        return servers.stream().allMatch(SimulatedServer::isUp)
                && groups.stream().allMatch(Consensus::isSettled);
    }

    Topology founding() {
        Topology.Builder topology = Topology.newBuilder()
                .setVersion(1)
                .setProtocol(Protocol.NEWEST)
                .setReplicationFactor(SERVER_IDS.size())
                .setSecret(ByteString.copyFromUtf8("the same in every run"));
        SERVER_IDS.forEach(id -> topology.addServersBuilder().setId(id).setProtocols(Protocol.SPOKEN));
        for (int id = 0; id < groups.size(); id++) {
            topology.addGroupsBuilder().setId(id).addAllMembers(SERVER_IDS).setLeader(SERVER_IDS.get(0));
        }
        return topology.build();
    }

    SimulatedProcess newProcess(String name) {
        return new SimulatedProcess(name, loop, faults);
    }

    /** By id, so the coordinator's is the first. */
    List<Consensus> groups() {
        return groups;
    }

    List<SimulatedServer> servers() {
        return servers;
    }

    Network network() {
        return network;
    }

    Model model() {
        return model;
    }

    Defect defect() {
        return defect;
    }

    @Override
    public void close() {
        servers.stream().filter(SimulatedServer::isUp).forEach(server -> onDisk(server::crash));
        memory.close();
    }
}
