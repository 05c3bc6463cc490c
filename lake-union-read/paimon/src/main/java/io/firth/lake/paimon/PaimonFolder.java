package io.firth.lake.paimon;

import static io.firth.ErrorCode.LAKE_DIVERGED;

import com.google.common.base.Suppliers;
import io.firth.FirthException;
import io.firth.lake.format.LakeSnapshot;
import io.firth.lake.parquet.LakeFolder;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.Path;
import org.apache.paimon.options.Options;
import org.apache.paimon.schema.FileSystemSchemaManager;
import org.apache.paimon.schema.SchemaManager;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.table.CatalogEnvironment;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.FileStoreTableFactory;
import org.apache.paimon.utils.SnapshotManager;
import org.jspecify.annotations.Nullable;

/** Where one table's Paimon lake is, and how to get at it. */
final class PaimonFolder {
    private final TableSpec table;
    private final Path path;
    private final FileIO files;
    private final Supplier<LakeFolder> parquet;
    private final Map<Long, TableSchema> earlier = new ConcurrentHashMap<>();
    private @Nullable TableSchema latest;

    PaimonFolder(TableSpec table, Configuration hadoop) {
        this.table = table;
        parquet = Suppliers.memoize(() -> new LakeFolder(table, hadoop));
        path = new Path(table.meta().getLakeLocation());
        files = filesAt(path, hadoop);
    }

    static FileIO filesAt(Path path, Configuration hadoop) {
        String scheme = path.toUri().getScheme();
        return scheme == null || scheme.equals("file") ? new DurableLocalFiles() : new StoreFiles(path, hadoop);
    }

    TableSpec table() {
        return table;
    }

    Path path() {
        return path;
    }

    FileIO files() {
        return files;
    }

    /** Gives a file that never changes a second path, at which it appears whole or not at all. */
    void duplicate(Path existing, Path second) throws IOException {
        if (files instanceof DurableLocalFiles local) {
            local.link(existing, second);
            return;
        }
        Path partial = second.createTempPath();
        // Paimon's own copy needs a library that it does not bring.
        try (InputStream in = files.newInputStream(existing);
                OutputStream out = files.newOutputStream(partial, false)) {
            in.transferTo(out);
        }
        if (!files.rename(partial, second) && !files.exists(second)) {
            throw new IOException("Cannot rename " + partial + " to " + second);
        }
    }

    /** The same folder, for Firth's own Parquet writer and reader. */
    LakeFolder parquet() {
        return parquet.get();
    }

    /** For a change. The latest schema is read again afterwards. */
    synchronized SchemaManager schemas() {
        latest = null;
        return new FileSystemSchemaManager(files, path);
    }

    /** As it was when it was first asked for, since Paimon lists a folder for it. */
    synchronized Optional<TableSchema> latestSchema() {
        if (latest == null) {
            latest = new FileSystemSchemaManager(files, path).latest().orElse(null);
        }
        return Optional.ofNullable(latest);
    }

    TableSchema schema() {
        return latestSchema().orElseThrow(() -> LAKE_DIVERGED.error("The lake of %s at %s is gone.", table, path));
    }

    TableSchema schema(long id) {
        return id == schema().id()
                ? schema()
                : earlier.computeIfAbsent(id, new FileSystemSchemaManager(files, path)::schema);
    }

    /** A keyed table that adopted an append table has none, and its files have no order. */
    boolean hasPrimaryKey() {
        return table.keyed()
                && (!table.meta().hasAdoption() || !schema().primaryKeys().isEmpty());
    }

    /** Firth's own snapshots are later, since an adopted lake may have those of an earlier Firth table. */
    long adoptedSnapshot() {
        return table.meta().getAdoption().getSnapshotId();
    }

    SnapshotManager snapshots() {
        return new SnapshotManager(files, path, null, null, null);
    }

    FileStoreTable open(Map<String, String> options) {
        return open(options, CatalogEnvironment.empty());
    }

    FileStoreTable open(Map<String, String> options, CatalogEnvironment environment) {
        Options all = new Options(options);
        // Firth's files are listed as lying in their buckets' folders, whatever another tool has set.
        all.set("data-file.external-paths.strategy", "none");
        return FileStoreTableFactory.create(files, path, schema(), all, environment);
    }

    FirthException diverged(String how) {
        return LakeSnapshot.diverged(table, how);
    }
}
