package io.firth.server.host;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.proto.AllocateIds;
import io.firth.proto.PeerServiceGrpc;
import io.firth.proto.ResolveRequest;
import io.firth.proto.Route;
import io.firth.server.cluster.Peers;
import io.firth.server.coordinator.Coordinator;
import io.firth.server.coordinator.MetadataQueries.Resolved;
import io.firth.spec.TableSpec;
import io.firth.wire.Router;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/** What a server's groups need of the catalog. A server that is not the coordinator remembers it, and so writes on through an election. Thread-safe. */
public final class Directory {
    /** After this, the next use of a table asks anew in the background. */
    private static final Duration FRESH = Duration.ofSeconds(2);

    private record Known(Resolved table, AtomicLong askedAt) {}

    /** That a bucket or an open commit is of a table, and for a bucket, in a group. */
    private record Fact(long table, int group, long id) {}

    private final Peers peers;
    private final Supplier<Optional<Coordinator>> local;
    private final Cache<Long, Known> tables = CacheBuilder.newBuilder()
            .maximumSize(10_000)
            .expireAfterWrite(Duration.ofMinutes(1))
            .build();
    private final Cache<Fact, Boolean> buckets =
            CacheBuilder.newBuilder().maximumSize(100_000).build();

    /** Batches that come after an abort are discarded later, so this only has to stop a task soon. */
    private final Cache<Fact, Boolean> commits = CacheBuilder.newBuilder()
            .maximumSize(100_000)
            .expireAfterWrite(FRESH)
            .build();

    Directory(Peers peers, Supplier<Optional<Coordinator>> local) {
        this.peers = peers;
        this.local = local;
    }

    /** Checks that the routed group hosts these buckets of the table, and that the commit, unless it is 0, is open. It never blocks. */
    public CompletableFuture<Resolved> resolve(Route route, List<Long> wanted, long commitId) {
        Optional<Resolved> known = local.get()
                .flatMap(coordinator -> peek(coordinator, route, wanted, commitId))
                .or(() -> remembered(route, wanted, commitId));
        return known.map(CompletableFuture::completedFuture).orElseGet(() -> ask(route, wanted, commitId));
    }

    /** With other servers, a refusal may come from a leader that has been replaced without knowing it. */
    private Optional<Resolved> peek(Coordinator coordinator, Route route, List<Long> wanted, long commitId) {
        if (peers.isAlone()) {
            return Optional.of(coordinator.queries().peek(route, wanted, commitId));
        }
        try {
            return Optional.of(coordinator.queries().peek(route, wanted, commitId))
                    .filter(found -> isCurrent(found, route));
        } catch (FirthException unsure) {
            return Optional.empty();
        }
    }

    private static boolean isCurrent(Resolved found, Route route) {
        return route.getRevision() > 0 && found.table().meta().getRevision() >= route.getRevision();
    }

    private Optional<Resolved> remembered(Route route, List<Long> wanted, long commitId) {
        Known known = tables.getIfPresent(route.getTableId());
        if (known == null
                || !isCurrent(known.table(), route)
                || (commitId != 0 && commits.getIfPresent(new Fact(route.getTableId(), 0, commitId)) == null)
                || wanted.stream()
                        .anyMatch(id ->
                                buckets.getIfPresent(new Fact(route.getTableId(), route.getGroup(), id)) == null)) {
            return Optional.empty();
        }
        long askedAt = known.askedAt().get();
        if (System.nanoTime() - askedAt > FRESH.toNanos()
                && known.askedAt().compareAndSet(askedAt, System.nanoTime())) {
            Future<?> unused = ask(route, List.of(), 0).whenComplete((found, failure) -> {
                if (failure != null && FirthException.of(failure).code() == ErrorCode.TABLE_NOT_FOUND) {
                    tables.invalidate(route.getTableId());
                }
            });
        }
        return Optional.of(known.table());
    }

    private CompletableFuture<Resolved> ask(Route route, List<Long> wanted, long commitId) {
        ResolveRequest request = ResolveRequest.newBuilder()
                .setRoute(route)
                .addAllBuckets(wanted)
                .setCommitId(commitId)
                .build();
        return peers.askLeader(Router.COORDINATOR, PeerServiceGrpc.getResolveMethod(), request)
                .thenApply(reply -> {
                    Known old = tables.getIfPresent(route.getTableId());
                    boolean same = old != null && old.table().table().meta().equals(reply.getTable());
                    Resolved found = new Resolved(
                            old != null && same ? old.table().table() : new TableSpec(reply.getTable()),
                            reply.getIdsUsedUp());
                    tables.put(route.getTableId(), new Known(found, new AtomicLong(System.nanoTime())));
                    request.getBucketsList()
                            .forEach(id -> buckets.put(new Fact(route.getTableId(), route.getGroup(), id), true));
                    if (commitId != 0) {
                        commits.put(new Fact(route.getTableId(), 0, commitId), true);
                    }
                    return found;
                });
    }

    /** Returns the first of some consecutive auto-increment ids. */
    long takeIds(long tableId, long count) {
        AllocateIds request =
                AllocateIds.newBuilder().setTableId(tableId).setCount(count).build();
        return local.get()
                .map(coordinator -> coordinator.takeIds(request))
                .orElseGet(() ->
                        Threads.join(peers.askLeader(Router.COORDINATOR, PeerServiceGrpc.getTakeIdsMethod(), request)))
                .getFirst();
    }
}
