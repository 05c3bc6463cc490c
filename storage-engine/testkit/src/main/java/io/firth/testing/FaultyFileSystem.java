package io.firth.testing;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.StandardOpenOption;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.DelegateToFileSystem;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

/** Local files under another scheme, whose operations go through their {@link FaultyFolder}. As in HDFS, a rename never replaces. */
public final class FaultyFileSystem extends RawLocalFileSystem {
    static final String SCHEME = "faulty";

    /** Hadoop's other interface, which Delta commits through. */
    public static final class ForFileContext extends DelegateToFileSystem {
        public ForFileContext(URI uri, Configuration hadoop) throws IOException, URISyntaxException {
            super(uri, new FaultyFileSystem(), hadoop, SCHEME, false);
        }
    }

    @Override
    public String getScheme() {
        return SCHEME;
    }

    @Override
    public URI getUri() {
        return URI.create(SCHEME + ":///");
    }

    private java.nio.file.Path local(Path path) {
        return pathToFile(path).toPath();
    }

    private FaultyFolder folder(Path path) {
        return FaultyFolder.holding(local(path));
    }

    @Override
    public FSDataInputStream open(Path path, int bufferSize) throws IOException {
        folder(path).read(path);
        return super.open(path, bufferSize);
    }

    @Override
    public FileStatus getFileStatus(Path path) throws IOException {
        folder(path).read(path);
        FileStatus status = super.getFileStatus(path);
        // Without Hadoop's native library, asking a local status for its owner starts a process.
        return new FileStatus(
                status.getLen(),
                status.isDirectory(),
                1,
                status.getBlockSize(),
                status.getModificationTime(),
                status.getPath());
    }

    @Override
    public FileStatus getFileLinkStatus(Path path) throws IOException {
        return getFileStatus(path);
    }

    @Override
    public boolean exists(Path path) throws IOException {
        folder(path).read(path);
        return Files.exists(local(path));
    }

    @Override
    public FileStatus[] listStatus(Path path) throws IOException {
        folder(path).read(path);
        return super.listStatus(path);
    }

    /** Two steps: the file appears, and closing it makes it whole. A close that fails leaves half of it. */
    @Override
    protected OutputStream createOutputStreamWithMode(Path path, boolean append, FsPermission permission)
            throws IOException {
        java.nio.file.Path file = local(path);
        folder(path).change("create", path, () -> Files.write(file, new byte[0]) != null);
        return new ByteArrayOutputStream() {
            private boolean closed;

            @Override
            public void close() throws IOException {
                if (closed) {
                    return;
                }
                closed = true;
                folder(path).checkReachable();
                store(count / 2);
                folder(path).change("close", path, () -> store(count));
            }

            private boolean store(int length) throws IOException {
                try (OutputStream out = Files.newOutputStream(file, StandardOpenOption.WRITE)) {
                    out.write(buf, 0, length);
                }
                return true;
            }
        };
    }

    @Override
    public boolean rename(Path source, Path target) throws IOException {
        return folder(target).change("rename to", target, () -> {
            try {
                Files.createLink(local(target), local(source));
            } catch (java.nio.file.FileAlreadyExistsException | NoSuchFileException e) {
                return false;
            }
            return Files.deleteIfExists(local(source));
        });
    }

    @Override
    public boolean delete(Path path, boolean recursive) throws IOException {
        return exists(path) && folder(path).change("delete", path, () -> super.delete(path, recursive));
    }

    @Override
    protected boolean mkOneDirWithMode(Path path, File folder, FsPermission permission) throws IOException {
        folder(path).checkReachable();
        return folder.isDirectory() || folder(path).change("make", path, folder::mkdir);
    }

    @Override
    public void setPermission(Path path, FsPermission permission) {}
}
