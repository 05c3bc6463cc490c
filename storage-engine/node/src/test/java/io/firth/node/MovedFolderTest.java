package io.firth.node;

import static io.firth.node.TestNodes.bulky;
import static io.firth.node.TestNodes.eventually;
import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import io.firth.ErrorCode;
import io.firth.client.BucketInfo;
import io.firth.client.rpc.Cluster;
import io.firth.disk.Disk;
import io.firth.lake.Scan;
import io.firth.node.TestNodes.Member;
import io.firth.node.backup.Backup;
import io.firth.node.backup.BackupFolder;
import io.firth.node.backup.Restore;
import io.firth.node.backup.TableChoice;
import io.firth.server.Server;
import io.firth.server.ServerConfig;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.TestServer;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("slow")
class MovedFolderTest {
    private static final List<Row> ROWS = ImmutableList.copyOf(Iterables.concat(rows(0, 20, "b"), rows(20, 50, "a")));

    private TestNodes nodes;
    private Member first;

    @BeforeEach
    void prepare(@TempDir Path folder) throws IOException {
        nodes = new TestNodes(Files.createDirectory(folder.toRealPath().resolve("a folder é")));
        nodes.options.remove("warehouse");
        first = nodes.add();
    }

    @AfterEach
    void stop() {
        nodes.close();
    }

    /** The second round deletes rows of the first. */
    private TablePath tiered(String... options) {
        TablePath path = nodes.create(TestTables.with(
                TestTables.with(TestTables.KEYED, "bucket.num=1", "table.datalake.enabled=true"), options));
        for (List<Row> rows : List.of(rows(0, 50, "a"), rows(0, 20, "b"))) {
            nodes.write(path, rows);
            nodes.connection().admin().tier(path);
        }
        return path;
    }

    private Path lakeOf(TablePath path) {
        return Path.of(nodes.connection().cluster().table(path).meta().getLakeLocation());
    }

    private void assertGoesOn(TablePath path, Member at) {
        assertThat(lakeOf(path)).startsWith(at.data);
        assertSameRows(TestNodes.read(nodes.connection(), path, Scan::lakeOnly), ROWS);
        nodes.write(path, rows(20, 21, "a"));
        nodes.connection().admin().tier(path);
        assertSameRows(TestNodes.read(nodes.connection(), path, Scan::lakeOnly), ROWS);
    }

    private static List<String> listing(Path folder) throws IOException {
        try (Stream<Path> files = Files.walk(folder)) {
            return files.map(file -> file + " " + file.toFile().lastModified())
                    .sorted()
                    .toList();
        }
    }

    private Member start(Member member) {
        member.start();
        nodes.reconnect(member);
        return member;
    }

    @Test
    void aCopyHasLakesOfItsOwnAndTakesThemAlongWhenItMoves() throws Exception {
        first.start();
        List<TablePath> tables = new ArrayList<>();
        for (String format : List.of("paimon", "iceberg", "delta")) {
            tables.add(tiered("table.datalake.format=" + format));
        }
        tables.add(tiered("table.datalake.location=" + first.data.resolve("mine")));
        TablePath dropped = tiered();
        first.stop();
        Member copy = nodes.add();
        TestServer.copy(first.data, copy.data);
        List<String> original = listing(first.data);

        start(copy);
        tables.forEach(path -> assertGoesOn(path, copy));
        Path gone = lakeOf(dropped);
        nodes.connection().admin().dropTableForGood(dropped);
        eventually().until(() -> !Files.exists(gone));
        copy.stop();
        assertThat(listing(first.data)).isEqualTo(original);

        Disk.deleteTree(first.data);
        assertRefused(
                ErrorCode.INVALID_ARGUMENT,
                "comma",
                () -> Server.start(ServerConfig.local(copy.data.resolveSibling("old, moved"), Map.of()))
                        .close());
        Member moved = nodes.add();
        Files.move(copy.data, moved.data);
        start(moved);
        tables.forEach(path -> assertGoesOn(path, moved));
        assertThat(copy.data).doesNotExist();
    }

