package io.firth.client.rpc;

import static io.firth.ErrorCode.UNAVAILABLE;

import com.google.common.collect.Iterables;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.proto.ClusterView;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.GroupView;
import io.firth.proto.Nothing;
import io.firth.proto.ProtocolRange;
import io.firth.proto.ServerMeta;
import io.firth.wire.Channels;
import io.firth.wire.Protocol;
import io.firth.wire.Router;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Learns from the servers who leads each group. It asks several, since one that is cut off has an old view.
 * Thread-safe.
 */
final class Discovery implements Router.Leaders {
    /** In place of a group: the server that answered last. */
    static final int ANY_SERVER = -1;

    private static final int ASKED_AT_ONCE = 3;
    private static final Duration DEADLINE = Duration.ofSeconds(10);
    private static final Duration REFRESH = Duration.ofMillis(400);

    private static final Duration REFRESH_IN_USE = Duration.ofSeconds(5);

    private record Routes(String asked, ClusterView view) {
        boolean isLone() {
            return view.getServersCount() == 1;
        }

        /** One that was added since has no leader yet. */
        GroupView group(int id) {
            return id < view.getGroupsCount() ? view.getGroups(id) : GroupView.getDefaultInstance();
        }

        Optional<String> leaderOf(int group) {
            // A lone server is reached the way it just was, which also works through a tunnel.
            if (isLone() || group == ANY_SERVER) {
                return Optional.of(asked);
            }
            int leader = group(group).getLeader();
            return view.getServersList().stream()
                    .filter(server -> server.getId() == leader)
                    .map(ServerMeta::getAddress)
                    .findFirst();
        }
    }

    private final Supplier<List<String>> bootstrap;
    private final Channels channels;
    private final ProtocolRange spoken;
    private final LostMajorities majorities;
    private final Executor thread = Threads.pool("discovery", 1);
    private final AtomicInteger turn = new AtomicInteger();
    private volatile @Nullable Routes routes;
    private volatile boolean doubted;
    private volatile long askedAt;
    private @Nullable CompletableFuture<Routes> asking;

    Discovery(Supplier<List<String>> bootstrap, Channels channels, ProtocolRange spoken, LostMajorities majorities) {
        this.spoken = spoken;
        this.majorities = majorities;
        this.bootstrap = bootstrap;
        this.channels = channels;
        channels.announce(spoken);
    }

    boolean isLone() {
        Routes known = routes;
        return known == null || known.isLone();
    }

    int protocol() {
        return channels.protocol();
    }

    long placementEpoch() {
        Routes known = routes;
        return known == null ? 0 : known.view().getPlacementEpoch();
    }

    @Override
    public CompletableFuture<String> of(int group) {
        Routes known = routes;
        // A client that never fails would otherwise not hear of new servers before the ones that it knows have gone.
        if (known != null && System.nanoTime() - askedAt > REFRESH_IN_USE.toNanos()) {
            Future<?> unused = ask();
        }
        return (known != null && !doubted ? CompletableFuture.completedFuture(known) : ask())
                .thenApply(found -> found.leaderOf(group)
                        .orElseThrow(() -> UNAVAILABLE.error(
                                "Group %d has no leader. It needs a majority of the servers %s.",
                                group, found.group(group).getMembersList())));
    }

    @Override
    public void doubt() {
        doubted = true;
    }

    @Override
    public boolean hasLeft(int group, String address) {
        Routes known = routes;
        if (known == null || known.isLone()) {
            return false;
        }
        if (System.nanoTime() - askedAt > REFRESH.toNanos()) {
            Future<?> unused = ask();
        }
        return !known.leaderOf(group).orElse(address).equals(address)
                || majorities.lost(group).isPresent();
    }

    @Override
    public Optional<FirthException> giveUpOn(int group) {
        return majorities
                .lost(group)
                .map(view -> UNAVAILABLE.error(
                        "Group %d has no leader. It needs a majority of the servers %s, and has lacked one for %,d s. Start the servers that 'firth status' shows as down. If they are lost for good, see 'firth recover --help'.",
                        group, view.getMembersList(), view.getMajorityLostMillis() / 1000));
    }

    private synchronized CompletableFuture<Routes> ask() {
        if (asking == null || asking.isDone()) {
            askedAt = System.nanoTime();
            // The bootstrap may start a node, and the caller may be a network thread.
            asking = CompletableFuture.supplyAsync(bootstrap, thread).thenCompose(this::askSome);
        }
        return asking;
    }

    /** Completes with the first answer. Later ones still count. */
    private CompletableFuture<Routes> askSome(List<String> given) {
        Set<String> addresses = new LinkedHashSet<>(given);
        Routes known = routes;
        if (known != null && !known.isLone()) {
            known.view().getServersList().forEach(server -> addresses.add(server.getAddress()));
        }
        List<String> order = new ArrayList<>(addresses);
        Collections.rotate(order, -turn.getAndAdd(ASKED_AT_ONCE));
        List<String> chosen = order.subList(0, Math.min(order.size(), ASKED_AT_ONCE));
        CompletableFuture<Routes> first = new CompletableFuture<>();
        AtomicInteger left = new AtomicInteger(chosen.size());
        for (String address : chosen) {
            Future<?> unused = channels.call(
                            address,
                            CoordinatorServiceGrpc.getDescribeClusterMethod(),
                            Nothing.getDefaultInstance(),
                            DEADLINE)
                    .thenAccept(view -> first.complete(learn(address, view)))
                    .whenComplete((done, failure) -> {
                        boolean last = left.decrementAndGet() == 0;
                        if (failure != null
                                && (last || FirthException.of(failure).code() != ErrorCode.UNAVAILABLE)) {
                            first.completeExceptionally(failure);
                        }
                    });
        }
        return first;
    }

    private synchronized Routes learn(String address, ClusterView view) {
        view.getGroupsList().forEach(majorities::hear);
        Routes known = routes;
        if (known != null && known.view().getFormerUidsList().contains(view.getUid())) {
            throw UNAVAILABLE.error("The server at %s is of a cluster that 'firth recover' has replaced.", address);
        }
        Routes found = new Routes(
                address, known == null || known.view().getUid() != view.getUid() ? view : later(known.view(), view));
        // A folder of one's own may be emptied and used anew, but a member that lost its disk must not pass for the
        // cluster.
        channels.speak(Protocol.agree(spoken, view.getProtocols()), found.isLone() ? 0 : view.getUid());
        routes = found;
        doubted = false;
        return found;
    }

    private static ClusterView later(ClusterView old, ClusterView heard) {
        ClusterView.Builder view = (heard.getPlacementEpoch() >= old.getPlacementEpoch() ? heard : old).toBuilder();
        for (GroupView group : Iterables.limit(heard.getGroupsList(), old.getGroupsCount())) {
            GroupView before = old.getGroups(group.getId());
            view.setGroups(
                    group.getId(), group.getLeader() != 0 && group.getTerm() >= before.getTerm() ? group : before);
        }
        return view.build();
    }
}
