package io.firth.lake.paimon;

import static io.firth.ErrorCode.LAKE_DIVERGED;

import com.google.common.base.Suppliers;
import io.firth.FirthException;
import io.firth.lake.format.LakeSnapshot;
import io.firth.lake.parquet.LakeFolder;
import io.firth.lake.parquet.ParquetRows;
import io.firth.row.Cells;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.hadoop.HadoopFileIO;
import org.apache.paimon.options.Options;
import org.apache.paimon.schema.FileSystemSchemaManager;
import org.apache.paimon.schema.SchemaManager;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.table.CatalogEnvironment;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.FileStoreTableFactory;
import org.apache.paimon.utils.SnapshotManager;

/** Where one table's Paimon lake is, and how to get at it. */
final class PaimonFolder {
    private final TableSpec table;
    private final Path path;
    private final FileIO files;
    private final Supplier<LakeFolder> parquet;

    PaimonFolder(TableSpec table, Configuration hadoop) {
        this.table = table;
        parquet = Suppliers.memoize(() -> new LakeFolder(table, hadoop));
        path = new Path(table.meta().getLakeLocation());
        String scheme = path.toUri().getScheme();
        files = scheme == null || scheme.equals("file") ? new DurableLocalFiles() : hadoopFiles(path, hadoop);
    }

    /** Not by {@code FileIO.get}, which prefers Paimon's plug-ins with their own credentials, and hides why Hadoop failed. */
    private static FileIO hadoopFiles(Path path, Configuration hadoop) {
        FileIO files = new HadoopFileIO(path);
        files.configure(CatalogContext.create(new Options(), hadoop));
        return files;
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

    ParquetRows read(String file, List<Field> columns) throws IOException {
        // A user's column may differ from one of Paimon's own in case alone.
        return new ParquetRows(parquet(), file, columns, new Cells(columns.size()), name -> name, String::equals);
    }

    SchemaManager schemas() {
        return new FileSystemSchemaManager(files, path);
    }

    SnapshotManager snapshots() {
        return new SnapshotManager(files, path, null, null, null);
    }

    FileStoreTable open(Map<String, String> options) {
        return open(options, CatalogEnvironment.empty());
    }

    FileStoreTable open(Map<String, String> options, CatalogEnvironment environment) {
        TableSchema schema =
                schemas().latest().orElseThrow(() -> LAKE_DIVERGED.error("The lake of %s at %s is gone.", table, path));
        Options all = new Options(options);
        // Firth's files are listed as lying in their buckets' folders, whatever another tool has set.
        all.set("data-file.external-paths.strategy", "none");
        return FileStoreTableFactory.create(files, path, schema, all, environment);
    }

    FirthException diverged(String how) {
        return LakeSnapshot.diverged(table, how);
    }
}
