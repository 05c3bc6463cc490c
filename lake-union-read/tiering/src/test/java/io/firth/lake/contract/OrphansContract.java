package io.firth.lake.contract;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.lake.format.LakeSnapshot;
import io.firth.table.TablePath;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Files that no snapshot has go, once they are old. It needs a local folder, in which a file can be made to look old. */
public interface OrphansContract extends CleaningContract {
    private List<Path> storedFiles(TablePath path) throws IOException {
        try (Stream<Path> files = Files.list(Path.of(locationOf(path), fixture().dataFolder()))) {
            return files.filter(file -> file.toString().endsWith(".parquet")).toList();
        }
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

    @Test
    default void filesThatAnAdoptedLakeHadAreNeverOrphans() throws Exception {
        TablePath former = createWithoutHistory(false);
        writeAndTier(former, rows(0, 10, "a"));
        Path stray = Files.copy(
                storedFiles(former).get(0), storedFiles(former).get(0).resolveSibling("shared-stray.parquet"));
        TablePath path = adopt(detach(former), false);
        CLUSTER.admin()
                .alterOptions(path, Map.of("table.log.ttl", "0", "table.datalake.snapshot.retention", "0"), List.of());
        List<Path> had = storedFiles(path);
        for (Path file : had) {
            Files.setLastModifiedTime(
                    file, FileTime.from(CLUSTER.clock().instant().minus(Duration.ofDays(10_000))));
        }
        writeAndTier(path, rows(10, 20, "a"));
        sweep(path);
        assertThat(storedFiles(path)).containsAll(had).contains(stray);
        assertTiered(path, rows(0, 20, "a"));
    }
}
