package io.firth.server.host;

import static io.firth.ErrorCode.IN_USE;
import static io.firth.ErrorCode.UNAVAILABLE;

import com.google.common.collect.Lists;
import com.google.common.util.concurrent.Uninterruptibles;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.proto.EraseRequest;
import io.firth.proto.EraseStep;
import io.firth.proto.GroupPlan;
import io.firth.proto.PeerServiceGrpc;
import io.firth.proto.ServerMeta;
import io.firth.proto.Topology;
import io.firth.server.cluster.Peers;
import io.firth.server.cluster.Topologies;
import io.firth.server.group.RemoteLog;
import io.firth.server.group.ReplicaGroup;
import io.firth.server.log.RemoteCache;
import io.firth.wire.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * Has every replica let go of the files that only its past needs: its Raft log, its last checkpoint, and what is in the
 * remote log. Thread-safe.
 */
public final class FileEraser {
    private static final Duration PAUSE = Duration.ofMillis(100);
    private static final int ATTEMPTS = 300;
    /** A member may have to write all of a group's keyed rows anew. */
    private static final Duration STEP_DEADLINE = Duration.ofHours(6);

    private final Replicas replicas;
    private final Peers peers;
    private final RemoteCache cache;
    private volatile Optional<SegmentUploader> uploader = Optional.empty();

    public FileEraser(Replicas replicas, Peers peers, RemoteCache cache) {
        this.replicas = replicas;
        this.peers = peers;
        this.cache = cache;
    }

    public void useRemoteLog(SegmentUploader given) {
        uploader = Optional.of(given);
    }

    public Optional<RemoteLog> remoteLog(int group) {
        return uploader.map(remote -> remote.claimed(replicas.group(group), group));
    }

    /** It fails if a member does not answer, since that one's files stay. */
    public void eraseEverywhere(EraseRequest request) {
        Topology topology = peers.topology();
        for (GroupPlan group : Lists.transform(Topologies.formedGroups(topology), topology::getGroups)) {
            EraseStep.Builder step =
                    EraseStep.newBuilder().setGroup(group.getId()).setCompacts(request.getCompacts());
            step.setIndex(pad(group.getId()));
            // A member that is being moved is in one list or the other.
            Set<Integer> members = new TreeSet<>(group.getMembersList());
            members.addAll(peers.observed().group(group.getId()).getMembersList());
            members.forEach(
                    member -> repeat(member, step.setKind(EraseStep.Kind.CLOSE).build()));
            members.forEach(
                    member -> repeat(member, step.setKind(EraseStep.Kind.DELETE).build()));
        }
    }

    private long pad(int group) {
        return Threads.join(peers.askLeader(
                        group,
                        PeerServiceGrpc.getEraseMethod(),
                        EraseStep.newBuilder().setGroup(group).build()))
                .getIndex();
    }

    private void repeat(int member, EraseStep step) {
        ServerMeta server = Topologies.server(peers.topology(), member).orElseThrow();
        for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
            if (step.getKind() == EraseStep.Kind.DELETE) {
                long unused = pad(step.getGroup());
            }
            if (!ask(server, step).getUnfinished()) {
                return;
            }
            Uninterruptibles.sleepUninterruptibly(PAUSE);
        }
        throw IN_USE.error(
                "Server %d still needs the Raft log of group %d, as when another member is behind. Purge again once every server has caught up.",
                member, step.getGroup());
    }

    private EraseStep ask(ServerMeta server, EraseStep step) {
        try {
            return server.getId() == peers.self()
                    ? take(step)
                    : peers.ask(server.getAddress(), PeerServiceGrpc.getEraseMethod(), step, STEP_DEADLINE);
        } catch (FirthException e) {
            throw e.code() != ErrorCode.UNAVAILABLE
                    ? e
                    : IN_USE.causedBy(
                            e,
                            "Server %d at %s may still have erased values, since it does not answer. Purge again once it is back or replaced. %s",
                            server.getId(),
                            server.getAddress(),
                            e.getMessage());
        }
    }

    public EraseStep take(EraseStep step) {
        Replica replica = replicas.running().stream()
                .filter(own -> own.raft().id() == step.getGroup())
                .findAny()
                .orElseThrow(() -> UNAVAILABLE.error("This server does not have group %d.", step.getGroup()));
        try {
            return switch (step.getKind()) {
                case PAD -> step.toBuilder().setIndex(replica.raft().pad()).build();
                case CLOSE ->
                    step.toBuilder().setUnfinished(!close(replica, step)).build();
                default -> {
                    cache.clear();
                    yield step.toBuilder()
                            .setUnfinished(!replica.raft().eraseUpTo(step.getIndex()))
                            .build();
                }
            };
        } catch (IOException e) {
            throw FirthException.of(e);
        }
    }

    private boolean close(Replica replica, EraseStep step) throws IOException {
        if (!replica.raft().hasApplied(step.getIndex())) {
            return false;
        }
        if (step.getCompacts()) {
            replica.group().ifPresent(ReplicaGroup::rewriteKeys);
        }
        replica.raft().closeSegment();
        if (replica.raft().isLeader() && uploader.isPresent()) {
            remoteLog(step.getGroup()).orElseThrow().sweep();
        }
        return true;
    }
}
