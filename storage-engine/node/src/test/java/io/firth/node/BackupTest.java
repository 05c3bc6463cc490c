package io.firth.node;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.KEYED;
import static io.firth.testing.TestTables.LOG;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import io.firth.ErrorCode;
import io.firth.client.Delivery;
import io.firth.client.Subscriber;
import io.firth.client.read.Cut;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Operations;
import io.firth.client.write.StagedCommit;
import io.firth.client.write.TableCommands;
import io.firth.commit.Conditions;
import io.firth.disk.Disk;
import io.firth.node.backup.Backup;
import io.firth.node.backup.BackupFolder;
import io.firth.node.backup.Restore;
import io.firth.node.backup.TableChoice;
import io.firth.proto.AlterTable;
import io.firth.proto.Change;
import io.firth.proto.ColumnChange;
import io.firth.proto.CommitRequest;
import io.firth.proto.CreateTable;
import io.firth.proto.Nothing;
import io.firth.proto.ViewMeta;
import io.firth.row.JavaRow;
import io.firth.spec.TableRules;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.FaultyFolder;
import io.firth.testing.RandomValues;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Random;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** {@link ModelTest} also backs up and restores every kind of table, in the middle of its random histories. */
@Tag("slow")
class BackupTest {
    @RegisterExtension
    static final TestNode original = new TestNode();

    @RegisterExtension
    static final TestNode other = new TestNode();

    private TestBackups backups;

    @BeforeEach
    void newFolder() throws IOException {
        backups = new TestBackups(original, other);
    }

    @AfterEach
    void dropEverything() {
        for (TestNode node : List.of(original, other)) {
            Cluster cluster = node.connection().cluster();
            cluster.tables("")
                    .getTablesList()
                    .forEach(
                            table -> node.admin().dropTable(new TablePath(table.getDatabase(), table.getName()), true));
        }
    }

    private static TableDefinition withLake(TableDefinition table, String format) {
        return TestTables.with(
                table,
                "table.datalake.format=" + format,
                "table.datalake.enabled=true",
                "table.datalake.freshness=1000d",
                "table.log.ttl=1s",
                "bucket.num=2");
    }

    private static void tierAndExpire(TablePath path) {
        original.admin().tier(path);
        original.clock().advance(Duration.ofSeconds(2));
        original.admin().expire(path);
    }

    private static void assertRestored(TablePath path) {
        assertSameRows(other.read(path), original.read(path));
        assertThat(TestBackups.log(other, path)).isEqualTo(TestBackups.log(original, path));
    }

    private static List<Path> filesIn(Path folder) throws IOException {
        try (Stream<Path> files = Files.walk(folder)) {
            return files.filter(Files::isRegularFile).sorted().toList();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"paimon", "iceberg", "delta"})
    void tablesComeBackWithNewLakesAndGoOn(String format) throws IOException {
        Path lakes = original.scratch();
        List<TablePath> tables = new ArrayList<>();
        for (TableDefinition kind : List.of(LOG.partitionedBy("v"), KEYED)) {
            TablePath path = original.create(
                    withLake(kind, format).withOption("table.datalake.location", lakes + "/" + tables.size()));
            original.write(path, rows(0, 100, "a"));
            tierAndExpire(path);
            original.write(path, rows(50, 150, "b"));
            tables.add(path);
        }
        backups.take();
        List<List<Row>> expected = tables.stream().map(original::read).toList();
        Disk.deleteTree(lakes);

        backups.restoreElsewhere();
        assertThat(lakes).doesNotExist();
        for (int i = 0; i < tables.size(); i++) {
            TablePath path = tables.get(i);
            assertSameRows(other.read(path), expected.get(i));
            assertSameRows(other.read(path, other.scan(path).currentView()), expected.get(i));
            assertSameRows(other.read(path, other.scan(path).lakeOnly()), expected.get(i));
            other.write(path, rows(200, 210, "c"));
            other.admin().tier(path);
            assertSameRows(
                    other.read(path, other.scan(path).lakeOnly()),
                    Lists.newArrayList(Iterables.concat(expected.get(i), rows(200, 210, "c"))));
        }
    }

