package io.firth.lake.contract;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.write.Rescale;
import io.firth.lake.Plan;
import io.firth.lake.format.FileSystems;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.util.List;
import org.apache.hadoop.fs.FileStatus;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** There is a way on from whatever another tool has done to a lake. */
public interface RepairContract extends LakeTesting {
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void aForeignWriteAndAForeignColumnAreUndone(boolean keyed) throws Exception {
        TablePath path = create(keyed);
        writeAndTier(path, rows(0, 10, "a"));
        fixture().append(CLUSTER.spec(path), Row.of(99L, "foreign"));
        fixture().addColumn(CLUSTER.spec(path));
        assertRefused(ErrorCode.LAKE_DIVERGED, "repair_lake", () -> writeAndTier(path, rows(10, 20, "a")));
        repair(path);
        assertTiered(path, rows(0, 20, "a"));
        repair(path);
        CLUSTER.admin().addColumns(path, Field.of("own", DataType.STRING));
        writeAndTier(path, List.of(Row.of(20L, "a", "b")));
        assertThat(fixture().read(CLUSTER.spec(path))).hasSize(21).contains(Row.of(20L, "a", "b"));
    }

    @Test
    default void aLogTableKeepsAForeignWriteByDetachingAndAdopting() throws Exception {
        TablePath path = create(false);
        writeAndTier(path, rows(0, 10, "a"));
        fixture().append(CLUSTER.spec(path), Row.of(20L, "a"));
        CLUSTER.write(path, rows(10, 20, "a"));
        assertTiered(adopt(detach(path), false), rows(0, 21, "a"));
    }

    @Test
    default void aCleanUpOfEveryFolderThatTheFormatDoesNotKnowLosesNothing() throws Exception {
        TablePath path = create(false);
        writeAndTier(path, rows(0, 10, "a"));
        expire(path);
        for (FileStatus file : filesIn(locationOf(path))) {
            if (!file.getPath()
                    .toString()
                    .matches(
                            ".*(/_delta_log/.*|\\.parquet|\\.avro|\\.metadata\\.json|/(snapshot|schema|manifest|consumer)/[^/]*)")) {
                files(locationOf(path)).delete(file.getPath(), false);
            }
        }
        writeAndTier(path, rows(10, 20, "a"));
        assertTiered(path, rows(0, 20, "a"));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2})
    default void theKeyValueStoreStandsInForAFileThatCannotBeRead(int broken) throws Exception {
        TablePath path = create(TestTables.KEYED.withOption("bucket.num", "2"));
        Rescale.run(CLUSTER.connection().cluster(), CLUSTER.spec(path).id(), 1);
        for (int from = 0; from < 300; from += 100) {
            writeAndTier(path, rows(from, from + 110, "from " + from));
        }
        CLUSTER.write(
                path,
                rows(50, 250, "tail").stream()
                        .filter(row -> (Long) row.get(0) % 7 == 0)
                        .toList());
        List<Row> expected = CLUSTER.read(path);
        try (Plan plan = CLUSTER.scan(path).plan()) {
            CLUSTER.write(path, rows(0, 400, "later"));
            files(locationOf(path))
                    .create(FileSystems.path(liveFiles(path).get(broken).getPath()), true)
                    .close();
            assertSameRows(CLUSTER.read(path, plan.splits(), CLUSTER.reader()), expected);
            assertSameRows(CLUSTER.read(path, plan.splits(1), CLUSTER.reader()), expected);
        }
        assertThatThrownBy(() -> lakeOnly(path)).isInstanceOf(FirthException.class);
    }
}
