package io.firth.server.raft;

import static io.firth.ErrorCode.UNAVAILABLE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.firth.disk.Disk;
import io.firth.proto.CheckpointOffer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CheckpointCopyTest {
    private static final int FILE_BYTES = 4 * CheckpointOffers.CHUNK_BYTES;

    @TempDir
    Path folder;

    private final Random random = new Random(1);
    private ReplicaFolders leader;
    private ReplicaFolders follower;
    private CheckpointOffers offers;
    private Path checkpoint;

    @BeforeEach
    void makeCheckpoint() throws IOException {
        leader = new ReplicaFolders(folder.resolve("leader"), 1, 1);
        follower = new ReplicaFolders(folder.resolve("follower"), 1, 1);
        offers = new CheckpointOffers(folder.resolve("offers"), Long.MAX_VALUE);
        checkpoint = Files.createDirectories(leader.checkpoints().resolve("2_9"));
        Files.createDirectories(leader.segments());
        Files.write(leader.membersFile(), new byte[] {1});
        for (String name : List.of("a.log", "b.log")) {
            byte[] bytes = new byte[FILE_BYTES];
            random.nextBytes(bytes);
            Files.write(checkpoint.resolve(name), bytes);
        }
    }

    /** Returns how many bytes were sent. The connection breaks after so many chunks. */
    private long copy(int chunks) throws IOException {
        long before = offers.sentBytes();
        CheckpointOffer offer = offers.offer(leader, checkpoint);
        AtomicInteger left = new AtomicInteger(chunks);
        CheckpointCopy copy = new CheckpointCopy(
                follower,
                group -> new CheckpointCopy.Offered(offer, request -> {
                    if (left.getAndDecrement() <= 0) {
                        throw UNAVAILABLE.error("The leader is gone.");
                    }
                    return offers.read(request);
                }));
        CompletableFuture<?> unused = copy.start(any -> true);
        await().until(() -> copy.isDone() || left.get() < 0);
        copy.cancel();
        return offers.sentBytes() - before;
    }

    private void assertCopied() throws IOException {
        for (Path file : Disk.list(checkpoint)) {
            assertThat(Files.mismatch(follower.incoming().resolve("2_9").resolve(file.getFileName()), file))
                    .isEqualTo(-1);
        }
        assertThat(follower.reusable()).doesNotExist();
    }

    @Test
    void aCopyGoesOnWhereTheLastOneFailed() throws IOException {
        long first = copy(5);
        follower.eraseForCopy();
        assertThat(first).isEqualTo(5L * CheckpointOffers.CHUNK_BYTES);
        assertThat(first + copy(100)).isEqualTo(2L * FILE_BYTES);
        assertCopied();
    }

    @Test
    void aReplicaThatIsMadeAnewFetchesOnlyWhatDiffers() throws IOException {
        Path own = Files.createDirectories(follower.checkpoints().resolve("1_5"));
        byte[] damaged = Files.readAllBytes(checkpoint.resolve("a.log"));
        damaged[7]++;
        Files.write(own.resolve("a.log"), damaged);
        Files.write(
                own.resolve("b.log"), Arrays.copyOf(Files.readAllBytes(checkpoint.resolve("b.log")), FILE_BYTES - 1));
        follower.eraseForCopy();
        assertThat(copy(100)).isEqualTo(2L * CheckpointOffers.CHUNK_BYTES);
        assertCopied();
    }
}
