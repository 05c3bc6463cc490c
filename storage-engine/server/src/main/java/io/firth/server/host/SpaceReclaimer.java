package io.firth.server.host;

import static java.util.stream.Collectors.toSet;

import io.firth.FirthException;
import io.firth.proto.ReplicaReport;
import io.firth.server.cluster.ObservedCluster;
import io.firth.server.cluster.Peers;
import io.firth.server.raft.RaftGroupHandle;
import io.firth.wire.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ScheduledExecutorService;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Frees the disk that waits for a checkpoint: the Raft log, and deleted files that the last checkpoint links to. Writes bring
 * checkpoints about, but a quiet server has none, and a full one takes none.
 */
public final class SpaceReclaimer implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(SpaceReclaimer.class);
    private static final Duration TICK = Duration.ofSeconds(1);

    /** On a full disk the log is kept for a member that restarts, and not for one that stays away. */
    private static final Duration LONGEST_ABSENCE = Duration.ofMinutes(1);

    /** Less is not worth an election. */
    private static final long LEAST_BYTES = 1 << 20;

    private final Replicas replicas;
    private final Peers peers;
    private final DiskReserve disk;
    private final Duration quiet;
    private final ScheduledExecutorService timer = Threads.timer("reclaim");

    /** The servers whose disks were low at the last tick. */
    private Set<Integer> wereLow = Set.of();

    /** A replica is quiet once it has not changed for twice {@code housekeeping}. */
    public SpaceReclaimer(Replicas replicas, Peers peers, DiskReserve disk, Duration housekeeping) {
        this.replicas = replicas;
        this.peers = peers;
        this.disk = disk;
        quiet = housekeeping.multipliedBy(2);
        Threads.repeat(timer, TICK, "Freeing the disk", this::tick);
    }

    private void tick() {
        forEachReplica(this::reclaim);
        ObservedCluster seen = peers.observed();
        Set<Integer> low = seen.servers().keySet().stream()
                .filter(server ->
                        seen.isAlive(server) && seen.of(server).report().getDiskLow())
                .collect(toSet());
        forEachReplica(replica -> closeSegment(replica.raft(), low));
        wereLow = low;
    }

    private interface Step {
        void take(Replica replica) throws IOException;
    }

    /** One at a time, so that what one frees is there for the next. */
    private void forEachReplica(Step step) {
        for (Replica replica : replicas.running()) {
            try {
                if (!timer.isShutdown()) {
                    step.take(replica);
                }
            } catch (IOException | FirthException | IllegalStateException e) {
                // It has been closed, or has halted and said so.
                log.debug("Group {} frees nothing now: {}", replica.raft().id(), e.getMessage());
            }
        }
    }

    private void reclaim(Replica replica) throws IOException {
        RaftGroupHandle raft = replica.raft();
        boolean low = disk.isLow();
        // A checkpoint that does not fit would halt a replica that can still be read.
        if (raft.unsavedFor().filter(age -> low || age.compareTo(quiet) >= 0).isPresent()
                && disk.hasFree(replica.state().checkpointBytes() + LEAST_BYTES)) {
            Threads.join(raft.checkpoint());
        }
        purge(raft, low);
    }

    /** Never interrupted, for which Ratis would close the replica. */
    private synchronized void purge(RaftGroupHandle raft, boolean low) throws IOException {
        if (!timer.isShutdown()) {
            ObservedCluster seen = peers.observed();
            raft.purgeLog(member -> !low || seen.of(member).silent().compareTo(LONGEST_ABSENCE) < 0);
        }
    }

    /** The last resort, for a member that is still low after its checkpoints. Ratis closes a segment early only for a new term. */
    private void closeSegment(RaftGroupHandle raft, Set<Integer> low) throws IOException {
        if (low.isEmpty()) {
            return;
        }
        ReplicaReport group = raft.report().build();
        if (group.getSettled()
                && group.getMembersList().stream().anyMatch(member -> low.contains(member) && wereLow.contains(member))
                && raft.unpurgeableBytes() >= LEAST_BYTES
                && disk.hasFree(LEAST_BYTES)) {
            log.info("Group {} holds an election, so that the end of its Raft log can leave a full disk.", raft.id());
            Threads.join(raft.members().stepDown());
        }
    }

    @Override
    public void close() {
        synchronized (this) {
            timer.shutdownNow();
        }
        Threads.stop(timer);
    }
}
