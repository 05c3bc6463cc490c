package io.firth.bench.scale;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;
import io.firth.bench.Bench;
import io.firth.proto.AdminReply;
import io.firth.proto.AdminRequest;
import io.firth.proto.Change;
import io.firth.proto.CommitRequest;
import io.firth.proto.CommitStatus;
import io.firth.proto.CreateTable;
import io.firth.proto.DescribeTableRequest;
import io.firth.proto.Rebalance;
import io.firth.proto.StagedAttempt;
import io.firth.proto.TableId;
import io.firth.proto.Topology;
import io.firth.server.coordinator.Coordinator;
import io.firth.server.coordinator.CoordinatorMachine;
import io.firth.server.coordinator.CoordinatorSettings;
import io.firth.server.coordinator.placement.TopologyController;
import io.firth.server.group.GroupClient;
import io.firth.server.raft.ReplicatedLog;
import io.firth.server.scheduling.Scheduler;
import io.firth.server.security.Caller;
import io.firth.server.security.Rights;
import io.firth.spec.TableRules;
import io.firth.table.TablePath;
import io.firth.wire.Threads;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** The real coordinator, with its Raft log in memory, beside {@link SimulatedServers}. */
public final class Fleet implements ReplicatedLog {
    private static final Caller ADMINISTRATOR = Rights.OPEN.of("");
    private static final int CLIENTS = 16;
    private static final int TABLES_PER_SERVER = 100;
    private static final Duration IDLE = Duration.ofSeconds(10);

    private final CoordinatorMachine machine = new CoordinatorMachine();
    private final SimulatedServers servers = new SimulatedServers();

    public static void main(String[] arguments) throws Exception {
        Bench bench = Bench.of(arguments);
        for (int servers : List.of(10, 100)) {
            new Fleet().run(bench, servers);
        }
    }

    private void run(Bench bench, int count) throws Exception {
        String system = count + " simulated servers";
        CoordinatorSettings settings = new CoordinatorSettings(
                new TopologyController.Settings("/lake", true, Duration.ofDays(1)),
                IDLE.dividedBy(2),
                Duration.ofMinutes(1),
                Duration.ZERO);
        try (Coordinator coordinator = new Coordinator(
                this,
                machine,
                servers,
                new GroupClient(servers, group -> Optional.empty(), Scheduler.SYSTEM),
                settings,
                Clock.systemUTC(),
                Scheduler.SYSTEM)) {
            coordinator.startAlone();
            bench.once().time("joining, until the groups are added", system, () -> {
                IntStream.rangeClosed(4, count)
                        .forEach(number -> servers.learn(coordinator
                                .topology()
                                .register(SimulatedServers.server(number).build())));
                return await(topology -> topology.getGroupsCount() > 2 * count && topology.getFormingCount() == 0);
            });
            bench.once().time("planning and following a rebalance", system, () -> {
                AdminReply unused = coordinator
                        .topology()
                        .administer(
                                ADMINISTRATOR,
                                AdminRequest.newBuilder()
                                        .setStartRebalance(Rebalance.newBuilder()
                                                .setId("first")
                                                .addGoals(Rebalance.Goal.REPLICA_DISTRIBUTION)
                                                .addGoals(Rebalance.Goal.LEADER_DISTRIBUTION))
                                        .build());
                return await(topology -> topology.getRebalance().getStatus() == Rebalance.Status.COMPLETED);
            });
            bench.once().value("the topology", system, "kB", servers.topology().getSerializedSize() / 1e3, "");
            List<Long> tables = IntStream.range(0, TABLES_PER_SERVER * count)
                    .mapToObj(number -> coordinator
                            .apply(
                                    ADMINISTRATOR,
                                    Change.newBuilder()
                                            .setCreateTable(CreateTable.newBuilder()
                                                    .setTable(TableRules.toMeta(
                                                            TablePath.parse("t" + number), Scale.NARROW)))
                                            .build())
                            .getTable()
                            .getId())
                    .toList();
            idle(bench, system);
            commits(bench, system, coordinator, tables);
            Path folder = bench.folder();
            bench.once().time("a checkpoint", system, () -> {
                machine.checkpoint(folder);
                return "";
            });
        }
    }

    private String await(Predicate<Topology> reached) throws InterruptedException {
        while (!reached.test(servers.topology())) {
            Thread.sleep(10);
        }
        return "";
    }

    private void idle(Bench bench, String system) throws IOException, InterruptedException {
        Thread.sleep(IDLE.toMillis());
        Supplier<Duration> cpu =
                () -> ProcessHandle.current().info().totalCpuDuration().orElseThrow();
        Duration before = cpu.get();
        long orders = servers.orders();
        Thread.sleep(IDLE.toMillis());
        bench.once()
                .value(
                        "idle coordinator's CPU",
                        system,
                        "% of a core",
                        100.0 * (double) cpu.get().minus(before).toMillis() / (double) IDLE.toMillis(),
                        "");
        bench.once()
                .value(
                        "orders in an idle housekeeping",
                        system,
                        "orders",
                        (double) (servers.orders() - orders) / 2,
                        "");
    }

    private void commits(Bench bench, String system, Coordinator coordinator, List<Long> tables) throws Exception {
        Map<Long, Integer> groups = Maps.toMap(
                tables,
                table -> coordinator
                        .queries()
                        .describe(
                                ADMINISTRATOR,
                                DescribeTableRequest.newBuilder()
                                        .setId(table)
                                        .setWithPartitions(true)
                                        .build())
                        .getPartitions(0)
                        .getBucketPlacements(0));
        bench.repeat(
                2,
                (recorder, run) -> recorder.value(
                        "the coordinator's part of commits",
                        system,
                        "commits/s",
                        Clients.rate(CLIENTS, Duration.ofSeconds(1), client -> {
                            long table = tables.get(ThreadLocalRandom.current().nextInt(tables.size()));
                            long id = coordinator
                                    .apply(
                                            ADMINISTRATOR,
                                            Change.newBuilder()
                                                    .setBeginCommit(
                                                            TableId.newBuilder().setId(table))
                                                    .build())
                                    .getCommit()
                                    .getCommitId();
                            CommitStatus status = Threads.join(coordinator.commit(
                                    ADMINISTRATOR,
                                    CommitRequest.newBuilder()
                                            .setCommitId(id)
                                            .addAttempts(StagedAttempt.newBuilder()
                                                    .setAttempt(1)
                                                    .setBatches(1)
                                                    .setRowsWritten(1)
                                                    .addGroups(requireNonNull(groups.get(table))))
                                            .build()));
                            checkState(status.getState() == CommitStatus.State.PUBLISHED, "%s", status);
                        }),
                        ""));
    }

    @Override
    public int id() {
        return 0;
    }

    @Override
    public long term() {
        return 1;
    }

    @Override
    public boolean isLeader() {
        return true;
    }

    @Override
    public void checkLeader() {}

    @Override
    public void checkRunning() {}

    @Override
    public void catchUp() {}

    @Override
    public synchronized <T> CompletableFuture<T> propose(MessageLite command, Parser<T> outcome) {
        try {
            return CompletableFuture.completedFuture(outcome.parseFrom(
                    machine.apply(command.toByteString().newCodedInput()).toByteString()));
        } catch (IOException e) {
            return CompletableFuture.failedFuture(e);
        }
    }
}
