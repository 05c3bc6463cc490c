package io.firth.client;

import static org.awaitility.Awaitility.await;

import io.firth.client.rpc.Cluster;
import io.firth.client.write.StagedCommit;
import io.firth.proto.CommitRequest;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.testing.Rows;
import io.firth.testing.TestServer;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** A server with a connection that follows it through restarts. */
final class ConnectedServer extends TestServer {
    private Connection connection;

    @Override
    public void start() throws IOException {
        super.start();
        if (connection == null) {
            connection = new Connection(new Cluster(() -> List.of(address()), Map.of()));
        }
    }

    Connection connection() {
        return connection;
    }

    Admin admin() {
        return connection.admin();
    }

    Table create(TableDefinition definition) {
        return admin().createTable(TestTables.freshPath(), definition);
    }

    static void append(Table table, List<Row> rows) {
        try (AppendWriter writer = table.newAppendWriter()) {
            rows.forEach(writer::append);
        }
    }

    static void upsert(Table table, List<Row> rows) {
        try (UpsertWriter writer = table.newUpsertWriter()) {
            rows.forEach(writer::upsert);
        }
    }

    TableSpec spec(Table table) {
        return connection.cluster().table(table.path());
    }

    /** Stages rows as one attempt, and commits them. */
    void commit(Table table, List<Row> rows, CommitRequest.Builder request) {
        TableSpec spec = spec(table);
        try (StagedCommit commit = new StagedCommit(connection.cluster())) {
            commit.writer(spec).write(Rows.batch(spec.schema().columns(), rows), ChangeType.INSERT);
            commit.commit(request);
        }
    }

    /** Polls until the scanner has passed all that is written. */
    List<LogRecords> drain(Table table, LogScanner scanner) {
        List<BucketInfo> buckets = admin().listBuckets(table.path());
        List<LogRecords> records = new ArrayList<>();
        await().atMost(Duration.ofMinutes(1))
                .pollInSameThread()
                .pollInterval(Duration.ofMillis(1))
                .until(() -> {
                    records.addAll(scanner.poll(Duration.ofMillis(10)));
                    return buckets.stream()
                            .allMatch(
                                    bucket -> scanner.positions().getOrDefault(bucket.id(), 0L) >= bucket.endOffset());
                });
        return records;
    }

    List<LogRecords> records(Table table, LogScan scan) {
        try (LogScanner scanner = scan.open()) {
            return drain(table, scanner);
        }
    }

    List<Row> log(Table table) {
        return rowsOf(records(table, table.scanLog()));
    }

    static List<Row> rowsOf(List<LogRecords> batches) {
        return batches.stream()
                .flatMap(batch -> IntStream.range(0, batch.size()).mapToObj(batch::row))
                .toList();
    }

    @Override
    public void close() throws IOException {
        if (connection != null) {
            connection.close();
        }
        super.close();
    }
}
