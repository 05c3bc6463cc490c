package io.firth.lake.lance;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.client.arrow.ArrowBatches;
import io.firth.lake.contract.LakeFixture;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.table.Row;
import io.firth.testing.Rows;
import io.firth.testing.TestCluster;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.lance.CommitBuilder;
import org.lance.Dataset;
import org.lance.Fragment;
import org.lance.FragmentMetadata;
import org.lance.Transaction;
import org.lance.cleanup.CleanupPolicy;
import org.lance.ipc.LanceScanner;
import org.lance.ipc.ScanOptions;
import org.lance.operation.Append;

/** Lance's own library as another tool. */
final class LanceFixture implements LakeFixture {
    private static final BufferAllocator ALLOCATOR = new RootAllocator();

    static Dataset open(TableSpec table) {
        return Dataset.open()
                .allocator(ALLOCATOR)
                .uri(table.meta().getLakeLocation())
                .build();
    }

    @Override
    public TableOptions.Lake kind() {
        return TableOptions.Lake.LANCE;
    }

    @Override
    public List<Row> read(TableSpec table) throws Exception {
        return scan(table, new ScanOptions.Builder());
    }

    /** Returns the table's columns among those that the scan has. */
    static List<Row> scan(TableSpec table, ScanOptions.Builder options) throws Exception {
        List<Row> rows = new ArrayList<>();
        try (Dataset dataset = open(table);
                LanceScanner scanner = dataset.newScan(options.build());
                ArrowReader batches = scanner.scanBatches()) {
            while (batches.loadNextBatch()) {
                List<FieldVector> columns = batches.getVectorSchemaRoot().getFieldVectors().stream()
                        .filter(vector -> table.schema().find(vector.getName()) >= 0)
                        .toList();
                rows.addAll(TestCluster.rowsOf(new VectorSchemaRoot(columns), table.schema()));
            }
        }
        return rows;
    }

    @Override
    public void append(TableSpec table, Row row) {
        try (Dataset dataset = open(table);
                VectorSchemaRoot root = VectorSchemaRoot.create(dataset.getSchema(), ALLOCATOR)) {
            ArrowBatches.load(Rows.batch(table.schema().columns(), List.of(row)), root, ALLOCATOR);
            List<FragmentMetadata> fragments = Fragment.write()
                    .datasetUri(table.meta().getLakeLocation())
                    .allocator(ALLOCATOR)
                    .data(root)
                    .dataStorageVersion(dataset.getLanceFileFormatVersion())
                    .execute();
            new CommitBuilder(dataset)
                    .execute(new Transaction(
                            dataset.version(),
                            Append.builder().fragments(fragments).build()))
                    .close();
        }
    }

    @Override
    public void addColumn(TableSpec table) {
        try (Dataset dataset = open(table)) {
            dataset.addColumns(List.of(Field.nullable("foreign", ArrowType.Utf8.INSTANCE)));
        }
    }

    @Override
    public void compact(TableSpec table) {
        try (Dataset dataset = open(table)) {
            long before = dataset.version();
            dataset.compact();
            assertThat(dataset.latestVersion()).isGreaterThan(before);
        }
    }

    @Override
    public void expireSnapshots(TableSpec table) {
        try (Dataset dataset = open(table)) {
            dataset.cleanupWithPolicy(CleanupPolicy.builder()
                    .withBeforeVersion(dataset.version())
                    .withErrorIfTaggedOldVersions(false)
                    .withDeleteUnverified(true)
                    .build());
        }
    }
}
