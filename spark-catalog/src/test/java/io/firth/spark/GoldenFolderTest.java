package io.firth.spark;

import static io.firth.spark.testing.TestSpark.sql;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.client.Connection;
import io.firth.client.Delivery;
import io.firth.client.Subscriber;
import io.firth.client.rpc.Connectors;
import io.firth.disk.Disk;
import io.firth.proto.ConnectorChange;
import io.firth.proto.ConnectorMeta;
import io.firth.spark.testing.Checkpoint;
import io.firth.spark.testing.TestSpark;
import io.firth.spark.testing.TestTable;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Opens the data folders and stream checkpoints that releases wrote. {@code -Dfirth.writeGolden=NAME} adds this build's, and
 * those that are there are never written again.
 */
@Tag("slow")
class GoldenFolderTest {
    private static final Path ARCHIVES = Path.of("src/test/resources/golden");
    private static final List<String> FORMATS = List.of("paimon", "iceberg", "delta");
    private static final String KEPT = "'table.log.ttl' = '0', 'bucket.num' = '2'";

    @TempDir
    Path folder;

    private String catalog;

    /** A lake names its files by absolute paths, so these are on a file system that can be mounted anywhere. */
    private void open() {
        catalog = TestTable.unused().name();
        String prefix = "spark.sql.catalog." + catalog;
        Map.of(
                        "",
                        FirthCatalog.class.getName(),
                        ".path",
                        folder.resolve("data").toString(),
                        ".warehouse",
                        "viewfs://golden/lake",
                        ".hadoop.fs.viewfs.mounttable.golden.link./lake",
                        folder.resolve("lake").toUri().toString(),
                        ".replication.groups",
                        "1",
                        ".kv.memory",
                        "32mb")
                .forEach((option, value) -> TestSpark.SPARK.conf().set(prefix + option, value));
        sql("USE " + catalog + ".default");
    }

    @AfterEach
    void close() {
        sql("USE firth.default");
        TestSpark.restartNode();
    }

    private void sumTheEvents() {
        new Checkpoint(folder.resolve("checkpoint"))
                .run(
                        TestSpark.SPARK
                                .readStream()
                                .table("events")
                                .selectExpr("day", "id AS total")
                                .writeStream(),
                        new TestTable("sums", false));
    }

    private Connection connection() {
        return new Connection(TestSpark.cluster(catalog));
    }

    /** Acknowledges the next records of the subscription, and gives their ids. */
    private List<Object> consume(int count) {
        List<Object> ids = new ArrayList<>();
        try (Subscriber subscriber = connection().subscriptions().join("audit")) {
            while (ids.size() < count) {
                List<Delivery> records = subscriber.poll(count - ids.size(), Duration.ofMinutes(1));
                assertThat(records).isNotEmpty();
                records.forEach(subscriber::acknowledge);
                records.forEach(record -> ids.add(record.row().get(0)));
            }
        }
        return ids;
    }

    private void tier(String table) {
        sql("CALL sys.tier('" + table + "')");
    }

