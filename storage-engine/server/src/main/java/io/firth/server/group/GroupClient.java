package io.firth.server.group;

import static com.google.common.collect.ImmutableSet.toImmutableSet;
import static io.firth.ErrorCode.UNAVAILABLE;

import com.google.common.collect.Maps;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.proto.FetchRequest;
import io.firth.proto.GroupAnswer;
import io.firth.proto.GroupOrder;
import io.firth.proto.PeerServiceGrpc;
import io.firth.proto.StorageServiceGrpc;
import io.firth.server.cluster.ObservedCluster;
import io.firth.server.cluster.OtherServers;
import io.firth.server.cluster.Topologies;
import io.firth.server.scheduling.Scheduler;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.IntFunction;

/**
 * The replica groups as the coordinator reaches them, on this server or on others. An order to a group without a leader
 * fails at once, since waiting would hold a thread that the other groups need: whoever wanted it done asks again.
 * Thread-safe.
 */
public final class GroupClient {
    private final OtherServers peers;
    private final IntFunction<Optional<ReplicaGroup>> ledHere;
    private final Scheduler scheduler;

    public GroupClient(OtherServers peers, IntFunction<Optional<ReplicaGroup>> ledHere, Scheduler scheduler) {
        this.peers = peers;
        this.ledHere = ledHere;
        this.scheduler = scheduler;
    }

    /** For orders to groups that this server leads, and for what must leave an apply thread. */
    public Executor local() {
        return scheduler.sharedPool("order", 32);
    }

    public List<Integer> ids() {
        return Topologies.formedGroups(peers.topology());
    }

    /** As far as this server has heard. */
    public Set<Integer> leaderless() {
        List<Integer> elsewhere =
                ids().stream().filter(id -> ledHere.apply(id).isEmpty()).toList();
        if (elsewhere.isEmpty()) {
            return Set.of();
        }
        ObservedCluster seen = peers.observed();
        return elsewhere.stream().filter(id -> seen.group(id).getLeader() == 0).collect(toImmutableSet());
    }

    /** As far as this server has heard. */
    public boolean isLed(int group) {
        return ledHere.apply(group).isPresent() || peers.observed().group(group).getLeader() != 0;
    }

    /** Gives each group its order at the same time, and waits for all. It throws unless all answer. */
    @CanIgnoreReturnValue
    public Map<Integer, GroupAnswer> ask(Collection<Integer> groups, IntFunction<GroupOrder.Builder> orders) {
        return tryEach(groups, orders).all();
    }

    /** As {@link #ask}, for work that goes on without the groups that fail. */
    @CanIgnoreReturnValue
    public GroupAnswers tryEach(Collection<Integer> groups, IntFunction<GroupOrder.Builder> orders) {
        return GroupAnswers.await(
                scheduler,
                Maps.toMap(
                        groups,
                        group -> send(orders.apply(group).setGroup(group).build())));
    }

    /** Completes when the fetch would have something to return, or has waited long enough. */
    public CompletableFuture<?> whenFetchable(FetchRequest request) {
        int id = request.getRoute().getGroup();
        return ledHere.apply(id)
                .<CompletableFuture<?>>map(group ->
                        CompletableFuture.completedFuture(request).thenComposeAsync(group::whenFetchable, local()))
                .orElseGet(() -> peers.askLeader(id, StorageServiceGrpc.getFetchMethod(), request));
    }

    /**
     * The result may complete on an apply thread. A bucket that has just moved is a passing fault, since the
     * coordinator knows where to.
     */
    public CompletableFuture<GroupAnswer> send(GroupOrder order) {
        return ledHere.apply(order.getGroup())
                .map(group -> group.obey(order, local()))
                .orElseGet(() -> peers.askLeaderOnce(order.getGroup(), PeerServiceGrpc.getDirectMethod(), order))
                .exceptionally(failure -> {
                    FirthException reason = FirthException.of(failure);
                    throw reason.code() == ErrorCode.BUCKET_MOVED
                            ? UNAVAILABLE.causedBy(reason, "%s", reason.getMessage())
                            : reason;
                });
    }

    @CanIgnoreReturnValue
    public GroupAnswer askOne(int group, GroupOrder.Builder order) {
        return scheduler.join(send(order.setGroup(group).build()));
    }
}
