package io.firth.lake.contract;

import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import io.firth.client.write.Rescale;
import io.firth.lake.Plan;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The lake follows a rescale, and the table reads the same before, between and after. */
public interface RescaleContract extends LakeTesting {
    private void rescale(TablePath path, int buckets) {
        Rescale.run(CLUSTER.connection().cluster(), CLUSTER.spec(path).id(), buckets);
    }

    @ParameterizedTest
    @CsvSource({"false,5", "true,5", "false,1", "true,1"})
    default void theLakeFollowsARescale(boolean keyed, int buckets) throws Exception {
        TablePath path = create(keyed);
        writeAndTier(path, rows(0, 100, "a"));
        CLUSTER.write(path, rows(100, 150, "a"));
        try (Plan before = CLUSTER.scan(path).plan()) {
            rescale(path, buckets);
            CLUSTER.write(path, rows(150, 200, "a"));
            assertSameRows(CLUSTER.read(path), rows(0, 200, "a"));
            assertSameRows(lakeOnly(path), rows(0, 100, "a"));
            assertSameRows(
                    CLUSTER.read(path, CLUSTER.scan(path).lakeOnly().filter(io.firth.table.Predicate.eq("id", 7L))),
                    rows(7, 8, "a"));
            tier(path);
            assertTiered(path, rows(0, 200, "a"));
            assertSameRows(CLUSTER.read(path, before.splits(), CLUSTER.reader()), rows(0, 150, "a"));
        }
        assertThat(CLUSTER.admin().listBuckets(path)).hasSize(buckets);
        for (long id : List.of(7L, 120L, 170L)) {
            assertSameRows(
                    CLUSTER.read(path, CLUSTER.scan(path).lakeOnly().filter(io.firth.table.Predicate.eq("id", id))),
                    rows(id, id + 1, "a"));
        }
    }

    @Test
    default void aRescaledTableGoesOnMergingInItsLake() throws Exception {
        TablePath path = create(true);
        writeAndTier(path, rows(0, 300, "old"));
        writeAndTier(path, rows(0, 10, "older"));
        for (int buckets : List.of(3, 2)) {
            rescale(path, buckets);
            tier(path);
            CLUSTER.write(path, rows(0, 200, "in " + buckets));
            CLUSTER.delete(path, rows(200, 300, ""));
            assertSameRows(CLUSTER.read(path), rows(0, 200, "in " + buckets));
            tier(path);
            assertTiered(path, rows(0, 200, "in " + buckets));
        }
        CLUSTER.delete(path, rows(0, 200, ""));
        rescale(path, 4);
        tier(path);
        assertTiered(path, List.of());
    }

    @Test
    default void onlyNewPartitionsGetAnAlteredNumberOfBuckets() throws Exception {
        TablePath path = create(
                TestTables.LOG.withPrimaryKey("id", "v").partitionedBy("v").withOption("bucket.num", "2"));
        writeAndTier(path, rows(0, 50, "a"));
        CLUSTER.admin().alterOptions(path, Map.of("bucket.num", "3"), List.of());
        List<Row> all = ImmutableList.copyOf(Iterables.concat(rows(0, 60, "a"), rows(0, 60, "b")));
        writeAndTier(path, all);
        assertThat(CLUSTER.admin().listBuckets(path)).hasSize(5);
        assertTiered(path, all);
        rescale(path, 3);
        writeAndTier(path, rows(60, 70, "b"));
        assertThat(CLUSTER.admin().listBuckets(path)).hasSize(6);
        assertTiered(path, ImmutableList.copyOf(Iterables.concat(all, rows(60, 70, "b"))));
    }
}
