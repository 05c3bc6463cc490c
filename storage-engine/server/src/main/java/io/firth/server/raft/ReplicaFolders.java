package io.firth.server.raft;

import static io.firth.ErrorCode.CORRUPT_DATA;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.disk.Disk;
import io.firth.proto.Founding;
import io.firth.proto.ServerMeta;
import io.firth.wire.Framing;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Properties;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.server.protocol.TermIndex;

/** Where one group's Raft log and checkpoints are. The server has a replica of the group if it has the log's folder. */
public record ReplicaFolders(Path root, long cluster, int group) {
    static final String MEMBERS_FILE = "raft-meta.conf";
    private static final Framing FOUNDING = new Framing("FFND", 1);

    /** With the cluster's uid in it, so that Ratis refuses the messages of another cluster. */
    RaftGroupId id() {
        return RaftGroupId.valueOf(new UUID(cluster, group));
    }

    static Path logs(Path root) {
        return root.resolve("logs");
    }

    Path log() {
        return logs(root).resolve(id().getUuid().toString());
    }

    /** Has the log's files, the vote and the members. */
    Path segments() {
        return log().resolve("current");
    }

    Path voteFile() {
        return segments().resolve("raft-meta");
    }

    /**
     * Another name for the last vote that was stored whole. On a full disk, Ratis puts an empty file in the vote's
     * place.
     */
    private Path keptVote() {
        return segments().resolve("vote.kept");
    }

    /** Returns the vote. The caller syncs the folder. */
    byte[] keepVote() throws IOException {
        try {
            return link(voteFile(), keptVote());
        } catch (NoSuchFileException replacedJustThen) {
            return link(voteFile(), keptVote());
        }
    }

    /** Without an instant at which {@code name} is missing or empty. Returns the content. */
    @CanIgnoreReturnValue
    private byte[] link(Path file, Path name) throws IOException {
        Path link = segments().resolve("vote.link");
        Files.deleteIfExists(link);
        byte[] content = Files.readAllBytes(Files.createLink(link, file));
        if (content.length == 0) {
            throw new IOException(file + " could not be written. The disk may be full.");
        }
        Files.move(link, name, StandardCopyOption.ATOMIC_MOVE);
        // A move does nothing if both are names of one file.
        Files.deleteIfExists(link);
        return content;
    }

    Path membersFile() {
        return segments().resolve(MEMBERS_FILE);
    }

    Path checkpoints() {
        return root.resolve("checkpoints").resolve(Integer.toString(group));
    }

    /** Holds a checkpoint that has been copied, under its usual name. */
    Path incoming() {
        return root.resolve("incoming").resolve(Integer.toString(group));
    }

    /**
     * Has what a copy that failed has left, and the last checkpoint of a replica that is made anew. The next copy
     * fetches only what differs.
     */
    Path reusable() {
        return root.resolve("reusable").resolve(Integer.toString(group));
    }

    /** Erases the replica, and keeps its checkpoint for the copy that makes it anew. */
    public void eraseForCopy() throws IOException {
        eraseLog();
        Optional<TermIndex> newest = Checkpoints.newestIn(checkpoints());
        Path kept = reusable().resolve("checkpoint");
        if (newest.isPresent()) {
            Disk.deleteTree(kept);
            Disk.createFolder(reusable());
            Files.move(checkpoints().resolve(Checkpoints.name(newest.get())), kept);
        }
        Disk.deleteTree(checkpoints());
        Disk.deleteTree(incoming());
    }

    /** The folders in which a copy may find a file's bytes. */
    List<Path> earlierCheckpoints() throws IOException {
        return Stream.concat(
                        Stream.of(reusable().resolve("checkpoint")),
                        Checkpoints.newestIn(checkpoints())
                                .map(newest -> checkpoints().resolve(Checkpoints.name(newest)))
                                .stream())
                .toList();
    }

    public void deleteReusable() throws IOException {
        Disk.deleteTree(reusable());
    }

    public boolean exists() {
        return Files.isDirectory(log());
    }

