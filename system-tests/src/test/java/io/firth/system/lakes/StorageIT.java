package io.firth.system.lakes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.Streams;
import com.google.common.io.Closer;
import com.google.common.io.MoreFiles;
import com.google.common.util.concurrent.ForwardingExecutorService;
import com.google.common.util.concurrent.MoreExecutors;
import com.google.common.util.concurrent.Uninterruptibles;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.AppendWriter;
import io.firth.client.Connection;
import io.firth.client.Table;
import io.firth.client.rpc.Cluster;
import io.firth.lake.Plan;
import io.firth.lake.Split;
import io.firth.lake.SplitReader;
import io.firth.lake.UnionTable;
import io.firth.lake.format.FileSystems;
import io.firth.lake.format.HadoopSettings;
import io.firth.lake.tiering.BucketRunner;
import io.firth.lake.tiering.Round;
import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.system.rig.Jars;
import io.firth.system.rig.ServerProcess;
import io.firth.system.rig.SparkHome;
import io.firth.system.rig.SparkProcess;
import io.firth.system.rig.UnionScan;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Lakes on Azurite and on a file system from a jar, with a server, a Spark driver and its executor each a process. */
@Tag("integration")
class StorageIT {
    private static final Closer RUNNING = Closer.create();
    private static final String WRONG_KEY = Azurite.newKey();

    @TempDir
    static Path folder;

    private static Azurite azurite;
    private static String signature;
    private static ServerProcess server;
    private static SparkProcess spark;
    private static int tables;

    @BeforeAll
    static void start() throws Exception {
        azurite = new Azurite(folder);
        RUNNING.register(azurite::close);
        azurite.awaitStart();
        signature = azurite.readOnlySignature();
        Path toy = Jars.of(folder, ToyFileSystem.class, FileSystem.class);
        server = new ServerProcess(
                folder,
                "warehouse: " + Azurite.ROOT + "/server",
                "hadoop:",
                "  " + Azurite.KEY_SETTING + ": " + azurite.key(),
                "  " + ToyFileSystem.SETTING + ": " + ToyFileSystem.PASSWORD);
        RUNNING.register(server::close);
        List<Path> jars = new ArrayList<>(List.of(Checkout.RUNTIME_JAR, toy));
        jars.addAll(SparkHome.azureJars(folder));
        spark = new SparkProcess(folder, jars, sparkSettings(), azurite.javaOptions());
        RUNNING.register(spark::close);
        server.start(
                Map.of("FIRTH_CLASSPATH", toy.toString(), "FIRTH_JAVA_OPTS", String.join(" ", azurite.javaOptions())));
    }

    /** The catalogs differ in their credentials. */
    private static Map<String, String> sparkSettings() {
        Map<String, String> settings = new HashMap<>(Map.of(
                "spark.master",
                "local-cluster[1,2,1024]",
                "spark.sql.extensions",
                "io.firth.spark.FirthExtensions",
                "spark.hadoop." + ToyFileSystem.SETTING,
                ToyFileSystem.PASSWORD,
                "spark.sql.catalog.firth.hadoop." + Azurite.KEY_SETTING,
                azurite.key(),
                "spark.sql.catalog.signed.hadoop." + Azurite.SAS_SETTING,
                signature,
                "spark.sql.catalog.wrong.hadoop." + Azurite.KEY_SETTING,
                WRONG_KEY));
        for (String catalog : List.of("firth", "signed", "wrong", "bare")) {
            settings.put("spark.sql.catalog." + catalog, "io.firth.spark.FirthCatalog");
            settings.put("spark.sql.catalog." + catalog + ".bootstrap.servers", server.address());
        }
        return settings;
    }

    @AfterAll
    static void stop() throws IOException {
        try (Closer running = RUNNING) {
            if (spark != null && server.child() != null) {
                assertNoSecretIn(
                        spark.log() + server.child().out() + server.child().err());
            }
        }
    }

    private static void assertNoSecretIn(String text) {
        String signed = signature.replaceFirst(".*sig=([^&]+).*", "$1");
        for (String secret : List.of(azurite.key(), WRONG_KEY, signed, ToyFileSystem.PASSWORD)) {
            assertThat(text.lines().filter(line -> line.contains(secret))).isEmpty();
        }
    }

    private static String properties(String format, boolean keyed) {
        return "'bucket.num' = '2', 'table.datalake.enabled' = 'true', 'table.datalake.freshness' = '1d',"
                + " 'table.datalake.format' = '" + format + "'" + (keyed ? ", 'primary.key' = 'id'" : "");
    }

