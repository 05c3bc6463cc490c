package io.firth.server;

import io.firth.disk.Disk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Gives a data folder other replicas and another identity, as one step. They are prepared in a draft, and one rename decides.
 * Whoever locks the folder next finishes a replacement that was decided, and deletes a draft that was not.
 */
public record Replacement(Path root) {
    private static final String RAFT = "raft";
    private static final String IDENTITY = "identity";
    private static final String DAMAGED = "damaged";

    /** All else that is in it goes when the replacement ends. */
    public Path draft() {
        return root.resolve("recovering");
    }

    public Path raft() {
        return draft().resolve(RAFT);
    }

    public Path identity() {
        return draft().resolve(IDENTITY);
    }

    /** Has the old replicas kept under this name, where they would be deleted. Returns where that is. */
    public Path keepOldAs(String name) throws IOException {
        Disk.createFolder(draft().resolve(DAMAGED).resolve(name));
        return root.resolve(DAMAGED).resolve(name);
    }

    /** The draft's files must be durable. */
    public void decide() throws IOException {
        Disk.rename(draft(), decided());
        settle();
    }

    private Path decided() {
        return root.resolve("recovered");
    }

    /** It can be repeated after a crash at any point. */
    public void settle() throws IOException {
        Disk.deleteTree(draft());
        Path decided = decided();
        if (!Files.exists(decided)) {
            return;
        }
        Path old = decided.resolve("old");
        if (Files.exists(decided.resolve(RAFT))) {
            moveIfThere(root.resolve(RAFT), old);
            moveIfThere(decided.resolve(RAFT), root.resolve(RAFT));
        }
        moveIfThere(decided.resolve(IDENTITY), root.resolve(IDENTITY));
        for (Path kept : Disk.list(decided.resolve(DAMAGED))) {
            Disk.createFolder(root.resolve(DAMAGED));
            moveIfThere(old, root.resolve(DAMAGED).resolve(kept.getFileName()));
        }
        for (Path folder : List.of(root.resolve("live"), decided)) {
            Disk.deleteTree(folder);
        }
        Disk.sync(root);
    }

    private static void moveIfThere(Path from, Path to) throws IOException {
        if (Files.exists(from)) {
            Disk.rename(from, to);
        }
    }
}
