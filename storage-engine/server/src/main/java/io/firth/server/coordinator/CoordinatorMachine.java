package io.firth.server.coordinator;

import com.google.protobuf.CodedInputStream;
import io.firth.FirthException;
import io.firth.commit.RefusalMessages;
import io.firth.disk.Disk;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.CoordinatorOutcome;
import io.firth.proto.CoordinatorState;
import io.firth.server.metalog.MetadataLog;
import io.firth.server.metalog.StateLock;
import io.firth.server.raft.Commands;
import io.firth.server.raft.ReplicatedLog;
import io.firth.server.raft.ReplicatedState;
import io.firth.server.scheduling.Scheduler;
import io.firth.wire.Framing;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/** The state machine of the coordinator's group. One lock orders its commands and its readers. */
public final class CoordinatorMachine implements ReplicatedState {
    private static final Framing FILE = new Framing("FCRD", 2);
    private static final long CHECKPOINT_BYTES = 16 << 20;

    private final StateLock lock = new StateLock();
    private final AtomicLong bytesSinceCheckpoint = new AtomicLong();
    private Metadata metadata = new Metadata(CoordinatorState.getDefaultInstance());

    /** The server may have heard of a newer protocol than its replica has, or the other way round. */
    MetadataLog<Metadata> log(ReplicatedLog raft, Clock clock, Scheduler scheduler, IntSupplier heardProtocol) {
        IntSupplier protocol = () -> Math.max(
                heardProtocol.getAsInt(),
                lock.read(() -> metadata.topology.get().getProtocol()));
        return new MetadataLog<>(
                raft,
                lock,
                () -> metadata,
                clock,
                scheduler,
                new MetadataLog.Versions(protocol, CommandVersions::inProtocol));
    }

    @Override
    public void restore(@Nullable Path checkpoint) throws IOException {
        if (checkpoint != null) {
            Path file = checkpoint.resolve("metadata");
            load(FILE.unwrap(Files.readAllBytes(file), CoordinatorState.parser(), file));
        }
    }

    /** Takes another state in the place of its own. */
    public void load(CoordinatorState state) {
        Metadata loaded = new Metadata(state);
        lock.change(() -> metadata = loaded);
    }

    public CoordinatorState state() {
        return lock.read(() -> metadata.save());
    }

    @Override
    public CoordinatorOutcome apply(CodedInputStream bytes) throws IOException {
        // Parts of the command are kept, and must not hold on to all of its bytes.
        bytes.enableAliasing(false);
        CoordinatorCommand command = CoordinatorCommand.parseFrom(bytes);
        Commands.checkSemantics(command.getSemantics());
        bytesSinceCheckpoint.addAndGet(bytes.getTotalBytesRead());
        try {
            return CoordinatorOutcome.newBuilder()
                    .setResult(lock.change(() -> metadata.apply(command)))
                    .build();
        } catch (FirthException refused) {
            return CoordinatorOutcome.newBuilder()
                    .setRefusal(RefusalMessages.of(refused))
                    .build();
        }
    }

    @Override
    public void checkpoint(Path folder) throws IOException {

        // Only this thread changes the state, so its readers need not wait.
        CoordinatorState state = metadata.save();
        bytesSinceCheckpoint.set(0);
        Disk.replace(folder.resolve("metadata"), FILE.wrap(state));
    }

    @Override
    public boolean wantsCheckpoint() {
        return bytesSinceCheckpoint.get() >= CHECKPOINT_BYTES;
    }

    @Override
    public void close() {}
}
