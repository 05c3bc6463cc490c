package io.firth.system.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.client.Connection;
import io.firth.client.Delivery;
import io.firth.client.Subscriber;
import io.firth.client.Subscriptions;
import io.firth.system.rig.Child;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.regex.Pattern;

/** Consumes two workloads' tables through the faults: one in processes that are killed, and one here, in key order. */
final class Consumers implements AutoCloseable {
    private static final Pattern PRINTED = Pattern.compile("\"number\":(\\d+)}\n");

    private final Path folder;
    private final Path launcher;
    private final String servers;
    private final Subscriptions subscriptions;
    private final Workload appended;
    private final Workload upserted;
    private final BitSet printed = new BitSet();
    private final Map<Long, Long> latestByKey = new HashMap<>();
    private final BitSet acknowledged = new BitSet();
    private Child process;
    private long repeats;

    Consumers(Path folder, Path launcher, String servers, Connection connection, Workload appended, Workload upserted)
            throws IOException {
        this.folder = folder;
        this.launcher = launcher;
        this.servers = servers;
        this.appended = appended;
        this.upserted = upserted;
        subscriptions = connection.subscriptions();
        subscriptions.create("shared", appended.path().name(), Map.of("ackTimeout", "3s"));
        subscriptions.create("ordered", upserted.path().name(), Map.of("delivery", "key_ordered", "ackTimeout", "1d"));
        process = launch();
    }

    private Child launch() throws IOException {
        return new Child(
                folder,
                Map.of(
                        "FIRTH_CONF_CLIENT_RETRY_TIMEOUT",
                        Round.RETRY_TIMEOUT,
                        "FIRTH_CONF_CLIENT_CONNECT_TIMEOUT",
                        Round.RETRY_TIMEOUT),
                List.of(launcher, "subscription", "consume", "shared", "--follow", "--values", "--servers", servers));
    }

    /** With SIGKILL, once it is at work. It may have records that it has not printed, and has printed some that it has not acknowledged. */
    void killOne() throws IOException {
        process.awaitThat(() -> !process.out().isEmpty());
        // As one that dies with records in hand for certain.
        assertThat(subscriptions.join("shared").poll(100, Child.PATIENCE)).isNotEmpty();
        collect();
        process = launch();
    }

    private void collect() throws IOException {
        process.close();
        PRINTED.matcher(process.out())
                .results()
                .mapToInt(line -> Integer.parseInt(line.group(1)))
                .forEach(number -> {
                    repeats += printed.get(number) ? 1 : 0;
                    printed.set(number);
                });
    }

    /** No record comes again once its acknowledgement is confirmed, and each key's come in order. */
    void consumeInOrderWhile(BooleanSupplier wanted) {
        try (Subscriber subscriber = subscriptions.join("ordered")) {
            while (wanted.getAsBoolean()) {
                for (Delivery record : subscriber.poll(1000, Duration.ofSeconds(1))) {
                    long number = (Long) record.row().get(1);
                    assertThat(acknowledged.get((int) number))
                            .as("row %d came again after it was acknowledged", number)
                            .isFalse();
                    assertThat(latestByKey.getOrDefault((Long) record.row().get(0), -1L))
                            .as("the row before %d with its key", number)
                            .isLessThan(number);
                    latestByKey.put((Long) record.row().get(0), number);
                    acknowledged.set((int) number);
                    subscriber.acknowledge(record);
                }
                subscriber.flush();
            }
        }
    }

    /** Once the workloads and {@link #consumeInOrderWhile} have ended. */
    void checkAtRest(FaultReport report) throws IOException {
        process.awaitThat(() -> subscriptions.describe("shared").backlog() == 0);
        collect();
        assertThat((long) printed.nextClearBit(0))
                .as("the first row that no consumer printed")
                .isEqualTo(appended.acknowledgedRows());
        try (Subscriber last = subscriptions.join("ordered")) {
            while (acknowledged.nextClearBit(0) < upserted.acknowledgedRows()) {
                List<Delivery> records = last.poll(1000, Child.PATIENCE);
                assertThat(records)
                        .as("after row %d in key order", acknowledged.nextClearBit(0))
                        .isNotEmpty();
                records.forEach(record -> acknowledged.set(((Long) record.row().get(1)).intValue()));
                records.forEach(last::acknowledge);
            }
        }
        report.count("rows that consumers got", printed.cardinality() + acknowledged.cardinality());
        report.count("of those, rows that came again", repeats);
    }

    @Override
    public void close() {
        process.close();
    }
}
