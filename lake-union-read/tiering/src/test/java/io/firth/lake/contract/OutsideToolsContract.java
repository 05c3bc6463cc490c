package io.firth.lake.contract;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.lake.Plan;
import io.firth.lake.format.FileSystems;
import io.firth.lake.format.LakeSnapshot;
import io.firth.spec.TableSpec;
import io.firth.table.Predicate;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Other tools may maintain a lake. If they change it, tiering stops and says why. */
public interface OutsideToolsContract extends LakeTesting {
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void aForeignWriteStopsTieringAndIsNotRead(boolean keyed) throws Exception {
        TablePath path = create(keyed);
        writeAndTier(path, rows(0, 10, "a"));
        CLUSTER.write(path, rows(10, 20, "a"));
        Callable<LakeSnapshot> underWay = prepareRound(path);
        fixture().append(CLUSTER.spec(path), Row.of(99L, "foreign"));
        assertRefused(ErrorCode.LAKE_DIVERGED, "another tool", underWay::call);
        assertRefused(ErrorCode.LAKE_DIVERGED, "another tool", () -> tier(path));
        assertSameRows(CLUSTER.read(path), rows(0, 20, "a"));
    }

    @Test
    default void anAlteredSchemaStopsTiering() throws Exception {
        TablePath path = create(false);
        writeAndTier(path, rows(0, 10, "a"));
        fixture().addColumn(CLUSTER.spec(path));
        assertRefused(ErrorCode.LAKE_DIVERGED, "schema", () -> writeAndTier(path, rows(10, 20, "a")));
        assertSameRows(CLUSTER.read(path), rows(0, 20, "a"));
    }

    @Test
    default void aLostLakeIsAnErrorAndNotFewerRows() throws Exception {
        TablePath path = create(false);
        writeAndTier(path, rows(0, 10, "a"));
        expire(path);
        files(locationOf(path)).delete(FileSystems.path(locationOf(path)), true);
        assertRefused(ErrorCode.LAKE_DIVERGED, "lost its seam", () -> tier(path));
        assertRefused(ErrorCode.LAKE_DIVERGED, "lost its seam", () -> CLUSTER.read(path));
    }

    @Test
    default void theLakeOfADroppedTableIsNotAdopted() throws Exception {
        TableDefinition definition = TestTables.LOG.withOption("table.datalake.location", newLocation());
        TablePath dropped = create(definition);
        writeAndTier(dropped, rows(0, 10, "old"));
        CLUSTER.admin().dropTable(dropped);
        TablePath path = create(definition);
        assertRefused(ErrorCode.LAKE_DIVERGED, "another table", () -> writeAndTier(path, rows(0, 3, "new")));
        assertSameRows(CLUSTER.read(path), rows(0, 3, "new"));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void survivesCompactionAndExpiryEvenInAnEarlierPlan(boolean keyed) throws Exception {
        TablePath path = create(keyed);
        TableSpec table = CLUSTER.spec(path);
        writeAndTier(path, rows(0, 500, "a"));
        CLUSTER.write(path, rows(500, 510, "a"));
        try (Plan early = CLUSTER.scan(path).leaseDuration(Duration.ofDays(100)).plan()) {
            for (int from = 510; from < 540; from += 10) {
                writeAndTier(path, rows(from, from + 10, "a"));
                fixture().compact(table);
                fixture().expireSnapshots(table);
                expire(path);
                assertTiered(path, rows(0, from + 10, "a"));
            }
            assertSameRows(CLUSTER.read(path, early.splits(), CLUSTER.reader()), rows(0, 510, "a"));
        }
        writeAndTier(path, rows(540, 550, "a"));
        fixture().expireSnapshots(table);
        assertTiered(path, rows(0, 550, "a"));
        assertThat(CLUSTER.read(path, CLUSTER.scan(path).filter(Predicate.eq("id", 3))))
                .containsExactly(Row.of(3L, "a"));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void aCompactionDuringARoundLosesNothing(boolean keyed) throws Exception {
        TablePath path = create(keyed);
        writeAndTier(path, rows(0, 3000, "a"));
        writeAndTier(path, rows(3000, 3010, "a"));
        CLUSTER.write(path, rows(keyed ? 2990 : 3010, 3020, "b"));
        List<Row> expected = CLUSTER.read(path);
        Callable<LakeSnapshot> underWay = prepareRound(path);
        fixture().compact(CLUSTER.spec(path));
        // The round may lose to the compaction. Either way the table stays whole, and the next round catches up.
        Throwable failure = catchThrowable(underWay::call);
        if (failure != null) {
            assertThat(FirthException.of(failure).code()).as(failure.toString()).isEqualTo(ErrorCode.LAKE_CONFLICT);
        }
        assertSameRows(CLUSTER.read(path), expected);
        tier(path);
        assertTiered(path, expected);
    }
}