    @Test
    void newLakesCanGoOutsideTheWarehouse() throws IOException {
        TablePath path = original.create(withLake(LOG, "delta"));
        original.write(path, rows(0, 10, "a"));
        tierAndExpire(path);
        backups.take();
        String lakes = other.scratch().toString();
        Restore restore = new Restore(backups.folder, 1, TableChoice.ALL);
        Configuration hadoop = TestBackups.HADOOP.get();
        assertRefused(
                ErrorCode.INVALID_ARGUMENT, "among the backups", () -> restore.putLakesIn(backups.root + "/l", hadoop));
        assertRefused(
                ErrorCode.INVALID_ARGUMENT, "is a file", () -> restore.putLakesIn(other.data() + "/format/l", hadoop));
        assertRefused(ErrorCode.UNSUPPORTED, "nosuch", () -> restore.putLakesIn("nosuch:/lakes", hadoop));
        restore.putLakesIn(lakes, hadoop);
        restore.into(other.connection().cluster(), TestBackups.HADOOP, table -> {});
        assertThat(other.spec(path).meta().getLakeLocation()).startsWith(lakes + "/");
        assertRestored(path);
    }

    @Test
    void everyTypeAndOptionComesBackAndSurvivesACrash() throws IOException {
        original.admin().createDatabase("shop");
        TablePath path = new TablePath("shop", "things");
        original.admin().createTable(path, TestTables.EVERY_TYPE.withOption("table.log.ttl", "3d"));
        original.write(
                path,
                new RandomValues(new Random(1))
                        .numberedRows(original.spec(path).schema().columns(), 200));
        backups.take();
        backups.restoreElsewhere().crash();
        other.start();
        assertRestored(path);
        assertThat(other.spec(path).definition()).isEqualTo(original.spec(path).definition());
    }

    @Test
    void theLargestRowsComeBackWithTheirUpdates() throws IOException {
        TablePath path =
                original.create(TableDefinition.of(Field.of("id", DataType.BIGINT), Field.of("v", DataType.BINARY))
                        .withPrimaryKey("id"));
        Random random = new Random(1);
        for (int i = 0; i < 2; i++) {
            byte[] value = new byte[(8 << 20) - 100];
            random.nextBytes(value);
            original.write(path, List.of(Row.of(1L, value)));
        }
        backups.take();
        backups.restoreElsewhere();
        assertThat((byte[]) other.read(path).get(0).get(1))
                .isEqualTo((byte[]) original.read(path).get(0).get(1));
        assertThat(Cut.take(other.connection().cluster(), other.spec(path).id())
                        .offsets(Cut.Entry::end)
                        .values())
                .containsExactly(3L);
    }

    @Test
    void aLaterBackupCopiesOnlyWhatIsNew() throws IOException {
        List<TablePath> tables = Stream.of(LOG, KEYED, withLake(LOG, "paimon"), withLake(KEYED, "paimon"))
                .map(original::create)
                .toList();
        List<Row> many =
                new RandomValues(new Random(1)).numberedRows(LOG.schema().columns(), 20_000);
        tables.forEach(path -> original.write(path, many));
        tables.subList(2, 4).forEach(BackupTest::tierAndExpire);
        Backup.Result first = backups.take();
        assertThat(first.copiedBytes()).isEqualTo(first.totalBytes());
        assertThat(backups.take().copiedBytes()).isZero();

        tables.forEach(path -> original.write(path, rows(0, 10, "new")));
        original.admin().tier(tables.get(2));
        original.admin().tier(tables.get(3));
        assertThat(backups.take().copiedBytes()).isPositive().isLessThan(first.totalBytes() / 20);
        backups.restoreElsewhere();
        tables.forEach(BackupTest::assertRestored);
    }

