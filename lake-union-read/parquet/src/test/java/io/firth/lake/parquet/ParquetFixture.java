package io.firth.lake.parquet;

import com.google.protobuf.ByteString;
import io.firth.lake.contract.LakeFixture;
import io.firth.lake.contract.LakeTesting;
import io.firth.lake.format.Batches;
import io.firth.proto.LakeFile;
import io.firth.proto.PartitionMeta;
import io.firth.row.JavaRow;
import io.firth.row.JavaValues;
import io.firth.spec.TableSpec;
import io.firth.table.Row;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import org.apache.hadoop.fs.Path;
import org.roaringbitmap.RoaringBitmap;

/** What the fixtures of Iceberg and Delta share: writing and reading Parquet as another tool. */
public abstract class ParquetFixture implements LakeFixture {
    protected abstract TableLog log(TableSpec table);

    protected static LakeFolder folder(TableSpec table) {
        return new LakeFolder(table, LakeTesting.HADOOP.get());
    }

    private ParquetLake lake(TableSpec table) {
        return new ParquetLake(folder(table), log(table));
    }

    /** Of the latest version. */
    protected List<LakeFile> files(TableSpec table) throws IOException {
        List<PartitionMeta> partitions =
                LakeTesting.CLUSTER.connection().cluster().describe(table.id()).getPartitionsList();
        return lake(table)
                .files(
                        log(table).head().latest(),
                        partitions.stream().map(PartitionMeta::getKey).collect(Collectors.toSet()));
    }

    /** Neither format's core library reads data files. */
    @Override
    public List<Row> read(TableSpec table) throws IOException {
        ParquetLake lake = lake(table);
        List<Row> rows = new ArrayList<>();
        for (LakeFile file : files(table)) {
            RoaringBitmap deleted = lake.deletedPositions(file);
            AtomicInteger position = new AtomicInteger();
            try (Batches batches = lake.read(file, table.allColumns())) {
                batches.forEachRow((row, change) -> {
                    if (!deleted.contains(position.getAndIncrement())) {
                        rows.add(JavaValues.toRow(table.schema().columns(), row));
                    }
                });
            }
        }
        return rows;
    }

    /** For a table without partitions. The file's name says nothing of buckets. */
    protected LakeFile write(TableSpec table, List<Row> rows) throws IOException {
        LakeFolder folder = folder(table);
        JavaRow view = new JavaRow(table.schema().columns());
        try (ParquetRowWriter writer = new ParquetRowWriter(
                folder,
                new Path(folder.path(), UUID.randomUUID() + ".parquet"),
                table.schema().columns(),
                log(table).fileSchema())) {
            for (Row row : rows) {
                writer.write(view.of(row));
            }
            return writer.finish(ByteString.EMPTY);
        }
    }

    @Override
    public void deleteSeams(TableSpec table) throws IOException {
        folder(table).files().delete(folder(table).seams(), true);
    }
}
