package io.firth.server.raft;

import static io.firth.ErrorCode.CORRUPT_DATA;

import com.google.protobuf.CodedInputStream;
import io.firth.disk.Disk;
import io.firth.proto.Founding;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.server.protocol.TermIndex;

/** Reads a replica's checkpoint and Raft log without Ratis, which would need a majority, and changes neither. */
public final class StoppedReplica {
    /**
     * Before every entry of a leader, whose terms count from 1. Not index 0, for which Ratis would send a newcomer the
     * log.
     */
    private static final TermIndex FIRST_CHECKPOINT = TermIndex.valueOf(0, 1);

    private final Optional<Path> checkpoint;
    private final List<SegmentFile> segments;
    private final boolean lacksLog;
    /** The index of the entry to apply. */
    private long next;

    public StoppedReplica(ReplicaFolders folders) throws IOException {
        // A whole copy from the leader takes the place of the log too.
        Optional<Path> copy = latestIn(folders.incoming());
        checkpoint = copy.isPresent() ? copy : latestIn(folders.checkpoints());
        next = checkpoint
                .flatMap(Checkpoints::positionOf)
                .map(last -> last.getIndex() + 1)
                .orElse(0L);
        segments = copy.isPresent() ? List.of() : SegmentFile.in(folders.segments());
        boolean neverOpened = folders.exists() && !Files.exists(folders.segments());
        lacksLog = segments.isEmpty() && copy.isEmpty() && !neverOpened;
    }

    private static Optional<Path> latestIn(Path folder) throws IOException {
        return Disk.list(folder).stream()
                .filter(child -> Checkpoints.positionOf(child).isPresent())
                .max(Comparator.comparing(child -> Checkpoints.positionOf(child).orElseThrow()));
    }

    /** True if the server has no replica, or one that never heard from a leader. */
    public boolean isEmpty() {
        return checkpoint.isEmpty() && segments.isEmpty();
    }

    public Optional<Path> checkpoint() {
        return checkpoint;
    }

    /**
     * Applies the entries after the checkpoint. Those that this replica does not know as committed count too, since the
     * lost members may have acknowledged them.
     *
     * @return why it had to stop before the end of the log, if it had to
     */
    public Optional<String> replayInto(ReplicatedState state) throws IOException {
        if (checkpoint.isEmpty() && segments.get(0).first() > 0) {
            throw CORRUPT_DATA.error("It has no checkpoint, and its Raft log has lost its beginning.");
        }
        for (SegmentFile file : segments) {
            if ((file.isOpen() || file.last() >= next) && !replay(file, state)) {
                return Optional.of("entry %d is damaged or missing, in or before %s".formatted(next, file.path()));
            }
        }
        return lacksLog ? Optional.of("nothing after its checkpoint is there") : Optional.empty();
    }

    /**
     * Damage does no harm among the entries that the checkpoint has, nor at the log's very end, which was never
     * acknowledged.
     */
    private boolean replay(SegmentFile file, ReplicatedState state) throws IOException {
        List<SegmentFile.Entry> entries = file.read().entries();
        byte[] bytes = Files.readAllBytes(file.path());
        for (SegmentFile.Entry entry : entries) {
            if (entry.index() > next) {
                return false;
            }
            // A closed file may be longer than its name says.
            if (entry.index() == next && (file.isOpen() || next <= file.last())) {
                byte[] command = LogEntryProto.parseDelimitedFrom(
                                new ByteArrayInputStream(bytes, entry.start(), entry.end() - entry.start()))
                        .getStateMachineLogEntry()
                        .getLogData()
                        .toByteArray();
                if (command.length > 0) {
                    state.apply(CodedInputStream.newInstance(command));
                }
                next++;
            }
            if (!file.isOpen() && next > file.last()) {
                return true;
            }
        }
        return file.isOpen() && file.first() <= next;
    }

    /**
     * Makes the first replica of a new group, which starts from a state. Its members are those of the founding
     * topology.
     */
    public static void found(ReplicaFolders folders, ReplicatedState state) throws IOException {
        folders.markFounding(Founding.getDefaultInstance());
        Disk.createFolder(folders.checkpoints());
        new Checkpoints(folders.checkpoints()).write(state, FIRST_CHECKPOINT);
    }
}
