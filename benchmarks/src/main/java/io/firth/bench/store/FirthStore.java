package io.firth.bench.store;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import com.google.common.primitives.Longs;
import io.firth.batch.BatchBuilder;
import io.firth.batch.RowBatch;
import io.firth.bench.Bench;
import io.firth.bench.server.Servers;
import io.firth.client.AppendWriter;
import io.firth.client.Connection;
import io.firth.client.Delivery;
import io.firth.client.KeyLookup;
import io.firth.client.LogRecords;
import io.firth.client.LogScan;
import io.firth.client.LogScanner;
import io.firth.client.Subscriber;
import io.firth.client.Table;
import io.firth.client.UpsertWriter;
import io.firth.client.arrow.ArrowBatches;
import io.firth.client.arrow.ArrowTypes;
import io.firth.row.JavaRow;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.Float8Vector;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.TimeStampVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;

/** Firth with its defaults, whatever the aim. */
public final class FirthStore implements Store.Keyed, Store.Shared {
    public static final TableDefinition EVENTS = TableDefinition.of(
            Field.of("id", DataType.BIGINT),
            Field.of("user_id", DataType.BIGINT),
            Field.of("amount", DataType.DOUBLE),
            Field.of("qty", DataType.INT),
            Field.of("ts", DataType.TIMESTAMP),
            Field.of("status", DataType.STRING),
            Field.of("city", DataType.STRING),
            Field.of("note", DataType.STRING));

    private static final Duration POLL = Duration.ofMillis(100);
    private static final int KEYS_PER_LOOKUP = 4096;
    private static final int ARROW_ROWS = 8192;
    private static final int POLL_ROWS = 10_000;

    private final Connection connection;
    private final TableDefinition definition;
    private final BufferAllocator allocator = new RootAllocator();

    FirthStore(String address, TableDefinition definition) {
        this.connection = Connection.open(address);
        this.definition = definition;
    }

    public static void main(String[] arguments) throws Exception {
        Bench bench = Bench.of(arguments);
        if (bench.worker().endsWith("cluster")) {
            new ClusterJobs(bench, "Firth", Servers::threeFirths, address -> new FirthStore(address, EVENTS)).runAll();
            return;
        }
        new StoreJobs(bench, "Firth", Servers::firth, address -> new FirthStore(address, EVENTS)).runAll();
        new SharedReads(bench, "Firth").run(Servers::firth, address -> new FirthStore(address, EVENTS));
        if (bench.wants("append, Arrow batches")) {
            try (Servers servers = Servers.firth(bench.folder());
                    FirthStore store = new FirthStore(servers.address(), EVENTS)) {
                store.appendBatches(bench);
            }
        }
    }

    private void appendBatches(Bench bench) throws Exception {
        List<Event> events = StoreJobs.prepare(bench.rows(StoreJobs.LOG_ROWS));
        int passes = bench.rows(StoreJobs.LOG_ROWS) / events.size();
        List<VectorSchemaRoot> batches = arrowBatches(events);
        AtomicInteger tables = new AtomicInteger();
        bench.repeat(StoreJobs.WRITE_WARM_UP, (recorder, run) -> {
            tables.incrementAndGet();
            create("arrow" + run, false);
            recorder.rate(
                    "append, Arrow batches",
                    "Firth",
                    (long) passes * events.size(),
                    () -> append("arrow" + run, batches, passes));
        });
        StoreJobs.checkTimed(bench, this, "arrow", tables.get(), passes * events.size(), events);
        batches.forEach(VectorSchemaRoot::close);
    }

    /** The caller closes them. */
    List<VectorSchemaRoot> arrowBatches(List<Event> events) {
        return Lists.partition(events, ARROW_ROWS).stream().map(this::toArrow).toList();
    }

    String append(String table, List<VectorSchemaRoot> batches, int passes) {
        try (AppendWriter writer = table(table).newAppendWriter()) {
            Collections.nCopies(passes, batches).forEach(pass -> pass.forEach(writer::append));
        }
        return "";
    }

    private VectorSchemaRoot toArrow(List<Event> events) {
        VectorSchemaRoot root =
                VectorSchemaRoot.create(ArrowTypes.schema(EVENTS.schema().columns()), allocator);
        ArrowBatches.load(batch(events), root, allocator);
        return root;
    }

    public static RowBatch batch(List<Event> events) {
        BatchBuilder builder = BatchBuilder.strict(EVENTS.schema().columns());
        JavaRow view = new JavaRow(EVENTS.schema().columns());
        events.forEach(event -> builder.append(view.of(row(event))));
        return builder.view();
    }

    public static Row row(Event event) {
        return Row.of(
                event.id(),
                event.userId(),
                event.amount(),
                event.qty(),
                event.time(),
                event.status(),
                event.city(),
                event.note());
    }

    private static Event event(Row row) {
        Instant time = get(row, 4, Instant.class);
        return new Event(
                get(row, 0, Long.class),
                get(row, 1, Long.class),
                get(row, 2, Double.class),
                get(row, 3, Integer.class),
                time.getEpochSecond() * 1_000_000 + time.getNano() / 1000,
                get(row, 5, String.class),
                get(row, 6, String.class),
                get(row, 7, String.class));
    }

