package io.firth.lake.paimon;

import com.google.protobuf.ByteString;
import io.firth.lake.parquet.DataFileWriter;
import io.firth.lake.parquet.ParquetRows;
import io.firth.lake.parquet.ParquetSchemas;
import io.firth.proto.LakeFile;
import io.firth.row.RowView;
import io.firth.spec.Partitions;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.serializer.InternalRowSerializer;
import org.apache.paimon.format.FileFormat;
import org.apache.paimon.format.parquet.ParquetSchemaConverter;
import org.apache.paimon.fs.Path;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.DataFilePathFactory;
import org.apache.paimon.shade.org.apache.parquet.schema.GroupType;
import org.apache.paimon.shade.org.apache.parquet.schema.Type;
import org.apache.paimon.statistics.SimpleColStatsCollector;
import org.apache.paimon.stats.SimpleStats;
import org.apache.paimon.stats.SimpleStatsConverter;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.DataTypeFamily;
import org.apache.paimon.types.RowType;
import org.apache.parquet.schema.MessageType;

/** The data files in one of a partition's bucket folders. Firth writes and reads them itself, since Paimon sizes its batches and pages in rows. */
final class PartitionFiles {
    private final PaimonFolder folder;
    private final FileStoreTable lake;
    private final ByteString partitionKey;
    private final BinaryRow partition;
    private final DataFilePathFactory paths;

    PartitionFiles(PaimonFolder folder, FileStoreTable lake, ByteString partitionKey, int bucket) {
        this.folder = folder;
        this.lake = lake;
        this.partitionKey = partitionKey;
        TableSpec table = folder.table();
        partition = table.partitionColumns().length == 0
                ? BinaryRow.EMPTY_ROW
                : binary(
                        lake.schema().logicalPartitionType(),
                        table.fields(table.partitionColumns()),
                        Partitions.values(table, partitionKey));
        paths = lake.store().pathFactory().createDataFilePathFactory(partition, bucket);
    }

    static BinaryRow binary(RowType type, List<Field> fields, RowView values) {
        return new InternalRowSerializer(type)
                .toBinaryRow(PaimonValues.copyOf(fields, values))
                .copy();
    }

    BinaryRow partition() {
        return partition;
    }

    FileStoreTable lake() {
        return lake;
    }

    ParquetRows read(DataFileMeta file, List<Field> columns) throws IOException {
        return folder.read(paths.toPath(file).toString(), columns);
    }

    /** {@code fields} are the same columns as Paimon knows them. */
    DataFileWriter open(List<Field> columns, List<DataField> fields) {
        GroupType paimons = ParquetSchemaConverter.convertToParquetMessageType(new RowType(fields));
        MessageType schema = ParquetSchemas.of(columns, new ParquetSchemas.Dialect() {
            @Override
            public int fieldId(List<Integer> path) {
                Type field = paimons;
                for (int position : path) {
                    GroupType parent = field.asGroupType();
                    // The fields of a list or a map are inside a repeated group.
                    boolean repeated = parent.getType(0).isRepetition(Type.Repetition.REPEATED);
                    field = (repeated ? parent.getType(0).asGroupType() : parent).getType(position);
                }
                return field.getId().intValue();
            }

            @Override
            public boolean hasWallClocks() {
                return true;
            }
        });
        return new DataFileWriter(
                folder.parquet(),
                columns,
                schema,
                partitionKey,
                number -> new org.apache.hadoop.fs.Path(paths.newPath().toUri()));
    }

    SimpleStats statistics(LakeFile file, RowType columns) throws IOException {
        SimpleColStatsCollector.Factory[] bounds = new SimpleColStatsCollector.Factory[columns.getFieldCount()];
        // A row group may have no statistics of a binary column, and Paimon would take those of the others for the
        // file's.
        Arrays.setAll(
                bounds,
                i -> SimpleColStatsCollector.from(
                        columns.getTypeAt(i).is(DataTypeFamily.BINARY_STRING) ? "none" : "truncate(16)"));
        return new SimpleStatsConverter(columns)
                .toBinaryAllMode(FileFormat.fileFormat(lake.coreOptions())
                        .createStatsExtractor(columns, bounds)
                        .orElseThrow()
                        .extract(folder.files(), new Path(file.getPath()), file.getLength()));
    }
}