    /** Returns the name of a new table of the ids 0 to 4999, each with n = 1. */
    private static String create(String properties) throws IOException {
        String table = "default.t" + ++tables;
        spark.sql("CREATE TABLE firth.%s TBLPROPERTIES (%s) AS SELECT id, 1L AS n FROM range(5000)"
                .formatted(table, properties));
        return table;
    }

    /** Returns the lake's location. */
    private static String tier(String table) throws IOException {
        return spark.sql("CALL firth.sys.tier('" + table + "')").get(0).split("\\|")[2];
    }

    private static String totals(String table) {
        return "SELECT count(*), sum(n) FROM " + table;
    }

    /** A keyed table falls back on its key-value store, so only this shows that its lake was read. */
    private static String lakeTotals(String catalog, String table) {
        return totals(catalog + "." + table.replaceFirst("\\.(.*)", ".`$1\\$lake`"));
    }

    /** Returns the lake's location. */
    private static String checkTwoRounds(String table, boolean keyed) throws IOException {
        tier(table);
        spark.sql("INSERT INTO firth." + table + " SELECT id, 2L FROM range(4990, 5010)");
        String expected = keyed ? "5010|5030" : "5020|5040";
        assertThat(spark.sql(lakeTotals("firth", table))).containsExactly("5000|5000");
        assertThat(spark.sql(totals("firth." + table))).containsExactly(expected);
        String location = tier(table);
        assertThat(spark.sql(lakeTotals("firth", table))).containsExactly(expected);
        return location;
    }

    @ParameterizedTest
    @CsvSource({"paimon,false", "paimon,true", "iceberg,false", "iceberg,true", "delta,false", "delta,true"})
    void aLakeLivesAndEndsInAnAzureWarehouse(String format, boolean keyed) throws Exception {
        String table = create(properties(format, keyed));
        String location = checkTwoRounds(table, keyed);
        assertThat(location).startsWith(Azurite.ROOT + "/server/");
        assertThat(azurite.blobs(location)).anyMatch(name -> name.endsWith(".parquet"));
        spark.sql("DROP TABLE firth." + table + " PURGE");
        await().atMost(Child.PATIENCE).until(() -> azurite.blobs(location).isEmpty());
    }

    @ParameterizedTest
    @ValueSource(strings = {"paimon", "iceberg", "delta"})
    void anotherFileSystemNeedsOnlyItsJar(String format) throws Exception {
        Path lake = folder.resolve("toy-" + format);
        checkTwoRounds(create(properties(format, true) + ", 'table.datalake.location' = 'toy://" + lake + "'"), true);
        assertThat(lake).isDirectoryRecursivelyContaining("glob:**.parquet");
    }

    @ParameterizedTest
    @ValueSource(strings = {"paimon", "iceberg", "delta"})
    void eachCatalogUsesItsOwnCredentials(String format) throws Exception {
        String table = create(properties(format, false));
        tier(table);
        assertThat(spark.sql(totals("firth." + table))).containsExactly("5000|5000");
        for (String catalog : List.of("wrong", "bare")) {
            String failure = spark.failure(totals(catalog + "." + table));
            assertThat(failure).contains(catalog.equals("bare") ? "No credentials found" : "StorageException");
            assertNoSecretIn(failure);
        }
        assertThat(spark.sql(totals("signed." + table))).containsExactly("5000|5000");
    }

    @Test
    void theLibraryTakesItsCredentialsAsSettings() throws Exception {
        String table = create(properties("iceberg", false) + ", 'table.datalake.location' = 'toy://"
                + folder.resolve("library") + "'");
        tier(table);
        Map<String, String> settings =
                Map.of("fs.toy.impl", ToyFileSystem.class.getName(), ToyFileSystem.SETTING, ToyFileSystem.PASSWORD);

        long rows = 0;
        try (Connection connection = Connection.open(server.address());
                BufferAllocator allocator = new RootAllocator();
                Plan plan = UnionTable.open(connection, TablePath.parse(table), settings)
                        .scan()
                        .lakeOnly()
                        .plan()) {
            SplitReader bare = new SplitReader(connection, allocator);
            assertThatThrownBy(() -> count(bare, plan.splits().get(0))).hasStackTraceContaining("toy");
            for (Split split : plan.splits()) {
                rows += count(bare.withHadoopSettings(settings), split);
            }
        }
        assertThat(rows).isEqualTo(5000);
    }

    private static long count(SplitReader reader, Split split) throws IOException {
        long rows = 0;
        try (ArrowReader batches = reader.read(split)) {
            while (batches.loadNextBatch()) {
                rows += batches.getVectorSchemaRoot().getRowCount();
            }
        }
        return rows;
    }

