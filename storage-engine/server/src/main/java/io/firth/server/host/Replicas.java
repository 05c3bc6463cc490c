package io.firth.server.host;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.IO_ERROR;
import static io.firth.ErrorCode.UNAVAILABLE;

import com.google.common.util.concurrent.Uninterruptibles;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.proto.CheckpointOffer;
import io.firth.server.cluster.Peers;
import io.firth.server.coordinator.Coordinator;
import io.firth.server.group.ReplicaGroup;
import io.firth.server.raft.CheckpointOffers;
import io.firth.server.raft.RaftGroupHandle;
import io.firth.wire.Router;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Finds this server's replicas for the calls that need them. {@link ReplicaSupervisor} opens and closes them.
 * Thread-safe.
 */
public final class Replicas {
    /** Why a replica is closed, and since when, in nanoseconds. */
    record Stop(FirthException reason, long at) {}

    private final Peers peers;
    private final DiskReserve disk;
    private final CheckpointOffers offers;
    private final Directory directory;
    private final Map<Integer, Replica> open = new ConcurrentHashMap<>();
    private final Map<Integer, Stop> stopped = new ConcurrentHashMap<>();

    public Replicas(Peers peers, DiskReserve disk, CheckpointOffers offers) {
        this.peers = peers;
        this.disk = disk;
        this.offers = offers;
        directory = new Directory(peers, () -> led(Router.COORDINATOR).flatMap(Replica::coordinator));
    }

    void add(int id, Replica replica) {
        open.put(id, replica);
        stopped.remove(id);
    }

    Optional<Replica> remove(int id) {
        return Optional.ofNullable(open.remove(id));
    }

    void noteStop(int id, FirthException reason) {
        stopped.put(id, new Stop(reason, System.nanoTime()));
    }

    void forgetStop(int id) {
        stopped.remove(id);
    }

    /** An open one, which may have halted. */
    @Nullable
    Replica find(int id) {
        return open.get(id);
    }

    @Nullable
    Stop stopOf(int id) {
        return stopped.get(id);
    }

    List<Replica> all() {
        return List.copyOf(open.values());
    }

    Collection<Replica> running() {
        return open.values().stream()
                .filter(replica -> replica.raft().isRunning())
                .toList();
    }

    Optional<Replica> led(int id) {
        return Optional.ofNullable(open.get(id))
                .filter(replica -> replica.raft().isLeader());
    }

    private Replica leading(int id) {
        Replica replica = opened(id);
        replica.raft().checkLeader();
        return replica;
    }

    private Replica opened(int id) {
        Replica replica = open.get(id);
        if (replica == null) {
            if (peers.isAlone()) {
                checkNotStopped(id);
            }
            throw UNAVAILABLE.error("This server has no running replica of group %d.", id);
        }
        return replica;
    }

    void checkNotStopped(int id) {
        Stop stop = stopped.get(id);
        if (stop != null) {
            throw new FirthException(stop.reason().code(), stop.reason().getMessage(), stop.reason());
        }
    }

    /** Fails unless this server leads it. */
    public ReplicaGroup group(int id) {

        // With other servers, it may have been added just now.
        if (id < 1 || (id >= peers.topology().getGroupsCount() && peers.isAlone())) {
            throw INVALID_ARGUMENT.error("There is no replica group %d.", id);
        }
        return leading(id).group().orElseThrow();
    }

    /** Fails unless this server leads it. */
    public Coordinator coordinator() {
        return leading(Router.COORDINATOR)
                .coordinator()
                .filter(Coordinator::isReady)
                .orElseThrow(() -> UNAVAILABLE.error("The cluster is being founded."));
    }

    public boolean isCoordinator() {
        return led(Router.COORDINATOR)
                .flatMap(Replica::coordinator)
                .filter(Coordinator::isReady)
                .isPresent();
    }

    /** For a server that is alone: waits until every group has replayed its log and leads. */
    public void awaitLeading() {
        for (Replica replica : open.values()) {
            // Replay takes as long as it takes, and ends in leadership, a halt or a closed member.
            RaftGroupHandle raft = replica.raft();
            while (!raft.isLeader() && raft.isRunning()) {
                Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(5));
            }
            if (!raft.isRunning()) {
                checkMayStartWithout(
                        raft.id(),
                        raft.halt()
                                .orElseGet(() -> IO_ERROR.error(
                                        "A Raft group stopped while it started. The server's log says why.")));
            }
        }
        leading(Router.COORDINATOR).coordinator().orElseThrow().startAlone();
    }

    /**
     * For a server that is alone. One group's damaged files leave the others to serve, but no group serves without the
     * coordinator.
     */
    static void checkMayStartWithout(int id, FirthException reason) {
        if (id == Router.COORDINATOR || reason.code() != ErrorCode.CORRUPT_DATA) {
            throw reason;
        }
    }

    /** Checks the files first, so that damage is not copied while a sound replica is left. */
    public CheckpointOffer offer(int id) {
        Replica replica = opened(id);
        replica.raft().checkElected();
        try {
            replica.group().ifPresent(group -> group.verify(bytes -> {}));
        } catch (FirthException e) {
            if (e.code() != ErrorCode.CORRUPT_DATA) {
                throw e;
            }
        }
        return replica.raft().offer();
    }

    public CheckpointOffers offers() {
        return offers;
    }

    public Directory directory() {
        return directory;
    }

    public void checkRoom(int group) {
        disk.check();
        peers.checkRoom(group);
    }
}
