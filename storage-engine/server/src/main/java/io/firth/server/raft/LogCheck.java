package io.firth.server.raft;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells a Raft log that is damaged from one that a crash cut short. Ratis refuses both alike, and waits for ever on one with a gap. */
final class LogCheck {
    private static final Logger log = LoggerFactory.getLogger(LogCheck.class);

    private final ReplicaFolders folders;
    private Optional<String> damage = Optional.empty();

    /** Where the unfinished entry at the end of the log starts, if there is one. */
    private Optional<TornTail> torn = Optional.empty();

    private record TornTail(Path file, int start) {}

    private LogCheck(ReplicaFolders folders) {
        this.folders = folders;
    }

    /** Reads the whole log, and changes nothing. */
    static LogCheck of(ReplicaFolders folders) throws IOException {
        LogCheck check = new LogCheck(folders);
        check.damage = check.voteDamage();
        if (check.damage.isEmpty()) {
            check.damage = check.segmentDamage();
        }
        return check;
    }

    /** A sentence that names the file. */
    Optional<String> damage() {
        return damage;
    }

    /** It was never acknowledged. */
    void dropTornTail() throws IOException {
        if (torn.isPresent()) {
            log.warn(
                    "Dropping the unfinished entry at byte {} of {}.",
                    torn.get().start(),
                    torn.get().file());
            try (FileChannel channel = FileChannel.open(torn.get().file(), StandardOpenOption.WRITE)) {
                channel.truncate(torn.get().start()).force(true);
            }
        }
    }

    private Optional<String> voteDamage() throws IOException {
        if (!Files.exists(folders.voteFile())) {
            return folders.isFounding() ? Optional.empty() : Optional.of(folders.voteFile() + " is missing.");
        }
        return folders.storedTerm().isEmpty() ? Optional.of(folders.voteFile() + " is damaged.") : Optional.empty();
    }

    private Optional<String> segmentDamage() throws IOException {
        List<SegmentFile> files = SegmentFile.in(folders.segments());
        long checkpoint = folders.checkpointIndex();
        long next = files.isEmpty() ? checkpoint + 1 : Math.min(files.get(0).first(), checkpoint + 1);
        for (SegmentFile file : files) {
            if (file.first() != next) {
                return Optional.of("Entry %d should come next, but %s does.".formatted(next, file.path()));
            }
            SegmentFile.Content content = file.read();
            next += content.sound();
            boolean isTail = file.isOpen() && file.equals(files.get(files.size() - 1));
            // A closed file may be longer than its name says, as Ratis does not sync it when it cuts it.
            boolean whole = isTail
                    ? content.sound() == content.entries().size() && next > checkpoint
                    : !file.isOpen() && next > file.last();
            if (!whole) {
                return Optional.of("%s is damaged at byte %d.".formatted(file.path(), content.soundBytes()));
            }
            if (!isTail) {
                next = file.last() + 1;
            } else if (content.hasMore()) {
                torn = Optional.of(new TornTail(file.path(), content.soundBytes()));
            }
        }
        return Optional.empty();
    }
}
