package io.firth.system.faults;

import static org.awaitility.Awaitility.await;

import io.firth.client.Connection;
import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.system.rig.ServerProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Kills a server with SIGKILL while it takes writes of every kind, checkpoints and tiers. */
@Tag("slow")
class CrashIT {
    private static final long SEED = Long.getLong("firth.seed", 1);
    private static final int KILLS = Integer.getInteger("firth.kills", 4);

    private final Random random = new Random(SEED);
    private final AtomicBoolean writing = new AtomicBoolean(true);
    private final List<Future<?>> writers = new ArrayList<>();

    @TempDir
    Path folder;

    @Test
    void noAcknowledgedRowIsLostOrDoubled() throws Exception {
        killRepeatedly("paimon");
    }

    @Tag("integration")
    @Tag("soak")
    @ParameterizedTest
    @ValueSource(strings = {"iceberg", "delta", "lance"})
    void noneIsInAnotherFormat(String format) throws Exception {
        killRepeatedly(format);
    }

    private void killRepeatedly(String format) throws Exception {
        Map<String, String> environment =
                format.equals("lance") ? Map.of("FIRTH_CLASSPATH", Checkout.LANCE_JAR.toString()) : Map.of();
        ExecutorService threads = Executors.newFixedThreadPool(Workload.Kind.values().length);
        try (ServerProcess server = new ServerProcess(
                folder, "checkpoint.size: 64kb", "log.segment.size: 16kb", "housekeeping.interval: 1s")) {
            server.start(environment);
            try (Connection connection = Connection.open(server.address())) {
                List<Workload> workloads = Arrays.stream(Workload.Kind.values())
                        .map(kind -> new Workload(kind, format, connection))
                        .toList();
                workloads.forEach(workload -> writers.add(threads.submit(() -> workload.writeWhile(writing::get))));
                for (int kill = 0; kill < KILLS; kill++) {
                    awaitProgress(workloads);
                    if (kill % 2 == 1) {
                        awaitNewLakeFile(server.data().resolve("lake"));
                    }
                    Thread.sleep(random.nextInt(kill % 2 == 1 ? 60 : 1000));
                    server.kill();
                    server.start(environment);
                    for (Workload workload : workloads) {
                        workload.check();
                        // Ends the pause after an interrupted round, so that the next kill has rounds to hit.
                        connection.admin().tier(workload.path());
                    }
                }
                writing.set(false);
                for (Future<?> writer : writers) {
                    writer.get(Child.PATIENCE.toSeconds(), TimeUnit.SECONDS);
                }
                // With no writer left to repeat anything.
                server.kill();
                server.start(environment);
                for (Workload workload : workloads) {
                    workload.checkAtRest();
                }
            }
        } finally {
            writing.set(false);
            threads.shutdownNow();
        }
    }

    private void awaitProgress(List<Workload> workloads) throws Exception {
        for (int i = 0; i < workloads.size(); i++) {
            Workload workload = workloads.get(i);
            Future<?> writer = writers.get(i);
            long wanted = workload.acknowledgedSteps() + 1 + random.nextInt(3);
            await().atMost(Child.PATIENCE).until(() -> writer.isDone() || workload.acknowledgedSteps() >= wanted);
            if (writer.isDone()) {
                writer.get();
            }
        }
    }

    /** A data file that has just appeared belongs to a round that is under way. */
    private static void awaitNewLakeFile(Path lake) {
        Set<Path> before =
                await().ignoreExceptions().atMost(Child.PATIENCE).until(() -> dataFiles(lake), Objects::nonNull);
        await().ignoreExceptions()
                .pollInterval(Duration.ofMillis(10))
                .atMost(Child.PATIENCE)
                .until(() -> !before.containsAll(dataFiles(lake)));
    }

    private static Set<Path> dataFiles(Path lake) throws IOException {
        try (Stream<Path> files = Files.walk(lake)) {
            return files.filter(file -> file.toString().matches(".*[.](parquet|lance)"))
                    .collect(Collectors.toSet());
        }
    }
}
