package io.firth.system.faults;

import static org.awaitility.Awaitility.await;

import com.google.common.collect.Maps;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.Connection;
import io.firth.client.Table;
import io.firth.disk.Disk;
import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.wire.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * All the clients, on tables that they keep for a number of faults. At the end the tables are checked and dropped, so a
 * long run needs no more memory, disk or time for each fault than a short one.
 */
final class Round implements AutoCloseable {
    /** A whole cluster may be slow to start on a busy machine. */
    static final String RETRY_TIMEOUT = "4min";

    private static final List<String> FORMATS = List.of("paimon", "iceberg", "delta");

    /** Between faults. A busier cluster would only be slower to recover, on a small machine. */
    private static final Duration REST = Duration.ofSeconds(2);

    /** A round that a fault cuts short may say so. That tiering goes on is checked at rest. */
    private static final Set<ErrorCode> MET_A_FAULT = EnumSet.of(
            ErrorCode.UNAVAILABLE,
            ErrorCode.INTERRUPTED,
            ErrorCode.LAKE_CONFLICT,
            ErrorCode.DISK_FULL,
            ErrorCode.IO_ERROR,
            ErrorCode.LEASE_NOT_FOUND);

    private interface Client {
        void run() throws Exception;
    }

    final List<Workload> workloads = new ArrayList<>();
    final Reshaping reshaping;

    private final Path folder;
    private final Connection connection;
    private final Connection hasty;
    private final SparkClients spark;
    private final AtomicBoolean running = new AtomicBoolean(true);
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final List<Future<?>> clients = new ArrayList<>();
    private final ContendedKeys keys;
    private final Consumers consumers;
    private final KafkaTraffic kafka;
    private Future<?> tiering = CompletableFuture.completedFuture(true);

    /** In any three rounds in a row, each kind of workload has each format. */
    Round(Path folder, int number, ProcessCluster cluster, Connection connection, SparkClients spark, Random random)
            throws IOException {
        this.folder = Files.createDirectory(folder);
        this.connection = connection;
        this.spark = spark;
        spark.start(random.nextInt(), format(number + 1), folder);
        for (Workload.Kind kind : Workload.Kind.values()) {
            Workload workload = new Workload(kind, format(number + workloads.size()), connection, "1min");
            connection.admin().alterOptions(workload.path(), Map.of("table.datalake.freshness", "30s"), List.of());
            workload.pace(REST);
            workloads.add(workload);
        }
        keys = new ContendedKeys(connection);
        reshaping = new Reshaping(connection, threads);
        consumers = new Consumers(
                folder,
                cluster.clientHost.launcher(Checkout.LAUNCHER),
                cluster.addresses(),
                connection,
                workload(Workload.Kind.APPEND),
                workload(Workload.Kind.UPSERT));
        kafka = new KafkaTraffic(cluster.kafkaAddresses());
        hasty = Connection.open(cluster.addresses(), Map.of("client.retry.timeout", "200ms"));
    }

    private static String format(int number) {
        return FORMATS.get(number % FORMATS.size());
    }

    Workload workload(Workload.Kind kind) {
        return workloads.stream()
                .filter(workload -> workload.kind() == kind)
                .findFirst()
                .orElseThrow();
    }

    /** Returns once every client is at work. */
    void start(Random random) throws Exception {
        spark.awaitAnswer();
        start(() -> consumers.consumeInOrderWhile(running::get));
        start(() -> kafka.produceWhile(running::get));
        start(() -> kafka.transactWhile(running::get));
        start(() -> kafka.consumeWhile(running::get));
        for (Workload workload : workloads) {
            start(() -> workload.writeWhile(running::get));
            start(() -> {
                while (running.get()) {
                    workload.checkLookup();
                    Thread.sleep(REST.toMillis());
                }
            });
        }
        for (boolean givesUp : List.of(false, false, true, true)) {
            Table table = (givesUp ? hasty : connection).table(ContendedKeys.PATH);
            Random own = new Random(random.nextLong());
            start(() -> keys.useWhile(running::get, table, givesUp, own));
        }
        awaitSteps();
    }

    private void start(Client client) {
        clients.add(threads.submit(() -> {
            client.run();
            return client;
        }));
    }

    void killAConsumer() throws IOException {
        consumers.killOne();
    }

    /** Returns at once, with a write of each workload under way. */
    void hurry() {
        workloads.forEach(workload -> workload.hurry(2));
    }

    /**
     * Returns at once, so that the next fault may meet the round or the trimming. Does nothing while the last is under
     * way.
     */
    void tierAndExpire(Workload workload) {
        if (tiering.isDone()) {
            Threads.join(tiering);
            tiering = threads.submit(() -> {
                try {
                    if (workload.isTieringPaused()) {
                        connection.admin().tier(workload.path());
                    }
                    // Left alone, retention would trail the lake by ten minutes, which is longer than a round.
                    connection.admin().expire(workload.path());
                } catch (FirthException e) {
                    if (!MET_A_FAULT.contains(e.code())) {
                        throw e;
                    }
                    System.out.println("  " + workload.path() + " is left for later: " + e.getMessage());
                }
                return workload;
            });
        }
    }

    /** Until every workload has begun and finished a step. A client that has failed fails the test. */
    void awaitSteps() throws Exception {
        for (Map.Entry<Workload, Long> wanted : Maps.toMap(workloads, workload -> {
                    long steps = workload.acknowledgedSteps() + 2;
                    workload.hurry(2);
                    return steps;
                })
                .entrySet()) {
            await("steps of " + wanted.getKey().path())
                    .atMost(Child.PATIENCE)
                    .pollDelay(Duration.ZERO)
                    .pollInterval(Duration.ofMillis(50))
                    .until(() -> clients.stream().anyMatch(Future::isDone)
                            || wanted.getKey().acknowledgedSteps() >= wanted.getValue());
        }
        for (Future<?> client : clients) {
            if (client.isDone()) {
                client.get();
            }
        }
        spark.assertRunning();
    }

    /** Stops the clients, makes the checks that need them to be still, and drops the tables. */
    void finish(ClusterWatch watch, FaultReport report) throws Exception {
        reshaping.finish(report);
        spark.stop();
        running.set(false);
        clients.add(tiering);
        for (Future<?> client : clients) {
            client.get(Child.PATIENCE.toSeconds(), TimeUnit.SECONDS);
        }
        for (Workload workload : workloads) {
            workload.check();
            workload.awaitTiered();
            workload.checkAtRest();
            report.count("rows that Java clients wrote", workload.acknowledgedRows());
            report.count("union reads", workload.history().reads());
        }
        keys.checkAtRest(report);
        consumers.checkAtRest(report);
        kafka.checkAtRest(report);
        spark.awaitChecks(report);
        watch.awaitEqualDigests();

        workloads.forEach(workload -> connection.admin().dropTableForGood(workload.path()));
        connection.admin().dropTableForGood(ContendedKeys.PATH);
        Disk.deleteTree(folder);
    }

    @Override
    public void close() {
        running.set(false);
        threads.shutdownNow();
        consumers.close();
        kafka.close();
        hasty.close();
    }
}
