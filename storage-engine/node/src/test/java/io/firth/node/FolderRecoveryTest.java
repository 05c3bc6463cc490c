package io.firth.node;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.hash.HashCode;
import com.google.common.hash.Hashing;
import io.firth.ErrorCode;
import io.firth.client.Delivery;
import io.firth.client.Subscriber;
import io.firth.client.write.StagedCommit;
import io.firth.disk.Disk;
import io.firth.node.TestNodes.Member;
import io.firth.proto.CommitRequest;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.Rows;
import io.firth.testing.TestServer;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A survivor has each group up to a point of its own. These tests make one by putting a folder together from two moments. */
class FolderRecoveryTest {
    private static final TableDefinition LOG = TestTables.with(TestTables.LOG, "bucket.num=2", "bucket.key=id");

    @TempDir
    Path folder;

    private TestNodes nodes;
    private Member only;

    @BeforeEach
    void start() {
        nodes = new TestNodes(folder);
        nodes.options.putAll(Map.of("checkpoint.size", "64mb", "housekeeping.interval", "1d"));
        only = nodes.add();
        only.start();
    }

    @AfterEach
    void stop() {
        nodes.close();
    }

    /** As a kill would leave the folder. */
    private Path image(String name) throws IOException {
        TestServer.copy(only.data, folder.resolve(name));
        return folder.resolve(name);
    }

    private void stopAs(Path image) throws IOException {
        only.stop();
        Disk.deleteTree(only.data);
        Files.move(image, only.data);
        Files.createFile(only.data.resolve("lock"));
    }

    private static Path raftLog(Path data, int group) throws IOException {
        return Iterables.getOnlyElement(Disk.list(data.resolve("raft/logs")).stream()
                .filter(log -> log.toString().endsWith("-%012x".formatted(group)))
                .toList());
    }

    private void erase(int group) throws IOException {
        Disk.deleteTree(raftLog(only.data, group));
        Disk.deleteTree(only.data.resolve("raft/checkpoints/" + group));
    }

    /** From an image that has no checkpoint yet. */
    private void setBack(int group, Path image) throws IOException {
        Path log = raftLog(only.data, group);
        erase(group);
        Files.move(raftLog(image, group), log);
    }

    private String recoverAndStart() throws IOException {
        String report = only.recover(true);
        only.start();
        nodes.reconnect(only);
        return report;
    }

    private TableSpec spec(TablePath path) {
        return nodes.connection().cluster().table(path);
    }

    private StagedCommit stage(TablePath path, List<Row> rows) {
        StagedCommit commit = new StagedCommit(nodes.connection().cluster());
        commit.writer(spec(path)).write(Rows.batch(spec(path).schema().columns(), rows), ChangeType.INSERT);
        commit.flush();
        return commit;
    }

    private void commit(TablePath path, List<Row> rows) {
        try (StagedCommit commit = stage(path, rows)) {
            commit.commit(CommitRequest.newBuilder());
        }
    }

    private static List<Row> both(List<Row> first, List<Row> second) {
        return ImmutableList.copyOf(Iterables.concat(first, second));
    }

    private Map<Path, HashCode> contents() throws IOException {
        Map<Path, HashCode> hashes = new TreeMap<>();
        try (Stream<Path> files = Files.walk(folder)) {
            for (Path file : files.toList()) {
                hashes.put(
                        file,
                        Hashing.sha256().hashBytes(Files.isDirectory(file) ? new byte[0] : Files.readAllBytes(file)));
            }
        }
        return hashes;
    }

    private List<Row> consume(int count) {
        List<Row> rows = new ArrayList<>();
        try (Subscriber subscriber = nodes.connection().subscriptions().join("all")) {
            while (rows.size() < count) {
                List<Delivery> records = subscriber.poll(count - rows.size(), Duration.ofSeconds(30));
                assertThat(records).isNotEmpty();
                records.forEach(subscriber::acknowledge);
                records.forEach(record -> rows.add(record.row()));
            }
        }
        return rows;
    }

