package io.firth.bench.spark;

import io.firth.bench.Bench;
import io.firth.bench.server.Servers;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** A streaming aggregation that catches up with a log. */
public final class StreamReads {
    private static final String AVRO = """
            {"type": "record", "name": "event", "fields": [{"name": "id", "type": "long"}, {"name": "user_id", "type": "long"},
             {"name": "amount", "type": "double"}, {"name": "qty", "type": "int"},
             {"name": "ts", "type": {"type": "long", "logicalType": "timestamp-micros"}},
             {"name": "status", "type": "string"}, {"name": "city", "type": "string"}, {"name": "note", "type": "string"}]}""";

    private StreamReads() {}

    public static void main(String[] arguments) throws Exception {
        Bench bench = Bench.of(arguments);
        int rows = bench.rows(Session.TABLE_ROWS);
        try (Servers firth = Servers.firth(bench.folder());
                Servers kafka = Servers.kafka(bench.folder());
                Session session = Session.on(bench, firth)) {
            SparkSession spark = session.spark();
            String source = session.parquet("source", Session.events("range(" + rows + ")", 0));
            String table = session.create("events", false, "");
            session.sql("INSERT INTO " + table + " SELECT * FROM " + source);
            Map<String, String> topic = Map.of(
                    "kafka.bootstrap.servers",
                    kafka.address(),
                    "kafka.receive.buffer.bytes",
                    "-1",
                    "kafka.send.buffer.bytes",
                    "-1");
            spark.sql("SELECT to_avro(struct(*), '" + AVRO + "') AS value FROM " + source)
                    .write()
                    .format("kafka")
                    .options(topic)
                    .option("topic", "events")
                    .option("kafka.compression.type", "zstd")
                    .option("kafka.batch.size", 512 << 10)
                    .option("kafka.linger.ms", 20)
                    .save();
            Dataset<Row> fromKafka = spark.readStream()
                    .format("kafka")
                    .options(topic)
                    .option("subscribe", "events")
                    .option("startingOffsets", "earliest")
                    .option("kafka.max.poll.records", 10_000)
                    .load()
                    .selectExpr("from_avro(value, '" + AVRO + "', map()) AS event")
                    .select("event.*");
            bench.repeat(1, (recorder, run) -> {
                recorder.rate("streaming aggregation", "Kafka", rows, () -> session.aggregate(fromKafka));
                recorder.rate(
                        "streaming aggregation",
                        "Firth",
                        rows,
                        () -> session.aggregate(spark.readStream().table(table)));
            });
        }
    }
}