    /**
     * Ratis stores a group's members only after its first election, so until then this says that they are the founders.
     */
    private Path foundingMark() {
        return log().resolve("founding");
    }

    /** {@code added} is empty for a group that the cluster began with, whose founders the identity has. */
    public void markFounding(Founding added) throws IOException {
        Disk.createFolder(log());
        Disk.replace(foundingMark(), added.getFoundersCount() == 0 ? new byte[0] : FOUNDING.wrap(added));
    }

    /** Empty for a group that the cluster began with. */
    List<ServerMeta> addedBy() throws IOException {
        byte[] mark = Files.readAllBytes(foundingMark());
        return mark.length == 0
                ? List.of()
                : FOUNDING.unwrap(mark, Founding.parser(), foundingMark()).getFoundersList();
    }

    boolean isFounding() throws IOException {
        if (Files.exists(membersFile()) && Files.deleteIfExists(foundingMark())) {
            Disk.sync(log());
        }
        return Files.exists(foundingMark());
    }

    /** What a killed process left is taken for stored, though it may only be in the page cache. */
    void syncLeftovers() throws IOException {
        for (Path file : Disk.list(segments())) {
            Disk.sync(file);
        }
        for (Path folder : List.of(segments(), checkpoints())) {
            if (Files.exists(folder)) {
                Disk.sync(folder);
            }
        }
    }

    /** Fails for a replica that may have forgotten its votes or its entries. */
    void check() throws IOException {
        // Nobody has heard of a vote that could not be written.
        if (Files.exists(voteFile())
                && Files.size(voteFile()) == 0
                && keptVote().toFile().length() > 0) {
            link(keptVote(), voteFile());
        }
        LogCheck check = LogCheck.of(this);
        if (check.damage().isPresent()) {
            throw CORRUPT_DATA.error(
                    "The Raft log of group %d cannot be used. %s",
                    group, check.damage().get());
        }
        check.dropTornTail();
    }

    /** Of the last entry that the checkpoint has, or -1. */
    long checkpointIndex() throws IOException {
        return Checkpoints.newestIn(checkpoints()).map(TermIndex::getIndex).orElse(-1L);
    }

    /** Empty if the vote's file is missing or damaged. */
    OptionalLong storedTerm() throws IOException {
        Properties vote = new Properties();
        try (InputStream in = Files.newInputStream(voteFile())) {
            vote.load(in);
            return vote.containsKey("votedFor")
                    ? OptionalLong.of(Long.parseLong(vote.getProperty("term")))
                    : OptionalLong.empty();
        } catch (NoSuchFileException | IllegalArgumentException unreadable) {
            return OptionalLong.empty();
        }
    }

    /** Puts a whole copied checkpoint in the place of the log and the checkpoint. It can be repeated after a crash. */
    void installCopy() throws IOException {
        for (Path copy : Disk.list(incoming())) {
            if (Checkpoints.positionOf(copy).isPresent()) {
                for (Path file : Disk.list(segments())) {
                    if (file.getFileName().toString().startsWith("log_")) {
                        Files.delete(file);
                    }
                }
                Disk.replace(membersFile(), Files.readAllBytes(copy.resolve(MEMBERS_FILE)));
                Disk.deleteTree(checkpoints());
                Disk.createFolder(checkpoints());
                Disk.rename(copy, checkpoints().resolve(copy.getFileName()));
                Disk.sync(incoming());
            }
        }
        Disk.deleteTree(incoming());
    }

    public void erase() throws IOException {
        eraseLog();
        for (Path folder : List.of(checkpoints(), incoming(), reusable())) {
            Disk.deleteTree(folder);
        }
    }

    /** First and at once, so that a crash leaves no replica with a part of it. */
    private void eraseLog() throws IOException {
        Path erased = logs(root).resolve("erased-" + group);
        Disk.deleteTree(erased);
        if (exists()) {
            Disk.rename(log(), erased);
        }
        Disk.deleteTree(erased);
    }
}
