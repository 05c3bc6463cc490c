package io.firth.server.coordinator;

import com.google.protobuf.CodedInputStream;
import io.firth.FirthException;
import io.firth.commit.RefusalMessages;
import io.firth.disk.Disk;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.CoordinatorOutcome;
import io.firth.proto.CoordinatorState;
import io.firth.server.raft.Commands;
import io.firth.server.raft.ReplicatedState;
import io.firth.wire.Framing;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The state machine of the coordinator's group. One lock orders its commands and its readers. */
public final class CoordinatorMachine implements ReplicatedState {
    private static final Framing FILE = new Framing("FCRD", 2);
    private static final long CHECKPOINT_BYTES = 16 << 20;

    private Metadata metadata = new Metadata(CoordinatorState.getDefaultInstance());
    private long bytesSinceCheckpoint;

    /** Each future completes once its condition holds. */
    private final Map<CompletableFuture<Boolean>, java.util.function.Predicate<Metadata>> awaited = new HashMap<>();

    @Override
    public synchronized void restore(@Nullable Path checkpoint) throws IOException {
        if (checkpoint != null) {
            Path file = checkpoint.resolve("metadata");
            metadata = new Metadata(FILE.unwrap(Files.readAllBytes(file), CoordinatorState.parser(), file));
        }
    }

    @Override
    public synchronized CoordinatorOutcome apply(CodedInputStream bytes) throws IOException {
        // Parts of the command are kept, and must not hold on to all of its bytes.
        bytes.enableAliasing(false);
        CoordinatorCommand command = CoordinatorCommand.parseFrom(bytes);
        Commands.checkSemantics(command.getSemantics());
        bytesSinceCheckpoint += bytes.getTotalBytesRead();
        try {
            return CoordinatorOutcome.newBuilder()
                    .setResult(metadata.apply(command))
                    .build();
        } catch (FirthException refused) {
            return CoordinatorOutcome.newBuilder()
                    .setRefusal(RefusalMessages.of(refused))
                    .build();
        } finally {
            awaited.entrySet()
                    .removeIf(waiter -> waiter.getKey().isDone()
                            || (waiter.getValue().test(metadata)
                                    && waiter.getKey().complete(true)));
        }
    }

    /** The condition is tested after each command, and must not throw. What follows the result must run on another thread. */
    synchronized CompletableFuture<Boolean> when(java.util.function.Predicate<Metadata> condition) {
        CompletableFuture<Boolean> met = new CompletableFuture<>();
        if (condition.test(metadata)) {
            met.complete(true);
        } else {
            awaited.keySet().removeIf(CompletableFuture::isDone);
            awaited.put(met, condition);
        }
        return met;
    }

    synchronized <T> T read(Function<Metadata, T> reader) {
        return reader.apply(metadata);
    }

    @Override
    public void checkpoint(Path folder) throws IOException {
        CoordinatorState state;
        synchronized (this) {
            state = metadata.save();
            bytesSinceCheckpoint = 0;
        }
        Disk.replace(folder.resolve("metadata"), FILE.wrap(state));
    }

    @Override
    public synchronized boolean wantsCheckpoint() {
        return bytesSinceCheckpoint >= CHECKPOINT_BYTES;
    }

    @Override
    public void close() {}
}
