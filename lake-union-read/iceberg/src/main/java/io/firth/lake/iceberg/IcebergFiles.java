package io.firth.lake.iceberg;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Maps;
import com.google.protobuf.ByteString;
import io.firth.FirthException;
import io.firth.lake.format.LakeColumns;
import io.firth.lake.format.Layouts;
import io.firth.lake.parquet.DeletionVectors;
import io.firth.lake.parquet.FileNames;
import io.firth.lake.parquet.LakeFolder;
import io.firth.lake.parquet.PositionDeletes;
import io.firth.proto.DeletionVector;
import io.firth.proto.FileDeletes;
import io.firth.proto.LakeFile;
import io.firth.proto.StoredField;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Function;
import org.apache.hadoop.fs.Path;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableScan;
import org.apache.iceberg.TableUtil;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.hadoop.HadoopOutputFile;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.puffin.Blob;
import org.apache.iceberg.puffin.BlobMetadata;
import org.apache.iceberg.puffin.Puffin;
import org.apache.iceberg.puffin.PuffinWriter;
import org.apache.iceberg.puffin.StandardBlobTypes;
import org.apache.iceberg.util.ContentFileUtil;
import org.apache.iceberg.util.SnapshotUtil;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/** The files of an Iceberg table's snapshots as Firth's, and the files of deleted positions. Thread-safe. */
final class IcebergFiles {

    private record Listing(long snapshotId, ImmutableMap<String, FileScanTask> byPath) {}

    private final LakeFolder folder;
    private final TableSpec table;
    private @Nullable Listing listing;

    IcebergFiles(LakeFolder folder) {
        this.folder = folder;
        table = folder.table();
    }

    /** An adopted snapshot may be from before its table's last change of columns, with which it was adopted. */
    private boolean hasOwnSchema(Snapshot snapshot) {
        return snapshot.sequenceNumber() > folder.adoptedVersion() && IcebergSeams.numberOf(snapshot) >= 0;
    }

    /** A round has mostly listed the files that it removes. */
    synchronized FileScanTask task(Table lake, Snapshot snapshot, String path) {
        boolean listed = listing != null
                && listing.snapshotId() == snapshot.snapshotId()
                && listing.byPath().containsKey(path);
        return requireNonNull((listed
                        ? requireNonNull(listing).byPath()
                        : list(lake, snapshot, schema -> Expressions.alwaysTrue(), Set.of()))
                .get(path));
    }

    private synchronized ImmutableMap<String, FileScanTask> list(
            Table lake, Snapshot snapshot, Function<Schema, Expression> filter, Set<Integer> fieldIds) {
        TableScan all = lake.newScan().useSnapshot(snapshot.snapshotId());
        TableScan scan = all.filter(filter.apply(all.schema())).ignoreResiduals();
        List<String> names = fieldIds.stream()
                .map(scan.schema()::findColumnName)
                .filter(Objects::nonNull)
                .toList();
        try (CloseableIterable<FileScanTask> tasks =
                (names.isEmpty() ? scan : scan.includeColumnStats(names)).planFiles()) {
            listing = new Listing(
                    snapshot.snapshotId(),
                    Maps.uniqueIndex(tasks, task -> task.file().location()));
            return listing.byPath();
        } catch (IOException e) {
            throw FirthException.of(e);
        }
    }

    List<LakeFile> describe(Table lake, Snapshot snapshot, Optional<Set<ByteString>> partitions, int[] bounded)
            throws IOException {
        boolean own = hasOwnSchema(snapshot);
        Schema schema = own ? SnapshotUtil.schemaFor(lake, snapshot.snapshotId()) : lake.schema();
        TableSpec stored = IcebergSchemas.versionOf(table, own ? snapshot.summary() : lake.properties());
        return LakeColumns.files(
                table, stored, bounded, columns -> describe(lake, snapshot, partitions, stored, schema, columns));
    }

