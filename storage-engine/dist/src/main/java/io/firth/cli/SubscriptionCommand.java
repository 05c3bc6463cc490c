package io.firth.cli;

import com.google.common.collect.Lists;
import com.google.common.util.concurrent.Uninterruptibles;
import io.firth.client.Connection;
import io.firth.client.Delivery;
import io.firth.client.Subscriber;
import io.firth.client.SubscriptionInfo;
import java.io.IOException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "subscription",
        description = "Manages shared subscriptions, and consumes them.",
        scope = CommandLine.ScopeType.INHERIT,
        footer = {
            "  firth subscription create billing orders",
            "  firth subscription create audit 'shop.stock$binlog' -o delivery=key_ordered -o deadLetterTable=shop.failed",
            "  firth subscription consume billing --follow",
            "  firth subscription list",
            "  firth subscription describe billing",
            "  firth subscription delete billing --force"
        })
final class SubscriptionCommand {
    private static final Duration WAIT = Duration.ofSeconds(1);

    @Command(description = "Makes a subscription.", sortOptions = false)
    void create(
            @Parameters(paramLabel = "NAME") String name,
            @Parameters(paramLabel = "SOURCE", description = "A table, or its $changelog or $binlog.") String source,
            @Option(
                            names = {"-o", "--option"},
                            paramLabel = "NAME=VALUE",
                            description =
                                    "start, delivery, ackTimeout, retryDelay, maxUnackedRecords, deadLetterTable or maxAttempts.")
                    @Nullable
                    Map<String, String> options,
            @Mixin Target target)
            throws IOException {
        try (Connection connection = new Connection(target.connect())) {
            connection.subscriptions().create(name, source, Objects.requireNonNullElse(options, Map.of()));
        }
    }

    @Command(description = "Lists the subscriptions, with their backlogs and rates.")
    void list(@Mixin Target target) throws IOException {
        try (Connection connection = new Connection(target.connect())) {
            print(connection.subscriptions().list());
        }
    }

    @Command(description = "Shows one subscription, with its options and the names of its consumers.")
    void describe(@Parameters(paramLabel = "NAME") String name, @Mixin Target target) throws IOException {
        try (Connection connection = new Connection(target.connect())) {
            SubscriptionInfo one = connection.subscriptions().describe(name);
            print(List.of(one));
            StandardOutput.print("Options: " + one.options());
            StandardOutput.print("Consumers: " + one.consumers());
        }
    }

    private static void print(List<SubscriptionInfo> all) throws IOException {
        StandardOutput.printTable(
                List.of(
                        "name",
                        "source",
                        "created",
                        "consumers",
                        "backlog",
                        "unacked",
                        "dead letters",
                        "sent/s",
                        "acked/s",
                        "error"),
                Lists.transform(
                        all,
                        one -> List.of(
                                one.name(),
                                one.source(),
                                one.createdAt().truncatedTo(ChronoUnit.SECONDS),
                                one.consumers().size(),
                                one.backlog(),
                                one.unacknowledged(),
                                one.deadLetters(),
                                Math.round(10 * one.deliveredPerSecond()) / 10.0,
                                Math.round(10 * one.acknowledgedPerSecond()) / 10.0,
                                one.error())));
    }

    @Command(description = "Deletes a subscription, and lets go of the log that it holds.")
    void delete(
            @Parameters(paramLabel = "NAME") String name,
            @Option(names = "--force", description = "Even while it has consumers.") boolean force,
            @Mixin Target target)
            throws IOException {
        try (Connection connection = new Connection(target.connect())) {
            connection.subscriptions().delete(name, force);
        }
    }

    @Command(
            description = "Prints records as JSON Lines, and then acknowledges them, until none comes for a second.",
            sortOptions = false)
    void consume(@Parameters(paramLabel = "NAME") String name, @Mixin RecordPrinter printer, @Mixin Target target)
            throws IOException {
        try (Connection connection = new Connection(target.connect());
                Subscriber subscriber = connection.subscriptions().join(name)) {
            AtomicBoolean running = new AtomicBoolean(true);
            CountDownLatch left = new CountDownLatch(1);
            // After Ctrl-C it leaves, or the subscription would count it as a consumer for a while.
            Runtime.getRuntime().addShutdownHook(new Thread(() -> {
                running.set(false);
                boolean unused = Uninterruptibles.awaitUninterruptibly(left, WAIT.multipliedBy(3));
            }));
            try (subscriber) {
                boolean more = true;
                while (more && running.get() && printer.wanted() > 0) {
                    List<Delivery> records = subscriber.poll(printer.wanted(), WAIT);
                    records.forEach(printer::add);
                    printer.flush();
                    records.forEach(subscriber::acknowledge);
                    more = printer.follows() || !records.isEmpty();
                }
            } finally {
                left.countDown();
            }
        }
    }
}
