package io.firth.lake.iceberg;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Comparator.comparingInt;

import com.google.common.primitives.Ints;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.lake.format.AtomicFiles;
import io.firth.lake.format.FileSystems;
import io.firth.lake.parquet.FileNames;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.GZIPOutputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.LocationProviders;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.TableMetadataParser.Codec;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.hadoop.HadoopFileIO;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * An Iceberg table by path, laid out as Iceberg's Hadoop tables are. Those commit by a rename, which S3 lacks. Here the next version's
 * file must not exist yet. Thread-safe.
 */
final class FolderOperations implements TableOperations {
    private static final Logger log = LoggerFactory.getLogger(FolderOperations.class);
    private static final Pattern VERSIONED = Pattern.compile("v(\\d{1,9})(\\.gz)?\\.metadata\\.json(\\.gz)?");

    private final FileSystem files;
    private final Path metadata;
    private final FileIO io;
    private @Nullable TableMetadata current;
    private boolean isLoaded;

    FolderOperations(Path table, Configuration hadoop) throws IOException {
        files = table.getFileSystem(hadoop);
        metadata = new Path(table, "metadata");
        io = new HadoopFileIO(hadoop);
    }

    private Path hint() {
        return new Path(metadata, "version-hint.text");
    }

    private static int versionOf(String file) {
        Matcher name = VERSIONED.matcher(FileNames.of(file));
        return name.matches() ? Integer.parseInt(name.group(1)) : 0;
    }

    private Path file(int version, Codec codec) {
        return new Path(metadata, "v" + version + TableMetadataParser.getFileExtension(codec));
    }

    @Override
    public synchronized @Nullable TableMetadata current() {
        return isLoaded ? current : refresh();
    }

    @Override
    @CanIgnoreReturnValue
    public synchronized @Nullable TableMetadata refresh() {
        try {
            Optional<String> latest = latest().map(Path::toString);
            if (current == null || !latest.equals(Optional.of(current.metadataFileLocation()))) {
                current = latest.map(file -> TableMetadataParser.read(io, file)).orElse(null);
            }
            isLoaded = true;
            return current;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The hint is written after the commit, so it may be behind, or missing. */
    private Optional<Path> latest() throws IOException {
        Optional<Path> latest = Optional.empty();

        for (Optional<Path> next = find(hinted());
                next.isPresent();
                next = find(versionOf(next.get().getName()) + 1)) {
            latest = next;
        }
        return latest.isPresent()
                ? latest
                : FileSystems.list(files, metadata).stream()
                        .map(file -> new Path(metadata, file.getPath().getName()))
                        .filter(file -> versionOf(file.getName()) > 0)
                        .max(comparingInt(file -> versionOf(file.getName())));
    }

    private int hinted() {
        try {
            return AtomicFiles.read(files, hint())
                    .map(bytes -> Ints.tryParse(new String(bytes, UTF_8).strip()))
                    .orElse(0);
        } catch (IOException e) {
            // S3 fails the read of a file that is replaced meanwhile, and the listing gives the same answer.
            return 0;
        }
    }

    private Optional<Path> find(int version) throws IOException {
        for (Codec codec : Codec.values()) {
            if (FileSystems.isFile(files, file(version, codec))) {
                return Optional.of(file(version, codec));
            }
        }
        return Optional.empty();
    }

    @Override
    @SuppressWarnings("ReferenceEquality") // Iceberg's contract is about the very object.
    public synchronized void commit(@Nullable TableMetadata base, TableMetadata next) {
        if (base != current()) {
            throw new CommitFailedException("The metadata at %s has changed.", metadata);
        }
        if (base == next) {
            return;
        }
        int version = base == null ? 1 : versionOf(base.metadataFileLocation()) + 1;
        Codec codec = Codec.fromName(
                next.property(TableProperties.METADATA_COMPRESSION, TableProperties.METADATA_COMPRESSION_DEFAULT));
        String json = TableMetadataParser.toJson(next);
        isLoaded = false;
        try {
            if (find(version).isPresent() || !AtomicFiles.create(files, file(version, codec), encode(json, codec))) {
                throw new CommitFailedException("Version %d at %s exists already.", version, metadata);
            }
            // Old versions are deleted, so a worker that stood still for long may have found a number free again.
            if (base != null && !FileSystems.isFile(files, new Path(base.metadataFileLocation()))) {
                files.delete(file(version, codec), false);
                throw new IOException("The table at " + metadata + " went on by many versions during a commit.");
            }
        } catch (IOException e) {
            throw new CommitStateUnknownException(e);
        }
        current = TableMetadataParser.fromJson(file(version, codec).toString(), json);
        isLoaded = true;
        try {
            AtomicFiles.replace(files, hint(), Integer.toString(version).getBytes(UTF_8));
        } catch (IOException e) {
            log.warn("Cannot write {}: {}", hint(), e.getMessage());
        }
        // The earlier versions of a table that was copied here are named by the original's folder.
        if (base != null && base.location().equals(next.location())) {
            CatalogUtil.deleteRemovedMetadataFiles(io, base, next);
        }
    }

    private static byte[] encode(String json, Codec codec) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (OutputStream out = codec == Codec.GZIP ? new GZIPOutputStream(bytes) : bytes) {
            out.write(json.getBytes(UTF_8));
        }
        return bytes.toByteArray();
    }

    @Override
    public FileIO io() {
        return io;
    }

    @Override
    public String metadataFileLocation(String name) {
        return new Path(metadata, name).toString();
    }

    @Override
    public LocationProvider locationProvider() {
        return LocationProviders.locationsFor(metadata.getParent().toString(), Map.of());
    }
}