    @Test
    void aTableWithLostBucketsFailsAndTheOthersServe() throws Exception {
        TablePath spread = nodes.create(LOG.withOption("table.datalake.enabled", "true"));
        TablePath whole = nodes.create(TestTables.KEYED.withOption("bucket.num", "1"));
        int kept = nodes.connection()
                .cluster()
                .describe(spec(whole).id())
                .getPartitions(0)
                .getBucketPlacements(0);
        nodes.write(spread, rows(0, 50, "a"));
        nodes.connection().admin().tier(spread);
        nodes.write(spread, rows(50, 100, "a"));
        nodes.write(whole, rows(0, 50, "a"));
        nodes.connection().subscriptions().create("all", spread.toString(), Map.of("start", "earliest"));
        assertRefused(ErrorCode.FOLDER_IN_USE, only.data.getFileName() + ". Stop it first", () -> only.recover(true));
        only.stop();
        erase(3 - kept);

        assertThat(recoverAndStart())
                .contains(spread + "\n  1 of its 2 buckets are lost", whole + "\n  Nothing is lost.");

        assertSameRows(nodes.read(whole), rows(0, 50, "a"));
        assertRefused(ErrorCode.DATA_LOST, spread.toString(), () -> nodes.read(spread));
        assertRefused(ErrorCode.DATA_LOST, spread.toString(), () -> nodes.write(spread, rows(0, 50, "b")));
        assertRefused(ErrorCode.DATA_LOST, spread.toString(), () -> consume(1));
        assertThat(nodes.salvage(spread))
                .containsAll(rows(0, 50, "a"))
                .doesNotHaveDuplicates()
                .hasSizeBetween(51, 99);
        TablePath fresh = nodes.create(LOG);
        commit(fresh, rows(0, 50, "b"));
        assertSameRows(nodes.read(fresh), rows(0, 50, "b"));

        only.stop();
        erase(0);
        assertRefused(ErrorCode.DATA_LOST, "no replica of the coordinator", () -> only.recover(true));
        assertRefused(
                ErrorCode.INVALID_ARGUMENT,
                "not a server's data folder",
                () -> FolderRecovery.run(folder.resolve("typo"), Map.of(), true, line -> {}));
        assertThat(folder.resolve("typo")).doesNotExist();
    }

    @Test
    @Tag("slow")
    void lookingChangesNothingAndRecoveringCanBeRepeated() throws Exception {
        TablePath log = nodes.create(LOG.withOption("table.datalake.enabled", "true"));
        TablePath keyed = nodes.create(TestTables.KEYED);
        commit(log, rows(0, 50, "a"));
        only.stop();
        only.start();
        commit(log, rows(50, 100, "b"));
        nodes.write(keyed, rows(0, 100, "c"));
        Path killed = image("killed");
        stopAs(killed);
        // What a write that was cut off leaves, and a replay would take away.
        for (Path segment : only.files("raft/checkpoints", ".log")) {
            Files.writeString(segment, "torn", StandardOpenOption.APPEND);
        }

        Map<Path, HashCode> before = contents();
        assertThat(only.recover(false)).contains(log.toString(), "Nothing was changed");
        assertThat(contents()).isEqualTo(before);

        only.recover(true);
        recoverAndStart();
        assertSameRows(nodes.read(log), both(rows(0, 50, "a"), rows(50, 100, "b")));
        assertSameRows(nodes.read(keyed), rows(0, 100, "c"));
        assertThat(nodes.connection().admin().tier(log).rows()).isEqualTo(100);
    }

    @Test
    @Tag("slow")
    void aGroupThatIsBehindTheCoordinatorHidesNoLaterRow() throws Exception {
        TablePath log = nodes.create(LOG.withOption("table.log.ttl", "1ms"));
        TablePath queue = nodes.create(LOG);
        TablePath tiered =
                nodes.create(TestTables.with(TestTables.KEYED, "bucket.num=2", "table.datalake.enabled=true"));
        nodes.connection().subscriptions().create("all", queue.toString(), Map.of("start", "earliest"));
        Path early = image("early");
        for (TablePath path : List.of(log, queue, tiered)) {
            commit(path, rows(0, 50, "lost"));
        }
        assertThat(consume(50)).hasSize(50);
        nodes.connection().admin().tier(tiered);
        nodes.connection().admin().expire(log);
        nodes.connection().admin().alterOptions(log, Map.of("table.log.ttl", "1d"), List.of());
        only.stop();
        setBack(1, early);

        assertThat(recoverAndStart())
                .containsPattern(queue + "\n  Commit 1 .* is half there or lost: groups \\[1] lack it")
                .containsOnlyOnce("Its lake is ahead of this server");

        commit(log, rows(0, 50, "new"));
        commit(queue, rows(0, 50, "new"));
        assertSameRows(nodes.read(log), rows(0, 50, "new"));
        assertSameRows(consume(50), rows(0, 50, "new"));
        assertRefused(
                ErrorCode.LAKE_DIVERGED,
                "ahead of its log",
                () -> nodes.connection().admin().tier(tiered));
        commit(tiered, rows(40, 60, "new"));
        assertSameRows(nodes.salvage(tiered), both(rows(0, 40, "lost"), rows(40, 60, "new")));
    }

