package io.firth.system.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import com.google.common.util.concurrent.Uninterruptibles;
import io.firth.client.Connection;
import io.firth.client.rpc.Operations;
import io.firth.disk.Disk;
import io.firth.lake.Plan;
import io.firth.proto.ClusterStatus;
import io.firth.proto.Digest;
import io.firth.proto.GroupView;
import io.firth.proto.Rebalance;
import io.firth.spark.races.Races;
import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.system.rig.Jars;
import io.firth.system.rig.SparkProcess;
import io.firth.table.TablePath;
import io.firth.wire.Router;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/** Kills, freezes, cuts off and damages the servers of a cluster while it takes writes, delivers, tiers and rebalances. See docs/internals/reliability.md. */
@EnabledOnOs(OS.LINUX)
class FaultsIT {
    private static final long SEED = Long.getLong("firth.seed", 1);

    private final Random random = new Random(SEED);
    private final AtomicBoolean running = new AtomicBoolean(true);
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final List<Future<?>> clients = new ArrayList<>();
    private final Map<Faults.Kind, List<Duration>> waits = new EnumMap<>(Faults.Kind.class);
    private final Map<String, Rebalance.Status> rebalances = new HashMap<>();

    @TempDir(cleanup = CleanupMode.ON_SUCCESS)
    Path folder;

    private ProcessCluster cluster;
    private Connection connection;
    private Consumers consumers;

    @BeforeEach
    void start() throws IOException {
        cluster = new ProcessCluster(
                folder,
                "warehouse: " + folder.resolve("warehouse"),
                "replication.groups: 3",
                "kv.memory: 64mb",
                "checkpoint.size: 256kb",
                "log.segment.size: 64kb",
                "housekeeping.interval: 2s",
                "scrub.interval: 2s");
        cluster.startAll();
        connection = Connection.open(cluster.addresses());
    }

    @AfterEach
    void stop() throws IOException {
        running.set(false);
        threads.shutdownNow();
        if (consumers != null) {
            consumers.close();
        }
        if (connection != null) {
            connection.close();
        }
        cluster.close();
    }

    @Test
    @Tag("integration")
    void theInvariantsHoldThroughAFewFaults() throws Exception {
        run(List.of(Faults.Kind.values()).subList(0, 5));
    }

    @Test
    @Tag("soak")
    void sparkJobsAndStreamsRideThroughThem() throws Exception {
        runBesideSpark(List.of(Faults.Kind.KILL, Faults.Kind.CUT_ONE_LINK, Faults.Kind.RESTART, Faults.Kind.KILL_ALL));
    }

    @Test
    @Tag("integration")
    void racingStatementsStaySerializableThroughFailovers() throws Exception {
        Path jar = Path.of(
                Races.class.getProtectionDomain().getCodeSource().getLocation().toURI());
        try (SparkProcess spark = submit(Races.class.getName(), jar, cluster.addresses(), SEED)) {
            Faults faults = new Faults(cluster, connection.cluster(), random);
            List<Faults.Kind> kinds =
                    List.of(Faults.Kind.KILL, Faults.Kind.PAUSE, Faults.Kind.RESTART, Faults.Kind.KILL_ALL);
            for (int number = 0; number < Integer.getInteger("firth.faults", 6); number++) {
                awaitStatements(spark);
                // The coordinator has the turns, and the groups their fences.
                Faults.Undo undo = faults.inject(
                        kinds.get(number % kinds.size()),
                        number % 2 == 0 ? faults.leaderOf(Router.COORDINATOR) : faults.someLeader());
                awaitStatements(spark);
                undo.run();
                faults.awaitSound();
            }
            String verdict = Iterables.getLast(
                    spark.child().type("stop\n").finish().success().lines().toList());
            System.out.println(verdict);
            assertThat(verdict).matches("statements \\d+, violations \\[]");
        }
    }

    /** Until a few more have committed. */
    private static void awaitStatements(SparkProcess spark) throws IOException {
        long wanted = spark.child().out().lines().count() + 3;
        spark.child().awaitThat(() -> spark.child().out().lines().count() >= wanted);
    }

