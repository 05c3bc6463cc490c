package io.firth.lake.contract;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.lake.Plan;
import io.firth.lake.UnionTable;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.FaultyFolder;
import io.firth.testing.TestTables;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A table can move to another lake, or do without one, and its readers go on. */
public interface LakeChangesContract extends LakeTesting {
    private void set(TablePath path, String name, String value) {
        CLUSTER.admin().alterOptions(path, Map.of(name, value), List.of());
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void aLakeIsCopiedWithRowsThatOnlyItHasWhilePlansAndLeasesKeepTheOldOne(boolean keyed) throws Exception {
        TablePath path = create(keyed);
        writeAndTier(path, rows(0, 100, "a"));
        fixture().compact(CLUSTER.spec(path));
        writeAndTier(path, rows(90, 110, "b"));
        expire(path);
        CLUSTER.write(path, rows(105, 120, "c"));
        List<Row> before = CLUSTER.read(path);
        UnionTable.open(CLUSTER.connection(), path, CLUSTER.hadoopSettings())
                .acquireLease(path.name(), Duration.ofDays(1));
        String next = newLocation();
        try (Plan early = CLUSTER.scan(path).plan()) {
            set(path, "table.datalake.location", next);
            assertThat(locationOf(path)).isEqualTo(next);
            assertTiered(path, before);
            CLUSTER.write(path, rows(0, 5, "d"));
            List<Row> after = CLUSTER.read(path);
            tier(path);
            assertTiered(path, after);
            assertSameRows(CLUSTER.read(path, early.splits(), CLUSTER.reader()), before);
            assertSameRows(CLUSTER.read(path, CLUSTER.scan(path).atLease(path.name())), before);
        }
    }

    @Test
    default void aCopyThatFailsLeavesTheOldLakeInUseUntilItIsGivenUp() throws Exception {
        TablePath path = create(TestTables.LOG.withOption("table.datalake.location", newLocation()));
        writeAndTier(path, rows(0, 10, "a"));
        String old = locationOf(path);
        try (FaultyFolder next = FaultyFolder.in(CLUSTER.scratch())) {
            next.cutOff();
            CLUSTER.write(path, rows(10, 20, "a"));
            assertRefused(
                    ErrorCode.IO_ERROR,
                    "still has its old lake",
                    () -> set(path, "table.datalake.location", locationIn(next)));
            assertTiered(path, rows(0, 20, "a"));
            set(path, "table.datalake.location", old);
            writeAndTier(path, rows(20, 30, "a"));
            assertTiered(path, rows(0, 30, "a"));
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void aLakeIsTurnedOffOnlyIfNoRowIsLost(boolean keyed) throws Exception {
        TablePath path = create(keyed);
        writeAndTier(path, rows(0, 10, "a"));
        try (Plan early = CLUSTER.scan(path).plan()) {
            set(path, "table.datalake.enabled", "false");
            assertSameRows(CLUSTER.read(path, early.splits(), CLUSTER.reader()), rows(0, 10, "a"));
        }
        assertRefused(ErrorCode.UNSUPPORTED, "has no lake", () -> tier(path));
        CLUSTER.write(path, rows(10, 20, "a"));
        expire(path);
        assertSameRows(CLUSTER.read(path), rows(0, 20, "a"));
        CLUSTER.admin()
                .alterOptions(
                        path,
                        Map.of("table.datalake.enabled", "true", "table.datalake.location", newLocation()),
                        List.of());
        tier(path);
        assertTiered(path, rows(0, 20, "a"));
        expire(path);
        if (keyed) {
            set(path, "table.datalake.enabled", "false");
        } else {
            assertRefused(ErrorCode.INVALID_OPTION, "nowhere else", () -> set(path, "table.datalake.enabled", "false"));
        }
        assertSameRows(CLUSTER.read(path), rows(0, 20, "a"));
    }

    @Test
    default void anotherToolsRowsAreNotLeftBehindUnnoticed() throws Exception {
        TablePath path = create(false);
        writeAndTier(path, rows(0, 10, "a"));
        String old = locationOf(path);
        fixture().append(CLUSTER.spec(path), Row.of(99L, "foreign"));
        assertRefused(
                ErrorCode.LAKE_DIVERGED, "repair_lake", () -> set(path, "table.datalake.location", newLocation()));
        assertThat(locationOf(path)).isEqualTo(old);
        repair(path);
        assertThat(locationOf(path)).isNotEqualTo(old);
        assertTiered(path, rows(0, 10, "a"));
    }
}