    @Test
    @Tag("slow")
    void aCoordinatorThatIsBehindItsGroupsUsesNoNumberTwice() throws Exception {
        TablePath log = nodes.create(LOG.partitionedBy("v"));
        TablePath numbered = nodes.create(TestTables.with(
                TableDefinition.of(Field.of("name", DataType.STRING), Field.of("uid", DataType.INT)),
                "primary.key=name",
                "auto-increment.fields=uid"));
        Path early;
        try (StagedCommit open = stage(log, rows(0, 50, "pending"))) {
            early = image("early");
            open.commit(CommitRequest.newBuilder());
        }
        commit(log, rows(0, 7, "unheard of"));
        nodes.write(numbered, names(0, 20, 2));
        nodes.connection().admin().addColumns(numbered, Field.of("note", DataType.STRING));
        nodes.write(numbered, names(20, 40, 3));
        TablePath later = nodes.create(LOG);
        long laterId = spec(later).id();
        commit(later, rows(0, 50, "lost"));
        only.stop();
        setBack(0, early);

        assertThat(recoverAndStart())
                .contains("The table " + later + " is lost", "7 records are lost", "commits from 1 to 2 may be half");

        commit(log, rows(0, 50, "new"));
        assertSameRows(nodes.read(log), both(rows(0, 50, "pending"), rows(0, 50, "new")));
        nodes.write(numbered, names(40, 60, 3));
        assertThat(nodes.read(numbered)).map(row -> row.get(1)).hasSize(60).doesNotHaveDuplicates();
        TablePath fresh = nodes.create(LOG);
        assertThat(spec(fresh).id()).isGreaterThan(laterId);
        assertThat(nodes.read(fresh)).isEmpty();
    }

    private static List<Row> names(int from, int to, int columns) {
        return IntStream.range(from, to)
                .mapToObj(i -> columns == 2 ? Row.of("user" + i, null) : Row.of("user" + i, null, "note"))
                .toList();
    }

    @Test
    @Tag("slow")
    void aDamagedRaftLogIsUsedUpToTheDamageAndADecidedCommitIsFinished() throws Exception {
        TablePath log = nodes.create(LOG);
        commit(log, rows(0, 50, "decided"));
        Path killed = image("killed");
        stopAs(killed);
        // The coordinator loses its last entry, which says that the commit is published, and a group the publication.
        for (int group : List.of(0, 1)) {
            Path file = lastSegment(group);
            byte[] bytes = Files.readAllBytes(file);
            int end = bytes.length;
            while (bytes[end - 1] == 0) {
                end--;
            }
            bytes[end - 1] ^= 1;
            Files.write(file, bytes);
        }
        recoverAndStart();
        assertSameRows(nodes.read(log), rows(0, 50, "decided"));

        TablePath single =
                nodes.create(TestTables.with(TestTables.LOG, "bucket.num=1", "table.log.arrow.compression.type=none"));
        int group = nodes.connection()
                .cluster()
                .describe(spec(single).id())
                .getPartitions(0)
                .getBucketPlacements(0);
        for (String value : List.of("before", "damaged", "after")) {
            nodes.write(single, rows(0, 1, value));
        }
        stopAs(image("again"));
        Path file = lastSegment(group);
        Files.writeString(
                file,
                Files.readString(file, StandardCharsets.ISO_8859_1).replace("damaged", "DAMAGED"),
                StandardCharsets.ISO_8859_1);

        assertThat(recoverAndStart()).contains("The Raft log of group " + group + " is used only in part");
        assertSameRows(nodes.read(single), rows(0, 1, "before"));
        assertThat(only.files("damaged", file.getFileName().toString())).isNotEmpty();
    }

    private Path lastSegment(int group) throws IOException {
        return Iterables.getOnlyElement(Disk.list(raftLog(only.data, group).resolve("current")).stream()
                .filter(file -> file.toString().contains("log_inprogress"))
                .toList());
    }
}
