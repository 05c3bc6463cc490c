package io.firth.lake.contract;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.lake.Plan;
import io.firth.lake.format.LakeSnapshot;
import io.firth.lake.tiering.LakeCleaner;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A lake stays small by itself: files are merged, and snapshots and orphans that nothing needs go. */
public interface CleaningContract extends LakeTesting {
    private TablePath createWithoutHistory(boolean keyed) {
        return create((keyed ? TestTables.KEYED : TestTables.LOG)
                .withOption("bucket.num", "1")
                .withOption("table.log.ttl", "0")
                .withOption("table.datalake.snapshot.retention", "0"));
    }

    private List<Path> storedFiles(TablePath path) throws IOException {
        try (Stream<Path> files = Files.list(
                Path.of(CLUSTER.spec(path).meta().getLakeLocation(), fixture().dataFolder()))) {
            return files.filter(file -> file.toString().endsWith(".parquet")).toList();
        }
    }

    @Test
    default void snapshotsThatFirthNoLongerNeedsStayForOtherToolsByDefault() throws IOException {
        TablePath path = create(TestTables.LOG);
        for (int round = 0; round < 3; round++) {
            CLUSTER.write(path, TestTables.rows(round, round + 1, "a"));
            tier(path);
        }
        lake(path).keepFrom(lake(path).current().orElseThrow().id());
        assertThat(lake(path).newest(seam -> seam.getRound() == 1)).isPresent();
    }

    private void sweep(TablePath path) throws IOException {
        LakeCleaner.sweep(CLUSTER.connection().cluster(), CLUSTER.spec(path).id(), HADOOP.get());
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void smallFilesAreMergedAndUnleasedSnapshotsGo(boolean keyed) throws Exception {
        TablePath path = createWithoutHistory(keyed);
        writeAndTier(path, rows(0, 10, "a"));
        try (Plan early = CLUSTER.scan(path).plan()) {
            for (int from = 10; from < 110; from += 10) {
                writeAndTier(path, rows(from, from + 10, "a"));
            }
            assertThat(liveFiles(path)).hasSizeLessThan(6);
            assertSameRows(CLUSTER.read(path, early.splits(), CLUSTER.reader()), rows(0, 10, "a"));
        }
        sweep(path);
        assertThat(lake(path).newest(seam -> seam.getRound() <= 9)).isEmpty();
        assertThat(storedFiles(path)).hasSameSizeAs(liveFiles(path));
        assertTiered(path, rows(0, 110, "a"));
        if (!keyed) {
            assertThat(lakeOnly(path)).containsExactlyElementsOf(rows(0, 110, "a"));
        }
    }

    @Test
    default void anOverwriteInTheRoundOfAMergeLeavesOnlyTheNewRows() throws Exception {
        TablePath path = create(TestTables.LOG.partitionedBy("v").withOption("bucket.num", "1"));
        for (int id = 0; id < 8; id++) {
            writeAndTier(path, rows(id, id + 1, "a"));
        }
        CLUSTER.admin().dropPartition(path, Row.of("a"));
        writeAndTier(path, rows(8, 10, "a"));
        assertTiered(path, rows(8, 10, "a"));
    }

    @Test
    default void onlyOldOrphansGo() throws Exception {
        TablePath path = createWithoutHistory(false);
        CLUSTER.write(path, rows(0, 10, "a"));
        Callable<LakeSnapshot> abandoned = prepareRound(path);
        tier(path);
        sweep(path);
        assertThat(storedFiles(path)).hasSize(2);

        for (Path file : storedFiles(path)) {
            Files.setLastModifiedTime(file, FileTime.from(Instant.now().minus(Duration.ofDays(2))));
        }
        CLUSTER.write(path, rows(10, 20, "a"));
        Callable<LakeSnapshot> underWay = prepareRound(path);
        sweep(path);
        assertThat(storedFiles(path)).hasSize(2);
        underWay.call();
        assertRefused(ErrorCode.LAKE_CONFLICT, path.toString(), abandoned::call);
        assertTiered(path, rows(0, 20, "a"));
    }
}
