package io.firth.lake.contract;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import io.firth.ErrorCode;
import io.firth.client.BucketInfo;
import io.firth.client.rpc.Cluster;
import io.firth.lake.tiering.LakeCleaner;
import io.firth.proto.Change;
import io.firth.proto.SeamReport;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A lake that went on after a copy of the data folder was taken is never mistaken for the past of that copy. */
public interface RestoreContract extends LakeTesting {
    private static List<Row> concat(List<Row> first, List<Row> second) {
        return Lists.newArrayList(Iterables.concat(first, second));
    }

    private TablePath createWithoutOldSnapshots() {
        return create(TestTables.with(TestTables.LOG, "table.log.ttl=0", "table.datalake.snapshot.retention=0"));
    }

    /** Restarts are slow, so all the tables share one. */
    @Test
    default void aLakeThatIsAheadOfARestoredLogIsRecognisedForGood() throws Exception {
        TablePath log = create(false);
        TablePath keyed = create(true);
        TablePath expired = create(false);
        TablePath untiered = create(false);
        TablePath forgetful = createWithoutOldSnapshots();
        TablePath partitioned = create(TestTables.LOG.partitionedBy("v"));
        TablePath idle = create(false);
        List<TablePath> ahead = List.of(log, keyed, expired, untiered, forgetful, partitioned);
        List<Row> old = rows(0, 10, "old");
        for (TablePath path : List.of(log, keyed, expired, forgetful, partitioned)) {
            writeAndTier(path, old);
        }
        expire(expired);
        CLUSTER.write(untiered, old);
        CLUSTER.write(idle, old);
        Path copy = CLUSTER.copyData();
        for (TablePath path : ahead) {
            writeAndTier(path, rows(10, 20, "later"));
        }
        tier(idle);
        CLUSTER.delete(keyed, rows(0, 1, ""));
        writeAndTier(keyed, rows(1, 3, "later"));
        Cluster cluster = CLUSTER.connection().cluster();
        SeamReport lost = cluster.describe(CLUSTER.spec(log).id()).getSeam();

        CLUSTER.putBack(copy);
        CLUSTER.start();
        // The clock has stood still, so no timestamp tells the new records from the lake's.
        List<Row> inLake = concat(old, rows(10, 20, "later"));
        assertSameRows(salvage(partitioned), inLake);
        List<Row> added = rows(100, 160, "later");
        for (TablePath path : ahead) {
            assertSameRows(CLUSTER.read(path), old);
            CLUSTER.write(path, added);
            assertSameRows(CLUSTER.read(path), concat(old, added));
            assertRefused(ErrorCode.LAKE_DIVERGED, "restored from a backup", () -> tier(path));
        }
        assertSameRows(lakeOnly(log), old);
        for (TablePath path : List.of(log, expired, untiered, forgetful, partitioned)) {
            assertSameRows(salvage(path), concat(inLake, added));
        }
        CLUSTER.write(keyed, rows(2, 3, "since"));
        CLUSTER.delete(keyed, rows(3, 4, ""));
        List<Row> changed = concat(rows(1, 2, "later"), rows(2, 3, "since"));
        assertSameRows(salvage(keyed), concat(changed, concat(inLake.subList(4, 20), added)));
        assertRefused(
                ErrorCode.LAKE_DIVERGED,
                "restored from a backup",
                () -> LakeCleaner.sweep(cluster, lost.getTableId(), HADOOP.get()));
        assertRefused(
                ErrorCode.LAKE_DIVERGED,
                "put back from a copy",
                () -> cluster.change(Change.newBuilder().setReportSeam(lost)));
        assertRetentionStopsAt(log, old.size());
        assertRetentionStopsAt(untiered, 0);
        assertSameRows(CLUSTER.read(log), concat(old, added));
        assertSameRows(CLUSTER.read(log, CLUSTER.scan(log).asOf(CLUSTER.clock().instant())), concat(old, added));

        // Its lake has only what the copy has too.
        writeAndTier(idle, added);
        assertTiered(idle, concat(old, added));
        CLUSTER.write(idle, old);
        assertSameRows(salvage(idle), CLUSTER.read(idle));
    }

    private List<Row> salvage(TablePath path) {
        return CLUSTER.read(path, CLUSTER.scan(path).salvage());
    }

    private void assertRetentionStopsAt(TablePath path, long records) {
        expire(path);
        assertThat(CLUSTER.admin().listBuckets(path).stream()
                        .mapToLong(BucketInfo::startOffset)
                        .sum())
                .isEqualTo(records);
    }
}
