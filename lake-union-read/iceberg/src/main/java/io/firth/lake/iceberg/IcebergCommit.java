package io.firth.lake.iceberg;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Lists;
import io.firth.lake.parquet.LakeFolder;
import io.firth.proto.FileChanges;
import io.firth.proto.FileDeletes;
import io.firth.proto.LakeFile;
import io.firth.spec.TableSpec;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileMetadata;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Metrics;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotUpdate;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.util.ContentFileUtil;

/** One commit to an Iceberg table, on the condition that its latest snapshot is still the one that was read. */
final class IcebergCommit {
    private final TableSpec table;
    private final Table lake;
    private final Transaction transaction;
    private final PartitionSpec spec;

    /** Of the snapshot that it builds on. It is asked only for files that are removed or get deletes. */
    private final Function<LakeFile, FileScanTask> stored;

    /** {@code complete} is given the new snapshot just before it is committed. */
    IcebergCommit(LakeFolder folder, Table lake, IcebergFiles files, long latest, Consumer<Snapshot> complete) {
        table = folder.table();
        this.lake = lake;
        IcebergSchemas.check(folder, lake);
        if (!table.hasVersion(IcebergSchemas.versionOf(table, lake.properties()).schemaId())) {
            throw folder.conflict();
        }
        spec = IcebergPartitions.ownSpec(lake, table);
        int schemaId = lake.schema().schemaId();
        Consumer<TableMetadata> unchanged = base -> {
            if (IcebergLog.versionOf(base.currentSnapshot()) != latest || base.currentSchemaId() != schemaId) {
                throw folder.conflict();
            }
        };
        FencedOperations operations =
                new FencedOperations(((HasTableOperations) lake).operations(), unchanged, complete);
        unchanged.accept(operations.current());
        transaction = new BaseTable(operations, lake.name()).newTransaction();
        Snapshot base = operations.current().currentSnapshot();
        stored = file -> files.task(lake, base, file.getPath());
    }

    /** Commits a round with the number of its seam, and its tag. */
    long round(long seam, FileChanges changes) {
        SnapshotUpdate<?> update =
                changes.getRemovedCount() + changes.getDeletesCount() == 0 ? append(changes) : rowDelta(changes);
        update.set(IcebergSeams.PROPERTY, Long.toString(seam));
        IcebergSchemas.versionProperty(table).forEach(update::set);
        update.commit();
        Snapshot snapshot = transaction.table().currentSnapshot();
        transaction
                .manageSnapshots()
                .createTag(IcebergLog.TAG + snapshot.sequenceNumber(), snapshot.snapshotId())
                // The table may have an age for tags that have none of their own.
                .setMaxRefAgeMs(IcebergLog.TAG + snapshot.sequenceNumber(), Long.MAX_VALUE)
                .commit();
        transaction.commitTransaction();
        return snapshot.sequenceNumber();
    }

    long compaction(FileChanges changes) {
        RewriteFiles rewrite = transaction
                .newRewrite()
                .validateFromSnapshot(transaction.table().currentSnapshot().snapshotId());
        for (FileScanTask removed : Lists.transform(changes.getRemovedList(), stored::apply)) {
            rewrite.deleteFile(removed.file());
            removed.deletes().stream().filter(ContentFileUtil::isFileScoped).forEach(rewrite::deleteFile);
        }
        changes.getAddedList().forEach(file -> rewrite.addFile(dataFile(file)));
        rewrite.commit();
        long version = transaction.table().currentSnapshot().sequenceNumber();
        transaction.commitTransaction();
        return version;
    }

    private AppendFiles append(FileChanges changes) {
        AppendFiles append = transaction.newAppend();
        changes.getAddedList().forEach(file -> append.appendFile(dataFile(file)));
        return append;
    }

    private RowDelta rowDelta(FileChanges changes) {
        RowDelta delta = transaction
                .newRowDelta()
                .validateFromSnapshot(transaction.table().currentSnapshot().snapshotId());
        Consumer<LakeFile> dropDeletes = file -> stored.apply(file).deletes().stream()
                .filter(ContentFileUtil::isFileScoped)
                .forEach(delta::removeDeletes);
        changes.getAddedList().forEach(file -> delta.addRows(dataFile(file)));
        changes.getRemovedList()
                .forEach(dropDeletes.andThen(
                        file -> delta.removeRows(stored.apply(file).file())));
        for (FileDeletes deletes : changes.getDeletesList()) {
            dropDeletes.accept(deletes.getTarget());
            delta.addDeletes(deleteFile(deletes.getFile(), stored.apply(deletes.getTarget())));
        }
        return delta;
    }

    /** It applies only within the partition that its data file was written to. */
    private static DeleteFile deleteFile(LakeFile file, FileScanTask target) {
        FileMetadata.Builder deletes = FileMetadata.deleteFileBuilder(target.spec())
                .ofPositionDeletes()
                .withPath(file.getPath())
                .withFormat(file.hasVector() ? FileFormat.PUFFIN : FileFormat.PARQUET)
                .withFileSizeInBytes(file.getLength())
                .withPartition(target.file().partition())
                .withReferencedDataFile(target.file().location());
        if (file.hasVector()) {
            return deletes.withRecordCount(file.getRows())
                    .withContentOffset(file.getVector().getOffset())
                    .withContentSizeInBytes(file.getVector().getLength())
                    .build();
        }
        // Some readers know only by these bounds which data file it is about.
        Map<Integer, ByteBuffer> path = Map.of(
                MetadataColumns.DELETE_FILE_PATH.fieldId(),
                ByteBuffer.wrap(target.file().location().getBytes(UTF_8)));
        return deletes.withMetrics(new Metrics(file.getRows(), null, null, null, null, path, path))
                .build();
    }

    private DataFile dataFile(LakeFile file) {
        return DataFiles.builder(spec)
                .withPath(file.getPath())
                .withFormat(FileFormat.PARQUET)
                .withFileSizeInBytes(file.getLength())
                .withMetrics(IcebergMetrics.of(file, table, lake.schema()))
                .withPartition(IcebergPartitions.partition(table, lake.schema(), spec, file.getPartitionKey()))
                .build();
    }
}
