package io.firth.system.faults;

import static org.awaitility.Awaitility.await;

import com.google.common.collect.EnumMultiset;
import com.google.common.collect.Multiset;
import com.google.common.primitives.Bytes;
import com.google.common.primitives.Longs;
import io.firth.system.rig.Child;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.stream.Stream;

/** Does one thing to a cluster, and later undoes it. */
final class FaultInjector {
    /** In turn: longer than a lease or an open commit lasts, than a log's time to live, and than an election. */
    private static final List<Duration> JUMPS =
            List.of(Duration.ofHours(1), Duration.ofMinutes(2), Duration.ofSeconds(10));

    interface Undo {
        void run() throws Exception;
    }

    private final ProcessCluster cluster;
    private final Random random;
    private final Multiset<Fault> jumpsSoFar = EnumMultiset.create(Fault.class);

    FaultInjector(ProcessCluster cluster, Random random) {
        this.cluster = cluster;
        this.random = random;
    }

    Undo inject(Fault fault, Machine victim) throws Exception {
        Child process = victim.server.child();
        List<Machine> others =
                cluster.machines.stream().filter(other -> !other.equals(victim)).toList();
        Undo restart = () -> cluster.start(List.of(victim));
        return switch (fault) {
            case KILL -> {
                victim.server.kill();
                yield restart;
            }
            case KILL_ALL -> {
                kill(cluster.machines);
                cluster.start(cluster.machines);
                yield () -> {};
            }
            case RESTART -> {
                process.signal("TERM");
                process.finish();
                yield restart;
            }
            case POWER_CUT -> {
                cutPower(List.of(victim));
                yield () -> restorePower(List.of(victim));
            }
            case POWER_CUT_ALL -> {
                cutPower(cluster.machines);
                cluster.warehouse.cutPower();
                restorePower(cluster.machines);
                yield () -> {};
            }
            case PAUSE -> {
                process.signal("STOP");
                yield () -> process.signal("CONT");
            }
            case ISOLATE -> separate(victim, others);
            case CUT_ONE_LINK -> separate(victim, List.of(others.get(random.nextInt(others.size()))));
            case WIPE -> {
                victim.server.kill();
                victim.disk.replace();
                yield restart;
            }
            case CORRUPT ->
                await().atMost(Child.PATIENCE)
                        .ignoreExceptions()
                        .pollInSameThread()
                        .until(() -> corrupt(victim), Objects::nonNull);
            case FULL_DISK -> {
                victim.disk.fill();
                process.awaitThat(() -> !victim.server.isHealthy());
                yield () -> {
                    victim.disk.makeRoom();
                    victim.server.awaitHealthy();
                };
            }
            case CLOCK_AHEAD, CLOCK_BEHIND -> {
                Duration jump = JUMPS.get(jumpsSoFar.add(fault, 1) % JUMPS.size());
                System.out.println("  by " + jump.toSeconds() + " s");
                victim.setClock(fault == Fault.CLOCK_AHEAD ? jump : jump.negated());
                // Until its housekeeping has had a turn.
                Thread.sleep(2000);
                yield () -> victim.setClock(Duration.ZERO);
            }
        };
    }

    private static void kill(List<Machine> machines) throws IOException {
        for (Machine machine : machines) {
            machine.server.kill();
        }
    }

    private static void cutPower(List<Machine> machines) throws IOException, InterruptedException {
        // First, so that none has the time to sync what it had acknowledged.
        Child.signal(
                "STOP", machines.stream().map(machine -> machine.server.child()).toList());
        for (Machine machine : machines) {
            machine.host.unplug();
            machine.server.kill();
            machine.disk.cutPower();
        }
    }

    private void restorePower(List<Machine> machines) throws IOException, InterruptedException {
        for (Machine machine : machines) {
            machine.host.plugIn();
        }
        cluster.start(machines);
    }

    /** Clients still reach them all. */
    private Undo separate(Machine victim, List<Machine> others) throws IOException, InterruptedException {
        for (Machine other : others) {
            victim.host.losePacketsTo(other.host);
            other.host.losePacketsTo(victim.host);
        }
        return () -> {
            for (Machine machine : cluster.machines) {
                machine.host.loseNoPackets();
            }
        };
    }

    /** Undone once the damaged file is gone, which the server has to bring about by itself. */
    private Undo corrupt(Machine victim) throws IOException {
        List<Path> segments;
        try (Stream<Path> files = Files.walk(victim.server.data().resolve("live"))) {
            segments = files.filter(file -> file.toString().endsWith(".log")
                            && file.getParent().endsWith("log")
                            && file.toFile().length() > 1000)
                    .sorted()
                    .toList();
        }
        Path segment = segments.get(random.nextInt(segments.size()));
        int position = random.nextInt((int) Files.size(segment) - 8);
        byte[] junk = Longs.toByteArray(random.nextLong());
        try (FileChannel file = FileChannel.open(segment, StandardOpenOption.WRITE)) {
            file.write(ByteBuffer.wrap(junk), position);
        }
        return () -> await().atMost(Child.PATIENCE)
                .ignoreExceptions()
                .until(() -> !Files.exists(segment) || Bytes.indexOf(Files.readAllBytes(segment), junk) < 0);
    }
}
