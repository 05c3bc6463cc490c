package io.firth.lake.paimon;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Comparator.comparingLong;

import com.google.common.collect.Multimaps;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import io.firth.batch.RowBatch;
import io.firth.lake.format.Batches;
import io.firth.lake.format.LakeColumns;
import io.firth.lake.format.Layouts;
import io.firth.proto.LakeFile;
import io.firth.proto.StoredField;
import io.firth.row.ByteSink;
import io.firth.row.ByteSource;
import io.firth.spec.Partitions;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.paimon.Snapshot;
import org.apache.paimon.deletionvectors.DeletionVector;
import org.apache.paimon.fs.Path;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.DeletionFile;
import org.apache.paimon.table.source.RawFile;
import org.apache.paimon.table.source.snapshot.SnapshotReader;
import org.roaringbitmap.RoaringBitmap;

/** Lists and reads the Parquet files of Paimon snapshots. */
final class PaimonFiles {
    private final PaimonFolder folder;
    private final TableSpec table;

    PaimonFiles(PaimonFolder folder) {
        this.folder = folder;
        table = folder.table();
    }

    List<DataSplit> splits(long snapshotId, Set<ByteString> partitions) {
        if (partitions.isEmpty() || snapshotId < Snapshot.FIRST_SNAPSHOT_ID) {
            return List.of();
        }
        FileStoreTable paimon = folder.open(Map.of());
        SnapshotReader reader = paimon.newSnapshotReader().withSnapshot(snapshotId);
        List<Field> columns = table.fields(table.partitionColumns());
        if (!columns.isEmpty()) {
            org.apache.paimon.data.serializer.InternalRowSerializer rows =
                    new org.apache.paimon.data.serializer.InternalRowSerializer(
                            paimon.schema().logicalPartitionType());
            reader.withPartitionFilter(partitions.stream()
                    .map(key -> rows.toBinaryRow(PaimonValues.copyOf(columns, Partitions.values(table, key)))
                            .copy())
                    .toList());
        }
        return reader.read().dataSplits();
    }

    /** One for each bucket, so that its reader sees every version of a key. */
    List<DataSplit> mergingSplits(long snapshotId, ByteString partition) {
        return Multimaps.index(splits(snapshotId, Set.of(partition)), DataSplit::bucket).asMap().values().stream()
                .map(List::copyOf)
                .map(parts -> {
                    DataSplit first = parts.get(0);
                    DataSplit.Builder whole = DataSplit.builder()
                            .withSnapshot(snapshotId)
                            .withPartition(first.partition())
                            .withBucket(first.bucket())
                            .withBucketPath(first.bucketPath())
                            .withDataFiles(parts.stream()
                                    .flatMap(part -> part.dataFiles().stream())
                                    .toList())
                            .rawConvertible(false);
                    if (first.deletionFiles().isPresent()) {
                        whole.withDataDeletionFiles(parts.stream()
                                .flatMap(part -> part.deletionFiles().orElseThrow().stream())
                                .toList());
                    }
                    return whole.build();
                })
                .toList();
    }

    Set<ByteString> partitions(long snapshotId) {
        if (snapshotId < Snapshot.FIRST_SNAPSHOT_ID) {
            return Set.of();
        }
        PaimonView values = new PaimonView(table.fields(table.partitionColumns()));
        return folder.open(Map.of()).newSnapshotReader().withSnapshot(snapshotId).partitions().stream()
                .map(partition -> Partitions.key(table, values.of(partition)))
                .collect(Collectors.toSet());
    }

    List<LakeFile> list(long snapshotId, Set<ByteString> partitions, int[] bounded) throws IOException {
        if (partitions.isEmpty()) {
            return List.of();
        }
        TableSchema schema = schemaOf(snapshotId);
        TableSpec stored = PaimonSchemas.versionOf(table, schema);
        return LakeColumns.files(
                table, stored, bounded, columns -> list(snapshotId, partitions, stored, schema, columns));
    }

