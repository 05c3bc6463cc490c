package io.firth.lake.iceberg;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.ErrorCode;
import io.firth.lake.contract.LakeFixture;
import io.firth.lake.format.LakeFormat;
import io.firth.lake.parquet.LakeFolder;
import io.firth.lake.parquet.SharedFilesContract;
import io.firth.proto.FileChanges;
import io.firth.proto.Seam;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.fs.FileStatus;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.TableUtil;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.hadoop.HadoopTables;
import org.apache.iceberg.io.CloseableIterable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("slow")
class IcebergFormatTest implements SharedFilesContract {
    @Override
    public LakeFixture fixture() {
        return new IcebergFixture();
    }

    @Test
    void namesThatAvroWouldNotTakeSurviveACompaction() throws Exception {
        TablePath path = create(
                TableDefinition.of(Field.required("order-id", DataType.BIGINT)).withOption("primary.key", "order-id"));
        writeAndTier(path, List.of(Row.of(1L)));
        fixture().compact(CLUSTER.spec(path));
        writeAndTier(path, List.of(Row.of(1L), Row.of(2L)));
        assertTiered(path, List.of(Row.of(1L), Row.of(2L)));
    }

    @Test
    void everySnapshotOfAMovedLakeNamesOnlyTheFilesThatAreThere() throws Exception {
        TablePath path = create(true);
        for (List<Row> rows : List.of(rows(0, 100, "a"), rows(0, 10, "b"), rows(5, 15, "c"))) {
            writeAndTier(path, rows);
        }
        List<Row> rows = CLUSTER.read(path);
        Path place = CLUSTER.scratch().resolve("moved here");
        Files.move(Path.of(CLUSTER.spec(path).meta().getLakeLocation()), place);
        TableSpec moved = new TableSpec(CLUSTER.spec(path).meta().toBuilder()
                .setLakeLocation(place.toString())
                .build());
        assertRefused(ErrorCode.LAKE_DIVERGED, "was moved", () -> fixture().read(moved));

        LakeFormat.openLakeOf(moved, HADOOP.get()).relocate();

        assertSameRows(fixture().read(moved), rows);
        Table lake = new HadoopTables(HADOOP.get()).load(place.toString());
        List<ContentFile<?>> files = new ArrayList<>();
        for (Snapshot snapshot : lake.snapshots()) {
            try (CloseableIterable<FileScanTask> tasks =
                    lake.newScan().useSnapshot(snapshot.snapshotId()).planFiles()) {
                for (FileScanTask task : tasks) {
                    files.add(task.file());
                    files.addAll(task.deletes());
                }
            }
        }
        assertThat(lake.snapshots()).hasSize(3);
        assertThat(files)
                .anyMatch(DeleteFile.class::isInstance)
                .allSatisfy(file -> assertThat(Path.of(file.location().replace("file:", "")))
                        .startsWith(place)
                        .hasSize(file.fileSizeInBytes()));
    }

    @Test
    void aClockThatIsBehindLeavesTheTimesAsTheyAre() throws Exception {
        TablePath path = create(true);
        writeAndTier(path, rows(0, 10, "a"));
        LakeFolder folder = new LakeFolder(CLUSTER.spec(path), HADOOP.get());
        org.apache.iceberg.Table lake =
                new HadoopTables(HADOOP.get()).load(folder.path().toString());
        long written = lake.currentSnapshot().timestampMillis();

        FutureTimes.bringBack(lake, folder, written - 3_600_000);

        lake.refresh();
        assertThat(lake.currentSnapshot().timestampMillis()).isEqualTo(written);
    }

    @Test
    void aRoundCommitsThoughTheClockWasPutRightWhileItRan() throws Exception {
        TablePath path = create(true);
        writeAndTier(path, rows(0, 10, "a"));
        LakeFolder folder = new LakeFolder(CLUSTER.spec(path), HADOOP.get());
        IcebergLog log = new IcebergLog(folder);
        log.ensureSchema();
        long latest = new HadoopTables(HADOOP.get())
                .load(folder.path().toString())
                .currentSnapshot()
                .sequenceNumber();
        postdate(path);
        assertThat(log.head().latest()).isEqualTo(latest);
        assertThat(log.commit(latest, 2, Seam.getDefaultInstance(), FileChanges.getDefaultInstance()))
                .isEqualTo(latest + 1);
    }

