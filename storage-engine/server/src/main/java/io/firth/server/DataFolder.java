package io.firth.server;

import static io.firth.ErrorCode.CORRUPT_DATA;
import static io.firth.ErrorCode.FOLDER_IN_USE;
import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.IO_ERROR;
import static io.firth.ErrorCode.UNKNOWN_VERSION;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.firth.FirthException;
import io.firth.disk.Disk;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** A server's folder, locked for as long as the server runs. */
public final class DataFolder implements Closeable {
    private static final String FORMAT = "firth data folder, version 1\n";
    /** Closing any descriptor of a file drops the whole process's lock on it, so this JVM must never open a held one. */
    private static final Set<Path> HELD = ConcurrentHashMap.newKeySet();

    private final Path root;
    private final FileChannel lock;
    private volatile boolean announced;

    private DataFolder(Path root, FileChannel lock) {
        this.root = root;
        this.lock = lock;
    }

    /** For a server. It makes the folder if there is none. */
    static DataFolder lock(Path folder) throws IOException {
        return lock(folder, true);
    }

    /** For a tool that works on a stopped server's folder. */
    public static DataFolder lockStopped(Path folder) throws IOException {
        if (!Files.exists(folder.resolve("identity"))) {
            throw INVALID_ARGUMENT.error("%s is not a server's data folder: it has no file 'identity'.", folder);
        }
        try {
            return lock(folder, false);
        } catch (FirthException e) {
            throw e.code() == FOLDER_IN_USE
                    ? FOLDER_IN_USE.error("A Firth node is running on %s. Stop it first.", folder)
                    : e;
        }
    }

    private static DataFolder lock(Path folder, boolean serves) throws IOException {
        Path root;
        try {
            // Others may pass through it to the lakes. All else in it is private.
            Disk.createFolder(folder.toAbsolutePath(), "rwx--x--x");
            root = folder.toRealPath();
        } catch (FileSystemException e) {
            throw unusable(folder, e);
        }
        if (root.toString().contains(",")) {
            // Ratis would take it for a list of folders.
            throw INVALID_ARGUMENT.error("%s cannot be the data folder, since its path has a comma. Rename it.", root);
        }
        if (!HELD.add(root)) {
            throw inUse(root);
        }
        DataFolder data;
        try {
            data = new DataFolder(
                    root, FileChannel.open(root.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE));
        } catch (IOException e) {
            HELD.remove(root);
            throw unusable(folder, e);
        }
        try {
            if (data.lock.tryLock() == null) {
                throw inUse(root);
            }
            data.prepare();
            if (serves) {
                Files.deleteIfExists(root.resolve("address"));
            }
            return data;
        } catch (IOException | RuntimeException e) {
            data.release();
            throw e instanceof OverlappingFileLockException ? inUse(root) : FirthException.of(e);
        }
    }

    private static FirthException unusable(Path folder, IOException cause) {
        return IO_ERROR.causedBy(
                cause,
                "%s cannot be the data folder: it must be a folder that this user can write to (%s).",
                folder,
                cause);
    }

    private static FirthException inUse(Path root) {
        return FOLDER_IN_USE.error("Another Firth node is using %s. Connect to it, or choose another folder.", root);
    }

    /** Whether a node has ever run on the folder. */
    public static boolean exists(Path folder) {
        return Files.exists(folder.resolve("format"));
    }

    /** Unlike {@link #exists}, it is not misled by any folder that has a file named {@code format}. */
    public static boolean isOfServer(Path folder) {
        return exists(folder) && Files.exists(folder.resolve("identity"));
    }

    /** Where the node that holds a folder serves, once it does. A node that was killed leaves its address behind. */
    public static Optional<String> addressIn(Path folder) {
        try {
            return Optional.of(Files.readString(folder.resolve("address")).strip());
        } catch (IOException absent) {
            return Optional.empty();
        }
    }

    private void prepare() throws IOException {
        Path format = format();
        if (Files.exists(format)) {
            if (!Files.readString(format).equals(FORMAT)) {
                throw UNKNOWN_VERSION.error(
                        "%s says '%s', which this Firth cannot open. Upgrade it.",
                        format, Files.readString(format).strip());
            }
        } else if (hasData()) {
            throw CORRUPT_DATA.error(
                    "%s is missing, but the folder has data. Restore it, or choose an empty folder.", format);
        } else {

            Disk.replace(format, FORMAT.getBytes(UTF_8));
        }
        if (!Files.exists(identity()) && hasData()) {
            throw CORRUPT_DATA.error(
                    "%s is missing, but the folder has data. Restore it, or choose an empty folder.", identity());
        }
        replacement().settle();
    }

    private boolean hasData() {
        return Files.exists(raft()) || Files.exists(live());
    }

    public Replacement replacement() {
        return new Replacement(root);
    }

    public Path format() {
        return root.resolve("format");
    }

    public Path identity() {
        return root.resolve("identity");
    }

    void announce(String address) throws IOException {
        Disk.replace(root.resolve("address"), address.getBytes(UTF_8), "rw-r--r--");
        announced = true;
    }

    /** Makes those of its folders that are missing. Where clients log in, the lakes are only for the server's user and group. */
    void createFolders(boolean guardsLakes) throws IOException {
        Disk.createFolder(raft(), Disk.PRIVATE_FOLDER);
        Disk.createFolder(live(), Disk.PRIVATE_FOLDER);
        if (guardsLakes) {
            Disk.createFolder(root.resolve("lake"), "rwxr-x---");
        }
    }

    public Path root() {
        return root;
    }

    public Path raft() {
        return root.resolve("raft");
    }

    Path live() {
        return root.resolve("live");
    }

    private void release() throws IOException {
        lock.close();
        HELD.remove(root);
    }

    @Override
    public void close() throws IOException {
        if (announced) {
            Files.deleteIfExists(root.resolve("address"));
        }
        release();
    }
}