    @Test
    void aBackupIsOfOneMomentWhileTablesAreWrittenMadeAndDropped() throws IOException {
        TablePath first = original.create(KEYED);
        TablePath second = original.create(withLake(LOG, "paimon"));
        List<TablePath> tables = List.of(first, second);
        tables.forEach(path -> original.write(path, rows(0, 10, "a")));
        Backup backup = backups.backup(table -> {
            tables.forEach(path -> original.write(path, rows(5, 15, "b")));
            tierAndExpire(second);
        });
        Backup.Result unused = backup.take(TableChoice.ALL, false, OptionalInt.empty());
        backups.restoreElsewhere();
        for (TablePath path : tables) {
            assertSameRows(other.read(path), rows(0, 10, "a"));
            other.admin().dropTable(path);
        }

        AtomicBoolean dropped = new AtomicBoolean();
        unused = backups.backup(table -> {
                    if (!dropped.getAndSet(true)) {
                        original.admin().dropTable(second);
                    }
                })
                .take(TableChoice.ALL, false, OptionalInt.empty());
        backups.restoreElsewhere();
        assertThat(other.admin().listTables("default")).containsExactly(first);
        assertRestored(first);
        assertThat(original.connection().cluster().leases())
                .noneMatch(lease -> lease.getName().startsWith("backup"));
    }

    @Test
    void aFolderThatWasPutBackIsCopiedAnew() throws IOException {
        TablePath path = original.create(LOG.withOption("bucket.num", "1"));
        original.write(path, rows(0, 10, "a"));
        Path image = original.copyData();
        original.write(path, rows(10, 20, "lost"));
        backups.take();
        original.putBack(image);
        original.start();
        original.write(path, rows(10, 30, "b"));
        backups.take();
        backups.restoreElsewhere();
        assertRestored(path);
    }

    @Test
    void idsEpochsGrantsAndSubscriptionsGoOn() throws IOException {
        TablePath path = original.create(TestTables.with(
                TableDefinition.of(Field.of("id", DataType.BIGINT), Field.of("uid", DataType.BIGINT))
                        .withPrimaryKey("id"),
                "auto-increment.fields=uid",
                "bucket.num=1"));
        TablePath unchosen = original.create(LOG);
        original.write(path, List.of(Row.of(1L, null), Row.of(2L, null), Row.of(3L, null)));
        original.delete(path, List.of(Row.of(3L, null)));
        Cluster cluster = original.connection().cluster();
        try (StagedCommit commit = new StagedCommit(cluster)) {
            commit.begin(original.spec(path));
            commit.commit(CommitRequest.newBuilder()
                    .addProperties(Conditions.epoch(original.spec(path).id(), "query", 41)));
        }
        new Operations(cluster).grant("alice", "read", path.toString());
        new Operations(cluster).grant("bob", "read", unchosen.toString());
        original.connection().subscriptions().create("idle", path + "$changelog", Map.of("start", "earliest"));
        original.connection().subscriptions().create("busy", path + "$changelog", Map.of("start", "earliest"));
        try (Subscriber subscriber = original.connection().subscriptions().join("busy")) {
            subscriber.poll(2, Duration.ofMinutes(1)).forEach(subscriber::acknowledge);
        }
        backups.take();
        backups.restoreElsewhere(path);

        assertThat(other.admin().listTables("default")).containsExactly(path);
        assertThat(new Operations(other.connection().cluster()).grants())
                .singleElement()
                .satisfies(grant -> assertThat(grant.getPrincipal()).isEqualTo("alice"));
        assertThat(other.connection()
                        .cluster()
                        .property(other.spec(path).id(), "query")
                        .orElseThrow()
                        .getNumber())
                .isEqualTo(41);
        assertThat(other.connection().subscriptions().describe("idle").backlog())
                .isEqualTo(4);
        try (Subscriber subscriber = other.connection().subscriptions().join("busy")) {
            assertThat(subscriber.poll(10, Duration.ofMinutes(1)))
                    .extracting(Delivery::row)
                    .containsExactly(Row.of(3L, 3L), Row.of(3L, 3L));
        }
        other.write(path, List.of(Row.of(4L, null)));
        assertSameRows(other.read(path), List.of(Row.of(1L, 1L), Row.of(2L, 2L), Row.of(4L, 4L)));
    }

