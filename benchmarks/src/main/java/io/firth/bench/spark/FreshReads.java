package io.firth.bench.spark;

import io.firth.bench.Bench;
import io.firth.bench.server.Servers;
import io.firth.bench.store.Event;
import io.firth.bench.store.FirthStore;
import io.firth.client.Connection;
import io.firth.client.UpsertWriter;
import io.firth.table.TablePath;
import java.time.Duration;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** How soon a query sees a write. */
public final class FreshReads {
    private static final Duration WARM_UP = Duration.ofSeconds(20);

    private FreshReads() {}

    public static void main(String[] arguments) throws Exception {
        Bench bench = Bench.of(arguments);
        try (Servers firth = Servers.firth(bench.folder());
                Session session = Session.on(bench, firth)) {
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
                            WARM_UP,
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
                            WARM_UP,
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
