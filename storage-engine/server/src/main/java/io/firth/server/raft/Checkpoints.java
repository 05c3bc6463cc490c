package io.firth.server.raft;

import io.firth.disk.Disk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.server.storage.FileInfo;
import org.apache.ratis.server.storage.RaftStorage;
import org.apache.ratis.statemachine.SnapshotInfo;
import org.apache.ratis.statemachine.SnapshotRetentionPolicy;
import org.apache.ratis.statemachine.StateMachineStorage;
import org.apache.ratis.statemachine.impl.FileListSnapshotInfo;
import org.jspecify.annotations.Nullable;

/** A group's checkpoints: folders named after the last entry that they include. */
final class Checkpoints implements StateMachineStorage {
    private static final Pattern NAME = Pattern.compile("(\\d+)_(\\d+)");

    private final Path root;
    private volatile @Nullable SnapshotInfo latest;

    Checkpoints(Path root) {
        this.root = root;
    }

    @Override
    public void init(RaftStorage storage) throws IOException {
        Disk.createFolder(root);
        Optional<TermIndex> newest = newestIn(root);
        if (newest.isPresent()) {
            adopt(newest.get());
        }
    }

    static Optional<TermIndex> newestIn(Path root) throws IOException {
        return Disk.list(root).stream()
                .flatMap(folder -> positionOf(folder).stream())
                .max(Comparator.naturalOrder());
    }

    static Optional<TermIndex> positionOf(Path folder) {
        Matcher name = NAME.matcher(folder.getFileName().toString());
        return name.matches()
                ? Optional.of(TermIndex.valueOf(Long.parseLong(name.group(1)), Long.parseLong(name.group(2))))
                : Optional.empty();
    }

    static String name(TermIndex position) {
        return position.getTerm() + "_" + position.getIndex();
    }

    @Nullable
    Path latestFolder() {
        SnapshotInfo snapshot = latest;
        return snapshot == null ? null : folder(snapshot.getTermIndex());
    }

    void write(ReplicatedState state, TermIndex position) throws IOException {
        if (Files.exists(folder(position))) {
            return;
        }
        Path unfinished = root.resolve("unfinished");
        Disk.deleteTree(unfinished);
        Files.createDirectory(unfinished);
        state.checkpoint(unfinished);
        Disk.sync(unfinished);
        Disk.rename(unfinished, folder(position));
        adopt(position);
    }

    /** Who holds this object's lock finds the latest folder whole. */
    private synchronized void adopt(TermIndex position) throws IOException {
        try (Stream<Path> files = Files.walk(folder(position))) {
            latest = new FileListSnapshotInfo(
                    files.filter(Files::isRegularFile)
                            .map(file -> new FileInfo(file, null))
                            .toList(),
                    position);
        }
        for (Path other : Disk.list(root)) {
            if (!other.equals(folder(position))) {
                Disk.deleteTree(other);
            }
        }
    }

    private Path folder(TermIndex position) {
        return root.resolve(name(position));
    }

    @Override
    public @Nullable SnapshotInfo getLatestSnapshot() {
        return latest;
    }

    @Override
    public void format() {}

    /** A new checkpoint has removed the older ones already. */
    @Override
    public void cleanupOldSnapshots(SnapshotRetentionPolicy policy) {}
}
