package io.firth.server.raft;

import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.common.io.Closer;
import com.google.common.net.HostAndPort;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.MessageLite;
import io.firth.disk.Disk;
import io.firth.proto.Founding;
import io.firth.proto.Identity;
import io.firth.proto.Topology;
import io.firth.testing.FreePorts;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import org.apache.ratis.conf.RaftProperties;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.protocol.RaftGroupMemberId;
import org.apache.ratis.server.raftlog.RaftLog;
import org.apache.ratis.server.raftlog.segmented.SegmentedRaftLog;
import org.apache.ratis.server.storage.RaftStorage;
import org.apache.ratis.statemachine.impl.BaseStateMachine;
import org.apache.ratis.util.SizeInBytes;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** A power cut keeps a folder as it was at its last sync, so these tests note what each sync finds. */
@Tag("slow")
@Timeout(180)
class LogSyncsTest {
    private record Synced(int server, String vote, List<SegmentFile> segments) {}

    @TempDir
    Path root;

    private final Closer open = Closer.create();
    private final List<Synced> synced = new CopyOnWriteArrayList<>();
    private volatile boolean failing;

    @AfterEach
    void close() throws IOException {
        open.close();
    }

    private ReplicaFolders folders(int server) {
        return new ReplicaFolders(root.resolve("server" + server), 7, 0);
    }

    private void sync(int server, Path folder) throws IOException {
        if (failing) {
            throw new IOException("Input/output error");
        }
        synced.add(new Synced(server, Files.readString(folder.resolve("raft-meta")), SegmentFile.in(folder)));
        Disk.sync(folder);
    }

    /** Returns the first server's replica once it leads. The others never stand for election. */
    private RaftGroupHandle start(int servers) throws IOException {
        Topology.Builder topology = Topology.newBuilder().setUid(7);
        topology.addGroupsBuilder();
        for (int id = 1; id <= servers; id++) {
            topology.getGroupsBuilder(0).addMembers(id);
            topology.addServersBuilder().setId(id).setReplicationAddress("127.0.0.1:" + FreePorts.next());
        }
        List<RaftGroupHandle> replicas = new ArrayList<>();
        for (int id = servers; id >= 1; id--) {
            replicas.add(start(id, topology.build()));
        }
        RaftGroupHandle first = replicas.get(servers - 1);
        await().atMost(Duration.ofMinutes(2)).until(first::isLeader);
        return first;
    }

    private RaftGroupHandle start(int id, Topology topology) throws IOException {
        RaftNode node = open.register(new RaftNode(
                folders(id).root(),
                Identity.newBuilder()
                        .setServerId(id)
                        .setTopology(topology)
                        .setFounding(topology)
                        .build(),
                new RaftSettings(
                        HostAndPort.fromString(topology.getServers(id - 1).getReplicationAddress()),
                        id == 1 ? Duration.ofSeconds(2) : Duration.ofMinutes(10),
                        Optional.empty()),
                1 << 20,
                folder -> sync(id, folder)));
        node.electAtOnce(topology.getServersCount() == 1);
        node.folders(0).markFounding(Founding.getDefaultInstance());
        return node.open(0, new Stateless(), group -> {
            throw UNAVAILABLE.error("There is no leader.");
        });
    }

    private static Future<?> propose(RaftGroupHandle leader, int bytes) {
        return leader.propose(Identity.newBuilder().setUid("x".repeat(bytes)).build(), Identity.parser());
    }

    private static void write(RaftGroupHandle leader, int bytes) throws Exception {
        propose(leader, bytes).get(60, SECONDS);
    }

    private List<SegmentFile> durableSegments(int server) {
        return synced.stream()
                .filter(sync -> sync.server() == server)
                .reduce((earlier, later) -> later)
                .orElseThrow()
                .segments();
    }

    @Test
    void aVoteIsDurableBeforeItCountsAndTheLeadersOwnBeforeItWrites() throws Exception {
        start(2);
        List<Synced> votes = synced.stream()
                .filter(sync -> sync.vote().contains("votedFor=1"))
                .toList();
        assertThat(votes).extracting(Synced::server).startsWith(2).contains(1);
        assertThat(votes.stream().filter(sync -> sync.server() == 1).findFirst())
                .hasValueSatisfying(first -> assertThat(first.segments()).isEmpty());
    }

    @Test
    void aNewSegmentIsDurableBeforeItsEntryIsAcknowledgedAndAFailedSyncHalts() throws Exception {
        RaftGroupHandle leader = start(1);
        write(leader, 5 << 20);
        int syncs = synced.size();
        write(leader, 10);
        assertThat(synced).as("an entry in the same segment costs no sync").hasSize(syncs);

        write(leader, 5 << 20);
        assertThat(durableSegments(1))
                .hasSize(2)
                .isEqualTo(SegmentFile.in(folders(1).segments()));

        failing = true;
        Future<?> unsynced = propose(leader, 5 << 20);
        await().atMost(Duration.ofMinutes(1)).until(() -> !leader.isRunning());
        assertThatThrownBy(leader::checkRunning).hasMessageContaining("Input/output error");
        assertThat(unsynced).isNotDone();
    }

    @Test
    void aSegmentThatIsReplacedUnderItsOwnNameIsSyncedAgain() throws Exception {
        LogSyncs syncs = new LogSyncs(folders(1), folder -> sync(1, folder), failure -> {});
        Disk.createFolder(folders(1).log());
        RaftStorage storage = RaftStorage.newBuilder()
                .setDirectory(folders(1).log().toFile())
                .setOption(RaftStorage.StartupOption.FORMAT)
                .setStorageFreeSpaceMin(SizeInBytes.ZERO)
                .build();
        storage.initialize();
        RaftLog log = open.register(SegmentedRaftLog.newBuilder()
                .setMemberId(
                        RaftGroupMemberId.valueOf(Members.peerId(1), folders(1).id()))
                .setStorage(storage)
                .setProperties(new RaftProperties())
                .setStateMachine(new BaseStateMachine() {
                    @Override
                    public DataApi data() {
                        return syncs;
                    }
                })
                .build());
        log.open(RaftLog.INVALID_LOG_INDEX, entry -> {});
        append(log, 1, 0);
        append(log, 2, 1);
        List<SegmentFile> names = durableSegments(1);
        synced.clear();

        append(log, 3, 1);
        assertThat(durableSegments(1)).isEqualTo(names);
    }

    private static void append(RaftLog log, long term, long index) {
        LogEntryProto.Builder entry = LogEntryProto.newBuilder().setTerm(term).setIndex(index);
        entry.getStateMachineLogEntryBuilder();
        log.append(List.of(entry.build())).forEach(CompletableFuture::join);
    }

    private static final class Stateless implements ReplicatedState {
        @Override
        public void restore(Path checkpoint) {}

        @Override
        public MessageLite apply(CodedInputStream command) {
            return Identity.getDefaultInstance();
        }

        @Override
        public void checkpoint(Path folder) {}

        @Override
        public boolean wantsCheckpoint() {
            return false;
        }

        @Override
        public void close() {}
    }
}
