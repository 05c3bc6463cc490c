package io.firth.system.kafka;

import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.Trigger;

/** Uses Spark's own Kafka source and sink on Firth's port, and reads the same topics as tables. */
public final class SparkKafkaJob {
    private SparkKafkaJob() {}

    public static void main(String[] arguments) throws Exception {
        Map<String, String> kafka = Map.of("kafka.bootstrap.servers", arguments[0], "includeHeaders", "true");
        try (SparkSession spark = SparkSession.builder().getOrCreate()) {
            spark.sql(
                    "CREATE TABLE firth.default.totals (id BIGINT, twice BIGINT) TBLPROPERTIES ('primary.key' = 'id')");
            for (int from : List.of(0, 1000)) {
                spark.range(from, from + 1000)
                        .selectExpr(
                                "string(id) AS key",
                                "string(id * 2) AS value",
                                "array(named_struct('key', 'origin', 'value', binary('spark'))) AS headers")
                        .write()
                        .format("kafka")
                        .options(kafka)
                        .option("topic", "numbers")
                        .save();

                // The second run goes on from the first one's checkpoint.

                spark.readStream()
                        .format("kafka")
                        .options(kafka)
                        .option("subscribe", "numbers")
                        .option("startingOffsets", "earliest")
                        .option("maxOffsetsPerTrigger", 400)
                        .load()
                        .selectExpr(
                                "to_json(named_struct('id', bigint(string(key)), 'twice', bigint(string(value)))) AS value")
                        .writeStream()
                        .format("kafka")
                        .options(kafka)
                        .option("topic", "totals")
                        .option("checkpointLocation", arguments[1])
                        .trigger(Trigger.AvailableNow())
                        .start()
                        .awaitTermination();
            }
            for (Dataset<Row> numbers : List.of(
                    spark.read()
                            .format("kafka")
                            .options(kafka)
                            .option("subscribe", "numbers")
                            .load(),
                    spark.table("firth.default.numbers"))) {
                System.out.println(
                        numbers.selectExpr("count(*)", "sum(bigint(string(value)))", "min(string(headers[0].value))")
                                .first());
            }
            System.out.println(spark.sql("SELECT count(*), sum(twice) FROM firth.default.totals")
                    .first());
        }
    }
}
