package io.firth.server.host;

import static io.firth.ErrorCode.UNAVAILABLE;

import com.google.common.util.concurrent.Uninterruptibles;
import io.firth.FirthException;
import io.firth.proto.AddReplicaRequest;
import io.firth.proto.PeerServiceGrpc;
import io.firth.proto.ServerMeta;
import io.firth.proto.Topology;
import io.firth.server.cluster.MembershipSteps;
import io.firth.server.cluster.MembershipSteps.Step;
import io.firth.server.cluster.Peers;
import io.firth.server.cluster.Topologies;
import io.firth.server.raft.RaftGroupHandle;
import io.firth.wire.Router;
import io.firth.wire.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Brings this server's replicas, and the groups that it leads, to what the topology plans for them. */
public final class PlanReconciler implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(PlanReconciler.class);
    private static final Duration TICK = Duration.ofMillis(200);
    private static final Duration PAUSE_AFTER_FAILURE = Duration.ofSeconds(2);
    private static final Duration ADDING = Duration.ofMinutes(1);
    private static final Duration LEAVING = Duration.ofSeconds(5);

    /** A term in which this server leads a group. */
    private static final class Reign {
        final long term;
        volatile long changedAt = System.nanoTime();
        volatile long begunAt;
        volatile @Nullable Step running;

        Reign(long term) {
            this.term = term;
        }
    }

    private final Replicas replicas;
    private final ReplicaSupervisor supervisor;
    private final Peers peers;
    private final ServerMeta self;
    private final ScheduledExecutorService timer = Threads.timer("keeper");
    private final ExecutorService threads = Threads.pool("mover", 8);
    private final Map<Integer, Reign> reigns = new ConcurrentHashMap<>();
    private Future<?> registering = CompletableFuture.completedFuture(null);

    public PlanReconciler(Replicas replicas, ReplicaSupervisor supervisor, Peers peers, ServerMeta self) {
        this.replicas = replicas;
        this.supervisor = supervisor;
        this.peers = peers;
        this.self = self;
        Threads.repeat(timer, TICK, "Keeping the replicas", this::tick);
    }

    private synchronized void tick() {
        try {
            supervisor.supervise(peers.observed());
            replicas.offers().removeIdle();
        } catch (IOException e) {
            log.warn("Cannot tidy the replicas' files: {}", e.getMessage());
        }
        boolean changed = Topologies.server(peers.topology(), self.getId())
                .filter(known -> !known.toBuilder().clearTag().build().equals(self))
                .isPresent();
        if (changed && registering.isDone()) {
            registering = peers.askLeader(Router.COORDINATOR, PeerServiceGrpc.getRegisterMethod(), self)
                    .thenAccept(peers::learn);
        }
        for (Replica replica : replicas.running()) {
            RaftGroupHandle raft = replica.raft();
            if (raft.isLeader()) {
                lead(raft);
            }
        }
    }

    private void lead(RaftGroupHandle raft) {
        long term = raft.members().term();
        Reign reign = reigns.get(raft.id());
        if (reign == null || reign.term != term) {
            reign = new Reign(term);
            reigns.put(raft.id(), reign);
            if (!peers.isAlone()) {
                log.info("This server now leads group {}, in term {}.", raft.id(), term);
            }
        }
        takeNextStep(raft, reign);
    }

    private void takeNextStep(RaftGroupHandle raft, Reign reign) {
        // In this order, since a step that ends sets the time first.
        Step running = reign.running;
        MembershipSteps steps = steps(raft, Duration.ofNanos(System.nanoTime() - reign.changedAt));
        if (running == null) {
            steps.next().ifPresent(step -> start(raft, reign, step));
        } else if (steps.isHopeless(running, Duration.ofNanos(System.nanoTime() - reign.begunAt))) {
            log.warn("Group {} gives up adding server {}, which takes an election.", raft.id(), running.server());
            reign.begunAt = System.nanoTime();
            Future<?> unused = raft.members().stepDown();
        }
    }

    private MembershipSteps steps(RaftGroupHandle raft, Duration unchangedFor) {
        return new MembershipSteps(peers.observed(), self.getId(), raft.report().build(), unchangedFor);
    }

    private void start(RaftGroupHandle raft, Reign reign, Step step) {
        reign.begunAt = System.nanoTime();
        reign.running = step;
        log.info(
                "Group {}: {} server {}.",
                raft.id(),
                step.action().name().toLowerCase(Locale.ROOT).replace("_over", " over to"),
                step.server());
        Future<?> unused = CompletableFuture.completedFuture(step)
                .thenComposeAsync(next -> take(raft, next), threads)
                .whenComplete((done, failure) -> {
                    if (failure != null) {
                        log.warn(
                                "Group {} cannot {} now: {}",
                                raft.id(),
                                step,
                                FirthException.of(failure).getMessage());
                    }
                    CompletableFuture.delayedExecutor(
                                    failure == null ? 0 : PAUSE_AFTER_FAILURE.toMillis(),
                                    TimeUnit.MILLISECONDS,
                                    Runnable::run)
                            .execute(() -> {
                                reign.changedAt = System.nanoTime();
                                reign.running = null;
                            });
                });
    }

    private CompletableFuture<?> take(RaftGroupHandle raft, Step step) {
        Topology topology = peers.topology();
        return switch (step.action()) {
            case HAND_OVER -> raft.members().handOver(step.server());
            case REMOVE -> raft.members().remove(topology, step.server());
            case ADD -> raft.members().add(topology, step.server());
            case PREPARE -> {
                AddReplicaRequest request = AddReplicaRequest.newBuilder()
                        .setGroup(raft.id())
                        .setTerm(raft.members().term())
                        .setMembersIndex(raft.members().index())
                        .setTopology(topology)
                        .build();
                // The server erases what it has, so the request must come from the true leader, about a true outsider.
                raft.catchUp();
                if (raft.report().getMembersList().contains(step.server())) {
                    throw UNAVAILABLE.error("It is a member already.");
                }
                peers.ask(
                        Topologies.server(topology, step.server()).orElseThrow().getAddress(),
                        PeerServiceGrpc.getAddReplicaMethod(),
                        request,
                        ADDING);
                yield CompletableFuture.completedFuture(null);
            }
        };
    }

    /** First hands over every group that another can lead, so that no client waits for an election. */
    @Override
    public void close() {
        supervisor.markStopping();
        // Not interrupted while it opens or erases a replica.
        synchronized (this) {
            timer.shutdownNow();
        }
        Threads.stop(threads);
        CompletableFuture<?>[] handovers = replicas.running().stream()
                .map(Replica::raft)
                .filter(RaftGroupHandle::isLeader)
                .flatMap(raft -> steps(raft, Duration.ZERO).heir().map(raft.members()::handOver).stream())
                .toArray(CompletableFuture<?>[]::new);
        try {
            Uninterruptibles.getUninterruptibly(CompletableFuture.allOf(handovers), LEAVING);
        } catch (ExecutionException | TimeoutException e) {
            log.warn("A group was not handed over, and will elect a leader: {}", e.getMessage());
        }
    }
}