    @Test
    void roundsGoOnAfterOneByAClockThatWasAhead() throws Exception {
        TablePath path = create(true);
        writeAndTier(path, rows(0, 10, "a"));
        String location = CLUSTER.spec(path).meta().getLakeLocation();
        long later = postdate(path);

        writeAndTier(path, rows(0, 20, "b"));

        assertTiered(path, rows(0, 20, "b"));
        assertThat(new HadoopTables(HADOOP.get()).load(location).snapshots())
                .hasSize(2)
                .allMatch(snapshot -> snapshot.timestampMillis() < later);
    }

    @Test
    void aNameThatIsAlsoANestedFieldsPathIsRefusedAtOnce() {
        Field nested = Field.of("a", DataType.struct(Field.of("b", DataType.INT)));
        assertRefused(
                ErrorCode.INVALID_SCHEMA,
                "a.b",
                () -> create(TableDefinition.of(Field.of("a.b", DataType.INT), nested)));
        TablePath path = create(TableDefinition.of(nested));
        assertRefused(
                ErrorCode.INVALID_SCHEMA, "a.b", () -> CLUSTER.admin().addColumns(path, Field.of("a.b", DataType.INT)));
    }

    @Test
    void formatVersion3HasDeletionVectorsAndVariantsAndTakesOverFromVersion2() throws Exception {
        TablePath path = create(TestTables.KEYED.withOption("bucket.num", "1"));
        writeAndTier(path, rows(0, 100, "a"));
        writeAndTier(path, rows(0, 10, "b"));
        CLUSTER.admin()
                .addColumns(
                        path,
                        Map.of("table.datalake.iceberg.format-version", "3"),
                        Field.of("loose", DataType.VARIANT));
        CLUSTER.delete(path, rows(10, 20, ""));
        List<Row> expected = CLUSTER.read(path);
        tier(path);
        assertTiered(path, expected);
        Table lake = new IcebergFixture().load(CLUSTER.spec(path));
        assertThat(TableUtil.formatVersion(lake)).isEqualTo(3);
        assertThat(lake.schema().findType("loose").isVariantType()).isTrue();
        try (CloseableIterable<FileScanTask> tasks = lake.newScan().planFiles()) {
            assertThat(tasks)
                    .flatMap(FileScanTask::deletes)
                    .singleElement()
                    .returns(FileFormat.PUFFIN, DeleteFile::format)
                    .returns(20L, DeleteFile::recordCount);
        }
    }

    @Test
    void aLogTableKeepsFewSnapshotsForTimeTravelAndStillReadsItsPast() throws Exception {
        TablePath path = create(
                TestTables.LOG.withOption("bucket.num", "1").withOption("table.datalake.snapshot.retention", "0"));
        writeAndTier(path, rows(0, 1, "a"));
        expire(path);
        Instant past = null;
        for (int id = 1; id < 24; id++) {
            writeAndTier(path, rows(id, id + 1, "a"));
            past = id == 10 ? CLUSTER.clock().instant() : past;
            CLUSTER.clock().advance(Duration.ofMinutes(1));
        }
        assertThat(new IcebergFixture().load(CLUSTER.spec(path)).snapshots()).hasSizeLessThan(6);
        assertSameRows(CLUSTER.read(path, CLUSTER.scan(path).asOf(past)), rows(0, 11, "a"));
    }

    @Test
    void aCommitOnANumberThatWasFreedLongAgoDoesNotCount() throws Exception {
        TablePath path = create(false);
        writeAndTier(path, rows(0, 1, "a"));
        TableOperations stale = ((HasTableOperations) new IcebergFixture().load(CLUSTER.spec(path))).operations();
        TableMetadata base = stale.current();
        for (int id = 1; id < 9; id++) {
            writeAndTier(path, rows(id, id + 1, "a"));
        }
        assertThatThrownBy(() -> stale.commit(
                        base,
                        TableMetadata.buildFrom(base)
                                .setProperties(Map.of("stale", "yes"))
                                .build()))
                .isInstanceOf(CommitStateUnknownException.class);
        assertTiered(path, rows(0, 9, "a"));
    }

