package io.firth.system.upgrade;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.firth.client.AppendWriter;
import io.firth.client.Connection;
import io.firth.client.Delivery;
import io.firth.client.KeyLookup;
import io.firth.client.Subscriber;
import io.firth.client.Table;
import io.firth.client.UpsertWriter;
import io.firth.table.Row;
import io.firth.table.TablePath;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.streaming.Trigger;

/**
 * The load of {@link RollingUpgradeIT}. It uses only what the manual of every release shows, so it runs with the jar of either. Each line of
 * input is answered once all of its clients have gone on. At the end of its input it checks its tables. It repeats no call, so any error ends it.
 */
public final class UpgradeJob {
    private static final int ROWS = 100;

    private final SparkSession spark;
    private final Connection connection;
    private final BitSet delivered = new BitSet();
    private volatile boolean running = true;

    private UpgradeJob(SparkSession spark, Connection connection) {
        this.spark = spark;
        this.connection = connection;
    }

    /** Takes the servers, and the stream's checkpoint. A second run goes on with the tables of the first. */
    public static void main(String[] arguments) throws Exception {
        try (SparkSession spark = SparkSession.builder().getOrCreate();
                Connection connection = Connection.open(arguments[0], Map.of("client.retry.timeout", "4min"))) {
            spark.sql("USE firth.default");
            new UpgradeJob(spark, connection).run(arguments[1]);
        }
    }

    private void createTables() {
        String lake = "'table.datalake.enabled' = 'true', 'table.datalake.freshness' = '20s'";
        spark.sql("CREATE TABLE events (id BIGINT) TBLPROPERTIES (%s)".formatted(lake));
        spark.sql("CREATE TABLE direct (id BIGINT) TBLPROPERTIES ('bucket.num' = '4')");
        spark.sql("CREATE TABLE latest (k BIGINT, v BIGINT) TBLPROPERTIES ('primary.key' = 'k', 'bucket.num' = '4', %s)"
                .formatted(lake));
        spark.sql("CREATE TABLE sums (k BIGINT, n BIGINT) TBLPROPERTIES "
                + "('primary.key' = 'k', 'table.merge-engine' = 'aggregation', 'fields.n.agg' = 'sum')");
        spark.sql("CREATE TABLE replaced (step BIGINT)");
        spark.sql(
                "CREATE MATERIALIZED VIEW counted AS SELECT id % 2 AS odd, count(*) AS n FROM events GROUP BY id % 2");
        connection.subscriptions().create("feed", "direct", Map.of("ackTimeout", "5s"));
    }

    private void run(String checkpoint) throws Exception {
        if (!spark.catalog().tableExists("events")) {
            createTables();
        }
        StreamingQuery summing = spark.readStream()
                .table("events")
                .selectExpr("id % 10 AS k", "1L AS n")
                .writeStream()
                .option("checkpointLocation", checkpoint)
                .trigger(Trigger.ProcessingTime(2000))
                .toTable("sums");
        long firstDirect = value("count(*) FROM direct");
        AtomicLong inserts = new AtomicLong(value("count(*) FROM events") / ROWS);
        AtomicLong writes = new AtomicLong(firstDirect / ROWS);
        try (AppendWriter appender = table("direct").newAppendWriter();
                UpsertWriter upserter = table("latest").newUpsertWriter();
                Subscriber subscriber = connection.subscriptions().join("feed")) {
            KeyLookup lookup = table("latest").newLookup();
            CompletableFuture<Void> clients =
                    CompletableFuture.allOf(repeat(inserts, this::runStatements), repeat(writes, step -> {
                        writeDirectly(step, appender, upserter, lookup);
                        consume(subscriber);
                    }));
            BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
            while (input.readLine() != null) {
                for (AtomicLong steps : List.of(inserts, writes)) {
                    long wanted = steps.get() + 2;
                    while (steps.get() < wanted && running) {
                        Thread.sleep(50);
                    }
                }
                if (!running) {
                    break;
                }
                long inserted = inserts.get() * ROWS;
                while (value("coalesce(sum(n), 0) FROM sums") < inserted && !summing.awaitTermination(500)) {}
                System.out.println("went on");
            }
            running = false;
            clients.join();
            while (delivered.nextClearBit((int) firstDirect) < writes.get() * ROWS) {
                consume(subscriber);
            }
        }
        summing.processAllAvailable();
        summing.stop();
        check(inserts.get(), writes.get());
    }

    private CompletableFuture<Void> repeat(AtomicLong steps, LongConsumer step) {
        return CompletableFuture.runAsync(
                () -> {
                    try {
                        for (; running; steps.incrementAndGet()) {
                            step.accept(steps.get());
                        }
                    } finally {
                        running = false;
                    }
                },
                task -> new Thread(task).start());
    }

    private void runStatements(long step) {
        spark.sql("INSERT INTO events SELECT * FROM range(%d, %d, 1, 2)".formatted(step * ROWS, (step + 1) * ROWS));
        spark.sql("INSERT OVERWRITE replaced VALUES (%d)".formatted(step));
        spark.sql("REFRESH MATERIALIZED VIEW counted");
        expect("sum(n) FROM counted", (step + 1) * ROWS);
    }

    private void writeDirectly(long step, AppendWriter appender, UpsertWriter upserter, KeyLookup lookup) {
        for (long row = 0; row < ROWS; row++) {
            appender.append(Row.of(step * ROWS + row));
            upserter.upsert(Row.of(row, step));
        }
        appender.flush();
        upserter.flush();
        Object found = lookup.get(Row.of(step % ROWS)).orElseThrow().get(1);
        if (!found.equals(step)) {
            throw new AssertionError("A lookup gave %s after step %d".formatted(found, step));
        }
    }

    private void consume(Subscriber subscriber) {
        List<Delivery> records = subscriber.poll(1000, Duration.ofMillis(200));
        for (; !records.isEmpty(); records = subscriber.poll(1000, Duration.ofMillis(200))) {
            records.forEach(record -> delivered.set(((Long) record.row().get(0)).intValue()));
            records.forEach(subscriber::acknowledge);
        }
    }

    private void check(long inserts, long writes) {
        expect("count(*) FROM events", inserts * ROWS);
        expect("count(DISTINCT id) FROM events", inserts * ROWS);
        expect("sum(n) FROM sums", inserts * ROWS);
        expect("sum(step) FROM replaced", inserts - 1);
        expect("count(*) FROM direct", writes * ROWS);
        expect("count(DISTINCT id) FROM direct", writes * ROWS);
        expect("sum(v) FROM latest", (writes - 1) * ROWS);
        expect("count(*) FROM `latest$changelog`", (2 * writes - 1) * ROWS);
        System.out.printf("checked %d inserted and %d written rows%n", inserts * ROWS, 2 * writes * ROWS);
    }

    private void expect(String query, long expected) {
        long found = value(query);
        if (found != expected) {
            throw new AssertionError("%s is %d, not %d".formatted(query, found, expected));
        }
    }

    private long value(String query) {
        return spark.sql("SELECT " + query).first().getLong(0);
    }

    private Table table(String name) {
        return connection.table(TablePath.parse(name));
    }
}
