package io.firth.server.raft;

import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.common.net.HostAndPort;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.MessageLite;
import io.firth.proto.Founding;
import io.firth.proto.Identity;
import io.firth.proto.Topology;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class HaltTest {
    private final CompletableFuture<Boolean> applying = new CompletableFuture<>();
    private final CompletableFuture<Boolean> mayFail = new CompletableFuture<>();

    @Test
    void aReplicaThatFailsWhileItIsBeingClosedStillCloses(@TempDir Path folder) throws Exception {
        Topology.Builder topology = Topology.newBuilder().setUid(7);
        topology.addGroupsBuilder().addMembers(1);
        topology.addServersBuilder().setId(1).setReplicationAddress("127.0.0.1:0");
        Identity identity = Identity.newBuilder()
                .setServerId(1)
                .setTopology(topology)
                .setFounding(topology)
                .build();
        RaftSettings settings =
                new RaftSettings(HostAndPort.fromParts("127.0.0.1", 0), Duration.ofMillis(200), Optional.empty());
        try (RaftNode node = new RaftNode(folder, identity, settings, 1 << 20)) {
            node.folders(0).markFounding(Founding.getDefaultInstance());
            RaftGroupHandle replica = node.open(0, new FullDisk(), group -> {
                throw UNAVAILABLE.error("There is no leader.");
            });
            await().until(replica::isLeader);
            Future<?> write = replica.propose(identity, Identity.parser());
            applying.get();

            FutureTask<Boolean> closing = new FutureTask<>(() -> {
                node.close(replica);
                return true;
            });
            new Thread(closing).start();
            // Ratis fails what is under way before it waits for the command.
            assertThatThrownBy(write::get).hasMessageContaining("no longer has group 0");
            assertThatThrownBy(() -> closing.get(1, SECONDS)).isInstanceOf(TimeoutException.class);
            mayFail.complete(true);

            closing.get();
            assertThatThrownBy(replica::checkRunning).hasMessageContaining("No space left");
        }
    }

    private final class FullDisk implements ReplicatedState {
        @Override
        public void restore(Path checkpoint) {}

        @Override
        public MessageLite apply(CodedInputStream command) throws IOException {
            applying.complete(true);
            mayFail.join();
            throw new IOException("No space left on device");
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