    @Test
    void aRestoredLogIsKeptForAWholeRetentionPeriod() throws IOException {
        TablePath path = original.create(LOG.withOption("table.log.ttl", "1d"));
        original.write(path, rows(0, 10, "a"));
        backups.take();
        other.clock().advance(Duration.ofDays(30));
        backups.restoreElsewhere().admin().expire(path);
        assertThat(other.read(path)).hasSize(10);
        other.clock().advance(Duration.ofDays(1));
        other.admin().expire(path);
        assertThat(other.read(path)).isEmpty();
    }

    @Test
    void restoredPartitionsAreKeptAsLongAsThatOfTheRestore() throws IOException {
        TablePath path = original.create(TestTables.with(
                TableDefinition.of(Field.of("id", DataType.BIGINT), Field.of("day", DataType.DATE))
                        .partitionedBy("day"),
                "bucket.num=1",
                "table.auto-partition.enabled=true",
                "table.auto-partition.num-retention=2"));
        original.write(path, List.of(Row.of(1L, LocalDate.of(2001, 1, 1))));
        backups.take();
        backups.restoreElsewhere().clock().advance(Duration.ofDays(2));
        other.admin().expire(path);
        assertThat(other.read(path)).hasSize(1);
        other.clock().advance(Duration.ofDays(1));
        other.admin().expire(path);
        assertThat(other.read(path)).isEmpty();
    }

    @Test
    void anyDamageIsRefusedBeforeAnythingChanges() throws IOException {
        original.admin().createDatabase("damaged");
        TablePath path = original.admin()
                .createTable(new TablePath("damaged", "t"), KEYED.withOption("bucket.num", "1"))
                .path();
        original.write(path, rows(0, 10, "a"));
        backups.take();
        for (Path file : filesIn(backups.root)) {
            byte[] whole = Files.readAllBytes(file);
            byte[] flipped = whole.clone();
            flipped[whole.length / 2] ^= 1;
            for (byte[] damaged : List.of(flipped, Arrays.copyOf(whole, whole.length - 1), new byte[0])) {
                Files.write(file, damaged);
                assertRefused(ErrorCode.CORRUPT_DATA, backups.root.toString(), backups::restoreElsewhere);
            }
            Files.delete(file);
            assertRefused(ErrorCode.CORRUPT_DATA, backups.root.toString(), backups::restoreElsewhere);
            Files.write(file, whole);
        }
        assertThat(other.admin().listDatabases()).doesNotContain("damaged");

        Files.delete(
                Iterables.find(filesIn(backups.root), file -> file.toString().endsWith(".rows")));
        backups.take();
        backups.restoreElsewhere();
        assertRestored(path);
    }

    @Test
    void anUnfinishedBackupIsNotPassedOverInSilence() throws IOException {
        TablePath path = original.create(LOG);
        backups.take();
        Files.createDirectory(backups.root.resolve("backup-000002"));
        assertRefused(ErrorCode.CORRUPT_DATA, "'--backup 1'", backups::restoreElsewhere);
        backups.restore(1);
        assertRestored(path);
        assertThat(backups.take().number()).isEqualTo(3);
    }

