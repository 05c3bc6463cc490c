package io.firth.lake.paimon;

import com.google.protobuf.ByteString;
import io.firth.lake.format.Layouts;
import io.firth.lake.parquet.DataFileWriter;
import io.firth.lake.parquet.ParquetRows;
import io.firth.proto.LakeFile;
import io.firth.proto.StoredField;
import io.firth.row.Cells;
import io.firth.row.RowView;
import io.firth.spec.Partitions;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.serializer.InternalRowSerializer;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.DataFilePathFactory;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.RowType;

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

    /** {@code columns} are some of the table's, and with {@code kinds} each row ends in whether it is a delete. */
    ParquetRows read(DataFileMeta file, int[] columns, boolean kinds) throws IOException {
        List<Field> wanted = new ArrayList<>(folder.table().fields(columns));
        StoredField.Builder layout =
                Layouts.select(PaimonLayouts.forReading(folder, lake.schema(), folder.schema(file.schemaId())), columns)
                        .toBuilder();
        if (kinds) {
            wanted.add(RunWriter.VALUE_KIND);
            layout.addChildrenBuilder().setName(RunWriter.VALUE_KIND.name());
        }
        return new ParquetRows(
                folder.parquet(),
                LakeFile.newBuilder()
                        .setPath(paths.toPath(file).toString())
                        .setLength(file.fileSize())
                        .build(),
                wanted,
                layout.build(),
                new Cells(wanted.size()));
    }

    /** {@code fields} are the same columns as Paimon knows them. */
    DataFileWriter open(List<Field> columns, List<DataField> fields) {
        return new DataFileWriter(
                folder.parquet(),
                columns,
                PaimonLayouts.forWriting(columns, fields),
                partitionKey,
                number -> new org.apache.hadoop.fs.Path(paths.newPath().toUri()));
    }
}
