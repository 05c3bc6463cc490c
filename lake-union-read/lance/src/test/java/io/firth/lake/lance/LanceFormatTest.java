package io.firth.lake.lance;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.lake.contract.LakeFormatContract;
import io.firth.lake.contract.LocalFilesContract;
import io.firth.lake.contract.StrainContract;
import io.firth.lake.format.FileSystems;
import io.firth.lake.format.LakeSnapshot;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.nio.file.Files;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.lance.Dataset;
import org.lance.ipc.Query;
import org.lance.ipc.ScanOptions;

@Tag("integration")
class LanceFormatTest implements LakeFormatContract, LocalFilesContract, StrainContract {
    @Override
    public LanceFixture fixture() {
        return new LanceFixture();
    }

    /** Lance reaches its files by itself, so a kill is staged by leaving out the steps after it. */
    enum Step {
        FILES_WRITTEN,
        COMMITTED,
        TAGGED
    }

    static Stream<Arguments> steps() {
        return Stream.of(Step.values()).flatMap(step -> Stream.of(Arguments.of(step, false), Arguments.of(step, true)));
    }

    @ParameterizedTest
    @MethodSource("steps")
    void aRoundThatEndsAfterAnyStepLosesAndDoublesNothing(Step last, boolean keyed) throws Exception {
        TablePath path = create(keyed);
        writeAndTier(path, rows(0, 30, "a"));
        CLUSTER.write(path, rows(30, 60, "a"));
        Callable<LakeSnapshot> commit = prepareRound(path);
        if (last != Step.FILES_WRITTEN) {
            long version = commit.call().id();
            if (last == Step.COMMITTED) {
                try (Dataset dataset = LanceFixture.open(CLUSTER.spec(path))) {
                    dataset.tags().delete("firth-" + version);
                }
            }
        }
        assertSameRows(CLUSTER.read(path), rows(0, 60, "a"));
        writeAndTier(path, rows(60, 70, "a"));
        assertTiered(path, rows(0, 70, "a"));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aLakeThatIsAwayKeepsTheLog(boolean keyed) throws Exception {
        TablePath path = create(keyed);
        writeAndTier(path, rows(0, 30, "a"));
        java.nio.file.Path folder =
                java.nio.file.Path.of(FileSystems.path(CLUSTER.spec(path).meta().getLakeLocation())
                        .toUri()
                        .getPath());
        java.nio.file.Path away = Files.move(folder, folder.resolveSibling("away"));
        CLUSTER.write(path, rows(30, 60, "a"));
        assertRefused(ErrorCode.LAKE_DIVERGED, path.toString(), () -> tier(path));
        expire(path);
        Files.move(away, folder);
        tier(path);
        assertTiered(path, rows(0, 60, "a"));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void smallFragmentsAreJoined(boolean keyed) throws Exception {
        TablePath path = create(keyed);
        for (int round = 0; round < 30; round++) {
            writeAndTier(path, rows(10L * round, 10L * round + 10, "a"));
        }
        assertTiered(path, rows(0, 300, "a"));
        try (Dataset dataset = LanceFixture.open(CLUSTER.spec(path))) {
            assertThat(dataset.getFragments()).hasSizeLessThanOrEqualTo(2 * (Compaction.MAX_SMALL_FRAGMENTS + 2));
        }
    }

    @ParameterizedTest
    @CsvSource({"false,false", "false,true", "true,false", "true,true"})
    void lanceFindsTheNearestNeighbours(boolean keyed, boolean doubles) throws Exception {
        TableDefinition definition = TableDefinition.of(
                        Field.of("id", DataType.BIGINT),
                        Field.of("embedding", DataType.array(doubles ? DataType.DOUBLE : DataType.FLOAT)))
                .withOption("embedding.arrow.fixed-size-list.size", "2");
        TablePath path = create(keyed ? definition.withPrimaryKey("id") : definition);
        List<Row> points =
                LongStream.range(0, 100).mapToObj(id -> point(id, id, doubles)).toList();
        writeAndTier(path, points);
        writeAndTier(path, List.of(Row.of(100L, null), point(40, 1000, doubles)));

        ScanOptions.Builder nearest = new ScanOptions.Builder()
                .nearest(new Query.Builder()
                        .setColumn("embedding")
                        .setKey(new float[] {40.1f, 1})
                        .setK(2)
                        .build());
        assertThat(LanceFixture.scan(CLUSTER.spec(path), nearest))
                .containsExactly(points.get(keyed ? 41 : 40), points.get(keyed ? 39 : 41));
        assertThat(lakeOnly(path)).hasSize(keyed ? 101 : 102).contains(Row.of(100L, null), points.get(7));
    }

    private static Row point(long id, long x, boolean doubles) {
        return Row.of(id, doubles ? List.of((double) x, 1d) : List.of((float) x, 1f));
    }

    @Test
    void detachingLeavesEveryRowAndNoTag() throws Exception {
        TablePath path = create(true);
        writeAndTier(path, rows(0, 10, "a"));
        CLUSTER.write(path, rows(10, 20, "a"));
        TableSpec table = CLUSTER.spec(path);
        assertThat(filesIn(locationOf(path)))
                .anyMatch(file -> file.getPath().toString().contains("/tags/"));
        assertThat(filesIn(detach(path)))
                .noneMatch(file -> file.getPath().toString().contains("/tags/"));
        assertThat(fixture().read(table)).containsExactlyInAnyOrderElementsOf(rows(0, 20, "a"));
    }
}