    @ParameterizedTest
    @EnumSource(names = {"KILL", "LOST_REPLY", "REFUSAL"})
    void aFaultAtAnyStepLeavesOnlyWholeBackups(FaultyFolder.Fault fault) throws IOException {
        TablePath path = original.create(LOG.withOption("bucket.num", "1"));
        try (FaultyFolder place = FaultyFolder.in(original.scratch())) {
            BackupFolder folder = new BackupFolder(place.location(), new Configuration());
            Backup backup = new Backup(original.connection().cluster(), folder, TestBackups.HADOOP, table -> {});
            int step = 0;
            do {
                original.write(path, rows(step, step + 1, "a"));
                Backup.Result unused = backup.take(TableChoice.ALL, false, OptionalInt.empty());
                long whole = folder.finished().last();
                place.failAt(step++, fault);
                Throwable failure = catchThrowable(() -> backup.take(TableChoice.ALL, true, OptionalInt.of(1)));
                place.mend();
                // A manifest whose reply was lost is found to be there.
                boolean overcome = fault == FaultyFolder.Fault.LOST_REPLY
                        && folder.finished().last() > whole
                        && failure == null;
                assertThat(failure == null).isEqualTo(place.sprungAt().isEmpty() || overcome);
                assertThat(folder.finished())
                        .isNotEmpty()
                        .allSatisfy(number -> new Restore(folder, number, TableChoice.ALL).checkFiles());
            } while (place.sprungAt().isPresent() && step < 12);
            assertThat(step).isGreaterThan(4);
            new Restore(folder, folder.finished().last(), TableChoice.ALL)
                    .into(other.connection().cluster(), TestBackups.HADOOP, table -> {});
            assertRestored(path);
        }
    }

    @Test
    void aRestoreThatFailsLateLeavesNothing() throws IOException {
        original.admin().createDatabase("late");
        TablePath first =
                original.admin().createTable(new TablePath("late", "t"), LOG).path();
        TablePath second = original.create(LOG);
        original.write(first, rows(0, 10, "a"));
        new Operations(original.connection().cluster()).grant("carol", "read", "late.t");
        backups.take(first, second);
        Restore restore = new Restore(backups.folder, 1, TableChoice.ALL);
        assertRefused(
                ErrorCode.TABLE_EXISTS,
                second.name(),
                () -> restore.into(other.connection().cluster(), TestBackups.HADOOP, table -> {
                    if (table.equals(second.toString())) {
                        other.admin().createTable(second, KEYED);
                    }
                }));
        assertThat(other.admin().listDatabases()).doesNotContain("late");
        assertThat(new Operations(other.connection().cluster()).grants())
                .noneMatch(grant -> grant.getPrincipal().equals("carol"));
        assertThat(other.spec(second).keyed()).isTrue();
        assertRefused(ErrorCode.TABLE_EXISTS, "replaces nothing", backups::restoreElsewhere);
    }

    @Test
    void oldBackupsGoOnlyWhenAskedAndLeaveTheFilesThatNewerOnesUse() throws IOException {
        TablePath kept = original.create(LOG.withOption("bucket.num", "1"));
        TablePath gone = original.create(LOG.withOption("bucket.num", "1"));
        original.write(kept, rows(0, 10, "a"));
        original.write(gone, rows(0, 10, "a"));
        backups.take();
        original.admin().dropTable(gone);
        backups.take();
        backups.restore(1, gone);
        assertSameRows(other.read(gone), rows(0, 10, "a"));

        assertThat(backups.backup(table -> {})
                        .take(TableChoice.ALL, false, OptionalInt.of(1))
                        .removed())
                .isEqualTo(2);
        assertThat(filesIn(backups.root)).as("a manifest and a log").hasSize(2);
        backups.restoreElsewhere();
        assertRestored(kept);

        Backup ofOther = new Backup(other.connection().cluster(), backups.folder, TestBackups.HADOOP, table -> {});
        assertThat(ofOther.take(TableChoice.ALL, false, OptionalInt.of(1)).removed())
                .isZero();
        assertThat(backups.folder.finished()).containsExactly(3, 4);
    }

    @Test
    void frequentBackupsLeaveFewFiles() throws IOException {
        TablePath path = original.create(LOG.withOption("bucket.num", "1"));
        for (int i = 0; i < 20; i++) {
            original.write(path, rows(i, i + 1, "a"));
            Backup.Result unused = backups.backup(table -> {}).take(TableChoice.ALL, false, OptionalInt.of(1));
        }
        assertThat(filesIn(backups.root)).hasSizeLessThan(10);
        backups.restoreElsewhere();
        assertRestored(path);
    }

