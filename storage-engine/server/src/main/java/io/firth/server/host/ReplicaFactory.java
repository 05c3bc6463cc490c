package io.firth.server.host;

import io.firth.disk.Disk;
import io.firth.proto.OfferRequest;
import io.firth.proto.PeerServiceGrpc;
import io.firth.server.cluster.Peers;
import io.firth.server.coordinator.Coordinator;
import io.firth.server.coordinator.CoordinatorMachine;
import io.firth.server.coordinator.CoordinatorSettings;
import io.firth.server.group.GroupClient;
import io.firth.server.group.GroupMachine;
import io.firth.server.group.Host;
import io.firth.server.group.ReplicaGroup;
import io.firth.server.kv.KvMemory;
import io.firth.server.log.RemoteCache;
import io.firth.server.raft.CheckpointCopy;
import io.firth.server.raft.RaftGroupHandle;
import io.firth.server.raft.RaftNode;
import io.firth.server.raft.ReplicatedState;
import io.firth.server.scheduling.Scheduler;
import io.firth.wire.Router;
import io.firth.wire.Threads;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.util.Optional;

/** What every replica of a server is opened with. */
public record ReplicaFactory(
        RaftNode raft,
        Path live,
        KvMemory memory,
        long segmentBytes,
        long checkpointBytes,
        RemoteCache remote,
        CoordinatorSettings coordinator,
        Clock clock) {
    Replica open(int id, Peers peers, GroupClient groups, Host host, DiskReserve disk) throws IOException {
        CheckpointCopy.Source leaders = group -> offer(peers, group, disk);
        if (id == Router.COORDINATOR) {
            CoordinatorMachine machine = new CoordinatorMachine();
            RaftGroupHandle handle = raft.open(id, machine, leaders);
            return new Replica(
                    handle,
                    machine,
                    Optional.of(new Coordinator(handle, machine, peers, groups, coordinator, clock, Scheduler.SYSTEM)),
                    Optional.empty());
        }
        GroupMachine machine =
                new GroupMachine(liveFolder(id), memory, segmentBytes, checkpointBytes, remote, Scheduler.SYSTEM);
        try {
            RaftGroupHandle handle = raft.open(id, machine, leaders);
            return new Replica(handle, machine, Optional.empty(), Optional.of(new ReplicaGroup(handle, machine, host)));
        } catch (IOException | RuntimeException e) {
            machine.close();
            throw e;
        }
    }

    private static CheckpointCopy.Offered offer(Peers peers, int group, DiskReserve disk) {
        disk.check();
        String leader = Threads.join(peers.of(group));
        // No deadline, since the leader first reads all its files. A dead one fails the connection's keep-alive.
        return new CheckpointCopy.Offered(
                peers.ask(
                        leader,
                        PeerServiceGrpc.getOfferCheckpointMethod(),
                        OfferRequest.newBuilder().setGroup(group).build(),
                        Duration.ZERO),
                chunk -> {
                    disk.check();
                    return peers.ask(leader, PeerServiceGrpc.getReadCheckpointMethod(), chunk, Duration.ofSeconds(30));
                });
    }

    private Path liveFolder(int id) {
        return live.resolve(Integer.toString(id));
    }

    void close(Replica replica) throws IOException {
        try (ReplicatedState state = replica.state()) {
            replica.coordinator().ifPresent(Coordinator::close);
            raft.close(replica.raft());
        }
    }

    /** {@code forCopy} keeps what a copy of the leader's checkpoint can use. */
    void erase(int id, boolean forCopy) throws IOException {
        if (forCopy) {
            raft.folders(id).eraseForCopy();
        } else {
            raft.folders(id).erase();
        }
        Disk.deleteTree(liveFolder(id));
    }
}
