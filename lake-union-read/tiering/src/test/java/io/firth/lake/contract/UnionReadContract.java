package io.firth.lake.contract;

import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import io.firth.client.Connection;
import io.firth.lake.Plan;
import io.firth.lake.Scan;
import io.firth.lake.SplitReader;
import io.firth.lake.format.LakeFormat;
import io.firth.lake.format.LakeTable;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Predicate;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A lake snapshot and the log after it are the table. */
public interface UnionReadContract extends LakeTesting {
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void addsTheTailToTheLake(boolean keyed) throws Exception {
        TablePath path = create(keyed);
        writeAndTier(path, rows(1, 41, "a"));
        CLUSTER.write(path, rows(41, 71, "a"));
        assertSameRows(CLUSTER.read(path), rows(1, 71, "a"));
        assertSameRows(lakeOnly(path), rows(1, 41, "a"));
        assertThat(CLUSTER.read(path, CLUSTER.scan(path).select())).hasSize(70);
        expire(path);
        assertThat(CLUSTER.read(path, CLUSTER.scan(path).filter(Predicate.eq("id", 7))))
                .containsExactly(Row.of(7L, "a"));
    }

    @ParameterizedTest
    @CsvSource({"0,1", "4,5", "9,10", "0,10"})
    default void theTailDeletesLakeRows(int from, int to) throws Exception {
        TablePath path = create(true);
        writeAndTier(path, rows(0, 10, "a"));
        CLUSTER.delete(path, rows(from, to, ""));
        assertSameRows(
                CLUSTER.read(path),
                Stream.concat(rows(0, from, "a").stream(), rows(to, 10, "a").stream())
                        .toList());
    }

    @Test
    default void aRowThatStoppedMatchingStillMasksItsLakeRow() throws Exception {
        TablePath path = create(true);
        writeAndTier(path, rows(0, 10, "a"));
        CLUSTER.write(path, rows(0, 6, "z"));
        assertSameRows(CLUSTER.read(path, CLUSTER.scan(path).filter(Predicate.eq("v", "a"))), rows(6, 10, "a"));
    }

    @Test
    default void anOverlayPastItsCapGivesTheSameRows() throws Exception {
        TablePath path = create(true);
        writeAndTier(path, rows(0, 6000, "old"));
        CLUSTER.write(path, rows(0, 6000, "between"));
        CLUSTER.write(path, rows(2000, 6000, "new"));
        CLUSTER.delete(path, rows(0, 2000, ""));
        try (Plan plan = CLUSTER.scan(path).plan()) {
            assertSameRows(
                    CLUSTER.read(path, plan.splits(), CLUSTER.reader().withOverlayMemory(1)), rows(2000, 6000, "new"));
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void dividedSplitsHaveEachRowOnce(boolean keyed) throws Exception {
        TablePath path = create(keyed);
        writeAndTier(path, rows(0, 3000, "a"));
        writeAndTier(path, rows(3000, 3020, "a"));
        CLUSTER.write(path, rows(keyed ? 2990 : 3020, 3040, "b"));
        try (Plan plan = CLUSTER.scan(path).plan()) {
            assertThat(plan.splits(5)).hasSizeGreaterThan(plan.splits().size());
            assertThat(CLUSTER.read(path)).hasSize(3040);
            assertSameRows(CLUSTER.read(path, plan.splits(5), CLUSTER.reader()), CLUSTER.read(path));
        }
    }

    @Test
    default void aLogBucketKeepsItsOrder() throws Exception {
        TablePath path = create(TestTables.LOG.withOption("bucket.num", "1"));
        for (int from = 0; from < 40; from += 10) {
            writeAndTier(path, rows(from, from + 10, "a"));
        }
        CLUSTER.write(path, rows(40, 50, "a"));
        assertThat(CLUSTER.read(path)).isEqualTo(rows(0, 50, "a"));
    }

    @Test
    default void aReaderThatKnewTheTableBeforeItsLakeFindsIt() throws Exception {
        TablePath path = CLUSTER.create(TestTables.LOG
                .withOption("table.datalake.enabled", "false")
                .withOption("table.datalake.format", fixture().kind().name()));
        Scan early = CLUSTER.scan(path);
        try (Connection elsewhere = Connection.open(CLUSTER.address());
                BufferAllocator allocator = new RootAllocator()) {
            assertThat(elsewhere.table(path).definition().options()).containsEntry("table.datalake.enabled", "false");
            CLUSTER.admin().alterOptions(path, Map.of("table.datalake.enabled", "true"), List.of());
            writeAndTier(path, rows(0, 10, "a"));
            try (Plan plan = early.plan()) {
                assertSameRows(
                        CLUSTER.read(path, plan.splits(), new SplitReader(elsewhere, allocator)), rows(0, 10, "a"));
            }
        }
    }

    @Test
    default void aPartitionIsListedAloneAsItIsAmongAll() throws Exception {
        TablePath path = create(TableDefinition.of(Field.of("day", DataType.DATE), Field.of("v", DataType.STRING))
                .partitionedBy("months(day)", "v")
                .withOption("bucket.num", "1"));
        List<Row> rows = new ArrayList<>();
        for (LocalDate day : Arrays.asList(LocalDate.of(1969, 12, 1), LocalDate.of(2030, 1, 31), null)) {
            for (String v : Arrays.asList("a value that is longer than its bounds", null)) {
                rows.add(Row.of(day, v));
            }
        }
        writeAndTier(path, rows);
        LakeTable whole = LakeFormat.openLakeOf(CLUSTER.spec(path), HADOOP.get());
        long snapshot = whole.current().orElseThrow().id();
        assertThat(whole.partitions(snapshot)).hasSameSizeAs(rows);
        for (ByteString partition : whole.partitions(snapshot)) {
            assertThat(LakeFormat.openLakeOf(CLUSTER.spec(path), HADOOP.get()).files(snapshot, Set.of(partition)))
                    .hasSize(1)
                    .isEqualTo(whole.files(snapshot, Set.of(partition)));
        }
    }
}