    @Test
    void aBackupIsPrivateAndKeepsOutOfOtherFolders() throws IOException {
        Path lake = original.scratch();
        TablePath path = original.create(withLake(LOG, "delta").withOption("table.datalake.location", lake.toString()));
        Backup intoLake = new Backup(
                original.connection().cluster(),
                new BackupFolder(lake + "/b", TestBackups.HADOOP.get()),
                TestBackups.HADOOP,
                table -> {});
        assertRefused(
                ErrorCode.INVALID_ARGUMENT,
                "inside the lake",
                () -> intoLake.take(TableChoice.ALL, false, OptionalInt.empty()));
        BackupFolder inData = new BackupFolder(original.data() + "/live/b", TestBackups.HADOOP.get());
        assertRefused(
                ErrorCode.INVALID_ARGUMENT,
                "inside the data folder",
                () -> new Backup(original.connection().cluster(), inData, TestBackups.HADOOP, table -> {})
                        .take(TableChoice.ALL, false, OptionalInt.empty()));
        assertRefused(
                ErrorCode.INVALID_ARGUMENT,
                "is a file",
                () -> new BackupFolder(original.data() + "/format", TestBackups.HADOOP.get()));
        assertRefused(
                ErrorCode.TABLE_NOT_FOUND,
                "Did you mean",
                () -> backups.take(new TablePath("default", path.name() + "x")));
        assertRefused(ErrorCode.INVALID_ARGUMENT, "no backup", backups::restoreElsewhere);

        Path stranger = Files.createFile(Files.createDirectories(backups.root).resolve("notes.txt"));
        assertRefused(ErrorCode.INVALID_ARGUMENT, "other files", backups::take);
        Files.delete(stranger);
        backups.take();
        assertThat(Files.getPosixFilePermissions(backups.root.resolve("backup-000001")))
                .isEqualTo(PosixFilePermissions.fromString("rwx------"));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aTableComesBackWithItsFormerColumnsAndItsDeletes(boolean purged) throws IOException {
        TablePath path =
                original.create(TestTables.LOG.withOption("bucket.num", "1").withOption("team", "a"));
        Cluster cluster = original.connection().cluster();
        original.write(path, List.of(Row.of(1L, "a"), Row.of(2L, "b"), Row.of(3L, "c")));
        backups.take(path);
        try (StagedCommit commit = new StagedCommit(cluster)) {
            commit.writer(original.spec(path))
                    .delete(new JavaRow(TestTables.LOG.schema().columns()).of(Row.of(2L, "b")), 0);
            commit.commit(CommitRequest.newBuilder());
        }
        TableCommands.alter(
                cluster,
                AlterTable.newBuilder()
                        .setTableId(original.spec(path).id())
                        .addColumnChanges(
                                ColumnChange.newBuilder().addPath("id").setDrop(Nothing.getDefaultInstance())));
        original.write(path, List.of(Row.of("b")));
        if (purged) {
            original.admin().purge(path);
        }
        backups.take(path);
        assertSameRows(backups.restoreElsewhere(path).read(path), List.of(Row.of("a"), Row.of("b"), Row.of("c")));
        assertThat(other.spec(path).meta().getPropertiesMap()).containsEntry("team", "a");
    }

    @Test
    void aPlainViewComesBack() throws IOException {
        TablePath path = TestTables.freshPath();
        ViewMeta query = ViewMeta.newBuilder().setQuery("SELECT 1").build();
        original.connection()
                .cluster()
                .change(Change.newBuilder()
                        .setCreateTable(CreateTable.newBuilder()
                                .setTable(TableRules.toMeta(path, TestTables.LOG).toBuilder()
                                        .setSavedQuery(query))));
        backups.take(path);
        assertThat(backups.restoreElsewhere(path)
                        .connection()
                        .cluster()
                        .tableOrView(path)
                        .meta()
                        .getSavedQuery())
                .isEqualTo(query);
    }
}
