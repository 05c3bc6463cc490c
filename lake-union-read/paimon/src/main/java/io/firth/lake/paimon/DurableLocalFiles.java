package io.firth.lake.paimon;

import io.firth.disk.Disk;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.PositionOutputStream;
import org.apache.paimon.fs.PositionOutputStreamWrapper;
import org.apache.paimon.fs.local.LocalFileIO;

/**
 * Paimon's local files, with two things added: they are synced, since the log is trimmed on the strength of them, and a
 * rename never replaces a file, even one that another process has just made.
 */
final class DurableLocalFiles extends LocalFileIO {
    private static final long serialVersionUID = 1L;

    @Override
    public PositionOutputStream newOutputStream(Path path, boolean overwrite) throws IOException {
        Disk.createFolder(local(path.getParent()));
        return new PositionOutputStreamWrapper(super.newOutputStream(path, overwrite)) {
            private boolean closed;

            @Override
            public void close() throws IOException {
                if (!closed) {
                    closed = true;
                    super.close();
                    Disk.sync(local(path));
                    Disk.sync(local(path.getParent()));
                }
            }
        };
    }

    @Override
    public boolean rename(Path source, Path target) throws IOException {
        return Files.isDirectory(local(source))
                ? super.rename(source, target)
                : Disk.renameIfAbsent(local(source), local(target));
    }

    /** Does nothing if another process has just made the same link. */
    void link(Path file, Path second) throws IOException {
        Disk.createFolder(local(second.getParent()));
        try {
            Files.createLink(local(second), local(file));
        } catch (FileAlreadyExistsException madeMeanwhile) {
            // It is synced all the same, since the caller relies on it.
        }
        Disk.sync(local(second.getParent()));
    }

    private static java.nio.file.Path local(Path path) {
        return java.nio.file.Path.of(path.toUri().getPath());
    }
}
