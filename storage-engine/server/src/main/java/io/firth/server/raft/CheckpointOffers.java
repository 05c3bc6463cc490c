package io.firth.server.raft;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.UNAVAILABLE;

import com.google.common.hash.Hashing;
import com.google.common.io.MoreFiles;
import com.google.common.util.concurrent.RateLimiter;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import io.firth.FirthException;
import io.firth.batch.Checksums;
import io.firth.disk.Disk;
import io.firth.proto.CheckpointOffer;
import io.firth.proto.Chunk;
import io.firth.proto.ChunkRequest;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.apache.ratis.server.protocol.TermIndex;

/**
 * The checkpoints that other servers are copying from this one, each linked aside so that the next does not remove it.
 * Thread-safe.
 */
public final class CheckpointOffers {
    static final int CHUNK_BYTES = 512 << 10;
    private static final int MAX_OFFERS = 256;

    /** Also the time that a member has, after its copy, to start on the log. */
    private static final Duration IDLE = Duration.ofMinutes(1);

    private record Held(int group, CheckpointOffer offer, AtomicLong usedAt) {}

    private final Path root;
    private final RateLimiter throttle;
    private final Map<String, Held> held = new ConcurrentHashMap<>();
    private final AtomicLong sentBytes = new AtomicLong();

    CheckpointOffers(Path root, long bytesPerSecond) throws IOException {
        this.root = root;
        throttle = RateLimiter.create((double) bytesPerSecond);
        Disk.deleteTree(root);
    }

    CheckpointOffer offer(ReplicaFolders folders, Path checkpoint) throws IOException {
        if (held.size() >= MAX_OFFERS) {
            throw UNAVAILABLE.error("This server is giving out %d checkpoints already.", MAX_OFFERS);
        }
        TermIndex position = Checkpoints.positionOf(checkpoint).orElseThrow();
        CheckpointOffer.Builder offer = CheckpointOffer.newBuilder()
                .setId(UUID.randomUUID().toString())
                .setTerm(position.getTerm())
                .setIndex(position.getIndex())
                .setMembers(ByteString.copyFrom(Files.readAllBytes(folders.membersFile())));
        Path target = root.resolve(offer.getId());
        try (Stream<Path> files = Files.walk(checkpoint)) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                String name = checkpoint.relativize(file).toString();
                if (!name.equals(ReplicaFolders.MEMBERS_FILE)) {
                    MoreFiles.createParentDirectories(target.resolve(name));
                    offer.putFiles(name, Files.size(Files.createLink(target.resolve(name), file)));
                }
            }
        }
        held.put(offer.getId(), new Held(folders.group(), offer.build(), new AtomicLong(System.nanoTime())));
        return offer.build();
    }

    /** Waits its turn under the throttle, unless the caller has the chunk. */
    public Chunk read(ChunkRequest request) {
        Held found = held.get(request.getOffer());
        long length = found == null ? -1 : found.offer().getFilesOrDefault(request.getFile(), -1);
        if (found == null || request.getPosition() < 0 || request.getPosition() >= length) {
            throw INVALID_ARGUMENT.error("The checkpoint is no longer offered, or has no such file.");
        }
        byte[] bytes = new byte[(int) Math.min(CHUNK_BYTES, length - request.getPosition())];
        found.usedAt().set(System.nanoTime());
        try (RandomAccessFile file = new RandomAccessFile(
                root.resolve(request.getOffer()).resolve(request.getFile()).toFile(), "r")) {
            file.seek(request.getPosition());
            file.readFully(bytes);
        } catch (IOException e) {
            throw FirthException.of(e);
        }
        if (!request.getKnownHash().isEmpty() && request.getKnownHash().equals(hash(bytes))) {
            return Chunk.newBuilder().setKnown(true).build();
        }
        throttle.acquire(bytes.length);
        sentBytes.addAndGet(bytes.length);
        return Chunk.newBuilder()
                .setData(UnsafeByteOperations.unsafeWrap(bytes))
                .setChecksum(Checksums.of(bytes, 0, bytes.length))
                .build();
    }

    static ByteString hash(byte[] chunk) {
        return ByteString.copyFrom(Hashing.sha256().hashBytes(chunk).asBytes());
    }

    /** The log after this index is still needed. */
    long oldestIndex(int group) {
        return held.values().stream()
                .filter(one -> one.group() == group)
                .mapToLong(one -> one.offer().getIndex())
                .min()
                .orElse(Long.MAX_VALUE);
    }

    public long sentBytes() {
        return sentBytes.get();
    }

    public void removeIdle() throws IOException {
        for (Held one : List.copyOf(held.values())) {
            if (System.nanoTime() - one.usedAt().get() > IDLE.toNanos()) {
                held.remove(one.offer().getId());
                Disk.deleteTree(root.resolve(one.offer().getId()));
            }
        }
    }
}