    @Test
    @EnabledIfSystemProperty(named = "firth.writeGolden", matches = ".+")
    void write() throws IOException {
        Files.createDirectory(folder.resolve("lake"));
        open();
        sql(
                "CREATE TABLE events (id BIGINT, day STRING) PARTITIONED BY (day) TBLPROPERTIES (%s, 'table.datalake.enabled' = 'true')"
                        .formatted(KEPT));
        sql("""
                CREATE TABLE sums (day STRING, total BIGINT) TBLPROPERTIES (%s, 'primary.key' = 'day',
                  'table.merge-engine' = 'aggregation', 'fields.total.agg' = 'sum', 'table.log.format' = 'compacted')""".formatted(KEPT));
        sql(
                "CREATE TABLE ids (word STRING, n INT) TBLPROPERTIES (%s, 'primary.key' = 'word', 'auto-increment.fields' = 'n')"
                        .formatted(KEPT));
        sql("INSERT INTO events VALUES (1, 'mon'), (2, 'mon'), (4, 'tue')");
        sql("INSERT INTO ids (word) VALUES ('first')");
        tier("events");
        sumTheEvents();
        for (String format : FORMATS) {
            sql("""
                    CREATE TABLE %s TBLPROPERTIES (%s, 'primary.key' = 'id', 'table.datalake.enabled' = 'true',
                      'table.datalake.format' = '%1$s') AS SELECT id, array(id * 0.5) AS a FROM range(4)""".formatted(format, KEPT));
            tier(format);
            sql("DELETE FROM " + format + " WHERE id = 0");
            tier(format);
        }
        sql("CALL sys.acquire_lease('paimon', 'pinned', '36500d')");
        sql("CREATE MATERIALIZED VIEW days AS SELECT day, sum(id) AS total, max(id) AS top FROM events GROUP BY day");
        connection().subscriptions().create("audit", "default.events", Map.of("start", "earliest"));
        assertThat(consume(3)).containsExactlyInAnyOrder(1L, 2L, 4L);
        new Connectors(connection().cluster())
                .change(ConnectorChange.newBuilder()
                        .setCreate(ConnectorMeta.newBuilder()
                                .setName("shop")
                                .setUid("0".repeat(32))
                                .setUrl("mysql://app@127.0.0.1/shop")
                                .addTables("orders")));

        // What came before is in a checkpoint, and what follows only in the Raft logs.
        TestSpark.restartNode();
        for (String format : FORMATS) {
            sql("ALTER TABLE " + format + " ADD COLUMNS (note STRING)");
            sql("UPDATE " + format + " SET note = 'é' WHERE id = 2");
        }
        sql("CALL sys.pause_connector('shop')");
        sql("INSERT INTO events VALUES (8, 'tue')");
        sumTheEvents();
        new Checkpoint(folder.resolve("checkpoint")).forgetLastBatch();
        sql("INSERT INTO events VALUES (16, 'wed')");

        Path archive = Files.createDirectories(ARCHIVES).resolve(System.getProperty("firth.writeGolden") + ".zip");
        assertThat(archive).doesNotExist();
        try (FileSystem zip = FileSystems.newFileSystem(archive, Map.of("create", true))) {
            copy(folder, zip.getPath("/"));
        }
    }

    /** Without what only a running node has. */
    private static void copy(Path from, Path to) throws IOException {
        for (Path child : Disk.list(from)) {
            String name = child.getFileName().toString();
            if (!List.of("lock", "in_use.lock", "address", "live").contains(name)) {
                copy(child, Files.copy(child, to.resolve(name)));
            }
        }
    }

    static List<Path> archives() throws IOException {
        return Disk.list(ARCHIVES);
    }

    @ParameterizedTest
    @MethodSource("archives")
    void opensWholeAndGoesOn(Path archive) throws IOException {
        try (FileSystem zip = FileSystems.newFileSystem(archive)) {
            copy(zip.getPath("/"), folder);
        }
        open();

        for (String format : FORMATS) {
            String[] rows = {"1|0.5|null", "2|1.0|é", "3|1.5|null"};
            assertThat(sql("SELECT id, a[0], note FROM " + format)).containsExactly(rows);
            assertThat(sql("SELECT _change_type, id FROM `" + format + "$changelog` WHERE _change_type != 'insert'"))
                    .containsExactly("delete|0", "update_after|2", "update_before|2");
            tier(format);
            assertThat(sql("SELECT id, a[0], note FROM `" + format + "$lake`")).containsExactly(rows);
        }
        assertThat(sql("SELECT count(*), count(note) FROM paimon VERSION AS OF 'pinned'"))
                .containsExactly("3|0");
        assertThat(sql("SELECT * FROM days")).containsExactly("mon|3|2", "tue|4|4");
        assertThat(sql("REFRESH MATERIALIZED VIEW days").get(0)).startsWith("incremental");
        assertThat(sql("SELECT * FROM days")).containsExactly("mon|3|2", "tue|12|8", "wed|16|16");
        assertThat(consume(2)).containsExactlyInAnyOrder(8L, 16L);
        assertThat(sql("SELECT name, kind, state FROM sys.connectors")).containsExactly("shop|source|PAUSED");

        sql("INSERT INTO ids (word) VALUES ('first'), ('second')");
        assertThat(sql("SELECT word, n = 1 FROM ids")).containsExactly("first|true", "second|false");

        assertThat(sql("SELECT * FROM sums")).containsExactly("mon|3", "tue|12");
        sumTheEvents();
        assertThat(sql("SELECT * FROM sums"))
                .containsExactly("mon|3", "tue|12", "wed|16")
                .isEqualTo(sql("SELECT day, sum(id) FROM events GROUP BY day"));
    }
}