    @Test
    void secretsStayOutOfWhatSparkShows() throws Exception {
        String table = create(properties("paimon", false));
        tier(table);
        spark.sql(
                "CREATE TEMPORARY VIEW direct USING firth OPTIONS ('bootstrap.servers' '%s', 'table' '%s', 'hadoop.%s' '%s')"
                        .formatted(server.address(), table, Azurite.KEY_SETTING, azurite.key()));
        assertThat(spark.sql(totals("direct"))).containsExactly("5000|5000");
        assertThat(spark.sql("SET")).anyMatch(row -> row.contains(Azurite.KEY_SETTING) && row.contains("redacted"));
        for (String statement : List.of(
                "SET",
                "SET spark.sql.catalog.firth.hadoop." + Azurite.KEY_SETTING,
                "SHOW TBLPROPERTIES firth." + table,
                "SHOW CREATE TABLE firth." + table,
                "DESCRIBE EXTENDED firth." + table,
                "EXPLAIN EXTENDED SELECT * FROM firth." + table,
                "EXPLAIN FORMATTED SELECT * FROM signed." + table,
                "EXPLAIN EXTENDED INSERT INTO firth." + table + " SELECT * FROM direct",
                "EXPLAIN EXTENDED INSERT INTO direct VALUES (1, 1)")) {
            assertNoSecretIn(String.join("\n", spark.sql(statement)));
        }
        String refusal = spark.failure(
                "CREATE TABLE firth.default.leak (id INT) TBLPROPERTIES ('table.datalake.location' = '%s/t?%s')"
                        .formatted(Azurite.ROOT, signature));
        assertThat(refusal).contains("hadoop.<key>");
        assertNoSecretIn(refusal);
    }

    /** Azurite does not speak ABFS, so this goes only as far as the driver's own check of its settings. */
    @ParameterizedTest
    @CsvSource({
        "abfs,Failure to initialize configuration",
        "abfss,Failure to initialize configuration",
        "nosuch,scheme 'nosuch'"
    })
    void aFileSystemThatCannotStartSaysWhy(String scheme, String reason) throws Exception {
        String table = create(properties("paimon", false)
                + ", 'table.datalake.location' = '%s://lake@127.0.0.1:%d/%1$s'".formatted(scheme, azurite.port()));
        assertThat(spark.failure("CALL firth.sys.tier('" + table + "')")
                        .lines()
                        .findFirst()
                        .orElseThrow())
                .contains(scheme, reason);
    }

    @Test
    void theShellsOwnNodeTiersToAzureAndLogsNoSecret() throws Exception {
        List<String> options = new ArrayList<>(azurite.javaOptions());
        options.add("-XX:TieredStopAtLevel=1");
        options.add("-Dspark.sql.catalog.firth.warehouse=" + Azurite.ROOT + "/shell");
        options.add("-Dspark.sql.catalog.firth.hadoop." + Azurite.KEY_SETTING + "=" + azurite.key());
        String script =
                "CREATE TABLE t TBLPROPERTIES (%s) AS SELECT id, 2L AS n FROM range(10); CALL sys.tier('default.t'); %s"
                        .formatted(properties("delta", true), totals("`t$lake`"));
        Child.Result result = new Child(
                        folder,
                        Map.of("FIRTH_LOG", "debug", "FIRTH_JAVA_OPTS", String.join(" ", options)),
                        List.of(
                                Checkout.LAUNCHER,
                                "sql",
                                "--data",
                                folder.resolve("shell"),
                                "--format",
                                "csv",
                                "-e",
                                script))
                .finish();
        assertThat(result.success()).contains(Azurite.ROOT + "/shell/", "10,20");
        assertNoSecretIn(result.err());
    }

    private static Configuration hadoop() {
        return HadoopSettings.lazily(Map.of(Azurite.KEY_SETTING, azurite.key())).get();
    }

    private static <T> List<T> together(List<Callable<T>> tasks) throws Exception {
        ExecutorService threads = Executors.newCachedThreadPool();
        try {
            List<T> results = new ArrayList<>();
            for (Future<T> result : threads.invokeAll(tasks)) {
                results.add(result.get());
            }
            return results;
        } finally {
            threads.shutdownNow();
        }
    }

