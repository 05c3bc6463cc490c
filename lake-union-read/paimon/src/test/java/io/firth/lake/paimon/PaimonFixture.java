package io.firth.lake.paimon;

import io.firth.lake.contract.LakeFixture;
import io.firth.lake.contract.LakeTesting;
import io.firth.lake.format.FileSystems;
import io.firth.row.JavaRow;
import io.firth.row.JavaValues;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import io.firth.table.Row;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.paimon.append.AppendCompactTask;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.operation.BaseAppendFileStoreWrite;
import org.apache.paimon.options.ExpireConfig;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.types.DataTypes;

/** Paimon's library, used as another tool would. */
final class PaimonFixture implements LakeFixture {
    static PaimonFolder folder(TableSpec table) {
        return new PaimonFolder(
                table,
                FileSystems.configure(LakeTesting.HADOOP.get(), table.meta().getLakeLocation()));
    }

    private static FileStoreTable open(TableSpec table) {
        return folder(table).open(Map.of());
    }

    @Override
    public TableOptions.Lake kind() {
        return TableOptions.Lake.PAIMON;
    }

    @Override
    public List<Row> read(TableSpec table) throws IOException {
        List<Field> columns = table.schema().columns();
        ReadBuilder reading = open(table).newReadBuilder();
        List<Row> rows = new ArrayList<>();
        reading.newRead()
                .createReader(reading.newScan().plan())
                .forEachRemaining(row -> rows.add(JavaValues.toRow(columns, new PaimonView(columns).of(row))));
        return rows;
    }

    @Override
    public void append(TableSpec table, Row row) throws Exception {
        List<Field> columns = table.schema().columns();
        prepare(table, writer -> writer.write(PaimonValues.copyOf(columns, new JavaRow(columns).of(row))))
                .close();
    }

    @Override
    public void addColumn(TableSpec table) throws Exception {
        folder(table).schemas().commitChanges(SchemaChange.addColumn("extra", DataTypes.INT()));
    }

    @Override
    public void compact(TableSpec table) throws Exception {

        if (folder(table).hasPrimaryKey()) {
            prepareKeyedCompaction(table).close();
            return;
        }
        FileStoreTable paimon = open(table);
        BaseAppendFileStoreWrite writer =
                (BaseAppendFileStoreWrite) paimon.store().newWrite("outside");
        try (BatchTableCommit commit = paimon.newBatchWriteBuilder().newCommit()) {
            List<CommitMessage> rewritten = new ArrayList<>();
            for (DataSplit split : paimon.newSnapshotReader().read().dataSplits()) {
                rewritten.add(new AppendCompactTask(split.partition(), split.dataFiles()).doCompact(paimon, writer));
            }
            commit.commit(rewritten);
        } finally {
            writer.close();
        }
    }

    /** Closing it commits. */
    static AutoCloseable prepareKeyedCompaction(TableSpec table) throws Exception {
        return prepare(table, writer -> {
            for (DataSplit split : open(table).newSnapshotReader().read().dataSplits()) {
                writer.compact(split.partition(), split.bucket(), true);
            }
        });
    }

    @Override
    public void expireSnapshots(TableSpec table) {
        open(table)
                .newExpireSnapshots()
                .config(ExpireConfig.builder()
                        .snapshotRetainMin(1)
                        .snapshotRetainMax(1)
                        .snapshotTimeRetain(Duration.ZERO)
                        .build())
                .expire();
    }

    private interface Job {
        void run(BatchTableWrite writer) throws Exception;
    }

    private static AutoCloseable prepare(TableSpec table, Job job) throws Exception {
        BatchWriteBuilder writing = open(table).newBatchWriteBuilder();
        try (IOManager scratch = IOManager.create(LakeTesting.CLUSTER.scratch().toString());
                BatchTableWrite writer = writing.newWrite()) {
            writer.withIOManager(scratch);
            job.run(writer);
            List<CommitMessage> changes = writer.prepareCommit();
            return () -> {
                try (BatchTableCommit commit = writing.newCommit()) {
                    commit.commit(changes);
                }
            };
        }
    }

    @Override
    public String dataFolder() {
        return "bucket-0";
    }
}