    @Test
    void aCopyThatTheFirstReleaseRefusedToRunLeavesItsOriginalAlone() throws Exception {
        first.start();
        TablePath path = tiered();
        first.stop();
        Member copy = nodes.add();
        TestServer.copy(first.data, copy.data);
        Files.writeString(copy.data.resolve("paths"), copy.data.toUri() + "\n", StandardOpenOption.APPEND);
        List<String> original = listing(first.data);

        assertGoesOn(path, start(copy));
        assertThat(listing(first.data)).isEqualTo(original);
    }

    @Test
    void aFolderThatWasRecoveredElsewhereBringsItsLakesBack() throws Exception {
        first.start();
        TablePath path = tiered();
        first.stop();
        Member rescue = nodes.add();
        Files.move(first.data, rescue.data);
        rescue.recover(true);
        Files.move(rescue.data, first.data);

        assertGoesOn(path, start(first));
    }

    @Test
    void aFolderThatHasNotRecordedItsPlaceIsKnownByItsLakes() throws Exception {
        first.start();
        TablePath path = tiered("table.datalake.format=iceberg");
        first.stop();
        Files.delete(first.data.resolve("paths"));
        Member copy = nodes.add();
        TestServer.copy(first.data, copy.data);
        List<String> original = listing(first.data);

        copy.recover(true);
        start(copy);

        assertGoesOn(path, copy);
        assertThat(listing(first.data)).isEqualTo(original);
    }

    @Test
    void aCopyThatWouldShareALakeStartsOnlyOnceItsOriginalIsGone() throws Exception {
        Path warehouse = first.data.resolveSibling("warehouse");
        first.own.put("warehouse", warehouse.toString());
        first.start();
        TablePath path = tiered();
        first.stop();
        Member copy = nodes.add();
        TestServer.copy(first.data, copy.data);

        assertRefused(ErrorCode.INVALID_ARGUMENT, "is a copy of " + first.data, copy::start);
        List<String> lakes = listing(warehouse);
        assertRefused(ErrorCode.INVALID_ARGUMENT, "is a copy of " + first.data, () -> copy.recover(true));
        assertThat(listing(warehouse)).isEqualTo(lakes);
        copy.own.put("remote.log.location", warehouse.resolveSibling("remote").toString());
        assertRefused(ErrorCode.INVALID_ARGUMENT, "the remote log", copy::start);

        Disk.deleteTree(first.data);
        start(copy);
        assertThat(lakeOf(path)).startsWith(warehouse);
        assertSameRows(TestNodes.read(nodes.connection(), path, Scan::lakeOnly), ROWS);
    }

    @Test
    void noMemberOfACopiedClusterStartsBesideItsOriginal() throws Exception {
        first.start();
        TablePath path = tiered();
        TablePath untiered =
                nodes.create(TestTables.with(TestTables.LOG, "bucket.num=1", "table.datalake.enabled=true"));
        List<Member> others = List.of(nodes.joining(first), nodes.joining(first));
        others.forEach(Member::start);
        eventually()
                .until(() -> nodes.status().getView().getGroupsList().stream()
                        .allMatch(group -> group.getInSyncCount() == 3));
        eventually().until(() -> others.stream().allMatch(member -> Files.exists(member.data.resolve("paths"))));
        List<Member> members = Lists.newArrayList(Iterables.concat(others, List.of(first)));
        members.forEach(Member::stop);

        List<Path> originals = new ArrayList<>();
        for (Member member : members) {
            Path original = member.data;
            member.data = Path.of(original + "-copy");
            TestServer.copy(original, member.data);
            assertRefused(ErrorCode.INVALID_ARGUMENT, "is a copy of " + original, member::start);
            originals.add(original);
        }

        for (Path original : originals) {
            Files.move(original, Path.of(original + "-old"));
        }
        others.forEach(Member::start);
        nodes.reconnect(members.toArray(Member[]::new));
        assertRefused(
                ErrorCode.IO_ERROR,
                "If it has moved",
                () -> nodes.connection().admin().tier(untiered));
        first.start();
        eventually().ignoreExceptions().until(() -> lakeOf(path).startsWith(first.data));
        assertGoesOn(path, first);
        assertThat(originals).noneMatch(Files::exists);
    }

