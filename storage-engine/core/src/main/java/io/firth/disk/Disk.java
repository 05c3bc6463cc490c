package io.firth.disk;

import static java.util.Objects.requireNonNull;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import java.io.IOException;
import java.nio.channels.AsynchronousFileChannel;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;

/**
 * File operations that are durable when they return. An interrupt does not stop them. What they make gets as much of the given
 * permissions as the umask leaves.
 */
public final class Disk {
    public static final String PRIVATE_FILE = "rw-------";
    public static final String PRIVATE_FOLDER = "rwx------";

    private Disk() {}

    /** Takes a file or a folder. */
    public static void sync(Path path) throws IOException {
        // An interrupt would close a plain FileChannel, and leave a rename made but not durable.
        try (AsynchronousFileChannel channel = AsynchronousFileChannel.open(path, StandardOpenOption.READ)) {
            channel.force(true);
        }
    }

    /** A reader sees the old content or the new, never a part. Only the file's owner can read it. */
    public static void replace(Path file, byte[] content) throws IOException {
        replace(file, content, PRIVATE_FILE);
    }

    public static void replace(Path file, byte[] content, String permissions) throws IOException {
        Path temporary = file.resolveSibling(file.getFileName() + ".tmp");
        Files.deleteIfExists(temporary);
        createFile(temporary, permissions);
        Files.write(temporary, content);
        sync(temporary);
        rename(temporary, file);
    }

    public static void rename(Path from, Path to) throws IOException {
        Files.move(from, to, StandardCopyOption.ATOMIC_MOVE);
        sync(requireNonNull(to.getParent()));
    }

    /** Never replaces a file, even one that another process has just made. Returns whether it renamed. */
    public static boolean renameIfAbsent(Path from, Path to) throws IOException {
        createFolder(requireNonNull(to.getParent()));
        try {
            Files.createLink(to, from);
        } catch (FileAlreadyExistsException | NoSuchFileException e) {
            return false;
        }
        Files.delete(from);
        sync(to.getParent());
        return true;
    }

    public static void createFolder(Path folder) throws IOException {
        createFolder(folder, "rwxrwxrwx");
    }

    /** One that exists stays as it is, and those above it get the usual permissions. */
    public static void createFolder(Path folder, String permissions) throws IOException {
        if (!Files.isDirectory(folder)) {
            Path parent = requireNonNull(folder.getParent());
            createFolder(parent);
            Files.createDirectories(folder, atMost(folder, permissions));
            sync(parent);
        }
    }

    /** An empty one. Fails if there is one. */
    public static void createFile(Path file, String permissions) throws IOException {
        Files.createFile(file, atMost(file, permissions));
    }

    private static FileAttribute<?>[] atMost(Path path, String permissions) {
        return hasPermissions(path)
                ? new FileAttribute<?>[] {
                    PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(permissions))
                }
                : new FileAttribute<?>[0];
    }

    private static boolean hasPermissions(Path path) {
        return path.getFileSystem().supportedFileAttributeViews().contains("posix");
    }

    /** Gives a file the owner, the group and the permissions of another. */
    public static void copyAccess(Path from, Path to) throws IOException {
        if (hasPermissions(from)) {
            PosixFileAttributes wanted = Files.readAttributes(from, PosixFileAttributes.class);
            PosixFileAttributeView file = Files.getFileAttributeView(to, PosixFileAttributeView.class);
            file.setGroup(wanted.group());
            file.setPermissions(wanted.permissions());
            file.setOwner(wanted.owner());
        }
    }

    /** Opens a private file to those who may read or write its folder. Any other stays as it is. */
    public static void shareLikeItsFolder(Path file) throws IOException {
        if (hasPermissions(file)
                && Files.getPosixFilePermissions(file).equals(PosixFilePermissions.fromString(PRIVATE_FILE))) {
            String folder =
                    PosixFilePermissions.toString(Files.getPosixFilePermissions(requireNonNull(file.getParent())));
            Files.setPosixFilePermissions(file, PosixFilePermissions.fromString(folder.replace('x', '-')));
        }
    }

    public static void deleteTree(Path folder) throws IOException {
        if (Files.exists(folder)) {
            MoreFiles.deleteRecursively(folder, RecursiveDeleteOption.ALLOW_INSECURE);
        }
    }

    public static List<Path> list(Path folder) throws IOException {
        return Files.isDirectory(folder) ? MoreFiles.listFiles(folder) : List.of();
    }
}
