package io.firth.bench.scale;

import static com.google.common.base.Preconditions.checkState;

import io.firth.bench.Bench;
import io.firth.bench.server.Servers;
import io.firth.client.AppendWriter;
import io.firth.client.Connection;
import io.firth.client.Table;
import io.firth.client.UpsertWriter;
import io.firth.lake.UnionTable;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** One server, at a size and at ten times that. */
public final class Scale {
    static final TableDefinition NARROW =
            TableDefinition.of(Field.of("id", DataType.BIGINT), Field.of("p", DataType.BIGINT));
    private static final int BUCKETS_PER_PARTITION = 100;
    private static final Duration IDLE = Duration.ofSeconds(30);

    private interface Filling {
        void fill(Connection connection) throws Exception;
    }

    private final Bench bench;

    private Scale(Bench bench) {
        this.bench = bench;
    }

    public static void main(String[] arguments) throws Exception {
        Scale scale = new Scale(Bench.of(arguments));
        scale.groups();
        for (int times : List.of(1, 10)) {
            scale.tables(scale.bench.rows(1000 * times));
            scale.buckets(scale.bench.rows(10_000 * times));
        }
        scale.wideRows();
        scale.scans();
    }

    private void groups() throws Exception {
        for (int groups : bench.wants("small commits") ? List.of(4, 40) : List.<Integer>of()) {
            Map<String, String> environment = Map.of(
                    "FIRTH_CONF_REPLICATION_GROUPS",
                    Integer.toString(groups),
                    "FIRTH_JAVA_OPTS",
                    "-XX:MaxDirectMemorySize=1g");
            try (Servers servers = Servers.firth(bench.folder(), environment);
                    Connection connection = Connection.open(servers.address())) {
                new RestCommits(servers, connection).measure(bench, groups + " groups");
            }
        }
    }

    /** Each has a lake, and no row that waits for it. Every tenth has rows and no lake. */
    private void tables(int count) throws Exception {
        measure(
                count + " tables",
                true,
                connection -> Clients.all(count, 16, number -> {
                    Table table = connection
                            .admin()
                            .createTable(
                                    TablePath.parse("t" + number),
                                    NARROW.withOption("table.datalake.enabled", Boolean.toString(number % 10 != 0)));
                    if (number % 10 == 0) {
                        append(table, 10, 1);
                    }
                }));
    }

    private void buckets(int count) throws Exception {
        measure(count + " buckets", false, connection -> {
            int partitions = Math.max(1, count / BUCKETS_PER_PARTITION);
            append(
                    connection
                            .admin()
                            .createTable(
                                    TablePath.parse("t0"),
                                    NARROW.partitionedBy("p")
                                            .withOption("bucket.key", "id")
                                            .withOption("bucket.num", Integer.toString(BUCKETS_PER_PARTITION))),
                    8L * count,
                    partitions);
        });
    }

    private static void append(Table table, long rows, int partitions) {
        try (AppendWriter writer = table.newAppendWriter()) {
            LongStream.range(0, rows).forEach(id -> writer.append(Row.of(id, id * partitions / rows)));
        }
    }

    private void measure(String system, boolean commits, Filling filling) throws Exception {
        if (Stream.of("filling", "planning a scan", "idle CPU", "restart")
                .noneMatch(job -> bench.wants(job + ", " + system))) {
            return;
        }
        Path folder = bench.folder();
        try (Servers servers = Servers.firth(folder);
                Connection connection = Connection.open(servers.address())) {
            bench.once().time("filling", system, () -> {
                filling.fill(connection);
                return "";
            });
            bench.repeat(2, (recorder, run) -> recorder.time("planning a scan", system, () -> plan(connection)));
            if (commits) {
                new RestCommits(servers, connection).measure(bench, system);
            }
        }
        long began = System.nanoTime();
        try (Servers servers = Servers.firth(folder);
                Connection connection = Connection.open(servers.address())) {
            String unused = plan(connection);
            bench.once()
                    .value("restart, to the first plan", system, "ms", (double) (System.nanoTime() - began) / 1e6, "");

            // A new leader looks at every table once, in its first housekeeping.

            Thread.sleep(IDLE.toMillis() * 3 / 2);
            Duration before = servers.storage().cpuTime();
            Thread.sleep(IDLE.toMillis());
            bench.once()
                    .value(
                            "idle CPU",
                            system,
                            "% of a core",
                            100.0
                                    * (double) servers.storage()
                                            .cpuTime()
                                            .minus(before)
                                            .toMillis()
                                    / (double) IDLE.toMillis(),
                            "");
            bench.once()
                    .value(
                            "peak memory after a restart",
                            system,
                            "MB",
                            servers.storage().peakMegabytes(),
                            "");
        }
    }

    private static String plan(Connection connection) {
        UnionTable.open(connection, TablePath.parse("t0")).scan().plan().close();
        return "";
    }

    private void wideRows() throws Exception {
        String job = "wide keyed rows";
        if (!bench.wants(job)) {
            return;
        }
        try (Servers servers = Servers.firth(bench.folder());
                Connection connection = Connection.open(servers.address())) {
            bench.repeat(1, (recorder, run) -> {
                for (int columns : List.of(100, 400, 4000)) {
                    Table table = connection
                            .admin()
                            .createTable(
                                    TablePath.parse("w" + columns + "_" + run),
                                    TableDefinition.of(IntStream.range(0, columns)
                                                    .mapToObj(i -> Field.of("c" + i, DataType.BIGINT))
                                                    .toArray(Field[]::new))
                                            .withPrimaryKey("c0"));
                    int rows = bench.rows(20_000_000) / columns;
                    long began = System.nanoTime();
                    try (UpsertWriter writer = table.newUpsertWriter()) {
                        for (long id = 0; id < rows; id++) {
                            long first = id;
                            writer.upsert(Row.of(LongStream.range(0, columns)
                                    .mapToObj(i -> first * (i + 1) % 1_000_003)
                                    .toArray()));
                        }
                    }
                    recorder.value(
                            job,
                            columns + " columns",
                            "ns a value",
                            (double) (System.nanoTime() - began) / rows / columns,
                            "");
                }
            });
        }
    }

    /** Their leases are left to lapse, as Spark's are. */
    private void scans() throws Exception {
        String job = "plans of 4,096 buckets";
        if (!bench.wants(job)) {
            return;
        }
        try (Servers servers = Servers.firth(bench.folder());
                Connection connection = Connection.open(servers.address())) {
            Table table = connection
                    .admin()
                    .createTable(
                            TablePath.parse("t0"),
                            NARROW.withOption("bucket.key", "id").withOption("bucket.num", "4096"));
            append(table, 100_000, 1);
            int plans = bench.rows(2000);
            long began = System.nanoTime();
            Clients.all(
                    plans,
                    2,
                    number -> checkState(!UnionTable.open(connection, table.path())
                            .scan()
                            .plan()
                            .splits()
                            .isEmpty()));
            bench.once()
                    .value(job, plans + " leases", "plans/s", plans * 1e9 / (double) (System.nanoTime() - began), "");
        }
    }
}
