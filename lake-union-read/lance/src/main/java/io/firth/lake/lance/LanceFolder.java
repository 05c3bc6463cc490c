package io.firth.lake.lance;

import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.disk.Disk;
import io.firth.lake.format.LakeSnapshot;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.jspecify.annotations.Nullable;
import org.lance.Dataset;
import org.lance.FragmentMetadata;
import org.lance.ReadOptions;
import org.lance.fragment.DeletionFile;
import org.lance.fragment.DeletionFileType;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Where one table's dataset is. What Lance writes to a local disk is not synced, and only its writer may read it. Both are mended here. */
final class LanceFolder {
    private static final Logger log = LoggerFactory.getLogger(LanceFolder.class);

    /** Lance frees exported buffers in its own time, so this is never closed. */
    static final BufferAllocator ALLOCATOR = new RootAllocator();

    private final TableSpec table;
    private final String uri;
    /** Null in an object store. */
    private final @Nullable Path local;

    LanceFolder(TableSpec table) {
        this.table = table;
        String location = table.meta().getLakeLocation();
        java.net.URI parsed = new org.apache.hadoop.fs.Path(location).toUri();
        local = parsed.getScheme() == null || parsed.getScheme().equals("file") ? Path.of(parsed.getPath()) : null;
        uri = local != null
                ? local.toString()
                : location.replaceFirst("^s3a:", "s3:")
                        .replaceFirst("^abfs:", "abfss:")
                        .replaceFirst("/+$", "");
    }

    TableSpec table() {
        return table;
    }

    String uri() {
        return uri;
    }

    String dataFile(String name) {
        return uri + "/data/" + name;
    }

    /** The latest version, or null if there is no dataset. */
    @Nullable
    Dataset openIfExists() {
        try {
            return Dataset.open().allocator(ALLOCATOR).uri(uri).build();
        } catch (IllegalArgumentException e) {
            if (String.valueOf(e.getMessage()).contains("was not found")) {
                return null;
            }
            throw e;
        }
    }

    Dataset open() {
        Dataset dataset = openIfExists();
        if (dataset == null) {
            throw diverged("it has lost its seam, with the whole dataset");
        }
        return dataset;
    }

    Dataset open(long version) {
        return Dataset.open()
                .allocator(ALLOCATOR)
                .uri(uri)
                .readOptions(new ReadOptions.Builder().setVersion(version).build())
                .build();
    }

    /** Makes a new data file durable, and returns its size if that is at hand. */
    @Nullable
    Long syncDataFile(String name) throws IOException {
        sync("data/" + name);
        return local == null ? null : Files.size(local.resolve("data/" + name));
    }

    void syncDeletions(FragmentMetadata fragment) throws IOException {
        DeletionFile file = fragment.getDeletionFile();
        sync("_deletions/" + fragment.getId() + "-" + file.getReadVersion() + "-" + Long.toUnsignedString(file.getId())
                + (file.getFileType() == DeletionFileType.ARRAY ? ".arrow" : ".bin"));
    }

    /** Manifests are numbered downwards, so that the latest is listed first. Each holds its transaction. */
    void syncVersion(long version) throws IOException {
        sync("_versions/" + Long.toUnsignedString(~version) + ".manifest");
        shareIfOwn("_versions", "latest_version_hint.json");
        shareIfOwn("_transactions", Math.max(0, version - 1) + "-*.txn");
    }

    /** For files that only save a reader some work, and that another worker may have written or removed. */
    private void shareIfOwn(String folder, String glob) throws IOException {
        if (local == null || !Files.isDirectory(local.resolve(folder))) {
            return;
        }
        try (DirectoryStream<Path> files = Files.newDirectoryStream(local.resolve(folder), glob)) {
            for (Path file : files) {
                try {
                    Disk.shareLikeItsFolder(file);
                } catch (FileSystemException e) {
                    log.debug("{} stays private.", file, e);
                }
            }
        }
    }

    void syncTag(String tag) throws IOException {
        sync("_refs/tags/" + tag + ".json");
    }

    /** Any of the folders above the file may be new too. */
    private void sync(String name) throws IOException {
        if (local != null) {
            Disk.shareLikeItsFolder(local.resolve(name));
            for (Path path = local.resolve(name); path != null && path.startsWith(local); path = path.getParent()) {
                Disk.sync(path);
            }
        }
    }

    /** Before Lance would, without a sync. */
    void create() throws IOException {
        if (local != null) {
            Disk.createFolder(local);
        }
    }

    /** In an object store the file is left to Lance's clean-up, which takes unknown files once they are a week old. */
    void deleteDataFile(String name) throws IOException {
        if (local != null) {
            Files.deleteIfExists(local.resolve("data/" + name));
        }
    }

    /** Lance's readers and writers declare that closing may throw anything. */
    static void close(AutoCloseable resource) throws IOException {
        try {
            resource.close();
        } catch (IOException | RuntimeException e) {
            throw e;
        } catch (Exception e) {
            throw new IOException(e);
        }
    }

    FirthException diverged(String how) {
        return LakeSnapshot.diverged(table, how);
    }

    FirthException conflict(@Nullable Exception cause) {
        String message = "Another worker or tool has committed to the lake of %s meanwhile.".formatted(table);
        return cause == null
                ? ErrorCode.LAKE_CONFLICT.error("%s", message)
                : ErrorCode.LAKE_CONFLICT.causedBy(cause, "%s", message);
    }
}
