package io.firth.lake.paimon;

import static io.firth.testing.Rows.assertSameRows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.firth.lake.Plan;
import io.firth.lake.contract.LakeFixture;
import io.firth.lake.contract.LakeTesting;
import io.firth.lake.contract.Place;
import io.firth.lake.contract.TimedRows;
import io.firth.lake.plan.NamedLeases;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.FaultyFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.paimon.Snapshot;
import org.apache.paimon.manifest.ManifestEntry;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.utils.FileStorePathFactory;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("slow")
class PartitionFoldersTest implements LakeTesting {
    @Override
    public LakeFixture fixture() {
        return new PaimonFixture();
    }

    /** Makes the lake what the first release would have written in this zone. */
    private static void nameInZone(PaimonFolder folder, String zone) throws IOException {
        FileStoreTable lake = folder.open(Map.of());
        FileStorePathFactory now = lake.store().pathFactory();
        Path schema = Path.of(folder.path().toUri().getPath(), "schema", "schema-0");
        Files.writeString(schema, Files.readString(schema).replaceFirst("(legacy-name\"\\s*:\\s*)\"true", "$1\"false"));
        try (Place writer = new Place(zone, "en-US")) {
            FileStorePathFactory then =
                    PaimonFixture.folder(folder.table()).open(Map.of()).store().pathFactory();
            for (Snapshot snapshot : folder.snapshots().safelyGetAllSnapshots()) {
                for (ManifestEntry entry :
                        lake.store().newScan().withSnapshot(snapshot).plan().files()) {
                    folder.files().mkdirs(then.bucketPath(entry.partition(), entry.bucket()));
                    folder.files()
                            .rename(
                                    now.createDataFilePathFactory(entry.partition(), entry.bucket())
                                            .toPath(entry),
                                    then.createDataFilePathFactory(entry.partition(), entry.bucket())
                                            .toPath(entry));
                }
            }
        }
    }

    /** Only the names of zoned folders have a space. */
    private static List<Path> liveFilesInZonedFolders(PaimonFolder folder) throws IOException {
        List<String> live = folder.open(Map.of()).store().newScan().plan().files().stream()
                .map(ManifestEntry::fileName)
                .toList();
        Path root = Path.of(folder.path().toUri().getPath());
        try (Stream<Path> all = Files.walk(root)) {
            return all.filter(path -> live.contains(path.getFileName().toString())
                            && root.relativize(path).toString().contains(" "))
                    .toList();
        }
    }

    @ParameterizedTest
    @CsvSource({"false, UTC", "true, America/New_York"})
    void aLakeOfTheFirstReleaseIsReadAndTieredInAnyZone(boolean keyed, String zone) throws Exception {
        TablePath path = create((keyed ? TimedRows.KEYED : TimedRows.LOG)
                .withOption("table.log.ttl", "0")
                .withOption("table.datalake.snapshot.retention", "0"));
        writeAndTier(path, TimedRows.withId(1));
        NamedLeases.acquire(
                CLUSTER.connection().cluster(), CLUSTER.spec(path), path.name(), Duration.ofDays(90), HADOOP);
        List<Row> rows = new ArrayList<>(TimedRows.withId(1));
        if (keyed) {
            CLUSTER.delete(path, List.of(rows.remove(0)));
        }
        rows.addAll(TimedRows.withId(2));
        writeAndTier(path, TimedRows.withId(2));
        PaimonFolder folder = PaimonFixture.folder(CLUSTER.spec(path));
        nameInZone(folder, zone);

        try (Place elsewhere = new Place("Asia/Kolkata", "en-US");
                Plan before = CLUSTER.scan(path).lakeOnly().plan()) {
            List<Row> planned = List.copyOf(rows);
            assertSameRows(lakeOnly(path), rows);
            if (keyed) {
                CLUSTER.delete(path, List.of(rows.remove(0)));
            }
            rows.addAll(TimedRows.withId(3));
            writeAndTier(path, TimedRows.withId(3));
            assertTiered(path, rows);

            lake(path).removeOrphans(0);
            assertSameRows(CLUSTER.read(path, before.splits(), CLUSTER.reader()), planned);
            assertSameRows(CLUSTER.read(path, CLUSTER.scan(path).atLease(path.name())), TimedRows.withId(1));
        }
        assertThat(liveFilesInZonedFolders(folder)).isNotEmpty();

        lake(path).keepFrom(folder.snapshots().latestSnapshotId());
        lake(path).removeOrphans(Long.MAX_VALUE);
        assertThat(liveFilesInZonedFolders(folder)).isEmpty();
        assertTiered(path, rows);
    }

    /** On a file system without links, where the files are copied. */
    @Test
    void aMigrationThatIsKilledIsFinishedByTheNextRound(@TempDir Path root) throws Exception {
        try (FaultyFolder store = FaultyFolder.in(root)) {
            TablePath path = create(TimedRows.LOG.withOption("table.datalake.location", store.location()));
            List<Row> rows = TimedRows.withId(1);
            writeAndTier(path, rows);
            PaimonFolder folder = PaimonFixture.folder(CLUSTER.spec(path));
            nameInZone(folder, "America/New_York");

            store.failAt(4, FaultyFolder.Fault.KILL);
            assertThatThrownBy(() -> tier(path)).isInstanceOf(FaultyFolder.Killed.class);
            store.mend();
            assertThat(store.sprungAt()).get().asString().contains(".parquet");
            assertSameRows(lakeOnly(path), rows);

            tier(path);
            assertTiered(path, rows);
        }
    }
}