    @Test
    @Tag("soak")
    void theyHoldThroughMany() throws Exception {
        Faults.Kind[] kinds = Faults.Kind.values();
        runBesideSpark(random.ints(Integer.getInteger("firth.faults", 200), 0, kinds.length)
                .mapToObj(i -> kinds[i])
                .toList());
    }

    /** As if every disk had only pretended to sync. */
    @Test
    @Tag("integration")
    void theHistoryShowsWritesThatWereLostOnPurpose() throws Exception {
        Workload workload = new Workload(Workload.Kind.STAGED_APPEND, "paimon", connection);
        connection
                .admin()
                .alterOptions(TablePath.parse("staged_append"), Map.of("table.datalake.freshness", "1d"), List.of());
        workload.writeWhile(() -> workload.acknowledgedSteps() < 3);
        cluster.killAll();
        for (int number = 0; number < ProcessCluster.SIZE; number++) {
            new Child(
                            folder,
                            Map.of(),
                            List.of("cp", "-a", cluster.server(number).data(), folder.resolve("image" + number)))
                    .finish()
                    .success();
        }
        cluster.startAll();
        workload.writeWhile(() -> workload.acknowledgedSteps() < 5);
        workload.check();

        cluster.killAll();
        for (int number = 0; number < ProcessCluster.SIZE; number++) {
            Disk.deleteTree(cluster.server(number).data());
            Files.move(folder.resolve("image" + number), cluster.server(number).data());
        }
        cluster.startAll();
        assertThatThrownBy(workload::check).hasMessageContaining("row 600 is missing, though 1000 were acknowledged");
    }

    private SparkProcess submit(Object... job) throws IOException {
        return new SparkProcess(
                folder,
                List.of(Checkout.RUNTIME_JAR),
                Map.of(
                        "spark.sql.extensions", "io.firth.spark.FirthExtensions",
                        "spark.sql.catalog.firth", "io.firth.spark.FirthCatalog",
                        "spark.sql.catalog.firth.bootstrap.servers", cluster.addresses()),
                List.of(),
                List.of(job));
    }

    private void runBesideSpark(List<Faults.Kind> kinds) throws Exception {
        try (SparkProcess spark = submit(SteadyJob.class.getName(), Jars.of(folder, SteadyJob.class))) {
            spark.child().awaitThat(() -> spark.child().out().contains("started"));
            run(kinds);
            List<String> lines =
                    spark.child().type("stop\n").finish().success().lines().toList();
            String written = Iterables.find(lines, line -> line.startsWith("written "));
            assertThat(lines.stream().filter(line -> line.startsWith("read ")))
                    .hasSize(3)
                    .containsOnly(written.replace("written", "read"));
            System.out.println("Spark has " + written + " rows.");
        }
    }

