package io.firth.system.spark;

import java.nio.file.Files;
import java.util.List;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.Trigger;

/** What {@link SparkSubmitIT} submits. It knows Spark and nothing of Firth. */
public final class SubmittedJob {
    private SubmittedJob() {}

    public static void main(String[] arguments) throws Exception {
        try (SparkSession spark = SparkSession.builder().getOrCreate()) {
            long driver = ProcessHandle.current().pid();
            long executor = spark.range(1)
                    .javaRDD()
                    .map(id -> ProcessHandle.current().pid())
                    .first();
            System.out.println("separate executor: " + (executor != driver));

            String lake = "'bucket.num' = '2', 'table.datalake.enabled' = 'true', 'table.datalake.freshness' = '1d'";
            spark.sql("USE firth.default");
            spark.sql("CREATE TABLE events TBLPROPERTIES (" + lake + ") AS SELECT id, 1L AS n FROM range(1000)");
            spark.sql("CREATE TABLE latest TBLPROPERTIES ('primary.key' = 'id', " + lake + ") AS SELECT * FROM events");
            for (String table : List.of("events", "latest")) {
                spark.sql("CALL firth.sys.tier('default." + table + "')");
                spark.sql("INSERT INTO " + table + " SELECT id, 2L FROM range(900, 1200)");
            }
            for (String table : List.of("events", "latest", "`latest$lake`")) {
                System.out.println(table + ": "
                        + spark.sql("SELECT count(*), sum(n) FROM " + table).first());
            }
            spark.sql("UPDATE latest SET n = 3 WHERE id = 7");
            spark.sql("CREATE TABLE copy (id BIGINT, n BIGINT)");
            spark.readStream()
                    .table("events")
                    .select("id")
                    .join(spark.table("latest"), "id")
                    .writeStream()
                    .option(
                            "checkpointLocation",
                            Files.createTempDirectory("checkpoint").toString())
                    .trigger(Trigger.AvailableNow())
                    .toTable("copy")
                    .awaitTermination();
            for (String query : List.of(
                    "SELECT count(*), sum(n) FROM copy",
                    "SELECT sys.rbm32_cardinality(sys.rbm32_or_agg(sys.rbm32_build(array(id)))) FROM events",
                    "SELECT before.n, after.n FROM `latest$binlog` WHERE after.n = 3")) {
                System.out.println(spark.sql(query).first());
            }
        }
    }
}
