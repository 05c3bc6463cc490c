package io.firth.lake.parquet;

import com.google.protobuf.ByteString;
import io.firth.lake.contract.LakeFixture;
import io.firth.lake.contract.LakeTesting;
import io.firth.lake.format.Batches;
import io.firth.lake.format.FileSystems;
import io.firth.proto.LakeFile;
import io.firth.row.JavaRow;
import io.firth.row.JavaValues;
import io.firth.spec.TableSpec;
import io.firth.table.Row;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.apache.hadoop.fs.Path;

/** What the fixtures of Iceberg and Delta share: writing and reading Parquet as another tool. */
public abstract class ParquetFixture implements LakeFixture {
    protected abstract TableLog log(TableSpec table);

    protected static LakeFolder folder(TableSpec table) {
        return new LakeFolder(
                table,
                FileSystems.configure(LakeTesting.HADOOP.get(), table.meta().getLakeLocation()));
    }

    private ParquetLake lake(TableSpec table) {
        return new ParquetLake(folder(table), log(table));
    }

    /** Of the latest version. */
    protected List<LakeFile> files(TableSpec table) throws IOException {
        long latest = log(table).head().latest();
        return lake(table).files(latest, lake(table).partitions(latest));
    }

    /** Neither format's core library reads data files. */
    @Override
    public List<Row> read(TableSpec table) throws IOException {
        ParquetLake lake = lake(table);
        List<Row> rows = new ArrayList<>();
        for (LakeFile file : files(table)) {
            try (Batches batches = lake.liveRows(file, table.allColumns())) {
                batches.forEachRow((row, change) ->
                        rows.add(JavaValues.toRow(table.schema().columns(), row)));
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
                log(table).layout(),
                new int[0])) {
            for (Row row : rows) {
                writer.write(view.of(row));
            }
            return writer.finish(ByteString.EMPTY);
        }
    }
}