    @Test
    void aCopyThatCannotSeeItsOriginalDeletesNothingThatThatHasGoneOnWith() throws Exception {
        Path warehouse = first.data.resolveSibling("warehouse");
        Path remote = first.data.resolveSibling("remote");
        nodes.options.putAll(Map.of(
                "warehouse", warehouse.toString(),
                "remote.log.location", remote.toString(),
                "remote.log.after", "0s",
                "replication.groups", "1",
                "housekeeping.interval", "50ms"));
        first.start();
        TablePath path = tiered();
        first.stop();
        Member elsewhere = nodes.add();
        TestServer.copy(first.data, elsewhere.data);
        Files.delete(elsewhere.data.resolve("paths"));
        start(first);
        nodes.write(path, rows(50, 51, "a"));
        nodes.connection().admin().tier(path);
        TablePath later = nodes.create(TestTables.LOG.withOption("bucket.num", "1"));
        Lists.partition(bulky(0, 1000), 200).forEach(rows -> nodes.write(later, rows));
        awaitPassOver(remote);
        first.stop();
        List<String> lakes = listing(warehouse);
        Path segments = Iterables.getOnlyElement(Disk.list(remote)).resolve("1");
        assertThat(segments).isNotEmptyDirectory();
        List<String> uploaded = listing(segments);

        start(elsewhere);
        nodes.connection().admin().dropTableForGood(path);
        eventually().until(() -> nodes.connection().cluster().tables("").getAbandonedLakesCount() == 0);
        awaitPassOver(remote);

        assertThat(listing(warehouse)).isEqualTo(lakes);
        assertThat(listing(segments)).isEqualTo(uploaded);
        Disk.deleteTree(segments.resolveSibling("history"));
        eventually().until(() -> Disk.list(segments).isEmpty());
    }

    /** Each pass begins by leaving the server's mark if that is missing. */
    private static void awaitPassOver(Path remote) throws IOException {
        Path mark = Iterables.getOnlyElement(Disk.list(remote)).resolve("servers/1");
        for (int begun = 0; begun < 2; begun++) {
            Files.deleteIfExists(mark);
            eventually().until(() -> Files.exists(mark));
        }
    }

    @Test
    void aRestorePutsNoRowOnOneServerAlone() throws Exception {
        first.start();
        TablePath log =
                nodes.create(TestTables.with(TestTables.LOG, "table.datalake.enabled=true", "table.log.ttl=1ms"));
        nodes.write(log, ROWS);
        nodes.connection().admin().tier(log);
        nodes.connection().admin().expire(log);
        Cluster cluster = nodes.connection().cluster();
        BackupFolder backups =
                new BackupFolder(first.data.resolveSibling("backups").toString(), TestBackups.HADOOP.get());
        Backup.Result unused = new Backup(cluster, backups, TestBackups.HADOOP, table -> {})
                .take(TableChoice.ALL, false, OptionalInt.empty());
        nodes.connection().admin().dropTableForGood(log);
        nodes.joining(first).start();
        nodes.awaitHealthy();

        Restore restore = new Restore(backups, 1, TableChoice.ALL);
        assertRefused(
                ErrorCode.INVALID_ARGUMENT, "--lakes", () -> restore.into(cluster, TestBackups.HADOOP, table -> {}));
        restore.putLakesIn(first.data.resolveSibling("lakes").toString(), TestBackups.HADOOP.get());
        restore.into(cluster, TestBackups.HADOOP, table -> {});
        assertSameRows(nodes.read(log), ROWS);
    }

    @Test
    void aClusterWithoutAWarehouseLosesNoRowWithTheFolderOfItsLakes() throws Exception {
        first.start();
        TablePath log =
                nodes.create(TestTables.with(TestTables.LOG, "table.datalake.enabled=true", "table.log.ttl=1ms"));
        Member second = nodes.joining(first);
        second.start();
        nodes.awaitHealthy();
        nodes.write(log, ROWS);
        nodes.connection().admin().tier(log);

        nodes.connection().admin().expire(log);

        assertThat(nodes.connection().admin().listBuckets(log))
                .map(BucketInfo::startOffset)
                .containsOnly(0L);
        second.stop();
        first.stop();
        first.recover(true);
        start(first);
        nodes.connection().admin().expire(log);
        Disk.deleteTree(first.data.resolve("lake"));
        assertSameRows(nodes.salvage(log), ROWS);
    }
}
