package io.firth.server.group;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.proto.FetchRequest;
import io.firth.proto.GroupAnswer;
import io.firth.proto.GroupOrder;
import io.firth.proto.PeerServiceGrpc;
import io.firth.proto.StorageServiceGrpc;
import io.firth.server.cluster.OtherServers;
import io.firth.server.scheduling.Scheduler;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** The replica groups as the coordinator reaches them, on this server or on others. Thread-safe. */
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
        return IntStream.range(1, peers.topology().getGroupsCount()).boxed().toList();
    }

    /** Gives each group its order at the same time, and waits for all. */
    @CanIgnoreReturnValue
    public Map<Integer, GroupAnswer> ask(Collection<Integer> groups, IntFunction<GroupOrder.Builder> orders) {
        Map<Integer, CompletableFuture<GroupAnswer>> answers = Maps.toMap(
                groups, group -> send(orders.apply(group).setGroup(group).build()));
        return Maps.toMap(groups, group -> scheduler.join(requireNonNull(answers.get(group))));
    }

    @CanIgnoreReturnValue
    public Map<Integer, GroupAnswer> askAll(GroupOrder.Builder order) {
        return ask(ids(), group -> order);
    }

    /** Completes when the fetch would have something to return, or has waited long enough. */
    public CompletableFuture<?> whenFetchable(FetchRequest request) {
        int id = request.getRoute().getGroup();
        return ledHere.apply(id)
                .<CompletableFuture<?>>map(group ->
                        CompletableFuture.completedFuture(request).thenComposeAsync(group::whenFetchable, local()))
                .orElseGet(() -> peers.askLeader(id, StorageServiceGrpc.getFetchMethod(), request));
    }

    public CompletableFuture<GroupAnswer> send(GroupOrder order) {
        return ledHere.apply(order.getGroup())
                .map(group -> CompletableFuture.supplyAsync(() -> group.obey(order), local()))
                .orElseGet(() -> peers.askLeader(order.getGroup(), PeerServiceGrpc.getDirectMethod(), order));
    }
}
