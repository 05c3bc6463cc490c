package io.firth.lake.contract;

import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import io.firth.client.read.Lease;
import io.firth.filter.Filters;
import io.firth.filter.RowFilter;
import io.firth.lake.format.Batches;
import io.firth.lake.format.Bounds;
import io.firth.lake.plan.FrozenPlan;
import io.firth.lake.plan.Planner;
import io.firth.lake.plan.ScanRequest;
import io.firth.proto.LakeFile;
import io.firth.proto.SplitMeta;
import io.firth.row.JavaValues;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Predicate;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.RandomValues;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileStatus;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A lake is a good table: it has bounds, can be sorted, takes any name, and costs what changes. */
public interface GoodTableContract extends LakeTesting {
    private int plannedFiles(TablePath path, Predicate filter) {
        TableSpec table = CLUSTER.spec(path);
        ScanRequest request = ScanRequest.everything(table).where(Filters.bind(filter, table.schema()));
        FrozenPlan plan = new Planner(
                        request,
                        Lease.named(CLUSTER.connection().cluster(), table.id(), "scan", Duration.ofMinutes(1)),
                        HADOOP)
                .plan();
        plan.lease().release();
        return plan.splits().stream().mapToInt(SplitMeta::getFilesCount).sum();
    }

    @Test
    default void thePlannerSkipsFilesByTheirBoundsAndNullCounts() throws Exception {
        TablePath path = create(TestTables.LOG.withOption("bucket.num", "1"));
        writeAndTier(path, rows(0, 10, "a"));
        writeAndTier(path, rows(10, 20, "b".repeat(100)));
        writeAndTier(path, rows(20, 30, null));
        assertThat(Stream.of(
                                Predicate.eq("id", 15L),
                                Predicate.gt("id", 29L),
                                Predicate.eq("v", "b".repeat(100)),
                                Predicate.isNull("v"),
                                Predicate.lt("id", 11L))
                        .map(filter -> plannedFiles(path, filter)))
                .containsExactly(1, 0, 1, 1, 2);
    }

    @Test
    default void boundsOfEveryTypeKeepEveryRowThatMatches() throws Exception {
        List<Field> columns = List.of(TestTables.fields("c", TestTables.SCALAR_TYPES));
        TablePath path =
                create(TableDefinition.of(columns.toArray(Field[]::new)).withOption("bucket.num", "1"));
        List<Row> rows = new RandomValues(new Random(7)).rows(columns, 14);
        for (List<Row> some : Lists.partition(rows, 2)) {
            writeAndTier(path, some);
        }
        TableSpec table = CLUSTER.spec(path);
        List<LakeFile> files = lake(path)
                .files(
                        lake(path).current().orElseThrow().id(),
                        lake(path).partitions(lake(path).current().orElseThrow().id()),
                        table.allColumns());
        for (int i = 0; i < rows.size(); i++) {
            for (int column : table.allColumns()) {
                Object value = rows.get(i).get(column);
                Predicate own = value == null ? Predicate.isNull("c" + column) : Predicate.eq("c" + column, value);
                assertThat(Bounds.mayMatch(
                                new RowFilter(Filters.bind(own, table.schema()), table.schema(), table.allColumns()),
                                table.schema(),
                                files.get(i / 2)))
                        .as("%s of row %d", columns.get(column), i)
                        .isTrue();
            }
        }
    }

    @Test
    default void filesAreSortedByTheNamedColumnsAlsoWhenTheyAreMerged() throws Exception {
        TablePath path =
                create(TestTables.LOG.withOption("bucket.num", "1").withOption("table.datalake.sort-by", "v,id"));
        Random random = new Random(4);
        for (int round = 0; round < 9; round++) {
            writeAndTier(
                    path,
                    random.ints(30, -5, 5)
                            .mapToObj(value -> Row.of((long) random.nextInt(), value == 0 ? null : "v" + value))
                            .toList());
        }
        assertThat(lakeOnly(path)).hasSize(270);
        assertThat(liveFiles(path)).hasSize(2).allSatisfy(file -> {
            List<Row> rows = new ArrayList<>();
            try (Batches batches = lake(path).read(file, new int[] {0, 1})) {
                batches.forEachRow((row, change) ->
                        rows.add(JavaValues.toRow(TestTables.LOG.schema().columns(), row)));
            }
            assertThat(rows)
                    .isSortedAccordingTo(Comparator.<Row, String>comparing(
                                    row -> (String) row.get(1), Comparator.nullsFirst(Comparator.naturalOrder()))
                            .thenComparing(row -> (Long) row.get(0)));
        });
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void anyNameIsTiered(boolean keyed) throws Exception {
        List<String> names = List.of(
                "x y",
                "x_x20y",
                "unit price (net)",
                "a=b;{c}\t",
                "é😀",
                "1st",
                "`q'\"\\",
                "p.q",
                "%2F/",
                " pad ",
                "_",
                "numRecords");
        List<Field> fields =
                names.stream().map(name -> Field.of(name, DataType.INT)).toList();
        List<Field> columns = new ArrayList<>(fields);
        columns.add(Field.of("p", DataType.struct(fields.toArray(Field[]::new))));
        if (fixture().kind() != TableOptions.Lake.ICEBERG) {
            columns.add(Field.of("p._", DataType.INT));
        }
        TableDefinition definition = TableDefinition.of(columns.toArray(Field[]::new))
                .partitionedBy("x y", "x_x20y")
                .withOption("bucket.num", "1");
        TablePath path = create(keyed ? definition.withPrimaryKey("x y", "x_x20y", "p.q") : definition);
        Row nested = Row.of(IntStream.range(100, 100 + names.size()).boxed().toArray());
        Row row = Row.of(IntStream.range(0, columns.size())
                .mapToObj(i -> i == names.size() ? nested : (Object) i)
                .toArray());
        writeAndTier(path, List.of(row));
        writeAndTier(path, List.of(row));
        assertTiered(path, keyed ? List.of(row) : List.of(row, row));
        assertThat(plannedFiles(path, Predicate.eq("unit price (net)", 3))).isZero();
    }

    private long bytesOf(TablePath path, boolean data) throws IOException {
        return filesIn(locationOf(path)).stream()
                .filter(file -> data || !file.getPath().getParent().getName().matches("data|bucket-\\d+"))
                .mapToLong(FileStatus::getLen)
                .sum();
    }

    @Test
    default void aRoundWritesAboutWhatChanged() throws Exception {
        TablePath path = create(TestTables.KEYED.withOption("bucket.num", "2"));
        Random random = new Random(1);
        writeAndTier(
                path,
                LongStream.range(0, 60_000)
                        .mapToObj(id -> Row.of(id, new UUID(random.nextLong(), random.nextLong()).toString()))
                        .toList());
        long before = bytesOf(path, true);
        writeAndTier(
                path,
                LongStream.range(0, 600).mapToObj(id -> Row.of(100 * id, "new")).toList());
        assertThat(bytesOf(path, true) - before).isLessThan(before / 15);
    }

    @Tag("integration")
    @Test
    default void metadataGrowsNoFasterThanTheRounds() throws Exception {
        TablePath path = create(true);
        long after20 = 0;
        for (int round = 1; round <= 200; round++) {
            writeAndTier(path, rows(2L * round, 2L * round + 3, "a"));
            after20 = round == 20 ? bytesOf(path, false) : after20;
        }
        System.out.printf(
                "%s metadata: %,d bytes after 20 rounds, %,d after 200%n",
                fixture().kind(), after20, bytesOf(path, false));
        assertThat(bytesOf(path, false)).isLessThan(13 * after20);
    }
}
