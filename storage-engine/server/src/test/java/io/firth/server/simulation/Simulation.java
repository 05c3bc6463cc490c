package io.firth.server.simulation;

import static io.firth.server.simulation.Rule.REPLICAS_AGREE;

import com.google.common.collect.Multiset;
import io.firth.disk.Disk;
import io.firth.proto.CoordinatorState;
import io.firth.proto.GroupOrder;
import io.firth.proto.KeyScanReply;
import io.firth.proto.Nothing;
import io.firth.proto.ReplicaReport;
import io.firth.server.group.ReplicaGroup;
import io.firth.wire.Framing;
import io.firth.wire.Router;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/** One run, which its seed and its number of faults decide wholly: work under faults, then recovery, then the last checks. */
final class Simulation {
    /** In simulated time, for each step of the recovery. */
    private static final Duration RECOVERY = Duration.ofMinutes(2);

    private static final Framing COORDINATOR_CHECKPOINT = new Framing("FCRD", Integer.MAX_VALUE);

    /** {@code events} counts what the clients achieved, and what the faults led to. */
    record Result(String trace, Multiset<Fault> faults, Multiset<String> events, Duration simulated) {}

    private final EventLoop loop;
    private final Faults faults;
    private final Model model = new Model();
    private final SimulatedCluster cluster;
    private final Workload workload;

    private Simulation(long seed, int faultCount, Defect defect, Path folder) {
        loop = new EventLoop(seed);
        faults = new Faults(loop, faultCount);
        cluster = new SimulatedCluster(loop, faults, model, defect, folder);
        workload = new Workload(loop, faults, cluster);
    }

    /** A failure's message says how to replay it. */
    static Result run(long seed, int faultCount, Defect defect, Path parent) throws IOException {
        Path folder = Files.createTempDirectory(parent, "run");
        Simulation simulation = new Simulation(seed, faultCount, defect, folder);
        try (SimulatedCluster unused = simulation.cluster) {
            return simulation.run();
        } catch (AssertionError | RuntimeException e) {
            throw new AssertionError(
                    "%s%nIt was at %.6f s. Replay it with -Dsimulation.seeds=%d -Dsimulation.faults=%d"
                            .formatted(e.getMessage(), simulation.loop.now() / 1e9, seed, faultCount),
                    e);
        } finally {
            Disk.deleteTree(folder);
        }
    }

    private Result run() throws IOException {
        cluster.start();
        await("the tables are made", workload.createTables());
        faults.begin();
        workload.start();
        loop.await("the faults are over", Duration.ofHours(1), faults::areOver);
        await("the clients have finished", workload::isIdle);
        await("the late requests have come", () -> cluster.network().isQuiet() && cluster.isSettled());
        await("every table was used", workload.useEveryTable());
        // So that what dead clients have left lapses.
        cluster.servers().forEach(server -> server.setClockError(SimulatedCluster.LARGEST_CLOCK_ERROR.multipliedBy(2)));
        awaitCleanUp();
        model.checkHistory();
        checkReplicas();
        return result();
    }

    private void await(String what, BooleanSupplier done) {
        loop.await(what, RECOVERY, done);
    }

    private <T> T await(String what, CompletableFuture<T> work) {
        await(what, work::isDone);
        return work.join();
    }

    private void awaitCleanUp() throws IOException {
        Client client = workload.newClient("inspector");
        for (long began = loop.now(); ; ) {
            await("a second has passed", client.process().pause(Duration.ofSeconds(1)));
            int staged = 0;
            for (int id = 1; id < cluster.groups().size(); id++) {
                GroupOrder order = GroupOrder.newBuilder()
                        .setListStaged(Nothing.getDefaultInstance())
                        .build();
                staged += await(
                                "a group has answered",
                                client.askGroup(
                                        id, order, group -> CompletableFuture.completedFuture(group.obey(order))))
                        .getStagedCommitsCount();
            }
            await("the replicas have caught up", cluster::isSettled);
            CoordinatorState state = coordinatorState(cluster.servers().get(0));
            List<Integer> left = List.of(
                    state.getOpenCommitsCount(),
                    state.getDecidedCommitsCount(),
                    state.getTurnsCount() + state.getLeftFencesCount(),
                    state.getHoldsCount(),
                    staged);
            if (left.stream().allMatch(count -> count == 0)) {
                return;
            }
            if (loop.now() - began > RECOVERY.toNanos()) {
                throw new AssertionError(
                        "Stuck: the open commits, decided commits, turns, leases and staged commits stay at " + left);
            }
        }
    }

    private static CoordinatorState coordinatorState(SimulatedServer server) throws IOException {
        Path file = server.replicas().get(Router.COORDINATOR).checkpoint().resolve("metadata");
        return COORDINATOR_CHECKPOINT.unwrap(Files.readAllBytes(file), CoordinatorState.parser(), file);
    }

    private void checkReplicas() throws IOException {
        SimulatedServer first = cluster.servers().get(0);
        CoordinatorState metadata = coordinatorState(first);
        for (SimulatedServer server : cluster.servers()) {
            REPLICAS_AGREE.check(
                    coordinatorState(server).equals(metadata), "server %s has other metadata", server.id());
            for (int group = 1; group < cluster.groups().size(); group++) {
                REPLICAS_AGREE.check(
                        digest(server.group(group)).equals(digest(first.group(group))),
                        "server %s has another digest of group %s",
                        server.id(),
                        group);
            }
            model.buckets().forEach(bucket -> checkRows(server, bucket));
        }
    }

    private static Object digest(ReplicaGroup replica) {
        ReplicaReport.Builder report = ReplicaReport.newBuilder();
        replica.describe(report);
        return report.getDigests(0);
    }

    private static void checkRows(SimulatedServer server, ModelBucket bucket) {
        ReplicaGroup replica = server.group(bucket.group());
        Table table = bucket.place.table();
        REPLICAS_AGREE.check(
                Model.fetch(replica, bucket, bucket.trimmedTo()).equals(bucket.log(bucket.trimmedTo(), bucket.end())),
                "server %s has another log of %s",
                server.id(),
                bucket);
        if (table.spec().keyed()) {
            KeyScanReply page = replica.scan(table.spec(), Scan.pageRequest(bucket, 0));
            Map<Long, Long> rows = new TreeMap<>();
            ModelBucket.replay(table.decode(page.getPayload()), rows);
            REPLICAS_AGREE.check(
                    rows.equals(bucket.rows(0, bucket.end())), "server %s has other rows of %s", server.id(), bucket);
        }
    }

    private Result result() {
        Multiset<String> events = model.counts();
        events.add("call", (int) cluster.network().calls());
        for (Consensus group : cluster.groups()) {
            events.add("command", group.commands());
            events.add("proposal lost", group.lostProposals());
            events.add("proposal applied unanswered", group.unansweredProposals());
        }
        return new Result(loop.trace(), faults.counts(), events, Duration.ofNanos(loop.now()));
    }
}
