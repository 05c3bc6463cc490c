package io.firth.lake.contract;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ObjectArrays;
import io.firth.ErrorCode;
import io.firth.spec.TableOptions;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Predicate;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.RandomValues;
import io.firth.testing.TestTables;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Every value that a table takes comes back from its lake unchanged. */
public interface ValuesContract extends LakeTesting {
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void keepsEveryType(boolean keyed) throws Exception {
        TableDefinition definition = TestTables.EVERY_TYPE.withOption("bucket.num", "1");
        TablePath path = create(keyed ? definition.withPrimaryKey("id") : definition);
        List<Row> rows =
                new RandomValues(new Random(1)).numberedRows(definition.schema().columns(), 200);
        writeAndTier(path, rows.subList(0, 120));
        CLUSTER.write(path, rows.subList(120, 200));
        assertSameRows(CLUSTER.read(path), rows);
        tier(path);
        assertTiered(path, rows);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void keepsOddPartitionValuesApart(boolean keyed) throws Exception {
        TableDefinition definition = TestTables.LOG.partitionedBy("v").withOption("bucket.num", "1");
        TablePath path = create(keyed ? definition.withPrimaryKey("id", "v") : definition);
        List<Row> rows = Stream.of(
                        null,
                        "",
                        " ",
                        "null",
                        "__DEFAULT_PARTITION__",
                        "a/b=c",
                        "..",
                        "%2F",
                        "a:b?#",
                        "A",
                        "a",
                        "😀\n\0",
                        "x".repeat(253))
                .filter(value ->
                        value == null ? !keyed : !value.isEmpty() || fixture().kind() != TableOptions.Lake.DELTA)
                .map(value -> Row.of(1L, value))
                .toList();
        writeAndTier(path, rows);
        assertTiered(path, rows);
        for (Row row : rows) {
            Predicate own = row.get(1) == null ? Predicate.isNull("v") : Predicate.eq("v", row.get(1));
            assertThat(CLUSTER.read(path, CLUSTER.scan(path).filter(own))).containsExactly(row);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"a/b", "a\0b"})
    default void updatesInAPartitionThatIsNoFileName(String partition) throws Exception {
        TablePath path = create(
                TestTables.KEYED.withPrimaryKey("id", "v").partitionedBy("v").withOption("bucket.num", "1"));
        // Enough rows that the second round marks one as deleted instead of rewriting all.
        writeAndTier(path, TestTables.rows(0, 5000, partition));
        CLUSTER.delete(path, TestTables.rows(0, 1, partition));
        tier(path);
        assertTiered(path, TestTables.rows(1, 5000, partition));
    }

    @Test
    default void partitionsByEveryTypeThatCan() throws Exception {
        Field[] partitions = TestTables.fields("p", TestTables.PARTITION_TYPES);
        TableDefinition columns = TableDefinition.of(
                ObjectArrays.concat(partitions, TestTables.LOG.schema().column(0)));
        TablePath path = create(
                columns.partitionedBy(Stream.of(partitions).map(Field::name).toArray(String[]::new)));
        List<Row> rows = new RandomValues(new Random(2))
                .rows(columns.schema().columns(), 15).stream()
                        .filter(row -> fixture().kind() != TableOptions.Lake.DELTA
                                || !"".equals(row.get(TestTables.PARTITION_TYPES.indexOf(DataType.STRING))))
                        .toList();
        writeAndTier(path, rows);
        assertTiered(path, rows);
    }

    /** Each round and each read is as if in a process of its own. Turkish has its own capital of i. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void isTheSameInEveryZoneAndLocale(boolean keyed) throws Exception {
        TablePath path = create(keyed ? TimedRows.KEYED : TimedRows.LOG);
        List<Row> all = new ArrayList<>();
        for (String place : List.of("America/New_York en-US", "Europe/Istanbul tr-TR")) {
            try (Place process = new Place(place.split(" ")[0], place.split(" ")[1])) {
                if (keyed && !all.isEmpty()) {
                    CLUSTER.delete(path, List.of(all.remove(0)));
                }
                List<Row> added = TimedRows.withId(place.hashCode());
                all.addAll(added);
                writeAndTier(path, added);
                assertTiered(path, all);
            }
            assertTiered(path, all);
        }
    }

    @Test
    default void isNotHarmedByALocaleWithItsOwnDigits() throws Exception {
        TablePath path = create(true);
        writeAndTier(path, TestTables.rows(0, 5, "a"));
        try (Place process = new Place("Africa/Cairo", "ar-EG")) {
            writeAndTier(path, TestTables.rows(0, 9, "b"));
        }
        assertTiered(path, TestTables.rows(0, 9, "b"));
    }

    @Test
    default void deletesByKeysOfEveryType() throws Exception {
        List<Field> key = Stream.of(TestTables.fields("k", TestTables.KEY_TYPES))
                .map(field -> Field.required(field.name(), field.type()))
                .toList();
        TableDefinition columns = TableDefinition.of(key.toArray(Field[]::new));
        TablePath path = create(columns.withPrimaryKey(columns.schema().names().toArray(String[]::new)));
        List<Row> rows = new RandomValues(new Random(3)).rows(key, 100);
        writeAndTier(path, rows);
        CLUSTER.delete(path, rows.subList(0, 40));
        assertSameRows(CLUSTER.read(path), rows.subList(40, 100));
        tier(path);
        assertTiered(path, rows.subList(40, 100));
    }

    @Test
    default void refusesAPartitionThatNoFolderCanBeNamedAfter() {
        TablePath path = create(TestTables.LOG.partitionedBy("v"));
        assertRefused(ErrorCode.LIMIT_EXCEEDED, "'v'", () -> CLUSTER.write(path, List.of(Row.of(1L, "x".repeat(254)))));
    }

    /** Over many pages, with dictionaries that are given up part of the way. */
    @Test
    default void keepsLongColumns() throws Exception {
        TablePath path = create(TableDefinition.of(
                        Field.required("id", DataType.BIGINT),
                        Field.of("text", DataType.STRING),
                        Field.of("n", DataType.INT),
                        Field.of("price", DataType.DOUBLE),
                        Field.of("flag", DataType.BOOLEAN),
                        Field.of("none", DataType.STRING))
                .withOption("bucket.num", "1"));
        List<Row> rows = IntStream.range(0, 90_000)
                .mapToObj(i -> Row.of(
                        (long) i,
                        i % 11 == 0 ? null : "t" + (i < 30_000 ? i % 3 : i),
                        i % 13 == 0 ? null : i < 30_000 ? 7 : i,
                        i % 17 == 0 ? null : i % 19 == 0 ? Double.NaN : i / 100.0,
                        i % 2 == 0,
                        null))
                .toList();
        writeAndTier(path, rows);
        assertThat(lakeOnly(path)).isEqualTo(rows);
        assertThat(new HashSet<>(fixture().read(CLUSTER.spec(path))).equals(new HashSet<>(rows)))
                .isTrue();
    }
}
