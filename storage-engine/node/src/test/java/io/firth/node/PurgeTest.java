package io.firth.node;

import static io.firth.node.TestNodes.eventually;
import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import io.firth.ErrorCode;
import io.firth.client.Admin;
import io.firth.client.read.Lease;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.StagedCommit;
import io.firth.client.write.TableCommands;
import io.firth.lake.format.HadoopSettings;
import io.firth.lake.plan.NamedLeases;
import io.firth.lake.tiering.Purge;
import io.firth.node.TestNodes.Member;
import io.firth.proto.AlterTable;
import io.firth.proto.ColumnChange;
import io.firth.proto.CommitRequest;
import io.firth.proto.Nothing;
import io.firth.row.JavaRow;
import io.firth.row.RowView;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Searches every file of three replicas, of their remote log and of their lake, for values that were purged. */
@Tag("slow")
class PurgeTest {
    /** Large enough that neither Parquet's nor RocksDB's compression changes random bytes. */
    private static final int VALUE_BYTES = 3000;

    private static final TableDefinition PEOPLE = TestTables.with(
            TableDefinition.of(
                    Field.of("id", DataType.BIGINT),
                    Field.of("kept", DataType.BINARY),
                    Field.of("dropped", DataType.BINARY)),
            "bucket.num=2",
            "table.log.arrow.compression.type=none",
            "table.datalake.freshness=1d");

    @TempDir
    static Path folder;

    private static TestNodes nodes;
    private static List<Member> members;
    private static final Random RANDOM = new Random(1);

    @BeforeAll
    static void start() {
        nodes = new TestNodes(folder);
        nodes.options.putAll(Map.of(
                "remote.log.location",
                folder.resolve("remote").toString(),
                "remote.log.after",
                "0s",
                "housekeeping.interval",
                "200ms"));
        members = nodes.found(3);
    }

    @AfterAll
    static void stop() {
        nodes.close();
    }

    private static byte[] value() {
        byte[] value = new byte[VALUE_BYTES];
        RANDOM.nextBytes(value);
        return value;
    }

    /** By a part that no length or page border is likely to split, or by its start, which statistics keep. */
    private static List<String> holders(byte[] value) throws IOException {
        List<String> found = new ArrayList<>();
        Files.walkFileTree(folder, new SimpleFileVisitor<>() {
            @Override
            public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) throws IOException {
                try {
                    String content = Files.readString(file, ISO_8859_1);
                    if (content.contains(new String(value, 0, 12, ISO_8859_1))
                            || content.contains(new String(value, VALUE_BYTES / 2, 12, ISO_8859_1))) {
                        found.add(folder.relativize(file).toString());
                    }
                } catch (NoSuchFileException goneMeanwhile) {
                    // It holds nothing then.
                }
                return FileVisitResult.CONTINUE;
            }

            @Override
            public FileVisitResult visitFileFailed(Path file, IOException goneMeanwhile) {
                return FileVisitResult.CONTINUE;
            }
        });
        return found;
    }

    /** As a statement does, since no writer of the client deletes from a log table. */
    private static void delete(TablePath path, Row row) {
        Cluster cluster = nodes.connection().cluster();
        TableSpec table = cluster.table(path);
        try (StagedCommit commit = new StagedCommit(cluster)) {
            RowView view = new JavaRow(table.schema().columns()).of(row);
            if (table.keyed()) {
                commit.writer(table).write(view, ChangeType.DELETE);
            } else {
                commit.writer(table).delete(view, -1);
            }
            commit.commit(CommitRequest.newBuilder());
        }
    }

    @ParameterizedTest
    @CsvSource({
        "'', false",
        "'', true",
        "paimon, false",
        "paimon, true",
        "iceberg, false",
        "iceberg, true",
        "delta, false",
        "delta, true"
    })
    void noFileKeepsADeletedOrDroppedValue(String lake, boolean keyed) throws IOException {
        TableDefinition definition = PEOPLE.withOption(keyed ? "primary.key" : "bucket.key", "id");
        TablePath path =
                nodes.create(lake.isEmpty() ? definition : definition.withOption("table.datalake.format", lake));
        Admin admin = nodes.connection().admin();
        List<Row> rows = LongStream.range(0, 20)
                .mapToObj(id -> Row.of(id, value(), value()))
                .toList();
        Lists.partition(rows, 2).forEach(some -> nodes.write(path, some));
        byte[] deleted = (byte[]) rows.get(0).get(1);
        byte[] dropped = (byte[]) rows.get(1).get(2);
        byte[] kept = (byte[]) rows.get(1).get(1);
        eventually().until(() -> holders(deleted).stream().anyMatch(file -> file.startsWith("remote")));
        if (!lake.isEmpty()) {
            admin.tier(path);
            assertThat(holders(deleted)).anyMatch(file -> file.startsWith("warehouse"));
        }
        assertThat(nodes.read(path)).hasSize(20);
        delete(path, rows.get(0));
        TableCommands.alter(
                nodes.connection().cluster(),
                AlterTable.newBuilder()
                        .setTableId(nodes.connection().cluster().table(path).id())
                        .addColumnChanges(
                                ColumnChange.newBuilder().addPath("dropped").setDrop(Nothing.getDefaultInstance())));

        admin.purge(path);

        assertThat(holders(deleted)).isEmpty();
        assertThat(holders(dropped)).isEmpty();
        assertThat(holders(kept)).isNotEmpty();
        assertSameRows(
                nodes.read(path),
                rows.stream().skip(1).map(row -> Row.of(row.get(0), row.get(1))).toList());
        nodes.awaitHealthy();
    }

    @Test
    void aDroppedTableIsErasedOnceEveryReplicaIsUp() throws IOException {
        byte[] value = value();
        TablePath path = nodes.create(PEOPLE.withPrimaryKey("id").withOption("table.datalake.format", "delta"));
        Admin admin = nodes.connection().admin();
        nodes.write(path, List.of(Row.of(1L, value, null)));
        admin.tier(path);
        admin.dropTable(path);
        members.get(2).stop();
        assertRefused(ErrorCode.IN_USE, "sys.purge_dropped", () -> admin.purge(path));
        members.get(2).start();
        nodes.awaitHealthy();
        Purge.ofDroppedTables(nodes.connection().cluster());
        assertThat(holders(value)).isEmpty();
    }

    @Test
    void theGatewaysReadsDoNotHoldItUp() {
        TablePath path = nodes.create(PEOPLE.withPrimaryKey("id"));
        Row row = Row.of(1L, value(), value());
        nodes.write(path, List.of(row));
        Cluster cluster = nodes.connection().cluster();
        long id = cluster.table(path).id();
        Lease.named(cluster, id, "flight", Duration.ofHours(1)).holdAll();
        NamedLeases.acquire(
                cluster,
                cluster.table(path),
                "rest-" + UUID.randomUUID(),
                Duration.ofHours(1),
                HadoopSettings.lazily(Map.of()));
        delete(path, row);

        nodes.connection().admin().purge(path);

        assertThat(cluster.leases())
                .noneMatch(lease -> lease.getTableId() == id && lease.getName().matches("(flight|rest)-.*"));
    }
}