    /** Every format commits by such a rename, and Blob Storage renames by copying. */
    @Test
    void ofRacingRenamesToOneNameOneWins() throws Exception {
        FileSystem files = FileSystems.of(hadoop(), Azurite.ROOT + "/");
        for (int race = 0; race < 10; race++) {
            org.apache.hadoop.fs.Path target = FileSystems.path(Azurite.ROOT + "/race/" + race);
            CyclicBarrier start = new CyclicBarrier(4);
            List<Boolean> won = together(IntStream.range(0, start.getParties())
                    .<Callable<Boolean>>mapToObj(racer -> () -> {
                        org.apache.hadoop.fs.Path source = target.suffix("-" + racer);
                        try (OutputStream out = files.create(source)) {
                            out.write(racer);
                        }
                        start.await();
                        return files.rename(source, target);
                    })
                    .toList());
            assertThat(won).containsOnlyOnce(true);
            try (InputStream in = files.open(target)) {
                assertThat(in.read()).isEqualTo(won.indexOf(true));
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"paimon,false", "paimon,true", "iceberg,false", "iceberg,true", "delta,false", "delta,true"})
    void ofTwoWorkersThatCommitAtOnceOneIsFenced(String format, boolean keyed) throws Exception {
        String table = create(properties(format, keyed));
        tier(table);
        spark.sql("INSERT INTO firth." + table + " SELECT id, 2L FROM range(5000, 5010)");
        Cluster cluster = new Cluster(() -> List.of(server.address()), Map.of());
        RUNNING.register(cluster::close);
        ExecutorService meeting = meetingAfterWrites(new CountDownLatch(2));
        Callable<String> worker = () -> {
            try {
                new Round(
                                cluster,
                                cluster.table(TablePath.parse(table)).id(),
                                hadoop(),
                                BucketRunner.on(meeting, cluster))
                        .run();
                return "committed";
            } catch (FirthException e) {
                return e.code() == ErrorCode.LAKE_CONFLICT ? "fenced" : e.toString();
            }
        };
        assertThat(together(Collections.nCopies(2, worker))).containsExactlyInAnyOrder("committed", "fenced");
        tier(table);
        assertThat(spark.sql(lakeTotals("firth", table))).containsExactly("5010|5020");
    }

    /** Holds each round between its files and its commit, until the other is there too. */
    private static ExecutorService meetingAfterWrites(CountDownLatch written) {
        ExecutorService direct = MoreExecutors.newDirectExecutorService();
        return new ForwardingExecutorService() {
            @Override
            protected ExecutorService delegate() {
                return direct;
            }

            @Override
            public <T> List<Future<T>> invokeAll(Collection<? extends Callable<T>> writes) throws InterruptedException {
                List<Future<T>> files = super.invokeAll(writes);
                written.countDown();
                assertThat(Uninterruptibles.awaitUninterruptibly(written, Child.PATIENCE))
                        .isTrue();
                return files;
            }
        };
    }

    @Test
    void theRemoteLogIsKeptOnAzureAndReadFromThere() throws Exception {
        String location = Azurite.ROOT + "/remote-log";
        try (ServerProcess offloading = new ServerProcess(
                folder.resolve("offloading"),
                "remote.log.location: " + location,
                "remote.log.after: 0s",
                "log.segment.size: 16kb",
                "housekeeping.interval: 200ms",
                "hadoop." + Azurite.KEY_SETTING + ": " + azurite.key())) {
            offloading.start(Map.of("FIRTH_JAVA_OPTS", String.join(" ", azurite.javaOptions())));
            try (Connection connection = Connection.open(offloading.address())) {
                Table table = connection
                        .admin()
                        .createTable(
                                TablePath.parse("t"),
                                TableDefinition.of(Field.of("id", DataType.BIGINT), Field.of("n", DataType.BIGINT))
                                        .withOption("bucket.num", "1"));
                long[] written = new Random(1).longs(20_000).toArray();
                try (AppendWriter writer = table.newAppendWriter()) {
                    for (int id = 0; id < written.length; id++) {
                        writer.append(Row.of((long) id, written[id]));
                        if (id % 1000 == 0) {
                            writer.flush();
                        }
                    }
                }
                offloading.child().awaitThat(() -> segmentsIn(offloading.data().resolve("live")) <= 1);
                assertThat(azurite.blobs(location).stream().filter(blob -> blob.endsWith(".log")))
                        .hasSizeGreaterThan(3);

                long[] read = new long[written.length];
                UnionScan.read(
                        connection, UnionTable.open(connection, table.path()).scan(), (id, n) -> read[(int) id] = n);
                assertThat(read).isEqualTo(written);
            }
            assertNoSecretIn(offloading.child().out() + offloading.child().err());
        }
    }

    private static long segmentsIn(Path live) {
        return Streams.stream(MoreFiles.fileTraverser().breadthFirst(live))
                .filter(file -> file.toString().endsWith(".log"))
                .count();
    }
}
