package io.firth.lake.delta;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.delta.kernel.defaults.engine.fileio.FileIO;
import io.delta.kernel.defaults.engine.fileio.InputFile;
import io.delta.kernel.defaults.engine.fileio.OutputFile;
import io.delta.kernel.defaults.engine.fileio.PositionOutputStream;
import io.delta.kernel.defaults.engine.fileio.SeekableInputStream;
import io.delta.kernel.defaults.engine.hadoopio.HadoopInputFile;
import io.delta.kernel.defaults.engine.hadoopio.HadoopPositionOutputStream;
import io.delta.kernel.internal.util.Utils;
import io.delta.kernel.utils.CloseableIterator;
import io.delta.kernel.utils.FileStatus;
import io.firth.lake.format.AtomicFiles;
import io.firth.lake.format.FileSystems;
import io.firth.lake.parquet.FileCache;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.UUID;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** Gives Kernel Firth's file system, on which a listing starts where the log does, and each small file of the log is fetched once. Thread-safe. */
final class KernelFiles implements FileIO {
    private final FileSystem files;
    private final FileCache cache = new FileCache();

    KernelFiles(FileSystem files) {
        this.files = files;
    }

    /** For the files that have a version's number, and so never change. */
    byte[] read(Path file) throws IOException {
        return cache.get(file.getName(), () -> {
            try (InputStream in = files.open(file)) {
                return in.readAllBytes();
            }
        });
    }

    /** As {@link AtomicFiles#create}. */
    boolean create(Path file, byte[] content) throws IOException {
        boolean created = AtomicFiles.create(files, file, content);
        if (created) {
            cache.put(file.getName(), content);
        }
        return created;
    }

    private static FileStatus status(org.apache.hadoop.fs.FileStatus file) {
        return FileStatus.of(file.getPath().toString(), file.getLen(), file.getModificationTime());
    }

    @Override
    public CloseableIterator<FileStatus> listFrom(String prefix) throws IOException {
        return Utils.toCloseableIterator(FileSystems.listAfter(files, new Path(prefix)).stream()
                .map(KernelFiles::status)
                .iterator());
    }

    @Override
    public FileStatus getFileStatus(String path) throws IOException {
        return status(files.getFileStatus(new Path(path)));
    }

    @Override
    public String resolvePath(String path) {
        return files.makeQualified(new Path(path)).toString();
    }

    @Override
    public boolean mkdirs(String path) throws IOException {
        return files.mkdirs(new Path(path));
    }

    @Override
    public boolean delete(String path) throws IOException {
        return files.delete(new Path(path), false);
    }

    @Override
    public Optional<String> getConf(String key) {
        return Optional.empty();
    }

    @Override
    public InputFile newInputFile(String path, long length) {
        Path file = new Path(path);
        if (length == 0 || length > FileCache.MAX_FILE_BYTES) {
            return new HadoopInputFile(files, file, length);
        }
        return new InputFile() {
            @Override
            public long length() {
                return length;
            }

            @Override
            public String path() {
                return path;
            }

            @Override
            public SeekableInputStream newStream() throws IOException {
                return new Bytes(ByteBuffer.wrap(read(file)));
            }
        };
    }

    @Override
    public OutputFile newOutputFile(String path) {
        Path file = new Path(path);
        return new OutputFile() {
            @Override
            public String path() {
                return path;
            }

            /** A checkpoint, which no reader must see half of. */
            @Override
            public PositionOutputStream create(boolean atomically) throws IOException {
                Path draft = AtomicFiles.appearsWhole(file)
                        ? file
                        : new Path(file.getParent(), "." + UUID.randomUUID() + ".tmp");
                return new HadoopPositionOutputStream(files.create(draft)) {
                    private boolean closed;

                    @Override
                    public void close() throws IOException {
                        if (!closed) {
                            closed = true;
                            super.close();
                            if (!draft.equals(file) && !files.rename(draft, file)) {
                                files.delete(draft, false);
                            }
                        }
                    }
                };
            }

            /** The note of the last checkpoint. */
            @Override
            public void writeAtomically(CloseableIterator<String> lines, boolean overwrite) throws IOException {
                AtomicFiles.replace(
                        files, file, String.join("\n", lines.toInMemoryList()).getBytes(UTF_8));
            }
        };
    }

    private static final class Bytes extends SeekableInputStream {
        private final ByteBuffer bytes;

        Bytes(ByteBuffer bytes) {
            this.bytes = bytes;
        }

        @Override
        public long getPos() {
            return bytes.position();
        }

        @Override
        public void seek(long position) {
            bytes.position(Math.toIntExact(position));
        }

        @Override
        public void readFully(byte[] target, int offset, int length) {
            bytes.get(target, offset, length);
        }

        @Override
        public int read() {
            return bytes.hasRemaining() ? Byte.toUnsignedInt(bytes.get()) : -1;
        }

        @Override
        public int read(byte[] target, int offset, int length) {
            int count = Math.min(length, bytes.remaining());
            bytes.get(target, offset, count);
            return count == 0 && length > 0 ? -1 : count;
        }
    }
}
