package io.firth.system.lakes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import com.google.common.io.Closer;
import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.system.rig.ServerProcess;
import io.firth.system.rig.SparkHome;
import io.firth.system.rig.SparkProcess;
import io.firth.testing.Minio;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** MinIO, a server with the jars that it ships with, and a stock Spark with those that the manual names. Neither has keys in its settings. */
@Tag("integration")
class S3IT {
    private static final Closer RUNNING = Closer.create();
    private static final Minio MINIO = new Minio();
    private static final Map<String, String> ENVIRONMENT = Map.of(
            "AWS_ACCESS_KEY_ID",
            Minio.USER,
            "AWS_SECRET_ACCESS_KEY",
            Minio.PASSWORD,
            "AWS_REGION",
            "us-east-1",
            "AWS_EC2_METADATA_DISABLED",
            "true");

    @TempDir
    static Path folder;

    private static ServerProcess server;
    private static SparkProcess spark;

    @BeforeAll
    static void start() throws Exception {
        RUNNING.register(MINIO::close);
        MINIO.start(folder.resolve("minio"));
        server = new ServerProcess(
                folder,
                "warehouse: s3://lake/warehouse",
                "remote.log.location: s3://lake/remote-log",
                "remote.log.after: 0s",
                "log.segment.size: 16kb",
                "housekeeping.interval: 200ms",
                "hadoop:",
                "  fs.s3a.endpoint: " + MINIO.endpoint(),
                "  fs.s3a.path.style.access: true");
        RUNNING.register(server::close);
        List<Path> jars = new ArrayList<>(List.of(Checkout.RUNTIME_JAR));
        jars.addAll(SparkHome.s3Jars(folder));
        spark = new SparkProcess(
                folder,
                jars,
                Map.of(
                        "spark.sql.extensions",
                        "io.firth.spark.FirthExtensions",
                        "spark.sql.defaultCatalog",
                        "firth",
                        "spark.sql.catalog.firth",
                        "io.firth.spark.FirthCatalog",
                        "spark.sql.catalog.firth.bootstrap.servers",
                        server.address(),
                        "spark.hadoop.fs.s3a.endpoint",
                        MINIO.endpoint(),
                        "spark.hadoop.fs.s3a.endpoint.region",
                        "us-east-1",
                        "spark.hadoop.fs.s3a.path.style.access",
                        "true"),
                List.of(
                        "-Daws.accessKeyId=" + Minio.USER,
                        "-Daws.secretAccessKey=" + Minio.PASSWORD,
                        "-Daws.disableEc2Metadata=true"));
        RUNNING.register(spark::close);
        server.start(ENVIRONMENT);
    }

    @AfterAll
    static void stop() throws IOException {
        try (Closer running = RUNNING) {
            if (spark != null && server.child() != null) {
                assertThat(spark.log() + server.child().out() + server.child().err())
                        .doesNotContain(Minio.PASSWORD, "without its lake");
            }
        }
    }

    private static String tier(String table) throws IOException {
        return spark.sql("CALL firth.sys.tier('default." + table + "')").get(0).split("\\|")[2];
    }

    private static List<String> totals(String table) throws IOException {
        return spark.sql("SELECT count(*), sum(n) FROM `" + table + "`");
    }

    /** MinIO keeps a folder for each object. */
    private static Path stored(String location) {
        return folder.resolve("minio/objects").resolve(location.replaceFirst("s3a?://", ""));
    }

    @ParameterizedTest
    @ValueSource(strings = {"paimon", "iceberg", "delta"})
    void aLakeLivesAndEndsInTheWarehouse(String format) throws Exception {
        spark.sql(
                "CREATE TABLE %s USING %1$s TBLPROPERTIES ('primary.key' = 'id', 'table.datalake.freshness' = '1d') AS SELECT id, 1L AS n FROM range(5000)"
                        .formatted(format));
        String location = tier(format);
        assertThat(location).startsWith("s3://lake/warehouse/");
        spark.sql("INSERT INTO " + format + " SELECT id, 2L FROM range(4990, 5010)");
        assertThat(totals(format + "$lake")).containsExactly("5000|5000");
        assertThat(totals(format)).containsExactly("5010|5030");
        assertThat(tier(format)).isEqualTo(location);
        assertThat(totals(format + "$lake")).containsExactly("5010|5030");
        assertThat(server.metrics()).contains("firth_s3_requests");
        assertThat(stored(location)).isDirectory();
        spark.sql("DROP TABLE " + format + " PURGE");
        await().atMost(Child.PATIENCE).until(() -> !Files.exists(stored(location)));
    }

    @ParameterizedTest
    @ValueSource(strings = {"paimon", "iceberg", "delta"})
    void aLakeIsDetachedUnderOneSchemeAndAdoptedUnderTheOther(String format) throws Exception {
        String table = "own_" + format;
        String create =
                "CREATE TABLE %s USING %s TBLPROPERTIES ('table.datalake.location' = 's3a://lake/%1$s') AS SELECT id, 1L AS n FROM range(100)"
                        .formatted(table, format);
        spark.sql(create);
        spark.sql("CALL firth.sys.detach('default." + table + "')");
        assertThat(spark.failure(create)).contains("sys.adopt");
        spark.sql("CALL firth.sys.adopt('default.%s', '%s', 's3://lake/%1$s', 'id')".formatted(table, format));
        spark.sql("UPDATE " + table + " SET n = 2 WHERE id < 10");
        assertThat(tier(table)).isEqualTo("s3://lake/" + table);
        assertThat(totals(table + "$lake")).containsExactly("100|110");
    }

    @Test
    void theRemoteLogIsKeptThereAndReadFromThere() throws Exception {
        spark.sql("CREATE TABLE offloaded (id BIGINT, n BIGINT) TBLPROPERTIES ('bucket.num' = '1')");
        for (int insert = 0; insert < 5; insert++) {
            spark.sql("INSERT INTO offloaded SELECT xxhash64(id), 1L FROM range(4000)");
        }
        server.child().awaitThat(() -> segmentsIn(stored("s3://lake/remote-log")) >= 3);
        assertThat(totals("offloaded")).containsExactly("20000|20000");
        assertThat(spark.sql("SELECT count(DISTINCT id) FROM offloaded")).containsExactly("4000");
    }

    private static long segmentsIn(Path folder) {
        return Streams.stream(com.google.common.io.Files.fileTraverser().breadthFirst(folder.toFile()))
                .filter(file -> file.getName().endsWith(".log"))
                .count();
    }

    @Test
    void aBackupGoesThereAndComesBack() throws Exception {
        spark.sql("CREATE TABLE saved USING delta AS SELECT id, 3L AS n FROM range(10)");
        assertThat(tier("saved")).startsWith("s3://");
        String config = Files.writeString(
                        folder.resolve("backup.yaml"),
                        "hadoop:\n  fs.s3a.endpoint: " + MINIO.endpoint() + "\n  fs.s3a.path.style.access: true\n")
                .toString();
        firth(
                "backup",
                "--servers",
                server.address(),
                "--config",
                config,
                "--to",
                "s3://lake/backups",
                "--tables",
                "default.saved");
        spark.sql("DROP TABLE saved");
        firth("restore", "--servers", server.address(), "--config", config, "--from", "s3://lake/backups");
        assertThat(totals("saved")).containsExactly("10|30");
    }

    private static void firth(Object... arguments) throws Exception {
        new Child(folder, ENVIRONMENT, Lists.asList(Checkout.LAUNCHER, arguments))
                .finish()
                .success();
    }
}
