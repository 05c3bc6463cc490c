package io.firth.server.log;

import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Throwables;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.primitives.Ints;
import io.firth.disk.Disk;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;
import java.util.concurrent.ExecutionException;

/** Local copies of the remote segments that were read last. Thread-safe. */
public final class RemoteCache {
    private final Path folder;
    private final RemoteFiles remote;
    private final Cache<String, Path> copies;

    public RemoteCache(Path folder, RemoteFiles remote, long maxBytes) throws IOException {
        this.folder = folder;
        this.remote = remote;
        Disk.deleteTree(folder);
        long maxKilobytes = Math.max(2, maxBytes >> 10);
        copies = CacheBuilder.newBuilder()
                .concurrencyLevel(1)
                .maximumWeight(maxKilobytes)
                // A file that outweighed the cache would be dropped before it could be opened.
                .<String, Path>weigher((location, copy) -> Ints.saturatedCast(
                        Math.min(maxKilobytes / 2, 1 + (copy.toFile().length() >> 10))))
                // Those who have it open read on.
                .removalListener(
                        removed -> requireNonNull(removed.getValue()).toFile().delete())
                .build();
    }

    RandomAccessFile open(String location) throws IOException {
        Path copy = copyOf(location);
        try {
            return new RandomAccessFile(copy.toFile(), "r");
        } catch (FileNotFoundException pushedOut) {
            copies.asMap().remove(location, copy);
            throw UNAVAILABLE.error("More of the remote log is being read at once than remote.log.cache.size holds.");
        }
    }

    private Path copyOf(String location) throws IOException {
        try {
            return copies.get(location, () -> download(location));
        } catch (ExecutionException e) {
            Throwable cause = requireNonNull(e.getCause());
            Throwables.throwIfInstanceOf(cause, FileNotFoundException.class);
            throw UNAVAILABLE.causedBy(e, "Cannot read %s from the remote log: %s", location, cause.getMessage());
        }
    }

    private Path download(String location) throws IOException {
        Disk.createFolder(folder, Disk.PRIVATE_FOLDER);
        Path copy = folder.resolve(UUID.randomUUID().toString());
        try {
            remote.download(location, copy);
            return copy;
        } catch (IOException | RuntimeException e) {
            Files.deleteIfExists(copy);
            throw e;
        }
    }

    /** The copy may be what is damaged. */
    void forget(String location) {
        copies.invalidate(location);
    }

    public void clear() {
        copies.invalidateAll();
    }
}
