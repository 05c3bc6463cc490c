package io.firth.server.raft;

import static io.firth.ErrorCode.CORRUPT_DATA;
import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.util.concurrent.Uninterruptibles;
import com.google.protobuf.ByteString;
import io.firth.batch.Checksums;
import io.firth.disk.Disk;
import io.firth.proto.CheckpointOffer;
import io.firth.proto.Chunk;
import io.firth.proto.ChunkRequest;
import io.firth.wire.Threads;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.ratis.server.protocol.TermIndex;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Copies the leader's checkpoint, for a replica that the leader's log no longer reaches back to. It fetches only the
 * chunks that neither an earlier attempt nor the replica's own checkpoint has. Thread-safe.
 */
public final class CheckpointCopy {
    private static final Logger log = LoggerFactory.getLogger(CheckpointCopy.class);
    private static final Duration PAUSE_AFTER_FAILURE = Duration.ofSeconds(2);

    /** Copies take turns, so that each ends soon. Its threads end when idle. */
    private static final Executor THREADS = Threads.pool("copy", 4);

    /** Where checkpoints come from. */
    public interface Source {
        Offered offer(int group);
    }

    /** An offer, and how to read it from the server that made it. */
    public record Offered(CheckpointOffer offer, Function<ChunkRequest, Chunk> chunks) {}

    private final ReplicaFolders folders;
    private final Source source;

    /** Held while the files are written, so that none is after {@link #cancel}. */
    private final Object writing = new Object();

    private volatile boolean cancelled;
    private volatile boolean done;

    CheckpointCopy(ReplicaFolders folders, Source source) {
        this.folders = folders;
        this.source = source;
    }

    /** The result is null if the checkpoint is not wanted, and stays open after a copy. */
    CompletableFuture<TermIndex> start(java.util.function.Predicate<TermIndex> wanted) {
        CompletableFuture<TermIndex> outcome = new CompletableFuture<>();
        THREADS.execute(() -> {
            try {
                Offered offered = source.offer(folders.group());
                TermIndex position = TermIndex.valueOf(
                        offered.offer().getTerm(), offered.offer().getIndex());
                if (wanted.test(position)) {
                    copy(offered, position);
                } else {
                    outcome.complete(null);
                }
            } catch (IOException | RuntimeException e) {
                if (!cancelled) {
                    log.warn(
                            "Copying a checkpoint of group {} failed, and will be tried again: {}",
                            folders.group(),
                            e.getMessage());
                    Uninterruptibles.sleepUninterruptibly(PAUSE_AFTER_FAILURE);
                    outcome.completeExceptionally(e);
                }
            }
        });
        return outcome;
    }

    private void copy(Offered offered, TermIndex position) throws IOException {
        Path partial = folders.reusable().resolve("partial");
        Map<String, Long> files = offered.offer().getFilesMap();
        write(() -> {
            Disk.createFolder(partial);
            try (Stream<Path> left = Files.walk(partial)) {
                for (Path file : left.filter(Files::isRegularFile).toList()) {
                    if (!files.containsKey(partial.relativize(file).toString())) {
                        Files.delete(file);
                    }
                }
            }
        });
        log.info("Copying a checkpoint of group {}: {} files.", folders.group(), files.size());
        List<Path> earlier = folders.earlierCheckpoints();
        for (Map.Entry<String, Long> file : files.entrySet()) {
            Path target = partial.resolve(file.getKey()).normalize();
            if (!target.startsWith(partial)) {
                throw CORRUPT_DATA.error("The checkpoint names a file outside of it: %s", file.getKey());
            }
            copy(
                    offered,
                    file.getKey(),
                    file.getValue(),
                    target,
                    Lists.transform(earlier, folder -> folder.resolve(file.getKey())));
        }
        write(() -> {
            Disk.replace(
                    partial.resolve(ReplicaFolders.MEMBERS_FILE),
                    offered.offer().getMembers().toByteArray());
            Disk.deleteTree(folders.incoming());
            Disk.createFolder(folders.incoming());
            Disk.rename(partial, folders.incoming().resolve(Checkpoints.name(position)));
            done = true;
            folders.deleteReusable();
        });
    }

    private void copy(Offered offered, String name, long length, Path target, List<Path> namesakes) throws IOException {
        write(() -> {
            Disk.createFolder(requireNonNull(target.getParent()));
            Files.write(target, new byte[0], StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        });
        try (RandomAccessFile file = new RandomAccessFile(target.toFile(), "rw")) {
            for (long position = 0; position < length; ) {
                int size = (int) Math.min(CheckpointOffers.CHUNK_BYTES, length - position);
                Optional<byte[]> known = known(Iterables.concat(List.of(target), namesakes), position, size);
                Chunk chunk = offered.chunks()
                        .apply(ChunkRequest.newBuilder()
                                .setOffer(offered.offer().getId())
                                .setFile(name)
                                .setPosition(position)
                                .setKnownHash(known.map(CheckpointOffers::hash).orElse(ByteString.EMPTY))
                                .build());
                byte[] bytes = chunk.getKnown() ? known.orElseThrow() : checked(chunk);
                file.seek(position);
                write(() -> file.write(bytes));
                position += bytes.length;
            }
            write(() -> file.setLength(length));
        }
        Disk.sync(target);
        Disk.sync(requireNonNull(target.getParent()));
    }

    /** From the first of some files that has them. A file that cannot be read may be why the replica is copied. */
    private static Optional<byte[]> known(Iterable<Path> files, long position, int size) {
        for (Path candidate : files) {
            if (candidate.toFile().length() >= position + size) {
                try (RandomAccessFile file = new RandomAccessFile(candidate.toFile(), "r")) {
                    byte[] bytes = new byte[size];
                    file.seek(position);
                    file.readFully(bytes);
                    return Optional.of(bytes);
                } catch (IOException e) {
                    log.debug("Cannot reuse {}.", candidate, e);
                }
            }
        }
        return Optional.empty();
    }

    private static byte[] checked(Chunk chunk) {
        byte[] bytes = chunk.getData().toByteArray();
        if (bytes.length == 0 || Checksums.of(bytes, 0, bytes.length) != chunk.getChecksum()) {
            throw CORRUPT_DATA.error("A piece of the checkpoint fails its checksum.");
        }
        return bytes;
    }

    private interface Write {
        void run() throws IOException;
    }

    private void write(Write write) throws IOException {
        synchronized (writing) {
            if (cancelled) {
                throw UNAVAILABLE.error("The replica is closed.");
            }
            write.run();
        }
    }

    boolean isDone() {
        return done;
    }

    /** A copy that is under way then fails, and begins anew. */
    void deleteLeftovers() throws IOException {
        write(folders::deleteReusable);
    }

    void cancel() {
        synchronized (writing) {
            cancelled = true;
        }
    }
}
