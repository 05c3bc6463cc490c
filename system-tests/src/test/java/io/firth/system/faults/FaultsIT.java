package io.firth.system.faults;

import io.firth.client.Connection;
import io.firth.system.rig.RootShell;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/** Breaks the processes, disks, clocks and network of a busy cluster. It needs root. See docs/internals/reliability.md. */
@EnabledOnOs(OS.LINUX)
class FaultsIT {
    private static final long SEED = Long.getLong("firth.seed", 1);

    @TempDir(cleanup = CleanupMode.ON_SUCCESS)
    Path folder;

    @Test
    @Tag("integration")
    void theInvariantsHoldThroughOneFaultOfEachKind() throws Exception {
        run(Fault.chosen().size());
    }

    @Test
    @Tag("soak")
    void theyHoldThroughMany() throws Exception {
        run(Integer.getInteger("firth.faults", 500));
    }

    private void run(int count) throws Exception {
        Random random = new Random(SEED);
        List<Fault> faults = Fault.shuffled(count, random);
        System.out.println("Seed " + SEED + ". The logs are in " + folder + ", and stay if the test fails.");
        try (RootShell shell = new RootShell(folder.resolve("shell"), ProcessCluster.PROGRAMS)) {
            ProcessCluster cluster = new ProcessCluster(folder, shell);
            cluster.start(cluster.machines);
            try (SparkClients spark = new SparkClients(folder, cluster.clientHost, cluster.addresses());
                    Connection connection =
                            Connection.open(cluster.addresses(), Map.of("client.retry.timeout", Round.RETRY_TIMEOUT))) {
                new FaultRun(folder, cluster, connection, spark, random).run(faults);
            }
        }
    }
}
