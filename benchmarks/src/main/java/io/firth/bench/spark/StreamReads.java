package io.firth.bench.spark;

import io.firth.bench.Bench;
import io.firth.bench.server.Servers;
import io.firth.bench.store.Event;
import io.firth.bench.store.FirthStore;
import io.firth.client.Connection;
import io.firth.client.UpsertWriter;
import io.firth.table.TablePath;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** A streaming aggregation that catches up with a log, and how soon a query sees a write. */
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
            freshness(session, firth);
            produced(session, firth);
        }
    }

    private static void freshness(Session session, Servers firth) throws Exception {
        String table = session.create("fresh", true, "Paimon");
        session.sql("INSERT INTO " + table + " " + Session.events("range(100000)", 0));
        session.tier(table);
        try (Connection connection = Connection.open(firth.address());
                UpsertWriter writer = connection.table(TablePath.parse("fresh")).newUpsertWriter()) {
            session.bench()
                    .repeat(
                            20,
                            (recorder, run) -> recorder.time("a write to its row in a Spark query", "Firth", () -> {
                                Event event = Event.of(run, 1);
                                writer.upsert(FirthStore.row(event));
                                writer.flush();
                                if (session.spark()
                                                .sql("SELECT * FROM " + table + " WHERE note = '" + event.note() + "'")
                                                .collectAsList()
                                                .size()
                                        != 1) {
                                    throw new IllegalStateException("A query missed an acknowledged write.");
                                }
                                return "";
                            }));
        }
    }

    /** From before a record is sent to Firth's Kafka port until a query has returned it as a typed row. */
    private static void produced(Session session, Servers firth) throws Exception {
        String table = session.create("produced", true, "Paimon");
        session.sql("INSERT INTO " + table + " " + Session.events("range(100000)", 0));
        session.tier(table);
        try (Producer<String, String> producer = new KafkaProducer<>(
                Map.of("bootstrap.servers", firth.kafkaAddress()), new StringSerializer(), new StringSerializer())) {
            session.bench()
                    .repeat(
                            20,
                            (recorder, run) ->
                                    recorder.time("a Kafka record to its row in a Spark query", "Firth", () -> {
                                        producer.send(new ProducerRecord<>(
                                                        "produced",
                                                        "{\"id\": %d, \"note\": \"produced %d\"}".formatted(run, run)))
                                                .get();
                                        if (session.spark()
                                                        .sql("SELECT * FROM " + table + " WHERE note = 'produced " + run
                                                                + "'")
                                                        .collectAsList()
                                                        .size()
                                                != 1) {
                                            throw new IllegalStateException("A query missed an acknowledged record.");
                                        }
                                        return "";
                                    }));
        }
    }
}
