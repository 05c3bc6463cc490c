package io.firth.system.faults;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import io.firth.client.Connection;
import io.firth.lake.Plan;
import java.nio.file.Path;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Random;

/**
 * Puts a cluster through faults, one at a time, while its clients work and it rebalances, rescales and moves buckets.
 */
final class FaultRun {
    private static final int ROUND_FAULTS = Integer.getInteger("firth.round", 50);

    private final Path folder;
    private final ProcessCluster cluster;
    private final Connection connection;
    private final SparkClients spark;
    private final Random random;
    private final ClusterWatch watch;
    private final FaultInjector injector;
    private final Rebalancing rebalancing;
    private final FaultReport report = new FaultReport();

    FaultRun(Path folder, ProcessCluster cluster, Connection connection, SparkClients spark, Random random) {
        this.folder = folder;
        this.cluster = cluster;
        this.connection = connection;
        this.spark = spark;
        this.random = random;
        watch = new ClusterWatch(connection.cluster());
        injector = new FaultInjector(cluster, random);
        rebalancing = new Rebalancing(watch, random);
    }

    /** Prints its figures even if it fails. */
    void run(List<Fault> faults) throws Exception {
        try {
            int number = 0;
            for (List<Fault> some : Lists.partition(faults, ROUND_FAULTS)) {
                try (Round round =
                        new Round(folder.resolve("round"), number / ROUND_FAULTS, cluster, connection, spark, random)) {
                    round.start(random);
                    for (Fault fault : some) {
                        endure(round, number++, fault);
                    }
                    log("the end of a round");
                    round.finish(watch, report);
                    log("  its checks have held");
                }
            }
            rebalancing.awaitEnd();
        } finally {
            report.print(rebalancing.runs);
        }
    }

    private void endure(Round round, int number, Fault fault) throws Exception {
        if (number % 5 == 1) {
            round.killAConsumer();
        }
        // Other faults may come while the cluster is still recovering.
        if (fault.losesACopy()) {
            watch.awaitSound();
        }
        Workload watched = round.workloads.get(number % round.workloads.size());
        long planned = System.nanoTime();
        try (Plan plan = watched.plan()) {
            long before = watched.record("before fault " + number, planned, plan);
            if (fault == Fault.POWER_CUT_ALL) {
                // So that every lake has files that the kernel has had no time to write by itself.
                round.workloads.forEach(workload -> connection.admin().tier(workload.path()));
            }
            round.tierAndExpire(watched);
            rebalancing.before(number, fault);

            // The coordinator's leader may have no log to corrupt.
            Machine victim =
                    cluster.machineOf(watch.leaderOf(random.nextInt(fault == Fault.CORRUPT ? 1 : 0, watch.groups())));
            log("fault %d: %s, machine %d".formatted(number, fault, cluster.machines.indexOf(victim)));
            long began = System.nanoTime();
            round.reshaping.begin(watch.groups() - 1, random);
            suffer(round, fault, victim);
            log("  undone");
            assertThat(watched.record("after fault " + number, planned, plan))
                    .as("the rows of a plan after fault %d", number)
                    .isEqualTo(before);
            round.awaitSteps();
            report.survived(
                    fault, round.workload(Workload.Kind.UPSERT).history().longestWait(began, System.nanoTime()));
        }
    }

    private void suffer(Round round, Fault fault, Machine victim) throws Exception {
        round.hurry();
        Thread.sleep(random.nextInt(100));
        FaultInjector.Undo undo = injector.inject(fault, victim);
        if (fault.mayStopWrites()) {
            Thread.sleep(2500 + random.nextInt(1000));
        } else {
            round.awaitSteps();
        }
        if (fault == Fault.POWER_CUT_ALL) {
            for (Workload workload : round.workloads) {
                workload.check();
            }
        } else if (fault != Fault.CUT_ONE_LINK) {
            round.workloads.get(random.nextInt(round.workloads.size())).check();
        }
        log("  undoing it");
        undo.run();
        if (fault.losesACopy()) {
            watch.awaitSound();
        }
    }

    private static void log(String event) {
        System.out.println(LocalTime.now(ZoneOffset.UTC).withNano(0) + " " + event);
    }
}
