package io.firth.server.recovery;

import static io.firth.ErrorCode.CORRUPT_DATA;
import static io.firth.ErrorCode.DATA_LOST;
import static java.util.Objects.requireNonNull;

import com.google.common.io.Closer;
import io.firth.FirthException;
import io.firth.proto.Topology;
import io.firth.server.DataFolder;
import io.firth.server.ServerOptions;
import io.firth.server.coordinator.CoordinatorMachine;
import io.firth.server.group.GroupMachine;
import io.firth.server.group.StoppedGroup;
import io.firth.server.kv.KvMemory;
import io.firth.server.log.RemoteCache;
import io.firth.server.log.RemoteFiles;
import io.firth.server.raft.ReplicaFolders;
import io.firth.server.raft.StoppedReplica;
import io.firth.server.scheduling.Scheduler;
import io.firth.wire.Router;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;

/** All that a stopped server has of each group, replayed in a scratch folder. Not thread-safe. */
final class Survivor implements Closeable {
    final CoordinatorMachine coordinator = new CoordinatorMachine();
    /** By id. One that is missing is empty. */
    final SortedMap<Integer, StoppedGroup> groups = new TreeMap<>();

    final SortedSet<Integer> missing = new TreeSet<>();
    /** The groups whose Raft logs could not be read to their ends. */
    final SortedSet<Integer> cutShort = new TreeSet<>();
    /** A sentence for each replica that is damaged. */
    final List<String> damage = new ArrayList<>();

    private final Closer parts = Closer.create();
    private final DataFolder data;
    private final Path scratch;
    private final Map<String, String> options;
    private final KvMemory memory;
    private final RemoteCache remote;

    Survivor(DataFolder data, Map<String, String> options) throws IOException {
        this.data = data;
        this.options = options;
        scratch = data.replacement().draft().resolve("scratch");
        remote = new RemoteCache(scratch.resolve("cache"), RemoteFiles.NONE, 0);
        memory = parts.register(new KvMemory(ServerOptions.KV_MEMORY.get(options)));
    }

    /** Unless {@code untouched}, it appends to the checkpoints' segments, as a server does. */
    void replay(Topology topology, boolean untouched) throws IOException {
        for (int id = 0; id < topology.getGroupsCount(); id++) {
            StoppedReplica replica = new StoppedReplica(new ReplicaFolders(data.raft(), topology.getUid(), id));
            if (id == Router.COORDINATOR) {
                replayCoordinator(replica, topology);
            } else if (replica.isEmpty() || !replayGroup(id, replica, untouched)) {
                missing.add(id);
                open(id).restore(null);
            }
        }
    }

    private void replayCoordinator(StoppedReplica replica, Topology topology) throws IOException {
        if (replica.isEmpty()) {
            throw DATA_LOST.error(
                    "%s has no replica of the coordinator, which keeps the catalog. Recover the folder of one of the servers %s, or restore a backup.",
                    data.root(), topology.getGroups(Router.COORDINATOR).getMembersList());
        }
        try {
            coordinator.restore(replica.checkpoint().orElse(null));
            replica.replayInto(coordinator).ifPresent(why -> noteCut(Router.COORDINATOR, why));
        } catch (NoSuchFileException | FirthException e) {
            throwUnlessDamage(e);
            throw CORRUPT_DATA.causedBy(
                    e,
                    "The catalog in %s is damaged. Recover the folder of another server, or restore a backup. %s",
                    data.root(),
                    e.getMessage());
        }
    }

    private boolean replayGroup(int id, StoppedReplica replica, boolean untouched) throws IOException {
        GroupMachine machine = open(id);
        try {
            Path checkpoint = replica.checkpoint().orElse(null);
            if (checkpoint != null && untouched) {
                Path twin = scratch.resolve("checkpoint-" + id);
                StoppedGroup.isolate(checkpoint, twin, remote);
                checkpoint = twin;
            }
            machine.restore(checkpoint);
            replica.replayInto(machine).ifPresent(why -> noteCut(id, why));
            return true;
        } catch (NoSuchFileException | FirthException e) {
            throwUnlessDamage(e);
            damage.add("The replica of group %d is damaged beyond use: %s".formatted(id, e.getMessage()));
            machine.close();
            return false;
        }
    }

    /** A full disk, say, must not cost a group. */
    private static void throwUnlessDamage(Exception failure) {
        if (failure instanceof FirthException known && known.code() != CORRUPT_DATA) {
            throw known;
        }
    }

    private void noteCut(int id, String why) {
        cutShort.add(id);
        damage.add("The Raft log of %s is used only in part: %s."
                .formatted(id == Router.COORDINATOR ? "the coordinator" : "group " + id, why));
    }

    private GroupMachine open(int id) {
        GroupMachine machine = parts.register(new GroupMachine(
                scratch.resolve("live-" + id),
                memory,
                ServerOptions.SEGMENT_SIZE.get(options),
                Long.MAX_VALUE,
                remote,
                Scheduler.SYSTEM));
        groups.put(id, new StoppedGroup(machine));
        return machine;
    }

    StoppedGroup group(int id) {
        return requireNonNull(groups.get(id));
    }

    @Override
    public void close() throws IOException {
        parts.close();
    }
}
