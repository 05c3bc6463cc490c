package io.firth.system.faults;

import java.nio.file.Files;
import java.util.List;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.streaming.Trigger;

/** What {@link FaultsIT} submits: batch inserts, and a stream that sums them, until it is sent a line. With a local master, any failed task fails it. */
public final class SteadyJob {
    private static final int ROWS = 1000;

    private SteadyJob() {}

    public static void main(String[] arguments) throws Exception {
        try (SparkSession spark = SparkSession.builder().getOrCreate()) {
            spark.sql("USE firth.default");
            spark.sql(
                    "CREATE TABLE events (id BIGINT) TBLPROPERTIES ('table.datalake.enabled' = 'true', 'table.datalake.freshness' = '10s')");
            spark.sql(
                    "CREATE TABLE sums (k BIGINT, n BIGINT) TBLPROPERTIES ('primary.key' = 'k', 'table.merge-engine' = 'aggregation', 'fields.n.agg' = 'sum')");
            StreamingQuery stream = spark.readStream()
                    .table("events")
                    .selectExpr("id % 10 AS k", "1L AS n")
                    .writeStream()
                    .option(
                            "checkpointLocation",
                            Files.createTempDirectory("checkpoint").toString())
                    .trigger(Trigger.ProcessingTime(2000))
                    .toTable("sums");
            System.out.println("started");
            long rows = 0;
            for (; System.in.available() == 0; rows += ROWS) {
                spark.sql("INSERT INTO events SELECT * FROM range(%d, %d, 1, 2)".formatted(rows, rows + ROWS));
                Thread.sleep(1500);
            }
            stream.processAllAvailable();
            stream.stop();
            System.out.println("written [" + rows + "]");
            for (String count : List.of("count(*) FROM events", "count(DISTINCT id) FROM events", "sum(n) FROM sums")) {
                System.out.println("read " + spark.sql("SELECT " + count).first());
            }
        }
    }
}
