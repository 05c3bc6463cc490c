package io.firth.system.faults;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.firth.client.Connection;
import io.firth.spark.races.PassingRefusals;
import io.firth.spark.races.Races;
import io.firth.spark.races.ResumingStream;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.Trigger;

/**
 * What {@link SparkClients} submits: racing statements, batch inserts, and a stream that sums those. One line of input starts a round,
 * and the next ends it. With a local master, any failed task fails its job.
 */
public final class SparkJob {
    private static final int ROWS = 1000;

    private final SparkSession spark;
    private final Connection connection;
    private final BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));

    private SparkJob(SparkSession spark, Connection connection) {
        this.spark = spark;
        this.connection = connection;
    }

    /** Takes the servers, and the clients' {@code client.retry.timeout}. */
    public static void main(String[] arguments) throws Exception {
        try (SparkSession spark = SparkSession.builder().getOrCreate();
                Connection connection = Connection.open(arguments[0], Map.of("client.retry.timeout", arguments[1]))) {
            spark.sql("USE firth.default");
            SparkJob job = new SparkJob(spark, connection);
            for (String line = job.input.readLine(); line != null; line = job.input.readLine()) {
                String[] words = line.split(" ", 3);
                job.round(Long.parseLong(words[0]), words[1], Path.of(words[2]));
            }
        }
    }

    private void round(long seed, String format, Path checkpoints) throws Exception {
        spark.sql("CREATE TABLE events (id BIGINT) TBLPROPERTIES ('table.datalake.format' = '%s')".formatted(format));
        spark.sql("CREATE TABLE sums (k BIGINT, n BIGINT) TBLPROPERTIES "
                + "('primary.key' = 'k', 'table.merge-engine' = 'aggregation', 'fields.n.agg' = 'sum')");
        Races races = new Races(spark, connection, "races", seed);
        AtomicBoolean racing = new AtomicBoolean(true);
        FutureTask<Void> race = new FutureTask<>(() -> {
            races.run(checkpoints.resolve("races"), Duration.ofSeconds(25), racing::get);
            return null;
        });
        Thread racer = new Thread(race);
        racer.setDaemon(true);
        racer.start();

        long rows = 0;
        try (ResumingStream summing = new ResumingStream(() -> spark.readStream()
                // So that it opens no file of the lake, whose disk could not be cut then.
                .option("scan.startup.mode", "earliest")
                .table("events")
                .selectExpr("id % 10 AS k", "1L AS n")
                .writeStream()
                .option("checkpointLocation", checkpoints.resolve("sums").toString())
                .trigger(Trigger.ProcessingTime(15_000))
                .toTable("sums"))) {
            rows += insert(rows);
            while (races.committedStatements() == 0 && !race.isDone()) {
                Thread.sleep(100);
            }
            System.out.println("started");
            while (!input.ready() && !race.isDone()) {
                Thread.sleep(10_000);
                rows += insert(rows);
                summing.resumeIfRefused();
            }
            racing.set(false);
            race.get();
            input.readLine();
            summing.catchUp();
        }
        check(rows, races);
        for (String table : List.of("events", "sums", "races_a", "races_b", "races_feed")) {
            spark.sql("DROP TABLE " + table + " PURGE");
        }
        System.out.println("ended " + rows + " " + races.committedStatements());
    }

    /** Returns how many rows it wrote. */
    private int insert(long first) {
        try {
            spark.sql("INSERT INTO events SELECT * FROM range(%d, %d, 1, 2)".formatted(first, first + ROWS));
            return ROWS;
        } catch (Exception e) {
            if (!PassingRefusals.explain(e)) {
                throw e;
            }
            return 0;
        }
    }

    private void check(long rows, Races races) {
        for (String count : List.of("count(*) FROM events", "count(DISTINCT id) FROM events", "sum(n) FROM sums")) {
            long found = spark.sql("SELECT " + count).first().getLong(0);
            if (found != rows) {
                throw new AssertionError("%s is %d, though %d rows were inserted".formatted(count, found, rows));
            }
        }
        List<String> violations = races.violations();
        if (!violations.isEmpty()) {
            throw new AssertionError("The statements are not serializable: " + violations);
        }
    }
}