    private static <T> T get(Row row, int index, Class<T> type) {
        return type.cast(requireNonNull(row.get(index)));
    }

    private Table table(String name) {
        return connection.table(TablePath.parse(name));
    }

    @Override
    public void create(String table, boolean keyed) {
        connection.admin().createTable(TablePath.parse(table), keyed ? definition.withPrimaryKey("id") : definition);
    }

    @Override
    public void drop(String table) {
        connection.admin().dropTableForGood(TablePath.parse(table));
    }

    @Override
    public Store.Writer writer(String name, Aim aim) {
        Table table = table(name);
        if (table.definition().options().containsKey("primary.key")) {
            UpsertWriter writer = table.newUpsertWriter();
            return Store.Writer.of(event -> writer.upsert(row(event)), writer::close);
        }
        AppendWriter writer = table.newAppendWriter();
        return Store.Writer.of(event -> writer.append(row(event)), writer::close);
    }

    @Override
    public Store.Reader reader(String name, boolean twoColumns, Aim aim) {
        LogScan scan = table(name).scanLog();
        LogScanner scanner = (twoColumns ? scan.select("user_id", "amount") : scan).open();
        return new Store.Reader() {
            @Override
            public int poll(Consumer<Event> events) {
                return each(records ->
                        IntStream.range(0, records.size()).forEach(i -> events.accept(event(records.row(i)))));
            }

            @Override
            public int pollSums(LongConsumer sums) {
                return each(records -> {
                    try (VectorSchemaRoot root = records.toArrow(allocator)) {
                        sums.accept(twoColumns ? sumOfTwo(root) : sumOfAll(root));
                    }
                });
            }

            private int each(Consumer<LogRecords> visitor) {
                List<LogRecords> batches = scanner.poll(POLL);
                batches.forEach(visitor);
                return batches.stream().mapToInt(LogRecords::size).sum();
            }

            @Override
            public void close() {
                scanner.close();
            }
        };
    }

    @Override
    public void subscribe(String table, String group) {
        connection.subscriptions().create(group, table, Map.of());
    }

    @Override
    public Member join(String table, String group) {
        Subscriber subscriber = connection.subscriptions().join(group);
        return new Member() {
            @Override
            public int poll(Consumer<Event> events) {
                List<Delivery> records = subscriber.poll(POLL_ROWS, POLL);
                for (Delivery record : records) {
                    events.accept(event(record.row()));
                    subscriber.acknowledge(record);
                }
                return records.size();
            }

            @Override
            public void flush() {
                subscriber.flush();
            }

            @Override
            public void close() {
                subscriber.close();
            }
        };
    }

    private static long sumOfTwo(VectorSchemaRoot root) {
        BigIntVector users = (BigIntVector) root.getVector(0);
        Float8Vector amounts = (Float8Vector) root.getVector(1);
        long sum = 0;
        for (int i = 0; i < root.getRowCount(); i++) {
            sum += users.get(i) + (long) amounts.get(i);
        }
        return sum;
    }

    private static long sumOfAll(VectorSchemaRoot root) {
        BigIntVector ids = (BigIntVector) root.getVector(0);
        BigIntVector users = (BigIntVector) root.getVector(1);
        Float8Vector amounts = (Float8Vector) root.getVector(2);
        IntVector quantities = (IntVector) root.getVector(3);
        TimeStampVector times = (TimeStampVector) root.getVector(4);
        VarCharVector statuses = (VarCharVector) root.getVector(5);
        VarCharVector cities = (VarCharVector) root.getVector(6);
        VarCharVector notes = (VarCharVector) root.getVector(7);
        long sum = 0;
        for (int i = 0; i < root.getRowCount(); i++) {
            sum += Event.touch(
                    ids.get(i),
                    users.get(i),
                    amounts.get(i),
                    quantities.get(i),
                    times.get(i),
                    statuses.getValueLength(i) + cities.getValueLength(i) + notes.getValueLength(i));
        }
        return sum;
    }

    /** Founders get their ids in the order of their addresses. */
    @Override
    public int someLeader(String name) {
        int group = connection
                .cluster()
                .describe(connection.cluster().table(table(name).path()).id())
                .getPartitions(0)
                .getBucketPlacements(0);
        return connection.cluster().view().getGroups(group).getLeader() - 1;
    }

    @Override
    public long lookUp(String table, long[] ids) {
        KeyLookup lookup = table(table).newLookup();
        // A call waits for its rows, so it takes two threads to have as many keys in flight as Fluss's client has.
        return Lists.partition(Longs.asList(ids), KEYS_PER_LOOKUP).parallelStream()
                .flatMap(keys -> lookup.getAll(Lists.transform(keys, id -> Row.of(id))).stream())
                .mapToLong(row -> event(row.orElseThrow()).digest())
                .sum();
    }

    @Override
    public void close() {
        connection.close();
        allocator.close();
    }
}