    /** Gives all times in its metadata one that is an hour from now, and returns that. */
    @CanIgnoreReturnValue
    private long postdate(TablePath path) throws IOException {
        TableMetadata written = ((HasTableOperations) new HadoopTables(HADOOP.get())
                        .load(CLUSTER.spec(path).meta().getLakeLocation()))
                .operations()
                .current();
        Path file = Path.of(written.metadataFileLocation().replace("file:", ""));
        long later = System.currentTimeMillis() + 3_600_000;
        // As a new version, since a table that is open reads no version twice.
        int version = Integer.parseInt(file.getFileName().toString().replaceAll("\\D", ""));
        Files.writeString(
                file.resolveSibling("v" + (version + 1) + ".metadata.json"),
                Files.readString(file).replaceAll("(\"(timestamp|last-updated)-ms\" *: *)\\d+", "$1" + later));
        return later;
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anUpdateIsToldFromACompactionAfterItsSnapshotHasExpired(boolean keyed) throws Exception {
        TablePath path = create(keyed);
        writeAndTier(path, rows(0, 10, "a"));
        TableSpec table = CLUSTER.spec(path);
        IcebergFixture other = new IcebergFixture();
        other.load(table)
                .updateProperties()
                .set("history.expire.max-ref-age-ms", "1")
                .commit();
        other.compact(table);
        other.compact(table);
        other.expireSnapshots(table);
        writeAndTier(path, rows(10, 20, "a"));

        other.rewrite(table, rows(0, 20, "foreign"));
        other.compact(table);
        other.expireSnapshots(table);
        assertRefused(ErrorCode.LAKE_DIVERGED, "has expired", () -> tier(path));
        assertSameRows(CLUSTER.read(path), rows(0, 20, "a"));
        repair(path);
        assertTiered(path, rows(0, 20, "a"));
    }

    @Test
    void adoptingDeletesNoEarlierVersionOfTheMetadata() throws Exception {
        TablePath maker = create(false);
        writeAndTier(maker, rows(0, 10, "a"));
        TableSpec table = CLUSTER.spec(maker);
        String location = detach(maker);
        org.apache.iceberg.Table lake = new IcebergFixture().load(table);
        lake.updateProperties()
                .remove("write.metadata.delete-after-commit.enabled")
                .remove("write.metadata.previous-versions-max")
                .commit();
        for (int version = 0; version < 8; version++) {
            lake.updateProperties().set("n", "" + version).commit();
        }
        List<FileStatus> before = filesIn(location).stream()
                .filter(file -> file.getPath().getName().endsWith(".metadata.json"))
                .toList();
        writeAndTier(adopt(location, false), rows(10, 20, "a"));
        assertThat(filesIn(location)).containsAll(before);
    }

    @Test
    void aPlanOfOnePartitionOpensNoManifestOfAnother() throws Exception {
        TablePath path = create(TestTables.LOG.partitionedBy("v").withOption("bucket.num", "1"));
        writeAndTier(path, rows(0, 10, "a"));
        writeAndTier(path, rows(10, 20, "b"));
        Table lake =
                new HadoopTables(HADOOP.get()).load(CLUSTER.spec(path).meta().getLakeLocation());
        for (ManifestFile manifest : lake.currentSnapshot().dataManifests(lake.io())) {
            if (manifest.snapshotId() == lake.currentSnapshot().snapshotId()) {
                lake.io().deleteFile(manifest.path());
            }
        }

        assertSameRows(
                CLUSTER.read(path, CLUSTER.scan(path).lakeOnly().filter(io.firth.table.Predicate.eq("v", "a"))),
                rows(0, 10, "a"));
        assertThatThrownBy(() -> lakeOnly(path)).hasMessageContaining(".avro");
    }
}
