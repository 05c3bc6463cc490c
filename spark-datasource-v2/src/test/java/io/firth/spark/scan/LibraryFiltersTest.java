package io.firth.spark.scan;

import static io.firth.spark.testing.TestSpark.SPARK;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.lit;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.client.AppendWriter;
import io.firth.client.Connection;
import io.firth.client.Table;
import io.firth.client.UpsertWriter;
import io.firth.lake.Plan;
import io.firth.lake.Scan;
import io.firth.lake.Split;
import io.firth.lake.SplitReader;
import io.firth.lake.UnionTable;
import io.firth.spark.testing.TestSpark;
import io.firth.spark.testing.TestTable;
import io.firth.spark.types.SparkTypes;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Predicate;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.Predicates;
import io.firth.testing.RandomValues;
import io.firth.testing.Rows;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.RowFactory;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Random filters of the library against Spark's answers over a plain DataFrame of the same rows. */
@Tag("slow")
class LibraryFiltersTest {
    private static final int SEED = Integer.getInteger("filters.seed", 1);
    private static final int COUNT = Integer.getInteger("filters.count", 16);
    private static final int PARTITION_COLUMNS = 2;
    private static final int KEY_COLUMNS = 5;
    private static final int ROWS = 60;

    private final List<Field> columns = new ArrayList<>(List.of(Field.required("id", DataType.BIGINT)));
    /** By key, or in a log table by id. Each version of a row has an id of its own. */
    private final Map<Object, Row> rows = new LinkedHashMap<>();

    private Random random;
    private RandomValues values;

    /** The tables take the partition and key types in turn, so that each type is used. */
    @ParameterizedTest
    @CsvSource({"0,paimon,true", "1,iceberg,true", "2,delta,true", "3,paimon,false", "4,iceberg,false", "5,delta,false"
    })
    void giveSparksAnswers(int turn, String format, boolean keyed) throws IOException {
        random = new Random(31L * SEED + turn);
        values = new RandomValues(random);
        addColumns("p", TestTables.PARTITION_TYPES, SEED + turn, PARTITION_COLUMNS);
        addColumns("k", TestTables.KEY_TYPES, SEED + turn, KEY_COLUMNS);
        columns.addAll(List.of(TestTables.fields("c", TestTables.SCALAR_TYPES)));
        TableDefinition definition = TestTables.with(
                TableDefinition.of(columns.toArray(Field[]::new)).partitionedBy("p0", "p1"),
                "bucket.num=2",
                "bucket.key=k0",
                "table.datalake.enabled=true",
                "table.datalake.freshness=1d",
                "table.datalake.format=" + format);
        TablePath path = TablePath.parse(TestTable.unused().name());
        TestSpark.sql("SHOW DATABASES");
        String address = Files.readString(TestSpark.FOLDER.resolve("data/address"));
        try (Connection connection = Connection.open(address.strip());
                BufferAllocator allocator = new RootAllocator()) {
            Table table = connection
                    .admin()
                    .createTable(
                            path, keyed ? definition.withOption("primary.key", "p0,p1,k0,k1,k2,k3,k4") : definition);
            List<Row> partitions = values.rows(columns.subList(1, 1 + PARTITION_COLUMNS), 3);
            write(table, keyed, partitions.subList(0, 2), 0);
            connection.admin().tier(path);
            write(table, keyed, partitions, ROWS);

            List<Predicate> predicates =
                    IntStream.range(0, COUNT).mapToObj(i -> predicate(i, turn)).toList();
            List<org.apache.spark.sql.Row> answers = askSpark(predicates);
            Scan ids = UnionTable.open(connection, path).scan().select("id");
            for (int i = 0; i < COUNT; i++) {
                int answer = i + 1;
                Scan scan = ids.filter(predicates.get(i));
                for (Scan way : List.of(scan, scan.currentView())) {
                    assertThat(read(way, new SplitReader(connection, allocator)))
                            .as("%s over %s", predicates.get(i), columns)
                            .containsExactlyInAnyOrderElementsOf(answers.stream()
                                    .filter(row -> Boolean.TRUE.equals(row.get(answer)))
                                    .map(row -> row.getLong(0))
                                    .toList());
                }
            }
            connection.admin().dropTable(path);
        }
    }

    private void addColumns(String prefix, List<DataType> types, int turn, int count) {
        for (int i = 0; i < count; i++) {
            columns.add(Field.required(prefix + i, types.get(Math.floorMod(turn * count + i, types.size()))));
        }
    }

