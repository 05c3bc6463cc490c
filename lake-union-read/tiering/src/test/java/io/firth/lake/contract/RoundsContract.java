package io.firth.lake.contract;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.util.concurrent.ForwardingExecutorService;
import com.google.common.util.concurrent.MoreExecutors;
import io.firth.ErrorCode;
import io.firth.lake.format.LakeSnapshot;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A round commits its rows and its seam together, once. */
public interface RoundsContract extends LakeTesting {
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void theSeamCommitsWithTheData(boolean keyed) throws Exception {
        TablePath path = create(keyed);
        CLUSTER.write(path, rows(0, 50, "a"));
        Callable<LakeSnapshot> commit = prepareRound(path);
        assertThat(lake(path).current()).isEmpty();
        assertThat(lakeOnly(path)).isEmpty();

        LakeSnapshot snapshot = commit.call();
        assertThat(lake(path).current()).contains(snapshot);
        assertThat(CLUSTER.admin().listBuckets(path))
                .allMatch(bucket -> bucket.endOffset() == snapshot.end(bucket.id()));
        assertTiered(path, rows(0, 50, "a"));
        // The coordinator never heard of that round, and the next must not repeat it.
        assertThat(tier(path).getRows()).isZero();
        assertTiered(path, rows(0, 50, "a"));
    }

    @ParameterizedTest
    @CsvSource({"false,0", "true,0", "false,10", "true,10"})
    default void aStaleWorkerIsFenced(boolean keyed, int tieredBefore) throws Exception {
        TablePath path = create(keyed);
        if (tieredBefore > 0) {
            writeAndTier(path, rows(0, tieredBefore, "a"));
        }
        CLUSTER.write(path, rows(tieredBefore, 20, "a"));
        Callable<LakeSnapshot> stale = prepareRound(path);
        writeAndTier(path, rows(20, 30, "a"));
        assertRefused(ErrorCode.LAKE_CONFLICT, path.toString(), stale::call);
        assertTiered(path, rows(0, 30, "a"));
    }

    @Test
    default void updatesAndDeletesAreMerged() throws Exception {
        TablePath path = create(true);
        writeAndTier(path, rows(0, 300, "old"));
        CLUSTER.delete(path, rows(0, 295, ""));
        writeAndTier(path, rows(290, 300, "new"));
        assertTiered(path, rows(290, 300, "new"));
        CLUSTER.delete(path, rows(290, 300, ""));
        tier(path);
        assertTiered(path, List.of());
    }

    @Test
    default void aWriteThatChangesNothingMakesNoRound() throws Exception {
        TablePath path = create(true);
        CLUSTER.write(path, rows(0, 5, "a"));
        long snapshot = tier(path).getSnapshotId();
        CLUSTER.delete(path, rows(100, 105, ""));
        assertThat(tier(path).getSnapshotId()).isEqualTo(snapshot);
        assertTiered(path, rows(0, 5, "a"));
    }

    @Test
    default void anOverwrittenPartitionIsReplaced() throws Exception {
        TablePath path = create(TestTables.LOG.partitionedBy("v"));
        writeAndTier(path, List.of(Row.of(1L, "kept"), Row.of(2L, "gone"), Row.of(3L, "refilled")));
        CLUSTER.admin().dropPartition(path, Row.of("gone"));
        CLUSTER.admin().dropPartition(path, Row.of("refilled"));
        CLUSTER.write(path, rows(4, 5, "refilled"));
        List<Row> left = List.of(Row.of(1L, "kept"), Row.of(4L, "refilled"));
        assertSameRows(CLUSTER.read(path), left);
        tier(path);
        assertTiered(path, left);
    }

    @Test
    default void aLateLakeGetsRowsWhoseChangelogHasExpired() throws Exception {
        TablePath path = CLUSTER.create(TestTables.KEYED
                .withOption("table.datalake.enabled", "false")
                .withOption("table.datalake.format", fixture().kind().name()));
        CLUSTER.write(path, rows(0, 50, "a"));
        expire(path);
        CLUSTER.admin().alterOptions(path, Map.of("table.datalake.enabled", "true"), List.of());
        tier(path);
        assertTiered(path, rows(0, 50, "a"));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void aRoundCannotCommitIntoTheTableThatReplacedItsOwn(boolean keyed) throws Exception {
        TablePath path = create((keyed ? TestTables.KEYED : TestTables.LOG)
                .withOption("bucket.num", "1")
                .withOption("table.datalake.location", newLocation()));
        TableDefinition definition = CLUSTER.spec(path).definition();
        CLUSTER.write(path, rows(0, 5, "old"));
        ExecutorService direct = MoreExecutors.newDirectExecutorService();
        ExecutorService replacing = new ForwardingExecutorService() {
            @Override
            protected ExecutorService delegate() {
                return direct;
            }

            @Override
            public <T> List<Future<T>> invokeAll(Collection<? extends Callable<T>> writes) throws InterruptedException {
                List<Future<T>> written = super.invokeAll(writes);
                CLUSTER.admin().dropTable(path);
                CLUSTER.admin().createTable(path, definition);
                return written;
            }
        };
        assertRefused(ErrorCode.TABLE_NOT_FOUND, "dropped", round(path, replacing)::run);
        writeAndTier(path, rows(7, 9, "new"));
        assertTiered(path, rows(7, 9, "new"));
    }

    @Test
    default void retentionStopsAtTheSeam() throws Exception {
        TablePath path = create(false);
        CLUSTER.write(path, rows(0, 20, "a"));
        expire(path);
        assertThat(CLUSTER.admin().listBuckets(path)).allMatch(bucket -> bucket.startOffset() == 0);
        tier(path);
        CLUSTER.write(path, rows(20, 40, "a"));
        expire(path);
        assertThat(CLUSTER.admin().listBuckets(path))
                .allSatisfy(bucket -> assertThat(bucket.startOffset())
                        .isPositive()
                        .isEqualTo(bucket.lakeOffset().orElseThrow()));
        assertSameRows(CLUSTER.read(path), rows(0, 40, "a"));
    }
}
