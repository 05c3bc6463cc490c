package io.firth.lake.format;

import io.firth.disk.Disk;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.Optional;
import java.util.UUID;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** Writes small files so that they appear whole or not at all, on any file system. Every commit to a lake is decided here. */
public final class AtomicFiles {
    private AtomicFiles() {}

    /** Returns false if another's file has the name. After an exception the file may have been made, or may still be. */
    public static boolean create(FileSystem files, Path file, byte[] content) throws IOException {
        if (FileSystems.isS3(file)) {
            S3Files.checkFences(files, file.getParent());
        }
        return createUnchecked(files, file, content);
    }

    static boolean createUnchecked(FileSystem files, Path file, byte[] content) throws IOException {
        try {
            if (FileSystems.isS3(file)) {
                S3Requests.ifAbsent(file, () -> write(files, file, content, true));
            } else if (isGcs(file)) {
                // Its connector makes this a condition of the upload.
                write(files, file, content, false);
            } else {
                rename(files, draft(files, file, content), file);
            }
            return true;
        } catch (IOException failure) {
            // A write whose reply was lost fails too, or is refused when it is sent again.
            return Arrays.equals(content, read(files, file).orElseThrow(() -> failure));
        }
    }

    /** A file system that cannot rename over a file lacks it for a moment. */
    public static void replace(FileSystem files, Path file, byte[] content) throws IOException {
        if (appearsWhole(file)) {
            write(files, file, content, true);
            return;
        }
        Path draft = draft(files, file, content);
        if (file.toUri().getScheme().equals("file")) {
            java.nio.file.Path local = java.nio.file.Path.of(file.toUri().getPath());
            // Another tool may have left a checksum of what was there.
            Files.deleteIfExists(local.resolveSibling("." + file.getName() + ".crc"));
            Disk.rename(local.resolveSibling(draft.getName()), local);
        } else {
            files.delete(file, false);
            rename(files, draft, file);
        }
    }

    /** Empty if there is no such file. */
    public static Optional<byte[]> read(FileSystem files, Path file) throws IOException {
        try (InputStream in = files.open(file)) {
            return Optional.of(in.readAllBytes());
        } catch (FileNotFoundException absent) {
            return Optional.empty();
        }
    }

    /** Whether nobody sees the file before it is closed, so that it needs no draft. */
    public static boolean appearsWhole(Path file) {
        return FileSystems.isS3(file) || isGcs(file);
    }

    private static boolean isGcs(Path file) {
        return file.toUri().getScheme().equals("gs");
    }

    private static void write(FileSystem files, Path file, byte[] content, boolean overwrite) throws IOException {
        try (OutputStream out = files.create(file, overwrite)) {
            out.write(content);
        }
    }

    private static Path draft(FileSystem files, Path file, byte[] content) throws IOException {
        Path draft = new Path(file.getParent(), "." + UUID.randomUUID() + ".tmp");
        write(files, draft, content, false);
        return draft;
    }

    private static void rename(FileSystem files, Path draft, Path file) throws IOException {
        if (!files.rename(draft, file)) {
            files.delete(draft, false);
            throw new IOException("Cannot rename a new file to " + file);
        }
    }
}
