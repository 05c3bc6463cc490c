package io.firth.server.raft;

import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.net.HostAndPort;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.MessageLite;
import io.firth.proto.Founding;
import io.firth.proto.Identity;
import io.firth.proto.Topology;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(60)
class WriteBehindTest {
    private final SlowDisk disk = new SlowDisk();
    private RaftNode node;
    private RaftGroupHandle replica;

    @BeforeEach
    void writeWhileASyncIsUnderWay(@TempDir Path folder) throws Exception {
        Topology.Builder topology = Topology.newBuilder().setUid(7);
        topology.addGroupsBuilder().addMembers(1);
        topology.addServersBuilder().setId(1).setReplicationAddress("127.0.0.1:0");
        Identity identity = Identity.newBuilder()
                .setServerId(1)
                .setTopology(topology)
                .setFounding(topology)
                .build();
        RaftSettings settings =
                new RaftSettings(HostAndPort.fromParts("127.0.0.1", 0), Duration.ofSeconds(1), Optional.empty());
        node = new RaftNode(folder, identity, settings, 1 << 20);
        node.folders(0).markFounding(Founding.getDefaultInstance());
        replica = node.open(0, disk, group -> {
            throw UNAVAILABLE.error("There is no leader.");
        });
        while (!replica.isLeader()) {
            Thread.sleep(10);
        }
        for (int write = 0; write < 3; write++) {
            replica.propose(identity, Identity.parser()).get(30, SECONDS);
            disk.syncing.get(30, SECONDS);
        }
    }

    @AfterEach
    void close() throws IOException {
        node.close(replica);
        node.close();
    }

    @Test
    void thereIsOneSyncAtATimeAndACheckpointFollowsIt() throws Exception {
        Future<?> checkpoint = replica.checkpoint();
        disk.fails.complete(false);
        checkpoint.get(30, SECONDS);

        assertThat(disk.done).containsExactly("sync", "checkpoint");
    }

    @Test
    void aFailedSyncHaltsTheReplicaAndNoCheckpointVouchesForItsFiles() {
        Future<?> checkpoint = replica.checkpoint();
        disk.fails.complete(true);

        assertThatThrownBy(() -> checkpoint.get(30, SECONDS)).hasMessageContaining("Input/output error");
        assertThatThrownBy(replica::checkRunning).hasMessageContaining("Input/output error");
        assertThat(disk.done).isEmpty();
    }

    private static final class SlowDisk implements ReplicatedState {
        final CompletableFuture<Boolean> syncing = new CompletableFuture<>();
        final CompletableFuture<Boolean> fails = new CompletableFuture<>();
        final List<String> done = new CopyOnWriteArrayList<>();

        @Override
        public void writeBehind() throws IOException {
            syncing.complete(true);
            if (fails.join()) {
                throw new IOException("Input/output error");
            }
            done.add("sync");
        }

        @Override
        public boolean wantsWriteBehind() {
            return true;
        }

        @Override
        public void restore(Path checkpoint) {}

        @Override
        public MessageLite apply(CodedInputStream command) {
            return Identity.getDefaultInstance();
        }

        @Override
        public void checkpoint(Path folder) {
            done.add("checkpoint");
        }

        @Override
        public boolean wantsCheckpoint() {
            return false;
        }

        @Override
        public void close() {}
    }
}
