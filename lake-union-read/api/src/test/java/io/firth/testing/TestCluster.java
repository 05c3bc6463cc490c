package io.firth.testing;

import io.firth.client.Admin;
import io.firth.client.AppendWriter;
import io.firth.client.Connection;
import io.firth.client.UpsertWriter;
import io.firth.client.arrow.ArrowBatches;
import io.firth.client.read.Lease;
import io.firth.client.rpc.Cluster;
import io.firth.lake.Plan;
import io.firth.lake.Scan;
import io.firth.lake.Split;
import io.firth.lake.SplitReader;
import io.firth.lake.UnionTable;
import io.firth.lake.format.HadoopSettings;
import io.firth.lake.plan.RowCounts;
import io.firth.lake.plan.ScanRequest;
import io.firth.lake.plan.Version;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.Schema;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;

/** A server with a connection that follows it through restarts, and short ways to write and to union-read. */
public class TestCluster extends TestServer {
    private Connection connection;
    private BufferAllocator allocator;

    @Override
    public void start() throws IOException {
        super.start();
        if (connection == null) {
            connection = new Connection(new Cluster(() -> List.of(address()), Map.of()));
            allocator = new RootAllocator();
        }
        // Finds the new port now, since a lease's release is tried only once.
        connection.cluster().view();
    }

    public Connection connection() {
        return connection;
    }

    public Admin admin() {
        return connection.admin();
    }

    public TablePath create(TableDefinition definition) {
        return admin().createTable(TestTables.freshPath(), definition).path();
    }

    public TableSpec spec(TablePath path) {
        return connection.cluster().table(path);
    }

    /** Appends or upserts, as the table's kind asks. */
    public void write(TablePath path, List<Row> rows) {
        write(connection, path, rows);
    }

    public static void write(Connection connection, TablePath path, List<Row> rows) {
        if (connection.cluster().table(path).keyed()) {
            try (UpsertWriter writer = connection.table(path).newUpsertWriter()) {
                rows.forEach(writer::upsert);
            }
        } else {
            try (AppendWriter writer = connection.table(path).newAppendWriter()) {
                rows.forEach(writer::append);
            }
        }
    }

    /** Takes whole rows, of which only the keys count. */
    public void delete(TablePath path, List<Row> rows) {
        int[] key = spec(path).primaryKey();
        try (UpsertWriter writer = connection.table(path).newUpsertWriter()) {
            rows.forEach(row -> writer.delete(Rows.project(row, key)));
        }
    }

    public Scan scan(TablePath path) {
        return UnionTable.open(connection, path, hadoopSettings()).scan();
    }

    protected Map<String, String> hadoopSettings() {
        return Map.of();
    }

    /** From metadata alone. */
    public long count(TablePath path, Version version) {
        TableSpec table = spec(path);
        return RowCounts.count(
                ScanRequest.everything(table).at(version),
                Lease.named(connection.cluster(), table.id(), "count", Duration.ofMinutes(10)),
                HadoopSettings.lazily(hadoopSettings()));
    }

    public SplitReader reader() {
        return new SplitReader(connection, allocator).withHadoopSettings(hadoopSettings());
    }

    public List<Row> read(TablePath path) {
        return read(path, scan(path));
    }

    public List<Row> read(TablePath path, Scan scan) {
        try (Plan plan = scan.plan()) {
            return read(path, plan.splits(), reader());
        }
    }

    /** Each split travels as bytes first, as it would to another process. */
    public List<Row> read(TablePath path, List<Split> splits, SplitReader reader) {
        return read(spec(path).schema(), splits, reader);
    }

    public static List<Row> read(Schema schema, List<Split> splits, SplitReader reader) {
        List<Row> rows = new ArrayList<>();
        for (Split split : splits) {
            try (ArrowReader batches = reader.read(Split.fromBytes(split.toBytes()))) {
                while (batches.loadNextBatch()) {
                    rows.addAll(rowsOf(batches.getVectorSchemaRoot(), schema));
                }
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
        return rows;
    }

    public static List<Row> rowsOf(VectorSchemaRoot batch, Schema schema) {
        List<Field> fields = batch.getFieldVectors().stream()
                .map(vector -> schema.column(schema.indexOf(vector.getName())))
                .toList();
        return Rows.of(fields, ArrowBatches.read(batch, fields));
    }

    /** Fails if a reader has leaked Arrow memory. */
    @Override
    public void close() throws IOException {
        if (connection != null) {
            connection.close();
            connection = null;
        }
        super.close();
        if (allocator != null) {
            allocator.close();
        }
    }
}