    private List<LakeFile> describe(
            Table lake,
            Snapshot snapshot,
            Optional<Set<ByteString>> partitions,
            TableSpec stored,
            Schema schema,
            int[] bounded)
            throws IOException {
        StoredField layout = IcebergSchemas.layout(stored, lake, schema);
        List<LakeFile> files = new ArrayList<>();
        for (FileScanTask task : list(
                        lake,
                        snapshot,
                        scanned -> partitions
                                .map(keys -> IcebergPartitions.filter(stored, schema, scanned, keys))
                                .orElse(Expressions.alwaysTrue()),
                        Arrays.stream(bounded)
                                .mapToObj(
                                        column -> Layouts.child(layout, column).getId())
                                .collect(toSet()))
                .values()) {
            DataFile data = task.file();
            if (data.format() != FileFormat.PARQUET) {
                throw folder.unreadable(data.location() + " is not Parquet");
            }
            LakeFile.Builder file = LakeFile.newBuilder()
                    .setPath(data.location())
                    .setLength(data.fileSizeInBytes())
                    .setRows(data.recordCount())
                    .setPartitionKey(IcebergPartitions.key(folder, stored, schema, task))
                    .setLayout(layout);
            addDeletes(task.deletes(), file);
            for (int column : bounded) {
                if (Layouts.child(layout, column).hasId()) {
                    file.putBounds(
                            column,
                            IcebergMetrics.bounds(
                                    data,
                                    schema.columns().get(column),
                                    stored.schema().column(column).type()));
                }
            }
            files.add(file.build());
        }
        return files;
    }

    private void addDeletes(List<DeleteFile> deletes, LakeFile.Builder file) throws IOException {
        if (deletes.size() == 1 && ContentFileUtil.isDV(deletes.get(0))) {
            DeleteFile vector = deletes.get(0);
            file.setDeletedRows(vector.recordCount())
                    .setVector(DeletionVector.newBuilder()
                            .setPath(vector.location())
                            .setOffset(vector.contentOffset())
                            .setLength(Math.toIntExact(vector.contentSizeInBytes())));
        } else if (deletes.stream()
                .anyMatch(one -> one.format() != FileFormat.PARQUET || one.content() != FileContent.POSITION_DELETES)) {
            throw folder.unreadable(file.getPath() + " has equality deletes, or deletes that are not Parquet");
        } else if (!deletes.isEmpty()) {
            file.setDeletes(PositionDeletes.encode(
                    deletes.stream().map(DeleteFile::location).sorted().toList()));
            // Several may overlap, and one that another tool wrote may be about other data files too.
            boolean counted = deletes.size() == 1
                    && FileNames.of(deletes.get(0).location()).startsWith(FileNames.DELETES);
            file.setDeletedRows(
                    counted
                            ? deletes.get(0).recordCount()
                            : PositionDeletes.read(folder, file.build()).getLongCardinality());
        }
    }

    /**
     * A Puffin file of deletion vectors from format version 3 on, and before that a Parquet file for each data file.
     */
    List<FileDeletes> writeDeletes(Table lake, Map<LakeFile, RoaringBitmap> positions) throws IOException {
        List<FileDeletes> written = new ArrayList<>();
        if (TableUtil.formatVersion(lake) < 3) {
            for (Map.Entry<LakeFile, RoaringBitmap> file : positions.entrySet()) {
                written.add(FileDeletes.newBuilder()
                        .setTarget(file.getKey())
                        .setFile(PositionDeletes.write(folder, file.getKey(), file.getValue()))
                        .build());
            }
            return written;
        }
        Path path = new Path(folder.data(), FileNames.DELETES + UUID.randomUUID() + ".puffin");
        try (PuffinWriter puffin = Puffin.write(HadoopOutputFile.fromPath(path, folder.hadoop()))
                .createdBy("Firth")
                .build()) {
            positions.forEach((file, deleted) -> {
                BlobMetadata blob = puffin.write(new Blob(
                        StandardBlobTypes.DV_V1,
                        List.of(MetadataColumns.ROW_POSITION.fieldId()),
                        -1,
                        -1,
                        ByteBuffer.wrap(DeletionVectors.encode(deleted)),
                        null,
                        Map.of(
                                "referenced-data-file",
                                file.getPath(),
                                "cardinality",
                                Long.toString(deleted.getLongCardinality()))));
                written.add(
                        DeletionVectors.describe(file, deleted, path, blob.offset(), Math.toIntExact(blob.length())));
            });
            puffin.finish();
            return written.stream()
                    .map(deletes -> deletes.toBuilder()
                            .setFile(deletes.getFile().toBuilder().setLength(puffin.fileSize()))
                            .build())
                    .toList();
        }
    }
}
