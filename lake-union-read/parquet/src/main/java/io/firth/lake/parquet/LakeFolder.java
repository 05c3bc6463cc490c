package io.firth.lake.parquet;

import static io.firth.ErrorCode.IO_ERROR;
import static io.firth.ErrorCode.LAKE_CONFLICT;
import static io.firth.ErrorCode.LAKE_DIVERGED;

import io.firth.FirthException;
import io.firth.lake.format.FileSystems;
import io.firth.lake.format.LakeLocations;
import io.firth.lake.format.LakeSnapshot;
import io.firth.lake.format.Layouts;
import io.firth.proto.LakeFile;
import io.firth.row.RowView;
import io.firth.spec.Partitions;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.time.Duration;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocatedFileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RemoteIterator;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.parquet.io.InputFile;

/** Where one table's lake is, and how to get at it. */
public final class LakeFolder {

    private final TableSpec table;
    private final Configuration hadoop;
    private final FileSystem files;
    private final Path path;

    public LakeFolder(TableSpec table, Configuration given) {
        this.table = table;
        hadoop = new Configuration(given);
        hadoop.setClassLoader(LakeFolder.class.getClassLoader());
        path = FileSystems.path(table.meta().getLakeLocation());
        // An object store's client needs Hadoop's own local files for its buffers.
        if (path.toUri().getScheme().equals("file")) {
            hadoop.set("fs.file.impl", DurableFileSystem.class.getName());
            hadoop.setBoolean("fs.file.impl.disable.cache", true);
        }
        try {
            files = path.getFileSystem(hadoop);
        } catch (IOException e) {
            throw IO_ERROR.causedBy(e, "Cannot reach the lake of %s at %s: %s", table, path, e.getMessage());
        }
    }

    public TableSpec table() {
        return table;
    }

    public Configuration hadoop() {
        return hadoop;
    }

    public FileSystem files() {
        return files;
    }

    public Path path() {
        return path;
    }

    /** Neither format needs a folder for each partition. */
    public Path data() {
        return new Path(path, "data");
    }

    /** Where the first release kept Delta's and Iceberg's seams. */
    public Path formerSeams() {
        return new Path(path, "_firth");
    }

    /** Clean-up deletes the files that the table does not know. */
    public void checkUnused() throws IOException {
        if (LakeLocations.holdsData(files, path)) {
            throw diverged("its location holds the files of another table");
        }
    }

    /** A known length saves a request. */
    InputFile input(LakeFile file) throws IOException {
        Path location = new Path(file.getPath());
        return file.getLength() == 0
                ? HadoopInputFile.fromPath(location, hadoop)
                : HadoopInputFile.fromStatus(new FileStatus(file.getLength(), false, 1, 0, 0, location), hadoop);
    }

    /** Some of a table's columns in one of its files. Delta's own tools leave partition columns out of theirs. */
    public ParquetRows read(LakeFile file, int[] columns) throws IOException {
        RowView constants = Partitions.constants(table, file.getPartitionKey(), columns);
        return new ParquetRows(this, file, table.fields(columns), Layouts.select(file.getLayout(), columns), constants);
    }

    /** Whether Firth may delete a file at all. What an adopted lake had before stays its owner's. */
    public boolean isOfTable(long modifiedAt) {
        return !table.meta().hasAdoption() || modifiedAt > table.meta().getCreatedAt();
    }

    /** Deletes a folder's files from before a time whose names pass a test. */
    public void deleteIn(Path parent, long modifiedBefore, java.util.function.Predicate<String> unused)
            throws IOException {
        for (FileStatus file : FileSystems.list(files, parent)) {
            if (file.isFile()
                    && file.getModificationTime() < modifiedBefore
                    && isOfTable(file.getModificationTime())
                    && unused.test(file.getPath().getName())) {
                files.delete(file.getPath(), false);
            }
        }
    }

    /** Deletes the data files anywhere in the lake that no version has, but for those that another tool may be about to commit. */
    public void eraseUnused(Set<String> usedNames, long ownBefore) throws IOException {
        long othersBefore = System.currentTimeMillis() - Duration.ofDays(1).toMillis();
        for (RemoteIterator<LocatedFileStatus> all = files.listFiles(path, true); all.hasNext(); ) {
            FileStatus file = all.next();
            String name = file.getPath().getName();
            if (name.endsWith(".parquet")
                    && !usedNames.contains(name)
                    && !file.getPath().toString().contains("/_delta_log/")
                    && file.getModificationTime()
                            < (FileNames.isOwn(name) ? ownBefore : Math.min(ownBefore, othersBefore))) {
                files.delete(file.getPath(), false);
            }
        }
    }

    /** The snapshot that the lake had when it was adopted, or -1. Firth's own are later. */
    public long adoptedVersion() {
        return table.meta().hasAdoption() ? table.meta().getAdoption().getSnapshotId() : -1;
    }

    /** For files that the format's own compaction would mend. */
    public FirthException unreadable(String why) {
        return LAKE_DIVERGED.error(
                "Firth cannot read the lake at %s: %s. Rewrite its data files as Parquet with the format's own compaction.",
                path, why);
    }

    public FirthException overwritten(String how) {
        return LakeSnapshot.overwritten(table, how);
    }

    public FirthException diverged(String how) {
        return LakeSnapshot.diverged(table, how);
    }

    public FirthException conflict() {
        return LAKE_CONFLICT.error("Another worker or tool has committed to the lake of %s meanwhile.", table);
    }
}
