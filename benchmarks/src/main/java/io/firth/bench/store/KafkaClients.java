package io.firth.bench.store;

import io.firth.bench.Bench;
import io.firth.bench.server.Servers;
import java.util.List;
import java.util.Map;

/** The same producer and consumer against Firth's Kafka port and against Kafka. The two take turns, run by run. */
public final class KafkaClients {
    private KafkaClients() {}

    public static void main(String[] arguments) throws Exception {
        Bench bench = Bench.of(arguments);
        if (bench.wants("Kafka client, default")) {
            compare(bench, "Kafka client, default", Map.of());
        }
        if (bench.wants("Kafka client, tuned")) {
            compare(bench, "Kafka client, tuned", KafkaStore.TUNED);
        }
    }

    private static void compare(Bench bench, String job, Map<String, Object> producing) throws Exception {
        int rows = bench.rows(StoreJobs.LOG_ROWS);
        List<Event> events = StoreJobs.prepare(rows);
        try (Servers firth = Servers.firth(bench.folder());
                Servers kafka = Servers.kafka(bench.folder());
                Store ours = new KafkaStore(firth.kafkaAddress(), producing);
                Store theirs = new KafkaStore(kafka.address(), producing)) {
            List<Map.Entry<String, Store>> systems = List.of(Map.entry("Firth", ours), Map.entry("Kafka", theirs));
            bench.repeat(StoreJobs.WRITE_WARM_UP.multipliedBy(2), (recorder, run) -> {
                String topic = "log" + run;
                for (Map.Entry<String, Store> system : systems) {
                    Store store = system.getValue();
                    store.create(topic, false);
                    recorder.rate(
                            job + ": produce",
                            system.getKey(),
                            rows,
                            () -> StoreJobs.write(store, topic, rows, i -> events.get(i % events.size())));
                    recorder.rate(
                            job + ": consume", system.getKey(), rows, () -> StoreJobs.scan(store, topic, rows, false));
                    if (recorder.counts()) {
                        StoreJobs.check(store, topic, rows, events);
                    }
                    store.drop(topic);
                }
            });
        }
    }
}
