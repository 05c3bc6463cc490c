package io.firth.lake.iceberg;

import io.firth.lake.parquet.ParquetFixture;
import io.firth.proto.LakeFile;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.table.Row;
import java.io.IOException;
import java.util.List;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.Table;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.types.Types;

final class IcebergFixture extends ParquetFixture {
    @Override
    public TableOptions.Lake kind() {
        return TableOptions.Lake.ICEBERG;
    }

    @Override
    protected IcebergLog log(TableSpec table) {
        return new IcebergLog(folder(table));
    }

    Table load(TableSpec table) throws IOException {
        return new IcebergHome(folder(table)).existing();
    }

    private DataFile dataFile(TableSpec table, List<Row> rows) throws IOException {
        LakeFile file = write(table, rows);
        return DataFiles.builder(PartitionSpec.unpartitioned())
                .withPath(file.getPath())
                .withFileSizeInBytes(file.getLength())
                .withRecordCount(file.getRows())
                .build();
    }

    @Override
    public void append(TableSpec table, Row row) throws IOException {
        load(table).newAppend().appendFile(dataFile(table, List.of(row))).commit();
    }

    @Override
    public void addColumn(TableSpec table) throws IOException {
        load(table).updateSchema().addColumn("foreign", Types.IntegerType.get()).commit();
    }

    @Override
    public void compact(TableSpec table) throws IOException {
        rewrite(table, read(table));
    }

    void rewrite(TableSpec table, List<Row> rows) throws IOException {
        Table lake = load(table);
        RewriteFiles rewrite = lake.newRewrite()
                .validateFromSnapshot(lake.currentSnapshot().snapshotId())
                .addFile(dataFile(table, rows));
        try (CloseableIterable<FileScanTask> tasks = lake.newScan().planFiles()) {
            tasks.forEach(task -> rewrite.deleteFile(task.file()));
        }
        rewrite.commit();
    }

    @Override
    public void expireSnapshots(TableSpec table) throws IOException {
        load(table).expireSnapshots().expireOlderThan(Long.MAX_VALUE).commit();
    }
}