    /** In a keyed table, a third of the rows replace earlier ones. */
    private void write(Table table, boolean keyed, List<Row> partitions, long firstId) {
        int keyEnd = 1 + PARTITION_COLUMNS + KEY_COLUMNS;
        List<Row> written = new ArrayList<>();
        for (long id = firstId; id < firstId + ROWS; id++) {
            Object[] cells = cells(values.row(columns));
            cells[0] = id;
            System.arraycopy(cells(values.oneOf(partitions)), 0, cells, 1, PARTITION_COLUMNS);
            if (id % 3 == 2) {
                System.arraycopy(cells(anyRow()), 1, cells, 1, keyEnd - 1);
            }
            written.add(Row.of(cells));
            rows.put(keyed ? Rows.comparable(Arrays.asList(cells).subList(1, keyEnd)) : (Object) id, Row.of(cells));
        }
        if (keyed) {
            try (UpsertWriter writer = table.newUpsertWriter()) {
                written.forEach(writer::upsert);
            }
        } else {
            try (AppendWriter writer = table.newAppendWriter()) {
                written.forEach(writer::append);
            }
        }
    }

    private static Object[] cells(Row row) {
        return IntStream.range(0, row.size()).mapToObj(row::get).toArray();
    }

    private Row anyRow() {
        return values.oneOf(List.copyOf(rows.values()));
    }

    /** Each joins two columns, taken in turn. Some name a row's bucket key or its whole key, which are looked up. */
    private Predicate predicate(int number, int turn) {
        Predicate first = Predicates.random(random, List.of(columnAt(2 * number + turn)), this::literal);
        Predicate second = Predicates.random(random, List.of(columnAt(2 * number + turn + 1)), this::literal);
        if (number % 8 < 6) {
            return number % 2 == 0 ? Predicate.and(first, second) : Predicate.or(first, second);
        }
        Row row = anyRow();
        return Predicate.and(IntStream.rangeClosed(
                        number % 2 == 0 ? 1 : 1 + PARTITION_COLUMNS,
                        PARTITION_COLUMNS + (number % 2 == 0 ? KEY_COLUMNS : 1))
                .mapToObj(at -> Predicate.eq(columns.get(at).name(), row.get(at)))
                .toArray(Predicate[]::new));
    }

    private Field columnAt(int position) {
        return columns.get(position % columns.size());
    }

    /** Mostly a value that some row has. */
    private Object literal(Field column) {
        Object cell = anyRow().get(columns.indexOf(column));
        return cell == null || random.nextInt(4) == 0 ? values.value(column.type()) : cell;
    }

    /** Each row's id, and then whether it matches each predicate. */
    private List<org.apache.spark.sql.Row> askSpark(List<Predicate> predicates) {
        return SPARK.createDataFrame(
                        rows.values().stream()
                                .map(row -> RowFactory.create(cells(row)))
                                .toList(),
                        SparkTypes.struct(columns))
                .select(Stream.concat(Stream.of(col("id")), predicates.stream().map(LibraryFiltersTest::toSpark))
                        .toArray(Column[]::new))
                .collectAsList();
    }

    private static Column toSpark(Predicate predicate) {
        Stream<Column> operands = predicate.operands().stream().map(LibraryFiltersTest::toSpark);
        List<Object> literals = predicate.values();
        return switch (predicate.test()) {
            case AND -> operands.reduce(lit(true), Column::and);
            case OR -> operands.reduce(lit(false), Column::or);
            case NOT -> org.apache.spark.sql.functions.not(operands.findFirst().orElseThrow());
            case IS_NULL -> col(predicate.column()).isNull();
            case IN -> col(predicate.column()).isin(literals.toArray());
            case LT -> col(predicate.column()).lt(literals.get(0));
            case LE -> col(predicate.column()).leq(literals.get(0));
            case GT -> col(predicate.column()).gt(literals.get(0));
            case GE -> col(predicate.column()).geq(literals.get(0));
            case STARTS_WITH -> col(predicate.column()).startsWith((String) literals.get(0));
        };
    }

    private static Collection<Long> read(Scan scan, SplitReader reader) throws IOException {
        List<Long> ids = new ArrayList<>();
        try (Plan plan = scan.plan()) {
            for (Split split : plan.splits()) {
                try (ArrowReader batches = reader.read(split)) {
                    while (batches.loadNextBatch()) {
                        BigIntVector vector =
                                (BigIntVector) batches.getVectorSchemaRoot().getVector(0);
                        IntStream.range(0, vector.getValueCount()).forEach(row -> ids.add(vector.get(row)));
                    }
                }
            }
        }
        return ids;
    }
}