    private void run(List<Faults.Kind> kinds) throws Exception {
        Faults faults = new Faults(cluster, connection.cluster(), random);
        List<Workload> workloads = Arrays.stream(Workload.Kind.values())
                .map(kind -> new Workload(kind, "paimon", connection, "1min"))
                .toList();
        consumers = new Consumers(folder, cluster.addresses(), connection, workloads.get(0), workloads.get(1));
        clients.add(threads.submit(() -> consumers.consumeInOrderWhile(running::get)));
        for (Workload workload : workloads) {
            connection.admin().alterOptions(workload.path(), Map.of("table.datalake.freshness", "10s"), List.of());
            workload.pace(Duration.ofMillis(400));
            clients.add(threads.submit(() -> workload.writeWhile(running::get)));
            clients.add(threads.submit(() -> {
                while (running.get()) {
                    workload.checkLookup();
                    Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(200));
                }
            }));
        }
        for (int number = 0; number < kinds.size(); number++) {
            if (number % 3 == 0) {
                faults.startRebalance();
            }
            if (number % 2 == 1) {
                consumers.killOne();
            }
            endure(faults, kinds.get(number), number, workloads);
            new Operations(connection.cluster())
                    .latestRebalance()
                    .ifPresent(run -> rebalances.put(run.getId(), run.getStatus()));
        }
        running.set(false);
        for (Future<?> client : clients) {
            client.get(Child.PATIENCE.toSeconds(), TimeUnit.SECONDS);
        }
        consumers.checkAtRest();
        for (Workload workload : workloads) {
            workload.checkAtRest();
        }
        await().atMost(Child.PATIENCE).untilAsserted(() -> assertDigestsAgree(faults.awaitSound()));
        report(workloads);
    }

    private void endure(Faults faults, Faults.Kind kind, int number, List<Workload> workloads) throws Exception {
        // Two copies must not be lost at once. Other faults may come while the cluster is still recovering.
        if (kind == Faults.Kind.WIPE || kind == Faults.Kind.CORRUPT) {
            faults.awaitSound();
        }
        int victim = faults.someLeader();
        String name = "fault %d of seed %d, %s of server %d".formatted(number, SEED, kind, victim);
        System.out.println(java.time.LocalTime.now(ZoneOffset.UTC) + " " + name);
        Workload watched = workloads.get(number % workloads.size());
        awaitSteps(workloads);
        long began = System.nanoTime();
        try (Plan plan = watched.plan()) {
            long before = watched.record("before " + name, began, plan);
            Faults.Undo undo = faults.inject(kind, victim);
            if (kind == Faults.Kind.CUT_ONE_LINK) {
                // Two servers that both lead may need each other, so commits may wait for the link.
                Thread.sleep(3000 + random.nextInt(2000));
            } else {
                awaitSteps(workloads);
                workloads.get(random.nextInt(workloads.size())).check();
            }
            undo.run();
            if (kind == Faults.Kind.WIPE || kind == Faults.Kind.CORRUPT) {
                faults.awaitSound();
            }
            assertThat(watched.record("after " + name, began, plan))
                    .as("the rows of a plan after %s", name)
                    .isEqualTo(before);
        }
        awaitSteps(workloads);
        waits.computeIfAbsent(kind, first -> new ArrayList<>())
                .add(Iterables.find(
                                workloads, workload -> workload.path().name().equals("upsert"))
                        .history()
                        .longestWait(began, System.nanoTime()));
    }

    /** Until every workload has begun and finished a step. A client that has failed fails the test. */
    private void awaitSteps(List<Workload> workloads) throws Exception {
        for (Map.Entry<Workload, Long> wanted : Maps.toMap(workloads, workload -> workload.acknowledgedSteps() + 2)
                .entrySet()) {
            await().atMost(Child.PATIENCE)
                    .until(() -> clients.stream().anyMatch(Future::isDone)
                            || wanted.getKey().acknowledgedSteps() >= wanted.getValue());
        }
        for (Future<?> client : clients) {
            if (client.isDone()) {
                client.get();
            }
        }
    }

    private static void assertDigestsAgree(ClusterStatus status) {
        for (GroupView group : Iterables.skip(status.getView().getGroupsList(), 1)) {
            List<List<Digest>> digests = status.getServersList().stream()
                    .filter(server ->
                            group.getMembersList().contains(server.getServer().getId()))
                    .flatMap(server -> server.getReport().getReplicasList().stream())
                    .filter(replica -> replica.getGroup() == group.getId())
                    .map(replica -> replica.getDigestsList().stream().limit(1).toList())
                    .toList();
            assertThat(digests)
                    .as("digests of group %d", group.getId())
                    .hasSize(3)
                    .containsOnly(digests.get(0))
                    .doesNotContain(List.of());
        }
    }

    private void report(List<Workload> workloads) {
        waits.forEach((kind, times) -> System.out.printf(
                "| %s | %d | %d ms | %d ms |%n",
                kind,
                times.size(),
                times.stream().sorted().toList().get(times.size() / 2).toMillis(),
                Collections.max(times).toMillis()));
        System.out.printf(
                "%d steps acknowledged, %d scans, rebalances as last seen: %s%n",
                workloads.stream().mapToLong(Workload::acknowledgedSteps).sum(),
                workloads.stream()
                        .mapToInt(workload -> workload.history().reads())
                        .sum(),
                HashMultiset.create(rebalances.values()));
    }
}