    private List<LakeFile> list(
            long snapshotId, Set<ByteString> partitions, TableSpec stored, TableSchema schema, int[] bounded)
            throws IOException {
        record Listed(long after, long sequence, LakeFile file) {}
        List<Listed> files = new ArrayList<>();
        PaimonView partition = new PaimonView(table.fields(table.partitionColumns()));
        PartitionFolders folders = new PartitionFolders(folder);
        // Before the paths are worked out, since a round may switch the naming meanwhile.
        boolean zoned = folders.areZoned();
        List<DataSplit> splits = splits(snapshotId, partitions);

        Map<Long, StoredField> layouts = new HashMap<>();
        for (DataSplit split : splits) {
            List<RawFile> raw = split.convertToRawFiles()
                    .orElseThrow(() -> folder.diverged("snapshot " + snapshotId + " has files that are not merged"));
            ByteString key = Partitions.key(table, partition.of(split.partition()));
            for (int i = 0; i < raw.size(); i++) {
                DataFileMeta meta = split.dataFiles().get(i);
                if (!raw.get(i).format().equals("parquet")) {
                    throw folder.parquet().unreadable(meta.fileName() + " is not Parquet");
                }
                String path = raw.get(i).path();
                LakeFile.Builder file = LakeFile.newBuilder()
                        .setPath(zoned ? folders.find(new Path(path)).toString() : path)
                        .setLength(meta.fileSize())
                        .setRows(meta.rowCount())
                        .setPartitionKey(key)
                        .setLayout(layouts.computeIfAbsent(
                                meta.schemaId(), id -> PaimonLayouts.forReading(folder, schema, folder.schema(id))));
                for (int column : bounded) {
                    file.putBounds(
                            column,
                            PaimonStatistics.bounds(
                                    meta,
                                    folder.schema(meta.schemaId()),
                                    Layouts.child(file.getLayout(), column).getName(),
                                    stored.schema().column(column)));
                }
                Optional<Origin> origin = folder.hasPrimaryKey()
                        ? Optional.of(new Origin(split.bucket(), 0))
                        : Origin.of(table, meta.fileName());
                origin.ifPresent(known -> file.setBucket(known.bucket()));
                DeletionFile deletes = split.deletionFiles().isPresent()
                        ? split.deletionFiles().get().get(i)
                        : null;
                if (deletes != null) {
                    file.setDeletes(encode(deletes)).setDeletedRows(count(deletes));
                }
                files.add(new Listed(origin.map(Origin::after).orElse(0L), meta.minSequenceNumber(), file.build()));
            }
        }
        return files.stream()
                .sorted(comparingLong(Listed::after).thenComparingLong(Listed::sequence))
                .map(Listed::file)
                .toList();
    }

    /** An adopted snapshot may be from before its table's last change of columns, with which it was adopted. */
    private TableSchema schemaOf(long snapshotId) {
        return snapshotId <= folder.adoptedSnapshot()
                ? folder.schema()
                : folder.schema(folder.snapshots().snapshot(snapshotId).schemaId());
    }

    private long count(DeletionFile deletes) throws IOException {
        return deletes.cardinality() != null
                ? deletes.cardinality()
                : DeletionVector.read(folder.files(), deletes).getCardinality();
    }

    /** The rows in a snapshot's files, less those that its deletion vectors name. */
    long liveRows(long snapshotId) throws IOException {
        long rows = 0;
        for (DataSplit split : folder.open(Map.of())
                .newSnapshotReader()
                .withSnapshot(snapshotId)
                .read()
                .dataSplits()) {
            rows += split.rowCount();
            for (DeletionFile deletes : split.deletionFiles().orElse(List.of())) {
                if (deletes != null) {
                    rows -= count(deletes);
                }
            }
        }
        return rows;
    }

    // Firth's own form, since it lies in stream checkpoints and must outlast changes to Paimon's.
    private static ByteString encode(DeletionFile deletes) {
        ByteSink out = new ByteSink();
        out.putVarint(deletes.offset());
        out.putVarint(deletes.length());
        out.put(deletes.path().getBytes(UTF_8));
        return UnsafeByteOperations.unsafeWrap(out.copy());
    }

    RoaringBitmap deletedPositions(LakeFile file) throws IOException {
        ByteSource in = new ByteSource()
                .pointTo(file.getDeletes().toByteArray(), 0, file.getDeletes().size());
        long offset = in.getVarint();
        long length = in.getVarint();
        DeletionFile deletes =
                new DeletionFile(new String(in.array(), in.position(), in.remaining(), UTF_8), offset, length, null);
        RoaringBitmap positions = new RoaringBitmap();
        DeletionVector.read(folder.files(), deletes)
                .forEachDeletedPosition(position -> positions.add(Math.toIntExact(position)));
        return positions;
    }

    Batches read(LakeFile file, int[] columns) throws IOException {
        if (columns.length == 0) {
            Iterator<RowBatch> counted = List.of(new RowBatch(Math.toIntExact(file.getRows()), List.of()))
                    .iterator();
            return () -> counted.hasNext() ? counted.next() : null;
        }
        return folder.parquet().read(file, columns);
    }
}
