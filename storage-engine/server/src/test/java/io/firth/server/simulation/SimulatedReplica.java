package io.firth.server.simulation;

import io.firth.disk.Disk;
import io.firth.server.raft.ReplicatedState;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** One server's replica of one group, through all of the server's lives. Only its checkpoint outlasts a crash. */
final class SimulatedReplica {
    private final Consensus consensus;
    private final Path folder;

    /** How many commands the checkpoint has. There is none for 0. */
    private int checkpointed;

    private ReplicatedState state;
    private Consensus.Member member;

    SimulatedReplica(Consensus consensus, Path folder) {
        this.consensus = consensus;
        this.folder = folder;
    }

    Path liveFolder() {
        return folder.resolve("live");
    }

    private Path checkpointFolder() {
        return folder.resolve("checkpoint");
    }

    Consensus.Member member() {
        return member;
    }

    Consensus.Member open(SimulatedProcess process, ReplicatedState empty, Consensus.Observer observer)
            throws IOException {
        state = empty;
        state.restore(checkpointed == 0 ? null : checkpointFolder());
        member = consensus.join(process, state, checkpointed, observer);
        return member;
    }

    void close() throws IOException {
        consensus.leave(member);
        state.close();
    }

    /** Returns its folder. */
    Path checkpoint() throws IOException {
        Disk.deleteTree(checkpointFolder());
        state.prepareCheckpoint();
        state.checkpoint(Files.createDirectories(checkpointFolder()));
        checkpointed = member.applied();
        return checkpointFolder();
    }

    /** For a closed replica that has lost its files. */
    void copyCheckpointOf(SimulatedReplica other) throws IOException {
        Disk.deleteTree(folder);
        Files.createDirectories(folder);
        checkpointed = other.checkpointed;
        if (checkpointed > 0) {
            try (Stream<Path> files = Files.walk(other.checkpointFolder())) {
                for (Path file : files.toList()) {
                    Files.copy(file, folder.resolve(other.folder.relativize(file)));
                }
            }
        }
    }
}
