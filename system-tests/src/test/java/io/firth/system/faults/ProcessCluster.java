package io.firth.system.faults;

import static java.util.stream.Collectors.joining;

import io.firth.proto.ServerMeta;
import io.firth.system.rig.LoopDisk;
import io.firth.system.rig.Network;
import io.firth.system.rig.RootShell;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * Three founders and a fourth server, each on a machine of its own, and a disk for their lakes. It lasts as long as the
 * shell.
 */
final class ProcessCluster {
    static final int SIZE = 4;
    static final String[] PROGRAMS = {"ip", "nsenter", "mkfs.ext4", "xfs_io", "fallocate", "faketime"};

    private static final int FOUNDERS = 3;

    final List<Machine> machines = new ArrayList<>();
    final LoopDisk warehouse;

    /** For clients that are processes, so that none outlives the cluster. */
    final Network.Host clientHost;

    ProcessCluster(Path folder, RootShell shell) throws IOException, InterruptedException {
        Path lakes = folder.resolve("warehouse");
        warehouse = new LoopDisk(shell, lakes);
        Network network = new Network(shell);
        for (int number = 0; number < SIZE; number++) {
            machines.add(new Machine(
                    folder.resolve("machine" + number),
                    shell,
                    network,
                    "warehouse: " + lakes,
                    "security.allow-unauthenticated: true",
                    "replication.groups: 3",
                    "kv.memory: 64mb",
                    "checkpoint.size: 256kb",
                    "log.segment.size: 64kb",
                    "housekeeping.interval: 5s",
                    "scrub.interval: 4s"));
        }
        clientHost = network.addHost();
    }

    String addresses() {
        return addresses(machines);
    }

    String kafkaAddresses() {
        return machines.stream().map(machine -> machine.server.kafkaAddress()).collect(joining(","));
    }

    private static String addresses(List<Machine> some) {
        return some.stream().map(machine -> machine.server.address()).collect(joining(","));
    }

    Machine machineOf(ServerMeta server) {
        return machines.stream()
                .filter(machine -> machine.server.address().equals(server.getAddress()))
                .findFirst()
                .orElseThrow();
    }

    /** With the same arguments each time, as a service manager would. Returns once they are healthy. */
    void start(List<Machine> some) throws IOException {
        List<Machine> founders = machines.subList(0, FOUNDERS);
        for (Machine machine : some) {
            machine.launch(List.of(founders.contains(machine) ? "--peers" : "--join", addresses(founders)));
        }
        for (Machine machine : some) {
            machine.server.awaitHealthy();
        }
    }
}
